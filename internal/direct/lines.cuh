// The matrix in its own precision, by rows or by columns. A warp takes a line.

struct Lines {
  const int *start, *index;
  const int* source;  // of each value, unless the lines are rows
  const T* values;
  i64 count;

  T value(int k) const { return values[source ? source[k] : k]; }

  // at returns entry j of line i.
  T at(int i, int j) const {
    int lo = start[i];
    for (int hi = start[i + 1]; lo < hi;) {
      const int middle = lo + (hi - lo) / 2;
      index[middle] < j ? lo = middle + 1 : hi = middle;
    }
    return lo < start[i + 1] && index[lo] == j ? value(lo) : T(0);
  }
};

#define FOR_LINE(k, a, i) for (i64 k = i64(a.start[i]) + lane(); k < a.start[i + 1]; k += WARP)

// clang-format off
template <class R> struct Single { using Type = float; };
template <class R> struct Single<Complex<R>> { using Type = Complex<float>; };
// clang-format on

// A Stored array has the precision of the factors.
struct Stored {
  void* data;
  i64 rounded;

  Scalar get(i64 i) const { return rounded ? widen(((Single<T>::Type*)data)[i]) : widen(((T*)data)[i]); }
  void set(i64 i, Scalar z) const {
    if (rounded) {
      ((Single<T>::Type*)data)[i] = as<Single<T>::Type>(z);
    } else {
      ((T*)data)[i] = as<T>(z);
    }
  }
};

inline Scalar scaled(Scalar z, double scale) { return {z.re * scale, z.im * scale}; }
inline double scale_at(const double* scales, i64 i) { return scales ? scales[i] : 1; }

// reciprocal_power returns a power of two near 1/size. Scaling by it rounds nothing.
inline double reciprocal_power(double size) {
  if (size == 0) return 1;
  const int exponent = int(__double_as_longlong(size * 1.4142135623730951) >> 52 & 0x7ff) - 1023;
  return __longlong_as_double(i64(1023 - min(max(exponent, -1020), 1020)) << 52);
}
