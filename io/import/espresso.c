/* Quantum ESPRESSO's data-file-schema.xml. It is in hartrees and bohrs, but for <two_chem>, which is in
 * rydbergs. */
#include "common.h"
#include "io/import/xml.h"
#include "io/units.h"
#include <strings.h>

#define BANDS "espresso/output/band_structure/"
#define TWO_CHEM "espresso/output/two_chem/"
#define CELL "espresso/output/atomic_structure/cell/"

enum {
  NELEC,
  FERMI,
  TWO_FERMI,
  MOMENT,
  COND_BANDS,
  COND_WIDTH,
  COND_ELECTRONS,
  COND_FERMI,
  A1,
  A2,
  A3,
  LSDA,
  NONCOLIN,
  TWOCHEM,
  KIND,
  SMEARING,
  EIGENVALUES,
  ITEMS
};
static const char *const paths[ITEMS] = {BANDS "nelec",
                                         BANDS "fermi_energy",
                                         BANDS "two_fermi_energies",
                                         "espresso/input/bands/tot_magnetization",
                                         TWO_CHEM "nbnd_cond",
                                         TWO_CHEM "degauss_cond",
                                         TWO_CHEM "nelec_cond",
                                         TWO_CHEM "ef_cond",
                                         CELL "a1",
                                         CELL "a2",
                                         CELL "a3",
                                         BANDS "lsda",
                                         BANDS "noncolin",
                                         TWO_CHEM "twochem",
                                         BANDS "occupations_kind",
                                         BANDS "smearing",
                                         BANDS "ks_energies/eigenvalues"};

typedef struct {
  double values[ITEMS][3];
  bool seen[ITEMS];
  int reading;
  int64_t per_kpoint;
  char kind[48], smearing[48];
} state;

static int number_attribute(const char **attributes, const char *name, double *value) {
  const char *text = fs_xml_attribute(attributes, name);
  return text ? fs_parse_number(text, value) : fs_refuse("the attribute %s is missing", name);
}

static int on_open(void *context, fs_native *run, const char *path, const char **attributes, bool *wanted) {
  state *s = context;
  double weight;
  if (strcmp(path, BANDS "ks_energies/k_point") == 0) {
    FS_TRY(number_attribute(attributes, "weight", &weight));
    return fs_list_append(&run->weights, weight);
  }
  for (s->reading = 0; s->reading < ITEMS && strcmp(path, paths[s->reading]) != 0;) s->reading++;
  *wanted = s->reading < ITEMS;
  return s->reading == SMEARING ? number_attribute(attributes, "degauss", s->values[SMEARING]) : 0;
}

static int on_text(void *context, fs_native *run, const char *path, char *text) {
  (void)path;
  state *s = context;
  s->seen[s->reading] = true;
  if (s->reading == EIGENVALUES) {
    FS_TRY(fs_xml_numbers(text, INT64_MAX, &run->levels));
    if (run->weights.count == 1) s->per_kpoint = run->levels.count;
    return run->levels.count == run->weights.count * s->per_kpoint
               ? 0
               : fs_refuse("the k-points differ in their number of bands");
  }
  if (s->reading >= KIND)
    snprintf(s->reading == KIND ? s->kind : s->smearing, sizeof s->kind, "%s", text);
  else if (s->reading >= LSDA)
    s->values[s->reading][0] = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
  if (s->reading >= LSDA) return 0;
  fs_list numbers = {0};
  int error = fs_xml_numbers(text, 3, &numbers);
  for (int i = 0; i < 3; i++) s->values[s->reading][i] = i < numbers.count ? numbers.values[i] : FS_NAN;
  free(numbers.values);
  return error;
}

