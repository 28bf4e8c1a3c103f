// Threshold pivoting among all the fully summed rows and columns of a front, by one block, under the
// rules of the host. A column is brought up to date only when it is tried, so a failed try changes nothing.

struct Largest {
  double size;
  int at;
};

inline Largest larger(Largest a, Largest b) { return b.size > a.size || b.size == a.size && b.at < a.at ? b : a; }

inline double size_of(T x) { return is_finite(x) ? modulus(x) : __longlong_as_double(0x7ff0000000000000); }

// largest gives every thread the first largest of x[lo:hi]. NaN counts as infinite.
__noinline__ Largest largest(const T* x, int lo, int hi) {
  __shared__ Largest of_warp[WARPS];
  Largest best = {0, hi};
  if (lo >= hi) return best;
  for (int i = lo + threadIdx.x; i < hi; i += BLOCK) best = larger(best, {size_of(x[i]), i});
  for (int bits = WARP / 2; bits > 0; bits /= 2) {
    best = larger(best, {from_lane_xor(best.size, bits), from_lane_xor(best.at, bits)});
  }
  __syncthreads();
  if (lane() == 0) of_warp[warp_index()] = best;
  __syncthreads();
  for (int w = 0; w < WARPS; w++) best = larger(best, of_warp[w]);
  return best;
}

template <class V>
void swap(V& a, V& b) {
  const V kept = a;
  a = b, b = kept;
}

// A Search takes pivots at end, which it advances. All threads make the same decisions.
struct Search : Open {
  T *x, *y;  // the columns on trial
  bool failed = false;

  Search(const Open& f) : Open(f), x(saved(0, 0)), y(x + order) {}

  void swap_mirrored(T& a, T& b) const {
    const T kept = a;
    a = t.mirror(b), b = t.mirror(kept);
  }

  // exchange exchanges rows a ≤ b, those columns, and those entries of x.
  void exchange(int a, int b) const {
    if (a == b) return;
    __syncthreads();
    for (int side = 0; side < t.sides; side++) {
      T *first = summed_column(side, a), *second = summed_column(side, b);
      for (int q = threadIdx.x; q < order; q += BLOCK) {
        if (q < a) {
          swap(summed_column(side, q)[a], summed_column(side, q)[b]);
        } else if (q == a) {
          swap(first[a], second[b]), swap(labels(side)[a], labels(side)[b]);
        } else if (q < b) {
          swap_mirrored(first[q], summed_column(t.across(side), q)[b]);
        } else if (q > b) {
          swap(first[q], second[q]);
        } else if (side == 0) {
          swap_mirrored(first[b], summed_column(t.across(0), a)[b]), swap(x[a], x[b]);
        }
      }
    }
    __syncthreads();
  }

  // exchange_rows is exchange for the rows alone.
  void exchange_rows(int a, int b) const {
    const auto entry = [&](int i, int j) -> T& { return i >= j ? summed_column(0, j)[i] : summed_column(1, i)[j]; };
    __syncthreads();
    for (int q = threadIdx.x; q < order; q += BLOCK) swap(entry(a, q), entry(b, q));
    if (threadIdx.x == 0) swap(x[a], x[b]), swap(labels(0)[a], labels(0)[b]);
    __syncthreads();
  }

  // bring_up sets out to column j of a side, less the part of this step's pivots.
  void bring_up(T* out, int side, int j) const {
    __shared__ T weights[STEP];
    const int taken = end - begin, across = t.across(side);
    if (const int k = begin + threadIdx.x; k < end) {
      weights[threadIdx.x] = pivots()[k].middle * t.mirror(summed_column(across, k)[j]) + coupled(across, j, k);
    }
    __syncthreads();
    for (int i = j + threadIdx.x; i < order; i += BLOCK) {
      T sum = summed_column(side, j)[i];
      _Pragma("unroll 8") for (int k = 0; k < taken; k++) sum -= summed_column(side, begin + k)[i] * weights[k];
      out[i] = sum;
    }
    __syncthreads();
  }

  // is_usable reports whether column j, whose largest entry has this size, can ever give a pivot.
  bool is_usable(int j, double size) {
    failed = !is_finite(size) || size <= t.zero_pivot;
    if (failed && threadIdx.x == 0) t.fail(index, labels(1)[j], is_finite(size) ? SINGULAR : NOT_FINITE);
    return !failed;
  }

