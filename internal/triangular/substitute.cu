// Substitution in one launch. Unknowns pass between tiles through a vector in the order of rank, whose
// words are all ones until they are written: a value is its own flag, and needs no fence. Within a tile
// they pass through shared memory, with a barrier for each level, so that thin levels cost little.
// There are two such vectors: each launch uses one, and resets the other for the next.

// clang-format off
template <int BYTES> struct WordOf { typedef u64 Type; };
template <> struct WordOf<4> { typedef u32 Type; };
// clang-format on
typedef WordOf<sizeof(T)>::Type Word;
constexpr int WORDS = sizeof(T) / sizeof(Word);
constexpr Word UNKNOWN = ~Word(0);

union Unknown {
  T value;
  Word words[WORDS];

  bool is_known() const { return words[0] != UNKNOWN && words[WORDS - 1] != UNKNOWN; }
  void look(const Unknown* at) { UNROLL for (int w = 0; w < WORDS; w++) words[w] = ((const volatile Word*)at)[w]; }
  // A glance may see a stale cache, which can only hide a value.
  void glance(const Unknown* at) { *this = *at; }
  static void forget(Unknown* at) { UNROLL for (int w = 0; w < WORDS; w++) at->words[w] = UNKNOWN; }
  // The one NaN that would read as unknown is sent as another.
  void send(Unknown* to) const {
    UNROLL for (int w = 0; w < WORDS; w++)((volatile Word*)to)[w] = min(words[w], Word(UNKNOWN - 1));
  }
};

BLOCK_KERNEL pack_values(Triangle a, Tiles p, const T* values, const T* reciprocals, T* packed, T* packed_reciprocals) {
  const Slot slot = p.slots[thread_index()];
  if (slot.team == 0) return;
  const int r = p.tiles[blockIdx.x].first + slot.row, i = p.order[r], split = a.split[i];
  for (int k = 0; k < slot.entries; k++) {
    packed[entry_at(blockIdx.x, k)] = values[a.position(split, slot.member() + k * slot.team)];
  }
  if (slot.leads()) packed_reciprocals[r] = reciprocals ? reciprocals[i] : T(1);
}

KERNEL forget(i64 count, Unknown* unknowns) { FOR_EACH(r, count) Unknown::forget(unknowns + r); }

inline void load_entries(int* needs, T* entries, const Tiles& p, const T* packed, int tile, Slot slot) {
  UNROLL for (int k = 0; k < EACH; k++) {
    needs[k] = k < slot.entries ? streaming(p.needs + entry_at(tile, k)) : -1;
    entries[k] = k < slot.entries ? streaming(packed + entry_at(tile, k)) : T(0);
  }
}

// team_sum is for all lanes of a warp, whose largest team is widest.
inline T team_sum(T sum, Slot slot, int widest) {
  for (int bits = 1; bits < widest; bits *= 2) {
    const T other = from_lane_xor(sum, bits);
    if (bits < slot.team) sum += other;
  }
  return sum;
}

// substitute_level does the tiles of one wide level, and finds the earlier unknowns in x itself.
BLOCK_KERNEL substitute_level(const Scalar* gate, Tiles p, const T* packed, const T* reciprocals, int first_tile,
                              int vector, Vectors x, Vectors b) {
  const int t = first_tile + blockIdx.x;
  const Slot slot = p.slots[i64(t) * BLOCK + threadIdx.x];
  const int r = p.tiles[t].first + slot.row;
  if (closed(gate)) return;
  const int i = slot.leads() ? streaming(p.order + r) : 0;
  const T reciprocal = slot.leads() ? streaming(reciprocals + r) : T(0);
  int needs[EACH];
  T entries[EACH], sum = 0;
  load_entries(needs, entries, p, packed, t, slot);
  const T rhs = slot.leads() ? b.get(i, vector) : T(0);
  UNROLL for (int k = EACH - 1; k >= 0; k--) sum += entries[k] * (needs[k] >= 0 ? x.get(needs[k], vector) : T(0));
  sum = team_sum(sum, slot, warp_max(slot.team));
  if (slot.leads()) x.set(i, vector, (rhs - sum) * reciprocal);
}

// An Overflow is a lane's part of the entries that a warp's slots could not hold.
struct Overflow {
  static constexpr int HELD = EACH * WARP, AT_ONCE = 4;
  int split, left;
  T sum;

