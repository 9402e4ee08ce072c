/* The reference's integrals over one tetrahedron. A linear function on a simplex is distributed as a B-spline
 * whose knots are its corners' values, so the count, the density and the corners' weights all follow from one
 * recurrence. Here `e` is the four corners' energies, in rising order. */
#ifndef FS_REFERENCE_SIMPLEX_H
#define FS_REFERENCE_SIMPLEX_H

#include "reference/count.h"

/* The fraction of a simplex with up to five rising knots that lies at or below that energy. */
static inline fs_real fs_fraction_below(const fs_real *knots, int count, fs_real energy) {
  fs_real fraction[5];
  for (int i = 0; i < count; i++) fraction[i] = knots[i] <= energy ? 1 : 0;
  for (int span = 1; span < count; span++)
    for (int i = 0; i + span < count; i++) {
      const fs_real low = knots[i];
      const fs_real high = knots[i + span];
      if (low <= energy && energy < high)
        fraction[i] = ((energy - low) * fraction[i] + (high - energy) * fraction[i + 1]) / (high - low);
    }
  return fraction[0];
}

static inline fs_real fs_fraction_above(const fs_real *e, fs_real energy) {
  const fs_real mirrored[4] = {-e[3], -e[2], -e[1], -e[0]};
  return fs_fraction_below(mirrored, 4, -energy);
}

/* The derivative of that fraction. Near the top it is taken from above, where fractions near 1 would cancel.
 */
static inline fs_real fs_simplex_density(const fs_real *e, fs_real energy) {
  const fs_real mirrored[4] = {-e[3], -e[2], -e[1], -e[0]};
  const bool near_top = energy > e[2];
  const fs_real *knots = near_top ? mirrored : e;
  const fs_real at = near_top ? -energy : energy;
  return 3 * (fs_fraction_below(knots, 3, at) - fs_fraction_below(knots + 1, 3, at)) / (knots[3] - knots[0]);
}

/* The part of the fraction below that belongs to one corner. Its spline has that corner's knot twice. */
static inline fs_real fs_corner_weight(const fs_real *e, int corner, fs_real energy) {
  fs_real knots[5];
  for (int i = 0; i < 5; i++) knots[i] = e[i > corner ? i - 1 : i];
  return fs_fraction_below(knots, 5, energy) / 4;
}

#endif
