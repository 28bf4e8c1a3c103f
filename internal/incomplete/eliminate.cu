// subtract takes l times the entries from `from` up to `to` from those from lo up to hi that have the same
// columns. The team runs over the shorter of the two, so that a hub costs its neighbours only a search.
inline void subtract(const Team& team, const int* __restrict__ index, T* values, int lo, int hi, T l, int from,
                     int to) {
  if (to - from <= hi - lo) {
    for (int m = from + team.member; m < to; m += team.lanes) {
      const int k = position(index, lo, hi, index[m]);
      if (k >= 0) values[k] -= l * values[m];
    }
  } else {
    for (int k = lo + team.member; k < hi; k += team.lanes) {
      const int m = position(index, from, to, index[k]);
      if (m >= 0) values[k] -= l * values[m];
    }
  }
}

// A team takes the pivots of its row in order, each as soon as it is done, so any ordering is factored exactly
// in one launch. No lane waits alone: the warp goes round together.
BLOCK_KERNEL eliminate(ROWS, const int* __restrict__ diagonal, int hermitian, int sign, double zero, double bump,
                       T* values, int* turns, volatile int* done, int* failure) {
  const Team team(take_turn(turns) + threadIdx.x, rows, lanes, start);
  const int own = diagonal[team.row];
  bool active = team.end > team.begin;
  const double least = active ? zero * modulus(values[own]) : 0;
  int k = team.begin, failed = 0;
  __syncwarp();
  while (__any_sync(ALL_LANES, active)) {
    const int j = active && k < own ? index[k] : -1;
    const bool ready = !team.largest(int(j < 0 || !done[j]));
    T l = 0;
    if (ready) {
      __threadfence();
      const int pivot = diagonal[j], to = start[j + 1];
      const int from = hermitian ? position(index, pivot + 1, to, team.row) : pivot + 1;
      l = (hermitian ? conj(values[from]) : values[k]) / values[pivot];
      subtract(team, index, values, hermitian ? own : k + 1, team.end, l, from, to);
    }
    __syncwarp();
    if (ready && team.leads) values[k] = l;
    k += ready;

    const bool ends = active && k == own;
    if (ends && team.leads) {
      T pivot = hermitian ? T(real(values[own])) : values[own];
      if (!is_good(pivot, least, sign)) {
        pivot += as<T>(bump);
        if (bump == 0 || !is_good(pivot, 0, sign)) failed = rows - team.row;
      }
      values[own] = pivot;
    }
    if (ends) __threadfence();
    __syncwarp();
    if (ends && team.leads) done[team.row] = 1;
    active = active && !ends;
  }
  raise(failure, failed);
}
