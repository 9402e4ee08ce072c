/* What lets gcc and nvcc compile the same solver.
 *
 * The solver is serial code that asks a *team* for sums over a system's levels. On the CPU a team is one
 * thread or a pool. On the GPU it is a warp, a block or the grid, whose threads all run the solver in step
 * on the same sums. */
#ifndef FS_PORTABLE_H
#define FS_PORTABLE_H

#include <float.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <string.h>

#ifdef __CUDACC__
#define FS_INLINE static __device__ __forceinline__
#define FS_OUTLINE static __device__ __noinline__
#define FS_CONSTANT static __host__ __device__ constexpr
#define FS_TABLE static __constant__ /* not const, so that an FMA reads it from the constant bank */
#define FS_UNROLL _Pragma("unroll")
#define FS_ANY_TEAM template <class fs_team>
#define FS_LANES 1
#else
#define FS_INLINE static inline __attribute__((always_inline))
#define FS_OUTLINE static inline
#define FS_CONSTANT FS_INLINE
#define FS_TABLE static const
#define FS_UNROLL _Pragma("GCC unroll 32")
#define FS_ANY_TEAM
#define FS_LANES 16
#endif

/* The calling lane's part of sum k. */
#define FS_LANE(k) sums[(ptrdiff_t)(k)*FS_LANES]

#define FS_INFINITY ((double)INFINITY)
#define FS_NAN ((double)NAN)

FS_INLINE double fs_min(double a, double b) {
  return a < b ? a : b;
}
FS_INLINE double fs_max(double a, double b) {
  return a > b ? a : b;
}
FS_INLINE bool fs_is_finite(double a) {
  return fabs(a) <= DBL_MAX;
}

FS_INLINE uint64_t fs_bits(double value) {
  uint64_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

FS_INLINE double fs_from_bits(uint64_t bits) {
  double value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

#ifdef __CUDACC__
/* These use the integer and special-function units, since the FP64 unit is what limits a pass. */
FS_INLINE bool fs_is_negative(double a) {
  return __double2hiint(a) < 0;
}

FS_INLINE bool fs_is_zero(double a) {
  return ((__double2hiint(a) & 0x7fffffff) | __double2loint(a)) == 0;
}

/* The smaller of two positive numbers, rounded down to 21 bits. Not positive if either is negative. */
FS_INLINE double fs_rough_min(double a, double b) {
  return __hiloint2double(min(__double2hiint(a), __double2hiint(b)), 0);
}

/* The same for `least` and the magnitude of `a`, which is under 1e300. As a float, the high word of an
 * infinite `least` is a NaN, which fminf passes over. */
FS_INLINE double fs_rough_nearest(double least, double a) {
  float high = fminf(__int_as_float(__double2hiint(least)), fabsf(__int_as_float(__double2hiint(a))));
  return __hiloint2double(__float_as_int(high), 0);
}

/* `a`, or if `replace` then the first 21 bits of `other`. */
FS_INLINE double fs_rough_replace(double a, bool replace, double other) {
  return __hiloint2double(__double2hiint(replace ? other : a), __double2loint(a));
}

/* Takes the sign of d out of a product with a weight. Only a sweep's quadrature nodes, which no GPU team
 * takes, have negative weights. */
FS_INLINE double fs_without_sign_of(double product, double) {
  return fabs(product);
}

/* Limits the magnitude to about `cap`, a NaN's too. */
FS_INLINE double fs_capped(double a, double cap) {
  unsigned high = min(__double2hiint(a), __double2hiint(cap));
  return __hiloint2double(min(high, __double2hiint(cap) | 0x80000000U), __double2loint(a));
}

FS_INLINE double fs_capped_magnitude(double a, double cap) {
  return fabs(fs_capped(a, cap));
}

FS_INLINE float fs_capped_float(float a, float cap) {
  return fmaxf(fminf(a, cap), -cap);
}

/* a times 2 to the power that the low bits of `exponent` hold. */
FS_INLINE double fs_scale(double a, double exponent) {
  return __hiloint2double(__double2hiint(a) + (__double2loint(exponent) << 20), __double2loint(a));
}

FS_INLINE double fs_reciprocal(double a) {
  double r;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(r) : "d"(a));
  double error = fma(-a, r, 1.0);
  return fma(r, fma(error, error, error), r);
}

FS_INLINE float fs_reciprocal_float(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
#else
/* By the sign bit, so that it agrees with copysign about -0. */
FS_INLINE bool fs_is_negative(double a) {
  return copysign(1.0, a) < 0;
}
FS_INLINE bool fs_is_zero(double a) {
  return a == 0;
}
FS_INLINE double fs_rough_min(double a, double b) {
  return fs_min(a, b);
}
FS_INLINE double fs_rough_nearest(double least, double a) {
  return fs_min(least, fabs(a));
}
FS_INLINE double fs_rough_replace(double a, bool replace, double other) {
  return replace ? other : a;
}
FS_INLINE double fs_without_sign_of(double product, double d) {
  return product * copysign(1.0, d);
}
FS_INLINE double fs_capped(double a, double cap) {
  return fs_max(fs_min(a, cap), -cap);
}
FS_INLINE double fs_capped_magnitude(double a, double cap) {
  return fs_min(fabs(a), cap);
}
FS_INLINE float fs_capped_float(float a, float cap) {
  a = a < cap ? a : cap;
  return a > -cap ? a : -cap;
}
FS_INLINE double fs_scale(double a, double exponent) {
  return fs_from_bits(fs_bits(a) + (fs_bits(exponent) << 52));
}
FS_INLINE double fs_reciprocal(double a) {
  return 1 / a;
}
FS_INLINE float fs_reciprocal_float(float a) {
  return 1 / a;
}
#endif

#endif
