/* Filling the levels at kT = 0, without sorting them: which level the count ends in, and whether it closes a
 * shell. */
#ifndef FS_SHELL_H
#define FS_SHELL_H

#include "numerics/pass.h"

typedef struct {
  double lowest, highest, lightest;
  double high, low; /* the total weight is their sum */
} fs_survey;

/* A count to reach: the weight from `origin` up to mu must be amount + extra, which are never added. */
typedef struct {
  double origin, amount, extra;
} fs_ledger;

/* The levels on either side of a pivot. */
typedef struct {
  double pivot, below, above; /* the nearest level under the pivot, and the nearest at or over it */
  double surplus;             /* the weight below the pivot, less the ledger's count */
  double energy;              /* of the levels below */
} fs_split;

/* The energy in which a ledger's count ends, with the surplus without and with the levels there. */
typedef struct {
  double level, without, with;
} fs_crossing;

/* The kT = 0 filling of `electrons` alone. */
typedef struct {
  bool closed;
  double from, to; /* the range of mu over which the shell is closed */
  fs_split middle; /* at the middle of that range; its surplus is what closing adds to the count */
  double vbm, cbm, fill, vacancy;
} fs_shell;

/* A power of two comfortably above any count that matters. */
FS_INLINE double fs_rounder(double count) {
  return fs_from_bits(fs_bits(fs_min(8 * count, 1e300)) & 0x7ff0000000000000U);
}

/* Returns the status that the levels and weights earn. */
FS_ANY_TEAM
FS_OUTLINE int fs_take_survey(const fs_team *team, const fs_method *method, fs_survey *survey) {
  double sums[FS_SURVEY_SUMS];
  fs_request request = fs_request_at(method, 0, 0, team->system.weight);
  request.rounder = fs_rounder(fabs(team->system.electrons) + fabs(team->system.excess));
  FS_RUN_PASS(team, FS_PASS_SURVEY, FS_FERMI, &request, sums);
  survey->lowest = sums[FS_SURVEY_LOWEST];
  survey->highest = -sums[FS_SURVEY_HIGHEST];
  survey->lightest = sums[FS_SURVEY_LIGHTEST];
  survey->high = sums[FS_SURVEY_HIGH];
  survey->low = sums[FS_SURVEY_LOW];
  if (sums[FS_SURVEY_BAD_WEIGHTS] > 0 || !fs_is_finite(survey->high)) return FERMISOLVE_STATUS_BAD_WEIGHT;
  return sums[FS_SURVEY_BAD_LEVELS] > 0 ? FERMISOLVE_STATUS_BAD_LEVEL : FERMISOLVE_STATUS_OK;
}

/* high + low - amount - extra. The rounding error of the first difference is carried along, since the terms
 * may cancel in any pairing. */
FS_INLINE double fs_surplus(double high, double low, const fs_ledger *ledger) {
  double first = high - ledger->amount, back = first - high;
  double lost = (high - (first - back)) - (ledger->amount + back);
  return (first - ledger->extra) + (low + lost);
}

FS_ANY_TEAM
FS_OUTLINE fs_split fs_split_at(const fs_team *team, const fs_method *method, const fs_ledger *ledger,
                                double pivot) {
  double sums[FS_COUNT_SUMS];
  fs_request request = fs_request_at(method, 0, 0, team->system.weight);
  request.origin = ledger->origin;
  request.pivot = pivot;
  request.rounder = fs_rounder(fabs(ledger->amount) + fabs(ledger->extra));
  FS_RUN_PASS(team, FS_PASS_COUNT, FS_FERMI, &request, sums);
  fs_split split = {pivot, -sums[FS_COUNT_BELOW], sums[FS_COUNT_ABOVE],
                    fs_surplus(sums[FS_COUNT_HIGH], sums[FS_COUNT_LOW], ledger), sums[FS_COUNT_ENERGY]};
  return split;
}

FS_INLINE double fs_just_above(double level) {
  return nextafter(level, FS_INFINITY);
}

/* The double halfway between two others in the order of all doubles. */
FS_INLINE double fs_middle_double(double low, double high) {
  if (low < 0 && high > 0) return 0;
  return copysign(fs_from_bits((fs_bits(fabs(low)) + fs_bits(fabs(high))) / 2), low + high);
}

