enum Measure { LARGEST, SUM, SUM_OF_MODULI, L1 };

KERNEL measure_rows(ROWS, const T* __restrict__ values, int measure, double weight, T* d) {
  FOR_EACH_TEAM(team) {
    T sum = 0, diagonal = 0;
    double largest = 0, others = 0;
    FOR_ENTRIES(k, team) {
      const double size = modulus(values[k]);
      sum += values[k], largest = fmax(largest, size);
      if (index[k] == team.row) {
        diagonal = values[k];
      } else {
        others += size;
      }
    }
    sum = team.sum(sum), diagonal = team.sum(diagonal), largest = team.largest(largest), others = team.sum(others);
    if (!team.leads) continue;
    if (measure == LARGEST) d[team.row] = as<T>(largest);
    if (measure == SUM) d[team.row] = sum;
    if (measure == SUM_OF_MODULI) d[team.row] = as<T>(modulus(diagonal) + others);
    if (measure == L1) d[team.row] = as<T>((modulus(diagonal) + weight * others) * (real(diagonal) < 0 ? -1 : 1));
  }
}
