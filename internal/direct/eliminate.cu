// A step of elimination first takes the next pivots as they lie on the diagonal, with all rows in
// parallel, and tests the multipliers afterwards. If one is too large, pivot.cu does the step again.

// passes reports whether a multiplier is small enough that pivoting would have changed nothing.
inline bool passes(const Forest& t, int side, T multiplier) {
  return t.definite || side == 1 || modulus(multiplier) * t.diagonal_threshold <= 1;
}

// factor_diagonal begins a step with the block on the diagonal.
BLOCK_KERNEL factor_diagonal(FOREST, Batch batch) {
  __shared__ T a[2][STEP][STEP + 1];  // by side, column and row
  __shared__ bool too_large;
  const Open f(t, batch.shares[blockIdx.x].front);
  const int begin = f.end, width = f.stopped ? 0 : min(STEP, f.summed - begin), i = lane();
  const auto each = [&](int first, auto visit) {
    for (int side = 0; side < t.sides; side++) {
      for (int j = first + warp_index(); j <= i && i < width; j += WARPS) visit(side, j);
    }
  };
  each(0, [&](int side, int j) {
    a[side][j][i] = f.summed_column(side, begin + j)[begin + i];
    if (!t.definite) f.saved(side, j)[begin + i] = a[side][j][i];
  });
  if (threadIdx.x == 0) too_large = false;
  __syncthreads();

  int k = 0;
  for (; k < width; k++) {
    const T d = t.diagonal(a[0][k][k]);
    if (!is_finite(d) || (t.definite ? real(d) : modulus(d)) <= t.zero_pivot) break;
    const T reciprocal = T(1) / d;
    each(k + 1,
         [&](int side, int j) { a[side][j][i] -= a[side][k][i] * reciprocal * t.mirror(a[t.across(side)][k][j]); });
    __syncthreads();
  }
  if (k == width) {
    each(0, [&](int side, int j) {
      const T d = t.diagonal(a[0][j][j]);
      if (i == j) {
        if (side == 0) f.pivots()[begin + j] = {T(0), d, T(0)};
        return;
      }
      const T multiplier = a[side][j][i] / d;
      f.summed_column(side, begin + j)[begin + i] = multiplier;
      if (!passes(t, side, multiplier)) too_large = true;
    });
  }
  __syncthreads();
  if (threadIdx.x != 0) return;
  Progress& p = t.progress[f.index];
  p.begin = begin, p.end = k == width ? begin + width : begin, p.rejected = k < width || too_large;
  if (t.definite && k < width) t.fail(f.index, f.labels(0)[begin + k], NOT_DEFINITE), p.stopped = true;
}

// solve_rows finds the multipliers under the block, a row for each thread.
BLOCK_KERNEL solve_rows(FOREST, Batch batch) {
  __shared__ T upper[STEP][STEP];  // with the reciprocals of the pivots on its diagonal
  const Share share = batch.find(blockIdx.x);
  const Open f(t, share.front);
  const int side = share.first % int(t.sides), top = f.end + share.first / int(t.sides) * BLOCK;
  const int width = f.end - f.begin, i = top + threadIdx.x;
  if (width == 0 || top >= f.order) return;
  T w[STEP];
  UNROLL for (int k = 0; k < STEP; k++) w[k] = k < width && i < f.order ? f.summed_column(side, f.begin + k)[i] : T(0);
  for (int p = warp_index(), k = lane(); p < width; p += WARPS) {
    upper[p][k] = k == p               ? T(1) / f.pivots()[f.begin + p].middle
                  : k > p && k < width ? t.mirror(f.summed_column(t.across(side), f.begin + p)[f.begin + k])
                                       : T(0);
  }
  __syncthreads();
  if (i >= f.order) return;
  if (!t.definite) {
    UNROLL for (int k = 0; k < STEP; k++) {
      if (k < width) f.saved(side, k)[i] = w[k];
    }
  }
  bool fine = true;
  UNROLL for (int p = 0; p < STEP; p++) {
    if (p >= width) break;
    UNROLL for (int k = p + 1; k < STEP; k++) w[k] -= w[p] * upper[p][k];
    const T multiplier = w[p] * upper[p][p];
    f.summed_column(side, f.begin + p)[i] = multiplier;
    fine &= passes(t, side, multiplier);
  }
  if (!fine) t.progress[f.index].rejected = true;
}

constexpr int TILE = 64, DEPTH = 16, PADDED = TILE + 4, LOADS = TILE * DEPTH / BLOCK;

// A warp has 32 rows and 16 columns of a tile, which its lanes share as the tensor cores do.
inline int tile_row(int u) { return warp_index() % 2 * 32 + 8 * u + lane() / 4; }
inline int tile_column(int v) { return warp_index() / 2 * 16 + v / 2 * 8 + lane() % 4 * 2 + v % 2; }

