/* Branch-free exp, log and erfc on the ranges that the passes need, so that compilers vectorise them.
 * tests/fit_polynomials.py prints the tables. */
#ifndef FS_ELEMENTARY_H
#define FS_ELEMENTARY_H

#include "numerics/rough.h"

#define FS_LN2 0.6931471805599453
#define FS_LOG2E 1.4426950408889634
#define FS_INVERSE_SQRT_PI 0.5641895835477563

FS_TABLE double fs_exp2_table[11] = {7.072585949269223e-09,
                                     1.0208690299958306e-07,
                                     1.321544258792169e-06,
                                     1.5252657260200837e-05,
                                     0.0001540353044173605,
                                     0.0013333558230164974,
                                     0.009618129107606888,
                                     0.05550410866444772,
                                     0.24022650695910097,
                                     0.69314718055995,
                                     1.0};

FS_TABLE double fs_logistic_table[4] = {375.02158105727983, 7285.732079648878, 28.87555955535764,
                                        2525.042324661157};

FS_TABLE double fs_log_table[13] = {
    3.4244420749965565,   -7.4971222422024715, 8.061378600163081,  -4.85375102750437,   2.097364225173006,
    -0.40689692949820905, 0.2385658362737533,  0.1552789757414275, 0.20086093627872575, 0.24996157862413226,
    0.33333421807685215,  0.49999999204428563, 1.0000000000117855};

FS_TABLE double fs_erfc_numerator_table[10] = {4.024720236515363e-05, 0.0007367929326600184,
                                               0.006639228177149925,  0.038022730724129136,
                                               0.15121381065752224,   0.43129339542185396,
                                               0.8818229626775614,    1.2505725660655538,
                                               1.1261227557195728,    0.5};

FS_TABLE double fs_erfc_denominator_table[11] = {0.00014267261764058036,
                                                 0.0026118629416263177,
                                                 0.023606787408116222,
                                                 0.13609300245446343,
                                                 0.5477353915088587,
                                                 1.5949828744576935,
                                                 3.3824113308778174,
                                                 5.133479945377141,
                                                 5.315771591158907,
                                                 3.3806246785346543,
                                                 1.0};

/* A polynomial with the highest term first, in one chain. */
FS_INLINE double fs_horner(const double *table, int terms, double x) {
  double value = table[0];
  FS_UNROLL
  for (int k = 1; k < terms; k++) value = value * x + table[k];
  return value;
}

/* The same for an odd number of terms, in two chains that can overlap. */
FS_INLINE double fs_polynomial(const double *table, int terms, double x) {
  double even = table[0];
  double odd = table[1];
  FS_UNROLL
  for (int k = 2; k < terms; k += 2) {
    even = even * (x * x) + table[k];
    if (k + 1 < terms) odd = odd * (x * x) + table[k + 1];
  }
  return odd * x + even;
}

/* 2^(z + lift) for -1021 - lift <= z <= 0. Adding 1.5 * 2^52 leaves z's nearest integer in the low bits. */
FS_INLINE double fs_exp2(double z, int lift) {
  const double rounder = 0x1.8p52 + lift;
  double rounded = z + rounder;
  double fraction = fs_polynomial(fs_exp2_table, 11, z - (rounded - rounder));
  return fs_scale(fraction, rounded);
}

/* A quotient whose division is put off, so that a CPU can overlap it with the work that follows. */
typedef struct {
  double numerator, denominator;
} fs_fraction;

/* 2^z / (1 + 2^z) for -1021 <= z <= 0. The power of z's fraction r is the ratio (even + odd) / (even - odd)
 * of two short polynomials, as in a Pade approximant. So one division serves both that ratio and this one. */
