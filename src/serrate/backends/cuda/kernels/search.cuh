// Searching sorted buffers.

// The first position from low to high at which a predicate is false.
template <class Predicate> DEVICE i64 bisect(i64 low, i64 high, Predicate holds) {
  while (low < high) {
    const i64 middle = low + (high - low) / 2;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

template <bool right, class T> DEVICE i64 search(const T* table, i64 length, T x) {
  const auto less = [](T a, T b) { return a < b || (b != b && a == a); };
  return bisect(0, length, [&](i64 k) { return right ? !less(x, table[k]) : less(table[k], x); });
}

// The list that holds an item. From a list that is known to be `near`, the jumps double, so the
// time depends on the distance and not on the number of lists. With none, `near` is -1.
__device__ __noinline__ inline i64 find_segment(const i64* offsets, i64 length, i64 item, i64 near) {
  i64 low = 0, high = length, step = 1;
  if (inside(near, length) && offsets[near] <= item) {
    for (low = near; low + step < length && offsets[low + step] <= item; step *= 2) low += step;
    high = smaller(low + step, length);
  } else if (inside(near, length)) {
    for (high = near; high - step > 0 && offsets[high - step] > item; step *= 2) high -= step;
    low = larger(high - step, 0);
  }
  return bisect(low + 1, high, [&](i64 k) { return offsets[k] <= item; }) - 1;
}

// A thread mostly asks about the list that it last found, or one close by, so it keeps that.
DEVICE i64 segment_of(const i64* offsets, i64 length, i64 item, i64& last) {
  const bool is_known = last >= 0 && last + 1 < length;
  const bool is_same = is_known && offsets[last] <= item && item < offsets[last + 1];
  return is_same ? last : last = find_segment(offsets, length, item, last);
}
