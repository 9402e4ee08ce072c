/* Gets near mu cheaply: on a sample first, then on all levels, in single precision. Nothing here is trusted;
 * the fine pass checks where it leads. */
#ifndef FS_COARSE_SEARCH_H
#define FS_COARSE_SEARCH_H

#include "numerics/pass.h"

/* Taylor coefficients of the count in (mu - centre) / kT; c[0] is left to the caller. */
FS_INLINE void fs_coarse_series(fs_family family, const double *sums, float *c) {
  float s1 = (float)sums[1], s2 = (float)sums[2], s3 = (float)sums[3], s4 = (float)sums[4],
        s5 = (float)sums[5];
  if (family == FS_FERMI) {
    c[1] = s1;
    c[2] = s2 * 0.5F;
    c[3] = (s1 - 6 * s3) * (1.0F / 6);
    c[4] = (s2 - 12 * s4) * (1.0F / 24);
    c[5] = (s1 - 30 * s3 + 120 * s5) * (1.0F / 120);
  } else {
    const float k = (float)FS_INVERSE_SQRT_PI;
    c[1] = s1 * k;
    c[2] = s2 * k;
    c[3] = (2 * s3 - s1) * (k / 3);
    c[4] = (2 * s4 - 3 * s2) * (k / 6);
    c[5] = (4 * s5 - 12 * s3 + 3 * s1) * (k / 30);
  }
}

/* The step toward the root in units of kT, and in *doubt an estimate of how far off it lands. */
FS_INLINE float fs_coarse_step(fs_family family, const float *c, float target, float *doubt) {
  float inverse = fs_reciprocal_float(c[1]), newton = -c[0] * inverse, step = newton;
  float radius = family == FS_FERMI ? 1.5F : 0.9F;
  *doubt = INFINITY;
  if (fabsf(newton) < radius) {
    FS_UNROLL
    for (int k = 0; k < 3; k++) {
      float value = ((((c[5] * step + c[4]) * step + c[3]) * step + c[2]) * step + c[1]) * step + c[0];
      float slope = (((5 * c[5] * step + 4 * c[4]) * step + 3 * c[3]) * step + 2 * c[2]) * step + c[1];
      step -= value * fs_reciprocal_float(slope);
    }
    if (!(fabsf(step) < radius)) return newton;
    float cube = step * step * step;
    *doubt = (fabsf(c[5]) + 0.25F * fabsf(c[4])) * inverse * cube * cube * (family == FS_FERMI ? 0.3F : 1.0F);
    return step;
  }
  /* Far above a small target the count falls exponentially, and Newton on its logarithm is the better step.
   */
  return c[0] > 4 * target ? -logf(1 + c[0] / target) * (c[0] + target) * inverse : newton;
}

/* Leaves its best mu in *mu. Returns false if the count is flat there, as it is in a gap. */
FS_ANY_TEAM
FS_INLINE bool fs_coarse_search(const fs_team *team, const fs_method *method, fs_family family, double *mu) {
  const fs_system *system = &team->system;
  double first = fs_level_at(system, 0), sums[FS_COARSE_SUMS];
  bool usable = fs_is_finite(first) && (!system->weights || system->weights[0] != 0);
  fs_request request = fs_request_at(method, usable ? first : 0.0, fs_reciprocal(system->kT), 1.0);
  request.sampled = system->length > (int64_t)4 * FS_SAMPLE_LEVELS;
  double magnify = request.sampled ? (double)system->length * (1.0 / FS_SAMPLE_LEVELS) : 1.0;
  double target = (system->electrons + system->excess) * fs_reciprocal(system->weight * magnify);

  /* Start where a flat band of the same mean and variance would put mu. */
  FS_RUN_PASS(team, FS_PASS_SPREAD, FS_FERMI, &request, sums);
  double per_weight = fs_reciprocal(sums[FS_SPREAD_WEIGHT]), mean = sums[FS_SPREAD_FIRST] * per_weight;
  double variance = (sums[FS_SPREAD_SECOND] * per_weight - mean * mean) * request.beta * request.beta;
  float half_width = sqrtf(3 * fabsf((float)variance)), stride = 0.5F * half_width + 2;
  request.anchor += mean + half_width * system->kT * (2 * fs_min(target * per_weight, 1.0) - 1);

  double low = -FS_INFINITY, high = FS_INFINITY;
  for (int passes = 0; passes < 12 && fs_is_finite(request.anchor); passes++) {
    float c[FS_COARSE_SUMS], doubt;
    FS_RUN_PASS(team, FS_PASS_COARSE, family, &request, sums);
    c[0] = (float)(sums[0] - target);
    fs_coarse_series(family, sums, c);
    bool flat = c[1] < 2e-5F * (float)target && fabsf(c[0]) < 2e-5F * (float)target;
    float step = flat ? 0.0F : fs_coarse_step(family, c, (float)target, &doubt);
    if (c[0] < 0)
      low = request.anchor;
    else
      high = request.anchor;
    if (!(fabsf(step) < stride)) step = copysignf(stride, -c[0]);
    *mu = request.anchor + step * system->kT;
    bool inside = *mu >= low && *mu <= high;
    if (!inside) *mu = 0.5 * (low + high);
    request.anchor = *mu;
    if (!request.sampled && (flat || (inside && doubt < 1e-4F))) return !flat;
    if (request.sampled && (flat || (inside && fabsf(step) < 0.02F * half_width + 1) || passes == 5)) {
      request.sampled = false;
      target *= magnify;
      low = -FS_INFINITY;
      high = FS_INFINITY;
    }
  }
  return false;
}

#endif
