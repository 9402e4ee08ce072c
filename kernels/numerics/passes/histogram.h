/* The pass that finds two quantiles: the bins in which the weight from the bottom reaches two thresholds. It
 * counts weight in whole *ticks*, whose sums do not depend on their order. */
#ifndef FS_PASSES_HISTOGRAM_H
#define FS_PASSES_HISTOGRAM_H

#include "numerics/rough.h"
#include "numerics/spectrum.h"

typedef struct {
  double start; /* of bin 1. Bin 0 and the last bin are open-ended */
  double bins_per_energy, ticks_per_weight;
  double thresholds[2]; /* in ticks, the lower one first */
  int most_ticks;       /* of one level, so that no sum overflows */
} fs_histogram_pass;

/* Sets bins_short[i] to the number of bins that, with all below them, hold less than threshold i. */
FS_STEP void fs_run_histogram(fs_spectrum *spectrum, int source, const fs_histogram_pass *pass,
                              double *bins_short);

FS_INLINE int fs_bin_of(const fs_histogram_pass *pass, int bins, double level) {
  return fs_clamped_int((level - pass->start) * pass->bins_per_energy + 1, bins - 1);
}

FS_INLINE int fs_ticks_of(const fs_histogram_pass *pass, double weight) {
  return fs_clamped_int(weight * pass->ticks_per_weight + 0.5, pass->most_ticks);
}

#endif
