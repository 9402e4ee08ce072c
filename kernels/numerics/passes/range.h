/* The pass that outlines a sample: its lowest and highest level, and the spread of its weights. */
#ifndef FS_PASSES_RANGE_H
#define FS_PASSES_RANGE_H

#include "numerics/spectrum.h"

enum {
  FS_RANGE_LOWEST,
  FS_RANGE_MINUS_HIGHEST,
  FS_RANGE_MINIMA,
  FS_RANGE_WEIGHT = FS_RANGE_MINIMA,
  FS_RANGE_SQUARED_WEIGHT,
  FS_RANGE_SUMS
};

/* It is a system's first pass. The source is a sample, or every level of an empty system. */
FS_STEP void fs_run_range(fs_spectrum *spectrum, int source, double *sums);

FS_INLINE void fs_add_to_range(double level, double weight, double *sums) {
  const bool present = (weight > 0) & fs_is_finite(level);
  fs_lower_if(present, level, &FS_SUM(FS_RANGE_LOWEST));
  fs_lower_if(present, -level, &FS_SUM(FS_RANGE_MINUS_HIGHEST));
  FS_SUM(FS_RANGE_WEIGHT) += weight;
  FS_SUM(FS_RANGE_SQUARED_WEIGHT) += weight * weight;
}

#endif
