// SIZE, defined before this, is a power of two that no row's length passes.

// A team of SIZE lanes factors each row's submatrix in registers, a row in each lane. The submatrix ends
// in the last lane, and rows of zeros come before it, which are left out as any zero pivot is.
template <class V>
V from_member(V x, int member) {
  return from_lane_xor(x, lane() % SIZE ^ member);
}

BLOCK_KERNEL invert_rows(int rows, const int* __restrict__ start, const int* __restrict__ index,
                         const int* __restrict__ a_start, const int* __restrict__ a_index,
                         const T* __restrict__ a_values, double zero, T* g, T* k, int* failure) {
  const Team team(thread_index(), rows, SIZE, start);
  const int me = team.member, at = int(team.end) - SIZE + me, mine = at >= int(team.begin) ? index[at] : -1;
  const int begin = mine >= 0 ? a_start[mine] : 0, end = mine >= 0 ? a_start[mine + 1] : 0;
  T b[SIZE], given = 0;
  UNROLL for (int c = 0; c < SIZE; c++) {
    const int column = from_member(mine, c), found = column >= 0 ? position(a_index, begin, end, column) : -1;
    b[c] = found >= 0 ? a_values[found] : T(0);
    if (c == me) given = b[c];
  }

  T reciprocal = 0;
  UNROLL for (int c = 0; c < SIZE; c++) {
    if (c == me) {
      const bool good = is_good(b[c], zero * modulus(given), 0);
      if (good || (c == SIZE - 1 && is_good(given, 0, 0))) reciprocal = T(1) / (good ? b[c] : given);
    }
    const T l = b[c] * from_member(reciprocal, c);
    if (me > c) b[c] = l;
    UNROLL for (int j = c + 1; j < SIZE; j++) {
      const T u = from_member(b[j], c);
      if (me > c) b[j] -= l * u;
    }
  }

  T left = me == SIZE - 1 ? reciprocal : T(0), right = me == SIZE - 1 ? T(1) : T(0), sum = 0;
  UNROLL for (int c = SIZE - 2; c >= 0; c--) {
    sum += b[c + 1] * from_member(right, c + 1);
    const T below = team.sum(me > c ? left * b[c] : T(0));
    if (me == c) left = -below, right = -sum * reciprocal;
  }
  if (mine >= 0) g[at] = left, k[at] = conj(right);
  raise(failure, mine >= 0 && me == SIZE - 1 && reciprocal == T(0) ? rows - team.row : 0);
}
