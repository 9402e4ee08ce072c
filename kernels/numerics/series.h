/* The short way to mu, for a count that is smooth there, as a metal's is. One pass near mu gives a Taylor
 * series of the count, the energy and the entropy. That needs no filling at kT = 0, and no further pass. It
 * answers only where its remainders and its rounding meet the contract, and leaves the rest to the search.
 *
 * x is always the distance in kT from the mu at which the pass was run. */
#ifndef FS_SERIES_H
#define FS_SERIES_H

#include "numerics/estimate.h"
#include "numerics/observe.h"
#include "numerics/passes/expand.h"

/* mu is anchor + offset. */
typedef struct {
  double anchor, offset;
  double energy, entropy, residual;
} fs_series_answer;

/* The sums of a pass, in electrons and with the dropped levels. */
typedef struct {
  double mu;
  fs_centre centre;
  double weight_below; /* the centre, less the point's electrons */
  double summed_below; /* the part of that weight whose sum was rounded */
  double nearest, lightest;

  double error;                   /* the count less its target */
  double slope, curvature, third; /* its derivatives in x */
  double moments[3];              /* the same three, with each level's term times its (e - mu) / kT */
  double energy, entropy;
  double energy_scale; /* at most the sum of the magnitudes of the energy's terms, or about that */

  /* What Fermi-Dirac's short cuts may cost: fs_logistic in the count, and a rounded product in the entropy.
   */
  double error_of_tails, error_of_product;
} fs_expansion;

/* Whether the point's numbers keep every estimate within single precision. */
FS_INLINE bool fs_is_moderate(const fs_system *system, const fs_point *point) {
  const fs_interval moderate = fs_between(1e-30, 1e30);
  return system->length > 0 && point->electrons >= 0 && fs_contains(moderate, point->kT) &&
         fs_contains(moderate, system->weight) && fs_contains(moderate, point->electrons + point->excess);
}

/* Whether the point can have a series at all. A sweep's points share one filling instead. */
FS_INLINE bool fs_suits_series(const fs_batch *batch, const fs_system *system, const fs_point *point) {
  return batch->points == 1 && !batch->method.mu_given && fs_is_moderate(system, point);
}