FS_INLINE fs_fraction fs_logistic(double z) {
  const double rounder = 0x1.8p52;
  const double rounded = z + rounder;
  const double r = z - (rounded - rounder);
  const double even = (r * r + fs_logistic_table[0]) * (r * r) + fs_logistic_table[1];
  const double odd_over_r = fs_logistic_table[2] * (r * r) + fs_logistic_table[3];
  const double numerator = fs_scale(even + r * odd_over_r, rounded);
  const double denominator = even - r * odd_over_r;
  const fs_fraction logistic = {.numerator = numerator, .denominator = denominator + numerator};
  return logistic;
}

/* The most by which fs_logistic is off, as a fraction of itself. */
#define FS_LOGISTIC_ERROR 1.2e-14

/* 2^lift e^-a for any a >= 0, and 0 where that is under 1e-304. */
FS_INLINE double fs_decay(double a, int lift) {
  const double limit = 700.0 + 0.69 * lift;
  const double value = fs_exp2(fs_capped_above(a, limit) * -FS_LOG2E, lift);
  return fs_rough_less(a, limit) ? value : 0.0;
}

/* For exponents from -1022 to 1023. */
FS_INLINE double fs_power_of_two(int exponent) {
  return fs_from_bits((uint64_t)(1023 + exponent) << 52);
}

/* -ln(1 - t) / t for 0 <= t <= 1/2, to 2.3e-11 of itself: a quarter of the entropy's allowance. */
FS_INLINE double fs_log_ratio(double t) {
  return fs_polynomial(fs_log_table, 13, t);
}

/* The same for a loop in which a GPU has no registers for a second chain. */
FS_INLINE double fs_lean_log_ratio(double t) {
#ifdef __CUDACC__
  return fs_horner(fs_log_table, 13, t);
#else
  return fs_log_ratio(t);
#endif
}

/* e^(a^2) erfc(a) / 2 for 0 <= a <= 1e9, fitted to 1.1e-15 of itself. All terms are positive, so none cancel.
 */
FS_INLINE double fs_scaled_erfc(double a) {
  const double denominator = fs_horner(fs_erfc_denominator_table, 11, a);
  return fs_horner(fs_erfc_numerator_table, 10, a) * fs_reciprocal(denominator);
}

/* The same in single precision, for 0 <= a <= 7. */
FS_INLINE float fs_scaled_erfc_float(float a) {
  const float r = fs_reciprocal_float(a + 4.0F);
  const float t = (a - 4.0F) * r;
  const float upper = ((-0.020110644F * t + 0.032353921F) * t - 0.088763805F) * t + 0.16564571F;
  return r * ((((upper * t - 0.27023624F) * t + 0.38661358F) * t - 0.48827836F) * t + 0.54799772F);
}

/* ln a from the bits of a >= 0, read as a fixed-point log2. It is never too high. Zero and subnormal numbers
 * give about -709. */
FS_INLINE double fs_rough_log(double a) {
  return ((int)(fs_bits(a) >> 32) - 0x3ff00000) * (FS_LN2 / 0x100000);
}

/* What fs_rough_log may fall short by. */
#define FS_ROUGH_LOG_ERROR 0.06

/* 2^z in single precision, for -125 <= z <= 125. */
FS_INLINE float fs_exp2_float(float z) {
#ifdef __CUDACC__
  asm("ex2.approx.ftz.f32 %0, %0;" : "+f"(z));
  return z;
#else
  const float rounder = 0x1.8p23F; /* adding it leaves z's nearest integer in the low bits */
  const float rounded = z + rounder;
  const float r = z - (rounded - rounder);
  float value =
      ((((0.0013390863F * r + 0.0096760319F) * r + 0.055503571F) * r + 0.24022107F) * r + 0.69314719F) * r +
      1.0000001F;
  uint32_t bits;
  uint32_t exponent;
  memcpy(&bits, &value, sizeof bits);
  memcpy(&exponent, &rounded, sizeof exponent);
  bits += exponent << 23;
  memcpy(&value, &bits, sizeof value);
  return value;
#endif
}

#endif