  void take_one() {
    const T d = t.diagonal(x[end]), reciprocal = T(1) / d;
    for (int side = 0; side < t.sides; side++) {
      for (int i = end + 1 + threadIdx.x; i < order; i += BLOCK)
        summed_column(side, end)[i] = (side ? y : x)[i] * reciprocal;
    }
    if (threadIdx.x == 0) pivots()[end] = {T(0), d, T(0)};
    __syncthreads();
    end++;
  }

  void take_two(T a, T below, T b, Scalar det) {
    const T above = t.mirror(below);
    const auto over_det = [&](T v) { return as<T>(Scalar(widen(v)) / det); };
    const T first = over_det(b), lower = -over_det(below), upper = -over_det(above), last = over_det(a);
    for (int i = end + 2 + threadIdx.x; i < order; i += BLOCK) {
      summed_column(0, end)[i] = x[i] * first + y[i] * lower;
      summed_column(0, end + 1)[i] = x[i] * upper + y[i] * last;
    }
    if (threadIdx.x == 0) {
      summed_column(0, end)[end + 1] = T(0);
      pivots()[end] = {T(0), a, above}, pivots()[end + 1] = {below, b, T(0)};
    }
    __syncthreads();
    end += 2;
  }

  // try_next takes a pivot in the next column if it can.
  bool try_next() {
    const int j = end;
    bring_up(x, 0, j);
    const Largest inside = largest(x, j + 1, summed);
    const double diagonal = size_of(t.diagonal(x[j])), beside = fmax(inside.size, largest(x, summed, order).size);
    if (!is_usable(j, fmax(diagonal, beside))) return false;
    if (t.sides == 1 && diagonal < t.threshold * beside) return try_pair(inside);
    if (t.sides == 2) {
      if (fmax(diagonal, inside.size) < t.threshold * beside) return false;
      if (diagonal < t.diagonal_threshold * beside && inside.size > diagonal) exchange_rows(j, inside.at);
      bring_up(y, 1, j);
    }
    take_one();
    return true;
  }

  // try_pair takes the next column together with that of its largest fully summed entry, or that one alone.
  bool try_pair(Largest off) {
    const int j = end;
    if (off.size <= t.zero_pivot * t.threshold) return false;
    exchange(j + 1, off.at);
    bring_up(y, 0, j + 1);
    const T a = t.diagonal(x[j]), below = x[j + 1], b = t.diagonal(y[j + 1]);
    const double rest_x = largest(x, j + 2, order).size, rest_y = largest(y, j + 2, order).size;
    const double size_a = modulus(a), size_b = size_of(b), beside = fmax(rest_y, off.size);
    if (!is_usable(j + 1, fmax(size_b, beside))) return false;
    Scalar det = widen(a) * widen(b) - widen(below) * widen(t.mirror(below));
    if (t.hermitian) det.im = 0;
    const double growth = fmax(size_b * rest_x + off.size * rest_y, off.size * rest_x + size_a * rest_y);
    if (2 * modulus(det) >= fmax(size_a * size_b, off.size * off.size) && t.threshold * growth <= modulus(det)) {
      take_two(a, below, b, det);
      return true;
    }
    if (size_b < t.threshold * beside) {
      exchange(j + 1, off.at);
      return false;
    }
    exchange(j, j + 1);
    bring_up(x, 0, j);
    take_one();
    return true;
  }
};

// search_pivots undoes a step that was rejected, and takes at least as many pivots. It stops the front
// when a round of all columns gives none.
BLOCK_KERNEL search_pivots(FOREST, Batch batch) {
  Search f(Open(t, batch.shares[blockIdx.x].front));
  if (!f.rejected) return;
  for (int side = 0; side < t.sides; side++) {
    for (int j = f.begin + warp_index(); j < f.end; j += WARPS) {
      for (int i = j + lane(); i < f.order; i += WARP) f.summed_column(side, j)[i] = f.saved(side, j - f.begin)[i];
    }
  }
  __syncthreads();
  f.end = f.begin;
  const int goal = min(f.begin + STEP, f.summed);
  for (int before = -1; before < f.end && f.end < goal && !f.failed;) {
    before = f.end;
    for (int c = f.end; c < f.summed && f.end < goal && !f.failed; c = max(c + 1, f.end)) {
      f.exchange(f.end, c);
      f.try_next();
      __syncthreads();
    }
  }
  if (threadIdx.x != 0) return;
  t.progress[f.index].end = f.end;
  if (f.end >= goal) return;
  t.progress[f.index].stopped = true;
  if (f.failed) return;
  if (f.parent < 0) t.fail(f.index, f.labels(1)[f.end], SINGULAR);
  atomicAdd(&t.outcome->delays, u64(f.summed - f.end));
}
