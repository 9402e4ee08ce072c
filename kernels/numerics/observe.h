/* Step 3, observe: the results at a known mu. */
#ifndef FS_OBSERVE_H
#define FS_OBSERVE_H

#include "numerics/balance.h"
#include "numerics/passes/observe.h"
#include "numerics/shell.h"

/* f is a step function at kT = 0, and for an empty or a full system. */
FS_INLINE fs_family fs_family_at(const fs_method *method, const fs_point *point, const fs_balance *balance) {
  return point->kT == 0 || !fs_is_finite(balance->anchor) ? FS_UNSMEARED : method->family;
}

/* How a step function fills a level right at mu: as the count does, or else by half. */
FS_INLINE fs_occupancy fs_occupancy_at_mu(const fs_balance *balance) {
  return balance->at_anchor.filled >= 0 ? balance->at_anchor : fs_occupancy_of(0.5, 0.5);
}

/* -p ln p, given p and 1 - p. */
FS_INLINE double fs_entropy_term(double p, double complement) {
  if (!(p > 0)) return 0;
  return -p * (p < 0.5 ? log(p) : log1p(-complement));
}

FS_INLINE double fs_mixing_entropy(fs_occupancy occupancy) {
  return fs_entropy_term(occupancy.filled, occupancy.vacant) +
         fs_entropy_term(occupancy.vacant, occupancy.filled);
}

/* The most that dropped levels may add to a sum, as a logarithm. A sum under 1e-280 may come out as 0. */
FS_INLINE double fs_log_allowed(double sum) {
  return FS_LOG_NEGLIGIBLE + fs_rough_log(fs_max(fabs(sum), 1e-280));
}

/* Whether the dropped levels leave the pass's sums as they are. The search has bounded them by the density,
 * which covers the entropy. A tail falls faster than its level's energy grows, so the edge bounds their
 * product. */
FS_INLINE bool fs_window_holds_results(const fs_method *method, const fs_window *window,
                                       const fs_observe_pass *pass, double kT, const double *sums) {
  if (pass->family == FS_UNSMEARED)
    return !(pass->centre.anchor < window->edges.least || pass->centre.anchor > window->edges.most);
  const double in_energy = fs_log_allowed(fabs(window->below_energy) + sums[FS_OBSERVE_ENERGY_MAGNITUDE]);
  double limit_below = in_energy - fs_rough_log(fabs(window->edges.least) + kT);
  double limit_above = in_energy - fs_rough_log(fabs(window->edges.most) + kT);
  if (method->properties || method->mu_given) {
    const double density = fabs(sums[FS_OBSERVE_DENSITY]);
    limit_below = fs_min(limit_below, fs_log_allowed(fs_min(fabs(sums[FS_OBSERVE_P]), density)));
    limit_above = fs_min(limit_above, fs_log_allowed(fs_min(fabs(sums[FS_OBSERVE_N]), density)));
  }
  return fs_dropped_at_most(method, window, &pass->centre, 0, limit_below, limit_above);
}

/* d energy / d kT at fixed count, which is the variance of z under the density. Where dN/dmu is 0, as
 * `at_minimum` of the count's error, no shift of mu keeps the count, and the change at fixed mu remains. x is
 * mu's offset from the anchor, in kT. */
FS_INLINE double fs_heat_capacity(const double *sums, double x, bool at_minimum) {
  const double density = sums[FS_OBSERVE_DENSITY];
  const double first = sums[FS_OBSERVE_DENSITY_Z];
  const double second = sums[FS_OBSERVE_DENSITY_Z_SQUARED];
  if (at_minimum || fabs(density) < 1e-7 * fabs(first)) return second - 2 * x * first + x * x * density;
  return density != 0 ? second - first * (first / density) : 0.0;
}

FS_INLINE double fs_dn_dmu(const fs_observe_pass *pass, const double *sums) {
  if (pass->family != FS_UNSMEARED) return sums[FS_OBSERVE_DENSITY] * pass->centre.beta;
  const bool has_level_at_mu = sums[FS_OBSERVE_ENTROPY] > 0;
  return has_level_at_mu ? FS_INFINITY : 0.0;
}

/* Rounded weights miss a shell by under this fraction of the electrons. */
#define FS_NEARLY_CLOSED 1e-6

/* The width of a gap whose shell is only nearly closed; else 0. The gap must be wide beside kT, and the level
 * next to it far from filled in part on purpose. */
FS_INLINE double fs_missed_gap(const fs_shell *shell, const fs_point *point) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_split *lower = &shell->crossing.lower;
  const fs_split *upper = &shell->crossing.upper;
  const double too_many = -fs_surplus(lower, &neutral);
  const double too_few = fs_surplus(upper, &neutral);
  const double miss = fs_min(too_many, too_few);
  const double gap = too_many < too_few ? lower->above - lower->below : upper->above - upper->below;
  const bool near = miss < FS_NEARLY_CLOSED * point->electrons && miss < 0.1 * fs_max(too_many, too_few);
  return near && !fs_closes(shell) && gap > 4 * point->kT && fs_is_finite(gap) ? gap : 0.0;
}

