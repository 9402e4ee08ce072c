/* The count as a balance, electrons above a pivot less holes below it, and its root for the monotone
 * smearings. Both sides are sums of positive terms, so each is accurate however small. */
#ifndef FS_BALANCE_H
#define FS_BALANCE_H

#include "numerics/shell.h"

/* The equation electrons - holes + split.surplus = 0, and a trial mu = anchor + offset. The anchor is the kT
 * = 0 answer, so the offset is a modest multiple of kT and resolves the count where a double mu cannot. */
typedef struct {
  fs_split split;
  double anchor, offset;
  double level,
      weight; /* the kT = 0 answer's partly filled level and its weight, which is 0 if there is none */
  double fill, vacancy;
  bool closed; /* whether the surplus has the shell closed */
} fs_balance;

/* One side of the balance and its derivatives in mu / kT, each to be multiplied by e^scale. */
typedef struct {
  double value, density, curvature, scale;
} fs_side;

FS_INLINE double fs_width(const fs_system *system) {
  return fs_max(system->kT, 1e-300);
}

FS_INLINE fs_request fs_request_for(const fs_system *system, const fs_method *method, fs_family family,
                                    const fs_balance *balance, double offset) {
  fs_request request = fs_request_at(method, balance->anchor, 1 / fs_width(system), system->weight);
  request.offset = offset - (family >= FS_FEW_TERMS ? method->shift * fs_width(system) : 0.0);
  request.pivot = balance->split.pivot;
  return request;
}

FS_ANY_TEAM
FS_OUTLINE void fs_weigh_sides(const fs_team *team, const fs_method *method, fs_family family,
                               const fs_balance *balance, double offset, fs_side *sides) {
  double sums[FS_TAILS_SUMS];
  fs_request request = fs_request_for(&team->system, method, family, balance, offset);
  request.depth_above = fs_min(fs_max((balance->split.above - request.anchor) - request.offset, 0), 1e300);
  request.depth_below = fs_min(fs_max(-((balance->split.below - request.anchor) - request.offset), 0), 1e300);
  /* The nearest level's weight may itself be about to underflow, as in the tail of a broadened DOS. */
  request.lift = team->system.electrons + fabs(team->system.excess) < 1e30 ? 256 : 0;
  FS_RUN_PASS(team, FS_PASS_TAILS, family, &request, sums);
  for (int k = 0; k < 2; k++) {
    const double *side = sums + (k ? FS_TAILS_HOLES : FS_TAILS_ELECTRONS);
    int kept = fabs(side[0]) < 1e-150 ? request.lift : 0;
    double lower = fs_power_of_two(kept - request.lift);
    sides[k].value = side[0] * lower;
    sides[k].density = side[1] * lower;
    sides[k].curvature = side[2] * lower;
    sides[k].scale =
        -fs_tail_exponent(family, k ? request.depth_below : request.depth_above, 0, request.beta) -
        kept * (1 / FS_LOG2E);
  }
}

FS_INLINE void fs_rescale_side(fs_side *side, double scale) {
  double factor = exp(side->scale - scale);
  side->value *= factor;
  side->density *= factor;
  side->curvature *= factor;
  side->scale = scale;
}

/* Sets up the balance for a ledger whose count ends at `crossing`. The pivot goes on the side of that level
 * which leaves it at most half full of carriers. */
FS_ANY_TEAM
FS_OUTLINE fs_balance fs_balance_at(const fs_team *team, const fs_method *method, const fs_ledger *ledger,
                                    fs_crossing crossing) {
  fs_balance balance;
  balance.weight = crossing.with - crossing.without;
  balance.fill = -crossing.without / balance.weight;
  balance.vacancy = crossing.with / balance.weight;
  balance.anchor = balance.level = crossing.level;
  balance.offset = 0;
  balance.closed = false;
  balance.split =
      fs_split_at(team, method, ledger, balance.fill > 0.5 ? fs_just_above(crossing.level) : crossing.level);
  if (balance.split.surplus == 0) {
    balance.weight = 0;
    balance.anchor = 0.5 * balance.split.below + 0.5 * balance.split.above;
  }
  return balance;
}

/* Newton's method on ln(electrons) - ln(holes), which is nearly linear across a gap, inside a bracket. Beyond
 * `span` from the kT = 0 answer every tail is below any double, so the root lies within it. */
FS_ANY_TEAM
FS_OUTLINE bool fs_solve_balance(const fs_team *team, const fs_method *method, fs_family family,
                                 fs_balance *balance, double hint) {
  double kT = fs_width(&team->system), surplus = balance->split.surplus;
  double span = (family == FS_FERMI ? 1600 : 42) * kT, low = -span, high = span, offset = 0;
  if (balance->weight > 0) {
    double odds = log(balance->fill) - log(balance->vacancy);
    offset = kT * (family == FS_FERMI ? odds : odds / sqrt(fabs(odds) + 5));
    if (fabs(hint - balance->anchor) < 0.01 * span && fabs(odds) < 8) offset = hint - balance->anchor;
  }
  offset = fs_max(0.9 * low, fs_min(offset, 0.9 * high));
  double last_step = 2 * span, earlier_step = 2 * span;
  for (int passes = 0; passes < 200; passes++) {
    fs_side sides[2];
    fs_weigh_sides(team, method, family, balance, offset, sides);
    if (surplus != 0) {
      fs_side *joined = &sides[surplus < 0];
      fs_rescale_side(joined, 0);
      joined->value += fabs(surplus);
    }
    double ratio = sides[0].value / sides[1].value;
    double imbalance =
        (sides[0].scale - sides[1].scale) +
        (ratio > 1e-300 && ratio < 1e300 ? log(ratio) : log(sides[0].value) - log(sides[1].value));
    double step = -kT * imbalance / (sides[0].density / sides[0].value + sides[1].density / sides[1].value);
    if (imbalance < 0)
      low = offset;
    else
      high = offset;
    bool small = fabs(step) <= 1e-9 * kT;
    if (!small && !(offset + step > low && offset + step < high && fabs(step) < 0.7 * earlier_step))
      step = 0.5 * (low + high) - offset;
    offset += step;
    earlier_step = last_step;
    last_step = fabs(step);
    if (small || high - low <= 4 * DBL_EPSILON * fs_max(kT, fabs(offset))) {
      balance->offset = offset;
      return true;
    }
  }
  return false;
}

#endif
