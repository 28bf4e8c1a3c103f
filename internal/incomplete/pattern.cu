inline int mapped(const int* to, int i) { return to ? to[i] : i; }

KERNEL survey(ROWS, int symmetry, int* found) {
  int lacks_diagonal = 0, unsymmetric = 0;
  FOR_EACH_TEAM(team) {
    if (team.leads) lacks_diagonal |= position(index, team.begin, team.end, team.row) < 0;
    if (!symmetry) continue;
    FOR_ENTRIES(k, team) unsymmetric |= position(index, start[index[k]], start[index[k] + 1], team.row) < 0;
  }
  raise(found, lacks_diagonal);
  raise(found + 1, unsymmetric);
}

KERNEL list_entries(ROWS, const int* __restrict__ place, int copies, int* row_of, int* column_of) {
  FOR_EACH_TEAM(team) {
    const int row = mapped(place, team.row);
    FOR_ENTRIES(k, team) {
      const u32 at = copies * k + team.row;
      const int column = mapped(place, index[k]);
      row_of[at] = row, column_of[at] = column;
      if (copies == 2) row_of[at + 1] = column, column_of[at + 1] = row;
    }
    if (!team.leads) continue;
    const u32 spare = copies * team.end + team.row;
    row_of[spare] = column_of[spare] = position(index, team.begin, team.end, team.row) < 0 ? row : -1;
  }
}

KERNEL keep_pattern(ROWS, int* kept_start, int* kept_index, int* diagonal) {
  FOR_EACH_TEAM(team) {
    FOR_ENTRIES(k, team) {
      if ((kept_index[k] = index[k]) == team.row) diagonal[team.row] = k;
    }
    if (team.leads) kept_start[team.row + 1] = team.end;
  }
}

KERNEL count_triangle(int rows, const int* start, const int* index, int lower, int* lengths) {
  FOR_EACH(i, rows) {
    const int diagonal = position(index, start[i], start[i + 1], i);
    lengths[i] = lower ? diagonal + 1 - start[i] : start[i + 1] - diagonal;
  }
}

KERNEL copy_triangle(ROWS, int lower, const int* kept_start, int* kept_index) {
  FOR_EACH_TEAM(team) {
    const int at = kept_start[team.row], length = kept_start[team.row + 1] - at;
    if (team.end > team.begin) team.begin = lower ? team.begin : team.end - length, team.end = team.begin + length;
    FOR_ENTRIES(k, team) kept_index[at + k - team.begin] = index[k];
  }
}
