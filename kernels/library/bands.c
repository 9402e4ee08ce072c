/* A band model's levels for the caller: at any k-points, or on a mesh. */
#include "cpu/cpu.h"
#include "library/context.h"

/* For each star, the sums over its vectors of the phase, and of its derivatives along the Cartesian axes. */
enum { REAL, IMAGINARY, PARTS };
typedef struct {
  double value[PARTS];
  double slope[3][PARTS];
} star_sum;

static void sum_stars(const fermisolve_bands *model, const double *k, star_sum *sums) {
  memset(sums, 0, (size_t)model->star_count * sizeof *sums);
  for (int64_t v = 0; v < model->vector_count; v++) {
    const int32_t *vector = model->vectors + 3 * v;
    const double turns = k[0] * vector[0] + k[1] * vector[1] + k[2] * vector[2];
    const double angle = 2 * M_PI * (turns - rint(turns));
    const double cosine = cos(angle);
    const double sine = sin(angle);
    star_sum *own = &sums[model->stars[v]];
    own->value[REAL] += cosine;
    own->value[IMAGINARY] += sine;
    for (int x = 0; x < 3; x++) {
      const double *lattice = model->lattice + x;
      const double length = vector[0] * lattice[0] + vector[1] * lattice[3] + vector[2] * lattice[6];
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

static int evaluate(const fermisolve_bands *model, int64_t count, const double *kpoints, double *levels,
                    double *slopes) {
  FS_TRY(fs_check_model(model));
  if (count > 0 && (!kpoints || !levels))
    return fs_refuse("the k-points or the place for the levels is NULL");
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

int fermisolve_bands_at(const fermisolve_bands *model, int64_t count, const double *kpoints, double *levels,
                        double *slopes) {
  fs_caller caller;
  fs_enter_host(&caller);
  return fs_leave(&caller, evaluate(model, count, kpoints, levels, slopes));
}

static int sample(const fs_series *series, const fs_dense_mesh *mesh, fermisolve_sampled_bands *sampled) {
  const int64_t count = mesh->counts[FS_POINTS];
  const size_t levels = (size_t)(count * series->model->spins * series->model->bands);
  *sampled = (fermisolve_sampled_bands){.count = count,
                                        .kpoints = fs_allocate(3 * count, sizeof(double)),
                                        .levels = calloc(levels, sizeof(double)),
                                        .weights = calloc(levels, sizeof(double)),
                                        .doubts = calloc(levels, sizeof(double))};
  if (!sampled->kpoints || !sampled->levels || !sampled->weights || !sampled->doubts)
    return fs_out_of_memory("the levels of a mesh");
  for (int64_t point = 0; point < count; point++) {
    int64_t positions[3];
    fs_positions_of(mesh, point, positions);
    for (int axis = 0; axis < 3; axis++)
      sampled->kpoints[3 * point + axis] = (double)positions[axis] / (double)mesh->divisions[axis];
  }
  fs_levels_order order = {
      .series = series, .mesh = mesh, .levels = sampled->levels, .weights = sampled->weights};
  FS_TRY(fs_best_cpu_solver()->make_levels(&order, NULL, NULL));
  order.levels = sampled->doubts;
  order.adds_doubts = true;
  return series->doubts ? fs_best_cpu_solver()->make_levels(&order, NULL, NULL) : 0;
}

int fermisolve_bands_on_mesh(const fermisolve_bands *model, const int64_t mesh[3],
                             fermisolve_sampled_bands *sampled) {
  if (!mesh || !sampled) return fs_refuse("the mesh or the place for its levels is NULL");
  *sampled = (fermisolve_sampled_bands){0};
  fs_caller caller;
  fs_enter_host(&caller);
  fs_series series;
  fs_dense_mesh dense = {0};
  int error = fs_arrange_series(model, &series);
  if (!error) error = fs_reduce_mesh(model, mesh, false, &dense);
  if (!error) error = sample(&series, &dense, sampled);
  fs_dense_mesh_free(&dense);
  fs_series_free(&series);
  return fs_leave(&caller, error);
}

void fermisolve_sampled_bands_free(fermisolve_sampled_bands *sampled) {
  if (!sampled) return;
  free(sampled->kpoints);
  free(sampled->levels);
  free(sampled->weights);
  free(sampled->doubts);
  *sampled = (fermisolve_sampled_bands){0};
}
