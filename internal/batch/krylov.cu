// A whole solve in one block of THREADS; krylov_host.go is its twin. Thread i owns the elements i,
// i + THREADS and so on of every vector, so only products and sums need barriers.

enum Method { REFINE, BICGSTAB, GMRES };
enum Preconditioner { NONE, JACOBI, FACTORS };
enum Outcome { CONVERGED, LIMIT, DIVERGED, NOT_FINITE, BREAKDOWN, STALLED, NO_PRECONDITIONER };
enum Vector { X, TRIAL, RESIDUAL, CORRECTION, PRECONDITIONED, DIAGONAL, OWN };

struct Status {
  int outcome, iterations;
  double residual, rhs;
};

struct Settings {
  double rtol, atol, divtol, epsilon;
  i64 most_iterations, guess;
};

#define FOR_MINE(i) for (int i = threadIdx.x; i < N; i += THREADS)

inline T scalar(double x) { return as<T>(Scalar(x)); }

inline T dot(const T* x, const T* y) {
  T sum = 0;
  FOR_MINE(i) sum += conj(x[i]) * y[i];
  return team_sum<THREADS>(sum);
}

inline double norm(const T* x) {
  const auto squares = [&](double scale) {
    double sum = 0;
    FOR_MINE(i) {
      const double re = real(x[i]) * scale, im = imag(x[i]) * scale;
      sum += re * re + im * im;
    }
    return team_sum<THREADS>(sum);
  };
  const double plain = squares(1);
  if (plain > 0x1p-900 && plain < 0x1p900) return sqrt(plain);
  const double scale = plain < 1 ? 0x1p600 : 0x1p-600;
  return sqrt(squares(scale)) / scale;
}

struct System {
  Blocks a;
  const T *values, *factors;
  const int* steps;
  T* work;
  T row[ROWS_IN_REGISTERS ? N : 1];
  int iterations, most_iterations;

  T* vector(int v) const { return work + v * PADDED; }

  // each_entry calls take with the entries of row i, and the elements of x that they meet.
  template <class Take>
  void each_entry(int i, const T* x, Take take) const {
    if constexpr (ROWS_IN_REGISTERS) {
      UNROLL for (int j = 0; j < N; j++) take(row[j], x[j]);
    } else {
      for (int at = a.start[i]; at < a.start[i + 1]; at++) take(values[at], x[a.index[at]]);
    }
  }

  void multiply(T* y, const T* x) const {
    meet<THREADS>();
    FOR_MINE(i) {
      T sum = 0;
      each_entry(i, x, [&](T entry, T element) { sum += entry * element; });
      y[i] = sum;
    }
    meet<THREADS>();
  }

  // residual sets the vector of that name to b − Ax, with no rounding but the last, and returns its norm.
  double residual(const T* x, const T* b) const {
    meet<THREADS>();
    FOR_MINE(i) {
      Remainder left(b[i]);
      each_entry(i, x, [&](T entry, T element) { left.subtract(entry, element); });
      vector(RESIDUAL)[i] = left.value();
    }
    meet<THREADS>();
    return norm(vector(RESIDUAL));
  }

  // invert_diagonal reports whether it could.
  bool invert_diagonal() const {
    int lacking = 0;
    FOR_MINE(i) {
      const int at = first_from(a.index, a.start[i], a.start[i + 1], i);
      const T entry = at < a.start[i + 1] && a.index[at] == i ? values[at] : T(0);
      vector(DIAGONAL)[i] = T(1) / entry;
      lacking |= is_finite(entry) && !is_finite(vector(DIAGONAL)[i]);
    }
    return !team_max<THREADS>(lacking);
  }

  void precondition(T* z, const T* r) const {
    if constexpr (PRECONDITIONER == FACTORS) {
      meet<THREADS>();
      if (threadIdx.x < WARP) {
        Substitution<WARP>(factors, steps, true)
            .solve<false>([&](int i) { return r[i]; }, [&](int i, T v) { z[i] = v; });
      }
      meet<THREADS>();
    } else {
      FOR_MINE(i) z[i] = PRECONDITIONER == JACOBI ? vector(DIAGONAL)[i] * r[i] : r[i];
    }
  }

