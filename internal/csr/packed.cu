// Builds the packed form that packed.cuh describes, a warp for each slice.

struct Summary {
  u32 kinds, chunks, index_words, most_steps, longest, in_heavy_slices;
};

// The CSR row of one lane.
struct Row {
  int begin, length;

  Row(const int* start, int rows, i64 slice) {
    const i64 row = slice * WARP + lane();
    begin = start[row < rows ? row : rows];
    length = row < rows ? start[row + 1] - begin : 0;
  }
};

constexpr int NO_COLUMN = 0x7fffffff;

// merge_diagonals writes the steps of a slice of diagonals. It returns their number, or -1 if that
// would pass limit.
inline int merge_diagonals(int* pairs, const int* columns, int length, int row, int limit) {
  int taken = 0;
  int mine = length > 0 ? columns[0] - row : NO_COLUMN;
  for (int steps = 0;; steps++) {
    const int distance = warp_min(mine);
    if (distance == NO_COLUMN) return steps;
    if (steps == limit) return -1;
    const u32 mask = __ballot_sync(ALL_LANES, mine == distance);
    if (lane() == 0) pairs[2 * steps] = distance, pairs[2 * steps + 1] = mask;
    if (mine == distance) mine = ++taken < length ? columns[taken] - row : NO_COLUMN;
  }
}

template <class Value, class Source>
void interleave(Value* out, int steps, int length, Source source) {
  int next = 0;
#pragma unroll 4
  for (int step = 0; step < steps; step++) {
    const int at = place(next, __ballot_sync(ALL_LANES, step < length));
    if (step < length) out[at] = source(step);
  }
}

KERNEL pack_pattern(int rows, int slice_count, const int* start, const int* index, Slice* slices, u8* lengths,
                    int* words, Summary* summary) {
  u32 kinds = 0, index_words = 0, most_steps = 0, in_heavy_slices = 0;
  const int usual = start[rows] / rows;
  FOR_EACH_WARP(number, slice_count) {
    const Row row(start, rows, number);
    const int* columns = index + row.begin;
    // A row is long if its lane would keep the rest of the warp, or the other warps, waiting.
    const int mean = min(usual, warp_sum(row.length) / WARP);
    const bool is_long = row.length > 128 || (row.length > WARP && row.length > 4 * mean);
    const int length = is_long ? 0 : row.length, longest = warp_max(length), count = warp_sum(length);
    const int chunks = warp_sum(is_long ? chunks_in(row.length) : 0);

    const int first = __shfl_sync(ALL_LANES, row.begin, 0);
    // Diagonals must take no more bytes than narrow indices, and not many more steps.
    const int limit = min(count / 4, longest + longest / 2 + 2);
    int steps = chunks > 0 ? -1 : merge_diagonals(words + first, columns, length, number * WARP + lane(), limit);
    int kind = DIAGONALS, base = 0;
    if (steps >= 0) {
      index_words += 2 * steps;
    } else {
      const int lowest = warp_min(length > 0 ? columns[0] : NO_COLUMN);
      const int highest = warp_max(length > 0 ? columns[length - 1] : 0);
      steps = longest;
      __syncwarp();
      if (highest - lowest <= 0xffff) {
        kind = NARROW, base = lowest;
        interleave((u16*)(words + first), steps, length, [&](int k) { return columns[k] - base; });
      } else {
        kind = WIDE;
        interleave(words + first, steps, length, [&](int k) { return columns[k]; });
      }
      index_words += (kind == NARROW ? count / 2 : count) + WARP / 4 + warp_sum(row.length - length);
    }
    in_heavy_slices += count > 2 * WARP * i64(usual + 1) ? count : 0;
    lengths[number * WARP + lane()] = is_long ? LONG_ROW : length;
    if (is_long) atomicMax(&summary->longest, u32(row.length));
    if (lane() == 0) {
      // Where a slice's chunks land varies from run to run, but no sum depends on it.
      const int first_chunk = chunks > 0 ? atomicAdd(&summary->chunks, u32(chunks)) : 0;
      kind |= chunks > 0 ? HAS_LONG : 0, kinds |= kind, most_steps = max(most_steps, u32(steps));
      slices[number] = {{first, u32(steps << 8 | kind)}, base, first_chunk};
    }
  }
  if (lane() == 0 && kinds != 0) {
    atomicOr(&summary->kinds, kinds), atomicAdd(&summary->index_words, index_words),
        atomicMax(&summary->most_steps, most_steps), atomicAdd(&summary->in_heavy_slices, in_heavy_slices);
  }
}

// list_chunks writes the bounds of each chunk in the CSR arrays.
KERNEL list_chunks(int rows, int slice_count, const int* start, const Slice* slices, const u8* lengths, int* bounds) {
  FOR_EACH_WARP(number, slice_count) {
    if (!(slices[number].kind() & HAS_LONG)) continue;
    const Row row(start, rows, number);
    const int chunks = lengths[number * WARP + lane()] == LONG_ROW ? chunks_in(row.length) : 0;
    int* out = bounds + 2 * i64(slices[number].first_chunk + sum_below(chunks));
    for (int c = 0; c < chunks; c++) {
      out[2 * c] = row.begin + c * CHUNK;
      out[2 * c + 1] = c + 1 < chunks ? row.begin + (c + 1) * CHUNK : row.begin + row.length;
    }
  }
}

KERNEL pack_values(int rows, int slice_count, const int* start, const T* __restrict__ values, const Slice* slices,
                   const u8* lengths, const int* __restrict__ words, T* __restrict__ packed) {
  FOR_EACH_WARP(number, slice_count) {
    const Slice s = slices[number];
    const T* mine = values + Row(start, rows, number).begin;
    if (s.kind() == DIAGONALS) {
      int next = s.first;
#pragma unroll 4
      for (int step = 0; step < s.steps(); step++) {
        const u32 mask = words[s.first + 2 * step + 1];
        const int at = place(next, mask);
        if (mask >> lane() & 1) packed[at] = *mine++;
      }
    } else {
      const int length = lengths[number * WARP + lane()];
      interleave(packed + s.first, s.steps(), length == LONG_ROW ? 0 : length, [&](int k) { return mine[k]; });
    }
  }
}

KERNEL sum_chunks(const Scalar* gate, int chunks, const int* bounds, const int* index, const T* values, const T* x,
                  T* sums) {
  await_predecessor();  // which lets the product start early
  if (closed(gate)) return;
  constexpr int BATCH = sizeof(T) > 8 ? 4 : 8;
  FOR_EACH_WARP(c, chunks) {
    const u32 end = bounds[2 * c + 1];
    T sum = 0;
    for (u32 k = bounds[2 * c] + lane(); k < end; k += BATCH * WARP) {
      int column[BATCH];
      T a[BATCH];
      UNROLL for (int j = 0; j < BATCH; j++) {
        column[j] = k + j * WARP < end ? streaming(index + k + j * WARP) : -1;
        a[j] = k + j * WARP < end ? streaming(values + k + j * WARP) : T(0);
      }
      UNROLL for (int j = 0; j < BATCH; j++) sum += a[j] * (column[j] >= 0 ? x[column[j]] : T(0));
    }
    sum = warp_sum(sum);
    if (lane() == 0) sums[c] = sum;
  }
}
