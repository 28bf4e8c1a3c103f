// is_good follows isGood in eliminate.go, with least for the size up to which a pivot is zero.
inline bool is_good(T pivot, double least, int sign) {
  return (sign == 0 ? modulus(pivot) : double(real(pivot)) * sign) > least && is_finite(pivot) &&
         is_finite(T(1) / pivot);
}
