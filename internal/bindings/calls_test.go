package bindings

import (
	"fmt"
	"go/ast"
	"go/build"
	"go/constant"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// A source is a package with its types.
type source struct {
	*types.Package
	types.Info
	types.Sizes
	positions *token.FileSet
	files     []*ast.File
}

func load(t *testing.T, folder string) *source {
	s := &source{positions: token.NewFileSet(), Sizes: types.SizesFor("gc", "amd64"),
		Info: types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}, Defs: map[*ast.Ident]types.Object{}}}
	listing, err := build.ImportDir(folder, 0)
	must(t, err)
	for _, name := range listing.GoFiles {
		file, err := parser.ParseFile(s.positions, filepath.Join(folder, name), nil, 0)
		must(t, err)
		s.files = append(s.files, file)
	}
	compiled := func(path string) (io.ReadCloser, error) {
		file, err := exec.Command("go", "list", "-export", "-f", "{{.Export}}", path).Output()
		must(t, err)
		return os.Open(strings.TrimSpace(string(file)))
	}
	s.Package, err = (&types.Config{Importer: importer.ForCompiler(s.positions, "gc", compiled)}).Check(folder, s.positions, s.files, &s.Info)
	must(t, err)
	return s
}

func each[N ast.Node](s *source, visit func(N)) {
	for _, file := range s.files {
		for node := range ast.Preorder(file) {
			if n, ok := node.(N); ok {
				visit(n)
			}
		}
	}
}

func (s *source) callee(call *ast.CallExpr) *types.Func {
	fun := call.Fun
	if instance, ok := fun.(*ast.IndexExpr); ok {
		fun = instance.X
	}
	if selector, ok := fun.(*ast.SelectorExpr); ok {
		fun = selector.Sel
	}
	name, _ := fun.(*ast.Ident)
	if f, ok := s.Uses[name].(*types.Func); ok {
		return f.Origin()
	}
	return nil
}

// origins returns what is assigned or passed to a variable anywhere.
func (s *source) origins(variable types.Object) (found []ast.Expr) {
	each(s, func(statement *ast.AssignStmt) {
		for k, left := range statement.Lhs {
			if name, ok := left.(*ast.Ident); ok && s.ObjectOf(name) == variable && len(statement.Lhs) == len(statement.Rhs) {
				found = append(found, statement.Rhs[k])
			}
		}
	})
	each(s, func(call *ast.CallExpr) {
		if f := s.callee(call); f != nil {
			if k := slices.IndexFunc(slices.Collect(f.Signature().Params().Variables()), func(p *types.Var) bool { return p == variable }); k >= 0 && k < len(call.Args) {
				found = append(found, call.Args[k])
			}
		}
	})
	return found
}

func join(lists ...[]string) []string {
	all := []string{""}
	for _, list := range lists {
		var longer []string
		for _, start := range all {
			for _, end := range list {
				longer = append(longer, start+end)
			}
		}
		all = longer
	}
	return all
}

func typed(library string, routines []string) []string {
	return join([]string{library}, []string{"S", "D", "C", "Z"}, routines)
}

// strings returns the values that an expression can have.
func (s *source) strings(e ast.Expr) (values []string) {
	if value := s.Types[e].Value; value != nil {
		return []string{constant.StringVal(value)}
	}
	switch e := e.(type) {
	case *ast.BinaryExpr:
		return join(s.strings(e.X), s.strings(e.Y))
	case *ast.Ident:
		for _, origin := range s.origins(s.Uses[e]) {
			values = append(values, s.strings(origin)...)
		}
	case *ast.SelectorExpr: // a component's function that describes a status
		return []string{"nvrtcGetErrorString", "cusparseGetErrorString", "cublasGetStatusString"}
	case *ast.CallExpr:
		switch {
		case s.callee(e) == nil: // a conversion
			return []string{"symrcm", "symamd", "metisnd"}
		case len(e.Args) == 2:
			return typed(s.strings(e.Args[0])[0], s.strings(e.Args[1]))
		}
		return typed("cusolverSp", join([]string{"csrqr"}, s.strings(e.Args[0])))
	}
	return values
}

// A call is one to a library, with its arguments as the types that check.cc defines.
type call struct {
	function, place string
	args            []string
}

// argument describes what an expression passes.
func (s *source) argument(e ast.Expr) string {
	if name, ok := e.(*ast.Ident); ok && constants()[name.Name] != "" {
		return fmt.Sprintf("Named<decltype(%s)>", constants()[name.Name])
	}
	for conversion, ok := e.(*ast.CallExpr); ok && s.Types[conversion.Fun].IsType(); conversion, ok = e.(*ast.CallExpr) {
		e = conversion.Args[0]
	}
	pointer, ok := s.TypeOf(e).(*types.Pointer)
	if !ok {
		return "Word"
	}
	if _, generic := pointer.Elem().(*types.TypeParam); generic {
		return "Address<1>"
	}
	return fmt.Sprintf("Address<%d>", s.Sizeof(pointer.Elem()))
}

// calls returns all that the package makes. Methods that only pass their arguments on count where they are called.
func (s *source) calls() (calls []call) {
	each(s, func(site *ast.CallExpr) {
		f := s.callee(site)
		if f == nil || f.Signature().Recv() == nil || f.Signature().Params().Len() < 2 || f.Signature().Params().At(0).Type() != types.Typ[types.String] {
			return
		}
		function, given, before, after := site.Args[0], site.Args[1:], []string(nil), []string(nil)
		ofLAPACK, name := f.Signature().Recv().Name() == "l" && f.Signature().Variadic() && f.Pkg() == s.Package && !f.Exported(), f.Name()
		switch _, isRoutine := function.(*ast.BasicLit); {
		case site.Ellipsis.IsValid():
			return
		case name == "workspace":
			before, given, after = []string{"Word"}, given[1:], []string{"Address<4>"}
		case name == "ask":
			after = []string{"Address<4>"}
		case name == "withReal":
			given = given[1].(*ast.CompositeLit).Elts
			after = []string{"Real"}
		case (name == "do" || name == "Invoke") && !ofLAPACK: // they take a slice
			if !isRoutine {
				return
			}
			if part, ok := given[0].(*ast.SliceExpr); ok {
				n, _ := constant.Int64Val(s.Types[part.High].Value)
				before = slices.Repeat([]string{"Word"}, int(n))
			}
			given = nil
		case !slices.Contains([]string{"Do", "do", "Call", "call", "invoke", "destroy", "destroyHandle"}, name):
			return
		}
		for _, e := range given {
			before = append(before, s.argument(e))
		}
		functions := s.strings(function)
		switch {
		case name == "workspace":
			functions = typed("cusolverDn", join(functions, []string{"_bufferSize"}))
		case name == "withReal":
			functions = typed("cusolverSp", join([]string{"csrqr"}, functions))
		case ofLAPACK:
			functions = typed("cusolverDn", functions)
		}
		for _, function := range functions {
			calls = append(calls, call{function, s.positions.Position(site.Pos()).String(), append(before, after...)})
		}
	})
	return calls
}
