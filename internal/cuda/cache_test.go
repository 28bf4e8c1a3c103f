package cuda

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/tandem-linalg/tandem/internal/accel"
	"github.com/tandem-linalg/tandem/internal/par"
)

func TestDiskCache(t *testing.T) {
	cache := diskCache(filepath.Join(t.TempDir(), "kernels"))
	cache.put("key", []byte("image"))
	if image, ok := cache.get("key"); !ok || string(image) != "image" {
		t.Fatalf("got %q, %v", image, ok)
	}
	if _, ok := cache.get("another key"); ok {
		t.Error("a hit for a key that was never put")
	}
	entry, err := os.ReadFile(cache.path("key"))
	if err != nil {
		t.Fatal(err)
	}
	for _, damaged := range [][]byte{nil, entry[:len(entry)-1], append(entry[:len(entry)-1:len(entry)-1], 'X')} {
		if err := os.WriteFile(cache.path("key"), damaged, 0o600); err != nil {
			t.Fatal(err)
		}
		if _, ok := cache.get("key"); ok {
			t.Errorf("a hit for the damaged entry %q", damaged)
		}
	}
}

func TestCacheIsPrivate(t *testing.T) {
	cache := diskCache(filepath.Join(t.TempDir(), "kernels"))
	cache.put("key", []byte("image"))
	for _, path := range []string{string(cache), cache.path("key")} {
		if status, err := os.Stat(path); err != nil || status.Mode().Perm()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, status.Mode(), err)
		}
	}
	if err := os.Chmod(cache.path("key"), 0o666); err != nil {
		t.Fatal(err)
	}
	if _, ok := cache.get("key"); ok {
		t.Error("a hit for an entry that anyone can write")
	}
}

// Nothing in memory orders the writers, so they race as processes do.
func TestCacheUnderConcurrentWriters(t *testing.T) {
	cache := diskCache(t.TempDir())
	cache.put("key", bytes.Repeat([]byte{0}, 1<<16))
	var group sync.WaitGroup
	for writer := range byte(8) {
		group.Go(func() {
			for range 20 {
				cache.put("key", bytes.Repeat([]byte{writer}, 1<<16))
				if image, ok := cache.get("key"); !ok || bytes.Count(image, image[:1]) != 1<<16 {
					t.Error("an entry was seen in part")
				}
			}
		})
	}
	group.Wait()
	if files, err := os.ReadDir(string(cache)); err != nil || len(files) != 1 {
		t.Errorf("the folder holds %v, %v", files, err)
	}
}

func newCompiler(t *testing.T, capability int, cache string) *Compiler {
	pool := par.New(3)
	t.Cleanup(pool.Close)
	c, err := NewCompiler(13, capability, cache, pool)
	if err != nil && os.Getenv("TANDEM_REQUIRE_NVRTC") == "" {
		t.Skip("no NVRTC")
	} else if err != nil {
		t.Fatal(err)
	}
	return c
}

func noOthers() []string { return nil }

func TestCompilingAhead(t *testing.T) {
	const broken = "not CUDA"
	source := func(k int) string { return fmt.Sprintf("__global__ void set(int* x) { *x = %d; }", k) }
	c := newCompiler(t, 90, "")
	if _, err := c.Compile(source(0), func() []string { return []string{source(1), broken, source(0), source(2), source(1)} }); err != nil {
		t.Fatalf("another source's failure is reported: %v", err)
	}
	for k := 1; k <= 2; k++ {
		want, _ := newCompiler(t, 90, "").Compile(source(k), noOthers)
		got, err := c.Compile(source(k), func() []string { t.Errorf("source %d is compiled again", k); return nil })
		if err != nil || !bytes.Equal(got, want) {
			t.Errorf("source %d has another image, or the error %v", k, err)
		}
	}
	if _, err := c.Compile(broken, noOthers); !errors.Is(err, accel.ErrDevice) {
		t.Errorf("the broken source gives %v", err)
	}
}

func TestCacheOnlySavesTime(t *testing.T) {
	folder := t.TempDir()
	compile := func(capability int, cache, source string) []byte {
		image, err := newCompiler(t, capability, cache).Compile(source, noOthers)
		if err != nil {
			t.Fatal(err)
		}
		return image
	}
	const source = "__global__ void one(int* x) { *x = 1; }"
	first := compile(90, folder, source)
	if bytes.Equal(first, compile(80, folder, source)) || bytes.Equal(first, compile(90, folder, strings.Replace(source, "1", "2", 1))) {
		t.Error("another architecture or source got the same image")
	}
	for _, cache := range []string{folder, "", filepath.Join(os.DevNull, "cannot be made")} {
		if !bytes.Equal(first, compile(90, cache, source)) {
			t.Errorf("the cache %q changes the image", cache)
		}
	}
}
