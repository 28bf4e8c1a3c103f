package bindings

import (
	"cmp"
	_ "embed"
	"fmt"
	"go/ast"
	"go/types"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

//go:embed testdata/check.cc
var checkSource string

// constants gives the headers' name for each of ours.
func constants() map[string]string {
	return map[string]string{
		"attributeProcessors":                "CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT",
		"attributeCapabilityMajor":           "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR",
		"attributeCapabilityMinor":           "CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR",
		"attributeProgrammaticSerialization": "CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION",
		"attributeCooperates":                "CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH",
		"attributeCooperative":               "CU_LAUNCH_ATTRIBUTE_COOPERATIVE",
		"attributeSharedMemory":              "CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN",
		"attributeExternShared":              "CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES",
		"driverCrowded":                      "CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE",
		"captureModeRelaxed":                 "CU_STREAM_CAPTURE_MODE_RELAXED",
		"streamNonBlocking":                  "CU_STREAM_NON_BLOCKING", "eventNoTiming": "CU_EVENT_DISABLE_TIMING",
		"driverOutOfMemory": "CUDA_ERROR_OUT_OF_MEMORY", "sparseOutOfMemory": "CUSPARSE_STATUS_ALLOC_FAILED",
		"blasOutOfMemory": "CUBLAS_STATUS_ALLOC_FAILED", "solverOutOfMemory": "CUSOLVER_STATUS_ALLOC_FAILED",
		"real32": "CUDA_R_32F", "real64": "CUDA_R_64F", "pair32": "CUDA_C_32F", "pair64": "CUDA_C_64F",
		"Plain": "CUBLAS_OP_N", "Transpose": "CUBLAS_OP_T", "Adjoint": "CUBLAS_OP_C",
		"fillLower": "CUBLAS_FILL_MODE_LOWER", "fillUpper": "CUBLAS_FILL_MODE_UPPER", "sideLeft": "CUBLAS_SIDE_LEFT",
		"diagNonUnit": "CUBLAS_DIAG_NON_UNIT", "diagUnit": "CUBLAS_DIAG_UNIT",
		"sparseIndex32": "CUSPARSE_INDEX_32I", "sparseBaseZero": "CUSPARSE_INDEX_BASE_ZERO", "sparseRowMajor": "CUSPARSE_ORDER_ROW",
		"sparseAsItIs": "CUSPARSE_OPERATION_NON_TRANSPOSE", "sparseRepeatable": "CUSPARSE_SPMV_CSR_ALG2",

		"threadSerialized": "MPI_THREAD_SERIALIZED",
		"mpichWorld":       "MPI_COMM_WORLD", "mpichByte": "MPI_BYTE", "mpichAnySource": "MPI_ANY_SOURCE", "openAnySource": "MPI_ANY_SOURCE",
		"mpichSourceField": "offsetof(MPI_Status, MPI_SOURCE) / 4", "openSourceField": "offsetof(MPI_Status, MPI_SOURCE) / 4",
	}
}

// ownConstants are choices of ours, which no header has.
const ownConstants = "blasWorkspace copyGrain earlyCapability earlyDriver largeSlot longArgumentDriver oldestCapability oldestDriver reflectorEntries slots smallSlot"

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestBindingsMatchTheHeaders(t *testing.T) {
	folders := filepath.SplitList(os.Getenv("TANDEM_HEADERS"))
	if len(folders) == 0 {
		t.Skip("TANDEM_HEADERS is not set")
	}
	cuda, mpi := load(t, "../cuda"), load(t, "../mpi")
	for _, folder := range folders {
		var text string
		if _, err := os.Stat(filepath.Join(folder, "mpi.h")); err == nil {
			text = "#include <mpi.h>\n#include <sched.h>\n#ifdef OPEN_MPI\n#include <mpi-ext.h>\n#endif\n" + checkSource + mpi.assertions(t) + mpiAssertions
		} else {
			for _, header := range []string{"cuda.h", "nvrtc.h", "cublas_v2.h", "cusparse.h", "cusolverDn.h", "cusolverSp.h", "cusolverSp_LOWLEVEL_PREVIEW.h", "nvtx3/nvToolsExt.h"} {
				text += "#include <" + header + ">\n"
			}
			text += checkSource + cuda.assertions(t) +
				cuda.layout("launchConfig", "CUlaunchConfig", "", "gridDimX", "blockDimX", "sharedMemBytes", "hStream", "attrs", "numAttrs") +
				cuda.layout("launchAttribute", "CUlaunchAttribute", "", "id", "value")
		}
		compiler := exec.Command("g++", "-std=c++17", "-fsyntax-only", "-w", "-DOMPI_SKIP_MPICXX", "-I", folder, "-x", "c++", "-")
		compiler.Stdin = strings.NewReader(text)
		if messages, err := compiler.CombinedOutput(); err != nil {
			t.Errorf("%s: %v\n%s", folder, err, messages)
		}
	}
}

const mpiAssertions = `
static_assert(offsetof(MPI_Status, MPI_TAG) == offsetof(MPI_Status, MPI_SOURCE) + 4);
#ifdef OPEN_MPI
static_assert(sizeof &ompi_mpi_comm_world + sizeof &ompi_mpi_byte == 2 * sizeof(MPI_Comm));
#endif
`

// neverCalled matches the pairs of a name and a number of arguments that conditions in the code rule out.
var neverCalled = regexp.MustCompile(`Dn([CZ]ormqr|[SD]unmqr)|metisndHost/7|sym...Host/8`)

// assertions returns C++ that compiles only if the package's calls and constants are right.
func (s *source) assertions(t *testing.T) string {
	var text strings.Builder
	calls := s.calls()
	for _, c := range calls {
		if neverCalled.MatchString(fmt.Sprint(c.function, "/", len(c.args))) {
			continue
		}
		// A name that is a macro has a later version. This one's has the same parameters, and is not in all drivers.
		if c.function != "cuEventElapsedTime" {
			fmt.Fprintf(&text, "#ifdef %s\n#error %[1]s is outdated\n#endif\n", c.function)
		}
		fmt.Fprintf(&text, "static_assert(fits<%s>(%s), %q);\n", strings.Join(c.args, ", "), c.function, c.place)
	}
	// No function that the source names may have escaped the search.
	each(s, func(literal *ast.BasicLit) {
		name := regexp.MustCompile(`^"((?:cu[A-Z][a-z]|cu(?:blas|sparse|solver)[A-Z]|nvrtc[A-Z]|nvtx[A-Z]|MPIX?_)\w+)"$`).FindStringSubmatch(literal.Value)
		if name != nil && !slices.ContainsFunc(calls, func(c call) bool { return strings.HasPrefix(c.function, name[1]) }) {
			t.Errorf("no call of %s was found", name[1])
		}
	})
	for _, name := range s.Scope().Names() {
		c, ok := s.Scope().Lookup(name).(*types.Const)
		if !ok || c.Type().Underlying().(*types.Basic).Info()&types.IsInteger == 0 || slices.Contains(strings.Fields(ownConstants), name) {
			continue
		}
		condition := map[string]string{"mpic": "defined MPICH_VERSION", "open": "defined OPEN_MPI"}[name[:4]]
		fmt.Fprintf(&text, "#if %s\nstatic_assert(%s == %s, %q);\n#endif\n", cmp.Or(condition, "1"), cmp.Or(constants()[name], "unlisted"), c.Val(), name)
	}
	return text.String()
}

// layout compares a structure with the header's, whose names for its fields are given in order.
func (s *source) layout(ours, theirs string, names ...string) string {
	structure := s.Scope().Lookup(ours).Type().Underlying().(*types.Struct)
	text := fmt.Sprintf("static_assert(sizeof(%s) == %d);\n", theirs, s.Sizeof(structure))
	for k, offset := range s.Offsetsof(slices.Collect(structure.Fields())) {
		if names[k] != "" {
			text += fmt.Sprintf("static_assert(offsetof(%s, %s) == %d);\n", theirs, names[k], offset)
		}
	}
	return text
}
