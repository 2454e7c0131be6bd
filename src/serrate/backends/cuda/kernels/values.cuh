// How kernels see their arguments. Each is passed as two words: a pointer and an integer.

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
DEVICE i64 clamp(i64 x, i64 low, i64 high) { return x < low ? low : smaller(x, high); }

template <class T> struct Buffer {
  void* data;
  i64 length;
  DEVICE T& operator[](i64 i) const { return ((T*)data)[i]; }
  DEVICE T get(i64 i, T fill = 0) const { return inside(i, length) ? (*this)[i] : fill; }
};

// A scalar is in device memory if a kernel made it. One that the host knows comes as its bits.
template <class T> struct Scalar {
  void* data;
  i64 bits;
  DEVICE T value() const { return data ? *(T*)data : bitcast<T>(bits); }
  DEVICE T operator[](i64) const { return value(); }
};

DEVICE i64 thread_number() { return (i64)blockIdx.x * BLOCK + threadIdx.x; }
DEVICE i64 thread_count() { return (i64)gridDim.x * BLOCK; }
// A thread seldom goes round twice, so unrolling would only cost compile time and registers.
#define FOR_EACH(i, count) \
  _Pragma("unroll 1") for (i64 i = thread_number(); i < (count); i += thread_count())
