// The form of a square matrix whose entries lie on few diagonals, in pairs about the main one. It has no indices.
//
// With side pairs, diagonal k lies distances[side - 1 - k] below the main one if k < side, and
// distances[k - side - 1] above it if k > side. Its row i is at k·stride + i, and is zero where there is no entry.
//
// Assembled matrices are often symmetric, exactly or up to rounding. A product then takes an entry below the
// diagonal from its twin above, which a nearby row brings into the cache. If they differ, one byte holds the
// steps from one float to the other. The lower diagonals keep their storage, for values that may come later.

enum Mirroring { EXACT, BY_STEPS, NOT_MIRRORED };

// clang-format off
inline i64 bits_of(double x) { return __double_as_longlong(x); }
inline i64 bits_of(float x) { return __float_as_int(x); }
inline double stepped(double x, int steps) { return __longlong_as_double(u64(bits_of(x)) + steps); }
inline float stepped(float x, int steps) { return __int_as_float(u32(bits_of(x)) + steps); }
template <class R> Complex<R> stepped(Complex<R> z, int steps) { return {stepped(z.re, steps), z.im}; }
// clang-format on
