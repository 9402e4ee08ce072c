/* A band model's levels and slopes at any k-points. */
#include "eigen/states.h"
#include "library/context.h"

/* For each star, the sums over its vectors of the phase, and of its derivatives along the Cartesian axes. */
enum { REAL, IMAGINARY, PARTS };
typedef struct {
  double value[PARTS];
  double slope[3][PARTS];
} star_sum;

static double angle_of(const double *k, const int32_t *vector) {
  const double turns = k[0] * vector[0] + k[1] * vector[1] + k[2] * vector[2];
  return 2 * M_PI * (turns - rint(turns));
}

/* A lattice vector's Cartesian component. */
static double length_along(const fermisolve_bands *model, const int32_t *vector, int x) {
  return vector[0] * model->lattice[x] + vector[1] * model->lattice[3 + x] +
         vector[2] * model->lattice[6 + x];
}

static void sum_stars(const fermisolve_bands *model, const double *k, star_sum *sums) {
  memset(sums, 0, (size_t)model->star_count * sizeof *sums);
  for (int64_t v = 0; v < model->vector_count; v++) {
    const int32_t *vector = model->vectors + 3 * v;
    const double angle = angle_of(k, vector);
    const double cosine = cos(angle);
    const double sine = sin(angle);
    star_sum *own = &sums[model->stars[v]];
    own->value[REAL] += cosine;
    own->value[IMAGINARY] += sine;
    for (int x = 0; x < 3; x++) {
      const double length = length_along(model, vector, x);
      own->slope[x][REAL] -= length * sine;
      own->slope[x][IMAGINARY] += length * cosine;
    }
  }
}

static double real_product(const double *a, const double *b) {
  return a[REAL] * b[REAL] - a[IMAGINARY] * b[IMAGINARY];
}

static void sum_rows(const fermisolve_bands *model, const star_sum *sums, double *levels, double *slopes) {
  const int64_t rows = model->spins * model->bands;
  memset(levels, 0, (size_t)rows * sizeof *levels);
  if (slopes) memset(slopes, 0, (size_t)rows * 3 * sizeof *slopes);
  for (int64_t star = 0; star < model->star_count; star++)
    for (int64_t row = 0; row < rows; row++) {
      const double *coefficient = model->coefficients + (star * rows + row) * PARTS;
      levels[row] += real_product(coefficient, sums[star].value);
      for (int x = 0; slopes && x < 3; x++)
        slopes[3 * row + x] += real_product(coefficient, sums[star].slope[x]);
    }
}

static int evaluate_fit(const fermisolve_bands *model, int64_t count, const double *kpoints, double *levels,
                        double *slopes) {
  const int64_t rows = model->spins * model->bands;
  star_sum *sums = fs_allocate(model->star_count, sizeof *sums);
  if (!sums) return fs_out_of_memory("the stars");
  for (int64_t k = 0; k < count; k++) {
    sum_stars(model, kpoints + 3 * k, sums);
    sum_rows(model, sums, levels + k * rows, slopes ? slopes + k * rows * 3 : NULL);
  }
  free(sums);
  return 0;
}

/* Adds the real part of `phase` times one spin's rows of a star, in every lane. */
static void add_rows(const fs_series *series, const double *rows, const double *phase, fs_lane_array matrix) {
  for (int row = 0; row < series->model.bands * series->model.bands; row++)
    fs_put(matrix, row,
           fs_get(matrix, row) + (rows[row] * phase[REAL] - rows[series->rows + row] * phase[IMAGINARY]));
}

/* Adds H(k) and its Cartesian gradient to a space of zeros. */
static void sum_hamiltonian(const fs_series *series, int64_t spin, const double *k, bool with_slopes,
                            const fs_eigen_space *space) {
  const int elements = space->n * space->n;
  for (const fs_series_vector *own = series->vectors; own < series->vectors + series->vector_count; own++) {
    int32_t vector[3];
    for (int axis = 0; axis < 3; axis++) vector[(axis + series->turn) % 3] = own->coordinates[axis];
    const double times = own->coordinates[2] ? 2 : 1;
    const double phase[PARTS] = {times * cos(angle_of(k, vector)), times * sin(angle_of(k, vector))};
    const double *rows = fs_star_rows(series, own->star) + spin * elements;
    add_rows(series, rows, phase, space->matrix);
    for (int x = 0; with_slopes && x < 3; x++) {
      const double length = length_along(&series->model, vector, x);
      const double derivative[PARTS] = {-length * phase[IMAGINARY], length * phase[REAL]};
      add_rows(series, rows, derivative, fs_from_entry(space->gradient, x * elements));
    }
  }
}

/* Writes the levels in rising order, and their slopes unless that is NULL. */
static void write_states(const fs_eigen_space *space, double *levels, double *slopes) {
  fs_tridiagonalize(space->matrix, space->n, space->reduced, space->factors, space->room);
  fs_diagonalize(space->reduced, space->n, slopes ? &space->vectors : NULL);
  for (int state = 0; state < space->n; state++) {
    const double level = fs_lane(fs_get(space->reduced.diagonal, state), 0);
    ptrdiff_t band = 0;
    for (int other = 0; other < space->n; other++) {
      const double others = fs_lane(fs_get(space->reduced.diagonal, other), 0);
      band += others < level || (!(others > level) && other < state);
    }
    levels[band] = level;
    if (!slopes) continue;
    fs_find_state(space, state);
    fs_apply_gradient(space);
    for (int x = 0; x < 3; x++) slopes[3 * band + x] = fs_lane(fs_gradient_element(space, x).real, 0);
  }
}

static int evaluate_hamiltonian(const fs_series *series, int64_t count, const double *kpoints, double *levels,
                                double *slopes) {
  const int64_t bands = series->model.bands;
  const int64_t spins = series->model.spins;
  const int64_t size = fs_eigen_space_size(bands, slopes != NULL);
  const fs_lane_array memory = {.first = fs_allocate(size, sizeof(fs_lanes)), .stride = 1};
  if (!memory.first) return fs_out_of_memory("the Hamiltonian");
  const fs_eigen_space space = fs_eigen_space_in(memory, (int)bands, slopes != NULL);
  for (int64_t i = 0; i < count * spins; i++) {
    memset(memory.first, 0, (size_t)size * sizeof(fs_lanes));
    sum_hamiltonian(series, i % spins, kpoints + 3 * (i / spins), slopes != NULL, &space);
    write_states(&space, levels + i * bands, slopes ? slopes + 3 * i * bands : NULL);
  }
  free(memory.first);
  return 0;
}

static int evaluate(const fermisolve_bands *model, int64_t count, const double *kpoints, double *levels,
                    double *slopes) {
  FS_TRY(fs_check_model(model));
  if (count > 0 && (!kpoints || !levels))
    return fs_refuse("the k-points or the place for the levels is NULL");
  if (!model->hamiltonian) return evaluate_fit(model, count, kpoints, levels, slopes);
  fs_series series;
  int error = fs_arrange_series(model, &series);
  if (!error) error = evaluate_hamiltonian(&series, count, kpoints, levels, slopes);
  fs_series_free(&series);
  return error;
}

int fermisolve_bands_at(const fermisolve_bands *model, int64_t count, const double *kpoints, double *levels,
                        double *slopes) {
  fs_caller caller;
  fs_enter_host(&caller);
  return fs_leave(&caller, evaluate(model, count, kpoints, levels, slopes));
}
