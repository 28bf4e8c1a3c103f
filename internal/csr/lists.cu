// Kernels on lists of indices; lists.go says what each is for.

// Rows are those of a matrix that a list names.
struct Rows {
  const int *start, *index, *listed;
  i64 count;
};

// A Window is the places from lo up to hi in some lists or, if parts is not 0, those of a row's own part.
struct Window {
  const int *copy_start, *copies, *bounds;
  i64 parts, lo, hi;

  int part_of(int k) const { return row_of(bounds, parts, k); }
  Window of_row(int k) const {
    if (parts == 0) return *this;
    const int part = part_of(k);
    return {copy_start, copies, bounds, parts, bounds[part], bounds[part + 1]};
  }
  // The places of index j are copies[first(j)] and those after it for which holds(j, ·) is true.
  int first(int j) const { return first_from(copies, copy_start[j], copy_start[j + 1], lo); }
  bool holds(int j, int copy) const { return copy < copy_start[j + 1] && copies[copy] < hi; }
};

// sort_entries is Shell's sort, by index.
inline void sort_entries(int* index, int* source, int n) {
  int gap = 1;
  while (gap < n / 3) gap = 3 * gap + 1;
  for (; gap > 0; gap /= 3) {
    for (int k = gap; k < n; k++) {
      const int j = index[k], from = source[k];
      int at = k;
      for (; at >= gap && index[at - gap] > j; at -= gap) index[at] = index[at - gap], source[at] = source[at - gap];
      index[at] = j, source[at] = from;
    }
  }
}

// select_entries counts each row's entries in start if index is null, and otherwise lists them.
KERNEL select_entries(Rows rows, Window window, int* start, int* index, int* source) {
  FOR_EACH(k, rows.count) {
    const Window own = window.of_row(k);
    const int i = rows.listed[k], first = index ? start[k] : 0;
    int at = first, last = -1;
    bool ascends = true;
    for (int entry = rows.start[i]; entry < rows.start[i + 1]; entry++) {
      const int j = rows.index[entry];
      for (int copy = own.first(j); own.holds(j, copy); copy++, at++) {
        if (!index) continue;
        const int place = own.copies[copy] - window.lo;
        ascends = ascends && place > last;
        index[at] = last = place, source[at] = entry;
      }
    }
    if (!index) start[k] = at;
    if (!ascends) sort_entries(index + first, source + first, at - first);
  }
}

// list_neighbours does the same for the row itself and the nodes outside its part that it reaches.
KERNEL list_neighbours(Rows rows, Window window, int node_size, int* start, int* parts, int* indices) {
  FOR_EACH(k, rows.count) {
    const Window own = window.of_row(k);
    const int i = rows.listed[k], part = window.part_of(k);
    int at = parts ? start[k] : 0;
    const auto add = [&](int j) {
      if (parts) parts[at] = part, indices[at] = j;
      at++;
    };
    add(i);
    for (int entry = rows.start[i]; entry < rows.start[i + 1]; entry++) {
      const int j = rows.index[entry];
      if (own.holds(j, own.first(j))) continue;
      for (int member = 0; member < node_size; member++) add(j - j % node_size + member);
    }
    if (!parts) start[k] = at;
  }
}

KERNEL locate(int n, const int* listed, const int* bounds, Window outer, int* places) {
  FOR_EACH(k, n) {
    const int j = listed[k], lo = outer.bounds[row_of(bounds, outer.parts, k)];
    places[k] = outer.copies[first_from(outer.copies, outer.copy_start[j], outer.copy_start[j + 1], lo)];
  }
}
