/* Chooses among the roots of a count that is not monotone, as Methfessel-Paxton and cold smearing have.
 *
 * The *error* is the count less its target. The search walks from the Gaussian mu until the error changes
 * sign, or in a gap until its size has a minimum, and then closes in on that place. docs/method.md states the
 * rule. Every position x here is in kT from the Gaussian mu. */
#ifndef FS_NON_MONOTONE_H
#define FS_NON_MONOTONE_H

#include "numerics/search.h"

/* The numbers of the rule. */
#define FS_WALK_STRIDE 0.125
#define FS_FURTHEST_DOWNHILL 2.0
#define FS_MET_COUNT 1e-12 /* an error under this fraction of the electrons counts as none */
#define FS_LARGEST_MINIMUM 0.01

typedef enum { FS_NO_GOAL, FS_ROOT, FS_MINIMUM } fs_goal;

/* The stride of the walk across which the error, or its slope, has changed sign. */
typedef struct {
  fs_goal goal;
  fs_root_search search;
  bool upward;
  double from_start; /* Halley's step from where the stride started, until it is used; else NaN */
} fs_enclosure;

typedef struct {
  bool too_few, falling; /* whether the error and its slope are negative at the Gaussian mu */
  bool downhill;         /* it follows the size of the error downhill, and else the error's sign */
  double x;
  double last_x, last_halley_step; /* of the place before; the step may be NaN */
} fs_walk;

FS_INLINE fs_derivatives fs_count_error(const fs_probe *probe) {
  const double *sums = probe->sums;
  fs_derivatives error;
  error.value = (sums[FS_TAILS_ELECTRONS] - sums[FS_TAILS_HOLES]) + probe->surplus;
  error.slope = sums[FS_TAILS_ELECTRON_SLOPE] + sums[FS_TAILS_HOLE_SLOPE];
  error.curvature = sums[FS_TAILS_ELECTRON_CURVATURE] + sums[FS_TAILS_HOLE_CURVATURE];
  return error;
}

/* The size of a probe's error in electrons, without its scale. */
FS_INLINE double fs_size_of_error(const fs_probe *probe) {
  return fabs(fs_count_error(probe).value) * fs_decay(-probe->log_scale, 0);
}

/* Encloses the walk's last stride. */
FS_INLINE fs_enclosure fs_enclose(fs_goal goal, const fs_walk *walk) {
  fs_enclosure enclosure;
  enclosure.goal = goal;
  enclosure.search = fs_search_between(fs_min(walk->last_x, walk->x), fs_max(walk->last_x, walk->x));
  enclosure.upward = walk->x > walk->last_x;
  enclosure.from_start = goal == FS_ROOT ? walk->last_halley_step : FS_NAN;
  return enclosure;
}

/* Whether that step toward the goal ends within 1e-13 kT of it. Halley's step leaves its cube and Newton's
 * its square, times ratios of derivatives. Those stay under 100 unless a root is nearly double, which the
 * curvature shows. With `few_electrons`, the count is what remains of much larger terms of both signs, and
 * needs a closer root to be met. */
FS_INLINE bool fs_is_last_step(fs_goal goal, fs_derivatives error, double step, bool few_electrons) {
  if (goal == FS_MINIMUM) return fabs(step) <= 1e-8;
  const bool is_simple_root = fabs(step * error.curvature) <= 4e-5 * fabs(error.slope);
  return fabs(step) <= (few_electrons ? 1e-6 : 1e-5) && is_simple_root;
}

/* Moves walk->x toward the enclosed goal, and returns whether it has arrived. `is_past` is whether walk->x
 * lies beyond the goal. */
FS_INLINE bool fs_close_in(fs_enclosure *enclosure, fs_derivatives error, bool is_past, bool few_electrons,
                           fs_walk *walk) {
  fs_root_search *search = &enclosure->search;
  fs_narrow_search(search, walk->x, is_past != enclosure->upward);
  const fs_derivatives slope = {.value = error.slope, .slope = error.curvature, .curvature = 0};
  const double step = fs_halley_step(enclosure->goal == FS_ROOT ? error : slope);
  const bool converged = fs_is_last_step(enclosure->goal, error, step, few_electrons);
  double next = walk->x + step;

  /* The errors of the steps from both ends of the stride go as their cubes, so a mean of the two cancels. */
  const double other_step = enclosure->from_start;
  if (!converged && other_step * step < 0) {
    const double cube = step * step * step;
    const double other_cube = other_step * other_step * other_step;
    next += (walk->last_x + other_step - next) * cube * fs_reciprocal(cube - other_cube);
  }
  enclosure->from_start = FS_NAN;
  walk->x = converged ? next : fs_safeguarded_step(search, next, FS_NAN);
  return converged || search->high - search->low <= 4 * DBL_EPSILON * fs_max(1, fabs(walk->x));
}

/* Downhill, a stride ends a little past where the slope would vanish if it went on as it does, so that it
 * crosses no dip. */
FS_INLINE double fs_downhill_stride(fs_derivatives error, double direction) {
  const double to_flat = -direction * error.slope * fs_reciprocal(error.curvature);
  return to_flat > 0 ? fs_clamp(1.2 * to_flat, FS_WALK_STRIDE / 4, FS_WALK_STRIDE) : FS_WALK_STRIDE;
}

