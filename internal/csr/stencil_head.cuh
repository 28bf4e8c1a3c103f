// SIDE, defined before this, is the number of diagonals on each side of the main one.

template <class T, class X>
struct Head {
  typedef Gathered<X> V;

  // Diagonals whose loads are in flight together.
  static constexpr int COUNT = 2 * SIDE + 1, MOST = sizeof(T) > 8 ? 4 : 9, BATCH = COUNT < MOST ? COUNT : MOST;

  const u64* w;
  X x;

  // clang-format off
  const T* diagonals() const { return at<T>(w[0]); }
  const signed char* steps() const { return at<signed char>(w[1]); }
  int mirroring() const { return *at<int>(w[2]); }
  const int* row_start() const { return at<int>(w[3]); }
  const int* columns() const { return at<int>(w[4]); }
  const T* values() const { return at<T>(w[5]); }
  u32 rows() const { return w[6]; }
  u64 stride() const { return w[7]; }
  u32 distance(int k) const { return w[8 + k / 3] >> 21 * (k % 3) & 0x1fffff; }
  // clang-format on

  Head(const u64* w, X x, Sweep) : w(w), x(x) {}

  V row(u32 i) const {
    if (i >= rows()) return 0;
    const int how = mirroring();
    V sum = how == EXACT ? sum_of<EXACT>(i) : how == BY_STEPS ? sum_of<BY_STEPS>(i) : sum_of<NOT_MIRRORED>(i);
    if (is_finite(sum)) return sum;
    // A zero that stands for no entry may have met an infinity.
    sum = 0;
#pragma unroll 1
    for (int k = row_start()[i]; k < row_start()[i + 1]; k++) sum += values()[k] * x[columns()[k]];
    return sum;
  }

  template <int HOW>
  V sum_of(u32 i) const {
    V sum = 0;
    UNROLL for (int first = 0; first < COUNT; first += BATCH) {
      T a[BATCH];
      u32 column[BATCH];
      UNROLL for (int j = 0; j < BATCH; j++) {
        const int k = first + j;
        column[j] = k >= COUNT ? rows()
                    : k < SIDE ? i - distance(SIDE - 1 - k)
                    : k > SIDE ? i + distance(k - SIDE - 1)
                               : i;
        a[j] = k < COUNT && column[j] < rows() ? entry<HOW>(k, i, column[j]) : T(0);
      }
      add_products(sum, a, [&](int j) { return first + j < COUNT && column[j] < rows() ? x[column[j]] : V(0); });
    }
    return sum;
  }

  template <int HOW>
  T entry(int k, u32 i, u32 j) const {
    const T* own = diagonals() + k * stride() + i;
    if (HOW == NOT_MIRRORED || k == SIDE) return streaming(own);
    if (k > SIDE) return *own;
    const T twin = conj(diagonals()[(2 * SIDE - k) * stride() + j]);
    return HOW == EXACT ? twin : stepped(twin, streaming(steps() + k * stride() + i));
  }
};
