/* The tetrahedron methods on 32^3 k-points by 16 bands, for mu and the occupations. */
#include "app/bench/bench.h"
#include "cuda/gpu.h"
#include "library/context.h"
#include "reference/reference.h"

enum { BANDS = 16, SHIFTS = 125 };

typedef struct {
  fermisolve_context *context;
  fermisolve_problem problem;
  double *occupations;
  fermisolve_result *results, expected; /* one core's */
} mesh_run;

/* The lowest bands of free electrons in aluminium's lattice. */
static void fill_bands(const fermisolve_mesh *mesh, double *levels) {
  const int64_t side = mesh->divisions[0];
  for (int64_t k = 0; k < mesh->kpoints; k++) {
    double *bands = levels + k * BANDS;
    for (int band = 0; band < BANDS; band++) bands[band] = FS_INFINITY;
    for (int shift = 0; shift < SHIFTS; shift++) {
      const int64_t place[3] = {k / side / side + side * (shift / 25 - 2),
                                k / side % side + side * (shift / 5 % 5 - 2),
                                k % side + side * (shift % 5 - 2)};
      double level = 0;
      for (int axis = 0; axis < 3; axis++)
        level += 9.17 * pow((double)(place[0] + place[1] + place[2] - 2 * place[axis]) / (double)side, 2);
      for (int band = 0; band < BANDS; band++) {
        const double higher = fmax(bands[band], level);
        bands[band] = fmin(bands[band], level);
        level = higher;
      }
    }
  }
}

/* The reference would take a minute to solve this, so it only counts on either side of mu. */
static int check_count(const fermisolve_problem *problem, double mu) {
  fs_batch batch;
  fs_mesh mesh = {0};
  double counts[2];
  int error = fs_batch_from_problem(problem, true, &batch);
  if (!error) error = fs_add_mesh(problem, &mesh, &batch);
  if (!error) {
    const fs_system system = fs_batch_system(&batch, 0);
    error = fs_reference_bracket(&system, &(fs_point){0}, &batch.method, mu, counts);
  }
  fs_mesh_free(&mesh);
  FS_TRY(error);
  return counts[0] <= problem->electrons.value && problem->electrons.value <= counts[1]
             ? 0
             : fs_fail(FERMISOLVE_ERROR_DEVICE, "the reference does not count the electrons at mu = %.17g",
                       mu);
}

/* The GPU is checked against one core. */
static int solve_meshes(void *context, double *seconds, fs_validation *check) {
  mesh_run *run = context;
  fermisolve_result last = {0};
  const double start = fs_seconds();
  if (fermisolve_backend_of(run->context) == FERMISOLVE_BACKEND_CPU) {
    FS_TRY(fermisolve_solve(run->context, &run->problem, &run->expected, run->occupations));
    last = run->expected;
  } else {
    FS_TRY(fermisolve_solve_device(run->context, &run->problem, run->results, run->occupations,
                                   fs_gpu_own_stream()));
    FS_TRY(fs_gpu_copy(&last, run->results + run->problem.systems - 1, sizeof last));
  }
  *seconds = fs_seconds() - start;
  if (check) check->checked++;
  if (check && !run->results) return check_count(&run->problem, last.mu);
  return check && !(fabs(last.mu - run->expected.mu) < 1e-10)
             ? fs_fail(FERMISOLVE_ERROR_DEVICE, "mu is %.17g, and on one core %.17g", last.mu,
                       run->expected.mu)
             : 0;
}

static int measure_on_gpu(fs_bench *bench, mesh_run run, const char *baseline) {
  const int64_t systems = run.problem.systems = bench->quick ? 2 : 1056, length = run.problem.length;
  const void *host = run.problem.levels;
  double *levels = NULL;
  char name[80];
  snprintf(name, sizeof name, "gpu, resident, %s", fermisolve_smearing_name(run.problem.smearing));
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_GPU, 0, 1, &run.context));
  int error = fs_gpu_allocate((void **)&levels, systems * (2 * length * 8 + (int64_t)sizeof *run.results));
  for (int64_t s = 0; s < systems && !error; s++)
    error = fs_gpu_copy(levels + s * length, s ? levels : host, length * 8);
  if (!error) {
    run.problem.levels = levels;
    run.occupations = levels + systems * length;
    run.results = (fermisolve_result *)(levels + 2 * systems * length);
    error = fs_measure(bench, name, baseline, 8.0 * (double)(systems * length), (double)systems, solve_meshes,
                       &run);
  }
  fs_gpu_free(levels);
  fermisolve_close(run.context);
  return error;
}

int fs_bench_meshes(fs_bench *bench) {
  const int64_t side = bench->quick ? 6 : 32, length = side * side * side * BANDS;
  const fermisolve_mesh mesh = {.kpoints = side * side * side,
                                .divisions = {side, side, side},
                                .reciprocal = {-1, 1, 1, 1, -1, 1, 1, 1, -1}};
  double *levels = fs_allocate(2 * length, sizeof *levels);
  if (!levels) return fs_out_of_memory("levels");
  fill_bands(&mesh, levels);
  mesh_run run = {.problem = fs_standard_problem(levels, 1), .occupations = levels + length};
  run.problem.length = length;
  run.problem.electrons.value = 3;
  run.problem.kT.value = 0;
  run.problem.mesh = &mesh;
  int error = fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &run.context);
  for (int method = FERMISOLVE_TETRAHEDRA; method <= FERMISOLVE_TETRAHEDRA_OPTIMIZED && !error; method++) {
    char name[80];
    snprintf(name, sizeof name, "one core, %s", fermisolve_smearing_name(run.problem.smearing = method));
    error = fs_measure(bench, name, NULL, 8.0 * (double)length, 1, solve_meshes, &run);
    if (!error && bench->gpu) error = measure_on_gpu(bench, run, name);
  }
  fermisolve_close(run.context);
  free(levels);
  return error;
}
