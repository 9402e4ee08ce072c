/* Chooses among the roots of a count that is not monotone (Methfessel-Paxton and cold smearing), starting
 * from the Gaussian mu. docs/method.md states the rule. */
#ifndef FS_NON_MONOTONE_H
#define FS_NON_MONOTONE_H

#include "numerics/search.h"

/* The count error and its derivatives in mu / kT, scaled as a probe's sums are. */
typedef struct {
  double value, slope, curvature;
} fs_count_error;

typedef enum { FS_NO_GOAL, FS_ROOT, FS_MINIMUM } fs_goal;

/* Two positions between which the error, or its slope, changes sign. They are in kT from the Gaussian mu. */
typedef struct {
  fs_goal goal;
  fs_root_search search;
  bool upward;
  double near;
  double near_step; /* Halley's step from the near end, until it is used; else NaN */
} fs_enclosure;

FS_INLINE fs_enclosure fs_enclose(bool root, double near, double far, double near_step) {
  fs_enclosure enclosure = {root ? FS_ROOT : FS_MINIMUM,
                            fs_search_between(fs_min(near, far), fs_max(near, far)), far > near, near,
                            near_step};
  return enclosure;
}

/* Moves *x toward the enclosed zero, and returns whether it is now within 1e-13 kT of that. `beyond` is
 * whether *x has the far end's sign. A `scant` count is what remains of much larger terms of both signs, so
 * it needs a closer root to be met. */
FS_INLINE bool fs_close_in(fs_enclosure *enclosure, const fs_count_error *error, bool beyond, bool scant,
                           double *x) {
  bool root = enclosure->goal == FS_ROOT;
  fs_narrow_search(&enclosure->search, *x, beyond != enclosure->upward);
  double step = fs_halley_step(root ? error->value : error->slope, root ? error->slope : error->curvature,
                               root ? error->curvature : 0.0);
  /* Halley's step leaves its cube and Newton's its square, times ratios of derivatives. Those stay under 100
   * unless the root is nearly double, which the curvature shows. */
  bool converged =
      root ? fabs(step) <= (scant ? 1e-6 : 1e-5) && fabs(step * error->curvature) <= 4e-5 * fabs(error->slope)
           : fabs(step) <= 1e-8;
  double next = *x + step, other = enclosure->near_step;
  if (!converged &&
      other * step < 0) { /* the errors of the steps from both ends go as their cubes, and cancel */
    double own = step * step * step;
    next += (enclosure->near + other - next) * own * fs_reciprocal(own - other * other * other);
  }
  enclosure->near_step = FS_NAN;
  if (!converged) next = fs_safeguarded_step(&enclosure->search, next, FS_NAN);
  *x = next;
  return converged ||
         enclosure->search.high - enclosure->search.low <= 4 * DBL_EPSILON * fs_max(1, fabs(next));
}

/* Downhill, a stride ends where the slope would vanish if it went on as it does, so that it crosses no dip.
 */
FS_INLINE double fs_downhill_stride(const fs_count_error *error, double direction) {
  double to_flat = -direction * error->slope * fs_reciprocal(error->curvature);
  return to_flat > 0 ? fs_min(fs_max(1.2 * to_flat, 1.0 / 32), 0.125) : 0.125;
}

/* Moves the balance from the Gaussian mu to the answer, and returns the status. The steps end within about 30
 * kT: that far into a gap every smearing has the Gaussian's count, which has passed the target. */
FS_ANY_TEAM
FS_STEP int fs_search_non_monotone(fs_team *team, const fs_method *method, const fs_window *window,
                                   const fs_shell *shell, const fs_point *point, fs_balance *balance,
                                   int *condition) {
  const fs_family family = method->family == FS_FEW_TERMS ? FS_FEW_TERMS : FS_MANY_TERMS;
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const double closing = fs_surplus(&shell->crossing.lower, &neutral), kT = fs_width(point);
  fs_enclosure enclosure = {FS_NO_GOAL};
  bool missing = false, falling = false, downhill = false;
  double x = 0, last = 0, last_step = FS_NAN;
  for (int passes = 0; passes < 4096; passes++) {
    double offset = balance->offset + x * kT, surplus = balance->surplus;
    bool closed = fs_is_closed_at(shell, balance->anchor, offset);
    if (closed != balance->closed) surplus += closed ? -closing : closing;
    fs_probe probe = fs_probe_at(team, method, family, window, point, balance, surplus, offset);
    const double *electrons = probe.sums + FS_TAILS_ELECTRONS, *holes = probe.sums + FS_TAILS_HOLES;
    fs_count_error error = {(electrons[0] - holes[0]) + probe.surplus, electrons[1] + holes[1],
                            electrons[2] + holes[2]};
    bool found = false, inexact = false;
    if (passes == 0) {
      found = fabs(error.value) * fs_decay(-probe.log_scale, 0) < fs_max(1e-12 * point->electrons, 1e-300);
      *condition = found ? FERMISOLVE_CONDITION_GAUSSIAN : FERMISOLVE_CONDITION_ROOT;
      missing = error.value < 0;
      falling = error.slope < 0;
      downhill = closed && point->excess == 0;
    }
    bool crossed = (error.value < 0) != missing || error.value == 0, turned = (error.slope < 0) != falling;
    if (!found && (crossed ? enclosure.goal != FS_ROOT : downhill && turned && enclosure.goal == FS_NO_GOAL))
      enclosure = fs_enclose(crossed, last, x, crossed ? last_step : FS_NAN);

    if (!found && enclosure.goal != FS_NO_GOAL) {
      found = fs_close_in(&enclosure, &error, enclosure.goal == FS_ROOT ? crossed : turned,
                          point->electrons < 1e-3 * window->total_high, &x);
      if (!found) continue;
      if (enclosure.goal == FS_MINIMUM) {
        double size = fabs(error.value) * fs_decay(-probe.log_scale, 0);
        found = closed && size < 0.01;
        inexact = size > 1e-12 * point->electrons;
        enclosure.goal = FS_NO_GOAL;
        if (found) *condition = FERMISOLVE_CONDITION_MINIMUM;
        if (!found) x = 2;
      }
    }
    if (found || (downhill && fabs(x) >= 2)) {
      /* The bound grows toward either edge, so it holds all along a walk if it holds at both ends. */
      double steepness = fabs(electrons[1]) + fabs(holes[1]) + fabs(electrons[0]) + fabs(holes[0]);
      if (!fs_holds_root(method, window, &probe, steepness)) return FS_TOO_NARROW;
      if (found) {
        balance->offset += x * kT;
        balance->surplus = surplus;
        return inexact ? FERMISOLVE_STATUS_INEXACT : FERMISOLVE_STATUS_OK;
      }
      downhill = false;
      x = 0;
      error.value = FS_NAN;
    }
    last = x;
    last_step = fs_halley_step(error.value, error.slope, error.curvature);
    double direction = missing != (downhill && falling) ? 1.0 : -1.0;
    x = downhill ? direction * fs_min(fabs(x) + fs_downhill_stride(&error, direction), 2) : x + direction / 8;
    if (!(offset >= window->edges.least - balance->anchor && offset <= window->edges.most - balance->anchor))
      return FS_TOO_NARROW;
  }
  return FERMISOLVE_STATUS_NOT_CONVERGED;
}

#endif
