// The fixed parts of a fused pass. source.go writes the System that sweep_tiles, at the end, is given.
//
// A block takes tiles of BLOCK × unroll elements. A matrix joins a pass as
//
//   template <class T, class X> struct Head {
//     Head(const u64* words, X x, Sweep sweep);  // may read only what no queued kernel writes
//     auto row(u32 i);                           // called by every thread, once for each tile
//   };
//
// where i may lie past the last row. X is const T*, or for a product that Shares, it may be Vectors.
// A head whose rows are shared among lanes has shorter tiles. It ignores i, and also has
//
//     u32 row_in(int tile);  // this thread's row
//     bool leads();          // whether it is the one thread that does the rest of the pass for that row

enum { WORD_LENGTH, WORD_GATE, WORD_TILE, WORD_BACKWARDS, WORD_WORKSPACE };

template <int N>
struct Arguments {
  u64 words[N];
};

template <class T>
T* at(u64 word) {
  return (T*)word;
}

// The text that follows this, single.cuh or chain.cuh, says where scalars are and how a pass waits for its turn.
inline Scalar* scalars(u64 word);
inline void await_operands();

inline double number(u64 word) { return __longlong_as_double(word); }

// A Sweep is the tiles of one block.
struct Sweep {
  int first, step;
  u32 tiles;

  bool has(int tile) const { return u32(tile) < tiles; }
};

// Several holds one number for each of the systems that share a product.
template <class T, int N>
struct Several {
  T of[N];

  Several(int = 0) : of{} {}
  void operator+=(const Several& b) { UNROLL for (int s = 0; s < N; s++) of[s] += b.of[s]; }
  friend bool is_finite(const Several& x) {
    bool all = true;
    UNROLL for (int s = 0; s < N; s++) all &= is_finite(x.of[s]);
    return all;
  }
  friend Several operator*(T a, Several b) {
    UNROLL for (int s = 0; s < N; s++) b.of[s] = a * b.of[s];
    return b;
  }
};

template <class T, int N>
Several<T, N> from_lane_xor(Several<T, N> x, int bits) {
  UNROLL for (int s = 0; s < N; s++) x.of[s] = from_lane_xor(x.of[s], bits);
  return x;
}

// clang-format off
template <class T> T part_of(T x, int) { return x; }
template <class T, int N> T part_of(const Several<T, N>& x, int s) { return x.of[s]; }
// clang-format on

// Vectors are those that the systems multiply by. Their addresses are STRIDE words apart.
template <class T, int N, int STRIDE>
struct Vectors {
  const u64* addresses;

  Several<T, N> operator[](u32 i) const {
    Several<T, N> x;
    UNROLL for (int s = 0; s < N; s++) x.of[s] = at<const T>(addresses[s * STRIDE])[i];
    return x;
  }
};

// add_products adds each a[j]·x(j) to sum, with as many loads in flight as there are registers for.
template <class V, class A, int N, class F>
void add_products(V& sum, const A (&a)[N], F x) {
  constexpr int FIT = sizeof(V) < 128 ? 128 / sizeof(V) : 1, GROUP = FIT < N ? FIT : N;
  UNROLL for (int first = 0; first < N; first += GROUP) {
    V b[GROUP];
    UNROLL for (int j = 0; j < GROUP && first + j < N; j++) b[j] = x(first + j);
    UNROLL for (int j = 0; j < GROUP && first + j < N; j++) sum += decltype(part_of(sum, 0))(a[first + j]) * b[j];
  }
}

// Gathered<X> is the type of x[i].
template <class X>
auto element_of(X x) {
  return x[0];
}
template <class X>
using Gathered = decltype(element_of(X()));

// Both keep a NaN.
// clang-format off
template <class T> T larger(T a, T b) { return real(a) >= real(b) || real(a) != real(a) ? a : b; }
template <class T> T smaller(T a, T b) { return real(a) <= real(b) || real(a) != real(a) ? a : b; }
// clang-format on

