// What is done to a matrix before it is factored.

BLOCK_KERNEL copy_words(i64 n, const int* source, int* target) { FOR_EACH(i, n) target[i] = source[i]; }

BLOCK_KERNEL compare_words(i64 n, const int* a, const int* b, int* differ) {
  FOR_EACH(i, n) {
    if (a[i] != b[i]) *differ = 1;
  }
}

// Findings are the complements of the first (row, column) with each flaw, or 0.
struct Findings {
  u64 not_finite, not_hermitian, not_symmetric, not_positive;
};

inline void note(u64* finding, i64 i, int j) {
  const u64 key = ~(u64(i) << 32 | u64(j));
  if (key > *(volatile u64*)finding) atomicMax(finding, key);
}

// inspect judges the symmetry too if tolerance is not 0. Two entries match as they do on the host.
BLOCK_KERNEL inspect(Lines a, double tolerance, Findings* findings) {
  FOR_EACH_WARP(i, a.count) {
    const T diagonal = tolerance > 0 ? a.at(int(i), int(i)) : T(1);
    if (lane() == 0 && real(diagonal) <= 0) note(&findings->not_positive, i, int(i));
    FOR_LINE(k, a, i) {
      const int j = a.index[k];
      const T v = a.value(k);
      if (!is_finite(v)) note(&findings->not_finite, i, j);
      if (tolerance == 0) continue;
      const T across = a.at(j, int(i));
      const auto differs = [&](T other) {
        return v != other && modulus(v - other) > tolerance * fmax(fmax(modulus(v), modulus(other)),
                                                                   fmin(modulus(diagonal), modulus(a.at(j, j))));
      };
      if (differs(conj(across))) note(&findings->not_hermitian, i, j);
      if (differs(across)) note(&findings->not_symmetric, i, j);
    }
  }
}

// What the scale of a line brings near 1.
enum Rule { LARGEST, BALANCE, DIAGONAL, LENGTH };

// find_scales scales the lines, given the scales across them. BALANCE is a step of Ruiz's symmetric iteration.
BLOCK_KERNEL find_scales(Lines a, int rule, const double* across, double* scales) {
  FOR_EACH_WARP(i, a.count) {
    double size = 0;
    if (rule == DIAGONAL) {
      size = sqrt(modulus(a.at(int(i), int(i))));
    } else {
      FOR_LINE(k, a, i) size = fmax(size, modulus(a.value(k)) * scale_at(across, a.index[k]));
      size = across_warp(size, [](double x, double y) { return fmax(x, y); });
    }
    if (rule == BALANCE) size = sqrt(size * scale_at(across, i)) / scale_at(across, i);
    if (rule == LENGTH && size > 0) {
      double squares = 0;
      FOR_LINE(k, a, i) {
        const double share = modulus(a.value(k)) / size;
        squares += share * share;
      }
      size *= sqrt(warp_sum(squares));
    }
    if (lane() == 0) scales[i] = reciprocal_power(size);
  }
}

BLOCK_KERNEL scale_values(Lines a, const double* row_scales, const double* column_scales, Stored values) {
  FOR_EACH_WARP(i, a.count) {
    FOR_LINE(k, a, i) {
      values.set(k, scaled(scaled(widen(a.value(k)), scale_at(row_scales, i)), scale_at(column_scales, a.index[k])));
    }
  }
}

BLOCK_KERNEL gather(i64 n, const int* indices, const double* scales, const T* source, T* target) {
  FOR_EACH(i, n) target[i] = as<T>(scaled(widen(source[indices[i]]), scale_at(scales, i)));
}
