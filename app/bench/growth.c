/* Annealed defects over a ternary's region of stability. */
#include "app/bench/bench.h"
#include <unistd.h>

static const char defects[] = "name,charge,energy,sites,degeneracy,site,Sr,Ti,O,Nb\n"
                              "v_O,2,-0.5,3,1,O,,,-1,\n"
                              "v_O,1,0.5,3,2,O,,,-1,\n"
                              "v_O,0,1.55,3,1,O,,,-1,\n"
                              "v_Sr,-2,3.9,1,1,Sr,-1,,,\n"
                              "v_Sr,-1,3.75,1,2,Sr,-1,,,\n"
                              "v_Sr,0,3.7,1,1,Sr,-1,,,\n"
                              "v_Ti,-4,7.2,1,1,Ti,,-1,,\n"
                              "v_Ti,-3,6.9,1,2,Ti,,-1,,\n"
                              "Nb_Ti,1,-0.1,1,1,Ti,,-1,,1\n"
                              "Nb_Ti,0,0.98,1,2,Ti,,-1,,1\n";

/* The region is a triangle, so a grid of n steps has about n^2 / 2 points. */
static const char phases[] = "formula,energy\nSrTiO3,-2.4\n";

static int write_table(const char *path, const char *text) {
  FILE *file = fopen(path, "w");
  bool written = file && fputs(text, file) >= 0;
  if (file && fclose(file)) written = false;
  return written ? 0 : fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s", path);
}

static int measure(fs_bench *bench, const char *files, const char *what, const char *dopant) {
  const int steps = bench->quick ? 3 : bench->gpu ? 446 : 44;
  const int anneals = 10;
  const int points = anneals * (steps + 1) * (steps + 2) / 2;
  char name[80];
  char settings[3 * PATH_MAX];
  snprintf(name, sizeof name, "%d annealed points, %s, %s", points, what, bench->gpu ? "gpu" : "cpu");
  snprintf(settings, sizeof settings,
           "%s\n%s\npotentials.host=SrTiO3\npotentials.region=grid %d\ninput.temperature=300\n"
           "sweep.anneal_temperature=linspace(700,1600,%d)",
           files, dopant, steps, anneals);
  return fs_measure_run(bench, name, NULL, 0, points, settings);
}

int fs_bench_growth(fs_bench *bench) {
  char paths[2][PATH_MAX + 16];
  char files[2 * PATH_MAX + 80];
  snprintf(paths[0], sizeof paths[0], "%s.defects", bench->input);
  snprintf(paths[1], sizeof paths[1], "%s.phases", bench->input);
  snprintf(files, sizeof files, "defects.file=%s\npotentials.phases=%s", paths[0], paths[1]);
  int error = fs_write_semiconductor(bench);
  if (!error) error = write_table(paths[0], defects);
  if (!error) error = write_table(paths[1], phases);
  if (!error) error = measure(bench, files, "a dopant's potential", "potentials.Nb=-0.5");
  if (!error) error = measure(bench, files, "a dopant's total", "defects.elements_cm3=Nb:1e15");
  unlink(paths[0]);
  unlink(paths[1]);
  return error;
}
