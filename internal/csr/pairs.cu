// The steps of assembling and transposing, but for their sorts.

// key_by_row gives each pair its row as its key, or rows if it is dropped or bad. It needs a zero in
// outside, where it leaves n − k for the first bad pair k.
KERNEL key_by_row(int n, int rows, int cols, const int* source, const int* row, const int* col, int* keys,
                  u64* outside) {
  FOR_EACH(at, n) {
    const int k = source[at], i = row[k], j = col[k];
    const bool dropped = (i | j) < 0, bad = !dropped && (i >= rows || j >= cols);
    if (bad) atomicMax(outside, u64(n - k));
    keys[at] = dropped || bad ? rows : i;
  }
}

// list_rows gives each entry its row. A warp finds the rows at the ends of a stretch, and looks between them.
KERNEL list_rows(int n, int rows, const int* __restrict__ start, int* __restrict__ row) {
  constexpr int STRETCH = 16 * WARP;
  FOR_EACH_WARP(stretch, (i64(n) + STRETCH - 1) / STRETCH) {
    const int first = stretch * STRETCH, length = min(STRETCH, n - first);
    const int bound = row_of(start, rows, first + min(lane() * WARP, length - 1));
    for (int step = 0; step * WARP < length; step++) {
      const int lo = from_lane(bound, step), hi = from_lane(bound, step + 1), at = step * WARP + lane();
      if (at < length) row[first + at] = first_from(start, lo + 1, hi + 1, i64(first) + at + 1) - 1;
    }
  }
}

KERNEL pick_indices(int n, const int* __restrict__ source, const int* __restrict__ from, int* __restrict__ to) {
  FOR_EACH(at, n) to[at] = from[source[at]];
}

// mark_entries gives a 1 to each sorted pair that is the first at its coordinates.
KERNEL mark_entries(int n, int rows, const int* start, const int* index, int* marks) {
  FOR_EACH(at, n) {
    marks[at] = at < start[rows] && (at == 0 || index[at] != index[at - 1] || start[row_of(start, rows, at)] == at);
  }
}

// write_plan turns start, in place, from offsets of pairs into offsets of entries, which number gives.
KERNEL write_plan(int kept, int rows, const int* number, const int* index, const int* source, int* start,
                  int* plan_index, int* plan_source_start, int* plan_source) {
  FOR_EACH(i, i64(rows) + 1) start[i] = number[start[i]];
  FOR_EACH(at, kept) {
    plan_source[at] = source[at];
    if (number[at] == number[at + 1]) continue;
    plan_index[number[at]] = index[at];
    if (plan_source_start) plan_source_start[number[at]] = at;
  }
  if (plan_source_start && thread_index() == 0) plan_source_start[number[kept]] = kept;
}