  // A method adds to the correction, which starts as zeros, until the residual, which starts with norm 1,
  // is down to aim. It returns CONVERGED if it met no trouble.

  Outcome refine() {
    iterations++;
    precondition(vector(CORRECTION), vector(RESIDUAL));
    return CONVERGED;
  }

  Outcome bicgstab(double aim, double divtol) {
    T *r = vector(RESIDUAL), *d = vector(CORRECTION), *z = vector(PRECONDITIONED);
    T *shadow = vector(OWN), *p = vector(OWN + 1), *v = vector(OWN + 2), *t = vector(OWN + 3);
    const auto advance = [&](T step, const T* product) {
      FOR_MINE(i) d[i] += step * z[i], r[i] -= step * product[i];
      return norm(r);
    };
    FOR_MINE(i) shadow[i] = p[i] = r[i];
    for (T rho = 1; iterations < most_iterations;) {
      iterations++;
      precondition(z, p), multiply(v, z);
      const T sigma = dot(shadow, v);
      if (sigma == T(0)) return BREAKDOWN;
      const T alpha = rho / sigma;
      if (advance(alpha, v) <= aim) break;
      precondition(z, r), multiply(t, z);
      const T along = dot(t, r);
      if (along == T(0)) return BREAKDOWN;
      const T omega = along / dot(t, t);
      const double left = advance(omega, t);
      if (left <= aim) break;
      if (!(left <= divtol && is_finite(left))) return is_finite(left) ? DIVERGED : NOT_FINITE;
      const T next = dot(shadow, r), beta = next / rho * (alpha / omega);
      if (next == T(0)) return BREAKDOWN;
      FOR_MINE(i) p[i] = r[i] + beta * (p[i] - omega * v[i]);
      rho = next;
    }
    return CONVERGED;
  }

  // gmres does one cycle. Every thread rotates each new column of H; the first keeps the results.
  Outcome gmres(double aim) {
    T *z = vector(PRECONDITIONED), *cosines = vector(OWN + RESTART + 1), *sines = cosines + RESTART;
    T *y = sines + RESTART, *triangle = y + RESTART;
    const bool keeps = threadIdx.x == 0;
    FOR_MINE(i) vector(OWN)[i] = vector(RESIDUAL)[i];
    Outcome outcome = CONVERGED;
    int columns = 0;
    for (double left = 1; columns < RESTART && iterations < most_iterations && fabs(left) > aim; columns++) {
      iterations++;
      T *w = vector(OWN + columns + 1), *column = triangle + columns * (columns + 1) / 2, carry = 0;
      precondition(z, vector(OWN + columns)), multiply(w, z);
      for (int j = 0; j <= columns; j++) {
        const T h = dot(vector(OWN + j), w);
        FOR_MINE(i) w[i] -= h * vector(OWN + j)[i];
        if (j > 0 && keeps) column[j - 1] = conj(cosines[j - 1]) * carry + sines[j - 1] * h;
        carry = j > 0 ? cosines[j - 1] * h - sines[j - 1] * carry : h;
      }
      const double below = norm(w), pivot = hypot(modulus(carry), below);
      if (pivot == 0 || !is_finite(pivot)) {
        outcome = pivot == 0 ? BREAKDOWN : NOT_FINITE;
        break;
      }
      const T cosine = carry / scalar(pivot);
      if (keeps) {
        cosines[columns] = cosine, sines[columns] = scalar(below / pivot);
        column[columns] = scalar(pivot), y[columns] = conj(cosine) * scalar(left);
      }
      left *= -below / pivot;
      if (below > 0) FOR_MINE(i) w[i] = w[i] / scalar(below);
    }
    for (int k = columns - 1; k >= 0 && keeps; k--) {
      const T* column = triangle + k * (k + 1) / 2;
      y[k] = y[k] / column[k];
      for (int j = 0; j < k; j++) y[j] -= column[j] * y[k];
    }
    meet<THREADS>();
    FOR_MINE(i) {
      T sum = 0;
      for (int j = 0; j < columns; j++) sum += y[j] * vector(OWN + j)[i];
      z[i] = sum;
    }
    precondition(vector(CORRECTION), z);
    return outcome;
  }

