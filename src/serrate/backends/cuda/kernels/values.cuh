// Types, and what every kernel needs to find its arguments and its share of the work.

#define DEVICE __device__ inline

typedef signed char i8;
typedef short i16;
typedef int i32;
typedef long long i64;
typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;
typedef float f32;
typedef double f64;

template <class T> constexpr bool is_float = false;
template <> constexpr bool is_float<f32> = true;
template <> constexpr bool is_float<f64> = true;
template <class T> constexpr bool is_signed = T(-1) < T(0);

template <class To, class From> DEVICE To bitcast(From value) {
  To result = 0;
  memcpy(&result, &value, sizeof(To) < sizeof(From) ? sizeof(To) : sizeof(From));
  return result;
}

// Unsigned, a negative index is a huge one: one comparison covers both ends.
DEVICE bool inside(i64 index, i64 length) { return (u64)index < (u64)length; }
DEVICE i64 smaller(i64 a, i64 b) { return a < b ? a : b; }
DEVICE i64 larger(i64 a, i64 b) { return a > b ? a : b; }
DEVICE i64 clamp(i64 x, i64 low, i64 high) { return x < low ? low : smaller(x, high); }

template <int count> struct Words {
  i64 words[count];
};

template <class T> struct Buffer {
  T* data;
  i64 length;
  DEVICE T& operator[](i64 i) const { return data[i]; }
  DEVICE T get(i64 i) const { return inside(i, length) ? data[i] : T(0); }
};

struct Span {
  i64 start, stop;
  DEVICE i64 size() const { return stop - start; }
};

// Damaged offsets may hold anything, and must not lead outside the items.
DEVICE Span span_within(i64 start, i64 stop, i64 items) {
  start = clamp(start, 0, items);
  return {start, clamp(stop, start, items)};
}

// The host does not wait between launches, so each one leaves a status for the next. A kernel runs
// only if all before it did well, and its lengths fit the memory that was set aside for them.
// Every thread of the grid gets the same answer.
DEVICE bool proceeds(u64* status, bool fits) {
  const bool is_sound = status[-1] == 0;
  if (is_sound && fits) return true;
  if (blockIdx.x == 0 && threadIdx.x == 0) *status = STOPPED;
  return false;
}

DEVICE void fail(u64* status) { atomicMax(status, (u64)FAILED); }

// Each block works through one stretch of the positions.
DEVICE Span stretch_of(i64 block, i64 positions) {
  i64 size = (positions + gridDim.x - 1) / gridDim.x;
  if (size > BLOCK) size = (size + WARP - 1) / WARP * WARP;
  const i64 start = smaller(block * size, positions);
  return {start, smaller(start + size, positions)};
}

// Unrolling would cost compile time and registers, and other warps already hide the latency.
#define PLAIN_LOOP _Pragma("unroll 1") for
#define FOR_EACH(i, stretch) \
  PLAIN_LOOP(i64 i = (stretch).start + threadIdx.x; i < (stretch).stop; i += BLOCK)

constexpr u32 ALL_LANES = 0xffffffffu;

DEVICE int lane() { return threadIdx.x % WARP; }

template <class T> DEVICE T from_lane(T value, int source) {
  return bitcast<T>(__shfl_sync(ALL_LANES, bitcast<u64>(value), source));
}
