/* An observable's sum over one solved system, which the CPU and the GPU both take in parts. */
#ifndef FS_OBSERVE_SUMS_H
#define FS_OBSERVE_SUMS_H

#include "numerics/batch.h"
#include "numerics/smearing.h"
#include "observe/pointwise.h"

/* A channel's entries are summed this many at a time. */
enum { FS_ENTRIES_AT_ONCE = 9 };

/* What is known of an item once it is solved. */
typedef struct {
  fs_system system;
  int64_t first_level; /* among the batch's */
  fs_point point;
  double mu, mu_remainder; /* the Fermi level is their sum */
  double occupation_at_mu; /* at kT = 0 */
} fs_solved_item;

/* The batch's outputs must hold the three columns that this reads. */
FS_INLINE fs_solved_item fs_solved_item_at(const fs_batch *batch, int64_t row) {
  const int64_t item = batch->first_item + row;
  const int64_t system = item / batch->points;
  fs_solved_item solved;
  solved.system = fs_batch_system(batch, system);
  solved.first_level = fs_first_level(batch, system);
  solved.point = fs_batch_point(batch, system, (uint32_t)(item % batch->points));
  solved.mu = batch->outputs.columns[FS_RESULT_MU][row];
  solved.mu_remainder = batch->outputs.columns[FS_RESULT_MU_REMAINDER][row];
  solved.occupation_at_mu = batch->outputs.columns[FS_RESULT_OCCUPATION_AT_MU][row];
  return solved;
}

FS_INLINE fs_level_state fs_state_of_level(const fs_method *method, const fs_solved_item *solved,
                                           double energy) {
  const double above_mu = (energy - solved->mu) - solved->mu_remainder;
  fs_level_state level = {.energy = energy, .above_mu = 0, .occupation = 0, .vacancy = 0, .response = 0};
  if (solved->point.kT == 0 || !fs_is_finite(solved->mu)) {
    level.occupation = above_mu < 0 ? 1.0 : 0.0;
    if (above_mu == 0) level.occupation = solved->occupation_at_mu;
    level.vacancy = 1 - level.occupation;
    return level;
  }
  const double beta = solved->point.beta;
  const double from_centre = above_mu + method->shift * solved->point.kT;
  const double decay = fs_tail_decay(method->family, from_centre, beta, fs_unscaled());
  const double ratio = fs_tail_ratio(method->family, from_centre, beta, decay, fs_unscaled());
  const fs_smeared smeared = fs_smear(method->family, method, from_centre, beta, decay, ratio);
  const fs_occupancy occupancy = fs_occupancy_from_tail(from_centre, smeared.tail);
  level.above_mu = above_mu;
  level.occupation = occupancy.filled;
  level.vacancy = occupancy.vacant;
  level.response = smeared.density * beta;
  return level;
}

FS_CONSTANT int fs_observable_width(const fs_batch *batch, int observable) {
  const int channel = batch->observables[observable].channel;
  return channel < 0 ? 1 : batch->channels[channel].width;
}

/* Adds the levels first, first + stride, and so on below `end` to sums[FS_ENTRIES_AT_ONCE], which are those
 * of the observable's entries from first_entry on. */
FS_INLINE void fs_add_observed_levels(const fs_batch *batch, const fs_solved_item *solved, int observable,
                                      int first_entry, int64_t first, int64_t end, int64_t stride,
                                      double *sums) {
  const fs_observable *asked = &batch->observables[observable];
  const int width = fs_observable_width(batch, observable);
  const double *channel = asked->channel < 0 ? NULL : batch->channels[asked->channel].values;
  for (int64_t i = first; i < end; i += stride) {
    const double weight = fs_weight_at(&solved->system, i);
    if (weight == 0) continue;
    const fs_level_state level = fs_state_of_level(&batch->method, solved, fs_level_at(&solved->system, i));
    const double factor = weight * fs_pointwise_value(asked->function, &level);
    const int64_t at = (solved->first_level + i) * width + first_entry;
    FS_UNROLL
    for (int k = 0; k < FS_ENTRIES_AT_ONCE; k++)
      if (first_entry + k < width) sums[k] += channel ? factor * channel[at + k] : factor;
  }
}

/* Stores those sums. A refused item gets NaN. */
FS_INLINE void fs_store_observed(const fs_batch *batch, const fs_solved_item *solved, int64_t row,
                                 int observable, int first_entry, const double *sums) {
  const fs_shaped_output *column = &batch->outputs.shaped[FS_OBSERVED + observable];
  FS_UNROLL
  for (int k = 0; k < FS_ENTRIES_AT_ONCE; k++)
    if (first_entry + k < fs_observable_width(batch, observable))
      *fs_shaped_entry(column, row, first_entry + k) = isnan(solved->mu) ? FS_NAN : sums[k];
}

#endif
