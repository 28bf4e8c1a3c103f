// QR. A front is dense, by columns, and its rows form a staircase. Reflectors I − τ·v·vᴴ are made in
// groups, and stay under the diagonal. A group keeps the products vᴴw of its vectors, with τ on the
// diagonal, so that two passes over a column apply all of it. R is copied out as D·Yᵀ.

constexpr int GROUP = 16;

struct Stair {
  i64 storage;
  int row_start, height;
  int first_row, own_rows;
  int passed, at;  // the rows that it leaves to its parent, and where their targets are listed
  int first_group, groups;
};

struct Stairs {
  const Stair* fronts;
  const int *row, *target, *heights;
  T *storage, *products;
  double negligible;  // the square of a length that need not be reflected away
};

#define STAIRS const __grid_constant__ Stairs stairs

struct Group {
  T *vectors, *products;
  int stride, top, height, width;

  Group(const Stairs& stairs, const Stair& s, int columns, int number)
      : vectors(stairs.storage + (s.storage + number * GROUP * (i64(s.height) + 1))),
        products(stairs.products + i64(s.first_group + number) * GROUP * GROUP),
        stride(s.height),
        top(number * GROUP),
        height(stairs.heights[s.first_group + number]),
        width(min(GROUP, min(s.height, columns) - top)) {}

  T* column(int k) const { return vectors + i64(k) * stride; }

  void load_row(T (&v)[GROUP], int i) const {
    UNROLL for (int k = 0; k < GROUP; k++) v[k] = k >= width || i < k ? T(0) : i == k ? T(1) : column(k)[i];
  }

  // chain turns vₖᴴc, in lane k of each half of the warp, into the multiple of vₖ that c loses under Qᴴ or Q.
  template <bool ADJOINT>
  T chain(T w) const {
    const int k = lane() % GROUP;
    T row[GROUP];
    UNROLL for (int q = 0; q < GROUP; q++) row[q] = q < width && k < width ? products[k + q * GROUP] : T(0);
    const T tau = k >= width ? T(0) : ADJOINT ? conj(products[k + k * GROUP]) : products[k + k * GROUP];
    UNROLL for (int turn = 0; turn < GROUP; turn++) {
      const int q = ADJOINT ? turn : GROUP - 1 - turn;
      const T multiple = from_lane(tau * w, lane() - k + q);
      if (ADJOINT ? k > q : k < q) w -= row[q] * multiple;
    }
    return tau * w;
  }
};

// sum_each gives lane k the sum over all lanes of their parts[k % N].
template <int N>
T sum_each(T (&parts)[N]) {
  UNROLL for (int half = N / 2; half > 0; half /= 2) {
    const bool upper = lane() & half;
    UNROLL for (int k = 0; k < N / 2; k++) {
      if (k < half)
        parts[k] = (upper ? parts[k + half] : parts[k]) + from_lane_xor(upper ? parts[k] : parts[k + half], half);
    }
  }
  UNROLL for (int bits = N; bits < WARP; bits *= 2) parts[0] += from_lane_xor(parts[0], bits);
  return parts[0];
}

BLOCK_KERNEL clear_fronts(STAIRS, i64 entries) { FOR_EACH(k, entries) stairs.storage[k] = T(0); }

// place_rows puts the matrix's rows into their fronts.
BLOCK_KERNEL place_rows(FOREST, Batch batch, STAIRS) {
  FOR_EACH_WARP(item, batch.items) {
    const Share share = batch.find(int(item));
    const Stair s = stairs.fronts[share.front];
    T* target = stairs.storage + (s.storage + stairs.target[s.row_start + share.first]);
    const int row = s.first_row + share.first;
    for (int k = t.entry_start[row] + lane(); k < t.entry_start[row + 1]; k += WARP) {
      target[i64(t.entries[k].place) * s.height] = t.values[t.entries[k].source];
    }
  }
}

// stack_children copies the children's triangles into a column of their parent.
BLOCK_KERNEL stack_children(FOREST, Batch batch, STAIRS) {
  FOR_EACH_WARP(item, batch.items) {
    const Share share = batch.find(int(item));
    const Stair s = stairs.fronts[share.front];
    T* target = stairs.storage + (s.storage + i64(share.first) * s.height);
    const int* bounds = Open(t, share.front).sources_of(share.first);
    for (int k = bounds[0]; k < bounds[1]; k++) {
      const Front child = t.fronts[t.sources[k].child];
      const Stair from = stairs.fronts[t.sources[k].child];
      const int j = t.sources[k].index - child.border_start;
      const T* source = stairs.storage + (from.storage + i64(child.own + j) * from.height + child.own);
      for (int i = lane(); i <= j && i < from.passed; i += WARP) target[stairs.target[from.at + i]] = source[i];
    }
  }
}

