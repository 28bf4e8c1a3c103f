// Builds the tiles. A bucket is the rows of one level whose teams have one size, from 32 down to 1.

constexpr int SIZES = 6, LINKS = 3;

inline int team_in(int bucket) { return WARP >> bucket % SIZES; }

KERNEL choose_buckets(Triangle a, int* level_then_bucket) {
  FOR_EACH(i, a.rows) {
    int size = SIZES - 1;
    while (size > 0 && team_in(size) * EACH < a.length(i)) size--;
    level_then_bucket[i] = (level_then_bucket[i] - 1) * SIZES + size;
  }
}

// From here on bucket is in the order of rank, and buckets holds the first rank of each.

// A Level sums up the buckets of one level that come before end.
struct Level {
  i64 slots = 0;
  int widest = 1;

  Level(const int* buckets, int level, int end) {
    for (int b = level * SIZES; b < end; b++) {
      const i64 rows = buckets[b + 1] - buckets[b];
      slots += rows * team_in(b);
      if (rows > 0) widest = max(widest, team_in(b));
    }
  }
};

// count_slots leaves each level room to start at a multiple of its widest team, or gives it whole tiles.
KERNEL count_slots(int depth, int by_level, const int* buckets, int* slots) {
  FOR_EACH(l, depth) {
    const Level level(buckets, l, (l + 1) * SIZES);
    slots[l] = min(by_level ? (level.slots + BLOCK - 1) & -BLOCK : level.slots + level.widest - 1, i64(MAX_INT));
  }
}

KERNEL place_rows(int rows, Tiles p, const int* bucket, const int* buckets, const int* level_start, int* first_slot) {
  FOR_EACH(r, rows) {
    const int i = p.order[r], b = bucket[r], l = b / SIZES;
    const Level before(buckets, l, b);
    const int widest = max(before.widest, team_in(b));
    p.rank[i] = r;
    first_slot[r] = ((level_start[l] + widest - 1) & -widest) + before.slots + (r - buckets[b]) * team_in(b);
  }
}

BLOCK_KERNEL fill_slots(Triangle a, Tiles p, int by_level, const int* bucket, const int* first_slot) {
  __shared__ int bounds[2], latest;
  const int tile = blockIdx.x;
  if (threadIdx.x < 2) bounds[threadIdx.x] = first_from(first_slot, 0, a.rows, i64(tile + threadIdx.x) * BLOCK);
  if (threadIdx.x == 0) latest = -1;
  __syncthreads();
  const int first = bounds[0], end = bounds[1], r = first_from(first_slot, first, end, thread_index() + 1) - 1;
  const auto step_of = [&](int r) { return bucket[r] / SIZES - bucket[first] / SIZES; };

  Slot slot = {};
  int mine = -1;
  if (r >= first && thread_index() - first_slot[r] < team_in(bucket[r])) {
    const int i = p.order[r];
    slot = {u8(r - first), u8(step_of(r)), u8(team_in(bucket[r])), 0};
    for (int e = slot.member(); e < a.length(i) && slot.entries < EACH; e += slot.team) {
      const int column = a.index[a.position(a.split[i], e)], needed = by_level ? column : p.rank[column];
      p.needs[entry_at(tile, slot.entries++)] = needed;
      if (needed < first) mine = max(mine, needed);
    }
  }
  p.slots[thread_index()] = slot;
  mine = warp_max(mine);
  if (lane() == 0) atomicMax(&latest, mine);
  __syncthreads();
  if (threadIdx.x == 0) p.tiles[tile] = {first, end > first ? step_of(end - 1) + 1 : 0, latest};
}

// look_ahead finds what each tile should wait for before all its threads start to poll. It goes back
// LINKS times from the last rank that a tile needs to the last that is needed by the tile of that.
KERNEL look_ahead(int tiles, Tiles p, const int* first_slot, int* cue) {
  FOR_EACH(tile, tiles) {
    int rank = p.tiles[tile].latest;
    for (int link = 0; link < LINKS && rank >= 0; link++) rank = p.tiles[first_slot[rank] / BLOCK].latest;
    cue[tile] = rank;
  }
}
