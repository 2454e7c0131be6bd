// Inner loops: reducing each position's list, whatever its length.

// A reducer's state is a value, and for the best item also its position, so that the first of
// equals wins in whatever order states are merged.
template <class S> struct State {
  S value;
  i64 position;
};

constexpr i64 NOWHERE = 0x7fffffffffffffffLL;

template <class S, bool product> struct Arithmetic {
  typedef S Value;
  static constexpr bool has_position = false;
  DEVICE static State<S> item(S value, i64, Span) { return {value, 0}; }
  DEVICE static State<S> merge(State<S> a, State<S> b) {
    return {product ? map_multiply(a.value, b.value) : map_add(a.value, b.value), 0};
  }
  DEVICE static S result(State<S> state, Span) { return state.value; }
};

template <class T, bool largest> struct Best {
  typedef T Value;
  static constexpr bool has_position = true;
  DEVICE static State<T> item(T value, i64 position, Span) { return {value, position}; }
  DEVICE static State<T> merge(State<T> a, State<T> b) {
    const bool better = largest ? b.value > a.value : b.value < a.value;
    return better || (b.value == a.value && b.position < a.position) ? b : a;
  }
  DEVICE static T result(State<T> state, Span) { return state.value; }
};

template <class T, bool largest> struct PositionOfBest : Best<T, largest> {
  // Nothing beats a NaN that comes first, so it counts as the best possible value.
  DEVICE static State<T> item(T value, i64 position, Span list) {
    if constexpr (is_float<T>) {
      const T infinity = (T)bitcast<f32>(0x7f800000u);
      if (value != value && position == list.start) value = largest ? infinity : -infinity;
    }
    return {value, position};
  }
  DEVICE static i64 result(State<T> state, Span list) {
    return list.size() ? state.position - list.start : -1;
  }
};

// A warp goes through its lists in rounds. In the first, each lane has its own list if that is
// short, and takes the items in order. In each later one, the lanes share one of the long lists.
struct Lists {
  const Span own;
  const i64 own_position;
  u32 long_lists;
  int owner = -1;
  Span list;
  i64 position;

  DEVICE Lists(Span own, i64 position, i64 longest_short)
      : own(own), own_position(position), list(own), position(position) {
    const bool is_long = own.size() > longest_short;
    long_lists = __ballot_sync(ALL_LANES, is_long);
    if (is_long) list.stop = list.start;
  }

  DEVICE i64 first() const { return list.start + (owner < 0 ? 0 : lane()); }
  DEVICE int step() const { return owner < 0 ? 1 : WARP; }

  // Give a round's state to the lane whose list it was.
  template <class R, class S> DEVICE void keep(State<S>& kept, State<S> state) const {
    for (int distance = owner < 0 ? 0 : WARP / 2; distance; distance /= 2) {
      const int other = lane() ^ distance;
      const i64 place = R::has_position ? from_lane(state.position, other) : 0;
      state = R::merge(state, {from_lane(state.value, other), place});
    }
    if (owner < 0 || owner == lane()) kept = state;
  }

  DEVICE bool next() {
    if (!long_lists) return false;
    owner = __ffs(long_lists) - 1;
    long_lists &= long_lists - 1;
    list = {from_lane(own.start, owner), from_lane(own.stop, owner)};
    position = from_lane(own_position, owner);
    return true;
  }
};

// Where a block has few lists, each is probably long, so they are dealt out across its warps.
DEVICE int place_in_block(Span stretch) {
  return stretch.size() < BLOCK ? lane() * (BLOCK / WARP) + threadIdx.x / WARP : threadIdx.x;
}
