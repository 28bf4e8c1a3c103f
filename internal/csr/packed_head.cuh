// KINDS, defined before this, has a bit for each kind of slice in the matrix. If no slice has more than a few steps,
// FEW_STEPS is the most, and otherwise 0.

template <class T, class X>
struct Head {
  typedef Gathered<X> V;

  // Steps whose loads are in flight together.
  static constexpr int BATCH = FEW_STEPS > 0 ? FEW_STEPS : sizeof(T) > 8 ? 4 : 8;

  // A Lead is what a lane needs before it can load a value: step number lane() of a slice of
  // diagonals, or else the length of its row.
  struct Lead {
    int distance;
    u32 mask_or_length;
  };

  const u64* w;
  X x;
  // Slices and leads are loaded one tile ahead of each other and of the values.
  u32 number;
  int stride;
  Shape current, following;
  Lead lead;

  // clang-format off
  const Slice* slices() const { return at<Slice>(w[0]); }
  const u8* lengths() const { return at<u8>(w[1]); }
  const int* words() const { return at<int>(w[2]); }
  const T* values() const { return at<T>(w[3]); }
  const T* chunk_sums() const { return at<T>(w[4]); }
  const int* row_start() const { return at<int>(w[5]); }
  u32 slice_count() const { return w[8]; }
  // clang-format on

  Head(const u64* w, X x, Sweep sweep)
      : w(w), x(x), number(sweep.first * WARPS + threadIdx.x / WARP), stride(sweep.step * WARPS) {
    current = slice(number), following = slice(number + stride);
    lead = lead_of(current, 0);
  }

  V row(u32 i) {
    const Shape s = current;
    const Lead l = lead;
    number += stride;
    current = following, following = slice(number + stride);
    lead = lead_of(current, 0);

    if (is<DIAGONALS>(s)) return diagonals(s, l, i);
    const bool is_long = KINDS & HAS_LONG && l.mask_or_length == LONG_ROW;
    const int length = is_long ? 0 : l.mask_or_length;
    V sum = 0;
    if (is<NARROW>(s)) {
      sum = jagged<u16>(s, length, s.kind() ? slices()[i / WARP].base : 0);
    } else if (KINDS & WIDE) {
      sum = jagged<u32>(s, length, 0);
    }
    if constexpr (KINDS & HAS_LONG && sizeof(V) == sizeof(T)) {
      if (s.kind() & HAS_LONG) sum += long_row(is_long, i);
    }
    return sum;
  }

  template <int KIND>
  static bool is(Shape s) {
    return KINDS & KIND && ((KINDS & ~HAS_LONG) == KIND || s.kind() & KIND);
  }

  Shape slice(u32 n) const { return n < slice_count() ? slices()[n] : Slice{}; }

  Lead lead_of(Shape s, int step) const {
    if (!is<DIAGONALS>(s)) return {0, s.kind() ? lengths()[number * WARP + lane()] : 0u};
    const int* pair = words() + s.first + 2 * (step + lane());
    return step + lane() < s.steps() ? Lead{pair[0], u32(pair[1])} : Lead{};
  }

  V diagonals(Shape s, Lead l, u32 i) const {
    V sum = 0;
    int next = s.first;
    for (int step = 0; step < (FEW_STEPS > 0 ? 1 : s.steps()); step += BATCH) {
      T a[BATCH];
      u32 column[BATCH];
      bool mine[BATCH];
      UNROLL for (int j = 0; j < BATCH; j++) {
        const u32 mask = __shfl_sync(ALL_LANES, l.mask_or_length, step + j);
        const int at = place(next, mask);
        column[j] = i + __shfl_sync(ALL_LANES, l.distance, step + j), mine[j] = mask >> lane() & 1;
        a[j] = mine[j] ? streaming(values() + at) : T(0);
      }
      if (FEW_STEPS == 0 && (step + BATCH) % WARP == 0) l = lead_of(s, step + BATCH);
      add_products(sum, a, [&](int j) { return mine[j] ? x[column[j]] : V(0); });
    }
    return sum;
  }

  template <class Index>
  V jagged(Shape s, int length, int base) const {
    const Index* columns = (const Index*)(words() + s.first);
    V sum = 0;
    int next = 0;
    for (int step = 0; step < (FEW_STEPS > 0 ? 1 : s.steps()); step += BATCH) {
      T a[BATCH];
      u32 column[BATCH];
      UNROLL for (int j = 0; j < BATCH; j++) {
        const bool mine = step + j < length;
        const int at = place(next, __ballot_sync(ALL_LANES, mine));
        column[j] = mine ? streaming(columns + at) : 0;
        a[j] = mine ? streaming(values() + s.first + at) : T(0);
      }
      add_products(sum, a, [&](int j) { return step + j < length ? x[base + column[j]] : V(0); });
    }
    return sum;
  }

  T long_row(bool is_long, u32 i) const {
    const int chunks = is_long ? chunks_in(row_start()[i + 1] - row_start()[i]) : 0;
    const T* sums = chunk_sums() + slices()[i / WARP].first_chunk + sum_below(chunks);
    T sum = 0;
#pragma unroll 8
    for (int c = 0; c < (chunks > WARP ? 0 : chunks); c++) sum += sums[c];
    // The whole warp sums each of the longest.
    for (u32 rest = __ballot_sync(ALL_LANES, chunks > WARP); rest != 0; rest &= rest - 1) {
      const int owner = __ffs(rest) - 1, count = from_lane(chunks, owner);
      const T* theirs = (const T*)from_lane(u64(sums), owner);
      T part = 0;
#pragma unroll 8
      for (int c = lane(); c < count; c += WARP) part += theirs[c];
      if (part = warp_sum(part); lane() == owner) sum = part;
    }
    return sum;
  }
};
