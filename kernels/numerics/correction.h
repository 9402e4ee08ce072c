/* A corrected gap: the levels above the closed shell move, in a copy, before anything else is solved. */
#ifndef FS_CORRECTION_H
#define FS_CORRECTION_H

#include "numerics/batch.h"

/* The arrays are where the batch's levels are. */
typedef struct {
  const double *vbm, *cbm, *status; /* [systems]: of the batch's fs_neutral_batch */
  double *electrons;                /* [systems]: the counts to solve the moved levels for */
  double *levels;                   /* the moved ones, laid out like the batch's */
} fs_correction;

/* How far a system's levels above the gap rise, or NaN if it has no gap or that would close it. */
FS_INLINE double fs_scissor_of(const fs_batch *batch, int64_t index, double vbm, double cbm) {
  const double gap = cbm - vbm;
  double scissor = fs_input_at(batch, FS_CORRECTION, index);
  if (batch->corrected == FERMISOLVE_CORRECT_TO_GAP) scissor -= gap;
  const bool stays_open = gap > 0 && fs_is_finite(gap + scissor) && gap + scissor > 0 && cbm + scissor > vbm;
  return stays_open ? scissor : FS_NAN;
}

/* Moves the levels first, first + stride, and so on, of one system. Whoever takes level 0 also sets its
 * count. */
FS_INLINE void fs_move_levels(const fs_batch *batch, const fs_correction *correction, int64_t index,
                              int64_t first, int64_t stride) {
  const double vbm = correction->vbm[index];
  const double scissor = fs_scissor_of(batch, index, vbm, correction->cbm[index]);
  const bool stays_open = !isnan(scissor);

  /* A system that was refused keeps its count, to be refused again for the same reason. */
  const bool refused = !fs_is_solved((int)fs_bits(correction->status[index]));
  if (first == 0)
    correction->electrons[index] =
        stays_open || refused ? fs_input_at(batch, FS_ELECTRONS, index) : FS_COUNT_WITHOUT_GAP;

  const fs_system system = fs_batch_system(batch, index);
  double *moved = correction->levels + fs_first_level(batch, index);
  for (int64_t i = first; i < system.length; i += stride) {
    const double level = fs_level_at(&system, i);
    moved[i] = level + (stays_open && level > vbm ? scissor : 0.0);
  }
}

#endif
