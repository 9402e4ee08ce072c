/* Doping and temperature maps. */
#include "app/bench/spectra.h"
#include "app/generate.h"

enum { BINS = 3852, SIDE = 10 };

/* A density of states shaped like silicon's: 8 electrons in 12 eV of valence bands, a gap of 1.12 eV,
 * square-root edges. */
static int fill_semiconductor(hid_t file, const fs_draft *draft, void *unused) {
  (void)draft;
  (void)unused;
  static double levels[BINS];
  static double weights[BINS];
  double valence = 0;
  double electrons = 8;
  double volume = 40.05;
  for (int i = 0; i < BINS; i++) {
    const double e = -12.5 + 25.0 * i / BINS;
    levels[i] = e;
    weights[i] = sqrt(fmax(0, e < 0 ? -e * (e + 12) : (e - 1.12) * (13.12 - e)));
    if (e < 0) valence += weights[i];
  }
  for (int i = 0; i < BINS; i++) weights[i] *= electrons / valence;
  FS_TRY(fs_hdf5_write_doubles(file, "levels", BINS, levels));
  FS_TRY(fs_hdf5_write_doubles(file, "weights", BINS, weights));
  FS_TRY(fs_hdf5_write_doubles(file, "volume", 1, &volume));
  return fs_hdf5_write_doubles(file, "electrons", 1, &electrons);
}

int fs_write_semiconductor(const fs_bench *bench) {
  fs_draft draft = {0};
  FS_TRY(fs_draft_plan(&draft, bench->input));
  return fs_write_input(&draft, 1, fill_semiconductor, NULL);
}

typedef struct {
  fermisolve_context *context;
  fermisolve_problem problem;
} separate_solves;

/* Every tenth point of the map along each axis, each solved from the levels in memory. */
static int solve_separately(void *context, double *seconds, fermisolve_validation *check) {
  separate_solves *s = context;
  fermisolve_result result = {0};
  double start = fs_seconds();
  for (int t = 0; t < SIDE; t++)
    for (int x = 0; x < SIDE; x++) {
      s->problem.kT.value = 0.0086 + (0.086 - 0.0086) * t / (SIDE - 1);
      s->problem.excess.value = -20000 + 40000.0 * x / (SIDE - 1);
      FS_TRY(fermisolve_solve(s->context, &s->problem, &result, NULL));
    }
  *seconds = fs_seconds() - start;
  return check ? fermisolve_validate(&s->problem, 0, &result, check) : 0;
}

static int measure_separately(fs_bench *bench, const char *name) {
  separate_solves s = {0};
  double *levels = fs_standard_levels(bench, 1);
  s.problem = fs_standard_problem(levels, 1);
  int error = levels ? fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &s.context) : fs_out_of_memory("levels");
  if (!error) error = fs_measure(bench, name, NULL, 0, SIDE * SIDE, solve_separately, &s);
  fermisolve_close(s.context);
  free(levels);
  return error;
}

static int fill_spectrum(hid_t file, const fs_draft *draft, void *context) {
  (void)draft;
  const fermisolve_problem *problem = context;
  FS_TRY(fs_hdf5_write_doubles(file, "levels", problem->length, problem->levels));
  FS_TRY(fs_hdf5_write_doubles(file, "weights", problem->length, problem->weights));
  return fs_hdf5_write_doubles(file, "electrons", 1, &problem->electrons.value);
}

static int measure_doping_map(fs_bench *bench, int temperatures, int excesses, const char *where,
                              const char *backend) {
  char name[80];
  char settings[256];
  snprintf(name, sizeof name, "%d x %d dense-gap map, properties, %s", temperatures, excesses, where);
  snprintf(settings, sizeof settings,
           "%s output.properties=true sweep.temperature=linspace(100,1000,%d) "
           "sweep.excess=geomspace(1e-9,1e-2,%d)",
           backend, temperatures, excesses);
  return fs_measure_run(bench, name, NULL, 0, temperatures * excesses, settings);
}

static int bench_doping_maps(fs_bench *bench) {
  fs_spectrum spectrum;
  fs_draft draft = {0};
  int error = fs_make_spectrum(bench, FS_DENSE_GAP, &spectrum);
  int side = bench->quick ? 10 : 300;
  if (!error) error = fs_draft_plan(&draft, bench->input);
  if (!error) error = fs_write_input(&draft, 1, fill_spectrum, &spectrum.problem);
  free((void *)spectrum.problem.levels);
  FS_TRY(error);
  FS_TRY(measure_doping_map(bench, 50, 60, "one core", "run.backend=cpu run.threads=1"));
  return bench->gpu ? measure_doping_map(bench, side, side, "gpu", "run.backend=gpu") : 0;
}

int fs_bench_sweeps(fs_bench *bench) {
  FS_TRY(bench_doping_maps(bench));
  const char *separate = "separate solves, cpu, one thread";
  char name[80];
  char settings[256];
  int side = bench->quick ? 10 : 100;
  FS_TRY(measure_separately(bench, separate));
  FS_TRY(fs_generate(bench->input, &FS_STANDARD_RECIPE(1)));
  snprintf(name, sizeof name, "%d x %d standard map, cpu, one thread", side, side);
  snprintf(settings, sizeof settings,
           "run.backend=cpu run.threads=1 sweep.kT=linspace(0.0086,0.086,%d) "
           "sweep.excess=linspace(-20000,20000,%d)",
           side, side);
  FS_TRY(fs_measure_run(bench, name, separate, 0, side * side, settings));

  FS_TRY(fs_write_semiconductor(bench));
  if (bench->gpu) side *= 10;
  snprintf(name, sizeof name, "%d x %d semiconductor map, %s", side, side, bench->gpu ? "gpu" : "cpu");
  snprintf(settings, sizeof settings,
           "sweep.temperature=linspace(77,1000,%d) "
           "sweep.excess_cm3=geomspace(-1e20,-1e10,%d),geomspace(1e10,1e20,%d)",
           side, side / 2, side / 2);
  return fs_measure_run(bench, name, NULL, 0, side * side, settings);
}
