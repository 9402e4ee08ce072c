/* What lets gcc and nvcc compile the same solver, and arithmetic on the bits of a double. */
#ifndef FS_PORTABLE_H
#define FS_PORTABLE_H

#include "common.h"
#include <float.h>

#if defined __FAST_MATH__ || __FINITE_MATH_ONLY__
#error "the solver needs IEEE arithmetic: compile it without fast math"
#endif

/* FS_INLINE   a small function, or one whose constant arguments choose its code
 * FS_STEP     a step of a solver. A GPU inlines it too, since a call would move its state out of registers
 * FS_COLD     what few batches need. It stays a call, and so costs the others no registers
 * FS_TABLE    constants. On a GPU they are not const, so that an FMA reads them from the constant bank
 * FS_UNROLL   unrolls the next loop
 * FS_LANES    how many levels one thread works on side by side, in the lanes of a vector
 * FS_SIMD     says that the next loop runs over those lanes */
#ifdef __CUDACC__
#define FS_INLINE static __device__ __forceinline__
#define FS_STEP FS_INLINE
#define FS_COLD static __device__ __noinline__
#define FS_TABLE static __constant__
#define FS_UNROLL _Pragma("unroll")
#define FS_LANES 1
#define FS_SIMD FS_UNROLL
#else
/* Forced inlining makes the sanitizers' builds very slow. */
#if defined __SANITIZE_ADDRESS__ || defined __SANITIZE_THREAD__
#define FS_INLINE static inline
#else
#define FS_INLINE static inline __attribute__((always_inline))
#endif
#define FS_STEP static inline
#define FS_COLD static __attribute__((noinline, unused))
#define FS_TABLE static const
#define FS_UNROLL _Pragma("GCC unroll 32")
#define FS_LANES 8
#define FS_SIMD _Pragma("omp simd")
#endif

/* One instruction each. Unlike fmin and fmax, they give `b` if either is NaN. */
FS_INLINE double fs_min(double a, double b) {
  return a < b ? a : b;
}
FS_INLINE double fs_max(double a, double b) {
  return a > b ? a : b;
}

/* The nearest number to `a` from `least` to `most`. A NaN gives `least`. */
FS_INLINE double fs_clamp(double a, double least, double most) {
  return fs_min(fs_max(a, least), most);
}

FS_INLINE bool fs_is_finite(double a) {
  return fabs(a) <= DBL_MAX;
}

/* `a`, or `otherwise` if that is not finite. */
FS_INLINE double fs_finite_or(double a, double otherwise) {
  return fs_is_finite(a) ? a : otherwise;
}

/* The mean of two numbers, without overflow. */
FS_INLINE double fs_midpoint(double a, double b) {
  return 0.5 * a + 0.5 * b;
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

/* How many of a number's lowest bits are 0. It is not 0 itself. */
FS_INLINE int fs_trailing_zeros(uint32_t number) {
#ifdef __CUDACC__
  return __ffs((int)number) - 1;
#else
  return __builtin_ctz(number);
#endif
}

/* The next double above. Infinity and NaN stay. */
FS_INLINE double fs_just_above(double level) {
  const uint64_t bits = fs_bits(level + 0.0); /* the sum turns -0 into 0 */
  const uint64_t next = level < 0 ? bits - 1 : bits + 1;
  return level < FS_INFINITY ? fs_from_bits(next) : level;
}

FS_INLINE double fs_just_below(double level) {
  return -fs_just_above(-level);
}

typedef struct {
  double least, most;
} fs_interval;

/* For C and C++ alike, of which only C has compound literals. */
FS_INLINE fs_interval fs_between(double least, double most) {
  const fs_interval interval = {.least = least, .most = most};
  return interval;
}

FS_INLINE fs_interval fs_everywhere(void) {
  return fs_between(-FS_INFINITY, FS_INFINITY);
}

/* The empty interval that any other one widens. */
FS_INLINE fs_interval fs_nowhere(void) {
  return fs_between(FS_INFINITY, -FS_INFINITY);
}

/* Ends included. A NaN lies in no interval. */
FS_INLINE bool fs_contains(fs_interval interval, double value) {
  return value >= interval.least && value <= interval.most;
}

#endif
