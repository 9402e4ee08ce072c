/* The tetrahedron methods on levels that are already on the GPU. */
#include "app/bench/bench.h"
#include "app/bench/device.h"

typedef struct {
  fermisolve_context *context;
  fermisolve_problem problem;
  double *levels, *occupations; /* on the device, as are the results */
  fermisolve_result *results;
  double right_mu;
} resident_meshes;

static int solve_meshes(void *context, double *seconds, fermisolve_validation *check) {
  const resident_meshes *run = context;
  fermisolve_result last = {0};
  const double start = fs_seconds();
  FS_TRY(fermisolve_solve_device(run->context, &run->problem, run->results, run->occupations,
                                 cudaStreamPerThread));
  FS_TRY(fs_device_copy(&last, run->results + run->problem.systems - 1, sizeof last));
  *seconds = fs_seconds() - start;
  if (!check) return 0;
  check->checked++;
  if (fabs(last.mu - run->right_mu) < 1e-10) return 0;
  return fs_fail(FERMISOLVE_ERROR_VALIDATION, "mu is %.17g, and on one core %.17g", last.mu, run->right_mu);
}

static int upload(resident_meshes *run, const void *levels) {
  const int64_t systems = run->problem.systems;
  const int64_t length = run->problem.length;
  FS_TRY(fs_device_allocate(&run->levels, systems * length * 8));
  FS_TRY(fs_device_allocate(&run->occupations, systems * length * 8));
  FS_TRY(fs_device_allocate(&run->results, systems * (int64_t)sizeof *run->results));
  for (int64_t s = 0; s < systems; s++)
    FS_TRY(fs_device_copy(run->levels + s * length, s ? run->levels : levels, length * 8));
  run->problem.levels = run->levels;
  return 0;
}

int fs_measure_meshes_on_gpu(fs_bench *bench, const fermisolve_problem *one, double mu,
                             const char *baseline) {
  resident_meshes run = {.problem = *one, .right_mu = mu};
  run.problem.systems = bench->quick ? 2 : 1056;
  const double systems = (double)run.problem.systems;
  char name[80];
  snprintf(name, sizeof name, "gpu, resident, %s", fermisolve_smearing_name(one->smearing));
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_GPU, 0, 1, &run.context));
  int error = upload(&run, one->levels);
  if (!error)
    error = fs_measure(bench, name, baseline, 8 * systems * (double)one->length, systems, solve_meshes, &run);
  cudaFree(run.levels);
  cudaFree(run.occupations);
  cudaFree(run.results);
  fermisolve_close(run.context);
  return error;
}
