package main

import "errors"

func manyTable(*bench) error { return errors.ErrUnsupported }
