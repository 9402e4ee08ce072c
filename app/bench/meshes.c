/* The tetrahedron methods on 32^3 k-points by 16 bands, for mu and the occupations. */
#include "app/bench/bench.h"

enum { BANDS = 16, SHIFTS = 125 };

typedef struct {
  fermisolve_context *context;
  fermisolve_problem problem;
  double *occupations;
  fermisolve_result result;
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

static int solve_mesh(void *context, double *seconds, fermisolve_validation *check) {
  mesh_run *run = context;
  const double start = fs_seconds();
  FS_TRY(fermisolve_solve(run->context, &run->problem, &run->result, run->occupations));
  *seconds = fs_seconds() - start;
  return check ? fermisolve_validate(&run->problem, 0, &run->result, check) : 0;
}

int fs_bench_meshes(fs_bench *bench) {
  const int64_t side = bench->quick ? 6 : 32;
  const int64_t length = side * side * side * BANDS;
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
    run.problem.smearing = method;
    snprintf(name, sizeof name, "one core, %s", fermisolve_smearing_name(method));
    error = fs_measure(bench, name, NULL, 8.0 * (double)length, 1, solve_mesh, &run);
#ifdef FS_BENCH_GPU
    if (!error && bench->gpu) error = fs_measure_meshes_on_gpu(bench, &run.problem, run.result.mu, name);
#endif
  }
  fermisolve_close(run.context);
  free(levels);
  return error;
}
