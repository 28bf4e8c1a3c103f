//go:build !linux

package main

import "os"

func largestResident(*os.ProcessState) int { return 0 }
