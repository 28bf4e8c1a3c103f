package main

import "errors"

func triangularTable(*bench) error { return errors.ErrUnsupported }
