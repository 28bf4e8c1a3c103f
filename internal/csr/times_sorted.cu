// The terms of a product a·b, in the order of a's entries.

KERNEL count_terms(int entries, const int* a_index, const int* b_start, int* terms) {
  FOR_EACH(k, entries) terms[k] = b_start[a_index[k] + 1] - b_start[a_index[k]];
}

// first_term is what count_terms left, scanned.
KERNEL list_terms(int terms, int rows, int entries, const int* first_term, const int* a_start, const int* a_index,
                  const T* a_values, const int* b_start, const int* b_index, const T* b_values, int* row, int* column,
                  T* value) {
  FOR_EACH(t, terms) {
    const int ka = row_of(first_term, entries, t), kb = b_start[a_index[ka]] + int(t) - first_term[ka];
    row[t] = row_of(a_start, rows, ka), column[t] = b_index[kb], value[t] = a_values[ka] * b_values[kb];
  }
}
