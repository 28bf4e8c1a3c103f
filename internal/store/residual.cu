// The twin of residual.go.

KERNEL residual(Layout m, int rows, int cols, const T* x, const T* b, T* r) {
  FOR_EACH_WARP(i, rows) {
    Remainder left(lane() == 0 ? b[i] : T(0));
    const u32 end = m.kind == DENSE ? cols : m.start[i + 1];
    for (u32 k = (m.kind == DENSE ? 0 : m.start[i]) + lane(); k < end; k += WARP) {
      left.subtract(m.kind == DENSE ? m.at(i, k) : m.values[k], x[m.kind == DENSE ? k : m.index[k]]);
    }
    left.add_up_warp();
    if (lane() == 0) r[i] = left.value();
  }
}
