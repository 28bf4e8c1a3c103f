// The assembly of fronts. Each column has one warp, which adds the children's parts in their order.

BLOCK_KERNEL reset(FOREST, int fronts) {
  FOR_EACH(f, fronts) t.progress[f] = {0, 0, 0, -1, 0, 0};
  if (thread_index() == 0) *t.outcome = {0, 0};
}

// take_over gives a front the columns that its children have delayed. Those for which it has no room
// are left out of the matrix, and the host plans again.
BLOCK_KERNEL take_over(FOREST, Batch batch) {
  FOR_EACH(item, batch.items) {
    const int index = batch.shares[item].front;
    const Front f = t.fronts[index];
    int delayed = 0;
    for (int c = 0; c < f.children; c++) {
      const Open child(t, t.child[f.child_start + c]);
      const int count = child.summed - child.end;
      if (count == 0 || delayed + count > f.room) continue;
      t.progress[child.index].at = delayed;
      for (int k = 0; k < count; k++) t.origins[f.slot + delayed++] = child.index;
    }
    t.progress[index].delayed = delayed;
  }
}

// add_column adds column j of a child to one of a parent that has taken over so many pivots.
inline void add_column(T* target, int delayed, const Open& child, int side, int j) {
  constexpr int IN_FLIGHT = 4;
  const T* source = child.column(side, j);
  const int* place = child.t.place + child.border_start;
  for (int top = j + lane(); top < child.order; top += IN_FLIGHT * WARP) {
    int row[IN_FLIGHT];
    T sum[IN_FLIGHT];
    UNROLL for (int u = 0; u < IN_FLIGHT; u++) {
      const int i = top + u * WARP;
      if (i >= child.order) continue;
      row[u] = i < child.summed ? child.at + i - child.end : delayed + place[i - child.summed];
      sum[u] = source[i];
    }
    UNROLL for (int u = 0; u < IN_FLIGHT; u++) {
      if (top + u * WARP < child.order) sum[u] += target[row[u]];
    }
    UNROLL for (int u = 0; u < IN_FLIGHT; u++) {
      if (top + u * WARP < child.order) target[row[u]] = sum[u];
    }
  }
  __syncwarp();
}

BLOCK_KERNEL assemble(FOREST, Batch batch) {
  FOR_EACH_WARP(item, batch.items) {
    const Share share = batch.find(int(item));
    const Open f(t, share.front);
    const int side = share.first % int(t.sides), j = share.first / int(t.sides), place = j - f.delayed;
    if (j >= f.order) continue;
    T* target = f.column(side, j);
    for (int i = j + lane(); i < f.order; i += WARP) target[i] = T(0);
    __syncwarp();
    if (place < 0) {
      const Open child(t, t.origins[f.slot + j]);
      const int from = child.end + j - child.at;
      if (lane() == 0) f.labels(side)[j] = child.labels(side)[from];
      add_column(target, f.delayed, child, side, from);
      continue;
    }
    if (place < f.own) {
      const int position = f.first + place;
      if (lane() == 0) f.labels(side)[j] = position;
      for (int k = t.entry_start[position] + lane(); k < t.entry_start[position + 1]; k += WARP) {
        const Entry e = t.entries[k];
        if ((e.place < 0) == side) target[f.delayed + (side ? ~e.place : e.place)] = t.values[e.source];
      }
      __syncwarp();
    }
    const int* bounds = f.sources_of(place);
    for (int k = bounds[0], last = bounds[1]; k < last; k++) {
      const Source source = t.sources[k];
      const Open child(t, source.child);
      add_column(target, f.delayed, child, side, child.summed + source.index - child.border_start);
    }
  }
}
