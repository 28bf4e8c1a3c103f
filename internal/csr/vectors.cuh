// The columns of a dense matrix, or of its conjugate.
struct Vectors {
  T* values;
  i64 row_stride, col_stride, conjugate;

  T get(i64 i, int c) const { return turned(values[i * row_stride + c * col_stride]); }
  void set(i64 i, int c, T v) const { values[i * row_stride + c * col_stride] = turned(v); }
  T turned(T v) const { return conjugate ? conj(v) : v; }
};