// make_reflectors makes a group. Each warp keeps two columns up to date. The vectors are scaled only at
// the end, so that a reflector takes one barrier.
BLOCK_KERNEL make_reflectors(FOREST, Batch batch, STAIRS) {
  constexpr int OWNED = GROUP / WARPS, IN_FLIGHT = 64 / sizeof(T) > 8 ? 8 : 64 / sizeof(T);
  __shared__ T scales[GROUP], diagonal[GROUP];
  const int index = batch.shares[blockIdx.x].front;
  const Group g(stairs, stairs.fronts[index], t.fronts[index].own + t.fronts[index].border, int(batch.step));
  for (int k = 0; k < g.width; k++) {
    const T* x = g.column(k);
    const T alpha = x[k];
    // Each batch of rows is loaded whole before it is used.
    const auto each_row = [&](int first_column, auto visit) {
      for (int top = k + 1 + lane(); top < g.height; top += IN_FLIGHT * WARP) {
        T pivot[IN_FLIGHT], entry[IN_FLIGHT][OWNED];
        UNROLL for (int r = 0; r < IN_FLIGHT; r++) {
          const int i = top + r * WARP;
          pivot[r] = i < g.height ? x[i] : T(0);
          UNROLL for (int u = 0; u < OWNED; u++) {
            const int q = warp_index() + u * WARPS;
            entry[r][u] = i < g.height && q >= first_column && q < g.width ? g.column(q)[i] : T(0);
          }
        }
        UNROLL for (int r = 0; r < IN_FLIGHT; r++) visit(top + r * WARP, pivot[r], entry[r]);
      }
    };
    double rest = 0;
    T w[OWNED] = {}, top[OWNED];
    UNROLL for (int u = 0; u < OWNED; u++) top[u] =
        warp_index() + u * WARPS < g.width ? g.column(warp_index() + u * WARPS)[k] : T(0);
    each_row(0, [&](int, T pivot, const T* entry) {
      rest += real(conj(widen(pivot)) * widen(pivot));
      UNROLL for (int u = 0; u < OWNED; u++) w[u] += conj(pivot) * entry[u];
    });
    rest = warp_sum(rest);
    T beta = alpha, tau = T(0), scale = T(0);
    if (rest > stairs.negligible) {
      beta = as<T>(-copysign(sqrt(real(conj(widen(alpha)) * widen(alpha)) + rest), double(real(alpha))));
      tau = (beta - alpha) / beta, scale = T(1) / (alpha - beta);
    }
    UNROLL for (int u = 0; u < OWNED; u++) {
      const int q = warp_index() + u * WARPS;
      const T product = top[u] + conj(scale) * warp_sum(w[u]);
      w[u] = scale * conj(tau) * product;
      if (lane() != 0 || q >= g.width) continue;
      if (q > k) {
        g.column(q)[k] = top[u] - conj(tau) * product;
      } else if (q < k) {
        g.products[k + q * GROUP] = product * scales[q], g.products[q + k * GROUP] = conj(product * scales[q]);
      } else {
        g.products[k + k * GROUP] = tau, scales[k] = scale, diagonal[k] = beta;
      }
    }
    each_row(k + 1, [&](int i, T pivot, const T* entry) {
      UNROLL for (int u = 0; u < OWNED; u++) {
        const int q = warp_index() + u * WARPS;
        if (i < g.height && q > k && q < g.width) g.column(q)[i] = entry[u] - pivot * w[u];
      }
    });
    __syncthreads();
  }
  for (int i = threadIdx.x; i < g.height; i += BLOCK) {
    T v[GROUP];
    g.load_row(v, i);
    UNROLL for (int k = 0; k < GROUP; k++) {
      if (k < g.width && k <= i) g.column(k)[i] = i == k ? diagonal[k] : v[k] * scales[k];
    }
  }
}

// apply_reflectors applies a group to the columns after it, two for each warp.
BLOCK_KERNEL apply_reflectors(FOREST, Batch batch, STAIRS) {
  FOR_EACH_WARP(item, batch.items) {
    const Share share = batch.find(int(item));
    const int columns = t.fronts[share.front].own + t.fronts[share.front].border;
    const Group g(stairs, stairs.fronts[share.front], columns, int(batch.step));
    const int k = g.width + 2 * share.first;
    const bool both = g.top + k + 1 < columns;
    T *first = g.column(k), *second = g.column(k + both), w[2 * GROUP] = {}, v[GROUP];
    for (int i = lane(); i < g.height; i += WARP) {
      g.load_row(v, i);
      const T a = first[i], b = second[i];
      UNROLL for (int q = 0; q < GROUP; q++) w[q] += conj(v[q]) * a, w[GROUP + q] += conj(v[q]) * b;
    }
    const T multiple = g.chain<true>(sum_each(w));
    UNROLL for (int q = 0; q < 2 * GROUP; q++) w[q] = from_lane(multiple, q);
    for (int i = lane(); i < g.height; i += WARP) {
      g.load_row(v, i);
      T a = first[i], b = second[i];
      UNROLL for (int q = 0; q < GROUP; q++) a -= v[q] * w[q], b -= v[q] * w[GROUP + q];
      first[i] = a;
      if (both) second[i] = b;
    }
  }
}

