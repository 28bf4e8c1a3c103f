// The product with a permutation as the head of a pass: row i is x[place[i]].

template <class T, class>
struct Head {
  const u64* w;
  const T* x;

  Head(const u64* w, const T* x, Sweep) : w(w), x(x) {}

  T row(u32 i) const { return i < w[1] ? x[streaming(at<int>(w[0]) + i)] : T(0); }
};
