/* The count as a *balance*: electrons above a pivot, less holes below it. Both sides are sums of positive
 * terms, so each is accurate however small. This file solves a monotone balance for mu. */
#ifndef FS_BALANCE_H
#define FS_BALANCE_H

#include "numerics/passes/tails.h"
#include "numerics/step.h"
#include "numerics/window.h"

/* The equation electrons - holes + surplus = 0, and its solution mu = anchor + offset. The anchor is the
 * answer at kT = 0. So the offset is a modest multiple of kT, and resolves the count where a double cannot.
 */
typedef struct {
  double below, above; /* the levels either side of the pivot */
  double surplus;      /* the weight below the pivot, less the target */
  double anchor, offset;
  fs_occupancy at_anchor; /* at kT = 0, of a level there that is filled in part; else NaN */
  bool closed;            /* whether the surplus takes the shell as closed */
} fs_balance;

/* The balance at one mu. Its sums and its surplus are all multiplied by e^-log_scale. */
typedef struct {
  fs_tails_pass pass;
  double sums[FS_TAILS_SUMS];
  double surplus, log_scale;
} fs_probe;

/* For a mu that needs no search. */
FS_INLINE fs_balance fs_balance_at_mu(double mu) {
  const fs_balance balance = {.below = mu,
                              .above = mu,
                              .surplus = FS_NAN,
                              .anchor = mu,
                              .offset = 0,
                              .at_anchor = fs_occupancy_of(FS_NAN, FS_NAN),
                              .closed = false};
  return balance;
}

/* Where a family's smearing is centred for mu = anchor + offset. */
FS_INLINE fs_centre fs_centre_for(const fs_method *method, fs_family family, const fs_point *point,
                                  double anchor, double offset) {
  const double shift = fs_is_monotone(family) ? 0.0 : method->shift * fs_width(point);
  const fs_centre centre = {.anchor = anchor, .offset = offset - shift, .beta = point->beta};
  return centre;
}

/* Evaluates the balance at that offset, with that surplus. It takes one pass.
 *
 * With no surplus, the sides are scaled by the nearest level's tail, so that they cannot underflow. They are
 * also lifted, since that level's weight may itself be about to, as in the tail of a broadened DOS. */
FS_STEP fs_probe fs_probe_at(fs_spectrum *spectrum, fs_family family, const fs_window *window,
                             const fs_point *point, const fs_balance *balance, double surplus,
                             double offset) {
  const fs_centre centre = fs_centre_for(spectrum->method, family, point, balance->anchor, offset);
  const double nearest =
      fs_min(fs_distance_from(&centre, balance->above), centre.offset - (balance->below - centre.anchor));
  fs_tail_scale scale;
  scale.depth = surplus == 0 ? fs_clamp(nearest, 0, 1e300) : 0.0;
  scale.lift = window->total_high < 1e200 ? 256 : 0; /* 2^256 is 1e77, so no sum overflows */
  const double exponent = fs_tail_exponent(family, scale.depth, 0, centre.beta);
  scale.undo = fs_power_of_two(-scale.lift);
  if (family == FS_FERMI && scale.depth > 0)
    scale.undo *= fs_decay(exponent, 0); /* only its ratio needs it */

  fs_probe probe;
  probe.pass.family = family;
  probe.pass.centre = centre;
  probe.pass.scale = scale;
  probe.pass.pivot = balance->above;
  fs_run_tails(spectrum, window->source, &probe.pass, probe.sums);
  probe.surplus = surplus * fs_power_of_two(scale.lift);
  probe.log_scale = -exponent - scale.lift * FS_LN2;
  return probe;
}

/* Whether the dropped levels leave a root at this probe where it is: they must add little beside `slope`. */
FS_INLINE bool fs_window_holds_root(const fs_method *method, const fs_window *window, const fs_probe *probe,
                                    double slope) {
  const fs_tails_pass *pass = &probe->pass;
  const double limit = FS_LOG_NEGLIGIBLE + fs_rough_log(fabs(slope)) - pass->scale.lift * FS_LN2;
  return fs_dropped_at_most(method, window, &pass->centre, pass->scale.depth, limit, limit);
}

/* A function's value and two derivatives in mu / kT. */
typedef struct {
  double value, slope, curvature;
} fs_derivatives;

