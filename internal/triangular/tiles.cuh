// The GPU's copy of a triangle. Rows are sorted by level, and within a level by falling length; a
// row's place in that order is its rank. Each row has a team of 1, 2, 4 … 32 neighbouring threads, and
// each thread a slot with up to EACH entries. Entry e goes to member e % team. What a whole warp cannot
// hold stays in the matrix. The slots of one block of threads are a tile.

struct Tile {
  int first;   // the rank of its first row
  int steps;   // the levels that it reaches into
  int latest;  // the highest rank that it reads from another tile, or -1
};

struct alignas(4) Slot {
  u8 row, step;  // counted from the tile's first
  u8 team;       // 0 if the slot is idle
  u8 entries;

  int member() const { return lane() & (team - 1); }
  bool leads() const { return team > 0 && member() == 0; }
};

struct Tiles {
  Tile* tiles;
  Slot* slots;
  int *order, *rank;  // from rank to row, and back
  int* needs;         // each entry's column if levels have their own launches, and else its rank
};

// entry_at returns where this thread's entry k is, in the needs or the values.
inline i64 entry_at(int tile, int k) { return (i64(tile) * EACH + k) * BLOCK + threadIdx.x; }