template <class T>
T reciprocal(T x) {
  return T(1) / x;
}
template <class T>
T reciprocal(T x, T at_zero) {
  return is_finite(reciprocal(x)) || !is_finite(x) ? reciprocal(x) : at_zero;
}

inline double times_real(double x, double a) { return x * a; }
inline Scalar times_real(Scalar z, double a) { return {z.re * a, z.im * a}; }

inline void accumulate(double* sums, double x) { sums[0] += x; }
inline void accumulate(double* sums, Scalar z) { sums[0] += z.re, sums[1] += z.im; }

template <class S>
Scalar total(const double* sums) {
  return {sums[0], sizeof(S) == sizeof(Scalar) ? sums[1] : 0};
}

// The 2-norm sums small, ordinary and large squares apart, as host.go does.
constexpr double SMALL_BELOW = 0x1p-400, LARGE_ABOVE = 0x1p+400, RESCALE = 0x1p+600;

inline void add_square(double* sums, float x) { sums[1] += double(x) * x; }
inline void add_square(double* sums, double x) {
  if (fabs(x) > LARGE_ABOVE) {
    sums[2] += (x / RESCALE) * (x / RESCALE);
  } else if (fabs(x) < SMALL_BELOW) {
    sums[0] += (x * RESCALE) * (x * RESCALE);
  } else {
    sums[1] += x * x;
  }
}
template <class R>
void add_square(double* sums, Complex<R> z) {
  add_square(sums, z.re), add_square(sums, z.im);
}

inline double join_squares(const double* sums) {
  if (sums[2] != 0) return sqrt(sums[2] + sums[1] / RESCALE / RESCALE) * RESCALE;
  if (sums[1] != 0) return sqrt(sums[1] + sums[0] / RESCALE / RESCALE);
  return sqrt(sums[0]) / RESCALE;
}

template <class S>
S inner(const Scalar* u, const Scalar* v, int count) {
  S sum = 0;
#pragma unroll 8
  for (int j = 0; j < count; j++) sum += as<S>(u[j]) * as<S>(v[j]);
  return sum;
}

// A list is a count and then the addresses of that many vectors, at most PADDED. each_listed loads
// element i of several at once, and hands f each index and value. Indices past the count get zero.
template <class T, int PADDED, class F>
void each_listed(const u64* list, u32 i, F f) {
  constexpr int GROUP = PADDED < 8 ? PADDED : 8;
  const int count = list[0];
  UNROLL for (int first = 0; first < PADDED; first += GROUP) {
    T x[GROUP];
    UNROLL for (int j = 0; j < GROUP; j++) {
      x[j] = first + GROUP < PADDED || first + j < count ? at<T>(list[1 + first + j])[i] : T(0);
    }
    UNROLL for (int j = 0; j < GROUP; j++) f(first + j, x[j]);
  }
}

// stage_factors puts scale times the list's factors in the block's shared memory, apart for each OPERATION.
template <class T, int PADDED, int OPERATION, class S>
const T* stage_factors(const u64* list, const Scalar* factors, S scale) {
  __shared__ T staged[PADDED];
  if (threadIdx.x < PADDED) staged[threadIdx.x] = threadIdx.x < list[0] ? T(scale * as<S>(factors[threadIdx.x])) : T(0);
  __syncthreads();
  return staged;
}

template <class S>
void store_listed(Scalar* out, const u64* list, const double* sums) {
  for (int j = 0; j < int(list[0]); j++) out[j] = total<S>(sums + sizeof(S) / sizeof(double) * j);
}

// Sums holds one thread's part of a pass's reductions. Of EACH system's columns, the first MAXIMA are maxima.
template <int COLUMNS, int EACH, int MAXIMA>
struct Sums {
  double column[COLUMNS] = {};

  static double join(int c, double a, double b) { return c % EACH < MAXIMA ? larger(a, b) : a + b; }

