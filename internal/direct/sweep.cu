// The triangular solves. A task is a warp's: a chunk of a front's rows on the way up, and a chunk of its
// pivots on the way down. Each tile of the factor is loaded before the wait for what it multiplies.

inline int draw(int* tickets) { return from_lane(lane() == 0 ? atomicAdd(tickets, 1) : 0, 0); }

inline T conjugated(T x, bool conjugate) { return conjugate ? conj(x) : x; }

// climb overwrites y with the solution for the unit triangle of a side.
BLOCK_KERNEL climb(FOREST, Sweep s) {
  if (!s.select()) return;
  for (int ticket; (ticket = draw(s.tickets(true))) < s.task_count;) {
    const Task task = s.tasks[ticket];
    const Open f(t, task.front);
    const int* labels = f.labels(s.side);
    const int top = task.chunk * WARP, i = top + lane(), label = i < f.summed ? labels[i] : 0;
    const int place = i >= f.summed ? i - f.delayed : label - f.first;  // negative if it was delayed
    const bool gathers = i < f.order && place >= 0;
    const int first_source = gathers ? f.sources_of(place)[0] : 0, last_source = gathers ? f.sources_of(place)[1] : 0;

    if (f.awaited > 0) await(s.arrived(f.index), f.awaited);
    T v = i < f.summed ? fresh(s.y + label) : T(0);
    for (int k = first_source; k < last_source; k++) v += fresh(s.tails + t.sources[k].index);

    for (int left = 0, seen = 0; left <= top && left < f.end; left += WARP) {
      const int count = min(WARP, f.end - left), known = lane() < count ? labels[left + lane()] : 0;
      T tile[WARP];
      UNROLL for (int q = 0; q < WARP; q++) {
        tile[q] = q < count && left + q < i && i < f.order ? f.summed_column(s.side, left + q)[i] : T(0);
      }
      if (left == top) {
        UNROLL for (int q = 0; q < WARP; q++) v -= conjugated(tile[q], s.conjugate) * from_lane(v, q);
        break;
      }
      if (seen <= left / WARP) seen = await(s.climbed(f.index), left / WARP + 1);
      const T solved = lane() < count ? fresh(s.y + known) : T(0);
      UNROLL for (int q = 0; q < WARP; q++) v -= conjugated(tile[q], s.conjugate) * from_lane(solved, q);
    }

    if (i < f.summed) {
      s.y[label] = v;
    } else if (i < f.order) {
      s.tails[f.border_start + i - f.summed] = v;
    }
    announce(top < f.end ? s.climbed(f.index) : nullptr, f.parent >= 0 ? s.arrived(f.parent) : nullptr);
  }
}

// divided returns entry j of D⁻¹y.
inline T divided(const Open& f, const T* y, const int* labels, int j) {
  const Pivot d = f.pivots()[j];
  if (d.left == T(0) && d.right == T(0)) return y[labels[j]] / d.middle;
  const int k = d.left == T(0) ? j + 1 : j - 1;
  const Pivot other = f.pivots()[k];
  const auto off = widen(d.left + d.right),
             det = widen(d.middle) * widen(other.middle) - off * widen(other.left + other.right);
  return as<T>((widen(other.middle) * widen(y[labels[j]]) - off * widen(y[labels[k]])) / det);
}

inline int chunks_of(const Front& f) { return ceil_div(f.own + f.room, WARP); }

// descend sets x to the solution for D times the transpose of a side's unit triangle, given y.
BLOCK_KERNEL descend(FOREST, Sweep s) {
  if (!s.select()) return;
  for (int ticket; (ticket = draw(s.tickets(false))) < s.task_count;) {
    const Task task = s.tasks[s.task_count - 1 - ticket];
    const Open f(t, task.front);
    const int chunks = chunks_of(f), left = task.chunk * WARP, j = left + lane();
    if (task.chunk >= chunks) continue;
    const int* labels = f.labels(s.side);
    const T* column = f.summed_column(s.side, j);
    const int label = j < f.end ? labels[j] : 0;
    T v = j < f.end ? divided(f, s.y, f.labels(1 - s.side), j) : T(0);

    int seen = 0;
    bool waits = f.parent >= 0;
    for (int top = max(left, (f.order - 1) / WARP * WARP); top >= left; top -= WARP) {
      const int i = top + lane(), later_chunks = chunks - max(top / WARP, task.chunk + 1);
      const int known = i < f.summed ? labels[i] : i < f.order ? t.border[f.border_start + i - f.summed] : -1;
      T tile[WARP];
      UNROLL for (int q = 0; q < WARP; q++) tile[q] =
          j < f.end && j < top + q && top + q < f.order ? column[top + q] : T(0);
      if (waits) await(s.descended(f.parent), chunks_of(t.fronts[f.parent])), waits = false;
      if (seen < later_chunks) seen = await(s.descended(f.index), later_chunks);
      if (top > left) {
        const T solved = known >= 0 ? fresh(s.x + known) : T(0);
        UNROLL for (int q = 0; q < WARP; q++) v -= conjugated(tile[q], s.conjugate) * from_lane(solved, q);
        continue;
      }
      if (j >= f.end && known >= 0) v = fresh(s.x + known);
      UNROLL for (int q = WARP - 1; q >= 0; q--) v -= conjugated(tile[q], s.conjugate) * from_lane(v, q);
    }
    if (j < f.end) s.x[label] = v;
    announce(s.descended(f.index));
  }
}
