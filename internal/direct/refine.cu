// Iterative refinement, under the rules of the host. Each right-hand side decides for itself when it is
// done, and later launches then pass it by, so the host need not look.

struct Verdict {
  double target, residual;
  double scale;  // brings the right-hand side of the next solve near 1
  int done, solved;
};

struct Course {
  u64 norms[3];         // the bits of the largest of |r|, |A||x|, and r as it is scaled
  Verdict verdicts[2];  // by the parity of the step
};

// An End is the way into the factors, or out of them.
struct End {
  const int* order;
  const double* scales;
  i64 count;
};

struct Refinement {
  const Scalar* gate;
  Course* courses;
  int *active, *solved;
  T *b, *x, *r, *trial;
  Stored loaded, unloaded;
  int* counters;
  End in, out;
  i64 width, length, counter_count, conjugate_matrix, conjugate_vectors, steps;
  double tolerance, rounding_level, stalled_level;

  // The blocks are dealt out to the right-hand sides.
  int column() const { return blockIdx.x % int(width); }
  i64 offset() const { return column() * length; }
  i64 thread() const { return i64(blockIdx.x / int(width)) * BLOCK + threadIdx.x; }
  i64 threads() const { return thread_count() / width; }
};

#define FOR_COLUMN(i, n) for (i64 i = s.thread(); i < (n); i += s.threads())

inline u64 bits_of(double size) { return u64(__double_as_longlong(size)) << 1 >> 1; }  // NaN is the largest

BLOCK_KERNEL begin(Refinement s) { FOR_EACH(column, s.width) s.courses[column] = {}, s.active[column] = true; }

// find_residual sets r = b − A·trial, where the trial of step 0 is zero. A line has a team of lanes.
BLOCK_KERNEL find_residual(Refinement s, int step, Lines a) {
  constexpr int TEAM = 8;
  __shared__ u64 of_warp[3][WARPS];
  if (closed(s.gate) || !s.active[s.column()]) return;
  u64 norms[3] = {};
  for (i64 first = (s.thread() - lane()) / TEAM; first < a.count; first += s.threads() / TEAM) {
    const i64 i = first + lane() / TEAM;
    T sum = T(0);
    double size = 0;
    if (step > 0 && i < a.count) {
      for (i64 k = i64(a.start[i]) + lane() % TEAM; k < a.start[i + 1]; k += TEAM) {
        const T term = (s.conjugate_matrix ? conj(a.value(k)) : a.value(k)) * s.trial[s.offset() + a.index[k]];
        sum += term, size += modulus(term);
      }
    }
    for (int bits = TEAM / 2; bits > 0; bits /= 2) sum += from_lane_xor(sum, bits), size += from_lane_xor(size, bits);
    if (i >= a.count || lane() % TEAM != 0) continue;
    const T r = s.r[s.offset() + i] = s.b[s.offset() + i] - sum;
    norms[0] = max(norms[0], bits_of(modulus(r)));
    norms[1] = max(norms[1], bits_of(size));
    norms[2] = max(norms[2], bits_of(modulus(r) * scale_at(s.in.scales, i)));
  }
  UNROLL for (int k = 0; k < 3; k++) {
    const u64 most = across_warp(norms[k], [](u64 x, u64 y) { return max(x, y); });
    if (lane() == 0) of_warp[k][threadIdx.x / WARP] = most;
  }
  __syncthreads();
  if (threadIdx.x >= 3) return;
  u64 most = 0;
  for (int w = 0; w < WARPS; w++) most = max(most, of_warp[threadIdx.x][w]);
  atomicMax(&s.courses[s.column()].norms[threadIdx.x], most);
}

// judge keeps the trial if it is the best so far and, unless that ends the work, loads its residual.
BLOCK_KERNEL judge(Refinement s, int step) {
  if (closed(s.gate)) return;
  Course& course = s.courses[s.column()];
  Verdict v = course.verdicts[step % 2];
  const double residual = __longlong_as_double(course.norms[0]), size = __longlong_as_double(course.norms[1]);
  if (step == 0) {
    v.target = s.tolerance * residual;
  } else if (!v.done) {
    const double before = step == 1 ? __longlong_as_double(0x7ff0000000000000) : v.residual;
    if (step == 1 || residual < before) {
      FOR_COLUMN(i, s.out.count) s.x[s.offset() + i] = s.trial[s.offset() + i];
      v.residual = residual, v.solved = is_finite(residual) && residual <= fmax(v.target, s.stalled_level * size);
    }
    v.done = residual <= fmax(v.target, s.rounding_level * size) || !(residual < before / 2) || step > s.steps;
  }
  v.scale = reciprocal_power(__longlong_as_double(course.norms[2]));
  if (s.thread() == 0)
    course.verdicts[1 - step % 2] = v, s.active[s.column()] = !v.done, s.solved[s.column()] = v.solved;
  if (v.done) return;
  FOR_COLUMN(p, s.in.count) {
    const int i = s.in.order[p];
    const Scalar z = scaled(scaled(widen(s.r[s.offset() + i]), scale_at(s.in.scales, i)), v.scale);
    s.loaded.set(s.offset() + p, s.conjugate_vectors ? conj(z) : z);
  }
  FOR_COLUMN(p, s.out.count) s.unloaded.set(s.offset() + p, 0);
  FOR_COLUMN(k, s.counter_count) s.counters[s.column() * s.counter_count + k] = 0;
}

// correct makes the next trial from what the factors have found.
BLOCK_KERNEL correct(Refinement s, int step) {
  if (closed(s.gate) || !s.active[s.column()]) return;
  Course& course = s.courses[s.column()];
  const double scale = 1 / course.verdicts[1 - step % 2].scale;
  if (s.thread() < 3) course.norms[s.thread()] = 0;
  FOR_COLUMN(p, s.out.count) {
    const int i = s.out.order[p];
    const Scalar z = scaled(scaled(s.unloaded.get(s.offset() + p), scale), scale_at(s.out.scales, i));
    s.trial[s.offset() + i] = (step > 0 ? s.x[s.offset() + i] : T(0)) + as<T>(s.conjugate_vectors ? conj(z) : z);
  }
}
