/* Step 2, search: finds mu on a window. The count is written as a balance, electrons above a pivot less holes
 * below it. Both sides are sums of positive terms, so each is accurate however small. */
#ifndef FS_SEARCH_H
#define FS_SEARCH_H

#include "numerics/filling.h"
#include "numerics/step.h"

/* Beside the statuses: the window does not reach far enough to tell. */
enum { FS_TOO_NARROW = 100 };

/* The equation electrons - holes + surplus = 0, and its solution mu = anchor + offset. The anchor is the kT =
 * 0 answer, so the offset is a modest multiple of kT and resolves the count where a double mu cannot. */
typedef struct {
  double below, above; /* the levels either side of the pivot */
  double surplus;      /* the weight below the pivot, less the target */
  double anchor, offset;
  fs_share share; /* of the level at the anchor, if kT = 0 fills that in part; else NaN */
  bool closed;    /* whether the surplus has the shell closed */
} fs_balance;

/* The balance at one mu. Each side has its value and two derivatives in mu / kT, the holes' with the sign
 * turned. The sides and the surplus are all multiplied by e^-log_scale. */
typedef struct {
  double sums[FS_TAILS_SUMS], surplus, log_scale;
  fs_request request;
} fs_probe;

/* For a pass with the smearing centred on mu = balance->anchor + offset. */
FS_INLINE fs_request fs_request_at(const fs_method *method, fs_family family, int source,
                                   const fs_point *point, const fs_balance *balance, double offset) {
  fs_request request = fs_request_on(source);
  request.anchor = balance->anchor;
  request.offset = offset - (family >= FS_FEW_TERMS ? method->shift * fs_width(point) : 0.0);
  request.beta = point->beta;
  request.pivot = balance->above;
  request.step = balance->share;
  return request;
}

/* With no surplus, the sides are scaled by the nearest level's tail, so that they cannot underflow. They are
 * also lifted, since that level's weight may itself be about to, as in the tail of a broadened DOS. */
FS_ANY_TEAM
FS_STEP fs_probe fs_probe_at(fs_team *team, const fs_method *method, fs_family family,
                             const fs_window *window, const fs_point *point, const fs_balance *balance,
                             double surplus, double offset) {
  fs_probe probe;
  fs_request request = fs_request_at(method, family, window->source, point, balance, offset);
  double nearest = fs_min((balance->above - request.anchor) - request.offset,
                          request.offset - (balance->below - request.anchor));
  request.depth = surplus == 0 ? fs_min(fs_max(nearest, 0), 1e300) : 0.0;
  request.lift = window->total_high < 1e200 ? 256 : 0;
  double exponent = fs_tail_exponent(family, request.depth, 0, request.beta);
  request.unscale = fs_power_of_two(-request.lift);
  if (family == FS_FERMI && request.depth > 0) request.unscale *= fs_decay(exponent, 0);
  FS_RUN_PASS(team, method, FS_PASS_TAILS, family, &request, probe.sums);
  probe.surplus = surplus * fs_power_of_two(request.lift);
  probe.log_scale = -exponent - request.lift * FS_LN2;
  probe.request = request;
  return probe;
}

/* Whether the dropped levels leave a root at this probe where it is: they must add little beside `slope`. */
FS_INLINE bool fs_holds_root(const fs_method *method, const fs_window *window, const fs_probe *probe,
                             double slope) {
  double limit = FS_LOG_NEGLIGIBLE + fs_rough_log(fabs(slope)) - probe->request.lift * FS_LN2;
  return fs_dropped_at_most(method, window, &probe->request, limit, limit);
}

/* Newton's step for a value and its slope, corrected by the curvature where that changes it by less than
 * half. */
FS_INLINE double fs_halley_step(double value, double slope, double curvature) {
  double inverse = fs_reciprocal(slope), newton = -value * inverse, bend = 0.5 * newton * curvature * inverse;
  return fabs(bend) < 0.5 ? newton * fs_reciprocal(1 + bend) : newton;
}

/* Halley's method on ln(electrons) - ln(holes), which is nearly linear across a gap, inside a bracket. Beyond
 * `span` from the start every tail is below any double, so the root lies within it. `noise` is the
 * sums' relative error where that is more than rounding the inputs explains, or else 0. */
