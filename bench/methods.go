package main

import "errors"

func methodsTable(*bench) error { return errors.ErrUnsupported }
