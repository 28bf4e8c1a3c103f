#define MATRIX const int* __restrict__ a_start, const int* __restrict__ a_index, const T* __restrict__ a_values

inline int mapped(const int* to, int i) { return to ? to[i] : i; }

// shifted follows diagonalShift in load.go.
inline T shifted(MATRIX, int i, double absolute, double relative) {
  const T diagonal = entry(a_start, a_index, a_values, i, i);
  double size = fabs(double(real(diagonal)));
  if (relative != 0 && !(real(diagonal) * relative > 0)) {
    size = 0;
    for (int k = a_start[i]; k < a_start[i + 1]; k++) size += modulus(a_values[k]);
    if (!(size > 0)) size = 1;
  }
  return diagonal + as<T>(relative == 0 ? absolute : absolute + relative * size);
}

KERNEL load(ROWS, MATRIX, const int* __restrict__ order, int hermitian, int upper_only, double absolute,
            double relative, T* values) {
  FOR_EACH_TEAM(team) {
    const int i = mapped(order, team.row);
    for (u32 k = team.begin + team.member; k < team.end; k += lanes) {
      const int j = mapped(order, index[k]);
      if (j == i) {
        values[k] = shifted(a_start, a_index, a_values, i, absolute, relative);
      } else if (upper_only && index[k] < team.row) {
        values[k] = 0;
      } else if (hermitian && j < i) {
        values[k] = conj(entry(a_start, a_index, a_values, j, i));
      } else {
        values[k] = entry(a_start, a_index, a_values, i, j);
      }
    }
  }
}

KERNEL find_not_negative(int rows, MATRIX, int* found) {
  int mine = 0;
  FOR_EACH(i, rows) mine |= !(real(entry(a_start, a_index, a_values, i, i)) < 0);
  raise(found, mine);
}

KERNEL find_not_dominant(ROWS, const T* __restrict__ values, double share, int* found) {
  int mine = 0;
  FOR_EACH_TEAM(team) {
    double excess = 0;
    FOR_ENTRIES(k, team) excess += modulus(values[k]) * (index[k] == team.row ? 1 - share : -share);
    mine |= !(team.sum(excess) >= 0);
  }
  raise(found, mine);
}

KERNEL split(ROWS, MATRIX, const int* __restrict__ order, const int* __restrict__ diagonal, double omega, int symmetric,
             T* values, int* failure) {
  const T relax = as<T>(omega), damp = as<T>(2 - omega);
  int failed = 0;
  FOR_EACH_TEAM(team) {
    const u32 own = diagonal[team.row];
    for (u32 k = team.begin + team.member; k < team.end; k += lanes) {
      T v = values[k];
      if (k == own && !(is_finite(v) && is_finite(T(1) / v))) failed = max(failed, rows - team.row);
      if (k == own) v = v / relax;
      const int j = mapped(order, index[k]);
      if (symmetric) v = k < own ? v * (relax / entry(a_start, a_index, a_values, j, j)) : v / damp;
      values[k] = v;
    }
  }
  raise(failure, failed);
}
