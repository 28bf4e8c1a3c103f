// Package matio reads and writes matrices and vectors in Matrix Market and PETSc binary files, and
// reads Harwell-Boeing and Rutherford-Boeing files.
//
// Reading tells the format and the compression (gzip or bzip2) from the content, and runs on all
// cores. A matrix comes back with its symmetry expanded, its rows sorted and its duplicates summed.
// Writing takes the format from the extension, keeps every bit of every number, and replaces an
// existing file only once the new one is whole.
//
// A fault in a file is a [*FileError], which [errors.Is] matches with its [Cause]. Failures of the
// operating system keep their own types. docs/files.md lists the accepted forms and the limits.
package matio
