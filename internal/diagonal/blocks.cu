KERNEL block_pattern(int starts, int size, int* start, int* index) {
  FOR_EACH(i, starts) start[i] = i * size;
  FOR_EACH(k, i64(starts - 1) * size) index[k] = int(k) / (size * size) * size + int(k) % size;
}

inline void swap(T& a, T& b) {
  const T first = a;
  a = b, b = first;
}

// invert follows the function of that name in blocks.go.
inline bool invert(T* block, int n, int* swaps, double* subtracted, double noise) {
  for (int c = 0; c < n; c++) subtracted[c] = 0;
  for (int c = 0; c < n; c++) {
    int p = c;
    for (int r = c + 1; r < n; r++) p = modulus(block[r * n + c]) > modulus(block[p * n + c]) ? r : p;
    const T pivot = block[p * n + c], reciprocal = T(1) / pivot;
    if (!(modulus(pivot) > noise * subtracted[c]) || !is_finite(pivot) || !is_finite(reciprocal)) return false;
    swaps[c] = p, block[p * n + c] = 1;
    T* row = block + c * n;
    for (int j = 0; j < n; j++) swap(row[j], block[p * n + j]), row[j] = row[j] * reciprocal;
    for (int r = 0; r < n; r++) {
      if (r == c) continue;
      const T factor = block[r * n + c];
      block[r * n + c] = 0;
      for (int j = 0; j < n; j++) {
        block[r * n + j] -= factor * row[j];
        if (r > c && j > c) subtracted[j] = fmax(subtracted[j], modulus(factor * row[j]));
      }
    }
  }
  for (int c = n - 1; c >= 0; c--) {
    for (int r = 0; r < n; r++) swap(block[r * n + c], block[r * n + swaps[c]]);
  }
  return true;
}

KERNEL invert_blocks(int rows, int size, const int* start, const int* index, const T* values, double noise, T* inverses,
                     int* swaps, double* subtracted, int* failure) {
  int failed = 0;
  FOR_EACH(number, rows / size) {
    const int first = number * size;
    T* block = inverses + first * size;
    for (int k = 0; k < size * size; k++) block[k] = entry(start, index, values, first + k / size, first + k % size);
    if (!invert(block, size, swaps + first, subtracted + first, noise)) failed = max(failed, rows - first);
  }
  raise(failure, failed);
}
