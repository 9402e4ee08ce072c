/* Finds the filling of a window's levels at kT = 0, without sorting them. */
#ifndef FS_FILLING_H
#define FS_FILLING_H

#include "numerics/passes/count.h"
#include "numerics/shell.h"
#include "numerics/window.h"

/* The split just below `pivot`. It takes one pass. */
FS_STEP fs_split fs_split_at(fs_spectrum *spectrum, const fs_window *window, const fs_target *target,
                             double pivot) {
  const bool from_bottom = target->origin == -FS_INFINITY;
  const fs_count_pass pass = {.origin = target->origin,
                              .pivot = pivot,
                              .rounder = from_bottom ? window->rounder : fs_rounder(fabs(target->amount))};
  double sums[FS_COUNT_SUMS];
  fs_run_count(spectrum, window->source, &pass, sums);

  const double sign = pivot < target->origin ? -1.0 : 1.0;
  fs_split split;
  split.below = -sums[FS_COUNT_MINUS_BELOW];
  split.above = sums[FS_COUNT_ABOVE];
  split.high = sign * sums[FS_COUNT_WEIGHT_HIGH] + (from_bottom ? window->below_high : 0.0);
  split.low = sign * sums[FS_COUNT_WEIGHT_LOW] + (from_bottom ? window->below_low : 0.0);
  return split;
}

/* A `strict` search wants the surplus to pass 0, and not just to reach it. */
FS_INLINE bool fs_reaches(const fs_split *split, const fs_target *target, bool strict) {
  const double surplus = fs_surplus(split, target);
  return strict ? surplus > 0 : surplus >= 0;
}

/* The double halfway between two others in the order of all doubles. */
FS_INLINE double fs_middle_double(double low, double high) {
  if (low < 0 && high > 0) return 0;
  return copysign(fs_from_bits((fs_bits(fabs(low)) + fs_bits(fabs(high))) / 2), low + high);
}

/* The Illinois rule for false position: each time that one end stays where it is again, its surplus counts
 * half as much. */
typedef struct {
  float lower, upper;
} fs_illinois_weights;

/* A pivot among the levels between two known splits. Interpolation picks it, but every fourth one halves the
 * range. Levels spread over many powers of ten defeat both, so after 24 every other one halves the doubles.
 */
FS_INLINE double fs_pivot_between(const fs_crossing *crossing, const fs_target *target,
                                  fs_illinois_weights illinois, int passes) {
  const double first = crossing->lower.above;
  const double last = crossing->upper.below;
  const double lack = -fs_surplus(&crossing->lower, target) * illinois.lower;
  double fraction = lack * fs_reciprocal(lack + fs_surplus(&crossing->upper, target) * illinois.upper);
  if (passes % 4 == 3 || !(fraction >= 0 && fraction <= 1)) fraction = 0.5;
  double pivot = first * (1 - fraction) + last * fraction;
  if (passes > 24 && passes % 2) pivot = fs_middle_double(first, last);
  return fs_clamp(pivot, fs_just_above(first), last);
}

/* A pivot for a split that is still unknown: the bracket's end on that side, and after that the window's. */
FS_INLINE double fs_pivot_outside(const fs_crossing *crossing, const fs_window *window) {
  if (isnan(crossing->lower.above))
    return crossing->upper.below < window->bracket.least ? -FS_INFINITY : window->bracket.least;
  return crossing->lower.above >= window->bracket.most ? FS_INFINITY : window->bracket.most;
}

/* Finds the lowest level that reaches the target, and returns false if that is outside the window. *crossing
 * holds what is known. While one of its splits is not, `pivot` is the first to try, unless that is NaN. */
FS_STEP bool fs_find_crossing(fs_spectrum *spectrum, const fs_window *window, const fs_target *target,
                              bool strict, double pivot, fs_crossing *crossing) {
  fs_illinois_weights illinois = {.lower = 1, .upper = 1};
  for (int passes = 0;; passes++) {
    const double first = crossing->lower.above;
    const double last = crossing->upper.below;
    if (first == FS_INFINITY || last == -FS_INFINITY) return false;
    if (first >= last) return true;

    const bool both_known = first < last;
    if (both_known)
      pivot = fs_pivot_between(crossing, target, illinois, passes);
    else if (passes > 0 || isnan(pivot))
      pivot = fs_pivot_outside(crossing, window);
    const fs_split split = fs_split_at(spectrum, window, target, pivot);
    if (fs_reaches(&split, target, strict)) {
      crossing->upper = split;
      illinois.lower *= both_known && illinois.upper == 1 ? 0.5F : 1.0F;
      illinois.upper = 1;
    } else {
      crossing->lower = split;
      illinois.upper *= both_known && illinois.lower == 1 ? 0.5F : 1.0F;
      illinois.lower = 1;
    }
  }
}

