// A stable radix sort of the rows by their keys, DIGIT_BITS at a time. A warp takes a chunk of rows.

constexpr int DIGIT_BITS = 8, DIGITS = 1 << DIGIT_BITS, CHUNK = 512;

// sort_digit counts each digit in each chunk if to_key is null. Once the counts have been scanned, it
// moves the keys with their rows; without row they are still in their first order.
BLOCK_KERNEL sort_digit(int n, int shift, const int* key, const int* row, int* counts, int* to_key, int* to_row) {
  __shared__ int places[WARPS][DIGITS + 1];
  int* next = places[threadIdx.x / WARP];
  const i64 chunk = thread_index() / WARP, chunks = (i64(n) + CHUNK - 1) / CHUNK;
  if (chunk >= chunks) return;
  for (int d = lane(); d <= DIGITS; d += WARP) next[d] = to_key && d < DIGITS ? counts[d * chunks + chunk] : 0;
  __syncwarp();
  for (i64 at = chunk * CHUNK + lane(); at < (chunk + 1) * CHUNK; at += WARP) {
    const int digit = at < n ? key[at] >> shift & (DIGITS - 1) : DIGITS;
    const u32 peers = __match_any_sync(ALL_LANES, digit);
    const int place = next[digit] + __popc(peers & lanes_below());
    __syncwarp();
    if (peers >> lane() == 1) next[digit] = place + 1;
    __syncwarp();
    if (to_key && at < n) to_key[place] = key[at], to_row[place] = row ? row[at] : at;
  }
  for (int d = lane(); d < DIGITS && !to_key; d += WARP) counts[d * chunks + chunk] = next[d];
}