/* Finds the lowest level at which the surplus reaches 0, or passes 0 if `strict`. It lies from `at.level` to
 * `last`, and `at` holds the surplus without the first and with the last of those. Each pass moves one end to
 * a level next to the pivot. Interpolation picks pivots, with the Illinois damping; halving bounds the work.
 */
FS_ANY_TEAM
FS_OUTLINE fs_crossing fs_find_crossing(const fs_team *team, const fs_method *method, const fs_ledger *ledger,
                                        bool strict, fs_crossing at, double last, double hint) {
  double pull_low = 1, pull_high = 1;
  for (int passes = 0; at.level < last && passes < 200; passes++) {
    double lack = -at.without * pull_low, share = passes % 4 == 3 ? 0.5 : lack / (lack + at.with * pull_high);
    double pivot = at.level * (1 - share) + last * share;
    if (passes == 0 && hint > at.level && hint <= last) pivot = hint;
    if (passes > 24 && passes % 2) pivot = fs_middle_double(at.level, last);
    pivot = fs_min(fs_max(pivot, fs_just_above(at.level)), last);
    fs_split split = fs_split_at(team, method, ledger, pivot);
    if (strict ? split.surplus > 0 : split.surplus >= 0) {
      last = split.below;
      at.with = split.surplus;
      pull_low *= pull_high == 1 ? 0.5 : 1.0;
      pull_high = 1;
    } else {
      at.level = split.above;
      at.without = split.surplus;
      pull_high *= pull_low == 1 ? 0.5 : 1.0;
      pull_low = 1;
    }
  }
  return at;
}

/* The same among all levels, for a ledger that starts at minus infinity. */
FS_ANY_TEAM
FS_INLINE fs_crossing fs_fill_from_bottom(const fs_team *team, const fs_method *method,
                                          const fs_survey *survey, const fs_ledger *ledger, bool strict,
                                          double hint) {
  fs_crossing all = {survey->lowest, fs_surplus(0, 0, ledger), fs_surplus(survey->high, survey->low, ledger)};
  return fs_find_crossing(team, method, ledger, strict, all, survey->highest, hint);
}

FS_ANY_TEAM
FS_OUTLINE fs_shell fs_find_shell(const fs_team *team, const fs_method *method, const fs_survey *survey,
                                  double hint) {
  double electrons = team->system.electrons, window = method->tolerance * electrons;
  fs_ledger exact = {-FS_INFINITY, electrons, 0}, least = {-FS_INFINITY, electrons, -window},
            most = {-FS_INFINITY, electrons, window};
  double room = fs_surplus(survey->high, survey->low, &exact);
  fs_shell shell = {false, -FS_INFINITY, FS_INFINITY, {0, 0, 0, 0, 0}, survey->highest, FS_INFINITY, 1, 0};
  if (room < -window) return shell;

  if (electrons == 0)
    shell.to = survey->lowest;
  else {
    fs_crossing first = fs_fill_from_bottom(team, method, survey, &least, false, hint);
    shell.from = first.level;
    if (first.with > 2 * window) {
      double weight = first.with - first.without;
      shell.vbm = shell.cbm = first.level;
      shell.fill = (window - first.without) / weight;
      shell.vacancy = (first.with - window) / weight;
      return shell;
    }
    shell.middle = fs_split_at(team, method, &exact, fs_just_above(first.level));
    if (room > window) {
      fs_crossing rest = {shell.middle.above, shell.middle.surplus - window, room - window};
      bool heavy = survey->lightest > 2.01 * window;
      shell.to = heavy ? rest.level
                       : fs_find_crossing(team, method, &most, true, rest, survey->highest, FS_NAN).level;
    }
  }
  shell.closed = true;
  double pivot =
      electrons == 0 ? -FS_INFINITY : fs_max(0.5 * shell.from + 0.5 * shell.to, fs_just_above(shell.from));
  if (electrons == 0 || pivot > shell.middle.above) shell.middle = fs_split_at(team, method, &exact, pivot);
  shell.middle.pivot = pivot;
  shell.vbm = shell.middle.below;
  shell.cbm = shell.middle.above;
  return shell;
}

#endif
