// The primitives that the loop IR cannot express. None may leave its buffers, whatever its offsets
// and indexes hold.

template <class T> DEVICE void copy(Buffer<T> out, Buffer<T> values) {
  const Span stretch = stretch_of(blockIdx.x, smaller(out.length, values.length));
  FOR_EACH(i, stretch) out[i] = values[i];
}

template <class T> DEVICE void scatter(Buffer<T> out, Buffer<i64> index, Buffer<T> values) {
  const Span stretch = stretch_of(blockIdx.x, smaller(index.length, values.length));
  FOR_EACH(i, stretch)
    if (inside(index[i], out.length)) out[index[i]] = values[i];
}

// One round of a merge sort, with a thread for each item. A segment is cut into sorted runs of
// `width`, and an item finds its place among `ways` of them by searching each. The first round has
// runs of one, and finishes every short segment. It also finds the `longest`, so that needless
// rounds end at once.
template <class T, bool descending>
DEVICE void merge_runs(Buffer<i64> out, Buffer<T> values, Buffer<i64> offsets, Buffer<i64> runs,
                       Buffer<i64> merged, u64* longest, i64 width, i64 ways) {
  const i64 reach = width * ways;
  if (width > 1 && *longest <= (u64)width) return;
  const auto source = [&](i64 i) { return width == 1 ? i : runs[i]; };
  const auto before = [](T a, T b) { return (descending ? a > b : a < b) || (a != a && b == b); };

  const Span stretch = stretch_of(blockIdx.x, out.length);
  i64 last = -1;
  FOR_EACH(i, stretch) {
    const i64 segment = segment_of(offsets.data, offsets.length, i, last);
    const Span span = span_within(offsets.get(segment), offsets.get(segment + 1), out.length);
    if (!inside(i - span.start, span.size()) || (width > 1 && span.size() <= width)) continue;
    const bool is_last = span.size() <= reach;
    if (width == 1 && i == span.start && !is_last) atomicMax(longest, (u64)span.size());

    const i64 first = is_last ? span.start : i - (i - span.start) % reach;
    const i64 end = smaller(first + reach, span.stop), item = source(i);
    const T key = values.get(item);
    i64 place = first;
    for (i64 start = first; start < end; start += width) {
      const i64 stop = smaller(start + width, end);
      place += (inside(i - start, width) ? i : bisect(start, stop, [&](i64 k) {
        const T other = values.get(source(k));
        return start < i ? !before(key, other) : before(other, key);
      })) - start;
    }
    (is_last ? out : merged)[place] = item;
  }
}
