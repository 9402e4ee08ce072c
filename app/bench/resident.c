/* Workloads whose levels are already on the GPU, timed with events around fermisolve_solve_device. */
#include "app/bench/baselines.h"
#include "app/bench/device.h"
#include "app/bench/spectra.h"

#define READ_ONCE "ceiling: resident levels read once"
#define READ_FRAMES "ceiling: resident frames read once"
#define READ_GRID "ceiling: the grid's levels read once"
#define NO_GUESS "resident, no guess"

typedef struct {
  fs_bench *bench;
  fermisolve_context *context;
  cudaEvent_t start, stop;
  double *levels, *guesses; /* on the device, as are the results; weights follow the levels */
  double *occupations;      /* or NULL */
  fermisolve_result *results;
  fs_recipe recipe;
  int64_t period;
  fermisolve_problem problem;
  bool only_read;
} stage;

/* A system whose levels repeat is checked as one period with more weight, which the reference can afford. */
static int check_system(const stage *s, int64_t index, fermisolve_validation *check) {
  fermisolve_problem one = s->problem;
  fermisolve_result result;
  double *host = fs_allocate(2 * s->period, sizeof *host);
  if (!host) return fs_out_of_memory("validation");
  int error = fs_device_copy(host, s->levels + index * one.length, s->period * 8);
  if (!error && one.weights)
    error = fs_device_copy(host + s->period, one.weights + (one.shared_weights ? 0 : index * one.length),
                           s->period * 8);
  if (!error) error = fs_device_copy(&result, s->results + index, sizeof result);
  one.systems = 1;
  one.weight = (double)one.length / (double)s->period;
  one.length = s->period;
  one.levels = host;
  one.weights = one.weights ? host + s->period : NULL;
  one.guess.data = NULL;
  if (!error) error = fermisolve_validate(&one, 0, &result, check);
  free(host);
  return error;
}

static int time_kernel(void *context, double *seconds, fermisolve_validation *check) {
  const stage *s = context;
  float milliseconds;
  /* The first launch keeps the GPU busy while the host queues the timed one. */
  for (int timed = 0; timed < 2; timed++) {
    if (timed) FS_CUDA(cudaEventRecord(s->start, NULL));
    if (s->only_read)
      FS_CUDA(fs_launch_read_once(s->levels, s->recipe.systems * s->recipe.levels, &s->results->mu, NULL));
    else
      FS_TRY(fermisolve_solve_device(s->context, &s->problem, s->results, s->occupations, NULL));
  }
  FS_CUDA(cudaEventRecord(s->stop, NULL));
  FS_CUDA(cudaEventSynchronize(s->stop));
  FS_CUDA(cudaEventElapsedTime(&milliseconds, s->start, s->stop));
  *seconds = 1e-3 * milliseconds;
  return check && !s->only_read ? check_system(s, s->problem.systems - 1, check) : 0;
}

static int measure(stage *s, const char *name, const char *baseline) {
  double bytes = (double)(s->recipe.systems * s->recipe.levels) *
                 (s->problem.weights && !s->problem.shared_weights ? 16 : 8);
  return fs_measure(s->bench, name, baseline, bytes, (double)s->recipe.systems, time_kernel, s);
}

static int set_up(stage *s, int64_t systems, int64_t length, int64_t period, int arrangement, bool weights) {
  s->recipe = FS_STANDARD_RECIPE(systems);
  s->recipe.levels = length;
  s->recipe.arrangement = arrangement;
  s->period = period;
  s->problem = fs_standard_problem(s->levels, systems);
  s->problem.length = length;
  s->problem.electrons.value = (double)length / 2;
  s->problem.weights = weights ? s->levels + systems * length : NULL;
  return FS_CUDA_CODE(fs_launch_fill(&s->recipe, period, s->levels, (double *)s->problem.weights));
}

/* Sets up standard systems, and measures the ceiling. */
static int measure_one_read(stage *s, int64_t systems, const char *name) {
  FS_TRY(set_up(s, systems, FS_STANDARD_LEVELS, FS_STANDARD_LEVELS, FS_SHUFFLED, false));
  s->only_read = true;
  const int error =
      fs_measure_ceiling(s->bench, name, 8.0 * (double)(systems * FS_STANDARD_LEVELS), time_kernel, s);
  s->only_read = false;
  return error;
}

