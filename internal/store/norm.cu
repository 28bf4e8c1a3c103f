// sum_moduli adds each entry's modulus, over unit, to its row's two words. They hold a fixed-point number,
// 31 bits to a word, so the order of the terms does not matter.
KERNEL sum_moduli(Layout m, double unit, u64* sums) {
  FOR_EACH_ENTRY(k, e, m) {
    const u64 term = u64(modulus(m.get(k)) / unit * 0x1p62);
    atomicAdd(sums + 2 * i64(e.i), term >> 31), atomicAdd(sums + 2 * i64(e.i) + 1, term & 0x7fffffff);
  }
}

// The bits of doubles that are not negative are in their order.
KERNEL largest_sum(int rows, const u64* sums, u64* largest) {
  u64 best = 0;
  FOR_EACH(i, rows) best = max(best, u64(__double_as_longlong(sums[2 * i] * 0x1p-31 + sums[2 * i + 1] * 0x1p-62)));
  best = across_warp(best, [](u64 a, u64 b) { return max(a, b); });
  if (lane() == 0) atomicMax(largest, best);
}
