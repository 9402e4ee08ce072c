/* Step 3, observe: the results and the occupations at a known mu. */
#ifndef FS_OBSERVE_H
#define FS_OBSERVE_H

#include "numerics/search.h"

/* -p ln p, given p and 1 - p. */
FS_INLINE double fs_mixing(double p, double complement) {
  return p > 0 ? -p * (p < 0.5 ? log(p) : log1p(-complement)) : 0.0;
}

/* f is a step function at kT = 0, and for an empty or a full system. */
FS_INLINE fs_family fs_family_at(const fs_method *method, const fs_point *point, const fs_balance *balance) {
  return point->kT == 0 || !fs_is_finite(balance->anchor) ? FS_UNSMEARED : method->family;
}

/* The most that dropped levels may add to a sum, as a logarithm. A sum under 1e-280 may come out as 0. */
FS_INLINE double fs_log_allowed(double sum) {
  return FS_LOG_NEGLIGIBLE + fs_rough_log(fs_max(fabs(sum), 1e-280));
}

/* The search has bounded the dropped levels by the density, which covers the entropy. This does so for the
 * other sums. A tail falls faster than its level's energy grows, so the edge bounds their product. */
FS_INLINE bool fs_holds_results(const fs_method *method, const fs_window *window, const fs_request *request,
                                double kT, const double *sums) {
  double energy = fs_log_allowed(fabs(window->below_energy) + sums[FS_OBSERVE_MAGNITUDE]);
  double below = energy - fs_rough_log(fabs(window->edges.least) + kT),
         above = energy - fs_rough_log(fabs(window->edges.most) + kT);
  if (method->properties || method->mu_given) {
    below = fs_min(below, fs_log_allowed(fs_min(fabs(sums[FS_OBSERVE_P]), fabs(sums[FS_OBSERVE_DENSITY]))));
    above = fs_min(above, fs_log_allowed(fs_min(fabs(sums[FS_OBSERVE_N]), fabs(sums[FS_OBSERVE_DENSITY]))));
  }
  return fs_dropped_at_most(method, window, request, below, above);
}

/* d energy / d kT at fixed count. Where dN/dmu is 0, as at a minimum of the count error, no shift of mu keeps
 * the count, and the change at fixed mu remains. x is mu's offset in kT. */
FS_INLINE double fs_heat_capacity(const double *sums, double x, bool flat) {
  double density = sums[FS_OBSERVE_DENSITY], first = sums[FS_OBSERVE_FIRST], second = sums[FS_OBSERVE_SECOND];
  if (flat || fabs(density) < 1e-7 * fabs(first)) return second - 2 * x * first + x * x * density;
  return density != 0 ? second - first * (first / density) : 0.0;
}

/* The width of a gap whose shell `electrons` misses by under 1e-6 of itself, as rounded weights would make
 * it. It is 0 unless that gap is wide beside kT, and the level next to it is far from filled in part on
 * purpose. */
FS_INLINE double fs_missed_gap(const fs_shell *shell, const fs_point *point) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_split *lower = &shell->crossing.lower, *upper = &shell->crossing.upper;
  double over = -fs_surplus(lower, &neutral), under = fs_surplus(upper, &neutral);
  double miss = fs_min(over, under),
         gap = over < under ? lower->above - lower->below : upper->above - upper->below;
  bool near = miss < 1e-6 * point->electrons && miss < 0.1 * fs_max(over, under);
  return near && !fs_closes(shell) && gap > 4 * point->kT && fs_is_finite(gap) ? gap : 0.0;
}

/* How far levels too light to open the shell reach into the range over which it is closed, as a broadening's
 * tails do. An end of the range that is not known counts as 0. */
FS_INLINE double fs_depth_of_tails(const fs_shell *shell) {
  const double valence = shell->crossing.upper.below - shell->closed.least;
  const double conduction = shell->closed.most - shell->crossing.lower.above;
  return fs_max(fs_is_finite(valence) ? valence : 0.0, fs_is_finite(conduction) ? conduction : 0.0);
}

/* What rounding anchor + offset to a double loses. */
FS_INLINE double fs_mu_remainder(double anchor, double offset) {
  const double mu = anchor + offset;
  const double from_offset = mu - anchor;
  return fs_is_finite(mu) ? (anchor - (mu - from_offset)) + (offset - from_offset) : 0.0;
}

/* Fills in results that hold their status already. Returns false if the window is too narrow for them. A
 * shell with NaN splits stands for a system whose electrons are not given. */
