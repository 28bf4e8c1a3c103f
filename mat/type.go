package mat

import (
	"cmp"
	"math"

	"github.com/tandem-linalg/tandem/device"
	"github.com/tandem-linalg/tandem/internal/csr"
	"github.com/tandem-linalg/tandem/internal/fault"
	"github.com/tandem-linalg/tandem/internal/store"
	"github.com/tandem-linalg/tandem/internal/table"
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// The types of matrix. PETSc's names are accepted too.
const (
	TypeAuto         = "auto"
	TypeCSR          = "csr"
	TypeCSRCuSPARSE  = "csrcusparse"
	TypeCSC          = "csc"
	TypeCSCCuSPARSE  = "csccusparse"
	TypeBSR          = "bsr"
	TypeBSRCuSPARSE  = "bsrcusparse"
	TypeBatchCSR     = "batchcsr"
	TypeBatchCSRCUDA = "batchcsrcuda"
	TypeDense        = "seqdense"
	TypeDenseCUDA    = "seqdensecuda"
	TypeShell        = "shell"
)

// manyEntries is the size from which [TypeAuto] takes the GPU for a dense matrix, or for a process's share of a sparse one.
const manyEntries = 200_000

// repaysGPU reports whether an iteration on the host would take longer than the GPU's launches; see `bench sides`.
// A very long row makes those slower, which shows in rowStart unless that is nil.
func repaysGPU(rows, entries int, rowStart []int32) bool {
	const least, leastWithHub = 70_000, 300_000
	work := entries + 40*rows
	for i := 1; i < len(rowStart) && work < leastWithHub; i++ {
		if rowStart[i]-rowStart[i-1] > csr.LongestInOneLaunch {
			return false
		}
	}
	return work >= least
}

// A Constructor makes the ops table of a type. It owns a's arrays, whose rows are sorted and
// free of duplicates.
type Constructor[T vec.Number] func(q *device.Queue, a CSR[T], config Config) (Ops[T], error)

// A matrixType is a storage format on one side, or else a constructor.
type matrixType[T vec.Number] struct {
	format    store.Format
	side      device.Side
	construct Constructor[T]
}

func builtIn[T vec.Number]() table.Table[matrixType[T]] {
	on := func(side device.Side, kind store.Kind, byColumns bool) matrixType[T] {
		return matrixType[T]{format: store.Format{Kind: kind, ByColumns: byColumns}, side: side}
	}
	return table.Table[matrixType[T]]{
		{Name: TypeAuto},
		{Name: TypeCSR, Aliases: petscForms("aij", "sell"), Value: on(device.CPU, store.Compressed, false)},
		{Name: TypeCSRCuSPARSE, Aliases: petscForms("aijcusparse", "sellcuda"), Value: on(device.GPU, store.Compressed, false)},
		{Name: TypeCSC, Value: on(device.CPU, store.Compressed, true)},
		{Name: TypeCSCCuSPARSE, Value: on(device.GPU, store.Compressed, true)},
		{Name: TypeBSR, Aliases: petscForms("baij"), Value: on(device.CPU, store.Blocked, false)},
		{Name: TypeBSRCuSPARSE, Value: on(device.GPU, store.Blocked, false)},
		{Name: TypeBatchCSR, Value: on(device.CPU, store.Batch, false)},
		{Name: TypeBatchCSRCUDA, Value: on(device.GPU, store.Batch, false)},
		{Name: TypeDense, Aliases: []string{"dense"}, Value: on(device.CPU, store.Dense, true)},
		{Name: TypeDenseCUDA, Aliases: []string{"densecuda"}, Value: on(device.GPU, store.Dense, true)},
		{Name: TypeShell, Value: matrixType[T]{construct: shellOverCSR[T]}},
	}
}

func petscForms(names ...string) (forms []string) {
	for _, name := range names {
		forms = append(forms, name, "seq"+name, "mpi"+name)
	}
	return forms
}

func types[T vec.Number](q *device.Queue) *table.Table[matrixType[T]] {
	t, _ := device.Local(q, func() (*table.Table[matrixType[T]], error) { return new(builtIn[T]()), nil })
	return t
}

// Types lists the types that -mat_type can select on this queue, without their aliases.
func Types[T vec.Number](q *device.Queue) []string { return types[T](q).Names() }

// Register adds a type that -mat_type can select on this queue. It panics if the name is taken.
func Register[T vec.Number](q *device.Queue, name string, construct Constructor[T]) {
	types[T](q).Add(name, matrixType[T]{construct: construct})
}

// typeOf returns the name of the type that stores m.
func typeOf[T vec.Number](m *store.Matrix[T]) string {
	for _, entry := range *types[T](m.Queue()) {
		if t := entry.Value; t.side == m.Home && t.format.Kind == m.Kind && (m.Kind != store.Compressed || t.format.ByColumns == m.ByColumns) {
			return entry.Name
		}
	}
	panic("mat: a format without a type")
}

// Config says how to store a matrix. The zero Config holds the defaults.
type Config struct {
	// Type is the type string; "" is [TypeAuto].
	Type string
	// BlockSize is the number of unknowns at a node, and the order of the blocks of a bsr matrix or a
	// batch. With 0, bsr has blocks of one entry and a batch is a single block.
	BlockSize int
	// RowMajor stores a dense matrix row by row, not column by column.
	RowMajor bool
	// VecType is the type of the vectors from [Mat.NewVecs]; "" puts them on the matrix's side.
	VecType string
	// VendorProduct has the sparse GPU types multiply through cuSPARSE, and keep no packed copy.
	VendorProduct bool
}

// Configure declares the options of a matrix and returns the settings that they give. A name that
// starts with mat_ and is not declared by then is an error.
func Configure[T vec.Number](q *device.Queue, db *options.DB) (Config, error) {
	var c Config
	c.Type = types[T](q).Choose(db, "mat_type", TypeAuto, "how the matrix is stored, and on which side")
	entry, _ := types[T](q).Find(c.Type)
	isDense := entry.Value.format.Kind == store.Dense
	c.VecType = vec.TypeOption(db, "")
	c.BlockSize = db.IntIn("mat_block_size", 0, 0, math.MaxInt32, "unknowns at a node; order of the blocks of bsr and of a batch")
	c.RowMajor = db.When(isDense, "the dense types").Bool("mat_dense_row_major", false, "store row by row, not column by column")
	c.VendorProduct = db.When(entry.Value.side != device.CPU && !isDense, "the sparse GPU types").Choice("mat_cusparse_mult_storage_format",
		"packed", "packed for Tandem's product, csr for cuSPARSE's; ell and hyb mean packed", "packed", "csr", "ell", "hyb") == "csr"
	for _, tuning := range [...]string{
		"mat_no_inode", "mat_inode_limit", "mat_no_unroll", "mat_sell_*", "mat_cusparse_storage_format", "mat_cusparse_spmv_alg",
		"mat_cusparse_spmm_alg", "mat_cusparse_csr2csc_alg", "mat_cusparse_use_cpu_solve", "mat_form_explicit_transpose",
		"mat_use_hash_table", "mat_increase_overlap_scalable", "mat_new_nonzero_allocation_err", "mat_ignore_zero_entries",
	} {
		db.Ignore(tuning, "Tandem chooses its storage from the pattern")
	}
	return c, db.Check("mat_")
}

// A choice is a Config made definite.
type choice[T vec.Number] struct {
	matrixType[T]
	config  Config
	vecSide device.Side // Unallocated to follow the matrix
}

// choose returns the type that config selects for a matrix with that many entries, and opens the
// GPU if that needs one.
func choose[T vec.Number](q *device.Queue, config Config, large bool) (c choice[T], err error) {
	entry, err := types[T](q).Find(cmp.Or(config.Type, TypeAuto))
	if entry.Name == TypeAuto {
		entry, err = types[T](q).Find(autoType(q, large))
	}
	switch {
	case err != nil:
		return c, err
	case config.BlockSize < 0:
		return c, fault.Errorf("%w: block size %d", ErrInvalid, config.BlockSize)
	case entry.Value.side == device.GPU:
		if err := q.OpenGPU(); err != nil {
			return c, fault.Errorf("matrix type %s: %w", entry.Name, err)
		}
	}
	config.Type = entry.Name
	c = choice[T]{matrixType: entry.Value, config: config}
	switch c.format.Kind {
	case store.Blocked:
		c.format.Size = max(1, config.BlockSize)
	case store.Batch:
		c.format.Size = config.BlockSize
	case store.Dense:
		c.format.ByColumns = !config.RowMajor
	}
	if config.VecType != "" {
		c.vecSide, err = vec.SideOf(q, config.VecType)
	}
	return c, err
}

func autoType(q *device.Queue, large bool) string {
	if large {
		err := q.OpenGPU()
		if err == nil {
			return TypeCSRCuSPARSE
		}
		q.Log().Infof("the matrix stays on the host: %v", err)
	}
	return TypeCSR
}