/* It takes one pass. The slope is NaN if a level or a weight is bad. */
FS_STEP fs_expansion fs_expand_at(fs_spectrum *spectrum, const fs_window *window, const fs_point *point,
                                  double mu) {
  const fs_method *method = spectrum->method;
  const fs_expand_pass pass = {.family = method->family,
                               .centre = fs_centre_for(method, method->family, point, mu, 0),
                               .reach = fs_expansion_reach(method->family, point->kT)};
  double sums[FS_EXPAND_SUMS];
  fs_run_expand(spectrum, window->source, &pass, sums);

  /* A number of equal weights is exact, and so is its product with the weight as a pair. */
  const double unit = fs_unit_of_weight(spectrum, window);
  const double below = unit * sums[FS_EXPAND_BELOW];
  const double below_low = window->below_low + fma(unit, sums[FS_EXPAND_BELOW], -below);
  const fs_target neutral = {.origin = -FS_INFINITY, .amount = point->electrons, .extra = -below};
  const bool counted_exactly = window->source == FS_EVERY_LEVEL && !spectrum->system.weights;
  FS_UNROLL
  for (int k = FS_EXPAND_ENERGY_BELOW; k < FS_EXPAND_SUMS; k++) sums[k] *= unit;

  fs_expansion expansion;
  expansion.mu = mu;
  expansion.centre = pass.centre;
  expansion.weight_below = fs_weight_over_target(window->below_high, below_low, &neutral);
  expansion.summed_below = counted_exactly ? 0.0 : below;
  expansion.nearest = sums[FS_EXPAND_NEAREST];
  expansion.lightest = spectrum->system.weights ? sums[FS_EXPAND_LIGHTEST] : spectrum->system.weight;
  expansion.error = (expansion.weight_below - point->excess) + sums[FS_EXPAND_TAIL];
  expansion.slope = sums[FS_EXPAND_DENSITY];
  expansion.curvature = sums[FS_EXPAND_CURVATURE];
  expansion.third = sums[FS_EXPAND_THIRD];
  FS_UNROLL
  for (int k = 0; k < 3; k++)
    expansion.moments[k] =
        sums[FS_EXPAND_D_DENSITY + k] * point->beta - method->shift * sums[FS_EXPAND_DENSITY + k];

  const double of_tails = (mu + pass.centre.offset) * sums[FS_EXPAND_TAIL] + sums[FS_EXPAND_D_TAIL];
  const double of_window = sums[FS_EXPAND_ENERGY_BELOW] + of_tails;
  expansion.energy = window->below_energy + of_window;
  expansion.entropy = sums[FS_EXPAND_ENTROPY];
  const bool is_fermi_dirac = method->family == FS_FERMI;
  const double all_weight = unit * (int)spectrum->system.length;
  expansion.error_of_tails = is_fermi_dirac ? FS_LOGISTIC_ERROR * 2 * expansion.slope : 0.0;
  expansion.error_of_product = is_fermi_dirac && counted_exactly ? 0.5 * DBL_EPSILON * all_weight : 0.0;
  expansion.energy_scale = fabs(window->below_energy) + fabs(of_window);
  if (fs_is_monotone(method->family)) /* the tails weigh under twice the slope */
    expansion.energy_scale =
        fs_max(expansion.energy_scale, sums[FS_EXPAND_D_TAIL] - 2 * fabs(mu) * expansion.slope);

  /* A selection has checked the weights already. A NaN one must show in a sum: lanes need not agree on a
   * minimum that met it. */
  const bool may_have_bad_weight = !window->is_counted && sums[FS_EXPAND_LIGHTEST] <= 0;
  if (!fs_is_finite(expansion.energy + expansion.entropy) || may_have_bad_weight) expansion.slope = FS_NAN;
  return expansion;
}

/* How much the count rises up to x. */
FS_INLINE double fs_count_gained(const fs_expansion *at, double x) {
  return x * (at->slope + x * (at->curvature * (1.0 / 2) + x * at->third * (1.0 / 6)));
}

/* The root of the count's series, with the results there. Since a level's entropy changes by (e - mu) / kT
 * times its occupation's change, the moments give the series of the energy and the entropy alike. */
FS_INLINE fs_series_answer fs_answer_of(const fs_expansion *at, const fs_point *point) {
  double x = -at->error * fs_reciprocal(at->slope);
  FS_UNROLL
  for (int k = 0; k < 2; k++) {
    const double slope = at->slope + x * (at->curvature + x * at->third * (1.0 / 2));
    x -= (at->error + fs_count_gained(at, x)) * fs_reciprocal(slope);
  }
  const double gained = fs_count_gained(at, x);
  const double heat =
      x * (at->moments[0] + x * (at->moments[1] * (1.0 / 2) + x * at->moments[2] * (1.0 / 6)));
  const double from_moving_mu = x * x * (at->slope * (1.0 / 2) + x * at->curvature * (1.0 / 3));
  const fs_series_answer answer = {.anchor = at->mu,
                                   .offset = x * point->kT,
                                   .energy = at->energy + at->mu * gained + point->kT * heat,
                                   .entropy = at->entropy + heat - from_moving_mu,
                                   .residual = at->error + gained};
  return answer;
}

/* The energy for each electron that an error in the count moves. */
FS_INLINE double fs_energy_per_electron(const fs_expansion *at, const fs_point *point) {
  return fabs(at->mu) + point->kT * (1 + fabs(at->moments[0]) * fs_reciprocal(at->slope));
}

/* Whether the terms that the series lack take under a third of each allowance.
 *
 * Under Fermi-Dirac, the count lacks each level's fourth derivative, which is at most its density. The
 * entropy lacks u times its third, whose size is at most its entropy - 2 density + third. For a Hermite
 * series each derivative multiplies a level's terms by about 2 u, or by 2 sqrt(order) near the centre, so the
 * last ones that were summed bound the next. */
