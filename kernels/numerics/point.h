/* What every solver does for one point, before its search and after its results. */
#ifndef FS_POINT_H
#define FS_POINT_H

#include "numerics/observe.h"
#include "numerics/publish.h"

/* The usual window, one three times as wide, and the whole system. */
enum { FS_WIDTHS = 3 };

/* The kT that the points of a class span. */
FS_INLINE fs_interval fs_class_range(const fs_batch *batch, int64_t system, int kT_class) {
  fs_interval kT = fs_swept_range(batch, FS_KT, system);
  kT.least = fs_max(fs_from_bits((uint64_t)kT_class << 51), kT.least);
  kT.most = fs_min(fs_from_bits((uint64_t)(kT_class + 1) << 51), kT.most);
  return kT;
}

FS_INLINE bool fs_is_count(double electrons) {
  return electrons >= 0 && electrons <= DBL_MAX;
}

/* The status that a point earns before any search. */
FS_INLINE int fs_classify(const fs_method *method, const fs_window *window, const fs_point *point) {
  double electrons = point->electrons, excess = point->excess;
  if (window->status) return window->status;
  if (!(point->kT >= 0 && point->kT <= DBL_MAX)) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (method->mu_given && !fs_is_finite(point->mu)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (method->mu_given && isnan(electrons)) return FERMISOLVE_STATUS_OK;
  if (!fs_is_count(electrons) || !fs_is_count(electrons + excess)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  fs_target neutral = fs_target_from_bottom(electrons, 0), doped = fs_target_from_bottom(electrons, excess);
  double room = fs_excess_over(window->total_high, window->total_low, &doped);
  if (fabs(fs_excess_over(window->total_high, window->total_low, &neutral)) <= method->tolerance * electrons)
    room = -excess;
  else if (fabs(room) <= method->tolerance * (electrons + excess))
    room = 0;
  if (!method->mu_given && electrons + excess == 0) return FERMISOLVE_STATUS_EMPTY;
  if (room < 0) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  return room > 0 || method->mu_given ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_FULL;
}

FS_INLINE fs_balance fs_balance_without_search(double mu) {
  fs_balance balance = {mu, mu, FS_NAN, mu, 0, {FS_NAN, FS_NAN}, false};
  return balance;
}

FS_ANY_TEAM
FS_STEP void fs_put_results(const fs_team *team, const fs_batch *batch, int64_t system, int64_t row,
                            const fs_point *point, fs_results results) {
  results.of[FS_RESULT_PASSES] = fs_from_bits((uint64_t)team->passes);
  if (fs_team_writes(team)) fs_publish(batch, &batch->outputs, row, system, point, results);
}

#endif
