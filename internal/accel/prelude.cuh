// What every kernel may use. Functions are device functions unless marked, and no header is included.
// BLOCK is defined before this.

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef long long i64;

constexpr int WARP = 32, WARPS = BLOCK / WARP;
constexpr u32 ALL_LANES = 0xffffffff;

// A KERNEL runs in blocks of any whole number of warps, a BLOCK_KERNEL in blocks of BLOCK threads.
#define KERNEL extern "C" __global__ void __launch_bounds__(1024)
#define BLOCK_KERNEL extern "C" __global__ void __launch_bounds__(BLOCK)
// A RESIDENT_KERNEL is a BLOCK_KERNEL of which that many blocks fit on a processor, if not 0.
#define RESIDENT_KERNEL(blocks) extern "C" __global__ void __launch_bounds__(BLOCK, blocks)
#define UNROLL _Pragma("unroll")

template <class R>
struct alignas(2 * sizeof(R)) Complex {
  R re, im;

  Complex() = default;
  constexpr Complex(R re, R im = 0) : re(re), im(im) {}
  template <class Other>
  explicit constexpr Complex(Complex<Other> z) : re(z.re), im(z.im) {}

  friend Complex operator-(Complex a) { return {-a.re, -a.im}; }
  friend Complex operator+(Complex a, Complex b) { return {a.re + b.re, a.im + b.im}; }
  friend Complex operator-(Complex a, Complex b) { return {a.re - b.re, a.im - b.im}; }
  friend Complex operator*(Complex a, Complex b) { return {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re}; }
  friend bool operator==(Complex a, Complex b) { return a.re == b.re && a.im == b.im; }
  friend bool operator!=(Complex a, Complex b) { return !(a == b); }
  void operator+=(Complex b) { *this = *this + b; }
  void operator-=(Complex b) { *this = *this - b; }

  // Smith's method, which does not square the divisor.
  friend Complex operator/(Complex a, Complex b) {
    if (b.im == 0) return {a.re / b.re, a.im / b.re};
    if (fabs(b.re) >= fabs(b.im)) {
      const R ratio = b.im / b.re, scale = b.re + ratio * b.im;
      return {(a.re + a.im * ratio) / scale, (a.im - a.re * ratio) / scale};
    }
    const R ratio = b.re / b.im, scale = b.im + ratio * b.re;
    return {(a.re * ratio + a.im) / scale, (a.im * ratio - a.re) / scale};
  }
};

// Scalars, such as dot products, are kept in this type whatever the vectors are.
typedef Complex<double> Scalar;

// clang-format off
template <class R> R real(R x) { return x; }
template <class R> R real(Complex<R> z) { return z.re; }
template <class R> R imag(R) { return 0; }
template <class R> R imag(Complex<R> z) { return z.im; }
template <class R> R conj(R x) { return x; }
template <class R> Complex<R> conj(Complex<R> z) { return {z.re, -z.im}; }
template <class R> double widen(R x) { return x; }
template <class R> Scalar widen(Complex<R> z) { return Scalar(z); }
template <class R> double modulus(R x) { return fabs(double(x)); }
template <class R> double modulus(Complex<R> z) { return hypot(double(z.re), double(z.im)); }
template <class R> R root(R x) { return sqrt(x); }
template <class T> bool is_finite(T x) { return x * T(0) == T(0); }

// as<T> rounds a scalar to T. A real T drops the imaginary part.
template <class T> struct Narrow { static T from(Scalar z) { return T(z.re); } };
template <class R> struct Narrow<Complex<R>> { static Complex<R> from(Scalar z) { return Complex<R>(z); } };
template <class T> T as(Scalar z) { return Narrow<T>::from(z); }
// clang-format on

template <class R>
Complex<R> root(Complex<R> z) {
  const double larger = sqrt(0.5 * modulus(z) + 0.5 * fabs(double(z.re)));
  const double smaller = larger == 0 ? 0 : 0.5 * fabs(double(z.im)) / larger;
  return {R(z.re >= 0 ? larger : smaller), R(copysign(z.re >= 0 ? smaller : larger, double(z.im)))};
}

// streaming loads what will not be needed again soon, and leaves the cache to the vectors.
template <class T>
T streaming(const T* p) {
  return __ldcs(p);
}
inline Complex<float> streaming(const Complex<float>* p) {
  const float2 z = __ldcs((const float2*)p);
  return {z.x, z.y};
}
inline Complex<double> streaming(const Complex<double>* p) {
  const double2 z = __ldcs((const double2*)p);
  return {z.x, z.y};
}

inline int lane() { return threadIdx.x % WARP; }
inline u32 lanes_below() { return (1u << lane()) - 1; }
inline i64 thread_index() { return i64(blockIdx.x) * blockDim.x + threadIdx.x; }
inline i64 thread_count() { return i64(gridDim.x) * blockDim.x; }

// Each thread takes every thread_count()-th index below n; FOR_EACH_WARP does the same by warps.
#define FOR_EACH(i, n) for (i64 i = thread_index(); i < (n); i += thread_count())
#define FOR_EACH_WARP(i, n) for (i64 i = thread_index() / WARP; i < (n); i += thread_count() / WARP)

template <class T>
T from_lane(T x, int source) {
  return __shfl_sync(ALL_LANES, x, source);
}
template <class R>
Complex<R> from_lane(Complex<R> z, int source) {
  return {from_lane(z.re, source), from_lane(z.im, source)};
}

template <class T>
T from_lane_xor(T x, int bits) {
  return __shfl_xor_sync(ALL_LANES, x, bits);
}
template <class R>
Complex<R> from_lane_xor(Complex<R> z, int bits) {
  return {from_lane_xor(z.re, bits), from_lane_xor(z.im, bits)};
}

// across_warp combines the lanes' values in a fixed order, and gives every lane the result.
template <class T, class Combine>
T across_warp(T x, Combine combine) {
  UNROLL for (int bits = WARP / 2; bits > 0; bits /= 2) x = combine(x, from_lane_xor(x, bits));
  return x;
}
template <class T>
T warp_sum(T x) {
  return across_warp(x, [](T a, T b) { return a + b; });
}
inline int warp_min(int x) {
#if __CUDA_ARCH__ >= 800
  return __reduce_min_sync(ALL_LANES, x);
#else
  return across_warp(x, [](int a, int b) { return a < b ? a : b; });
#endif
}
inline int warp_max(int x) { return ~warp_min(~x); }

// sum_below returns the sum of x over the lower lanes.
inline int sum_below(int x) {
  int sum = x;
  UNROLL for (int distance = 1; distance < WARP; distance *= 2) {
    const int below = __shfl_up_sync(ALL_LANES, sum, distance);
    if (lane() >= distance) sum += below;
  }
  return sum - x;
}

// A kernel that is launched early calls this before it touches what earlier kernels write or read.
inline void await_predecessor() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;" ::: "memory");
  asm volatile("griddepcontrol.launch_dependents;");
#endif
}

// Work behind a closed gate is skipped.
inline bool closed(const Scalar* gate) { return gate && gate->re != 0; }