FS_ANY_TEAM
FS_STEP bool fs_observe(fs_team *team, const fs_method *method, const fs_window *window,
                        const fs_shell *shell, const fs_point *point, const fs_balance *balance,
                        fs_results *results) {
  const fs_family family = fs_family_at(method, point, balance);
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  double sums[FS_OBSERVE_SUMS], *of = results->of;
  fs_request request = fs_request_at(method, family, window->source, point, balance, balance->offset);
  double vbm = shell->crossing.upper.below, cbm = shell->crossing.lower.above;
  bool counted = !isnan(vbm), partial = balance->share.fill >= 0;
  request.low = counted ? vbm : balance->anchor;
  request.high = counted ? cbm : fs_just_above(balance->anchor);
  if (vbm == cbm) request.neutral = fs_share_of(&shell->crossing, &neutral);
  if (!partial) request.step.fill = request.step.vacancy = 0.5;
  FS_RUN_PASS(team, method, FS_PASS_OBSERVE, family, &request, sums);
  if (family == FS_UNSMEARED ? balance->anchor < window->edges.least || balance->anchor > window->edges.most
                             : !fs_holds_results(method, window, &request, point->kT, sums))
    return false;

  of[FS_RESULT_MISSED_GAP] = fs_missed_gap(shell, point);
  of[FS_RESULT_EDGE_SHIFT] = fs_depth_of_tails(shell);
  of[FS_RESULT_MU] = balance->anchor + balance->offset;
  of[FS_RESULT_MU_REMAINDER] = fs_mu_remainder(balance->anchor, balance->offset);
  of[FS_RESULT_OCCUPATION_AT_MU] = request.step.fill;
  of[FS_RESULT_ENERGY] = window->below_energy + sums[FS_OBSERVE_ENERGY];
  of[FS_RESULT_ENTROPY] = sums[FS_OBSERVE_ENTROPY];
  of[FS_RESULT_RESIDUAL] = sums[FS_OBSERVE_BALANCE] + balance->surplus;
  if (family == FS_UNSMEARED)
    of[FS_RESULT_ENTROPY] *= fs_mixing(request.step.fill, request.step.vacancy) +
                             fs_mixing(request.step.vacancy, request.step.fill);
  of[FS_RESULT_FREE_ENERGY] = of[FS_RESULT_ENERGY] - point->kT * of[FS_RESULT_ENTROPY];
  if (method->mu_given) {
    of[FS_RESULT_ELECTRONS] = window->below_high + (window->below_low + sums[FS_OBSERVE_COUNT]);
    of[FS_RESULT_EXCESS] = of[FS_RESULT_RESIDUAL];
    of[FS_RESULT_GRAND_POTENTIAL] = of[FS_RESULT_FREE_ENERGY] - of[FS_RESULT_MU] * of[FS_RESULT_ELECTRONS];
  }
  if (method->mu_given || family == FS_UNSMEARED) of[FS_RESULT_RESIDUAL] = 0;
  of[FS_RESULT_VBM] = vbm;
  of[FS_RESULT_CBM] = cbm;
  of[FS_RESULT_N] = counted ? sums[FS_OBSERVE_N] : FS_NAN;
  of[FS_RESULT_P] = counted ? sums[FS_OBSERVE_P] : FS_NAN;
  if (!method->properties) return true;

  of[FS_RESULT_DN_DMU] = family != FS_UNSMEARED         ? sums[FS_OBSERVE_DENSITY] * request.beta
                         : sums[FS_OBSERVE_ENTROPY] > 0 ? FS_INFINITY
                                                        : 0.0;
  of[FS_RESULT_HEAT_CAPACITY] = fs_heat_capacity(sums, balance->offset * request.beta,
                                                 fs_status_of(results) == FERMISOLVE_STATUS_INEXACT);
  return true;
}

/* A NaN anchor gives NaN occupations. */
FS_ANY_TEAM
FS_STEP void fs_write_occupations(fs_team *team, const fs_method *method, const fs_point *point,
                                  const fs_balance *balance) {
  const fs_family family = fs_family_at(method, point, balance);
  fs_request request = fs_request_at(method, family, FS_EVERY_LEVEL, point, balance, balance->offset);
  if (!(balance->share.fill >= 0)) request.step.fill = 0.5;
  FS_RUN_PASS(team, method, FS_PASS_OCCUPY, family, &request, (double *)NULL);
}

#endif
