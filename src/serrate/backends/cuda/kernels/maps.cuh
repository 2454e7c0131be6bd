// The elementwise functions, each as serrate.ir.functions defines it.

// Signed overflow is undefined in C, so integers do their arithmetic unsigned.
template <class T> DEVICE auto wrapping(T x) {
  if constexpr (is_float<T>) return x;
  else if constexpr (sizeof(T) == 8) return (u64)x;
  else return (u32)x;
}

template <class To, class From> DEVICE To cast(From x) {
  if constexpr (!is_float<From> || is_float<To>) return (To)x;
  else if constexpr (To(2) == To(1)) return x != 0;
  else {
    const f64 wide = x, limit = 9223372036854775808.0;
    if (sizeof(To) == 8 && !is_signed<To> && wide >= limit && wide < 2 * limit) return (To)wide;
    return (To)(i64)(fabs(wide) < limit ? wide : -limit);
  }
}

#define UNARY(name) template <class T> DEVICE auto map_##name(T x)
#define BINARY(name) template <class T> DEVICE auto map_##name(T x, T y)
#define LIBRARY_UNARY(name, c) \
  UNARY(name) { \
    if constexpr (!is_float<T>) return x; \
    else if constexpr (sizeof(T) == 4) return c##f(x); \
    else return c(x); \
  }
#define LIBRARY_BINARY(name, c) \
  BINARY(name) { \
    if constexpr (sizeof(T) == 4) return c##f(x, y); \
    else return c(x, y); \
  }

LIBRARY_UNARY(floor, floor)
LIBRARY_UNARY(ceil, ceil)
LIBRARY_UNARY(trunc, trunc)
LIBRARY_UNARY(rint, rint)
LIBRARY_UNARY(fabs, fabs)
LIBRARY_UNARY(sqrt, sqrt)
LIBRARY_UNARY(cbrt, cbrt)
LIBRARY_UNARY(exp, exp)
LIBRARY_UNARY(exp2, exp2)
LIBRARY_UNARY(expm1, expm1)
LIBRARY_UNARY(log, log)
LIBRARY_UNARY(log2, log2)
LIBRARY_UNARY(log10, log10)
LIBRARY_UNARY(log1p, log1p)
LIBRARY_UNARY(sin, sin)
LIBRARY_UNARY(cos, cos)
LIBRARY_UNARY(tan, tan)
LIBRARY_UNARY(sinh, sinh)
LIBRARY_UNARY(cosh, cosh)
LIBRARY_UNARY(tanh, tanh)
LIBRARY_UNARY(arcsin, asin)
LIBRARY_UNARY(arccos, acos)
LIBRARY_UNARY(arctan, atan)
LIBRARY_UNARY(arcsinh, asinh)
LIBRARY_UNARY(arccosh, acosh)
LIBRARY_UNARY(arctanh, atanh)
LIBRARY_BINARY(arctan2, atan2)
LIBRARY_BINARY(hypot, hypot)
LIBRARY_BINARY(copysign, copysign)
LIBRARY_BINARY(fmod, fmod)
LIBRARY_BINARY(float_power, pow)

BINARY(add) { return T(wrapping(x) + wrapping(y)); }
BINARY(subtract) { return T(wrapping(x) - wrapping(y)); }
BINARY(multiply) { return T(wrapping(x) * wrapping(y)); }
BINARY(divide) { return x / y; }
UNARY(negative) { return T(-wrapping(x)); }
UNARY(positive) { return x; }
UNARY(square) { return map_multiply(x, x); }
UNARY(reciprocal) { return 1 / x; }
UNARY(sign) { return x > T(0) ? T(1) : x < T(0) ? T(-1) : x == T(0) ? T(0) : x; }
UNARY(signbit) { return bool(bitcast<u64>(x) >> (8 * sizeof(T) - 1)); }
UNARY(absolute) {
  if constexpr (is_float<T>) return map_fabs(x);
  else if constexpr (is_signed<T>) return x < 0 ? map_negative(x) : x;
  else return x;
}

// Whether a truncating division left a remainder of the wrong sign.
template <class T> DEVICE bool rounded_up(T rest, T y) {
  if constexpr (is_signed<T>) return rest != 0 && (rest < 0) != (y < 0);
  else return false;
}

BINARY(remainder) {
  T rest;
  if constexpr (is_float<T>) {
    rest = map_fmod(x, y);
    if (rest == 0) rest = map_copysign(T(0), y);
  } else {
    rest = y == 0 || (is_signed<T> && y == T(-1)) ? 0 : x % y;
  }
  return rounded_up(rest, y) ? T(rest + y) : rest;
}

BINARY(floor_divide) {
  if constexpr (is_float<T>) {
    if (y == 0) return x / y;
    const T rest = map_fmod(x, y), quotient = (x - rest) / y - T(rounded_up(rest, y));
    if (quotient == 0) return map_copysign(T(0), x / y);
    const T whole = map_floor(quotient);
    return quotient - whole > T(0.5) ? whole + 1 : whole;
  } else {
    if (y == 0) return T(0);
    if (is_signed<T> && y == T(-1)) return map_negative(x);
    return T(x / y - rounded_up(T(x % y), y));
  }
}

BINARY(power) {
  if constexpr (is_float<T>) return map_float_power(x, y);
  else {
    T result = 1;
    for (; y > 0; y >>= 1, x = map_square(x))
      if (y & 1) result = map_multiply(result, x);
    return result;
  }
}

UNARY(isnan) { return x != x; }
UNARY(isfinite) { return map_subtract(x, x) == T(0); }
UNARY(isinf) { return x == x && !map_isfinite(x); }
BINARY(minimum) { return x < y || x != x ? x : y; }
BINARY(maximum) { return x > y || x != x ? x : y; }
BINARY(fmin) { return x < y || y != y ? x : y; }
BINARY(fmax) { return x > y || y != y ? x : y; }
BINARY(equal) { return x == y; }
BINARY(not_equal) { return x != y; }
BINARY(less) { return x < y; }
BINARY(less_equal) { return x <= y; }
BINARY(greater) { return x > y; }
BINARY(greater_equal) { return x >= y; }
BINARY(logical_and) { return x != T(0) && y != T(0); }
BINARY(logical_or) { return x != T(0) || y != T(0); }
BINARY(logical_xor) { return (x != T(0)) != (y != T(0)); }
UNARY(logical_not) { return x == T(0); }
BINARY(bitwise_and) { return T(x & y); }
BINARY(bitwise_or) { return T(x | y); }
BINARY(bitwise_xor) { return T(x ^ y); }
UNARY(invert) { return T(x ^ T(-1)); }
BINARY(left_shift) { return inside(y, 8 * sizeof(T)) ? T(wrapping(x) << y) : T(0); }
BINARY(right_shift) {
  if (inside(y, 8 * sizeof(T))) return T(x >> y);
  return is_signed<T> ? T(x >> (8 * sizeof(T) - 1)) : T(0);
}
template <class T> DEVICE T map_where(bool condition, T x, T y) { return condition ? x : y; }