// accumulate adds the product of four columns of x and four rows of w, from k on.
template <class R>
void accumulate(R (&sum)[4][4], const R (*x)[PADDED], const R (*w)[PADDED], int k) {
  UNROLL for (int q = k; q < k + 4; q++) {
    UNROLL for (int u = 0; u < 4; u++) {
      UNROLL for (int v = 0; v < 4; v++) sum[u][v] += x[q][tile_row(u)] * w[q][tile_column(v)];
    }
  }
}

#if __CUDA_ARCH__ >= 900
inline void accumulate(double (&sum)[4][4], const double (*x)[PADDED], const double (*w)[PADDED], int k) {
  const int q = k + lane() % 4;
  UNROLL for (int u = 0; u < 4; u += 2) {
    UNROLL for (int v = 0; v < 4; v += 2) {
      asm volatile(
          "mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0, %1, %2, %3}, {%4, %5}, {%6}, {%0, %1, %2, %3};"
          : "+d"(sum[u][v]), "+d"(sum[u][v + 1]), "+d"(sum[u + 1][v]), "+d"(sum[u + 1][v + 1])
          : "d"(x[q][tile_row(u)]), "d"(x[q][tile_row(u + 1)]), "d"(w[q][warp_index() / 2 * 16 + 4 * v + lane() / 4]));
    }
  }
}
#endif

// update_tile applies the pivots from first on to a tile of the columns [lo, hi). The tiles on and
// below the diagonal are numbered by columns.
inline void update_tile(const Open& f, int item, int first, int lo, int hi) {
  __shared__ T x[DEPTH][PADDED], w[DEPTH][PADDED];
  const Forest& t = f.t;
  const int side = item % int(t.sides), down = ceil_div(f.order - lo, TILE);
  int tile = item / int(t.sides), left = lo;
  for (int height = down; left < hi && tile >= height; left += TILE) tile -= height--;
  if (left >= hi || first == f.end) return;
  const int top = left + tile * TILE, row = threadIdx.x % TILE, layer = threadIdx.x / TILE * LOADS;
  const bool has_x = top + row < f.order, has_w = left + row < hi, paired = t.sides == 1 && !t.definite;

  T next_x[LOADS], next_y[LOADS], next_d[LOADS], sum[4][4] = {};
  const auto fetch = [&](int from) {
    UNROLL for (int u = 0; u < LOADS; u++) {
      const int k = from + layer + u;
      next_x[u] = k < f.end && has_x ? f.summed_column(side, k)[top + row] : T(0);
      next_y[u] = k < f.end && has_w ? f.summed_column(t.across(side), k)[left + row] : T(0);
      next_d[u] = k < f.end ? f.pivots()[k].middle : T(0);
    }
  };
  fetch(first);
  for (int from = first; from < f.end; from += DEPTH) {
    __syncthreads();
    UNROLL for (int u = 0; u < LOADS; u++) {
      const int k = from + layer + u;
      T weighted = next_d[u] * t.mirror(next_y[u]);
      if (paired && k < f.end && has_w) weighted += f.coupled(0, left + row, k);
      x[layer + u][row] = next_x[u], w[layer + u][row] = weighted;
    }
    __syncthreads();
    fetch(from + DEPTH);
    UNROLL for (int k = 0; k < DEPTH; k += 4) {
      if (from + k < f.end) accumulate(sum, x, w, k);
    }
  }

  const auto each = [&](auto visit) {
    UNROLL for (int v = 0; v < 4; v++) {
      const int j = left + tile_column(v);
      T* target = f.column(side, j);
      UNROLL for (int u = 0; u < 4; u++) {
        const int i = top + tile_row(u);
        if (j < hi && j <= i && i < f.order) visit(target[i], sum[u][v]);
      }
    }
  };
  each([](const T& entry, T& value) { value = entry - value; });  // all loads start before the first store
  each([](T& entry, const T& value) { entry = value; });
}

constexpr int RESIDENT = sizeof(T) > 8 ? 1 : 2;

// update_summed applies a step's pivots to the fully summed columns after them.
RESIDENT_KERNEL(RESIDENT) update_summed(FOREST, Batch batch) {
  const Share share = batch.find(blockIdx.x);
  const Open f(t, share.front);
  update_tile(f, share.first, f.begin, f.end, f.summed);
}

// update_border applies all pivots to the border.
RESIDENT_KERNEL(RESIDENT) update_border(FOREST, Batch batch) {
  const Share share = batch.find(blockIdx.x);
  const Open f(t, share.front);
  update_tile(f, share.first, 0, f.summed, f.order);
}
