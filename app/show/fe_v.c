/* The electronic free energies that phonopy-qha takes: a row for each temperature, and a column for each
 * volume. */
#include "app/show/layouts.h"
#include "io/units.h"

enum { TEMPERATURE, FREE_ENERGY, VOLUME, TOTAL_ENERGY, ARRAYS };

typedef struct {
  int64_t systems, temperatures, cold;
  double *of[ARRAYS];
  fs_strings names;
  char *smearing, *unit;
} study;

/* A run with two Fermi levels is two systems, whose free energies add. */
static bool continues_run(const study *s, int64_t system) {
  const char *part = system > 0 && system < s->names.count ? strrchr(s->names.items[system], '(') : NULL;
  return part && (strcmp(part, "(down)") == 0 || strcmp(part, "(conduction)") == 0);
}

static int read_study(hid_t report, const int64_t shape[3], study *s) {
  static const char *const paths[ARRAYS] = {"sweep/temperature", "free_energy", "volume", "total_energy"};
  if (!fs_hdf5_has(report, paths[TEMPERATURE]) || shape[2] != 1)
    return fs_refuse(
        "--fe-v needs a sweep over temperature alone, such as sweep.temperature = linspace(0, 1000, 101)");
  for (int i = 0; i < ARRAYS; i++) {
    fs_dataset dataset;
    if (!fs_hdf5_has(report, paths[i]))
      return fs_refuse("--fe-v needs each run's %s; import files that hold it, such as vasprun.xml",
                       paths[i]);
    FS_TRY(fs_dataset_load(&dataset, report, paths[i], &s->of[i]));
    if (dataset.count != (i == TEMPERATURE ? 1 : s->systems) * (i <= FREE_ENERGY ? s->temperatures : 1))
      return fs_refuse("%s does not match status in shape", paths[i]);
  }
  if (fs_hdf5_has(report, "names")) FS_TRY(fs_hdf5_read_strings(report, "names", &s->names));
  FS_TRY(fs_hdf5_text_attribute(report, "/", "smearing", &s->smearing));
  FS_TRY(fs_hdf5_text_attribute(report, "free_energy", "unit", &s->unit));
  return 0;
}

static int check_study(study *s) {
  while (s->cold < s->temperatures && s->of[TEMPERATURE][s->cold] != 0) s->cold++;
  if (s->cold == s->temperatures)
    return fs_refuse("--fe-v subtracts the free energy at 0 K; solve again with 0 among the temperatures");
  if (s->smearing && strcmp(s->smearing, "fermi-dirac") != 0 && strncmp(s->smearing, "tetrahedra", 10) != 0)
    return fs_refuse(
        "a %.40s smearing is no physical temperature; solve again with solver.smearing = fermi-dirac",
        s->smearing);
  for (int64_t i = 0; i < s->systems * s->temperatures; i++)
    if (!isfinite(s->of[FREE_ENERGY][i] + s->of[VOLUME][i / s->temperatures] +
                  s->of[TOTAL_ENERGY][i / s->temperatures]))
      return fs_refuse("system %lld has no free energy, volume or total energy",
                       (long long)(i / s->temperatures));
  return 0;
}

/* phonopy pairs the columns with its own files by their order, and checks no volume. */
static void warn_of_order(const study *s) {
  bool rises = false;
  bool falls = false;
  for (int64_t system = 1; system < s->systems; system++) {
    if (s->of[VOLUME][system] > s->of[VOLUME][system - 1]) rises = true;
    if (s->of[VOLUME][system] < s->of[VOLUME][system - 1]) falls = true;
  }
  if (rises && falls)
    fputs("warning: the volumes are out of order, and phonopy takes the columns in the order of its own "
          "files; a "
          "folder sorts v10 before v2, so name the runs to import in order\n",
          stderr);
}

static void print_study(const study *s) {
  const double in_ev = s->unit ? fs_parse_energy_unit(s->unit) : 1;
  printf("# volume:       ");
  for (int64_t system = 0; system < s->systems; system++)
    if (!continues_run(s, system)) printf(" %17.8f", s->of[VOLUME][system]);
  printf("\n#    T(K)     Free energies\n");
  for (int64_t t = 0; t < s->temperatures; t++) {
    printf("%16.4f", s->of[TEMPERATURE][t]);
    for (int64_t system = 0; system < s->systems;) {
      double energy = s->of[TOTAL_ENERGY][system];
      do
        energy += s->of[FREE_ENERGY][system * s->temperatures + t] -
                  s->of[FREE_ENERGY][system * s->temperatures + s->cold];
      while (++system < s->systems && continues_run(s, system));
      printf(" %17.8f", energy * in_ev);
    }
    putchar('\n');
  }
}

int fs_print_fe_v(hid_t report, const int64_t shape[3]) {
  study s = {shape[0], shape[1]};
  int error = read_study(report, shape, &s);
  if (!error) error = check_study(&s);
  if (!error) warn_of_order(&s);
  if (!error) print_study(&s);
  for (int i = 0; i < ARRAYS; i++) free(s.of[i]);
  fs_strings_free(&s.names);
  free(s.smearing);
  free(s.unit);
  return error;
}
