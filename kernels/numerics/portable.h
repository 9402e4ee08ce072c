/* What lets gcc and nvcc compile the same solver.
 *
 * The solver is serial code that asks a *team* for sums over a system's levels. On the CPU a team is one
 * thread or a pool. On the GPU it is some lanes of a warp, which run the solver in step on the same sums, or
 * one or more blocks, whose control warps do. */
#ifndef FS_PORTABLE_H
#define FS_PORTABLE_H

#include "common.h"
#include <float.h>

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__
#error "the solver needs IEEE arithmetic: compile it without fast math"
#endif

#ifdef __CUDACC__
#define FS_INLINE static __device__ __forceinline__
#define FS_STEP FS_INLINE /* a call would move the solver's state from registers to local memory */
#define FS_COLD                                                                                              \
  static __device__ __noinline__     /* for what few batches need, so that it costs others no registers */
#define FS_TABLE static __constant__ /* not const, so that an FMA reads it from the constant bank */
#define FS_UNROLL _Pragma("unroll")
#define FS_ANY_TEAM template <class fs_team>
#define FS_LANES 1
#define FS_SIMD FS_UNROLL
#else
#if defined __SANITIZE_ADDRESS__ ||                                                                          \
    defined __SANITIZE_THREAD__ /* forced inlining makes their builds very slow */
#define FS_INLINE static inline
#else
#define FS_INLINE static inline __attribute__((always_inline))
#endif
#define FS_STEP static inline
#define FS_COLD static __attribute__((noinline, unused))
#define FS_TABLE static const
#define FS_UNROLL _Pragma("GCC unroll 32")
#define FS_ANY_TEAM
#define FS_LANES 8
#define FS_SIMD _Pragma("omp simd")
#endif

/* The calling lane's part of sum k. */
#define FS_LANE(k) sums[(ptrdiff_t)(k)*FS_LANES]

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

FS_INLINE double fs_just_above(double level) {
  uint64_t bits = fs_bits(level + 0.0);
  return level < FS_INFINITY ? fs_from_bits(level < 0 ? bits - 1 : bits + 1) : level;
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

/* Rounded toward 0 and limited to [0, most]. A NaN gives 0. */
FS_INLINE int fs_clamped_int(double a, int most) {
  return min(max(__double2int_rz(a), 0), most);
}

/* Limits the magnitude to about `cap`, a NaN's too. */
FS_INLINE double fs_capped(double a, double cap) {
  unsigned high = min(__double2hiint(a), __double2hiint(cap));
  return __hiloint2double(min(high, __double2hiint(cap) | 0x80000000U), __double2loint(a));
}

/* The same for a number that is not negative. */
FS_INLINE double fs_capped_above(double a, double cap) {
  return __hiloint2double(min(__double2hiint(a), __double2hiint(cap)), __double2loint(a));
}

/* a < b for such numbers, by their first 21 bits. */
FS_INLINE bool fs_rough_less(double a, double b) {
  return __double2hiint(a) < __double2hiint(b);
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
FS_INLINE int fs_clamped_int(double a, int most) {
  return (int)fs_min(fs_max(a, 0), most);
}
FS_INLINE double fs_capped(double a, double cap) {
  return fs_max(fs_min(a, cap), -cap);
}
FS_INLINE double fs_capped_above(double a, double cap) {
  return fs_min(a, cap);
}
FS_INLINE bool fs_rough_less(double a, double b) {
  return a < b;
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