/* How far levels too light to open the shell reach into the range over which it is closed, as a broadening's
 * tails do. An end of the range that is not known counts as 0. */
FS_INLINE double fs_depth_of_tails(const fs_shell *shell) {
  const double valence = fs_vbm_of(shell) - shell->closed.least;
  const double conduction = shell->closed.most - fs_cbm_of(shell);
  return fs_max(fs_finite_or(valence, 0), fs_finite_or(conduction, 0));
}

/* What rounding anchor + offset to a double loses, by Knuth's two-sum. */
FS_INLINE double fs_mu_remainder(double anchor, double offset) {
  const double mu = anchor + offset;
  const double from_offset = mu - anchor;
  return fs_is_finite(mu) ? (anchor - (mu - from_offset)) + (offset - from_offset) : 0.0;
}

/* Without a shell there are no band edges, and n and p are only for bounding what was dropped. They then
 * count from mu. */
FS_INLINE fs_observe_pass fs_observation_at(const fs_method *method, const fs_shell *shell,
                                            const fs_point *point, const fs_balance *balance) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const bool has_shell = !isnan(fs_vbm_of(shell));
  fs_observe_pass pass;
  pass.family = fs_family_at(method, point, balance);
  pass.centre = fs_centre_for(method, pass.family, point, balance->anchor, balance->offset);
  pass.pivot = balance->above;
  pass.vbm = has_shell ? fs_vbm_of(shell) : balance->anchor;
  pass.cbm = has_shell ? fs_cbm_of(shell) : fs_just_above(balance->anchor);
  pass.at_edges = fs_occupancy_of(0, 0);
  if (fs_vbm_of(shell) == fs_cbm_of(shell))
    pass.at_edges = fs_occupancy_at_crossing(&shell->crossing, &neutral);
  pass.at_mu = fs_occupancy_at_mu(balance);
  return pass;
}

/* Fills in results that hold their status already. Returns false if the window is too narrow for them. */
FS_STEP bool fs_observe(fs_spectrum *spectrum, const fs_window *window, const fs_shell *shell,
                        const fs_point *point, const fs_balance *balance, fs_results *results) {
  const fs_method *method = spectrum->method;
  const fs_observe_pass pass = fs_observation_at(method, shell, point, balance);
  double sums[FS_OBSERVE_SUMS];
  fs_run_observe(spectrum, window->source, &pass, sums);
  if (!fs_window_holds_results(method, window, &pass, point->kT, sums)) return false;

  double *of = results->of;
  of[FS_RESULT_MU] = balance->anchor + balance->offset;
  of[FS_RESULT_MU_REMAINDER] = fs_mu_remainder(balance->anchor, balance->offset);
  of[FS_RESULT_OCCUPATION_AT_MU] = pass.at_mu.filled;
  of[FS_RESULT_ENERGY] = window->below_energy + sums[FS_OBSERVE_ENERGY];
  of[FS_RESULT_ENTROPY] = sums[FS_OBSERVE_ENTROPY];
  if (pass.family == FS_UNSMEARED) of[FS_RESULT_ENTROPY] *= fs_mixing_entropy(pass.at_mu);
  of[FS_RESULT_FREE_ENERGY] = of[FS_RESULT_ENERGY] - point->kT * of[FS_RESULT_ENTROPY];

  const double count_error = sums[FS_OBSERVE_BALANCE] + balance->surplus;
  of[FS_RESULT_RESIDUAL] = method->mu_given || pass.family == FS_UNSMEARED ? 0.0 : count_error;
  if (method->mu_given) {
    of[FS_RESULT_ELECTRONS] = window->below_high + (window->below_low + sums[FS_OBSERVE_ELECTRONS]);
    of[FS_RESULT_EXCESS] = count_error;
    of[FS_RESULT_GRAND_POTENTIAL] = of[FS_RESULT_FREE_ENERGY] - of[FS_RESULT_MU] * of[FS_RESULT_ELECTRONS];
  }

  const bool has_shell = !isnan(fs_vbm_of(shell));
  of[FS_RESULT_VBM] = fs_vbm_of(shell);
  of[FS_RESULT_CBM] = fs_cbm_of(shell);
  of[FS_RESULT_N] = has_shell ? sums[FS_OBSERVE_N] : FS_NAN;
  of[FS_RESULT_P] = has_shell ? sums[FS_OBSERVE_P] : FS_NAN;
  of[FS_RESULT_MISSED_GAP] = fs_missed_gap(shell, point);
  of[FS_RESULT_EDGE_SHIFT] = fs_depth_of_tails(shell);
  if (method->properties) {
    const bool at_minimum = fs_status_of(results) == FERMISOLVE_STATUS_INEXACT;
    of[FS_RESULT_DN_DMU] = fs_dn_dmu(&pass, sums);
    of[FS_RESULT_HEAT_CAPACITY] = fs_heat_capacity(sums, balance->offset * point->beta, at_minimum);
  }
  return true;
}

#endif
