// Package comm names the group of processes over which vectors and matrices are spread.
//
// An operation on a spread vector or matrix is collective: every process of the group calls it, in the
// same order and with the same options. If it fails on one, it returns that error on all.
package comm
