/* The sums of series.h, for a CPU and a GPU alike. Each call takes FS_LANES neighbouring rows. */
#ifndef FS_BANDS_SUMS_H
#define FS_BANDS_SUMS_H

#include "bands/series.h"
#include "numerics/portable.h"

FS_INLINE const double *fs_phase_of(const fs_axis_sum *axis, fs_term term, int position) {
  const int turn = term.multiple * position % axis->divisions;
  return axis->phases + (ptrdiff_t)2 * (turn < 0 ? turn + axis->divisions : turn);
}

/* Sets one group's partial sums for a plane or a line, from those of its parent. */
FS_INLINE void fs_sum_group(const fs_axis_sum *axis, int position, int group, int row,
                            const double *of_parent, double *own) {
  double real[FS_LANES] = {0};
  double imaginary[FS_LANES] = {0};
  for (int t = axis->first_term[group]; t < axis->first_term[group + 1]; t++) {
    const double *phase = fs_phase_of(axis, axis->terms[t], position);
    const double *source = of_parent + (int64_t)axis->terms[t].source * 2 * axis->rows + row;
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++) {
      real[lane] += source[lane] * phase[0] - source[axis->rows + lane] * phase[1];
      imaginary[lane] += source[lane] * phase[1] + source[axis->rows + lane] * phase[0];
    }
  }
  double *sums = own + (int64_t)group * 2 * axis->rows + row;
  for (int lane = 0; lane < FS_LANES; lane++) {
    sums[lane] = real[lane];
    sums[axis->rows + lane] = imaginary[lane];
  }
}

/* Sums the last axis for a point that stands for that share of the mesh, and stores its levels. */
FS_INLINE void fs_sum_point(const fs_axis_sum *axis, int position, int row, const double *of_line,
                            const fs_levels_target *target, int64_t point, double share) {
  double real[FS_LANES] = {0};
  for (int t = 0; t < axis->first_term[1]; t++) {
    const double *phase = fs_phase_of(axis, axis->terms[t], position);
    const double *source = of_line + (int64_t)axis->terms[t].source * 2 * axis->rows + row;
    const double times = axis->terms[t].multiple ? 2 : 1;
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++)
      real[lane] += source[lane] * (times * phase[0]) - source[axis->rows + lane] * (times * phase[1]);
  }
  for (int lane = 0; lane < FS_LANES && row + lane < target->spins * target->bands; lane++) {
    const int spin = row + lane >= target->bands;
    const int64_t level =
        (spin * target->points + point) * target->bands + (row + lane - spin * target->bands);
    if (target->adds_doubts) {
      target->levels[level] += fabs(real[lane]);
    } else {
      target->levels[level] = real[lane];
      target->weights[level] = share * target->degeneracy;
    }
  }
}

/* By insertion, since a fit leaves few out of order. */
FS_INLINE void fs_sort_bands(double *levels, int bands) {
  for (int band = 1; band < bands; band++) {
    const double level = levels[band];
    int place = band;
    for (; place > 0 && levels[place - 1] > level; place--) levels[place] = levels[place - 1];
    levels[place] = level;
  }
}

#endif
