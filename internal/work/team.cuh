// What every step's kernel may use. rows.go has the host's versions.

// The first parameters of a kernel that runs over the rows of a pattern.
#define ROWS int rows, int lanes, const int *__restrict__ start, const int *__restrict__ index

// A Team is the neighbouring lanes that share a row. All the teams of a warp go round together, so
// that they can shuffle: one that has no work gets an empty row, and no lane of it leads.
struct Team {
  int lanes, member, row;
  u32 begin, end;
  bool leads;

  Team(i64 thread, int rows, int lanes, const int* start) : lanes(lanes), member(thread & (lanes - 1)) {
    const i64 mine = thread >> (__ffs(lanes) - 1);
    row = mine < rows ? mine : rows - 1;
    begin = start[row], end = start[row + 1], leads = member == 0;
    if (mine >= rows) rest();
  }
  void rest() { end = begin, leads = false; }

  template <class V, class Combine>
  V across(V x, Combine combine) const {
    for (int bits = lanes / 2; bits > 0; bits /= 2) x = combine(x, from_lane_xor(x, bits));
    return x;
  }
  template <class V>
  V sum(V x) const {
    return across(x, [](V a, V b) { return a + b; });
  }
  template <class V>
  V largest(V x) const {
    return across(x, [](V a, V b) { return a < b ? b : a; });
  }
};

#define FOR_EACH_TEAM(team)                                                                        \
  for (i64 thread = thread_index(); thread - lane() < i64(rows) * lanes; thread += thread_count()) \
    if (Team team(thread, rows, lanes, start); true)
#define FOR_ENTRIES(k, team) _Pragma("unroll 4") for (u32 k = team.begin + team.member; k < team.end; k += team.lanes)

// Every lane of a warp calls raise.
inline void raise(int* at, int value) {
  value = warp_max(value);
  if (lane() == 0 && value > *(volatile int*)at) atomicMax(at, value);
}

inline int rank(double x) { return __float_as_int(float(x)) & 0x7fffffff; }

inline u32 hash(u32 i) {
  u32 x = i + 1;
  x = (x ^ x >> 16) * 0x7feb352d;
  x = (x ^ x >> 15) * 0x846ca68b;
  return x ^ x >> 16;
}

// position returns where column j is among the entries from lo to hi, or -1.
inline int position(const int* index, int lo, int hi, int j) {
  while (lo < hi) {
    const int middle = lo + (hi - lo) / 2, found = index[middle];
    if (found == j) return middle;
    if (found < j) {
      lo = middle + 1;
    } else {
      hi = middle;
    }
  }
  return -1;
}

// entry returns a(i, j).
inline T entry(const int* start, const int* index, const T* values, int i, int j) {
  const int k = position(index, start[i], start[i + 1], j);
  return k < 0 ? T(0) : values[k];
}
