/* The pass that finds the weight between an origin and a pivot, and the levels either side of the pivot. A
 * level right at either counts as above it. */
#ifndef FS_PASSES_COUNT_H
#define FS_PASSES_COUNT_H

#include "numerics/rough.h"
#include "numerics/spectrum.h"

typedef struct {
  double origin, pivot;
  double rounder; /* see fs_add_exactly */
} fs_count_pass;

enum {
  FS_COUNT_MINUS_BELOW,
  FS_COUNT_ABOVE,
  FS_COUNT_MINIMA,
  FS_COUNT_WEIGHT_HIGH = FS_COUNT_MINIMA,
  FS_COUNT_WEIGHT_LOW,
  FS_COUNT_SUMS
};

FS_STEP void fs_run_count(fs_spectrum *spectrum, int source, const fs_count_pass *pass, double *sums);

FS_INLINE void fs_add_to_count(const fs_count_pass *pass, double level, double weight, double *sums) {
  const bool present = !fs_is_zero(weight);
  const bool below = level < pass->pivot;
  const bool between = below != (level < pass->origin);
  fs_lower_if(present & below, -level, &FS_SUM(FS_COUNT_MINUS_BELOW));
  fs_lower_if(present & !below, level, &FS_SUM(FS_COUNT_ABOVE));
  fs_add_exactly(between ? weight : 0.0, pass->rounder, &FS_SUM(FS_COUNT_WEIGHT_HIGH));
}

#endif
