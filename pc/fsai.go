package pc

import (
	"github.com/tandem-linalg/tandem/options"
	"github.com/tandem-linalg/tandem/vec"
)

// FSAIConfig holds the settings of [TypeFSAI].
type FSAIConfig struct{}

func (c *FSAIConfig) fromOptions(*options.DB) {}

func newFSAI[T vec.Number](c Config) Ops[T] { return newJacobi[T](c) }