/* The same, starting from the crossing of another target with the same origin. The next level is tried
 * first. */
FS_STEP bool fs_move_crossing(fs_spectrum *spectrum, const fs_window *window, const fs_target *target,
                              bool strict, fs_crossing *crossing) {
  double pivot = FS_NAN;
  if (!fs_reaches(&crossing->upper, target, strict)) {
    crossing->lower = crossing->upper;
    crossing->upper = fs_unknown_split();
    pivot = fs_just_above(crossing->lower.above);
  } else if (fs_reaches(&crossing->lower, target, strict)) {
    crossing->upper = crossing->lower;
    crossing->lower = fs_unknown_split();
    pivot = crossing->upper.below;
  }
  return fs_find_crossing(spectrum, window, target, strict, pivot, crossing);
}

/* In an insulator the bracket's middle lies in the gap, and that one split tells all: unless some level is
 * too light to open the shell. Returns whether it did. Otherwise the split starts the search. */
FS_STEP bool fs_try_middle_of_bracket(fs_spectrum *spectrum, const fs_window *window, double electrons,
                                      double slack, fs_shell *shell) {
  const fs_target least = fs_target_from_bottom(electrons, -slack);
  const fs_target most = fs_target_from_bottom(electrons, slack);
  const double middle = fs_midpoint(window->bracket.least, window->bracket.most);
  if (!fs_is_finite(middle)) return false;

  const fs_split split = fs_split_at(spectrum, window, &least, middle);
  if (!fs_reaches(&split, &least, false)) {
    shell->crossing.lower = split;
    return false;
  }
  shell->crossing.upper = split;
  const bool every_level_opens_it = window->lightest > 2.01 * slack;
  if (fs_reaches(&split, &most, true) || !every_level_opens_it || !fs_is_finite(split.above - split.below))
    return false;
  shell->crossing.lower = split;
  shell->closed = fs_between(split.below, split.above);
  return true;
}

/* Fills in an unknown shell. Returns false if the window does not hold the band edges. */
FS_STEP bool fs_find_shell(fs_spectrum *spectrum, const fs_window *window, double electrons,
                           fs_shell *shell) {
  const bool has_bottom = window->edges.least == -FS_INFINITY;
  const bool has_top = window->edges.most == FS_INFINITY;
  const double slack = spectrum->method->tolerance * electrons;
  if (fs_try_middle_of_bracket(spectrum, window, electrons, slack, shell)) return true;

  /* The closed range starts at the level that reaches the least count which closes the shell. */
  const fs_target least = fs_target_from_bottom(electrons, -slack);
  const fs_target most = fs_target_from_bottom(electrons, slack);
  fs_crossing *crossing = &shell->crossing;
  if (fs_find_crossing(spectrum, window, &least, false, FS_NAN, crossing)) {
    const bool partly_filled = fs_reaches(&crossing->upper, &most, true);
    if (partly_filled) return true;
  } else if (crossing->lower.above == FS_INFINITY) { /* the window has fewer states than electrons */
    crossing->upper = crossing->lower;
    return has_top;
  } else if (!has_bottom) {
    return false;
  }

  /* It ends at the level that passes the greatest such count. */
  fs_crossing end = {.lower = crossing->upper, .upper = crossing->upper};
  const bool ends_in_window = fs_move_crossing(spectrum, window, &most, true, &end);
  shell->closed = fs_between(crossing->upper.below, end.lower.above);
  const double middle =
      fs_max(fs_midpoint(shell->closed.least, shell->closed.most), fs_just_above(shell->closed.least));
  if (electrons > 0 && middle > crossing->upper.above)
    crossing->upper = fs_split_at(spectrum, window, &least, middle);
  crossing->lower = crossing->upper;
  return ends_in_window || has_top;
}

#endif
