// A solve with the factors of one block, by a team of at most a warp. Each unknown lives with the row
// that was the pivot of its column, so every column of the factors is read as it lies.
template <int TEAM>
struct Substitution {
  static constexpr int ROWS = (N + TEAM - 1) / TEAM, BYTES = ROWS * sizeof(T), IN_FLIGHT = 192;
  static constexpr int AHEAD = BYTES > IN_FLIGHT ? 1 : IN_FLIGHT / BYTES;  // columns that are loaded at once

  const T* entries;
  int step[ROWS];  // -1 if there is no such row
  T x[ROWS];

  Substitution(const T* entries, const int* steps, bool exists) : entries(entries) {
    UNROLL for (int r = 0; r < ROWS; r++) step[r] = exists && row(r) < N ? steps[row(r)] : -1;
  }

  static int row(int r) { return r * TEAM + lane() % TEAM; }

  // sweep calls body for each column in turn, with its part in L or else in U and zeros for the rest.
  template <bool IN_L, bool ASCENDS, class Body>
  void sweep(Body body) {
    _Pragma("unroll 1") for (int done = 0; done < N; done += AHEAD) {
      T columns[AHEAD][ROWS];
      UNROLL for (int c = 0; c < AHEAD; c++) {
        const int k = ASCENDS ? done + c : N - 1 - done - c;
        UNROLL for (int r = 0; r < ROWS; r++) {
          const bool wanted = done + c < N && (IN_L ? step[r] > k : u32(step[r]) <= k);
          columns[c][r] = wanted ? entries[k * N + row(r)] : T(0);
        }
      }
      UNROLL for (int c = 0; c < AHEAD; c++) {
        if (done + c < N) body(ASCENDS ? done + c : N - 1 - done - c, columns[c]);
      }
    }
  }

  // subtract takes unknown k times the column from the other rows.
  void subtract(int k, const T* column) {
    T mine = x[0];
    bool owns = false;
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] == k) mine = x[r], owns = true;
    }
    const int first = lane() & -TEAM;
    const T unknown = from_lane(mine, first + __ffs(__ballot_sync(ALL_LANES, owns) >> first) - 1);
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] != k) x[r] -= column[r] * unknown;
    }
  }

  // collect takes the product of the column with the other unknowns from unknown k.
  void collect(int k, const T* column) {
    T sum = 0;
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] != k) sum += column[r] * x[r];
    }
    sum = team_sum<TEAM>(sum);
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] == k) x[r] -= sum;
    }
  }

  void divide(int k, const T* column) {
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] == k) x[r] = x[r] * column[r];
    }
  }

  // solve reads all of the right-hand side through get(i) before it calls set(i, unknown).
  template <bool TRANSPOSED, class Get, class Set>
  void solve(Get get, Set set) {
    UNROLL for (int r = 0; r < ROWS; r++) x[r] = step[r] < 0 ? T(0) : get(TRANSPOSED ? step[r] : row(r));
    if (TRANSPOSED) {
      sweep<false, true>([&](int k, const T* column) { collect(k, column), divide(k, column); });
      sweep<true, false>([&](int k, const T* column) { collect(k, column); });
    } else {
      sweep<true, true>([&](int k, const T* column) { subtract(k, column); });
      sweep<false, false>([&](int k, const T* column) { divide(k, column), subtract(k, column); });
    }
    __syncwarp();
    UNROLL for (int r = 0; r < ROWS; r++) {
      if (step[r] >= 0) set(TRANSPOSED ? row(r) : step[r], x[r]);
    }
  }
};
