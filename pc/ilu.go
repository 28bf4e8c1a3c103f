package pc

import (
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// IncompleteConfig holds the settings of [TypeILU] and [TypeICC].
type IncompleteConfig struct{}

func (c *Config) configureIncomplete(*options.DB, string) {}

func newILU[T vec.Number](c Config) Ops[T] { return newJacobi[T](c) }

func newICC[T vec.Number](c Config) Ops[T] { return newJacobi[T](c) }
