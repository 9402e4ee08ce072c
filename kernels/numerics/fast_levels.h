/* What one level adds to each pass of the fast search. These loops set the solver's speed. A level's
 * exponential, its *decay*, is a step of its own, so that a CPU can take it in a loop of its own. */
#ifndef FS_FAST_LEVELS_H
#define FS_FAST_LEVELS_H

#include "numerics/pass.h"

FS_INLINE void fs_spread_level(const fs_request *request, double e, double w, double *sums) {
  double d = w != 0 ? e - request->anchor : 0.0;
  FS_LANE(FS_SPREAD_WEIGHT) += w;
  FS_LANE(FS_SPREAD_FIRST) += w * d;
  FS_LANE(FS_SPREAD_SECOND) += w * d * d;
}

FS_INLINE float fs_coarse_distance(const fs_request *request, double e) {
  return (float)(e - request->anchor) * (float)request->beta;
}

FS_INLINE float fs_coarse_magnitude(fs_family family, float x) {
  float cap = family == FS_FERMI ? 25.0F : 6.0F;
  return fabsf(x) < cap ? fabsf(x) : cap;
}

FS_INLINE float fs_coarse_decay(fs_family family, float x) {
  float a = fs_coarse_magnitude(family, x);
  return fs_exp2_float((family == FS_FERMI ? a : a * a) * (float)-FS_LOG2E);
}

/* Sum 0 is the count. For Fermi-Dirac the others are g, g h, g^2, g^2 h and g^3, with g = f (1 - f) and
 * h = 1 - 2 f. For a Gaussian they are x^k e^(-x^2). A NaN level counts as a far one. */
FS_INLINE void fs_coarse_level(fs_family family, float x, float w, float decay, float *sums) {
  if (family == FS_FERMI) {
    float r = fs_reciprocal_float(1.0F + decay), tail = decay * r;
    float f = x < 0 ? r : tail, g = tail * r, h = 1.0F - 2.0F * f, wg = w * g, wgg = wg * g;
    FS_LANE(0) += w * f;
    FS_LANE(1) += wg;
    FS_LANE(2) += wg * h;
    FS_LANE(3) += wgg;
    FS_LANE(4) += wgg * h;
    FS_LANE(5) += wgg * g;
  } else {
    float a = fs_coarse_magnitude(family, x), power = w * decay, tail = power * fs_scaled_erfc_float(a);
    FS_LANE(0) += x < 0 ? w - tail : tail;
    FS_UNROLL
    for (int k = 1; k < FS_COARSE_SUMS; k++) {
      FS_LANE(k) += power;
      power *= copysignf(a, x);
    }
  }
}

/* With equal weights the entropy's logarithms become one: FS_FERMI_LOG holds prod(1 + y) - 1 until
 * fs_fine_finish. A lane may take at most 1,000 levels before that. */
FS_INLINE void fs_fermi_level(bool weighted, double d, double a, double w, double y, double *sums) {
  double one_plus = 1.0 + y, r = fs_reciprocal(one_plus);
  double tail = y * r, g = tail * r, wg = w * g;
  double signed_tail = copysign(tail, d), odd = wg * copysign(r - tail, d), capped = copysign(a, d);
  FS_LANE(FS_FINE_TAIL) += w * signed_tail;
  FS_LANE(FS_FINE_MOMENT) += a * (w * tail);
  FS_LANE(FS_FERMI_G) += wg;
  FS_LANE(FS_FERMI_G_ODD) += odd;
  FS_LANE(FS_FERMI_G_SQUARED) += wg * g;
  FS_LANE(FS_FERMI_D_G) += capped * wg;
  FS_LANE(FS_FERMI_D_G_ODD) += capped * odd;
  if (weighted)
    FS_LANE(FS_FERMI_LOG) += (w * tail) * fs_log_ratio(tail);
  else
    FS_LANE(FS_FERMI_LOG) = FS_LANE(FS_FERMI_LOG) * one_plus + y;
}

/* The moments sum w H_k(u) e^(-u^2) / 2^k, and the envelope sum w e^(-u^2/2) that bounds the higher ones. */
FS_INLINE void fs_hermite_level(fs_family family, const fs_request *request, double d, double a, double w,
                                double envelope, double *sums) {
  a *= request->beta;
  double u = copysign(a, d);
  double previous = w * envelope * envelope, moment = u * previous, tail = previous * fs_scaled_erfc(a);
  FS_LANE(FS_FINE_TAIL) += fs_is_negative(d) ? -tail : tail;
  FS_LANE(FS_FINE_MOMENT) += a * tail;
  FS_LANE(FS_HERMITE_ENVELOPE) += w * envelope;
  FS_LANE(FS_HERMITE_MOMENTS) += previous;
  FS_UNROLL
  for (int k = 1; k < fs_hermite_moments(family); k++) {
    FS_LANE(FS_HERMITE_MOMENTS + k) += moment;
    double next = u * moment - 0.5 * k * previous;
    previous = moment;
    moment = next;
  }
}

/* A level of weight 0 may hold anything, so it is moved out of the way. */
FS_INLINE double fs_fine_energy(bool weighted, const fs_request *request, double e, double w) {
  return weighted && fs_is_zero(w) ? request->anchor + request->reach : e;
}

FS_INLINE double fs_fine_distance(fs_family family, const fs_request *request, double e) {
  return family == FS_FERMI ? e - request->anchor : (e - request->anchor) - request->offset;
}

FS_INLINE double fs_fine_decay(fs_family family, bool weighted, const fs_request *request, double e,
                               double w) {
  double d = fs_fine_distance(family, request, fs_fine_energy(weighted, request, e, w));
  double a = fs_capped_magnitude(d, request->reach), u = a * request->beta;
  return fs_exp2(family == FS_FERMI ? a * (request->beta * -FS_LOG2E) : u * u * (-0.5 * FS_LOG2E), 0);
}

/* Without `weighted`, w must be the constant 1. A NaN or infinite level turns FS_FINE_ENERGY_BELOW into NaN
 * or infinity on either side of mu, which is how the fast search notices it. */
FS_INLINE void fs_fine_level(fs_family family, bool weighted, const fs_request *request, double e, double w,
                             double decay, double *sums) {
  e = fs_fine_energy(weighted, request, e, w);
  double d = fs_fine_distance(family, request, e);
  double a = fs_capped_magnitude(d, request->reach), below = fs_is_negative(d) ? w : 0.0;
  if (weighted) {
    FS_LANE(FS_FINE_NEAREST) = fs_rough_min(FS_LANE(FS_FINE_NEAREST), a);
    FS_LANE(FS_FINE_LIGHTEST) = fs_rough_min(FS_LANE(FS_FINE_LIGHTEST), fs_is_zero(w) ? FS_INFINITY : w);
  }
  FS_LANE(FS_FINE_BELOW) += below;
  FS_LANE(FS_FINE_ENERGY_BELOW) += below * e;
  if (family == FS_FERMI)
    fs_fermi_level(weighted, d, a, w, decay, sums);
  else
    fs_hermite_level(family, request, d, a, w, decay, sums);
}

/* Makes a lane's sums ready to be added to other lanes'. */
FS_INLINE void fs_fine_finish(fs_family family, bool weighted, double *sums) {
  if (family == FS_FERMI && !weighted) FS_LANE(FS_FERMI_LOG) = log1p(FS_LANE(FS_FERMI_LOG));
}

#endif
