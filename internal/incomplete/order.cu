// order.go describes the ordering and its marks.

constexpr int COLOURS = 64;

inline i64 first_free(u32 wave, u64 taken, u32 cycle) {
  u32 colour = wave % cycle;
  for (u32 later = 0; later < cycle; later++, colour = colour + 1 == cycle ? 0 : colour + 1) {
    if (!(taken >> colour & 1)) return (i64(wave) + later + 1) * COLOURS + colour;
  }
  while (colour < COLOURS - 1 && (colour < cycle || taken >> colour & 1)) colour++;
  return (i64(wave) + 1) * COLOURS + colour;
}

// Each row waits for the marks of its earlier neighbours. No mark is zero, so a mark is its own signal.
BLOCK_KERNEL colour_waves(int rows, const int* __restrict__ start, const int* __restrict__ index, int cycle, int* turns,
                          volatile i64* marks) {
  __shared__ u64 near[BLOCK];  // no barrier lies between a mark and its readers, so both are atomic
  near[threadIdx.x] = 0;
  const i64 first = take_turn(turns), row = first + threadIdx.x;
  bool waiting = row < rows;
  int k = waiting ? start[row] : 0;
  const int end = waiting ? start[row + 1] : 0;
  u32 wave = 0;
  u64 taken = 0;
  while (__any_sync(ALL_LANES, waiting)) {
    if (!waiting) continue;
    for (; k < end && index[k] < row; k++) {
      const u64 mark = index[k] >= first ? atomicOr(near + (index[k] - first), u64(0)) : marks[index[k]];
      if (mark == 0) break;
      wave = max(wave, u32(mark / COLOURS)), taken |= u64(1) << mark % COLOURS;
    }
    if (k < end && index[k] < row) continue;
    const i64 mark = first_free(wave, taken, cycle);
    atomicExch(near + threadIdx.x, u64(mark)), marks[row] = mark, waiting = false;
  }
}

KERNEL list_colours(int rows, const int* start, const int* index, const T* values, const i64* marks, int* colour_start,
                    int* colour) {
  FOR_EACH(i, rows) {
    colour_start[i + 1] = i + 1;
    colour[i] = marks[i] % COLOURS + (entry(start, index, values, i, i) == T(0) ? COLOURS : 0);
  }
}

KERNEL find_places(int rows, const int* order, int* place) { FOR_EACH(k, rows) place[order[k]] = k; }
