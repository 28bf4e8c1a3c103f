package main

import "errors"

func incompleteTable(*bench) error { return errors.ErrUnsupported }