/* Each guess is its system's last answer, moved by up to that much. */
static int make_guesses(stage *s, double most_off) {
  const int64_t systems = s->problem.systems;
  fermisolve_result *results = fs_allocate(systems, sizeof *results);
  double *guesses = fs_allocate(systems, sizeof *guesses);
  int error = results && guesses ? fs_device_copy(results, s->results, systems * (int64_t)sizeof *results)
                                 : fs_out_of_memory("guesses");
  for (int64_t i = 0; i < systems && !error; i++)
    guesses[i] = results[i].mu + most_off * (2 * fs_random(2, 0, i) - 1);
  if (!error) error = fs_device_copy(s->guesses, guesses, systems * 8);
  s->problem.guess = (fermisolve_values){.data = s->guesses, .stride = 1};
  free(results);
  free(guesses);
  return error;
}

/* Beside the plain solve. The occupations go where weights would. */
static int run_extras(stage *s) {
  s->problem.properties = true;
  FS_TRY(measure(s, "resident, with properties", NO_GUESS));
  s->problem.properties = false;
  s->occupations = s->levels + s->recipe.systems * s->recipe.levels;
  const int error = measure(s, "resident, with occupations", NO_GUESS);
  s->occupations = NULL;
  return error;
}

static int run_standard(stage *s, int64_t systems) {
  static const struct {
    const char *name;
    int smearing, order;
  } smearings[] = {{"resident, gaussian", FERMISOLVE_GAUSSIAN, 1},
                   {"resident, methfessel-paxton 1", FERMISOLVE_METHFESSEL_PAXTON, 1},
                   {"resident, methfessel-paxton 8", FERMISOLVE_METHFESSEL_PAXTON, 8},
                   {"resident, cold", FERMISOLVE_COLD, 1}};
  static const char *const weighted[] = {"resident, shared weights, shuffled",
                                         "resident, shared weights, sorted",
                                         "resident, shared weights, band by band"};
  FS_TRY(measure_one_read(s, systems, READ_ONCE));
  FS_TRY(measure(s, NO_GUESS, READ_ONCE));
  FS_TRY(make_guesses(s, 1e-6));
  FS_TRY(measure(s, "resident, guess within 1e-6", READ_ONCE));
  s->problem.guess = (fermisolve_values){.value = NAN};
  FS_TRY(run_extras(s));
  for (int i = 0; i < FS_COUNT_OF(smearings); i++) {
    s->problem.smearing = smearings[i].smearing;
    s->problem.order = smearings[i].order;
    FS_TRY(measure(s, smearings[i].name, NO_GUESS));
  }
  for (int arrangement = 0; arrangement < FS_COUNT_OF(weighted); arrangement++) {
    FS_TRY(set_up(s, systems, FS_STANDARD_LEVELS, FS_STANDARD_LEVELS, arrangement, true));
    s->problem.shared_weights = true;
    FS_TRY(measure(s, weighted[arrangement], NO_GUESS));
  }
  FS_TRY(set_up(s, systems, FS_STANDARD_LEVELS, FS_STANDARD_LEVELS, FS_SHUFFLED, false));
  s->recipe.gap = 1;
  FS_CUDA(fs_launch_fill(&s->recipe, s->period, s->levels, NULL));
  return measure(s, "resident, insulators with a gap of 40 kT", NO_GUESS);
}

static int run_synthetic(stage *s, int64_t standard) {
  int64_t shrink = s->bench->quick ? 100 : 1;
  FS_TRY(run_standard(s, standard));
  FS_TRY(set_up(s, 10 * standard, FS_STANDARD_LEVELS / 10, FS_STANDARD_LEVELS / 10, FS_SHUFFLED, false));
  FS_TRY(measure(s, "resident, systems of 6,400 levels", READ_ONCE));
  FS_TRY(set_up(s, 1000000 / shrink, 256, 256, FS_SHUFFLED, true));
  FS_TRY(measure(s, "resident, weighted systems of 256 levels", READ_ONCE));
  FS_TRY(set_up(s, 1, 100000000 / shrink, 62500, FS_SHUFFLED, false));
  return measure(s, "resident, one long system", READ_ONCE);
}

/* The standard levels at kT from 0.001 to 0.1, so that a cliff between two rows would show. */
static int run_grid_line(stage *s, int smearing, bool guessed) {
  static const double widths[] = {0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1};
  s->problem.smearing = smearing;
  for (int i = 0; i < FS_COUNT_OF(widths); i++) {
    s->problem.kT.value = widths[i];
    s->problem.guess = (fermisolve_values){.value = NAN};
    if (guessed) {
      FS_TRY(fermisolve_solve_device(s->context, &s->problem, s->results, NULL, NULL));
      FS_CUDA(cudaStreamSynchronize(NULL));
      FS_TRY(make_guesses(s, 1e-6));
    }
    char name[80];
    snprintf(name, sizeof name, "grid, %lld levels, %s, kT %g%s", (long long)s->problem.length,
             fermisolve_smearing_name(smearing), widths[i], guessed ? ", guess" : "");
    FS_TRY(measure(s, name, READ_GRID));
  }
  return 0;
}

