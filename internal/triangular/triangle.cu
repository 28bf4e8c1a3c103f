KERNEL split_rows(Triangle a) {
  FOR_EACH(i, a.rows) a.split[i] = first_from(a.index, a.start[i], a.start[i + 1], i + a.upper);
}

constexpr int LOOKS = 4, SHARED_LOOKS = LOOKS * WARP;

// highest_of looks at the levels of LOOKS entries of a row: e, e − stride and so on, but none below
// floor. It returns the highest, or -1 if one is not known yet.
inline int highest_of(const Triangle& a, const volatile int* level, int split, int e, int stride, int floor) {
  int needs[LOOKS], highest = 0, lowest = 1;
  UNROLL for (int k = 0; k < LOOKS; k++) needs[k] = a.index[a.position(split, max(e - k * stride, floor))];
  UNROLL for (int k = 0; k < LOOKS; k++) {
    const int found = level[needs[k]];
    highest = max(highest, found), lowest = min(lowest, found);
  }
  return lowest == 0 ? -1 : highest;
}

// find_levels has a thread for each row, and needs zeros in level and summary. No lane ever blocks:
// if a row had to wait for the others of its warp, the lines of a grid would be done one by one.
// summary receives the depth, and the entries in all and in the longest row.
BLOCK_KERNEL find_levels(Triangle a, volatile int* level, int* summary) {
  const i64 turn = i64(take_ticket((u32*)summary + 3)) * BLOCK + threadIdx.x;
  const bool exists = turn < a.rows;
  const int i = exists ? a.in_turn(turn) : 0, split = a.split[i], length = exists ? a.length(i) : 0;

  // The nearest entries name rows of this warp, whose levels come by shuffle.
  u32 near = 0;
  int floor = 0;
  for (; floor < length; floor++) {
    const i64 other = a.in_turn(a.index[a.position(split, floor)]) - (turn - lane());
    if (other < 0) break;
    near |= 1u << other;
  }

  int left = length, highest = 0;
  for (u32 waiting = __ballot_sync(ALL_LANES, exists); waiting;) {
    if (const u32 long_rows = __ballot_sync(ALL_LANES, left - floor >= SHARED_LOOKS)) {
      const int owner = __ffs(long_rows) - 1, e = __shfl_sync(ALL_LANES, left, owner) - 1 - lane();
      const int found = highest_of(a, level, __shfl_sync(ALL_LANES, split, owner), e, WARP, 0);
      const int least = warp_min(found), most = warp_max(found);
      if (lane() == owner && least >= 0) highest = max(highest, most), left -= SHARED_LOOKS;
    }
    if (left > floor) {
      const int found = highest_of(a, level, split, left - 1, 1, floor);
      if (found >= 0) highest = max(highest, found), left -= LOOKS;
    }
    const u32 before = waiting;
    while (const u32 ready = waiting & __ballot_sync(ALL_LANES, left <= floor && !(near & waiting))) {
      for (u32 rest = ready; rest; rest &= rest - 1) {
        const int other = __ffs(rest) - 1, found = __shfl_sync(ALL_LANES, highest + 1, other);
        if (near >> other & 1) highest = max(highest, found);
      }
      waiting &= ~ready;
    }
    if ((before & ~waiting) >> lane() & 1) level[i] = highest + 1;
  }

  const int depth = warp_max(exists ? highest + 1 : 0), entries = warp_sum(length), longest = warp_max(length);
  if (lane() == 0) atomicMax(summary, depth), atomicAdd(summary + 1, entries), atomicMax(summary + 2, longest);
}
