/* The pass that outlines a sample: its lowest and highest level, the two either side of a guess, and the
 * spread of its weights. */
#ifndef FS_PASSES_RANGE_H
#define FS_PASSES_RANGE_H

#include "numerics/spectrum.h"

typedef struct {
  double guess; /* or NaN */
} fs_range_pass;

enum {
  FS_RANGE_LOWEST,
  FS_RANGE_MINUS_HIGHEST,
  FS_RANGE_MINUS_BELOW_GUESS,
  FS_RANGE_ABOVE_GUESS,
  FS_RANGE_MINIMA,
  FS_RANGE_WEIGHT = FS_RANGE_MINIMA,
  FS_RANGE_SQUARED_WEIGHT,
  FS_RANGE_SUMS
};

/* It is a system's first pass. The source is a sample, or every level of an empty system. */
FS_STEP void fs_run_range(fs_spectrum *spectrum, int source, const fs_range_pass *pass, double *sums);

FS_INLINE void fs_add_to_range(const fs_range_pass *pass, double level, double weight, double *sums) {
  const bool present = (weight > 0) & fs_is_finite(level);
  fs_lower_if(present, level, &FS_SUM(FS_RANGE_LOWEST));
  fs_lower_if(present, -level, &FS_SUM(FS_RANGE_MINUS_HIGHEST));
  fs_lower_if(present & (level < pass->guess), -level, &FS_SUM(FS_RANGE_MINUS_BELOW_GUESS));
  fs_lower_if(present & (level > pass->guess), level, &FS_SUM(FS_RANGE_ABOVE_GUESS));
  FS_SUM(FS_RANGE_WEIGHT) += weight;
  FS_SUM(FS_RANGE_SQUARED_WEIGHT) += weight * weight;
}

#endif
