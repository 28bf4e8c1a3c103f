// A pass of a solve through the tree is one launch. Workers draw tasks in an order in which each
// depends on earlier ones alone, and wait on counters, so none waits for a task that has not started.

struct Task {
  int front, chunk;
};

struct Sweep {
  const Scalar* gate;
  const int* active;  // by right-hand side
  const Task* tasks;  // children first
  T *y, *x, *tails;   // by position, by position, and by index in the list of borders
  int* counters;
  i64 task_count, fronts, width, length, tail_length, side, conjugate;

  // select narrows the sweep to this block's right-hand side, and reports whether it has work.
  bool select() {
    const int column = blockIdx.x % int(width);
    y += column * length, x += column * length, tails += column * tail_length, counters += column * (3 * fronts + 2);
    return !closed(gate) && active[column];
  }

  int* tickets(bool up) const { return counters + up; }
  int* arrived(int front) const { return counters + 2 + 3 * i64(front); }  // tasks of its children
  int* climbed(int front) const { return arrived(front) + 1; }             // its chunks on the way up
  int* descended(int front) const { return arrived(front) + 2; }
};

// await returns a counter once it has reached a value. What was written before that is then visible
// to fresh().
inline int await(const int* counter, int least) {
  int seen;
  do seen = from_lane(*(const volatile int*)counter, 0);
  while (seen < least);
  __threadfence();
  return seen;
}

// announce adds one to a counter, after all that the warp has written.
inline void announce(int* counter, int* another = nullptr) {
  __threadfence();
  __syncwarp();
  if (lane() != 0) return;
  if (counter) atomicAdd(counter, 1);
  if (another) atomicAdd(another, 1);
}

// fresh loads what another processor may have written during this launch.
template <class R>
R fresh(const R* p) {
  return __ldcg(p);
}
template <class R>
Complex<R> fresh(const Complex<R>* p) {
  return {__ldcg(&p->re), __ldcg(&p->im)};
}
