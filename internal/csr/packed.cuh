// The packed form of a CSR matrix, and its product as the head of a pass.
//
// A slice is 32 rows, one for each lane of a warp. Its values are those of the same rows in CSR,
// in the same place and with no padding, but ordered by step: in each step the lanes that take part
// find their values side by side. Its indices start at that place in an array of words:
//
//   DIAGONALS  for each step, the distance from row to column and the mask of lanes that take part
//   NARROW     for each value, its column less the slice's base, in 16 bits
//   WIDE       for each value, its column
//
// In the last two a row takes part in as many steps as its length. A long row takes part in none:
// it stays in CSR, is cut into chunks, and another kernel sums those first.

constexpr int DIAGONALS = 1, NARROW = 2, WIDE = 4, HAS_LONG = 8;
constexpr int LONG_ROW = 255;  // in place of a length
constexpr int CHUNK = 256;

// The part of a slice that a product carries from tile to tile.
struct alignas(8) Shape {
  int first;
  u32 steps_and_kind;

  int steps() const { return steps_and_kind >> 8; }
  int kind() const { return steps_and_kind & 0xff; }
};

struct alignas(16) Slice : Shape {
  int base, first_chunk;
};

inline int chunks_in(int length) { return (length + CHUNK - 1) / CHUNK; }

// place returns where this lane's value is in a step, and moves next to the following step.
inline int place(int& next, u32 mask) {
  const int at = next + __popc(mask & lanes_below());
  next += __popc(mask);
  return at;
}
