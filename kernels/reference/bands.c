#include "reference/bands.h"
#include <complex.h>

/* exp(2 pi i turn / divisions) for each turn along each axis. */
typedef struct {
  const fs_levels_order *order;
  double complex *roots[3];
  fs_stop *stop;
} direct_sum;

static int tabulate_roots(direct_sum *sum) {
  for (int axis = 0; axis < 3; axis++) {
    const int64_t n = sum->order->mesh->divisions[axis];
    sum->roots[axis] = fs_allocate(n, sizeof(double complex));
    if (!sum->roots[axis]) return fs_out_of_memory("the reference's phases");
    for (int64_t turn = 0; turn < n; turn++)
      sum->roots[axis][turn] = (double complex)cexpl(2 * M_PIl * I * turn / n);
  }
  return 0;
}

static void free_roots(direct_sum *sum) {
  for (int axis = 0; axis < 3; axis++) free(sum->roots[axis]);
}

static int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

/* Sets values[spins][bands] to the series with these coefficients at one point. */
static int sum_at(const direct_sum *sum, const double *coefficients, int64_t point, double *values) {
  const fermisolve_bands *model = sum->order->series->model;
  const int64_t *n = sum->order->mesh->divisions;
  const int64_t rows = model->spins * model->bands;
  double complex *of_star = calloc((size_t)model->star_count, sizeof *of_star);
  if (!of_star) return fs_out_of_memory("the reference's sums");
  int64_t positions[3];
  fs_positions_of(sum->order->mesh, point, positions);
  for (int64_t v = 0; v < model->vector_count; v++) {
    double complex phase = 1;
    for (int axis = 0; axis < 3; axis++) {
      const int turn = (int)(model->vectors[3 * v + axis] * positions[axis]) % (int)n[axis];
      phase *= sum->roots[axis][turn < 0 ? turn + n[axis] : turn];
    }
    of_star[model->stars[v]] += phase;
  }
  for (int64_t row = 0; row < rows; row++) {
    long double total = 0;
    for (int64_t star = 0; star < model->star_count; star++) {
      const double *c = coefficients + (star * rows + row) * 2;
      total += c[0] * creal(of_star[star]) - c[1] * cimag(of_star[star]);
    }
    values[row] = (double)total;
  }
  free(of_star);
  return 0;
}

static int64_t first_level(const fs_levels_order *order, int64_t spin, int64_t point) {
  return (spin * order->mesh->counts[FS_POINTS] + point) * order->series->model->bands;
}

static int make_point(void *context, int64_t point) {
  const direct_sum *sum = context;
  const fs_levels_order *order = sum->order;
  const fermisolve_bands *model = order->series->model;
  if (fs_should_stop(sum->stop)) return FERMISOLVE_STOPPED;
  double *values = fs_allocate(model->spins * model->bands, sizeof *values);
  if (!values) return fs_out_of_memory("the reference's sums");
  const int error = sum_at(sum, order->adds_doubts ? model->doubts : model->coefficients, point, values);
  for (int64_t spin = 0; spin < model->spins && !error; spin++) {
    double *levels = order->levels + first_level(order, spin, point);
    double *weights = order->weights + first_level(order, spin, point);
    for (int64_t band = 0; band < model->bands; band++) {
      const double value = values[spin * model->bands + band];
      levels[band] = order->adds_doubts ? levels[band] + fabs(value) : value;
      weights[band] = model->degeneracy * order->mesh->shares[point];
    }
    if (order->sorts) qsort(levels, (size_t)model->bands, sizeof *levels, rising);
  }
  free(values);
  return error;
}

int fs_reference_make_levels(const fs_levels_order *order, fs_pool *pool, fs_stop *stop) {
  direct_sum sum = {.order = order, .stop = stop};
  int error = tabulate_roots(&sum);
  if (!error) error = fs_pool_run(pool, order->mesh->counts[FS_POINTS], make_point, &sum);
  free_roots(&sum);
  return error;
}

/* The contract allows mu 1e-9 eV, and a level gets a tenth of that, or as much of its band's size. */
static int check_point(const direct_sum *sum, int64_t point, double *right) {
  const fs_levels_order *order = sum->order;
  const fermisolve_bands *model = order->series->model;
  FS_TRY(sum_at(sum, model->coefficients, point, right));
  for (int64_t spin = 0; spin < model->spins; spin++) {
    const double *got = order->levels + first_level(order, spin, point);
    double *own = right + spin * model->bands;
    if (order->sorts) qsort(own, (size_t)model->bands, sizeof *own, rising);
    for (int64_t band = 0; band < model->bands; band++)
      if (fabs(got[band] - own[band]) > 1e-10 * fmax(1, fabs(own[band])) ||
          isnan(got[band]) != isnan(own[band]))
        return fs_fail(FERMISOLVE_ERROR_VALIDATION,
                       "a level of its dense mesh is %.17g, and the series gives %.17g", got[band],
                       own[band]);
  }
  return 0;
}

int fs_reference_check_levels(const fs_levels_order *order) {
  enum { POINTS = 5 };
  const fermisolve_bands *model = order->series->model;
  direct_sum sum = {.order = order};
  double *right = fs_allocate(model->spins * model->bands, sizeof *right);
  int error = right ? tabulate_roots(&sum) : fs_out_of_memory("validation");
  for (int i = 0; i < POINTS && !error; i++)
    error = check_point(&sum, (order->mesh->counts[FS_POINTS] - 1) * i / (POINTS - 1), right);
  free_roots(&sum);
  free(right);
  return error;
}
