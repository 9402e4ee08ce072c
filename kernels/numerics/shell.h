/* The filling of levels at kT = 0: where a count ends, and whether it closes a shell. */
#ifndef FS_SHELL_H
#define FS_SHELL_H

#include "numerics/smearing.h"

/* A *target* is a count to reach. The weight from `origin` up to mu must be amount + extra, which are never
 * added, since a double cannot hold 8 + 1e-16. */
typedef struct {
  double origin, amount, extra;
} fs_target;

/* A *split* is a cut between two levels. */
typedef struct {
  double below, above; /* those levels, or infinities. NaN in a split that is yet to be found */
  double high, low;    /* the weight from the target's origin up to the cut is their sum */
} fs_split;

/* A split that falls short of a target, and one that reaches it. Once found, they lie either side of the
 * level in which the target ends. */
typedef struct {
  fs_split lower, upper;
} fs_crossing;

/* The filling of `electrons` alone. The shell is *closed* wherever the weight below mu is within the
 * tolerance of `electrons`. */
typedef struct {
  fs_crossing crossing; /* if the shell closes, both splits are at the middle of the closed range */
  fs_interval closed;   /* that range of mu, or NaN */
} fs_shell;

FS_INLINE fs_target fs_target_from_bottom(double amount, double extra) {
  const fs_target target = {.origin = -FS_INFINITY, .amount = amount, .extra = extra};
  return target;
}

FS_INLINE fs_split fs_unknown_split(void) {
  const fs_split unknown = {.below = FS_NAN, .above = FS_NAN, .high = 0, .low = 0};
  return unknown;
}

/* It also stands for the shell of a system whose electrons are not given. */
FS_INLINE fs_shell fs_unknown_shell(void) {
  const fs_shell unknown = {.crossing = {.lower = fs_unknown_split(), .upper = fs_unknown_split()},
                            .closed = fs_between(FS_NAN, FS_NAN)};
  return unknown;
}

/* The highest level that holds electrons, and the lowest that has room for more. */
FS_INLINE double fs_vbm_of(const fs_shell *shell) {
  return shell->crossing.upper.below;
}
FS_INLINE double fs_cbm_of(const fs_shell *shell) {
  return shell->crossing.lower.above;
}

FS_INLINE bool fs_closes(const fs_shell *shell) {
  return shell->closed.least <= shell->closed.most;
}

/* Whether the shell is closed at mu = anchor + offset. */
FS_INLINE bool fs_is_closed_at(const fs_shell *shell, double anchor, double offset) {
  return offset >= shell->closed.least - anchor && offset <= shell->closed.most - anchor;
}

/* high + low - amount - extra. The terms may cancel in any pairing, so the first difference's rounding error
 * is found, by Knuth's two-sum, and carried along. */
FS_INLINE double fs_weight_over_target(double high, double low, const fs_target *target) {
  const double difference = high - target->amount;
  const double subtracted = difference - high;
  const double lost = (high - (difference - subtracted)) - (target->amount + subtracted);
  return (difference - target->extra) + (low + lost);
}

/* A split's *surplus* is the weight below it, less the target. */
FS_INLINE double fs_surplus(const fs_split *split, const fs_target *target) {
  return fs_weight_over_target(split->high, split->low, target);
}

/* How the target fills the level of a crossing. */
FS_INLINE fs_occupancy fs_occupancy_at_crossing(const fs_crossing *crossing, const fs_target *target) {
  const double taken = -fs_surplus(&crossing->lower, target);
  const double left = fs_surplus(&crossing->upper, target);
  return fs_occupancy_of(taken / (taken + left), left / (taken + left));
}

#endif
