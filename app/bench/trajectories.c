/* Real spectra as the frames of a trajectory, on one CPU core. */
#include "app/bench/spectra.h"

#define SUM_ONCE "ceiling: summing levels on one core"

int fs_measure_trajectory(fs_bench *bench, const char *backend, const char *name, const char *ceiling,
                          fermisolve_problem *frames, fs_trial trial, void *context) {
  char plain[80];
  char with_properties[96];
  double bytes = 8.0 * (double)(frames->systems * frames->length);
  snprintf(plain, sizeof plain, "%s, %s, %lld levels", backend, name, (long long)frames->length);
  snprintf(with_properties, sizeof with_properties, "%s, %s, properties", backend, name);
  FS_TRY(fs_measure(bench, plain, ceiling, bytes, (double)frames->systems, trial, context));
  frames->properties = true;
  return fs_measure(bench, with_properties, plain, bytes, (double)frames->systems, trial, context);
}

typedef struct {
  fermisolve_context *context;
  fermisolve_problem frames;
  int64_t room;
  double *levels;
  fermisolve_result *results;
} trajectory;

static int sum_levels(void *context, double *seconds, fermisolve_validation *check) {
  (void)check;
  const trajectory *t = context;
  double start = fs_seconds();
  double sums[16] = {0};
  for (int64_t i = 0; i < t->room; i += FS_COUNT_OF(sums))
    for (int lane = 0; lane < FS_COUNT_OF(sums); lane++) sums[lane] += t->levels[i + lane];
  memcpy(t->results, sums, sizeof sums);
  *seconds = fs_seconds() - start;
  return 0;
}

static int solve_frames(void *context, double *seconds, fermisolve_validation *check) {
  const trajectory *t = context;
  double start = fs_seconds();
  FS_TRY(fermisolve_solve(t->context, &t->frames, t->results, NULL));
  *seconds = fs_seconds() - start;
  return check ? fermisolve_validate(&t->frames, 0, t->results, check) : 0;
}

static int measure_spectrum(fs_bench *bench, trajectory *t, const fs_spectrum *spectrum) {
  const double *levels = spectrum->problem.levels;
  int64_t length = spectrum->problem.length;
  t->frames = spectrum->problem;
  t->frames.systems = t->room / length;
  t->frames.levels = t->levels;
  for (int64_t i = 0; i < t->frames.systems * length; i++)
    t->levels[i] = fs_frame_level(levels[i % length], i / length, i % length);
  return fs_measure_trajectory(bench, "one core", spectrum->name, SUM_ONCE, &t->frames, solve_frames, t);
}

int fs_bench_cpu_trajectories(fs_bench *bench) {
  trajectory t = {.room = bench->quick ? 1 << 16 : 1 << 24};
  t.levels = fs_allocate(t.room, sizeof *t.levels);
  t.results = fs_allocate(t.room / FS_SHORTEST_SPECTRUM, sizeof *t.results);
  int error = t.levels && t.results ? fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &t.context)
                                    : fs_out_of_memory("levels");
  if (!error) memset(t.levels, 1, (size_t)t.room * sizeof *t.levels);
  if (!error) error = fs_measure(bench, SUM_ONCE, NULL, 8.0 * (double)t.room, 0, sum_levels, &t);
  for (int number = 0; number < FS_SPECTRA && !error; number++) {
    fs_spectrum spectrum;
    error = fs_make_spectrum(bench, number, &spectrum);
    if (!error) error = measure_spectrum(bench, &t, &spectrum);
    free((void *)spectrum.problem.levels);
  }
  if (!error) fs_summarise(bench, SUM_ONCE);
  fermisolve_close(t.context);
  free(t.levels);
  free(t.results);
  return error;
}
