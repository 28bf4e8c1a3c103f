package device

import (
	"math"
	"os"
	"path/filepath"

	"github.com/tandem-linalg/tandem/comm"
	"github.com/tandem-linalg/tandem/log"
	"github.com/tandem-linalg/tandem/options"
)

const (
	warpSize     = 32
	maxBlockSize = 1024
	maxThreads   = 4096
)

// Config holds a queue's settings. Start from [Defaults].
type Config struct {
	// Comm is the group of processes; see [OpenOn].
	Comm comm.Comm
	// Threads is the number of workers on the host, or 0 for the process's share of the cores.
	Threads int
	// GPU is the index of the GPU to use, or [ByRank].
	GPU int
	// HostMessages sends messages through the host's memory, even if MPI can take the GPU's.
	HostMessages bool
	// Stream, if not 0, is a CUDA stream of the caller's, on the GPU's primary context, for all
	// device work. [LegacyStream] is CUDA's default stream.
	Stream uintptr
	// Strict makes it an error for an operation on a GPU type to run on the host.
	Strict bool
	// KernelCache is the folder that keeps compiled kernels, or "" for none.
	KernelCache string
	// Launch is the shape of kernels started by [Launcher.Launch].
	Launch LaunchPolicy
	Log    log.Config
}

// ByRank has the processes of a machine take its GPUs in turn.
const ByRank = -1

// LegacyStream is the handle of CUDA's default stream.
const LegacyStream uintptr = 1

// A LaunchPolicy shapes the kernels that have one item of work for each row or entry.
type LaunchPolicy struct {
	// BlockSize is the number of threads in a block: a multiple of 32, up to 1,024.
	BlockSize int
	// GridStride starts only as many threads as fill the GPU a few times, and has each take
	// several items. Otherwise each item gets a thread.
	GridStride bool
}

func (p LaunchPolicy) valid() bool {
	return p.BlockSize >= warpSize && p.BlockSize <= maxBlockSize && p.BlockSize%warpSize == 0
}

// Defaults returns the settings that hold when no option is given.
func Defaults() Config {
	c := Config{GPU: ByRank, Launch: LaunchPolicy{BlockSize: 256, GridStride: true}}
	if cache, err := os.UserCacheDir(); err == nil {
		c.KernelCache = filepath.Join(cache, "tandem", "kernels")
	}
	return c
}

// FromOptions declares the options of a queue and its log, and takes the values that are set.
func (c *Config) FromOptions(db *options.DB) error {
	c.Threads = db.IntIn("device_threads", c.Threads, 0, maxThreads, "workers on the host; 0 is one for each core, shared among the processes")
	c.GPU = db.IntIn("device_select", c.GPU, ByRank, math.MaxInt32, "index of the GPU to use; with -1 the processes of a machine take its GPUs in turn")
	c.HostMessages = !db.Bool("use_gpu_aware_mpi", !c.HostMessages, "send from the GPU's memory, if MPI says that it can")
	c.Strict = db.Bool("device_strict", c.Strict, "make it an error for an operation on a GPU type to run on the host")
	if folder := db.String("device_kernel_cache", "", "folder for compiled kernels, or none; by default tandem/kernels in the user's cache"); folder == "none" {
		c.KernelCache = ""
	} else if folder != "" {
		c.KernelCache = folder
	}
	c.Launch.BlockSize = db.IntIn("device_block_size", c.Launch.BlockSize, warpSize, maxBlockSize, "threads in a block of the structural kernels")
	c.Launch.GridStride = db.Bool("device_grid_stride", c.Launch.GridStride, "let a thread of the structural kernels take several entries, not one")
	c.Log.FromOptions(db)
	db.Ignore("device_enable*", "the GPU is opened when work first needs it")
	db.Ignore("device_view*", "`tandem devices` describes the GPUs")
	db.Ignore("device_context_*", "a queue has one stream")
	if err := db.Check("device_"); err != nil {
		return err
	}
	if !c.Launch.valid() {
		return db.Invalid("device_block_size", "it must be a multiple of 32")
	}
	return nil
}