FS_INLINE bool fs_series_converges(const fs_method *method, const fs_expansion *at, const fs_point *point,
                                   const fs_series_answer *answer) {
  const double x = fabs(answer->offset * point->beta);
  const double cube = x * x * x;
  double count_error = 1.1 * at->slope * cube * x * (1.0 / 24);
  double entropy_error = 1.1 * (at->entropy - 2 * at->slope + at->third) * cube * (1.0 / 6);
  if (method->family != FS_FERMI) {
    const double growth = method->family == FS_MANY_TERMS ? 30 : 4;
    count_error = growth * (at->slope + fabs(at->curvature) + fabs(at->third)) * cube * x * (1.0 / 24);
    entropy_error = 5 * count_error;
  }
  count_error += fabs(answer->residual);

  /* An entropy that has terms of both signs is also allowed a share of the electrons. */
  const double entropy_floor = fs_is_monotone(method->family) ? 0.0 : 3e-14 * point->electrons;
  const double energy_error = count_error * fs_energy_per_electron(at, point) + entropy_error * point->kT;
  return count_error <= 1e-13 * at->slope && entropy_error <= 3e-11 * fabs(answer->entropy) + entropy_floor &&
         energy_error <= 3e-13 * at->energy_scale;
}

/* By how much the weight below mu misses the electrons; with equal weights, the least that it could. It takes
 * a pass if a level may lie between the centre and mu. */
FS_STEP double fs_missed_weight(fs_spectrum *spectrum, const fs_window *window, const fs_expansion *at,
                                const fs_point *point, double offset) {
  const fs_system *system = &spectrum->system;
  if (!system->weights)
    return fabs(
        fma(rint(point->electrons * fs_reciprocal(system->weight)), system->weight, -point->electrons));
  if (at->nearest > 1.001 * fabs(offset - at->centre.offset)) return fabs(at->weight_below);
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_split split = fs_split_at(spectrum, window, &neutral, at->mu + offset);
  return fabs(fs_surplus(&split, &neutral));
}

/* Whether that error of the count, with the tails' own, takes under two thirds of each allowance. */
FS_INLINE bool fs_series_tolerates(const fs_expansion *at, const fs_point *point, double noise) {
  noise += at->error_of_tails;
  const double allowed_in_kT = fs_min(6e-13 * fs_max(1, fabs(at->mu) * point->beta), 1e-11);
  return noise <= allowed_in_kT * at->slope &&
         noise * fs_energy_per_electron(at, point) <= 6e-13 * at->energy_scale;
}

/* Whether it tolerates rounding, and the closed-shell rule that it ignores. It also leaves a shell that is
 * nearly closed to the search, which warns of it. */
FS_STEP bool fs_series_is_precise(fs_spectrum *spectrum, const fs_window *window, const fs_expansion *at,
                                  const fs_point *point, double offset) {
  const fs_method *method = spectrum->method;

  /* A product needs no fs_log_ratio, so its rounding may take that function's share of the allowance. */
  if (at->error_of_product > 2.3e-11 * fabs(at->entropy)) return false;

  double terms = spectrum->terms_per_lane;
  if (window->source == FS_KEPT_LEVELS) terms *= spectrum->kept * fs_reciprocal((int)spectrum->system.length);

  /* Tails of both signs weigh up to four times as much, since the estimate allows a quarter of the slope. */
  const double tails = (fs_is_monotone(method->family) ? 2 : 8) * at->slope;
  double noise = DBL_EPSILON * (1 + terms * (1.0 / 16)) * (tails + at->summed_below);

  const double slack = 1.001 * method->tolerance * point->electrons + noise;
  const double missed = fs_missed_weight(spectrum, window, at, point, offset);
  const bool may_be_gap = fabs(at->curvature) + fabs(at->third) > 0.25 * at->slope;

  if (missed <= slack)
    noise += at->lightest > 2 * slack ? missed : 2 * slack;
  else if (missed < FS_NEARLY_CLOSED * point->electrons && may_be_gap)
    return false;
  return fs_series_tolerates(at, point, noise);
}