/* Takes the next stride from a place with that error. */
FS_INLINE void fs_walk_on(fs_walk *walk, fs_derivatives error) {
  const bool upward = walk->too_few != (walk->downhill && walk->falling);
  const double direction = upward ? 1.0 : -1.0;
  walk->last_x = walk->x;
  walk->last_halley_step = fs_halley_step(error);
  if (walk->downhill)
    walk->x = direction * fs_min(fabs(walk->x) + fs_downhill_stride(error, direction), FS_FURTHEST_DOWNHILL);
  else
    walk->x += direction * FS_WALK_STRIDE;
}

/* Where the slope vanishes, the terms' own size is what the dropped levels must be small beside. */
FS_INLINE double fs_size_of_terms(const fs_probe *probe) {
  const double *sums = probe->sums;
  return fabs(sums[FS_TAILS_ELECTRON_SLOPE]) + fabs(sums[FS_TAILS_HOLE_SLOPE]) +
         fabs(sums[FS_TAILS_ELECTRONS]) + fabs(sums[FS_TAILS_HOLES]);
}

/* Moves the balance from the Gaussian mu to the answer, and sets the fermisolve_condition that holds there.
 * Returns a status or FS_TOO_NARROW. The walk ends within about 30 kT: that far into a gap every smearing has
 * the Gaussian's count, which has passed the target. */
FS_STEP int fs_search_non_monotone(fs_spectrum *spectrum, const fs_window *window, const fs_shell *shell,
                                   const fs_point *point, fs_balance *balance, int *condition) {
  enum { MOST_PASSES = 4096 };
  const fs_family family = spectrum->method->family == FS_FEW_TERMS ? FS_FEW_TERMS : FS_MANY_TERMS;
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const double closing = fs_surplus(&shell->crossing.lower, &neutral); /* what closing the shell takes away */
  const double met = FS_MET_COUNT * point->electrons;
  const bool few_electrons = point->electrons < 1e-3 * window->total_high;
  fs_enclosure enclosure = {.goal = FS_NO_GOAL};
  fs_walk walk = {.x = 0, .last_x = 0, .last_halley_step = FS_NAN};
  for (int passes = 0; passes < MOST_PASSES; passes++) {
    const double offset = balance->offset + walk.x * fs_width(point);
    const bool closed = fs_is_closed_at(shell, balance->anchor, offset);
    double surplus = balance->surplus;
    if (closed != balance->closed) surplus += closed ? -closing : closing;
    const fs_probe probe = fs_probe_at(spectrum, family, window, point, balance, surplus, offset);
    fs_derivatives error = fs_count_error(&probe);

    bool found = false;
    bool inexact = false;
    if (passes == 0) {
      found = fs_size_of_error(&probe) < fs_max(met, 1e-300);
      *condition = found ? FERMISOLVE_CONDITION_GAUSSIAN : FERMISOLVE_CONDITION_ROOT;
      walk.too_few = error.value < 0;
      walk.falling = error.slope < 0;
      walk.downhill = closed && point->excess == 0;
    }

    /* A root that turns up on the way to a minimum takes its place. */
    const bool past_root = (error.value < 0) != walk.too_few || error.value == 0;
    const bool past_minimum = (error.slope < 0) != walk.falling;
    const bool meets_root = past_root && enclosure.goal != FS_ROOT;
    const bool meets_minimum = walk.downhill && past_minimum && enclosure.goal == FS_NO_GOAL;
    if (!found && (meets_root || meets_minimum))
      enclosure = fs_enclose(meets_root ? FS_ROOT : FS_MINIMUM, &walk);

    if (!found && enclosure.goal != FS_NO_GOAL) {
      const bool is_past = enclosure.goal == FS_ROOT ? past_root : past_minimum;
      found = fs_close_in(&enclosure, error, is_past, few_electrons, &walk);
      if (!found) continue;
      if (enclosure.goal == FS_MINIMUM) {
        found = closed && fs_size_of_error(&probe) < FS_LARGEST_MINIMUM;
        inexact = fs_size_of_error(&probe) > met;
        enclosure.goal = FS_NO_GOAL;
        if (found)
          *condition = FERMISOLVE_CONDITION_MINIMUM;
        else
          walk.x = FS_FURTHEST_DOWNHILL; /* which ends the walk downhill */
      }
    }

    const bool downhill_failed = walk.downhill && fabs(walk.x) >= FS_FURTHEST_DOWNHILL;
    if (found || downhill_failed) {
      /* The bound grows toward either edge, so it holds all along a walk if it holds at both ends. */
      if (!fs_window_holds_root(spectrum->method, window, &probe, fs_size_of_terms(&probe)))
        return FS_TOO_NARROW;
      if (found) {
        balance->offset += walk.x * fs_width(point);
        balance->surplus = surplus;
        return inexact ? FERMISOLVE_STATUS_INEXACT : FERMISOLVE_STATUS_OK;
      }
      walk.downhill = false;
      walk.x = 0;
      error.value = FS_NAN; /* the error there is no longer at hand */
    }
    fs_walk_on(&walk, error);
    if (!(offset >= window->edges.least - balance->anchor && offset <= window->edges.most - balance->anchor))
      return FS_TOO_NARROW;
  }
  return FERMISOLVE_STATUS_NOT_CONVERGED;
}

#endif