FS_ANY_TEAM
FS_STEP int fs_solve_balance(fs_team *team, const fs_method *method, const fs_window *window,
                             const fs_point *point, double noise, fs_balance *balance) {
  const fs_family family = method->family == FS_FERMI ? FS_FERMI : FS_GAUSS;
  double kT = fs_width(point), span = (family == FS_FERMI ? 2400 : 64) * kT;
  double offset = balance->offset;
  fs_root_search search = fs_search_between(offset - span, offset + span);
  for (int passes = 0; passes < 200; passes++) {
    fs_probe probe = fs_probe_at(team, method, family, window, point, balance, balance->surplus, offset);
    const double *electrons = probe.sums + FS_TAILS_ELECTRONS, *holes = probe.sums + FS_TAILS_HOLES;
    double more = electrons[0] + fs_max(probe.surplus, 0), fewer = holes[0] + fs_max(-probe.surplus, 0);
    double per_more = fs_reciprocal(more), per_fewer = fs_reciprocal(fewer);
    double rise = electrons[1] * per_more, fall = holes[1] * per_fewer, slope = rise + fall;
    double curvature = (electrons[2] * per_more - rise * rise) + (holes[2] * per_fewer + fall * fall);
    double step = fs_halley_step(log(more * per_fewer), slope, curvature);
    fs_narrow_search(&search, offset, more < fewer);

    /* The k-th derivative is at most about max(1, slope)^k, so the step leaves an error of under 1e-14 kT. */
    bool converged = fabs(step) * fs_max(1, slope) <= 2e-5;
    const double proposal = offset + step * kT;
    offset = converged ? proposal : fs_safeguarded_step(&search, proposal, FS_NAN);
    if (converged || search.high - search.low <= 4 * DBL_EPSILON * fs_max(kT, fabs(offset))) {
      balance->offset = offset;
      /* Half of mu's allowance; and a tenth of the entropy's, which changes by about itself over kT. */
      double allowed = fs_min(5e-13 * fs_max(1, fabs(balance->anchor + offset) * probe.request.beta), 1e-11);
      if (noise > 0 && !(converged && noise <= allowed * slope)) return FS_TOO_NARROW;
      return fs_holds_root(method, window, &probe, electrons[1] + holes[1]) ? FERMISOLVE_STATUS_OK
                                                                            : FS_TOO_NARROW;
    }
  }
  return FERMISOLVE_STATUS_NOT_CONVERGED;
}

/* Pivots on the side of the crossing's level that leaves it at most half full of carriers, and starts where
 * that level alone would put mu. */
FS_INLINE fs_balance fs_balance_at(const fs_method *method, const fs_point *point,
                                   const fs_crossing *crossing, const fs_target *target, bool closed) {
  double without = fs_surplus(&crossing->lower, target), with = fs_surplus(&crossing->upper, target);
  bool upper = with < -without;
  fs_balance balance = {upper ? crossing->upper.below : crossing->lower.below,
                        upper ? crossing->upper.above : crossing->lower.above,
                        upper ? with : without,
                        0,
                        0,
                        {FS_NAN, FS_NAN},
                        closed};
  balance.anchor = balance.surplus == 0  ? 0.5 * balance.below + 0.5 * balance.above
                   : balance.surplus > 0 ? balance.below
                                         : balance.above;
  if (balance.surplus == 0) {
    balance.offset = 0.5 * ((balance.below - balance.anchor) + (balance.above - balance.anchor));
  } else if (without < 0 && with > 0) {
    double odds = fs_rough_log(-without) - fs_rough_log(with);
    if (method->family != FS_FERMI) odds *= fs_reciprocal_float(sqrtf((float)fabs(odds) + 5));
    balance.offset = point->kT * odds;
    if (point->kT == 0) balance.share = fs_share_of(crossing, target);
  }
  return balance;
}

/* The root of the monotone count: Fermi-Dirac's or the Gaussian's, or the step function's at kT = 0.
 *
 * It solves with the shell closed, counting the excess from the middle of the closed range. If mu then lies
 * where the shell is not closed, it solves with the count as given. Should that in turn put mu where the
 * shell is closed, the count jumps across the target at the edge between the two.
 *
 * With `noise` (see fs_solve_balance) the window's levels are quadrature nodes, which cannot be counted. The
 * pivot then stays at the shell. */
FS_ANY_TEAM
FS_STEP int fs_search_monotone(fs_team *team, const fs_method *method, const fs_window *window,
                               const fs_shell *shell, const fs_point *point, double noise,
                               fs_balance *balance) {
  double edge = FS_NAN;
  for (int closed = fs_closes(shell); closed >= 0; closed--) {
    fs_target target = fs_target_from_bottom(point->electrons, point->excess);
    fs_crossing crossing = shell->crossing;
    bool rounded = crossing.lower.high - point->electrons != -crossing.lower.low;
    if (closed) {
      fs_target doped = {fs_just_above(crossing.lower.below), point->excess, 0};
      target = doped;
      crossing.lower.high = crossing.lower.low = crossing.upper.high = crossing.upper.low = 0;
    }
    bool found = noise > 0 || (closed && point->excess == 0) ||
                 fs_move_crossing(team, method, window, &target, false, &crossing);
    fs_balance next = fs_balance_at(method, point, &crossing, &target, closed);
    if (!found || !fs_is_finite(next.anchor)) {
      if (noise > 0 || fs_is_finite(window->edges.least) || fs_is_finite(window->edges.most))
        return FS_TOO_NARROW;
      if (closed) continue; /* the levels on that side cannot hold the excess */
      return fs_is_finite(edge) ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_NOT_CONVERGED;
    }
    *balance = next;
    if (point->kT > 0) FS_TRY(fs_solve_balance(team, method, window, point, noise, balance));
    bool inside = fs_is_closed_at(shell, balance->anchor, balance->offset);
    if (closed && (inside || !rounded)) break;
    if (closed) {
      edge =
          balance->offset < shell->closed.least - balance->anchor ? shell->closed.least : shell->closed.most;
    } else if (inside && fs_is_finite(edge) && point->kT > 0) {
      balance->anchor = edge;
      balance->offset = 0;
    }
  }
  return FERMISOLVE_STATUS_OK;
}

#endif
