// The product with CSR arrays as the head of a pass. Several neighbouring lanes share each row.

template <class T, class X>
struct Head {
  typedef Gathered<X> V;

  // Entries of one lane whose loads are in flight together.
  static constexpr int BATCH = sizeof(T) > 8 ? 4 : 8;

  typedef typename Entry<T>::type Value;

  const u64* w;
  X x;
  int tile, step;
  u32 begin, end;  // loaded one tile ahead

  // clang-format off
  const int* start() const { return at<int>(w[0]); }
  const int* index() const { return at<int>(w[1]); }
  const Value* values() const { return at<Value>(w[2]); }
  u32 rows() const { return w[3]; }
  u32 lanes() const { return w[4]; }
  u32 member() const { return threadIdx.x & (lanes() - 1); }
  bool leads() const { return member() == 0; }
  // clang-format on

  u32 row_in(int t) const {
    const int shift = __ffs(lanes()) - 1;
    return u32(t) * (BLOCK >> shift) + (threadIdx.x >> shift);
  }

  Head(const u64* w, X x, Sweep sweep) : w(w), x(x), tile(sweep.first), step(sweep.step) { load_bounds(); }

  void load_bounds() {
    const u32 i = row_in(tile);
    const bool exists = tile >= 0 && i < rows();
    begin = exists ? start()[i] : 0, end = exists ? start()[i + 1] : 0;
  }

  V row(u32) {
    const u32 first = begin + member(), last = end;
    tile += step;
    load_bounds();
    V sum = 0;
    for (u32 k = first; k < last; k += BATCH * lanes()) {
      int column[BATCH];
      Value a[BATCH];
      UNROLL for (int j = 0; j < BATCH; j++) {
        const u32 mine = k + j * lanes();
        column[j] = mine < last ? __ldg(index() + mine) : -1;
        a[j] = mine < last ? values()[mine] : Value(0);
      }
      add_products(sum, a, [&](int j) { return column[j] >= 0 ? x[column[j]] : V(0); });
    }
    for (int bits = lanes() / 2; bits > 0; bits /= 2) sum += from_lane_xor(sum, bits);
    return sum;
  }
};
