// What the kernels on the structure of a matrix share.

constexpr int MAX_INT = 0x7fffffff;

// first_from returns the first position from lo up to hi whose element is at least key, or hi.
inline int first_from(const int* ascending, int lo, int hi, i64 key) {
  while (lo < hi) {
    const int middle = lo + (hi - lo) / 2;
    if (ascending[middle] < key) {
      lo = middle + 1;
    } else {
      hi = middle;
    }
  }
  return lo;
}

// row_of returns the row that holds entry k.
inline int row_of(const int* start, int rows, int k) { return first_from(start, 1, rows, i64(k) + 1) - 1; }

// The functions below are for every thread of a BLOCK_KERNEL. Each begins with a barrier.

template <class V, class Combine>
V across_block(V x, Combine combine) {
  __shared__ V of_warp[WARPS];
  x = across_warp(x, combine);
  __syncthreads();
  if (lane() == 0) of_warp[threadIdx.x / WARP] = x;
  __syncthreads();
  x = of_warp[0];
  UNROLL for (int w = 1; w < WARPS; w++) x = combine(x, of_warp[w]);
  return x;
}
inline i64 block_sum(i64 x) {
  return across_block(x, [](i64 a, i64 b) { return a + b; });
}
inline int block_min(int x) {
  return across_block(x, [](int a, int b) { return min(a, b); });
}

// warps_below returns the sum over the lower warps of what their last lanes give.
inline u32 warps_below(u32 x, u32& total) {
  __shared__ u32 of_warp[WARPS];
  __syncthreads();
  if (lane() == WARP - 1) of_warp[threadIdx.x / WARP] = x;
  __syncthreads();
  u32 below = total = 0;
  UNROLL for (int w = 0; w < WARPS; w++) {
    if (w == threadIdx.x / WARP) below = total;
    total += of_warp[w];
  }
  return below;
}

// threads_below returns the sum of x over the lower threads.
inline u32 threads_below(u32 x, u32& total) {
  const u32 below = sum_below(x);
  return below + warps_below(below + x, total);
}
