// Cuts the rows of a matrix into pieces of at most length entries.

KERNEL count_pieces(int rows, int length, const int* start, int* pieces) {
  FOR_EACH(i, rows) pieces[i] = max(0, start[i + 1] - start[i] - 1) / length + 1;
}

// join_start is what count_pieces left, scanned.
KERNEL list_pieces(int pieces, int rows, int length, const int* start, const int* join_start, int* cut_start,
                   int* join_index, T* join_values) {
  if (thread_index() == 0) cut_start[pieces] = start[rows];
  FOR_EACH(p, pieces) {
    const int i = row_of(join_start, rows, p);
    cut_start[p] = start[i] + (p - join_start[i]) * length, join_index[p] = p, join_values[p] = T(1);
  }
}
