package main

import "errors"

func batchTable(*bench) error { return errors.ErrUnsupported }
