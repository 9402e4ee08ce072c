#include "bands/series.h"

enum { LONGEST_VECTOR = 1 << 15, MOST_ROWS = 1 << 16 };

int fs_check_model(const fermisolve_bands *model) {
  if (!model) return fs_refuse("the band model is NULL");
  if (model->spins < 1 || model->spins > 2 || model->bands < 1 || model->bands > MOST_ROWS)
    return fs_refuse("a band model has 1 or 2 spins, and from 1 to %d bands", MOST_ROWS);
  if (!(model->degeneracy > 0)) return fs_refuse("a band model's degeneracy must be positive");
  if (model->vector_count < 1 || model->vector_count > INT32_MAX || model->star_count < 1 ||
      !model->vectors || !model->stars || !model->coefficients ||
      (model->rotation_count && !model->rotations))
    return fs_refuse("a band model needs its vectors, stars and coefficients");
  for (int64_t v = 0; v < model->vector_count; v++) {
    if (model->stars[v] < 0 || model->stars[v] >= model->star_count)
      return fs_refuse("vector %lld of the band model has no star", (long long)v);
    for (int axis = 0; axis < 3; axis++)
      if (llabs(model->vectors[3 * v + axis]) > LONGEST_VECTOR)
        return fs_refuse("a band model's vectors may span up to %d cells", LONGEST_VECTOR);
  }
  return 0;
}

typedef struct {
  int32_t coordinates[3], star;
} vector;

static int by_last_axis_first(const void *first, const void *second) {
  const int32_t *a = ((const vector *)first)->coordinates;
  const int32_t *b = ((const vector *)second)->coordinates;
  for (int axis = 2; axis >= 0; axis--)
    if (a[axis] != b[axis]) return a[axis] < b[axis] ? -1 : 1;
  return 0;
}

/* Each vector is a term of the first axis. One that starts a group there is a term of the next axis too. */
static void group_terms(const vector *vectors, int64_t count, fs_series *series) {
  for (int64_t v = 0; v < count; v++) {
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

static int arrange_terms(const fermisolve_bands *model, vector *vectors, fs_series *series) {
  int64_t count = 0;
  for (int64_t v = 0; v < model->vector_count; v++) {
    const int32_t *own = model->vectors + 3 * v;
    if (own[2] >= 0)
      vectors[count++] = (vector){.coordinates = {own[0], own[1], own[2]}, .star = model->stars[v]};
  }
  if (!count) return fs_refuse("a band model must have -R with each vector R");
  qsort(vectors, (size_t)count, sizeof *vectors, by_last_axis_first);
  for (fs_axis_terms *own = series->axes; own < series->axes + 3; own++) {
    own->first_term = fs_allocate(count + 1, sizeof *own->first_term);
    own->terms = fs_allocate(count, sizeof *own->terms);
    if (!own->first_term || !own->terms) return fs_out_of_memory("the series");
  }
  group_terms(vectors, count, series);
  return 0;
}

static int pad_rows(const fs_series *series, const double *given, double **padded) {
  const int64_t rows = series->model->spins * series->model->bands;
  const int64_t stars = series->model->star_count;
  if (!given) return 0;
  *padded = calloc((size_t)(stars * 2 * series->rows), sizeof **padded);
  if (!*padded) return fs_out_of_memory("the series");
  for (int64_t star = 0; star < stars; star++)
    for (int64_t row = 0; row < rows; row++)
      for (int part = 0; part < 2; part++)
        (*padded)[(star * 2 + part) * series->rows + row] = given[(star * rows + row) * 2 + part];
  return 0;
}

int fs_arrange_series(const fermisolve_bands *model, fs_series *series) {
  *series = (fs_series){.model = model};
  FS_TRY(fs_check_model(model));
  series->rows = (int)fs_divide_up(model->spins * model->bands, FS_ROW_MULTIPLE) * FS_ROW_MULTIPLE;
  FS_TRY(pad_rows(series, model->coefficients, &series->coefficients));
  FS_TRY(pad_rows(series, model->doubts, &series->doubts));
  vector *vectors = fs_allocate(model->vector_count, sizeof *vectors);
  const int error = vectors ? arrange_terms(model, vectors, series) : fs_out_of_memory("the series");
  free(vectors);
  return error;
}

void fs_series_free(fs_series *series) {
  for (fs_axis_terms *own = series->axes; own < series->axes + 3; own++) {
    free(own->first_term);
    free(own->terms);
  }
  free(series->coefficients);
  free(series->doubts);
  *series = (fs_series){0};
}
