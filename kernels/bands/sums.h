/* The sums of series.h, for a CPU and a GPU alike. Each call takes FS_LANES neighbouring rows.
 *
 * A plane or a line has its partial sums in up to four *variants*: those of the series itself, then for
 * slopes those of its derivatives along the first two axes, and last those of the doubts. */
#ifndef FS_BANDS_SUMS_H
#define FS_BANDS_SUMS_H

#include "bands/order.h"

/* One axis of a series and of a mesh, in the memory of whoever sums it. */
typedef struct {
  const int32_t *first_term;
  const fs_term *terms;
  const double *phases;
  int axis, groups, divisions, rows;
  int variants;
  bool has_slopes, has_doubts;
  int64_t source_size; /* the doubles in one variant of what it sums */
} fs_axis_sum;

#ifndef __CUDACC__
/* It points into host memory. */
static inline fs_axis_sum fs_axis_sum_of(const fs_levels_order *order, int axis) {
  const fs_series *series = order->series;
  const fs_levels_target *target = &order->target;
  const int64_t sources = axis == FS_PLANES ? series->star_count : series->axes[axis - 1].groups;
  return (fs_axis_sum){.first_term = series->axes[axis].first_term,
                       .terms = series->axes[axis].terms,
                       .phases = order->mesh->phases[axis],
                       .axis = axis,
                       .groups = (int)series->axes[axis].groups,
                       .divisions = (int)order->mesh->divisions[axis],
                       .rows = series->rows,
                       .variants = 1 + 2 * target->has_slopes + target->is_raised,
                       .has_slopes = target->has_slopes,
                       .has_doubts = target->is_raised,
                       .source_size = sources * 2 * series->rows};
}
#endif

/* The doubles in the partial sums of a plane or a line. */
FS_CONSTANT int64_t fs_sums_size(const fs_axis_sum *axis) {
  return (int64_t)axis->variants * axis->groups * 2 * axis->rows;
}

typedef struct {
  double real, imaginary;
} fs_phase;

/* A term's phase at a position, or its derivative along the axis. */
FS_INLINE fs_phase fs_phase_of(const fs_axis_sum *axis, fs_term term, int position, bool differentiates) {
  const int turn = term.multiple * position % axis->divisions;
  const double *parts = axis->phases + (ptrdiff_t)2 * (turn < 0 ? turn + axis->divisions : turn);
  fs_phase phase;
  phase.real = differentiates ? -term.multiple * parts[1] : parts[0];
  phase.imaginary = differentiates ? term.multiple * parts[0] : parts[1];
  return phase;
}

/* The same on the last axis, where a term stands for its partner at -R too. */
FS_INLINE fs_phase fs_last_phase_of(const fs_axis_sum *axis, fs_term term, int position,
                                    bool differentiates) {
  fs_phase phase = fs_phase_of(axis, term, position, differentiates);
  phase.real *= term.multiple ? 2 : 1;
  phase.imaginary *= term.multiple ? 2 : 1;
  return phase;
}

FS_INLINE const double *fs_rows_of_term(const fs_axis_sum *axis, const double *of_parent, int variant,
                                        fs_term term) {
  return of_parent + variant * axis->source_size + (int64_t)term.source * 2 * axis->rows;
}

/* Sets one group's partial sums for a plane or a line, from those of its parent. A plane's parent is the
 * series' coefficients. */
FS_INLINE void fs_sum_group(const fs_axis_sum *axis, int position, int variant, int group, int row,
                            const double *of_parent, double *own) {
  const bool differentiates = axis->has_slopes && variant == 1 + axis->axis;
  const bool is_doubt = axis->has_doubts && variant == axis->variants - 1;
  const int parents_variant = axis->axis == FS_PLANES ? is_doubt : variant;
  double real[FS_LANES] = {0};
  double imaginary[FS_LANES] = {0};
  for (int t = axis->first_term[group]; t < axis->first_term[group + 1]; t++) {
    const fs_phase phase = fs_phase_of(axis, axis->terms[t], position, differentiates);
    const double *source = fs_rows_of_term(axis, of_parent, parents_variant, axis->terms[t]) + row;
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++) {
      real[lane] += source[lane] * phase.real - source[axis->rows + lane] * phase.imaginary;
      imaginary[lane] += source[lane] * phase.imaginary + source[axis->rows + lane] * phase.real;
    }
  }
  double *sums = own + ((int64_t)variant * axis->groups + group) * 2 * axis->rows + row;
  for (int lane = 0; lane < FS_LANES; lane++) {
    sums[lane] = real[lane];
    sums[axis->rows + lane] = imaginary[lane];
  }
}

/* Sums the last axis of one variant into values[FS_LANES]. */
FS_INLINE void fs_sum_point(const fs_axis_sum *axis, int position, int variant, bool differentiates, int row,
                            const double *of_line, double *values) {
  double sums[FS_LANES] = {0};
  for (int t = 0; t < axis->first_term[1]; t++) {
    const fs_phase phase = fs_last_phase_of(axis, axis->terms[t], position, differentiates);
    const double *source = fs_rows_of_term(axis, of_line, variant, axis->terms[t]) + row;
    FS_SIMD
    for (int lane = 0; lane < FS_LANES; lane++)
      sums[lane] += source[lane] * phase.real - source[axis->rows + lane] * phase.imaginary;
  }
  for (int lane = 0; lane < FS_LANES; lane++) values[lane] = sums[lane];
}

/* The variant whose last sum is the slope along an axis. Only that along the last one differentiates there.
 */
FS_CONSTANT int fs_variant_of_slope(int axis) {
  return axis == FS_POINTS ? 0 : 1 + axis;
}

/* Puts the levels of a fit at one point. */
FS_INLINE void fs_put_fitted_levels(const fs_axis_sum *axis, int position, int row, const double *of_line,
                                    const fs_levels_target *target, fs_target_point point) {
  double levels[FS_LANES];
  double doubts[FS_LANES] = {0};
  fs_sum_point(axis, position, 0, false, row, of_line, levels);
  if (target->is_raised) fs_sum_point(axis, position, axis->variants - 1, false, row, of_line, doubts);

  double slopes[3][FS_LANES];
  bool has_slopes = false;
  for (int lane = 0; lane < FS_LANES && row + lane < target->spins * target->bands; lane++) {
    const int spin = row + lane >= target->bands;
    const int band = row + lane - spin * target->bands;
    const double level = levels[lane] + fabs(doubts[lane]);
    if (!target->has_slopes) fs_put_level(target, point, spin, band, level, NULL);
    if (!target->has_slopes || !fs_target_takes(target, level)) continue;
    for (int along = 0; along < 3 && !has_slopes; along++)
      fs_sum_point(axis, position, fs_variant_of_slope(along), along == FS_POINTS, row, of_line,
                   slopes[along]);
    has_slopes = true;
    const double slope[3] = {slopes[0][lane], slopes[1][lane], slopes[2][lane]};
    double products[FS_PRODUCTS];
    fs_products_of_slope(slope, products);
    fs_put_level(target, point, spin, band, level, products);
  }
}

#endif
