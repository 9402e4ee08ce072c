/* Bounds on a series' levels and slopes at any k, which set the range and the scale of its bins. */
#include "bands/series.h"

/* Below this, no square or cube that the eigensolver forms overflows. */
#define LARGEST_LEVEL 1e50

/* A row's constant term, and the most that the other terms add to it and to its slopes. */
enum { LEVEL_SWING = 3, SWINGS };
typedef struct {
  double mean;
  double swings[SWINGS];
} row_bound;

static double magnitude_of(const fs_series *series, int64_t star, int row) {
  const double *parts = fs_star_rows(series, star) + row;
  return sqrt(parts[0] * parts[0] + parts[series->rows] * parts[series->rows]);
}

static void bound_rows(const fs_series *series, row_bound *bounds) {
  for (int64_t v = 0; v < series->vector_count; v++) {
    const int32_t *vector = series->vectors[v].coordinates;
    const int64_t star = series->vectors[v].star;
    const double times = vector[2] ? 2 : 1;
    const bool is_origin = !vector[0] && !vector[1] && !vector[2];
    for (int row = 0; row < series->rows; row++) {
      row_bound *own = &bounds[row];
      const double magnitude = times * magnitude_of(series, star, row);
      if (is_origin) own->mean += fs_star_rows(series, star)[row];
      if (!is_origin) own->swings[LEVEL_SWING] += magnitude;
      if (series->model.doubts)
        own->swings[LEVEL_SWING] += times * magnitude_of(series, series->star_count + star, row);
      for (int axis = 0; axis < 3; axis++) own->swings[axis] += abs(vector[axis]) * magnitude;
    }
  }
}

/* By Gershgorin's theorem, each eigenvalue is within the sum over one row of a diagonal element. */
static row_bound bound_matrix_row(const row_bound *of_spin, int bands, int i) {
  row_bound bound = of_spin[fs_real_row(bands, i, i)];
  for (int j = 0; j < bands; j++) {
    if (j == i) continue;
    const row_bound *one_part = &of_spin[i * bands + j];
    const row_bound *other_part = &of_spin[j * bands + i];
    bound.swings[LEVEL_SWING] += hypot(one_part->mean, other_part->mean);
    for (int k = 0; k < SWINGS; k++) bound.swings[k] += hypot(one_part->swings[k], other_part->swings[k]);
  }
  return bound;
}

int fs_bound_series(fs_series *series) {
  const fermisolve_bands *model = &series->model;
  const int bands = (int)model->bands;
  row_bound *bounds = calloc((size_t)series->rows, sizeof *bounds);
  if (!bounds) return fs_out_of_memory("the series");
  bound_rows(series, bounds);
  fs_interval *levels = &series->level_bounds;
  *levels = fs_nowhere();
  bool in_range = true;
  for (int64_t spin = 0; spin < model->spins; spin++)
    for (int band = 0; band < bands; band++) {
      const row_bound own = model->hamiltonian ? bound_matrix_row(bounds + spin * bands * bands, bands, band)
                                               : bounds[spin * bands + band];
      in_range &= fabs(own.mean) + own.swings[LEVEL_SWING] < LARGEST_LEVEL;
      levels->least = fmin(levels->least, own.mean - own.swings[LEVEL_SWING]);
      levels->most = fmax(levels->most, own.mean + own.swings[LEVEL_SWING]);
      for (int axis = 0; axis < 3; axis++)
        series->slope_bounds[axis] = fmax(series->slope_bounds[axis], own.swings[axis]);
    }
  free(bounds);
  return in_range ? 0
                  : fs_refuse("the band model holds a number that is not finite, or over %g", LARGEST_LEVEL);
}
