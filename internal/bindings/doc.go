// Package bindings holds only a test: it checks each call that packages cuda and mpi make, and their constants
// and layouts, against the vendors' headers.
//
// TANDEM_HEADERS lists the folders of those headers, as PATH does: one for each CUDA and each MPI.
package bindings
