#include "bands/series.h"

enum { LONGEST_VECTOR = 1 << 15, MOST_ROWS = 1 << 16 };

static int check_fit(const fermisolve_bands *model) {
  if (model->star_count < 1 || !model->stars || !model->coefficients)
    return fs_refuse("a band model needs its stars and coefficients, or a Hamiltonian");
  for (int64_t v = 0; v < model->vector_count; v++)
    if (model->stars[v] < 0 || model->stars[v] >= model->star_count)
      return fs_refuse("vector %lld of the band model has no star", (long long)v);
  return 0;
}

int fs_check_model(const fermisolve_bands *model) {
  if (!model) return fs_refuse("the band model is NULL");
  const int most_bands = model->hamiltonian ? FERMISOLVE_MAX_HAMILTONIAN_BANDS : MOST_ROWS;
  if (model->spins < 1 || model->spins > 2 || model->bands < 1 || model->bands > most_bands)
    return fs_refuse("a band model has 1 or 2 spins, and from 1 to %d bands", most_bands);
  if (!(model->degeneracy > 0)) return fs_refuse("a band model's degeneracy must be positive");
  if (model->vector_count < 1 || model->vector_count > INT32_MAX / 2 || !model->vectors ||
      (model->rotation_count && !model->rotations))
    return fs_refuse("a band model needs its vectors, and as many rotations as it counts");
  for (int64_t i = 0; i < 3 * model->vector_count; i++)
    if (llabs(model->vectors[i]) > LONGEST_VECTOR)
      return fs_refuse("a band model's vectors may span up to %d cells", LONGEST_VECTOR);
  if (!model->hamiltonian) return check_fit(model);
  return model->doubts ? fs_refuse("a Hamiltonian has no doubts") : 0;
}

int fs_compare_vectors(const void *first, const void *second) {
  const int32_t *a = ((const fs_series_vector *)first)->coordinates;
  const int32_t *b = ((const fs_series_vector *)second)->coordinates;
  for (int axis = 2; axis >= 0; axis--)
    if (a[axis] != b[axis]) return a[axis] < b[axis] ? -1 : 1;
  return 0;
}

/* Each vector is a term of the first axis. One that starts a group there is a term of the next axis too. */
static void group_terms(fs_series *series) {
  const fs_series_vector *vectors = series->vectors;
  for (int64_t v = 0; v < series->vector_count; v++) {
    int32_t source = vectors[v].star;
    for (int axis = 0; axis < 3; axis++) {
      fs_axis_terms *own = &series->axes[axis];
      bool starts_group = v == 0;
      for (int later = axis + 1; later < 3 && v > 0; later++)
        if (vectors[v].coordinates[later] != vectors[v - 1].coordinates[later]) starts_group = true;
      if (starts_group) own->first_term[own->groups++] = (int32_t)own->term_count;
      own->terms[own->term_count++] = (fs_term){.source = source, .multiple = vectors[v].coordinates[axis]};
      if (!starts_group) break;
      source = (int32_t)own->groups - 1;
    }
  }
  for (fs_axis_terms *own = series->axes; own < series->axes + 3; own++)
    own->first_term[own->groups] = (int32_t)own->term_count;
}

static int arrange_terms(fs_series *series) {
  for (fs_axis_terms *own = series->axes; own < series->axes + 3; own++) {
    own->first_term = fs_allocate(series->vector_count + 1, sizeof *own->first_term);
    own->terms = fs_allocate(series->vector_count, sizeof *own->terms);
    if (!own->first_term || !own->terms) return fs_out_of_memory("the series");
  }
  group_terms(series);
  return 0;
}

static void pad_rows(const fs_series *series, const double *given, int64_t first_star) {
  const int64_t rows = series->model.spins * series->model.bands;
  for (int64_t star = 0; star < series->star_count; star++) {
    double *padded = fs_star_rows(series, first_star + star);
    for (int64_t row = 0; row < rows; row++) {
      padded[row] = given[(star * rows + row) * 2];
      padded[series->rows + row] = given[(star * rows + row) * 2 + 1];
    }
  }
}

static int arrange_fit(fs_series *series) {
  const fermisolve_bands *model = &series->model;
  const int64_t stars_with_doubts = model->star_count * (model->doubts ? 2 : 1);
  series->star_count = model->star_count;
  series->vectors = fs_allocate(model->vector_count, sizeof *series->vectors);
  series->coefficients = calloc((size_t)(stars_with_doubts * 2 * series->rows), sizeof(double));
  if (!series->vectors || !series->coefficients) return fs_out_of_memory("the series");
  pad_rows(series, model->coefficients, 0);
  if (model->doubts) pad_rows(series, model->doubts, model->star_count);

  for (int64_t v = 0; v < model->vector_count; v++) {
    const int32_t *own = model->vectors + 3 * v;
    if (own[2] < 0) continue;
    series->vectors[series->vector_count++] =
        (fs_series_vector){.coordinates = {own[0], own[1], own[2]}, .star = model->stars[v]};
  }
  if (!series->vector_count) return fs_refuse("a band model must have -R with each vector R");
  qsort(series->vectors, (size_t)series->vector_count, sizeof *series->vectors, fs_compare_vectors);
  return 0;
}

int fs_arrange_series(const fermisolve_bands *model, fs_series *series) {
  *series = (fs_series){0};
  FS_TRY(fs_check_model(model));
  series->model = *model;
  const int64_t rows = model->spins * model->bands * (model->hamiltonian ? model->bands : 1);
  series->rows = (int)fs_divide_up(rows, FS_ROW_MULTIPLE) * FS_ROW_MULTIPLE;
  FS_TRY(model->hamiltonian ? fs_arrange_hamiltonian(series) : arrange_fit(series));
  FS_TRY(fs_bound_series(series));
  return arrange_terms(series);
}

void fs_turned_lattice(const fs_series *series, double lattice[9]) {
  for (int i = 0; i < 9; i++) lattice[i] = series->model.lattice[(i + 3 * series->turn) % 9];
}

void fs_series_free(fs_series *series) {
  for (fs_axis_terms *own = series->axes; own < series->axes + 3; own++) {
    free(own->first_term);
    free(own->terms);
  }
  free(series->vectors);
  free(series->coefficients);
  *series = (fs_series){0};
}
