/* What the solvers of lists and of meshes both do for one point, before the search and after the results. */
#ifndef FS_POINT_H
#define FS_POINT_H

#include "numerics/publish.h"
#include "numerics/shell.h"
#include "numerics/window.h"

FS_INLINE bool fs_is_count(double electrons) {
  return electrons >= 0 && electrons <= DBL_MAX;
}

/* How many more electrons than the point's all levels could hold. A full system is a closed shell too. */
FS_INLINE double fs_room_left(const fs_method *method, const fs_window *window, const fs_point *point) {
  const fs_target neutral = fs_target_from_bottom(point->electrons, 0);
  const fs_target doped = fs_target_from_bottom(point->electrons, point->excess);
  const double neutral_room = fs_weight_over_target(window->total_high, window->total_low, &neutral);
  if (fabs(neutral_room) <= method->tolerance * point->electrons) return -point->excess;
  const double room = fs_weight_over_target(window->total_high, window->total_low, &doped);
  return fabs(room) <= method->tolerance * (point->electrons + point->excess) ? 0.0 : room;
}

/* The status that a point earns before any search. */
FS_INLINE int fs_classify(const fs_method *method, const fs_window *window, const fs_point *point) {
  const double count = point->electrons + point->excess;
  if (window->status) return window->status;
  if (!(point->kT >= 0 && point->kT <= DBL_MAX)) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (method->mu_given && !fs_is_finite(point->mu)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (method->mu_given && isnan(point->electrons)) return FERMISOLVE_STATUS_OK;
  if (!fs_is_count(point->electrons) || !fs_is_count(count)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (!method->mu_given && count == 0) return FERMISOLVE_STATUS_EMPTY;
  const double room = fs_room_left(method, window, point);
  if (room < 0) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  return room > 0 || method->mu_given ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_FULL;
}

/* The mu of a point with that status, if it needs no search; else NaN. */
FS_INLINE double fs_mu_without_search(const fs_point *point, int status) {
  if (status == FERMISOLVE_STATUS_EMPTY) return -FS_INFINITY;
  if (status == FERMISOLVE_STATUS_FULL) return FS_INFINITY;
  return point->mu;
}

/* Publishes the results in that row of the batch's outputs, with what they cost. */
FS_STEP void fs_put_results(const fs_spectrum *spectrum, const fs_batch *batch, int64_t system, int64_t row,
                            const fs_point *point, fs_results results) {
  results.of[FS_RESULT_PASSES] = fs_from_bits((uint64_t)spectrum->passes);
  results.of[FS_RESULT_BYTES_READ] = fs_from_bits((uint64_t)spectrum->bytes_read);
  if (fs_stores_results(spectrum)) fs_publish(batch, &batch->outputs, row, system, point, results);
}

#endif
