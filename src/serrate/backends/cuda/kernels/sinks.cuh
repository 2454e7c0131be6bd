// What a block does before and after its stretch of a loop, for the sinks that combine positions.
// Every thread of the block must call each of these. A Sum is f64, or u64 for all integers, whose
// sums have the same bits signed or not.

template <class Sum> struct Sums {
  Sum so_far, total;
};

// The sum of a value over the threads up to this one, and over the whole block.
template <class Sum> DEVICE Sums<Sum> block_sums(Sum value) {
  __shared__ Sum warp_totals[BLOCK / WARP];
  for (int distance = 1; distance < WARP; distance *= 2) {
    const Sum earlier = from_lane(value, (lane() + WARP - distance) % WARP);
    if (lane() >= distance) value += earlier;
  }
  const int own_warp = threadIdx.x / WARP;
  if (lane() == WARP - 1) warp_totals[own_warp] = value;
  __syncthreads();
  Sum total = 0;
  for (int warp = 0; warp < BLOCK / WARP; ++warp) {
    if (warp == own_warp) value += total;
    total += warp_totals[warp];
  }
  __syncthreads();
  return {value, total};
}

// Totals

template <class Sum> DEVICE void add_total(Sum* place, Sum own, bool is_wanted = true) {
  const Sum total = block_sums(own).total;
  if (threadIdx.x == 0 && is_wanted && total != 0) atomicAdd(place, total);
}

// Histograms. A block fills a private copy in shared memory, and adds that to the real one.

DEVICE void clear_bins(u64* words, int count) {
  for (int word = threadIdx.x; word < count; word += BLOCK) words[word] = 0;
  __syncthreads();
}

// Where all weights are the same, the private bins only count, which the hardware does faster.
template <class Sum, class Own> DEVICE void add_bins(Sum* bins, Own* own, int count, Sum factor) {
  __syncthreads();
  for (int bin = threadIdx.x; bin < count; bin += BLOCK)
    if (own[bin] != 0) atomicAdd(&bins[bin], (Sum)own[bin] * factor);
}

// Running sums, in one launch. A block must wait for the totals of the stretches before its own.
// Stretches are dealt out in the order in which blocks start, so those are sure to be running.

DEVICE i64 take_turn(u64* turns) {
  __shared__ i64 turn;
  if (threadIdx.x == 0) turn = atomicAdd(turns, (u64)1);
  __syncthreads();
  return turn;
}

// A total is posted as two halves. Each word says by its own top bit that it is there, so the
// order in which other blocks see the two writes does not matter.
DEVICE u64 sum_before(volatile u64* posts, i64 turn, u64 own) {
  constexpr u64 POSTED = 1ULL << 63, HALF = 0xffffffffULL;
  const u64 total = block_sums(own).total;
  if (threadIdx.x < 2) posts[2 * turn + threadIdx.x] = POSTED | (total >> 32 * threadIdx.x & HALF);
  u64 earlier = 0;
  for (i64 post = threadIdx.x; post < 2 * turn; post += BLOCK) {
    u64 word;
    do word = posts[post];
    while (!word);
    earlier += (word & HALF) << 32 * (post % 2);
  }
  return block_sums(earlier).total;
}

// Call `use` with each position of a stretch, its value, and the sum up to and including it.
template <class T, class Use> DEVICE void scan(const T* values, Span stretch, u64 carry, Use use) {
  constexpr int ITEMS = 4;
  PLAIN_LOOP(i64 first = stretch.start; first < stretch.stop; first += BLOCK * ITEMS) {
    const i64 start = first + threadIdx.x * ITEMS;
    u64 items[ITEMS], own = 0;
    for (int k = 0; k < ITEMS; ++k) {
      items[k] = start + k < stretch.stop ? values[start + k] : 0;
      own += items[k];
    }
    const Sums<u64> sums = block_sums(own);
    u64 sum = carry + sums.so_far - own;
    for (int k = 0; k < ITEMS; ++k)
      if (start + k < stretch.stop) use(start + k, items[k], sum += items[k]);
    carry += sums.total;
  }
}

// The loop has left each value one place on, where its running sum now replaces it.
DEVICE void finish_running_sum(u64* out, Span stretch, u64* posts, i64 turn, u64 own) {
  if (turn == 0 && threadIdx.x == 0) out[0] = 0;
  const u64 carry = sum_before(posts, turn, own);
  scan(out + 1, stretch, carry, [&](i64 i, u64, u64 sum) { out[i + 1] = sum; });
}

DEVICE void finish_emit(Buffer<i64> out, const bool* mask, Span stretch, u64* posts, i64 turn,
                        u64 own) {
  scan(mask, stretch, sum_before(posts, turn, own), [&](i64 i, u64 is_kept, u64 count) {
    if (is_kept && inside(count - 1, out.length)) out[count - 1] = i;
  });
}
