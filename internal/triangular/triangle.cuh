// The entries of a pattern on one side of its diagonal. A row's are numbered outwards from the diagonal.

struct Triangle {
  const int *start, *index;
  int* split;
  i64 rows, upper;

  // in_turn returns the row that plain substitution takes at step r, and the reverse.
  int in_turn(int r) const { return upper ? rows - 1 - r : r; }
  int length(int i) const { return upper ? start[i + 1] - split[i] : split[i] - start[i]; }
  // position is for entry e of a row that is split there. The diagonal, if it is stored, is entry -1.
  int position(int split, int e) const { return upper ? split + e : split - 1 - e; }
};

// take_ticket numbers the blocks in the order in which they start. A block that waits only for lower
// numbers waits for blocks that are running or done. The count goes back to 0 after two launches.
inline int take_ticket(u32* tickets) {
  __shared__ int ticket;
  if (threadIdx.x == 0) ticket = atomicInc(tickets, 2 * gridDim.x - 1);
  __syncthreads();
  return ticket;
}
