// The twin of remainder.go.

struct Exact {
  double sum, error;

  void add(double x, double x_error) {
    const double total = __dadd_rn(sum, x), part = total - sum;
    error += x_error + ((sum - (total - part)) + (x - part));
    sum = total;
  }
  void add_product(double a, double b) {
    const double product = __dmul_rn(a, b);
    add(product, fma(a, b, -product));
  }
  void add_lane_xor(int bits) { add(from_lane_xor(sum, bits), from_lane_xor(error, bits)); }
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
  T value() const { return as<T>(Scalar(re.sum + re.error, im.sum + im.error)); }
};
