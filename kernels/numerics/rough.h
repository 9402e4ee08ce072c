/* Comparisons and caps for the loops over levels. On a GPU the FP64 unit is what limits such a loop, so there
 * they use the integer and special-function units, and look only at a double's *high word*: its sign, its
 * exponent and the first 20 bits of its mantissa. Callers must be content with that precision. */
#ifndef FS_ROUGH_H
#define FS_ROUGH_H

#include "numerics/portable.h"

/* By the sign bit, so that it agrees with copysign about -0. */
FS_INLINE bool fs_is_negative(double a);

/* The same for a number that is not 0, which a CPU does sooner. */
FS_INLINE bool fs_is_under_zero(double a);

FS_INLINE bool fs_is_zero(double a);

/* a < b, for numbers that are not negative. */
FS_INLINE bool fs_rough_less(double a, double b);

/* The smaller of two positive numbers, perhaps rounded down. It is not positive if either is negative. */
FS_INLINE double fs_rough_min(double a, double b);

/* The same for `least` and the magnitude of `a`, which must be under 1e300. */
FS_INLINE double fs_rough_nearest(double least, double a);

/* `a`, or if `replace` then about `other`. */
FS_INLINE double fs_rough_replace(double a, bool replace, double other);

/* `term` is a weight times a number with the sign of `d`. Takes that sign out of it. Only on a CPU may the
 * weight be negative. */
FS_INLINE double fs_without_sign_of(double term, double d);

/* Rounded toward 0 and limited to [0, most]. A NaN gives 0. */
FS_INLINE int fs_clamped_int(double a, int most);

/* Limit the magnitude to about `cap`, a NaN's too. The second is for a number that is not negative. */
FS_INLINE double fs_capped(double a, double cap);
FS_INLINE double fs_capped_above(double a, double cap);
FS_INLINE float fs_capped_float(float a, float cap);

/* `a` times 2 to the power that the low bits of `exponent` hold. The result must be a normal number. */
FS_INLINE double fs_scale(double a, double exponent);

/* 1 / a, to an ulp or two. On a GPU, subnormal arguments and results count as 0. */
FS_INLINE double fs_reciprocal(double a);
FS_INLINE float fs_reciprocal_float(float a);

#ifdef __CUDACC__
FS_INLINE bool fs_is_negative(double a) {
  return __double2hiint(a) < 0;
}

FS_INLINE bool fs_is_under_zero(double a) {
  return fs_is_negative(a);
}

FS_INLINE bool fs_is_zero(double a) {
  return ((__double2hiint(a) & 0x7fffffff) | __double2loint(a)) == 0;
}

FS_INLINE bool fs_rough_less(double a, double b) {
  return __double2hiint(a) < __double2hiint(b);
}

FS_INLINE double fs_rough_min(double a, double b) {
  return __hiloint2double(min(__double2hiint(a), __double2hiint(b)), 0);
}

/* Read as floats, high words keep their order, and the magnitude is free. That of an infinite `least` is then
 * a NaN, which fminf passes over. */
FS_INLINE double fs_rough_nearest(double least, double a) {
  const float high = fminf(__int_as_float(__double2hiint(least)), fabsf(__int_as_float(__double2hiint(a))));
  return __hiloint2double(__float_as_int(high), 0);
}

FS_INLINE double fs_rough_replace(double a, bool replace, double other) {
  return __hiloint2double(__double2hiint(replace ? other : a), __double2loint(a));
}

FS_INLINE double fs_without_sign_of(double term, double) {
  return fabs(term);
}

FS_INLINE int fs_clamped_int(double a, int most) {
  return min(max(__double2int_rz(a), 0), most);
}

/* Newer GPUs cap a float's magnitude in one instruction, and read as floats, high words keep their order. On
 * older ones the signed minimum caps a positive number, and the unsigned one a negative number. */
FS_INLINE double fs_capped(double a, double cap) {
#if __CUDA_ARCH__ >= 860
  const float high = fs_capped_float(__int_as_float(__double2hiint(a)), __int_as_float(__double2hiint(cap)));
  return __hiloint2double(__float_as_int(high), __double2loint(a));
#else
  const unsigned high = min(__double2hiint(a), __double2hiint(cap));
  return __hiloint2double(min(high, __double2hiint(cap) | 0x80000000U), __double2loint(a));
#endif
}

FS_INLINE double fs_capped_above(double a, double cap) {
  return __hiloint2double(min(__double2hiint(a), __double2hiint(cap)), __double2loint(a));
}

FS_INLINE float fs_capped_float(float a, float cap) {
#if __CUDA_ARCH__ >= 860
  asm("min.xorsign.abs.f32 %0, %0, %1;" : "+f"(a) : "f"(cap));
  return a;
#else
  return fmaxf(fminf(a, cap), -cap);
#endif
}

FS_INLINE double fs_scale(double a, double exponent) {
  return __hiloint2double(__double2hiint(a) + (__double2loint(exponent) << 20), __double2loint(a));
}

/* The hardware gives 20 bits, and one step of third order the rest. */
FS_INLINE double fs_reciprocal(double a) {
  double rough;
  asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(rough) : "d"(a));
  const double error = fma(-a, rough, 1.0);
  return fma(rough, fma(error, error, error), rough);
}

FS_INLINE float fs_reciprocal_float(float a) {
  asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(a));
  return a;
}
#else
FS_INLINE bool fs_is_negative(double a) {
  return copysign(1.0, a) < 0;
}

FS_INLINE bool fs_is_under_zero(double a) {
  return a < 0;
}

FS_INLINE bool fs_is_zero(double a) {
  return a == 0;
}

FS_INLINE bool fs_rough_less(double a, double b) {
  return a < b;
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

FS_INLINE double fs_without_sign_of(double term, double d) {
  const uint64_t sign_bit = (uint64_t)1 << 63;
  return fs_from_bits(fs_bits(term) ^ (fs_bits(d) & sign_bit));
}

FS_INLINE int fs_clamped_int(double a, int most) {
  return (int)fs_clamp(a, 0, most);
}

FS_INLINE double fs_capped(double a, double cap) {
  return fs_max(fs_min(a, cap), -cap);
}

FS_INLINE double fs_capped_above(double a, double cap) {
  return fs_min(a, cap);
}

FS_INLINE float fs_capped_float(float a, float cap) {
  const float at_most_cap = a < cap ? a : cap;
  return at_most_cap > -cap ? at_most_cap : -cap;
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