  // across_block leaves total c in shared memory, where thread c can read it at once.
  const double* across_block() {
    __shared__ double by_warp[COLUMNS][WARPS + 1], totals[COLUMNS];
    UNROLL for (int c = 0; c < COLUMNS; c++) {
      const double sum = across_warp(column[c], [c](double a, double b) { return join(c, a, b); });
      if (lane() == 0) by_warp[c][threadIdx.x / WARP] = sum;
    }
    __syncthreads();
    if (const int c = threadIdx.x; c < COLUMNS) {
      double sum = by_warp[c][0];
      UNROLL for (int warp = 1; warp < WARPS; warp++) sum = join(c, sum, by_warp[c][warp]);
      totals[c] = sum;
    }
    return totals;
  }
};

struct NoMatrix {
  template <class X>
  NoMatrix(const u64*, X, Sweep) {}
  double row(u32) const { return 0; }
};

// each_element calls f with the elements of a tile that are this thread's.
template <int U, class Matrix, class F>
auto each_element(const Matrix& matrix, int tile, u32 n, F f, int) -> decltype(void(matrix.leads())) {
  if (const u32 i = matrix.row_in(tile); i < n && matrix.leads()) f(0, i);
}
template <int U, class Matrix, class F>
void each_element(const Matrix&, int tile, u32 n, F f, long) {
  UNROLL for (int u = 0; u < U; u++) {
    if (const u32 i = (u32(tile) * U + u) * BLOCK + threadIdx.x; i < n) f(u, i);
  }
}

template <int... I>
struct Numbers {};

template <class System, int SHARING>
auto multiplied(const u64* w) {
  if constexpr (SHARING == 1) {
    return at<const typename System::T>(w[System::X]);
  } else {
    return Vectors<typename System::T, SHARING, System::WORDS>{w + System::X};
  }
}

// sweep_tiles does a block's share of the same pass for several systems, whose words follow each other from w on.
// They are the S, and share the matrix's loads. The result has a bit for each whose gate is open. There are
// registers for EARLY_LOADS elements during the product.
template <class System, int EARLY_LOADS, int... S>
u32 sweep_tiles(const u64* w, const Sweep sweep, double* sums, Numbers<S...>) {
  constexpr int SHARING = sizeof...(S), WORDS = System::WORDS, COLUMNS = System::COLUMNS;
  const u32 n = w[WORD_LENGTH];
  const auto x = multiplied<System, SHARING>(w);
  typename System::template Matrix<decltype(multiplied<System, SHARING>(w))> matrix(w + System::X + 1, x, sweep);

  await_operands();
  const u32 open = ((u32(!closed(scalars(w[S * WORDS + WORD_GATE]))) << S) | ...);
  __shared__ typename System::Coefficients coefficients[SHARING];  // in registers they would crowd the product
  if (threadIdx.x < SHARING) coefficients[threadIdx.x].evaluate(w + threadIdx.x * WORDS);
  const System systems[] = {System{w + S * WORDS, coefficients[S]}...};
  __syncthreads();
  if (open == 0) return 0;
  const auto is_open = [open](int s) { return SHARING == 1 || open >> s & 1; };

  for (int tile = sweep.first; sweep.has(tile); tile += sweep.step) {
    typename System::Elements elements[SHARING];
    const auto each = [&](auto f) { each_element<System::U>(matrix, tile, n, f, 0); };
    const auto load = [&](int u, u32 i) { (systems[S].load(elements[S], u, i), ...); };
    constexpr bool EARLY = SHARING * System::LOADS <= EARLY_LOADS;
    if (EARLY) each(load);
    const auto product = matrix.row(u32(tile) * BLOCK + threadIdx.x);
    if (System::X > 0) asm volatile("" ::: "memory");  // keeps the coefficients' loads here
    if (!EARLY) each(load);
    each([&](int u, u32 i) {
      ((is_open(S) ? systems[S].apply(elements[S], u, i, part_of(product, S), sums + S * COLUMNS) : void()), ...);
    });
  }
  return open;
}
