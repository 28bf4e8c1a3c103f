// The columns of a product. The kernels run first with no c_index: they put each row's length in
// c_start and its columns in the stash, at stashed_at. For the rows that found no room, they run
// again once c_start is scanned, and write to c_index.

constexpr int MISSED = -1, LONG = -2, LONG_MISSED = -3;  // in stashed_at

// The stash is several pools, so that the atomics on their cursors do not queue up.
constexpr int POOLS = 64, CURSOR_SPACING = 4;
constexpr int ANY_MISSED = 1, ANY_HUB = 2, CURSORS = 4;  // in the summary

// claim returns the position of n elements in the stash, or MISSED.
inline int claim(u64* summary, int pool_size, int pool, int n) {
  const u64 at = atomicAdd(summary + CURSORS + pool % POOLS * CURSOR_SPACING, u64(n));
  if (at + n <= pool_size) return pool % POOLS * pool_size + at;
  summary[ANY_MISSED] = 1;
  return MISSED;
}

// A team of lanes collects a row's columns in a hash table, and sorts them by counting. across of the
// lanes share each row of b. The tables and lists of a warp's teams are interleaved, so that teams
// keep to their own banks.
BLOCK_KERNEL find_short_rows(int rows, int team_bits, int across, int longest_a, int pool_size, const int* a_start,
                             const int* a_index, const int* b_start, const int* b_index, int* c_start, int* c_index,
                             int* stashed_at, int* stash, u64* summary) {
  constexpr int EMPTY = -1, SLOT_BITS = 4, SLOTS = 1 << SLOT_BITS;
  static_assert(SLOTS == 2 * PER_LANE, "a table is at most half full");
  __shared__ int tables[SLOTS * BLOCK], lists[PER_LANE * BLOCK], lengths[BLOCK];
  const Rows a{a_start, a_index}, b{b_start, b_index};
  const int lanes = 1 << team_bits, member = lane() & (lanes - 1), teams = WARP >> team_bits,
            team = lane() >> team_bits;
  const int warp_first = threadIdx.x - lane(), capacity = PER_LANE * lanes;
  int *const table = tables + SLOTS * warp_first + team, *const list = lists + PER_LANE * warp_first + team;
  int* const length = lengths + warp_first + team;

  const i64 i = thread_index() >> team_bits;
  const bool wanted = i < rows && (!c_index || stashed_at[i] == MISSED);
  const u32 a_first = wanted ? a.start[i] : 0, a_end = wanted ? a.start[i + 1] : 0;
  UNROLL for (int s = 0; s < SLOTS; s++) tables[SLOTS * warp_first + s * WARP + lane()] = EMPTY;
  lengths[threadIdx.x] = 0;
  __syncwarp();

  // insert reports whether there was room. A lane stops at its first failure, so the table never fills.
  const auto insert = [&](int j) {
    for (u32 slot = u32(j) * 0x9e3779b1u >> (32 - SLOT_BITS - team_bits);; slot = (slot + 1) & (2 * capacity - 1)) {
      int found = *(volatile int*)(table + slot * teams);  // a slot changes only once, and most columns repeat
      if (found == EMPTY) found = atomicCAS(table + slot * teams, EMPTY, j);
      if (found == j) return true;
      if (found != EMPTY) continue;
      const int at = atomicAdd(length, 1);
      if (at < capacity) list[at * teams] = j;
      return at < capacity;
    }
  };
  bool room = a_end - a_first <= longest_a;
  const int across_bits = __ffs(across) - 1;
  for (u32 ka = a_first + (member >> across_bits); room && ka < a_end; ka += lanes >> across_bits) {
    const int k = a.index[ka];
    const u32 b_end = b.start[k + 1];
    u32 kb = b.start[k] + (member & (across - 1));
    for (int next = kb < b_end ? b.index[kb] : 0; room && kb < b_end;) {
      const int j = next;
      if ((kb += across) < b_end) next = b.index[kb];
      room = insert(j);
    }
  }
  __syncwarp();

  const bool is_long = a_end - a_first > longest_a || *length > capacity;
  const int n = is_long ? 0 : *length;
  int* out;
  if (c_index) {
    out = c_index + (wanted ? c_start[i] : 0);
  } else {
    const int below = sum_below(member == lanes - 1 ? n : 0);
    int at = lane() == WARP - 1 ? claim(summary, pool_size, thread_index() / WARP, below + n) : 0;
    at = from_lane(at, WARP - 1);
    if (wanted && member == 0) c_start[i] = n, stashed_at[i] = is_long ? LONG : at == MISSED ? MISSED : at + below;
    if (at == MISSED) return;
    out = stash + at + below;
  }
  for (int mine = member; mine < n; mine += 2 * lanes) {
    const bool two = mine + lanes < n;
    const int j0 = list[mine * teams], j1 = two ? list[(mine + lanes) * teams] : 0;
    int rank0 = 0, rank1 = 0;
    _Pragma("unroll 4") for (int other = 0; other < n; other++) {
      const int j = list[other * teams];
      rank0 += j < j0, rank1 += j < j1;
    }
    out[rank0] = j0;
    if (two) out[rank1] = j1;
  }
}

