/* Filling a window's levels at kT = 0, without sorting them: which level a count ends in, and whether it
 * closes a shell. */
#ifndef FS_FILLING_H
#define FS_FILLING_H

#include "numerics/select.h"

/* A count to reach: the weight from `origin` up to mu must be amount + extra, which are never added. */
typedef struct {
  double origin, amount, extra;
} fs_target;

/* A cut between two levels of the window. */
typedef struct {
  double below, above; /* those levels, or infinities. NaN in a split that is yet to be found */
  double high, low;    /* the weight from the target's origin up to the cut is their sum */
} fs_split;

/* Splits that fall short of a target and that reach it. Once found, they are either side of one level. */
typedef struct {
  fs_split lower, upper;
} fs_crossing;

/* The kT = 0 filling of `electrons` alone. */
typedef struct {
  fs_crossing crossing; /* if the shell closes, both splits are at the middle of the closed range */
  fs_interval closed;   /* the range of mu over which it is closed, or NaN */
} fs_shell;

FS_INLINE bool fs_closes(const fs_shell *shell) {
  return shell->closed.least <= shell->closed.most;
}

FS_INLINE bool fs_is_closed_at(const fs_shell *shell, double anchor, double offset) {
  return offset >= shell->closed.least - anchor && offset <= shell->closed.most - anchor;
}

FS_INLINE fs_target fs_target_from_bottom(double amount, double extra) {
  fs_target target = {-FS_INFINITY, amount, extra};
  return target;
}

/* high + low - amount - extra. The rounding error of the first difference is carried along, since the terms
 * may cancel in any pairing. */
FS_INLINE double fs_excess_over(double high, double low, const fs_target *target) {
  double first = high - target->amount, back = first - high;
  double lost = (high - (first - back)) - (target->amount + back);
  return (first - target->extra) + (low + lost);
}

FS_INLINE double fs_surplus(const fs_split *split, const fs_target *target) {
  return fs_excess_over(split->high, split->low, target);
}

/* How the target fills the level of a crossing. */
FS_INLINE fs_share fs_share_of(const fs_crossing *crossing, const fs_target *target) {
  double taken = -fs_surplus(&crossing->lower, target), left = fs_surplus(&crossing->upper, target);
  fs_share share = {taken / (taken + left), left / (taken + left)};
  return share;
}

FS_ANY_TEAM
FS_STEP fs_split fs_split_at(fs_team *team, const fs_method *method, const fs_window *window,
                             const fs_target *target, double pivot) {
  bool from_bottom = target->origin == -FS_INFINITY;
  double sums[FS_COUNT_SUMS];
  fs_request request = fs_request_on(window->source);
  request.origin = target->origin;
  request.pivot = pivot;
  request.rounder = from_bottom ? window->rounder : fs_rounder(fabs(target->amount));
  FS_RUN_PASS(team, method, FS_PASS_COUNT, FS_FERMI, &request, sums);
  double sign = pivot < target->origin ? -1.0 : 1.0;
  fs_split split = {-sums[FS_COUNT_BELOW], sums[FS_COUNT_ABOVE],
                    sign * sums[FS_COUNT_HIGH] + (from_bottom ? window->below_high : 0.0),
                    sign * sums[FS_COUNT_LOW] + (from_bottom ? window->below_low : 0.0)};
  return split;
}

/* The double halfway between two others in the order of all doubles. */
FS_INLINE double fs_middle_double(double low, double high) {
  if (low < 0 && high > 0) return 0;
  return copysign(fs_from_bits((fs_bits(fabs(low)) + fs_bits(fabs(high))) / 2), low + high);
}

FS_INLINE fs_split fs_unknown_split(void) {
  fs_split unknown = {FS_NAN, FS_NAN, 0, 0};
  return unknown;
}

/* Finds the lowest level at which the surplus reaches 0, or passes 0 if `strict`. Returns false if that is
 * outside the window. *at holds what is known, and `pivot` is a first one to try, or NaN. Each pass moves one
 * split to the pivot. Interpolation picks pivots, with the Illinois damping; halving bounds the work. */
