// order.go describes the ordering and its marks.

constexpr int COLOURS = 64, SORT_TILE = 512;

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

KERNEL sort_keys(int rows, const int* start, const int* index, const T* values, const i64* marks, int* keys) {
  FOR_EACH(i, rows) keys[i] = marks[i] % COLOURS + (entry(start, index, values, i, i) == T(0) ? COLOURS : 0);
}

// count_keys also sets place to how many rows before it in its tile have the same key.
KERNEL count_keys(int rows, int tiles, const int* keys, int* counts, int* place) {
  FOR_EACH_WARP(tile, tiles) {
    for (i64 i = tile * SORT_TILE + lane(); i < (tile + 1) * SORT_TILE; i += WARP) {
      const int key = i < rows ? keys[i] : -1;
      const u32 alike = __match_any_sync(ALL_LANES, key);
      const int before = i < rows ? counts[key * tiles + tile] + __popc(alike & lanes_below()) : 0;
      __syncwarp();
      if (i < rows) place[i] = before;
      if (i < rows && alike >> lane() == 1) counts[key * tiles + tile] = before + 1;
      __syncwarp();
    }
  }
}

KERNEL place_keys(int rows, int tiles, const int* keys, const int* counts, int* place, int* order) {
  FOR_EACH(i, rows) order[place[i] += counts[keys[i] * tiles + i / SORT_TILE]] = i;
}