/* Newton's step toward a zero, corrected by the curvature where that changes it by less than half. */
FS_INLINE double fs_halley_step(fs_derivatives at) {
  const double per_slope = fs_reciprocal(at.slope);
  const double newton = -at.value * per_slope;
  const double bend = 0.5 * newton * at.curvature * per_slope;
  return fabs(bend) < 0.5 ? newton * fs_reciprocal(1 + bend) : newton;
}

/* ln(electrons) - ln(holes), which is nearly straight across a gap. The surplus joins the side that it keeps
 * positive. Sets *too_few if there are fewer electrons than holes. */
FS_INLINE fs_derivatives fs_log_balance(const fs_probe *probe, bool *too_few) {
  const double *sums = probe->sums;
  const double electrons = sums[FS_TAILS_ELECTRONS] + fs_max(probe->surplus, 0);
  const double holes = sums[FS_TAILS_HOLES] + fs_max(-probe->surplus, 0);
  const double per_electron = fs_reciprocal(electrons);
  const double per_hole = fs_reciprocal(holes);
  const double rise = sums[FS_TAILS_ELECTRON_SLOPE] * per_electron;
  const double fall = sums[FS_TAILS_HOLE_SLOPE] * per_hole;
  *too_few = electrons < holes;
  fs_derivatives balance;
  balance.value = log(electrons * per_hole);
  balance.slope = rise + fall;
  balance.curvature = (sums[FS_TAILS_ELECTRON_CURVATURE] * per_electron - rise * rise) +
                      (sums[FS_TAILS_HOLE_CURVATURE] * per_hole + fall * fall);
  return balance;
}

/* Whether a relative error of `noise` in the sums leaves mu within half of its allowance, and the entropy
 * within a tenth of its own. The entropy changes by about itself over one kT. */
FS_INLINE bool fs_tolerates_noise(double noise, double slope, double mu, double beta) {
  const double allowed_in_kT = fs_min(5e-13 * fs_max(1, fabs(mu) * beta), 1e-11);
  return noise <= allowed_in_kT * slope;
}

/* Moves balance->offset to the root of the Fermi-Dirac count, or for any other smearing of the Gaussian's.
 * `noise` is the sums' relative error where that is more than rounding the inputs explains, and else 0.
 * Returns a status or FS_TOO_NARROW. */
FS_STEP int fs_solve_balance(fs_spectrum *spectrum, const fs_window *window, const fs_point *point,
                             double noise, fs_balance *balance) {
  enum { MOST_PASSES = 200 }; /* bisection alone would need 64 */
  const fs_family family = spectrum->method->family == FS_FERMI ? FS_FERMI : FS_GAUSS;
  const double kT = fs_width(point);

  /* Over this span a tail falls by more than the ratio of any two doubles, so the root lies within it. */
  const double span = (family == FS_FERMI ? 2400 : 64) * kT;
  double offset = balance->offset;
  fs_root_search search = fs_search_between(offset - span, offset + span);
  for (int passes = 0; passes < MOST_PASSES; passes++) {
    const fs_probe probe = fs_probe_at(spectrum, family, window, point, balance, balance->surplus, offset);
    bool too_few;
    const fs_derivatives error = fs_log_balance(&probe, &too_few);
    const double step = fs_halley_step(error);
    fs_narrow_search(&search, offset, too_few);

    /* Halley's step leaves about its cube, and the k-th derivative is at most about max(1, slope)^k. So this
     * one leaves an error of under 1e-14 kT. */
    const bool converged = fabs(step) * fs_max(1, error.slope) <= 2e-5;
    const double proposal = offset + step * kT;
    offset = converged ? proposal : fs_safeguarded_step(&search, proposal, FS_NAN);
    const bool bracket_is_spent = search.high - search.low <= 4 * DBL_EPSILON * fs_max(kT, fabs(offset));
    if (!converged && !bracket_is_spent) continue;

    balance->offset = offset;
    const double mu = balance->anchor + offset;
    if (noise > 0 && !(converged && fs_tolerates_noise(noise, error.slope, mu, point->beta)))
      return FS_TOO_NARROW;
    const double slope = probe.sums[FS_TAILS_ELECTRON_SLOPE] + probe.sums[FS_TAILS_HOLE_SLOPE];
    return fs_window_holds_root(spectrum->method, window, &probe, slope) ? FERMISOLVE_STATUS_OK
                                                                         : FS_TOO_NARROW;
  }
  return FERMISOLVE_STATUS_NOT_CONVERGED;
}

#endif