FS_ANY_TEAM
FS_STEP bool fs_find_crossing(fs_team *team, const fs_method *method, const fs_window *window,
                              const fs_target *target, bool strict, double pivot, fs_crossing *at) {
  float pull_low = 1, pull_high = 1;
  for (int passes = 0;; passes++) {
    double first = at->lower.above, last = at->upper.below;
    if (first == FS_INFINITY || last == -FS_INFINITY) return false;
    if (first >= last) return true;
    if (first < last) {
      double lack = -fs_surplus(&at->lower, target) * pull_low;
      double share = lack * fs_reciprocal(lack + fs_surplus(&at->upper, target) * pull_high);
      if (passes % 4 == 3 || !(share >= 0 && share <= 1)) share = 0.5;
      pivot = passes > 24 && passes % 2 ? fs_middle_double(first, last) : first * (1 - share) + last * share;
      pivot = fs_min(fs_max(pivot, fs_just_above(first)), last);
    } else if (passes > 0 || isnan(pivot)) {
      pivot = isnan(first) ? (last < window->bracket.least ? -FS_INFINITY : window->bracket.least)
                           : (first >= window->bracket.most ? FS_INFINITY : window->bracket.most);
    }
    fs_split split = fs_split_at(team, method, window, target, pivot);
    double surplus = fs_surplus(&split, target);
    if (strict ? surplus > 0 : surplus >= 0) {
      at->upper = split;
      pull_low *= pull_high == 1 && first < last ? 0.5F : 1.0F;
      pull_high = 1;
    } else {
      at->lower = split;
      pull_high *= pull_low == 1 && first < last ? 0.5F : 1.0F;
      pull_low = 1;
    }
  }
}

/* The same, starting from the splits of another target with the same origin. */
FS_ANY_TEAM
FS_STEP bool fs_move_crossing(fs_team *team, const fs_method *method, const fs_window *window,
                              const fs_target *target, bool strict, fs_crossing *at) {
  double without = fs_surplus(&at->lower, target), with = fs_surplus(&at->upper, target), pivot = FS_NAN;
  if (strict ? with <= 0 : with < 0) {
    at->lower = at->upper;
    at->upper = fs_unknown_split();
    pivot = fs_just_above(at->lower.above);
  } else if (strict ? without > 0 : without >= 0) {
    at->upper = at->lower;
    at->lower = fs_unknown_split();
    pivot = at->upper.below;
  }
  return fs_find_crossing(team, method, window, target, strict, pivot, at);
}

/* Returns false if the window does not hold the band edges. */
FS_ANY_TEAM
FS_STEP bool fs_find_shell(fs_team *team, const fs_method *method, const fs_window *window, double electrons,
                           fs_shell *shell) {
  bool bottom = window->edges.least == -FS_INFINITY, top = window->edges.most == FS_INFINITY;
  double slack = method->tolerance * electrons;
  fs_target least = fs_target_from_bottom(electrons, -slack), most = fs_target_from_bottom(electrons, slack);
  fs_crossing *at = &shell->crossing;
  at->lower = at->upper = fs_unknown_split();
  shell->closed.least = shell->closed.most = FS_NAN;

  /* In an insulator the bracket's middle is in the gap. Unless some level is too light to open the shell,
   * that one split then tells all. */
  double gap = 0.5 * window->bracket.least + 0.5 * window->bracket.most;
  if (fs_is_finite(gap)) {
    fs_split split = fs_split_at(team, method, window, &least, gap);
    bool reached = fs_surplus(&split, &least) >= 0;
    if (reached) at->upper = split;
    if (!reached) at->lower = split;
    if (reached && fs_surplus(&split, &most) <= 0 && window->lightest > 2.01 * slack &&
        fs_is_finite(split.above - split.below)) {
      at->lower = split;
      shell->closed.least = split.below;
      shell->closed.most = split.above;
      return true;
    }
  }

  if (!fs_find_crossing(team, method, window, &least, false, FS_NAN, at)) {
    if (at->lower.above == FS_INFINITY) return at->upper = at->lower, top; /* more electrons than states */
    if (!bottom) return false;
  } else if (fs_surplus(&at->upper, &most) > 0) {
    return true;
  }

  fs_crossing end = {at->upper, at->upper};
  bool ends = fs_move_crossing(team, method, window, &most, true, &end);
  shell->closed.least = at->upper.below;
  shell->closed.most = end.lower.above;
  double middle =
      fs_max(0.5 * shell->closed.least + 0.5 * shell->closed.most, fs_just_above(shell->closed.least));
  if (electrons > 0 && middle > at->upper.above)
    at->upper = fs_split_at(team, method, window, &least, middle);
  at->lower = at->upper;
  return ends || top;
}

#endif
