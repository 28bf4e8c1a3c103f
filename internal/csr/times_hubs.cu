// Cuts the long rows of a into pieces with about the same number of terms in a·b.

// An entry weighs as many terms as it has, within bounds, so that a piece has at least FAN_IN entries.
constexpr int PIECE = 8192, FAN_IN = 16;

KERNEL weigh_entries(int entries, const int* a_index, const int* b_start, int* weights) {
  FOR_EACH(k, entries) weights[k] = max(1, min(PIECE / FAN_IN, b_start[a_index[k] + 1] - b_start[a_index[k]]));
}

// before is what weigh_entries left, scanned. most starts as 0.
KERNEL count_pieces(int rows, int longest_whole, const int* start, const int* before, int* pieces, int* most) {
  FOR_EACH(i, rows) {
    const bool whole = start[i + 1] - start[i] <= longest_whole;
    pieces[i] = whole ? 1 : (before[start[i + 1]] - before[start[i]] - 1) / PIECE + 1;
    if (!whole) atomicMax(most, pieces[i]);
  }
}

// join_start is what count_pieces left, scanned.
KERNEL list_pieces(int pieces, int rows, const int* start, const int* before, const int* join_start, int* cut_start,
                   int* join_index, T* join_values) {
  if (thread_index() == 0) cut_start[pieces] = start[rows];
  FOR_EACH(p, pieces) {
    const int i = row_of(join_start, rows, p);
    cut_start[p] = first_from(before, start[i], start[i + 1], before[start[i]] + (p - join_start[i]) * PIECE);
    join_index[p] = p, join_values[p] = T(1);
  }
}
