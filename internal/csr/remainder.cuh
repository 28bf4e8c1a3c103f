// The twin of remainder.go.

inline double add_exactly(double& sum, double x) {
  const double old = sum, part = (sum = __dadd_rn(sum, x)) - old;
  return (old - (sum - part)) + (x - part);
}

struct Exact {
  double sum, lost, doubt;

  void add(Exact x) {
    doubt += x.doubt + fabs(add_exactly(lost, x.lost));
    doubt += fabs(add_exactly(lost, add_exactly(sum, x.sum)));
  }
  void add_product(double a, double b) {
    const double product = __dmul_rn(a, b);
    add({product, fma(a, b, -product)});
  }
  void add_lane_xor(int bits) {
    add({from_lane_xor(sum, bits), from_lane_xor(lost, bits), from_lane_xor(doubt, bits)});
  }
  double value() const { return sum + lost + copysign(doubt, sum + lost); }
};

struct Remainder {
  Exact re, im;

  Remainder(T b) : re{double(real(b))}, im{double(imag(b))} {}

  void subtract(T a, T x) {
    re.add_product(-real(a), real(x));
    if (sizeof(widen(a)) > sizeof(double)) {
      re.add_product(imag(a), imag(x)), im.add_product(-real(a), imag(x)), im.add_product(-imag(a), real(x));
    }
  }
  void add_up_warp() {
    UNROLL for (int bits = WARP / 2; bits > 0; bits /= 2) re.add_lane_xor(bits), im.add_lane_xor(bits);
  }
  T value() const { return as<T>(Scalar(re.value(), im.value())); }
};