// copy_triangle judges a row of R and puts it among the factors.
BLOCK_KERNEL copy_triangle(FOREST, Batch batch, STAIRS) {
  FOR_EACH_WARP(item, batch.items) {
    const Share share = batch.find(int(item));
    const Open f(t, share.front);
    const Stair s = stairs.fronts[share.front];
    const int j = share.first;
    const T* row = stairs.storage + (s.storage + j);
    const T d = j < s.height ? row[i64(j) * s.height] : T(0);
    if (!is_finite(d) || modulus(d) <= t.zero_pivot) {
      if (lane() == 0) t.fail(f.index, f.first + j, is_finite(d) ? DEFICIENT : NOT_FINITE);
      continue;
    }
    for (int i = j + 1 + lane(); i < f.order; i += WARP) f.summed_column(0, j)[i] = row[i64(i) * s.height] / d;
    if (lane() != 0) continue;
    f.pivots()[j] = {T(0), d, T(0)};
    f.labels(0)[j] = stairs.row[s.row_start + j], f.labels(1)[j] = f.first + j;
    if (j == 0) t.progress[f.index].end = f.own;
  }
}

// rotate_front applies all of a front's reflectors to the rows of c that it has.
template <bool ADJOINT>
void rotate_front(const Stairs& stairs, const Open& f, T* c) {
  __shared__ T partial[WARPS][GROUP];
  const Stair s = stairs.fronts[f.index];
  for (int turn = 0; turn < s.groups; turn++) {
    const Group g(stairs, s, f.order, ADJOINT ? turn : s.groups - 1 - turn);
    const int* rows = stairs.row + s.row_start + g.top;
    T w[GROUP] = {}, v[GROUP], sum = T(0);
    for (int i = threadIdx.x; i < g.height; i += BLOCK) {
      g.load_row(v, i);
      const T a = fresh(c + rows[i]);
      UNROLL for (int q = 0; q < GROUP; q++) w[q] += conj(v[q]) * a;
    }
    const T part = sum_each(w);
    if (lane() < GROUP) partial[warp_index()][lane()] = part;
    __syncthreads();
    for (int k = 0; k < WARPS; k++) sum += partial[k][lane() % GROUP];
    const T multiple = g.chain<ADJOINT>(sum);
    UNROLL for (int q = 0; q < GROUP; q++) w[q] = from_lane(multiple, q);
    for (int i = threadIdx.x; i < g.height; i += BLOCK) {
      g.load_row(v, i);
      T a = fresh(c + rows[i]);
      UNROLL for (int q = 0; q < GROUP; q++) a -= v[q] * w[q];
      c[rows[i]] = a;
    }
    __syncthreads();
  }
}

// each_front gives a block whole fronts, in the order of the tasks or against it.
template <class Visit>
void each_front(const Sweep& s, bool up, Visit visit) {
  __shared__ int ticket;
  for (;;) {
    __syncthreads();
    if (threadIdx.x == 0) ticket = atomicAdd(s.tickets(up), 1);
    __syncthreads();
    if (ticket >= s.task_count) return;
    const Task task = s.tasks[up ? ticket : s.task_count - 1 - ticket];
    if (task.chunk != 0) continue;
    int* counter = visit(task.front);
    __threadfence();
    __syncthreads();
    if (threadIdx.x == 0 && counter) atomicAdd(counter, 1);
  }
}

// rotate_up overwrites y with Qᴴy.
BLOCK_KERNEL rotate_up(FOREST, Sweep s, STAIRS) {
  if (!s.select()) return;
  each_front(s, true, [&](int index) {
    const Open f(t, index);
    await(s.arrived(index), f.children);
    rotate_front<true>(stairs, f, s.y);
    return f.parent >= 0 ? s.arrived(f.parent) : nullptr;
  });
}

// rotate_down sets x, which is zero, to Q·D⁻ᴴy.
BLOCK_KERNEL rotate_down(FOREST, Sweep s, STAIRS) {
  if (!s.select()) return;
  each_front(s, false, [&](int index) {
    const Open f(t, index);
    for (int j = threadIdx.x; j < f.own; j += BLOCK)
      s.x[f.labels(0)[j]] = s.y[f.first + j] / conj(f.pivots()[j].middle);
    if (f.parent >= 0) await(s.descended(f.parent), 1);
    __syncthreads();
    rotate_front<false>(stairs, f, s.x);
    return s.descended(index);
  });
}
