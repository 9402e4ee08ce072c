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

/* In units of kT, or for Fermi-Dirac of kT ln 2. It is capped before any sum's terms would underflow, and a
 * NaN level counts as a far one. */
FS_INLINE float fs_coarse_distance(fs_family family, const fs_request *request, double e) {
  float x =
      (float)(e - request->anchor) * (float)(family == FS_FERMI ? request->beta * FS_LOG2E : request->beta);
  return fs_capped_float(x, family == FS_FERMI ? 36.0F : 6.0F);
}

FS_INLINE float fs_coarse_decay(fs_family family, float x) {
  return fs_exp2_float(family == FS_FERMI ? x : x * x * (float)-FS_LOG2E);
}

/* Sum 0 is the count. For Fermi-Dirac the others are g, g h, g^2, g^2 h and g^3, with g = f (1 - f) and
 * h = 1 - 2 f. For a Gaussian they are x^k e^(-x^2). */
FS_INLINE void fs_coarse_level(fs_family family, float x, float w, float decay, float *sums) {
  if (family == FS_FERMI) {
    float f = fs_reciprocal_float(1.0F + decay), vacancy = decay * f;
    float g = f * vacancy, h = vacancy - f, wg = w * g, wgg = wg * g;
    FS_LANE(0) += w * f;
    FS_LANE(1) += wg;
    FS_LANE(2) += wg * h;
    FS_LANE(3) += wgg;
    FS_LANE(4) += wgg * h;
    FS_LANE(5) += wgg * g;
  } else {
    float power = w * decay, tail = power * fs_scaled_erfc_float(fabsf(x));
    FS_LANE(0) += x < 0 ? w - tail : tail;
    FS_UNROLL
    for (int k = 1; k < FS_COARSE_SUMS; k++) {
      FS_LANE(k) += power;
      power *= x;
    }
  }
}

/* With equal weights the entropy's logarithms become one: FS_FERMI_LOG holds prod(1 + y) - 1 until
 * fs_fine_finish. A lane may take at most 1,000 levels before that. `r` and `tail` carry the sign of d. */
FS_INLINE void fs_fermi_level(bool weighted, double d, double w, double y, double *sums) {
  double one_plus = 1.0 + y, r = copysign(fs_reciprocal(one_plus), d);
  double tail = y * r, h = r - tail, weighted_tail = w * tail, wg = weighted_tail * r, odd = wg * h;
  FS_LANE(FS_FINE_TAIL) += weighted_tail;
  FS_LANE(FS_FINE_MOMENT) += d * weighted_tail;
  FS_LANE(FS_FERMI_G) += wg;
  FS_LANE(FS_FERMI_G_ODD) += odd;
  FS_LANE(FS_FERMI_G_EVEN) += odd * h;
  FS_LANE(FS_FERMI_D_G) += d * wg;
  FS_LANE(FS_FERMI_D_G_ODD) += d * odd;
  if (weighted)
    FS_LANE(FS_FERMI_LOG) += fs_without_sign_of(weighted_tail, d) * fs_log_ratio(fabs(tail));
  else
    FS_LANE(FS_FERMI_LOG) = FS_LANE(FS_FERMI_LOG) * one_plus + y;
}

/* With m_k = w H_k(u) e^(-u^2) / 2^k, sums m_k and u m_k for even k, from which the odd moments follow. The
 * envelope, the sum of w e^(-u^2/2), bounds the higher ones. */
FS_INLINE void fs_hermite_level(fs_family family, double u, double w, double envelope, double *sums) {
  double moment = w * envelope * envelope, previous = 0, tail = copysign(fs_scaled_erfc(fabs(u)), u) * moment;
  FS_LANE(FS_FINE_TAIL) += tail;
  FS_LANE(FS_FINE_MOMENT) += u * tail;
  FS_LANE(FS_HERMITE_ENVELOPE) += w * envelope;
  FS_UNROLL
  for (int k = 0; k < fs_hermite_moments(family); k += 2) {
    FS_LANE(FS_HERMITE_MOMENTS + k) += moment;
    FS_LANE(FS_HERMITE_MOMENTS + k + 1) += u * moment;
    double next = (u * u - (k + 0.5)) * moment;
    if (k) next -= 0.25 * k * (k - 1) * previous;
    previous = moment;
    moment = next;
  }
}

/* A level of weight 0 may hold anything, so it is moved out of the way. */
FS_INLINE double fs_fine_energy(bool weighted, const fs_request *request, double e, double w) {
  return weighted ? fs_rough_replace(e, fs_is_zero(w), request->anchor + request->reach) : e;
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
  double d = fs_capped(fs_fine_distance(family, request, e), request->reach),
         below = fs_is_negative(d) ? w : 0.0;
  if (weighted) {
    FS_LANE(FS_FINE_NEAREST) = fs_rough_nearest(FS_LANE(FS_FINE_NEAREST), d);
    FS_LANE(FS_FINE_LIGHTEST) = fs_rough_min(FS_LANE(FS_FINE_LIGHTEST), fs_is_zero(w) ? FS_INFINITY : w);
  }
  FS_LANE(FS_FINE_BELOW) += below;
  FS_LANE(FS_FINE_ENERGY_BELOW) += below * e;
  if (family == FS_FERMI)
    fs_fermi_level(weighted, d, w, decay, sums);
  else
    fs_hermite_level(family, d * request->beta, w, decay, sums);
}

/* Makes a lane's sums ready to be added to other lanes'. */
FS_INLINE void fs_fine_finish(fs_family family, bool weighted, double *sums) {
  if (family == FS_FERMI && !weighted) FS_LANE(FS_FERMI_LOG) = log1p(FS_LANE(FS_FERMI_LOG));
}

#endif
