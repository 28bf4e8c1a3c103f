//go:build unix

package cuda

import (
	"io/fs"
	"os"
	"syscall"
)

func isPrivate(file fs.FileInfo) bool {
	status, ok := file.Sys().(*syscall.Stat_t)
	return ok && int(status.Uid) == os.Geteuid() && file.Mode().Perm()&0o022 == 0
}