  // add_up works inwards, and stops before it would read a rank from limit on.
  void add_up(const Triangle& a, const T* values, const int* rank, const Unknown* unknowns, int limit) {
    for (; left > HELD; left -= AT_ONCE * WARP) {
      int needs[AT_ONCE], highest = -1;
      T entries[AT_ONCE];
      UNROLL for (int k = 0; k < AT_ONCE; k++) {
        const int e = left - 1 - k * WARP - lane(), at = a.position(split, max(e, HELD));
        needs[k] = rank[a.index[at]], entries[k] = streaming(values + at);
        highest = max(highest, needs[k]);
      }
      if (__any_sync(ALL_LANES, highest >= limit)) return;
      Unknown x[AT_ONCE];
      UNROLL for (int k = 0; k < AT_ONCE; k++) x[k].look(unknowns + needs[k]);
      UNROLL for (int k = 0; k < AT_ONCE; k++) {
        while (!x[k].is_known()) x[k].look(unknowns + needs[k]);
        if (left - 1 - k * WARP - lane() >= HELD) sum += entries[k] * x[k].value;
      }
    }
  }
};

// A Group is the vectors of one launch, from first on, among the total of a solve.
struct Group {
  i64 first, vectors, total;
};

// substitute has a block for each tile and each vector of the group. OVERFLOWS says
// whether any row is too long for its slots.
BLOCK_KERNEL substitute(const Scalar* gate, Triangle a, const T* values, Tiles p, const int* cue, const T* packed,
                        const T* reciprocals, Unknown* unknowns, u32* tickets, Group group, Vectors x, Vectors b) {
  __shared__ T solved[BLOCK];
  if (closed(gate)) return;
  const int ticket = take_ticket(tickets), half = ticket >= gridDim.x, vectors = group.vectors;
  const int t = (ticket - half * gridDim.x) / vectors, within = ticket % vectors;
  Unknown* const idle = unknowns + (2 * within + !half) * a.rows;
  unknowns += (2 * within + half) * a.rows;
  const int vector = group.first + within;
  if (vector >= group.total) return;  // only in the last launch of a relay

  // Everything but the unknowns is loaded while earlier tiles are still at work.
  const Tile tile = p.tiles[t];
  const Slot slot = p.slots[i64(t) * BLOCK + threadIdx.x];
  const int r = tile.first + slot.row, i = slot.team ? p.order[r] : 0, my_step = slot.team ? slot.step : -1;
  const int my_cue = threadIdx.x == 0 ? cue[t] : -1;
  int needs[EACH];
  T entries[EACH];
  Unknown known[EACH];
  load_entries(needs, entries, p, packed, t, slot);
  const T reciprocal = slot.leads() ? streaming(reciprocals + r) : T(0);
  Unknown mine = {slot.leads() ? b.get(i, vector) : T(0)};
  UNROLL for (int k = 0; k < EACH; k++) {
    UNROLL for (int w = 0; w < WORDS; w++) known[k].words[w] = needs[k] >= 0 && needs[k] < tile.first ? UNKNOWN : 0;
  }
  const int widest = warp_max(slot.team), first_step = warp_min(slot.team ? my_step : MAX_INT);
  const int last_step = warp_max(my_step);

  Overflow overflow = {0, 0, T(0)};
  if (OVERFLOWS && slot.team == WARP) {
    overflow.split = a.split[i], overflow.left = a.length(i);
    overflow.add_up(a, values, p.rank, unknowns, tile.first);
  }

  // Until the tile's turn is near only one thread polls, which leaves the cache to those whose turn it is.
  if (my_cue >= 0) {
    Unknown signal;
    do signal.look(unknowns + my_cue);
    while (!signal.is_known());
  }
  __syncthreads();
  UNROLL for (int k = 0; k < EACH; k++) {
    if (!known[k].is_known()) known[k].glance(unknowns + needs[k]);
  }

  // receive polls for all lanes, until those that must have what they need from other tiles.
  const auto receive = [&](bool must) {
    for (bool lacking = true; __any_sync(ALL_LANES, lacking && must);) {
      UNROLL for (int k = 0; k < EACH; k++) {
        if (!known[k].is_known()) known[k].look(unknowns + needs[k]);
      }
      lacking = false;
      UNROLL for (int k = 0; k < EACH; k++) lacking |= !known[k].is_known();
    }
  };
  const auto solve = [&](int step) {
    if (OVERFLOWS) overflow.add_up(a, values, p.rank, unknowns, MAX_INT);
    T sum = overflow.sum;
    UNROLL for (int k = EACH - 1; k >= 0; k--) {
      sum += entries[k] * (my_step == step && needs[k] >= tile.first ? solved[needs[k] - tile.first] : known[k].value);
    }
    sum = team_sum(sum, slot, widest);
    if (my_step != step || !slot.leads()) return;
    mine.value = (mine.value - sum) * reciprocal;
    mine.send(unknowns + r);
    solved[slot.row] = mine.value;
  };

  receive(my_step == 0);
  if (first_step == 0) solve(0);
  receive(my_step > 0);
  for (int step = 1; step < tile.steps; step++) {
    __syncthreads();
    if (first_step <= step && step <= last_step) solve(step);
  }
  if (slot.leads()) x.set(i, vector, mine.value), Unknown::forget(idle + r);
}
