// The twin of noise.go.

inline u64 scramble(u64 x) {
  x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ull;
  x = (x ^ (x >> 27)) * 0x94d049bb133111ebull;
  return x ^ (x >> 31);
}

inline double centred(u64 bits) { return double(bits & 0xffffff) / 0x1000000 - 0.5; }

KERNEL noise(int n, u64 first, T* v) {
  FOR_EACH(i, n) {
    const u64 bits = scramble((first + i) * 0x9e3779b97f4a7c15ull);
    v[i] = as<T>(Scalar(centred(bits >> 40), centred(bits >> 16)));
  }
}
