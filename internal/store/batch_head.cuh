// The product with a batch, as the head of a pass. The values of a warp's rows lie together, so the
// lanes load them side by side, leave the products in shared memory, and each then sums its own row.

template <class T, class>
struct Head {
  static constexpr int EACH = sizeof(T) > 8 ? 4 : 8, WINDOW = EACH * WARP;

  const u64* w;
  const T* x;

  Head(const u64* w, const T* x, Sweep) : w(w), x(x) {}

  T row(u32 i) {
    __shared__ T windows[WARPS][WINDOW];
    T* products = windows[threadIdx.x / WARP];
    const int *start = at<int>(w[0]), *index = at<int>(w[1]);
    const T* values = at<T>(w[2]);
    const u32 rows = w[3], order = w[4], indices = w[5];

    const u32 row = min(i, rows - 1), base = row / order * indices;
    const u32 end = base + start[row % order + 1], begin = i < rows ? base + start[row % order] : end;
    const u32 last = __shfl_sync(ALL_LANES, end, WARP - 1);
    T sum = 0;
    for (u32 first = __shfl_sync(ALL_LANES, begin, 0); first < last; first += WINDOW) {
      UNROLL for (int j = 0; j < EACH; j++) {
        const u32 k = min(first + j * WARP + lane(), last - 1);
        products[j * WARP + lane()] = streaming(values + k) * x[k / indices * order + index[k % indices]];
      }
      __syncwarp();
      for (u32 k = max(begin, first); k < min(end, first + WINDOW); k++) sum += products[k - first];
      __syncwarp();
    }
    return sum;
  }
};
