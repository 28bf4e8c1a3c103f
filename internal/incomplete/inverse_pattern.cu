KERNEL diagonal_roots(int rows, const int* start, const int* index, const T* values, double* roots) {
  FOR_EACH(i, rows) roots[i] = sqrt(modulus(entry(start, index, values, i, i)));
}

KERNEL weigh(ROWS, const int* a_start, const int* a_index, const T* a_values, const double* roots, float* weights) {
  FOR_EACH_TEAM(team) {
    for (u32 k = team.begin + team.member; k < team.end; k += lanes) {
      const int i = team.row, j = index[k];
      const double size =
          fmax(modulus(entry(a_start, a_index, a_values, i, j)), modulus(entry(a_start, a_index, a_values, j, i)));
      const double weight = size / roots[i] / roots[j];
      weights[k] = weight < 1 && j != i ? weight : 1;
    }
  }
}

// key follows the function of that name in inverse_pattern.go.
inline i64 key(int i, int j, float weight, int lower, double floor) {
  if (j == i) return 0x7fffffffffffffff;
  return (lower && j > i) || weight < floor ? -1 : i64(rank(weight)) << 32 | j;
}

KERNEL find_least_keys(int rows, const int* start, const int* index, const float* weights, int lower, double floor,
                       int* lengths, i64* least, int* most) {
  int longest = 0;
  FOR_EACH(i, rows) {
    int count = 0;
    for (int k = start[i]; k < start[i + 1]; k++) count += key(i, index[k], weights[k], lower, floor) >= 0;
    lengths[i] = min(count, WARP), least[i] = 0, longest = max(longest, min(count, WARP));
    if (count <= WARP) continue;
    i64 best[WARP];  // ascending
    for (int b = 0; b < WARP; b++) best[b] = -1;
    for (int k = start[i]; k < start[i + 1]; k++) {
      const i64 mine = key(i, index[k], weights[k], lower, floor);
      if (mine <= best[0]) continue;
      UNROLL for (int b = 0; b < WARP; b++) best[b] =
          b + 1 < WARP && best[b + 1] < mine ? best[b + 1] : max(best[b], mine);
    }
    least[i] = best[0];
  }
  raise(most, longest);
}

KERNEL keep_strongest(int rows, const int* start, const int* index, const float* weights, int lower, double floor,
                      const i64* least, const int* kept_start, int* kept_index, float* kept_weights) {
  FOR_EACH(i, rows) {
    for (int k = start[i], at = kept_start[i]; k < start[i + 1]; k++) {
      if (key(i, index[k], weights[k], lower, floor) >= least[i])
        kept_index[at] = index[k], kept_weights[at++] = weights[k];
    }
  }
}
