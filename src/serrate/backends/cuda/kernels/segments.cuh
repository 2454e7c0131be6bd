// Reducing and sorting segments of any length, without the host having to know the lengths.

// A reducer's state is a value, and for the best item also its position, so that the first of
// equals wins in whatever order states are merged.

template <class S> struct State {
  S value;
  i64 position;
};

template <class S, bool product> struct Arithmetic {
  typedef S Value;
  typedef S Result;
  DEVICE static State<S> merge(State<S> a, State<S> b) {
    return {product ? map_multiply(a.value, b.value) : map_add(a.value, b.value), 0};
  }
  template <class T> DEVICE static S result(State<S> state, Buffer<T>, Span) { return state.value; }
};

template <class T, bool largest> struct Best {
  typedef T Value;
  typedef T Result;
  DEVICE static State<T> merge(State<T> a, State<T> b) {
    const bool better = largest ? b.value > a.value : b.value < a.value;
    return better || (b.value == a.value && b.position < a.position) ? b : a;
  }
  DEVICE static T result(State<T> state, Buffer<T>, Span) { return state.value; }
};

template <class T, bool largest> struct PositionOfBest : Best<T, largest> {
  typedef i64 Result;
  DEVICE static i64 result(State<T> state, Buffer<T> values, Span span) {
    if (span.size() == 0) return -1;
    return state.position < 0 || map_isnan(values[span.start]) ? 0 : state.position - span.start;
  }
};

template <class R, class S, class T>
DEVICE State<S> merge_items(State<S> state, Buffer<T> values, i64 start, i64 stop, int step) {
  for (i64 i = start; i < stop; i += step) state = R::merge(state, {(S)values[i], i});
  return state;
}

template <class R, class S> DEVICE State<S> merge_lanes(State<S> state) {
  for (int distance = WARP / 2; distance; distance /= 2) {
    const int other = lane() ^ distance;
    state = R::merge(state, {from_lane(state.value, other), from_lane(state.position, other)});
  }
  return state;
}

// A warp for each whole page of items that lies within one segment. A state takes two words.
template <class R, class T, class S = typename R::Value>
DEVICE void reduce_pages(Buffer<State<S>> pages, Buffer<T> values, Buffer<i64> offsets,
                         Scalar<S> identity) {
  for (i64 page = thread_number() / WARP; page < pages.length / 2; page += thread_count() / WARP) {
    const i64 start = page * PAGE, stop = start + PAGE;
    State<S> state = {identity.value(), -1};
    if (offsets.get(segment_of(offsets, start) + 1) >= stop)
      state = merge_lanes<R>(merge_items<R>(state, values, start + lane(), stop, WARP));
    if (lane() == 0) pages[page] = state;
  }
}

// A warp takes a `batch` of segments. Each lane reduces its own if that is short, in order. The
// lanes then share each long one, and take its whole pages ready-made.
template <class R, class T, class S = typename R::Value>
DEVICE void reduce(Buffer<typename R::Result> out, Buffer<T> values, Buffer<i64> offsets,
                   Scalar<S> identity, Buffer<State<S>> pages, Scalar<i64> batch) {
  const State<S> empty = {identity.value(), -1};
  const i64 size = batch.value(), step = thread_count() / WARP * size;
  for (i64 first = thread_number() / WARP * size; first < out.length; first += step) {
    const i64 segment = first + lane();
    const bool active = lane() < size && segment < out.length;
    const Span own = active ? span_of(offsets, segment, values.length) : Span{0, 0};
    const bool is_long = own.size() > SHORT;
    State<S> state = is_long ? empty : merge_items<R>(empty, values, own.start, own.stop, 1);

    for (u32 owners = __ballot_sync(ALL_LANES, is_long); owners; owners &= owners - 1) {
      const int owner = __ffs(owners) - 1;
      const i64 start = from_lane(own.start, owner), stop = from_lane(own.stop, owner);
      const i64 low = (start + PAGE - 1) / PAGE, high = smaller(stop / PAGE, pages.length / 2);
      const i64 head = low < high ? low * PAGE : stop, tail = low < high ? high * PAGE : stop;
      State<S> part = merge_items<R>(empty, values, start + lane(), head, WARP);
      for (i64 page = low + lane(); page < high; page += WARP) part = R::merge(part, pages[page]);
      part = merge_lanes<R>(merge_items<R>(part, values, tail + lane(), stop, WARP));
      if (lane() == owner) state = part;
    }
    if (active) out[segment] = R::result(state, values, own);
  }
}

// One pass of a merge sort, a thread an item. A segment is cut into sorted runs of `width`, and an
// item finds its place among `ways` of them by searching each. The first pass has runs of one, and
// finishes every short segment; it also finds the `longest`, so that needless passes end at once.
template <class T, bool descending>
DEVICE void merge_runs(Buffer<i64> out, Buffer<T> values, Buffer<i64> offsets, Buffer<i64> runs,
                       Buffer<i64> merged, Buffer<u64> longest, Scalar<i64> run_width,
                       Scalar<i64> run_count) {
  const i64 width = run_width.value(), reach = width * run_count.value();
  if (width > 1 && longest[0] <= (u64)width) return;
  const auto source = [&](i64 i) { return width == 1 ? i : runs[i]; };
  const auto before = [](T a, T b) { return (descending ? a > b : a < b) || (a != a && b == b); };

  FOR_EACH(i, out.length) {
    const Span span = span_of(offsets, segment_of(offsets, i), out.length);
    if (!inside(i - span.start, span.size()) || (width > 1 && span.size() <= width)) continue;
    const bool is_last = span.size() <= reach;
    if (width == 1 && i == span.start && !is_last) atomicMax(&longest[0], (u64)span.size());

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
