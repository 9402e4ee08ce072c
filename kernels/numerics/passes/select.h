/* The pass that keeps the levels inside a window, sums those below it, and checks them all. */
#ifndef FS_PASSES_SELECT_H
#define FS_PASSES_SELECT_H

#include "numerics/rough.h"
#include "numerics/spectrum.h"

typedef struct {
  fs_interval window;
  double rounder; /* see fs_add_exactly */
} fs_select_pass;

enum {
  FS_SELECT_LIGHTEST, /* a bound on the least weight that is not 0, or -1 if one is negative */
  FS_SELECT_MINIMA,
  FS_SELECT_BELOW_HIGH = FS_SELECT_MINIMA, /* the weight below the window, as an exact pair */
  FS_SELECT_BELOW_LOW,
  FS_SELECT_BELOW_ENERGY, /* not finite if any level is not, below or above */
  FS_SELECT_WEIGHT,       /* of all levels */
  FS_SELECT_KEPT, /* how many levels were kept, or infinity if they did not fit; the backend counts them */
  FS_SELECT_SUMS
};

/* If they fit, the levels inside the window become FS_KEPT_LEVELS. The source may be the earlier ones. */
FS_STEP void fs_run_select(fs_spectrum *spectrum, int source, const fs_select_pass *pass, double *sums);

/* Returns whether the level is to be kept. */
FS_INLINE bool fs_add_to_selection(const fs_select_pass *pass, double level, double weight, double *sums) {
  const bool absent = fs_is_zero(weight);
  level = fs_rough_replace(level, absent, 0.0);
  FS_SUM(FS_SELECT_LIGHTEST) = fs_rough_min(FS_SUM(FS_SELECT_LIGHTEST), absent ? FS_INFINITY : weight);
  const bool below = level < pass->window.least;
  const double weight_below = below ? weight : 0.0;
  fs_add_exactly(weight_below, pass->rounder, &FS_SUM(FS_SELECT_BELOW_HIGH));
  FS_SUM(FS_SELECT_BELOW_ENERGY) += weight_below * level;
  FS_SUM(FS_SELECT_WEIGHT) += weight;
  return !absent & !below & (level <= pass->window.most);
}

/* For each lane, before the lanes are joined. A rough minimum keeps a negative weight's sign, but may be -0
 * or NaN, which a join could lose. */
FS_INLINE void fs_finish_selection(double *sums) {
  const double lightest = FS_SUM(FS_SELECT_LIGHTEST);
  FS_SUM(FS_SELECT_LIGHTEST) = fs_is_negative(lightest) ? -1.0 : lightest;
}

#endif