// A block marks a row's columns in a bitmap, which needs no sorting. A row that spans more columns
// than the bitmap takes several windows, and is not stashed.
BLOCK_KERNEL find_long_rows(int rows, int all_rows, int hub, int pool_size, const int* a_start, const int* a_index,
                            const int* b_start, const int* b_index, int* c_start, int* c_index, int* stashed_at,
                            int* stash, u64* summary) {
  constexpr int WORDS = 6144, WINDOW = 32 * WORDS;
  __shared__ u32 bitmap[WORDS];
  __shared__ int claimed;
  const Rows a{a_start, a_index}, b{b_start, b_index};
  const auto chosen = [&](int i) { return c_index ? stashed_at[i] == LONG_MISSED : all_rows || stashed_at[i] == LONG; };
  for_chosen_rows(rows, chosen, [&](int i) {
    if (a.start[i + 1] - a.start[i] > hub) {
      if (threadIdx.x == 0) summary[ANY_HUB] = 1, c_start[i] = 0;
      return;
    }
    int low = MAX_INT, high = -1;
    for (u32 ka = a.start[i] + threadIdx.x; ka < a.start[i + 1]; ka += BLOCK) {
      const int first = b.start[a.index[ka]], end = b.start[a.index[ka] + 1];
      if (first < end) low = min(low, b.index[first]), high = max(high, b.index[end - 1]);
    }
    low = block_min(low), high = ~block_min(~high);
    const bool one_window = i64(high) - low < WINDOW;
    int length = 0, at = low > high ? 0 : LONG_MISSED;
    while (low <= high) {
      const int words = min(WORDS, (high - low) / 32 + 1);
      for (int w = threadIdx.x; w < words; w += BLOCK) bitmap[w] = 0;
      int next_low = MAX_INT;
      const auto clip = [&](int& first, int& end) {
        if (one_window) return;
        first = first_from(b.index, first, end, low);
        const int beyond = first_from(b.index, first, end, i64(low) + WINDOW);
        if (beyond < end) next_low = min(next_low, b.index[beyond]);
        end = beyond;
      };
      for_products(a, b, i, clip, [&](int, int kb, bool) {
        if (kb < 0) return;
        const int bit = b.index[kb] - low;
        atomicOr(bitmap + bit / 32, 1u << bit % 32);
      });
      next_low = block_min(next_low);

      const int share = (words + BLOCK - 1) / BLOCK | 1;  // odd, so that the threads are in different banks
      const int first = threadIdx.x * share, end = min(words, first + share);
      u32 mine = 0, found;
      for (int w = first; w < end; w++) mine += __popc(bitmap[w]);
      const int below = threads_below(mine, found);
      if (!c_index && one_window) {
        if (threadIdx.x == 0) claimed = claim(summary, pool_size, i, found);
        __syncthreads();
        if (claimed != MISSED) at = claimed;
      }
      if (c_index || at >= 0) {
        int* out = (c_index ? c_index + c_start[i] + length : stash + at) + below;
        for (int w = first; w < end; w++) {
          for (u32 rest = bitmap[w]; rest; rest &= rest - 1) *out++ = low + 32 * w + (__ffs(rest) - 1);
        }
      }
      length += found, low = next_low;
      __syncthreads();
    }
    if (c_index || threadIdx.x > 0) return;
    c_start[i] = length, stashed_at[i] = at;
    if (at < 0) summary[ANY_MISSED] = 1;
  });
}
