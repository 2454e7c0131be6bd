// What NVRTC predefines and Serrate's kernels use, for a host compiler. There are no includes,
// both for speed and so that a kernel which needs one fails here too.

#define __device__
#define __global__
#define __noinline__
#define __launch_bounds__(threads)
#define __shared__ static  // Blocks that run together each have their own copy of the library.
#define memcpy __builtin_memcpy

#define UNARY_MATH(name) float name##f(float); double name(double);
#define BINARY_MATH(name) float name##f(float, float); double name(double, double);

extern "C" {
struct Dimensions { unsigned x; };
extern __thread Dimensions threadIdx, blockIdx, gridDim;

void __syncthreads();
unsigned __ballot_sync(unsigned mask, int predicate);
unsigned long long __shfl_sync(unsigned mask, unsigned long long value, int lane);

UNARY_MATH(floor) UNARY_MATH(ceil) UNARY_MATH(trunc) UNARY_MATH(rint) UNARY_MATH(fabs)
UNARY_MATH(sqrt) UNARY_MATH(cbrt) UNARY_MATH(exp) UNARY_MATH(exp2) UNARY_MATH(expm1)
UNARY_MATH(log) UNARY_MATH(log2) UNARY_MATH(log10) UNARY_MATH(log1p)
UNARY_MATH(sin) UNARY_MATH(cos) UNARY_MATH(tan) UNARY_MATH(sinh) UNARY_MATH(cosh) UNARY_MATH(tanh)
UNARY_MATH(asin) UNARY_MATH(acos) UNARY_MATH(atan)
UNARY_MATH(asinh) UNARY_MATH(acosh) UNARY_MATH(atanh)
BINARY_MATH(atan2) BINARY_MATH(hypot) BINARY_MATH(copysign) BINARY_MATH(fmod) BINARY_MATH(pow)
}

inline int __ffs(int bits) { return __builtin_ffs(bits); }

// As in CUDA, these have few types, and order nothing else.
template <class T, class Change> inline T atomically(T* place, Change change) {
  T old, changed;
  __atomic_load(place, &old, __ATOMIC_RELAXED);
  do changed = change(old);
  while (!__atomic_compare_exchange(place, &old, &changed, 0, __ATOMIC_RELAXED, __ATOMIC_RELAXED));
  return old;
}
#define ATOMIC(name, T, result) \
  inline T name(T* place, T value) { return atomically(place, [&](T old) { return result; }); }
ATOMIC(atomicAdd, double, old + value)
ATOMIC(atomicAdd, unsigned, old + value)
ATOMIC(atomicAdd, unsigned long long, old + value)
ATOMIC(atomicMax, unsigned long long, old > value ? old : value)