/* Whether the dropped levels leave the answer as it is; see fs_window_holds_results. */
FS_INLINE bool fs_window_holds_series(const fs_method *method, const fs_window *window,
                                      const fs_expansion *at, double kT) {
  const double furthest =
      fs_max(fs_finite_or(fabs(window->edges.least), 0), fs_finite_or(fabs(window->edges.most), 0));
  const double limit = fs_log_allowed(fs_min(at->slope, at->energy_scale * fs_reciprocal(furthest + kT)));
  return fs_dropped_at_most(method, window, &at->centre, 0, limit, limit);
}

/* Solves on a window from fs_smeared_window. Returns 0 and sets the answer, or FS_TOO_NARROW or FS_DECLINED.
 * A guess is trusted for one pass, unless the smearing needs the estimate to choose among its roots.
 *
 * With `noise` the window's levels are quadrature nodes, which cannot be counted. It is the error of the
 * count, as a fraction of that, and must cover what the closed-shell rule could change. */
FS_STEP int fs_solve_by_series(fs_spectrum *spectrum, const fs_window *window, const fs_point *point,
                               double noise, fs_series_answer *answer) {
  enum { MOST_EXPANSIONS = 4 };
  const fs_method *method = spectrum->method;

  /* A slope that the closed-shell rule could rival belongs to a gap. So do the carriers of a light doping,
   * whose residual must be small beside themselves. */
  const double least_share = point->excess == 0 ? 1e-6 : 1e-3;
  const double most_count = point->electrons + fabs(point->excess);
  const double least_slope = (least_share + 4 * method->tolerance) * most_count;

  double mu = window->likely_mu;
  bool needs_estimate = !window->is_guessed || !fs_is_monotone(method->family);
  bool estimated = false;
  for (int expansions = 0; expansions < MOST_EXPANSIONS; expansions++) {
    if (needs_estimate) {
      if (estimated) break;
      FS_TRY(fs_estimate_mu(spectrum, window, point, &mu));
      estimated = true;
    }
    if (!(fabs(mu) < 1e15 * point->kT)) break;
    const fs_expansion expansion = fs_expand_at(spectrum, window, point, mu);
    if (isnan(expansion.slope)) break;
    needs_estimate = !(fabs(expansion.error) < 0.25 * expansion.slope);
    if (needs_estimate) continue;
    if (!(expansion.slope > least_slope)) break;

    const fs_series_answer candidate = fs_answer_of(&expansion, point);
    mu += candidate.offset;
    if (!fs_series_converges(method, &expansion, point, &candidate)) continue;
    if (!fs_window_holds_series(method, window, &expansion, point->kT)) return FS_TOO_NARROW;
    const bool is_precise =
        noise > 0 ? fs_series_tolerates(&expansion, point, noise * (most_count + expansion.slope))
                  : fs_series_is_precise(spectrum, window, &expansion, point, candidate.offset);
    if (!is_precise) break;
    *answer = candidate;
    return 0;
  }
  return FS_DECLINED;
}

FS_INLINE fs_results fs_results_of_series(const fs_series_answer *answer, double kT) {
  fs_results results = fs_blank_results(FERMISOLVE_STATUS_OK);
  double *of = results.of;
  of[FS_RESULT_MU] = answer->anchor + answer->offset;
  of[FS_RESULT_MU_REMAINDER] = fs_mu_remainder(answer->anchor, answer->offset);
  of[FS_RESULT_OCCUPATION_AT_MU] = 0.5;
  of[FS_RESULT_ENERGY] = answer->energy;
  of[FS_RESULT_ENTROPY] = answer->entropy;
  of[FS_RESULT_FREE_ENERGY] = answer->energy - kT * answer->entropy;
  of[FS_RESULT_RESIDUAL] = answer->residual;
  return results;
}

#endif
