//go:build !unix

package cuda

import "io/fs"

// isPrivate cannot tell here, where no GPU is opened.
func isPrivate(fs.FileInfo) bool { return false }
