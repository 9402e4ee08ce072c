/* The pass that sums the count and five of its derivatives in single precision, which costs little more than
 * reading the levels. A system without weights is summed with weight 1.
 *
 * A lane adds up *moments*, which are cheaper than the derivatives, and of which those are linear sums. */
#ifndef FS_PASSES_ESTIMATE_H
#define FS_PASSES_ESTIMATE_H

#include "numerics/smearing.h"
#include "numerics/spectrum.h"

typedef struct {
  fs_family family; /* any but FS_UNSMEARED */
  double centre, beta;
  double padding; /* a level so far above the centre that it adds nothing, whatever its weight */
} fs_estimate_pass;

/* Sum k is the count's k-th derivative in mu / kT. */
enum { FS_ESTIMATE_SUMS = 6, FS_MOST_MOMENTS = FS_ESTIMATE_SUMS + FS_MAX_TERMS };

FS_STEP void fs_run_estimate(fs_spectrum *spectrum, int source, const fs_estimate_pass *pass, double *sums);

/* A CPU's vector holds twice as many floats as doubles. */
enum { FS_FLOAT_LANES = FS_LANES == 1 ? 1 : 2 * FS_LANES };
#define FS_MOMENT(k) moments[(ptrdiff_t)(k)*FS_FLOAT_LANES]

FS_CONSTANT int fs_moment_count(fs_family family) {
  return FS_ESTIMATE_SUMS + fs_series_terms(family);
}

/* A level's distance: in kT, or for Fermi-Dirac in kT ln 2, since its exponential is then a power of two. */
FS_INLINE float fs_rough_distance(fs_family family, const fs_estimate_pass *pass, double level) {
  return (float)(level - pass->centre) * (float)(family == FS_FERMI ? pass->beta * FS_LOG2E : pass->beta);
}

/* At this cap, no term of any Hermite series adds over 1e-9 of its weight. */
FS_INLINE float fs_rough_hermite_argument(float x) {
  return fs_capped_float(x, 7.0F);
}

/* Of such a distance: 2^x for Fermi-Dirac, and else e^-x^2. The first is capped before a light level's g^3
 * below would be subnormal. A NaN counts as far. */
FS_INLINE float fs_rough_exponential(fs_family family, float x) {
  if (family == FS_FERMI) return fs_exp2_float(fs_capped_float(x, 30.0F));
  const float u = fs_rough_hermite_argument(x);
  return fs_exp2_float(u * u * (float)-FS_LOG2E);
}

/* With g = f (1 - f), the moments are f, g, g f, g^2, g^2 f and g^3. Far below mu, g is only as exact as f
 * is, which is no worse than the count itself. */
FS_INLINE void fs_add_fermi_dirac_moments(float growth, float weight, float *moments) {
  const float f = fs_reciprocal_float(1.0F + growth);
  const float g = f - f * f;
  const float weighted_g = weight * g;
  const float weighted_gg = weighted_g * g;
  FS_MOMENT(0) += weight * f;
  FS_MOMENT(1) += weighted_g;
  FS_MOMENT(2) += weighted_g * f;
  FS_MOMENT(3) += weighted_gg;
  FS_MOMENT(4) += weighted_gg * f;
  FS_MOMENT(5) += weighted_gg * g;
}

/* Moment 0 is the Gaussian's count, and moment k + 1 is H_k(u) e^(-u^2) / 2^k. */
FS_INLINE void fs_add_hermite_moments(fs_family family, float x, float weight, float exponential,
                                      float *moments) {
  const float u = fs_rough_hermite_argument(x);
  const float decay = weight * exponential;
  const float tail = decay * fs_scaled_erfc_float(fabsf(u));
  FS_MOMENT(0) += u < 0 ? weight - tail : tail;
  float previous = 0;
  float moment = decay;
  FS_UNROLL
  for (int k = 0; k + 1 < fs_moment_count(family); k++) {
    FS_MOMENT(k + 1) += moment;
    const float next = k ? u * moment - 0.5F * (float)k * previous : u * moment;
    previous = moment;
    moment = next;
  }
}

/* `family` is the pass's, as a constant. x is the level's fs_rough_distance, which has that
 * fs_rough_exponential. */
FS_INLINE void fs_add_exponential_to_moments(fs_family family, float x, float weight, float exponential,
                                             float *moments) {
  if (family == FS_FERMI)
    fs_add_fermi_dirac_moments(exponential, weight, moments);
  else
    fs_add_hermite_moments(family, x, weight, exponential, moments);
}

/* The same in one go. */
FS_INLINE void fs_add_to_moments(fs_family family, float x, float weight, float *moments) {
  fs_add_exponential_to_moments(family, x, weight, fs_rough_exponential(family, x), moments);
}

/* Adds the derivatives that neighbouring moments make to the pass's sums. */
FS_INLINE void fs_add_moments_to_estimate(fs_family family, const fs_method *method, const float *moments,
                                          double *sums) {
  sums[0] += moments[0];
  if (family == FS_FERMI) {
    const float g_h = moments[1] - 2 * moments[2]; /* with h = 1 - 2 f */
    const float gg_h = moments[3] - 2 * moments[4];
    sums[1] += moments[1];
    sums[2] += g_h;
    sums[3] += moments[1] - 6 * moments[3];
    sums[4] += g_h - 12 * gg_h;
    sums[5] += moments[1] - 30 * moments[3] + 120 * moments[5];
    return;
  }
  double hermite[FS_MOST_MOMENTS];
  FS_UNROLL
  for (int k = 0; k + 1 < fs_moment_count(family); k++)
    hermite[k] = moments[k + 1] * (FS_INVERSE_SQRT_PI * (1 << k));
  FS_UNROLL
  for (int k = 0; k < FS_ESTIMATE_SUMS; k++) sums[k] += fs_derivative_of_series(family, method, hermite, k);
}

#endif
