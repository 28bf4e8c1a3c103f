// The fronts of an assembly tree, as layout.go plans them.
//
// A front's rows and columns are those that its children have delayed, its own, and its border; the
// first two kinds are fully summed. It is stored as packed lower triangles, or sides: side 0 has the
// columns from the diagonal down and side 1, for LU, the rows. The fully summed columns lie among the
// factors, and the others among the updates. Elimination leaves L·D·Yᵀ, with L on side 0 and Y on side 1.
// Both have a unit diagonal. With one side, Y is L or its conjugate.

constexpr int STEP = 32;  // pivots that are taken between two updates of a front

struct Front {
  i64 factor, update, backup;
  int first, own, border;
  int room;  // for delayed pivots
  int border_start, slot, parent;
  int awaited;  // tasks of its children in a solve
  int child_start, children;
};

struct Progress {
  int delayed;     // pivots that the front has taken over
  int begin, end;  // the pivots of the last step
  int at;          // where the parent has put the columns after end, or −1
  int stopped, rejected;
};

// A Source is a row of a child's border, by its index in the list of all borders.
struct Source {
  int child, index;
};

struct Entry {
  int source, place;
};

// A Pivot is a row of the tridiagonal D.
struct Pivot {
  T left, middle, right;
};

enum Fault { SINGULAR = 1, NOT_DEFINITE, DEFICIENT, NOT_FINITE };

struct Outcome {
  u64 failure;  // the complement of the least (front, position, fault)
  u64 delays;
};

struct Forest {
  const Front* fronts;
  const int *child, *border, *place, *source_start;
  const Source* sources;
  const int* entry_start;
  const Entry* entries;
  Progress* progress;
  int* labels;  // the position of each fully summed row, and then of each column
  Pivot* pivots;
  T* factors;
  Outcome* outcome;
  const T* values;
  T *updates, *backups;
  int* origins;  // the child from which each delayed column comes
  i64 sides, factor_side, update_side, label_side, hermitian, definite;
  double zero_pivot, threshold, diagonal_threshold;

  T mirror(T x) const { return hermitian ? conj(x) : x; }
  T diagonal(T x) const { return hermitian ? T(real(x)) : x; }
  int across(int side) const { return int(sides) - 1 - side; }

  void fail(int front, int position, Fault fault) const {
    atomicMax(&outcome->failure, ~(u64(front) << 33 | u64(position) << 2 | (fault - 1)));
  }
};

inline int ceil_div(int a, int b) { return (a + b - 1) / b; }
inline int warp_index() { return threadIdx.x / WARP; }

// column_start is where row 0 of column j would lie in a packed lower triangle.
inline i64 column_start(int order, int j) { return i64(j) * (2 * i64(order) - j - 1) / 2; }

// An Open front is one with the sizes that it has now.
struct Open : Front, Progress {
  const Forest& t;
  int index, summed, order;

  Open(const Forest& t, int index)
      : Front(t.fronts[index]),
        Progress(t.progress[index]),
        t(t),
        index(index),
        summed(delayed + own),
        order(summed + border) {}

  T* summed_column(int side, int j) const {
    return t.factors + (factor + side * t.factor_side + column_start(order, j));
  }
  T* column(int side, int j) const {
    if (j < summed) return summed_column(side, j);
    return t.updates + (update + side * t.update_side + column_start(border, j - summed) - summed);
  }
  // saved is where column k of a step is kept until the step has passed its tests.
  T* saved(int side, int k) const { return t.backups + (backup + (k * t.sides + side) * order); }
  int* labels(int side) const { return t.labels + (slot + side * t.label_side); }
  Pivot* pivots() const { return t.pivots + slot; }

  // sources_of bounds the rows of the children that are added to a place.
  const int* sources_of(int place) const { return t.source_start + (i64(first) + border_start + place); }

  // coupled is what a pivot of order 2 adds to entry (k, j) of D·Yᵀ.
  T coupled(int side, int j, int k) const {
    const Pivot& d = pivots()[k];
    if (d.left != T(0)) return d.left * t.mirror(summed_column(side, k - 1)[j]);
    if (d.right != T(0)) return d.right * t.mirror(summed_column(side, k + 1)[j]);
    return T(0);
  }
};

// A Batch is the work of one launch: each of some fronts has a run of items.
struct Share {
  int front, first;
};

struct Batch {
  const Share* shares;
  i64 count, items, step;

  // find returns an item's front, and its number there. The whole warp searches.
  Share find(int item) const {
    if (count == items) return {shares[item].front, 0};
    int lo = 0;
    for (int length = int(count); length > 1;) {
      const int stride = ceil_div(length, WARP), probe = lane() * stride;
      const int skipped =
          stride * (__popc(__ballot_sync(ALL_LANES, probe < length && shares[lo + probe].first <= item)) - 1);
      lo += skipped, length = min(stride, length - skipped);
    }
    return {shares[lo].front, item - shares[lo].first};
  }
};

#define FOREST const __grid_constant__ Forest t
