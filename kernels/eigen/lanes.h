/* One number of each of several k-points, side by side: a vector on a CPU, and a single double in a GPU's
 * thread. The arithmetic operators work on either, so the eigensolver is written once. */
#ifndef FS_EIGEN_LANES_H
#define FS_EIGEN_LANES_H

#include "numerics/portable.h"

/* FS_UNROLL_ON_GPU lets a matrix whose size is a constant live in registers. FS_KEEP_LOOP stops the
 * next loop from being unrolled. */
#ifdef __CUDACC__
#define FS_KPOINT_LANES 1
#define FS_UNROLL_ON_GPU FS_UNROLL
#define FS_KEEP_LOOP _Pragma("unroll 1")
typedef double fs_lanes;

FS_INLINE double fs_lane(fs_lanes a, int) {
  return a;
}
FS_INLINE void fs_set_lane(fs_lanes *a, int, double value) {
  *a = value;
}
FS_INLINE fs_lanes fs_with_sign_of(fs_lanes magnitude, fs_lanes sign) {
  return copysign(magnitude, sign);
}
FS_INLINE fs_lanes fs_inverse_root(fs_lanes a) {
  return rsqrt(a);
}
#else
#if defined __AVX512F__
#define FS_KPOINT_LANES 8
#elif defined __AVX__
#define FS_KPOINT_LANES 4
#else
#define FS_KPOINT_LANES 2
#endif
#define FS_UNROLL_ON_GPU
#define FS_KEEP_LOOP
typedef double fs_lanes __attribute__((vector_size(8 * FS_KPOINT_LANES)));
typedef int64_t fs_lane_bits __attribute__((vector_size(8 * FS_KPOINT_LANES)));

FS_INLINE double fs_lane(fs_lanes a, int lane) {
  return a[lane];
}
FS_INLINE void fs_set_lane(fs_lanes *a, int lane, double value) {
  (*a)[lane] = value;
}
FS_INLINE fs_lanes fs_with_sign_of(fs_lanes magnitude, fs_lanes sign) {
  return (fs_lanes)(((fs_lane_bits)magnitude & INT64_MAX) | ((fs_lane_bits)sign & INT64_MIN));
}
FS_INLINE fs_lanes fs_inverse_root(fs_lanes a) {
  fs_lanes root = a;
  FS_SIMD
  for (int lane = 0; lane < FS_KPOINT_LANES; lane++) root[lane] = sqrt(a[lane]);
  return 1 / root;
}
#endif

FS_INLINE fs_lanes fs_in_all_lanes(double value) {
  const fs_lanes zero = {0};
  return value - zero;
}

FS_INLINE fs_lanes fs_magnitude(fs_lanes a) {
  return fs_with_sign_of(a, fs_in_all_lanes(1));
}

/* Whether a > b in any lane. */
FS_INLINE bool fs_exceeds_anywhere(fs_lanes a, fs_lanes b) {
  bool exceeds = false;
  for (int lane = 0; lane < FS_KPOINT_LANES; lane++) exceeds |= fs_lane(a, lane) > fs_lane(b, lane);
  return exceeds;
}

/* It is aligned so that a GPU loads it at once. */
typedef struct __attribute__((aligned(16))) {
  fs_lanes real, imaginary;
} fs_complex;

FS_INLINE fs_complex fs_complex_of(fs_lanes real, fs_lanes imaginary) {
  const fs_complex z = {.real = real, .imaginary = imaginary};
  return z;
}

FS_INLINE fs_complex fs_real_number(fs_lanes real) {
  return fs_complex_of(real, fs_in_all_lanes(0));
}

FS_INLINE fs_complex fs_complex_zero(void) {
  return fs_real_number(fs_in_all_lanes(0));
}

FS_INLINE fs_complex fs_conjugate(fs_complex z) {
  return fs_complex_of(z.real, -z.imaginary);
}

FS_INLINE fs_complex fs_scaled(fs_lanes factor, fs_complex z) {
  return fs_complex_of(factor * z.real, factor * z.imaginary);
}

/* sum + a b, and sum - a b. */
FS_INLINE fs_complex fs_add_product(fs_complex sum, fs_complex a, fs_complex b) {
  return fs_complex_of(sum.real + a.real * b.real - a.imaginary * b.imaginary,
                       sum.imaginary + a.real * b.imaginary + a.imaginary * b.real);
}
FS_INLINE fs_complex fs_subtract_product(fs_complex sum, fs_complex a, fs_complex b) {
  return fs_add_product(sum, fs_complex_of(-a.real, -a.imaginary), b);
}

/* The real part of conjugate(a) b. */
FS_INLINE fs_lanes fs_overlap(fs_complex a, fs_complex b) {
  return a.real * b.real + a.imaginary * b.imaginary;
}

/* An array whose entries may lie apart, as they do where a GPU's threads interleave theirs. */
typedef struct {
  fs_lanes *first;
  int stride;
} fs_lane_array;

FS_INLINE fs_lanes fs_get(fs_lane_array array, int index) {
  return array.first[(ptrdiff_t)index * array.stride];
}
FS_INLINE void fs_put(fs_lane_array array, int index, fs_lanes value) {
  array.first[(ptrdiff_t)index * array.stride] = value;
}

/* The same array from a later entry on. */
FS_INLINE fs_lane_array fs_from_entry(fs_lane_array array, int index) {
  array.first += (ptrdiff_t)index * array.stride;
  return array;
}

/* A complex entry takes two real ones. */
FS_INLINE fs_complex fs_get_complex(fs_lane_array array, int index) {
  return fs_complex_of(fs_get(array, 2 * index), fs_get(array, 2 * index + 1));
}
FS_INLINE void fs_put_complex(fs_lane_array array, int index, fs_complex value) {
  fs_put(array, 2 * index, value.real);
  fs_put(array, 2 * index + 1, value.imaginary);
}

#endif
