// What kernels share in which a row waits for earlier ones.

// take_turn returns the first thread's index in a block that is numbered by when it started. So what a thread
// waits for is running or done, in whatever order the GPU starts the blocks. It is for every thread of the block.
inline i64 take_turn(int* turns) {
  __shared__ int turn;
  if (threadIdx.x == 0) turn = atomicAdd(turns, 1);
  __syncthreads();
  return i64(turn) * BLOCK;
}
