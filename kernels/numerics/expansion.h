/* Turns one fine pass into Taylor series of the count and the entropy in step = (mu - centre) / kT, with
 * bounds on what the series leave out. */
#ifndef FS_EXPANSION_H
#define FS_EXPANSION_H

#include "numerics/pass.h"

typedef struct {
  double tail[FS_TAYLOR_ORDER + 1]; /* the count less `below` */
  double entropy[FS_TAYLOR_ORDER + 1];
  double below, energy_below;       /* sum w and sum w e of the levels below the smearing's centre */
  double moment;                    /* sum w x (f - step function) */
  double tail_bound, entropy_bound; /* of each series' first omitted coefficient */
  double magnitude;                 /* bounds the sum of the magnitudes that were added into `tail` */
  double nearest, lightest;         /* at most the least distance and weight; only with weights */
} fs_expansion;

FS_CONSTANT int fs_tail_order(fs_family family) {
  return family == FS_FERMI ? 3 : FS_TAYLOR_ORDER;
}
FS_CONSTANT int fs_entropy_order(fs_family family) {
  return family == FS_FERMI ? 2 : FS_TAYLOR_ORDER;
}

FS_INLINE double fs_series_value(const double *c, int order, double x) {
  double value = c[order];
  FS_UNROLL
  for (int k = order - 1; k >= 0; k--) value = value * x + c[k];
  return value;
}

FS_INLINE double fs_series_slope(const double *c, int order, double x) {
  double value = order * c[order];
  FS_UNROLL
  for (int k = order - 1; k >= 1; k--) value = value * x + k * c[k];
  return value;
}

FS_INLINE double fs_series_integral(const double *c, int order, double x) {
  double value = 0;
  FS_UNROLL
  for (int k = order; k >= 0; k--) value = (value + c[k] * (1.0 / (k + 1))) * x;
  return value;
}

FS_INLINE double fs_series_remainder(double bound, int order, double x) {
  FS_UNROLL
  for (int k = 0; k <= order; k++) bound *= fabs(x);
  return bound;
}

/* f's derivatives are g, g (1 - 2f) and g (1 - 6g), and the next is at most g. */
FS_INLINE void fs_expand_fermi(const double *sums, double beta, fs_expansion *out) {
  double g = sums[FS_FERMI_G];
  out->moment = sums[FS_FINE_MOMENT] * beta;
  out->tail[0] = sums[FS_FINE_TAIL];
  out->tail[1] = g;
  out->tail[2] = sums[FS_FERMI_G_ODD] * 0.5;
  out->tail[3] = sums[FS_FERMI_G_EVEN] * 0.25 - g * (1.0 / 12);
  out->entropy[0] = sums[FS_FERMI_LOG] + out->moment;
  out->entropy[1] = sums[FS_FERMI_D_G] * beta;
  out->entropy[2] = (sums[FS_FERMI_D_G_ODD] * beta - g) * 0.5;
  out->tail_bound = g * (1.1 / 24);
  out->entropy_bound = (fabs(out->moment) + 2 * g) * (1.1 / 6);
  out->magnitude = 2 * g;
}

/* sqrt(2^k k!) for k from 5, rounded up. By Cramer's inequality |H_k| e^(-u^2/2) is at most 1.09 times that.
 */
FS_TABLE double fs_cramer_table[FS_MAX_TERMS + 2] = {
    62,     215,     804,     3213,    13631,    60959,    285920,   1400711,  7142245,
    3.78e7, 2.071e8, 1.172e9, 6.829e9, 4.097e10, 2.526e11, 1.598e12, 1.036e13, 6.867e13};

/* With m_k = sum w H_k e^(-u^2) / sqrt(pi), the derivative of m_k is m_(k+1), and that of sum w erfc / 2 is
 * m_0. */
FS_INLINE void fs_expand_hermite(fs_family family, const fs_method *method, const double *sums,
                                 fs_expansion *out) {
  double m[FS_MAX_TERMS + FS_TAYLOR_ORDER + 1] = {0}, scale = FS_INVERSE_SQRT_PI, per_factorial = 1;
  FS_UNROLL
  for (int k = 0; k < fs_hermite_moments(family); k++) {
    m[k] = scale * sums[FS_HERMITE_MOMENTS + k];
    if (k % 2 && k > 1) m[k] -= 2 * (k - 1) * m[k > 1 ? k - 2 : 0];
    scale *= 2;
  }
  double first_entropy = family == FS_GAUSS ? 0.5 : method->entropy[0];
  FS_UNROLL
  for (int k = 0; k <= FS_TAYLOR_ORDER; k++) {
    double tail = k ? m[k ? k - 1 : 0] : sums[FS_FINE_TAIL], entropy = first_entropy * m[k];
    FS_UNROLL
    for (int j = 0; j < fs_series_terms(family); j++) {
      tail += method->occupation[j] * m[j + k];
      entropy += method->entropy[j + 1] * m[j + k + 1];
    }
    out->tail[k] = tail * per_factorial;
    out->entropy[k] = entropy * per_factorial;
    per_factorial *= 1.0 / (k + 1);
  }
  double tail_bound = fs_cramer_table[0], entropy_bound = first_entropy * fs_cramer_table[1];
  out->moment = sums[FS_FINE_MOMENT];
  FS_UNROLL
  for (int j = 0; j < fs_series_terms(family); j++) {
    out->moment += method->occupation[j] * (0.5 * m[j + 1] + j * m[j ? j - 1 : 0]);
    tail_bound += fabs(method->occupation[j]) * fs_cramer_table[j + 1];
    entropy_bound += fabs(method->entropy[j + 1]) * fs_cramer_table[j + 2];
  }
  if (family != FS_GAUSS) out->moment -= method->shift * out->tail[0];
  /* The factor 3 covers the envelope's growth over a step of up to kT / 8. */
  double envelope = sums[FS_HERMITE_ENVELOPE] * (3 * FS_INVERSE_SQRT_PI / 720);
  out->tail_bound = tail_bound * envelope;
  out->entropy_bound = entropy_bound * envelope;
  out->magnitude = family == FS_GAUSS ? m[0] : sums[FS_HERMITE_ENVELOPE];
}

/* A system without weights is summed with weight 1, which makes `below` exact, and scaled afterwards. */
FS_ANY_TEAM
FS_INLINE void fs_expand(const fs_team *team, const fs_method *method, fs_family family, double mu,
                         fs_expansion *out) {
  const fs_system *system = &team->system;
  double sums[FS_MAX_SUMS];
  fs_request request = fs_request_at(method, mu, fs_reciprocal(system->kT), 1.0);
  request.offset = family >= FS_FEW_TERMS ? -method->shift * system->kT : 0.0;
  request.reach = (family == FS_FERMI ? 200 : 15) * system->kT;
  FS_RUN_PASS(team, FS_PASS_FINE, family, &request, sums);
  out->nearest = sums[FS_FINE_NEAREST];
  out->lightest = sums[FS_FINE_LIGHTEST];
  out->below = sums[FS_FINE_BELOW];
  out->energy_below = sums[FS_FINE_ENERGY_BELOW];
  if (family == FS_FERMI)
    fs_expand_fermi(sums, request.beta, out);
  else
    fs_expand_hermite(family, method, sums, out);
}

#endif
