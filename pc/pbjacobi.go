package pc

import (
	"github.com/tandem-linalg/tandem/vec"
)

func newPBJacobi[T vec.Number](c Config) Ops[T] { return newJacobi[T](c) }