static void set_smearing(const state *s, fs_native *run) {
  static const struct {
    const char *name;
    int smearing;
  } names[] = {{"fd", FERMISOLVE_FERMI_DIRAC},
               {"f-d", FERMISOLVE_FERMI_DIRAC},
               {"fermi-dirac", FERMISOLVE_FERMI_DIRAC},
               {"gaussian", FERMISOLVE_GAUSSIAN},
               {"gauss", FERMISOLVE_GAUSSIAN},
               {"mp", FERMISOLVE_METHFESSEL_PAXTON},
               {"m-p", FERMISOLVE_METHFESSEL_PAXTON},
               {"methfessel-paxton", FERMISOLVE_METHFESSEL_PAXTON},
               {"mv", FERMISOLVE_COLD},
               {"m-v", FERMISOLVE_COLD},
               {"cold", FERMISOLVE_COLD},
               {"marzari-vanderbilt", FERMISOLVE_COLD}};
  if (strcmp(s->kind, "smearing") != 0 || !s->seen[SMEARING]) {
    snprintf(run->foreign, sizeof run->foreign, "occupations = '%s'", s->kind);
    return;
  }
  run->width = s->values[SMEARING][0] * FS_HARTREE_EV;
  snprintf(run->foreign, sizeof run->foreign, "smearing = '%s'", s->smearing);
  for (int i = 0; i < FS_COUNT_OF(names); i++)
    if (strcasecmp(s->smearing, names[i].name) == 0) run->smearing = names[i].smearing;
}

/* The file has [k][spin][band]. */
static int reorder(fs_native *run) {
  double *levels = fs_allocate(run->levels.count, sizeof *levels);
  if (!levels) return fs_out_of_memory("levels");
  for (int64_t i = 0; i < run->levels.count; i++) {
    int64_t row = i / run->bands, spin = row % run->spins, k = row / run->spins;
    levels[(spin * run->weights.count + k) * run->bands + i % run->bands] =
        run->levels.values[i] * FS_HARTREE_EV;
  }
  free(run->levels.values);
  run->levels.values = levels;
  return 0;
}

static int finish(void *context, fs_native *run) {
  const state *s = context;
  if (!run->levels.count || !s->seen[NELEC]) return fs_refuse("it holds no band structure");
  run->spins = s->values[LSDA][0] != 0 ? 2 : 1;
  run->spinors = s->values[NONCOLIN][0] != 0 ? 2 : 1;
  run->bands = s->per_kpoint / run->spins;
  if (run->levels.count != run->spins * run->weights.count * run->bands)
    return fs_refuse("its eigenvalues do not divide into spins and k-points");
  run->electrons = s->values[NELEC][0];
  double cell[9];
  memcpy(cell, &s->values[A1], sizeof cell);
  if (s->seen[A3]) run->volume = fs_cell_volume(cell) * pow(FS_BOHR_ANGSTROM, 3);
  set_smearing(s, run);
  if (s->seen[FERMI]) run->fermi[0] = s->values[FERMI][0] * FS_HARTREE_EV;
  /* Some versions write their "not set" value, -1 or -10000, as tot_magnetization. */
  if (run->spins == 2 && s->seen[MOMENT] &&
      (s->seen[TWO_FERMI] || (isnan(run->width) && s->values[MOMENT][0] >= 0))) {
    run->split = FS_FIXED_MOMENT;
    run->moment = s->values[MOMENT][0];
    for (int spin = 0; spin < 2; spin++)
      run->fermi[spin] = s->seen[TWO_FERMI] ? s->values[TWO_FERMI][spin] * FS_HARTREE_EV : FS_NAN;
  }
  if (s->values[TWOCHEM][0] != 0) {
    double conduction = s->values[COND_BANDS][0];
    if (run->split) return fs_refuse("it has both a fixed moment and two chemical potentials");
    run->split = FS_QUASI_FERMI;
    run->valence_bands =
        conduction >= 1 && conduction < (double)run->bands ? run->bands - (int64_t)conduction : 0;
    run->excited = run->holes = s->values[COND_ELECTRONS][0];
    run->conduction_width = s->values[COND_WIDTH][0] * FS_HARTREE_EV / 2;
    if (s->seen[COND_FERMI]) run->fermi[1] = s->values[COND_FERMI][0] * FS_HARTREE_EV / 2;
  }
  return reorder(run);
}

const fs_xml_reader fs_espresso_reader = {"espresso", sizeof(state), on_open, on_text, finish};