static int run_grid(stage *s, int64_t standard) {
  static const int smearings[] = {FERMISOLVE_FERMI_DIRAC, FERMISOLVE_GAUSSIAN, FERMISOLVE_COLD,
                                  FERMISOLVE_METHFESSEL_PAXTON};
  static const int64_t lengths[] = {FS_STANDARD_LEVELS, 4000, 500};
  FS_TRY(measure_one_read(s, standard, READ_GRID));
  for (int i = 0; i < FS_COUNT_OF(lengths); i++) {
    FS_TRY(set_up(s, standard * FS_STANDARD_LEVELS / lengths[i], lengths[i], lengths[i], FS_SHUFFLED, false));
    for (int j = 0; j < FS_COUNT_OF(smearings); j++) {
      FS_TRY(run_grid_line(s, smearings[j], false));
      FS_TRY(run_grid_line(s, smearings[j], true));
    }
  }
  fs_summarise(s->bench, READ_GRID);
  return 0;
}

/* The spectrum and its weights go after the frames. */
static int measure_spectrum(stage *s, int64_t room, const fs_spectrum *spectrum) {
  int64_t length = s->period = spectrum->problem.length;
  s->problem = spectrum->problem;
  s->problem.systems = room / length;
  s->problem.levels = s->levels;
  s->problem.weights = s->levels + room + length;
  FS_TRY(fs_device_copy(s->levels + room, spectrum->problem.levels, 2 * length * 8));
  FS_CUDA(fs_launch_fill_frames(s->levels + room, length, s->problem.systems, s->levels));
  FS_TRY(fs_measure_trajectory(s->bench, "gpu", spectrum->name, READ_FRAMES, &s->problem, time_kernel, s));

  char plain[80];
  char guessed[96];
  snprintf(plain, sizeof plain, "gpu, %s, %lld levels", spectrum->name, (long long)length);
  snprintf(guessed, sizeof guessed, "gpu, %s, guess within 1e-4", spectrum->name);
  s->problem.properties = false;
  FS_TRY(make_guesses(s, 1e-4));
  const double systems = (double)s->problem.systems;
  return fs_measure(s->bench, guessed, plain, 8.0 * systems * (double)length, systems, time_kernel, s);
}

static int run_trajectories(stage *s, int64_t standard) {
  int error = measure_one_read(s, standard, READ_FRAMES);
  for (int number = 0; number < FS_SPECTRA && !error; number++) {
    fs_spectrum spectrum;
    error = fs_make_spectrum(s->bench, number, &spectrum);
    if (!error) error = measure_spectrum(s, standard * FS_STANDARD_LEVELS, &spectrum);
    free((void *)spectrum.problem.levels);
  }
  if (!error) fs_summarise(s->bench, READ_FRAMES);
  return error;
}

static int open_stage(stage *s, int64_t standard) {
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_GPU, 0, 1, &s->context));
  FS_CUDA(cudaEventCreate(&s->start));
  FS_CUDA(cudaEventCreate(&s->stop));
  FS_TRY(fs_device_allocate(&s->levels, 2 * standard * FS_STANDARD_LEVELS * 8));
  const int64_t most_systems = standard * FS_STANDARD_LEVELS / FS_SHORTEST_SPECTRUM;
  FS_TRY(fs_device_allocate(&s->guesses, most_systems * 8));
  return fs_device_allocate(&s->results, most_systems * (int64_t)sizeof *s->results);
}

/* `run` gets the number of standard systems that there is room for. */
static int run_on_stage(fs_bench *bench, int (*run)(stage *, int64_t)) {
  stage s = {.bench = bench};
  int64_t standard = bench->quick ? 84 : 8448;
  int error = open_stage(&s, standard);
  if (!error) error = run(&s, standard);
  cudaFree(s.levels);
  cudaFree(s.guesses);
  cudaFree(s.results);
  if (s.start) cudaEventDestroy(s.start);
  if (s.stop) cudaEventDestroy(s.stop);
  fermisolve_close(s.context);
  return error;
}

int fs_bench_gpu_trajectories(fs_bench *bench) {
  return run_on_stage(bench, run_trajectories);
}

int fs_bench_grid(fs_bench *bench) {
  return run_on_stage(bench, run_grid);
}

int fs_bench_resident(fs_bench *bench) {
  return run_on_stage(bench, run_synthetic);
}