  // solve improves X, run by run, and decides from recomputed residuals alone.
  Status solve(const Settings& s, const T* b, bool has_preconditioner) {
    T *x = vector(X), *trial = vector(TRIAL), *r = vector(RESIDUAL), *d = vector(CORRECTION);
    const double rhs = norm(b), target = fmax(s.rtol * rhs, s.atol);
    FOR_MINE(i) {
      if (!s.guess || rhs == 0) x[i] = 0;
      r[i] = b[i];
    }
    double left = s.guess ? residual(x, b) : rhs;
    const auto end = [&](Outcome outcome) { return Status{outcome, iterations, left, rhs}; };
    if (!is_finite(left) || !is_finite(rhs)) return end(NOT_FINITE);
    while (left > target) {
      if (!has_preconditioner) return end(NO_PRECONDITIONER);
      if (iterations >= most_iterations) return end(LIMIT);
      FOR_MINE(i) r[i] = as<T>(Scalar(real(r[i]) / left, imag(r[i]) / left)), d[i] = 0;
      const double before = left, aim = fmin(fmax(target / left, s.epsilon), 0.5);
      const Outcome outcome = METHOD == REFINE ? refine() : METHOD == BICGSTAB ? bicgstab(aim, s.divtol) : gmres(aim);
      int lost = 0;
      FOR_MINE(i) trial[i] = x[i] + scalar(left) * d[i], lost |= !is_finite(trial[i]);
      const double next = team_max<THREADS>(lost) ? __int_as_float(MAX_INT) : residual(trial, b);
      if (next < left) {
        left = next;
        FOR_MINE(i) x[i] = trial[i];
      }
      if (left <= target || left < LEAST_GAIN * before) continue;
      if (outcome != CONVERGED) return end(outcome);
      return end(!is_finite(next) ? NOT_FINITE : iterations >= most_iterations ? LIMIT : STALLED);
    }
    return end(CONVERGED);
  }
};

// WORK elements hold the vectors, and STAGED the values; each is in shared memory if it fits.
TEAM_KERNEL(1)
iterate(Blocks a, Settings settings, const T* factors, const int* steps, const int* faults, T* spilled, T* x,
        const T* b, Status* statuses) {
  alignas(16) __shared__ T shared[SHARED];
  for (i64 k = blockIdx.x; k < a.count; k += gridDim.x) {
    System s;
    s.a = a, s.values = a.values + k * a.entries, s.factors = factors + k * N * N, s.steps = steps + k * N;
    s.work = WORK_IS_SHARED ? shared : spilled + blockIdx.x * WORK;
    s.iterations = 0, s.most_iterations = settings.most_iterations;
    meet<THREADS>();
    if constexpr (ROWS_IN_REGISTERS) {
      a.stage<1, THREADS>(shared, k);
      meet<THREADS>();
      a.spread(s.row, shared, threadIdx.x, threadIdx.x < N);
      meet<THREADS>();
    } else if constexpr (STAGED > 0) {
      T* staged = shared + SHARED - STAGED;
      _Pragma("unroll 8") for (int at = threadIdx.x; at < STAGED; at += THREADS) staged[at] = streaming(s.values + at);
      s.values = staged;
      meet<THREADS>();
    }
    if (settings.guess) FOR_MINE(i) s.vector(X)[i] = x[k * N + i];
    const bool has_preconditioner =
        PRECONDITIONER == JACOBI ? s.invert_diagonal() : PRECONDITIONER == NONE || !faults[k];
    const Status status = s.solve(settings, b + k * N, has_preconditioner);
    FOR_MINE(i) x[k * N + i] = s.vector(X)[i];
    if (threadIdx.x == 0) statuses[k] = status;
  }
}
