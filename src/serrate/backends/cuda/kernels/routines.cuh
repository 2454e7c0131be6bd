// The primitives that are not elementwise. Kernels run on after a failed check, so none of them
// may leave its buffers whatever its offsets and indexes hold.

constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE int lane() { return threadIdx.x % WARP; }

template <class T> DEVICE T from_lane(T value, int source) {
  return bitcast<T>(__shfl_sync(ALL_LANES, bitcast<u64>(value), source));
}

// The first position from low to high at which a predicate is false.
template <class Predicate> DEVICE i64 bisect(i64 low, i64 high, Predicate holds) {
  while (low < high) {
    const i64 middle = low + (high - low) / 2;
    if (holds(middle)) low = middle + 1;
    else high = middle;
  }
  return low;
}

struct Span {
  i64 start, stop;
  DEVICE i64 size() const { return stop - start; }
};

DEVICE i64 segment_of(Buffer<i64> offsets, i64 item) {
  return bisect(1, offsets.length, [&](i64 k) { return offsets[k] <= item; }) - 1;
}

DEVICE Span span_of(Buffer<i64> offsets, i64 segment, i64 items) {
  const i64 start = clamp(offsets.get(segment), 0, items);
  return {start, clamp(offsets.get(segment + 1), start, items)};
}

// Moving data

template <class T> DEVICE void copy(Buffer<T> out, Buffer<T> values, Scalar<i64> start) {
  const i64 first = start.value();
  FOR_EACH(i, smaller(values.length, out.length - first)) out[first + i] = values[i];
}

template <class T> DEVICE void scatter(Buffer<T> out, Buffer<i64> index, Buffer<T> values) {
  FOR_EACH(i, smaller(index.length, values.length))
    if (inside(index[i], out.length)) out[index[i]] = values[i];
}

DEVICE void expand(Buffer<i64> out, Buffer<i64> offsets) {
  FOR_EACH(i, out.length) out[i] = segment_of(offsets, i);
}

template <class T, bool right>
DEVICE void searchsorted(Buffer<i64> out, Buffer<T> table, Buffer<T> values) {
  const auto less = [](T a, T b) { return a < b || (b != b && a == a); };
  FOR_EACH(i, smaller(out.length, values.length)) {
    const T x = values[i];
    out[i] = bisect(0, table.length, [&](i64 k) {
      return right ? !less(x, table[k]) : less(table[k], x);
    });
  }
}

// Running sums of integers. Each block has one stretch of the items: a first kernel sums the
// stretches, and a second starts each from the sum of those before it.

struct Sums {
  u64 so_far, total;
};

DEVICE Sums block_sums(u64 value) {
  __shared__ u64 warp_totals[BLOCK / WARP];
  for (int distance = 1; distance < WARP; distance *= 2) {
    const u64 earlier = from_lane(value, (lane() + WARP - distance) % WARP);
    if (lane() >= distance) value += earlier;
  }
  const int own_warp = threadIdx.x / WARP;
  if (lane() == WARP - 1) warp_totals[own_warp] = value;
  __syncthreads();
  u64 total = 0;
  for (int warp = 0; warp < BLOCK / WARP; ++warp) {
    if (warp == own_warp) value += total;
    total += warp_totals[warp];
  }
  __syncthreads();
  return {value, total};
}

DEVICE Span own_stretch(i64 items) {
  const i64 size = (items + gridDim.x - 1) / gridDim.x, start = smaller(blockIdx.x * size, items);
  return {start, smaller(start + size, items)};
}

template <class T> DEVICE u64 block_total(Buffer<T> values, Span span) {
  u64 sum = 0;
  for (i64 i = span.start + threadIdx.x; i < span.stop; i += BLOCK) sum += (u64)values[i];
  return block_sums(sum).total;
}

template <class T> DEVICE void sum_stretches(Buffer<u64> totals, Buffer<T> values) {
  const u64 total = block_total(values, own_stretch(values.length));
  if (threadIdx.x == 0) totals[blockIdx.x] = total;
}

// With `positions`, the values are a mask, and the sums say where each true item's position goes.
template <class T, bool positions>
DEVICE void scan(Buffer<u64> out, Buffer<T> values, Buffer<u64> totals) {
  const Span span = own_stretch(values.length);
  u64 carry = blockIdx.x ? block_total(totals, {0, blockIdx.x}) : 0;
  if (!positions && thread_number() == 0 && out.length) out[0] = 0;
  for (i64 first = span.start; first < span.stop; first += BLOCK) {
    const i64 i = first + threadIdx.x;
    const u64 value = i < span.stop ? (u64)values[i] : 0;
    const Sums sums = block_sums(value);
    const u64 sum = carry + sums.so_far;
    if (positions && value && inside(sum - 1, out.length)) out[sum - 1] = i;
    if (!positions && i < span.stop && i + 1 < out.length) out[i + 1] = sum;
    carry += sums.total;
  }
}

// Histograms. Sum is f64, or u64 for all integers, whose sums have the same bits signed or not.

template <class Sum, class Index, class Weights>
DEVICE void add_at(Buffer<Sum> sums, Index index, Weights weights, Scalar<i64> count) {
  __shared__ Sum own[SHARED_BINS];
  const bool fits = sums.length <= SHARED_BINS;
  const i64 own_bins = fits ? sums.length : 0, items = count.value();
  for (i64 bin = threadIdx.x; bin < own_bins; bin += BLOCK) own[bin] = 0;
  __syncthreads();

  // A thread holds on to a sum until its bin changes, or all would fight for a total's one bin.
  i64 held_bin = -1;
  Sum held = 0;
  const auto deposit = [&] {
    if (!inside(held_bin, sums.length)) return;
    if (fits) atomicAdd(&own[held_bin], held);
    else atomicAdd(&sums[held_bin], held);
  };
  FOR_EACH(i, items) {
    if (index[i] != held_bin) {
      deposit();
      held_bin = index[i], held = 0;
    }
    held += (Sum)weights[i];
  }
  deposit();
  __syncthreads();
  for (i64 bin = threadIdx.x; bin < own_bins; bin += BLOCK)
    if (own[bin] != 0) atomicAdd(&sums[bin], own[bin]);
}
