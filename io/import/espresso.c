/* Quantum ESPRESSO's data-file-schema.xml. It is in hartrees and bohrs, but for <two_chem>, which is in
 * rydbergs. */
#include "io/import/espresso.h"
#include "io/import/xml.h"
#include "io/units.h"
#include <strings.h>

#define BANDS "output/band_structure/"
#define TWO_CHEM "output/two_chem/"
#define STRUCTURE "output/atomic_structure/"

enum {
  NELEC,
  FERMI,
  TWO_FERMI,
  MOMENT,
  CHARGE,
  FCP_CHARGE,
  ENERGY,
  ENTROPY_TERM,
  EXIT_STATUS,
  COND_BANDS,
  COND_WIDTH,
  COND_ELECTRONS,
  COND_FERMI,
  SYMMETRIES,
  COLLINEAR_MAGNETISM,
  A1,
  A2,
  A3,
  LSDA,
  NONCOLIN,
  TWOCHEM,
  NO_INVERSION,
  MAGNETIZED,
  SCF_CONVERGED,
  IONS_CONVERGED, /* truths */
  KIND,
  SMEARING,
  INPUT_SMEARING,
  CALCULATION,
  CREATOR,
  MESH,
  INPUT_MESH, /* words */
  SYMMETRY,
  ATOM,
  ROTATION,
  KPOINT,
  EIGENVALUES,
  OCCUPATIONS,
  ITEMS
};
static const char *const paths[ITEMS] = {
    [NELEC] = BANDS "nelec",
    [FERMI] = BANDS "fermi_energy",
    [TWO_FERMI] = BANDS "two_fermi_energies",
    [MOMENT] = "input/bands/tot_magnetization",
    [CHARGE] = "input/bands/tot_charge",
    [FCP_CHARGE] = "output/FCP_tot_charge",
    [ENERGY] = "output/total_energy/etot",
    [ENTROPY_TERM] = "output/total_energy/demet",
    [EXIT_STATUS] = "exit_status",
    [COND_BANDS] = TWO_CHEM "nbnd_cond",
    [COND_WIDTH] = TWO_CHEM "degauss_cond",
    [COND_ELECTRONS] = TWO_CHEM "nelec_cond",
    [COND_FERMI] = TWO_CHEM "ef_cond",
    [A1] = STRUCTURE "cell/a1",
    [A2] = STRUCTURE "cell/a2",
    [A3] = STRUCTURE "cell/a3",
    [LSDA] = BANDS "lsda",
    [NONCOLIN] = BANDS "noncolin",
    [TWOCHEM] = TWO_CHEM "twochem",
    [SCF_CONVERGED] = "output/convergence_info/scf_conv/convergence_achieved",
    [IONS_CONVERGED] = "output/convergence_info/opt_conv/convergence_achieved",
    [KIND] = BANDS "occupations_kind",
    [SMEARING] = BANDS "smearing",
    [INPUT_SMEARING] = "input/bands/smearing",
    [CALCULATION] = "input/control_variables/calculation",
    [CREATOR] = "general_info/creator",
    [MESH] = BANDS "starting_k_points/monkhorst_pack",
    [INPUT_MESH] = "input/k_points_IBZ/monkhorst_pack",
    [SYMMETRIES] = "output/symmetries/nsym",
    [COLLINEAR_MAGNETISM] = "output/symmetries/colin_mag",
    [NO_INVERSION] = "input/symmetry_flags/noinv",
    [MAGNETIZED] = "output/magnetization/do_magnetization",
    [SYMMETRY] = "output/symmetries/symmetry/info",
    [ROTATION] = "output/symmetries/symmetry/rotation",
    [ATOM] = STRUCTURE "atomic_positions/atom",
    [KPOINT] = BANDS "ks_energies/k_point",
    [EIGENVALUES] = BANDS "ks_energies/eigenvalues",
    [OCCUPATIONS] = BANDS "ks_energies/occupations"};

typedef struct {
  fs_native *run;
  double values[ITEMS][3], alat;
  char words[ITEMS][48], version[32];
  bool seen[ITEMS];
  int64_t per_kpoint;
  fs_strings labels; /* of the species */
  bool reversed;     /* whether the symmetry being read includes time reversal */
} state;

void fs_set_espresso_smearing(fs_native *run, const char *name) {
  static const struct {
    const char *names;
    int smearing;
  } known[] = {{" fd f-d fermi-dirac ", FERMISOLVE_FERMI_DIRAC},
               {" gaussian gauss ", FERMISOLVE_GAUSSIAN},
               {" mp m-p methfessel-paxton ", FERMISOLVE_METHFESSEL_PAXTON},
               {" mv m-v cold marzari-vanderbilt ", FERMISOLVE_COLD}};
  char word[64];
  snprintf(word, sizeof word, " %s ", name);
  snprintf(run->method, sizeof run->method, "smearing = '%s'", name);
  run->smearing = FS_FOREIGN;
  for (int i = 0; i < FS_COUNT_OF(known); i++)
    if (strcasestr(known[i].names, word)) run->smearing = known[i].smearing;
}

void fs_reduce_kpoints(fs_native *run, double alat) {
  if (!(alat > 0 && run->volume > 0)) run->kpoints.count = 0;
  for (int64_t i = 0; i + 2 < run->kpoints.count; i += 3) {
    double *k = run->kpoints.values + i;
    double x = k[0];
    double y = k[1];
    double z = k[2];
    for (ptrdiff_t axis = 0; axis < 3; axis++)
      k[axis] = (x * run->cell[3 * axis] + y * run->cell[3 * axis + 1] + z * run->cell[3 * axis + 2]) / alat;
  }
}

static int number_attribute(const char **attributes, const char *name, double *value) {
  const char *text = fs_xml_attribute(attributes, name);
  return text ? fs_line_numbers(text, value, 1) : fs_refuse("the attribute %s is missing", name);
}

/* Unlike labels make unlike atoms, as Fe1 and Fe2 do in an antiferromagnet. */
static int take_label(state *s, const char *label) {
  int64_t kind = 0;
  while (kind < s->labels.count && strcmp(s->labels.items[kind], label) != 0) kind++;
  if (kind == s->labels.count) FS_TRY(fs_strings_add(&s->labels, label));
  fs_add_atoms(s->run, label, 1);
  return fs_list_append(&s->run->kinds, (double)kind);
}

static int on_open(void *context, const char *path, const char **attributes, int *wanted) {
  state *s = context;
  const char *label = fs_path_after(path, paths[ATOM]);
  const char *version = fs_xml_attribute(attributes, "VERSION");
  double weight;
  if (label && *label == '[') {
    *wanted = ATOM;
    return take_label(s, label + 1);
  }
  if (strcmp(path, "output/atomic_structure") == 0) number_attribute(attributes, "alat", &s->alat);
  const char *reversed = fs_xml_attribute(attributes, "time_reversal");
  if (fs_path_after(path, paths[SYMMETRY])) s->reversed = reversed && strcmp(reversed, "true") == 0;
  *wanted = fs_xml_look_up(paths, ITEMS, path);
  for (int axis = 0; (*wanted == MESH || *wanted == INPUT_MESH) && axis < 3; axis++) {
    fs_native_mesh *mesh = &s->run->mesh;
    number_attribute(attributes, (char[]){'n', 'k', (char)('1' + axis), 0}, &mesh->divisions[axis]);
  }
  if (*wanted == CREATOR && version) snprintf(s->version, sizeof s->version, "%s", version);
  if (*wanted == SMEARING || *wanted == INPUT_SMEARING)
    return number_attribute(attributes, "degauss", s->values[*wanted]);
  if (*wanted != KPOINT) return 0;
  FS_TRY(number_attribute(attributes, "weight", &weight));
  return fs_list_append(&s->run->weights, weight);
}

static int on_text(void *context, int wanted, char *text) {
  state *s = context;
  fs_native *run = s->run;
  s->seen[wanted] = true;
  if (wanted == KPOINT) return fs_xml_numbers(text, &run->kpoints);
  if (wanted == ATOM) {
    if (fs_xml_numbers(text, &run->positions)) run->positions.count = 0; /* the run is of use without them */
    return 0;
  }
  if (wanted == ROTATION) {
    double matrix[9];
    if ((double)run->mesh.rotations.count >= 9 * s->values[SYMMETRIES][0] || fs_line_numbers(text, matrix, 9))
      return 0;
    for (int i = 0; i < 9; i++)
      FS_TRY(fs_list_append(&run->mesh.rotations,
                            s->reversed && s->values[COLLINEAR_MAGNETISM][0] != 2 ? -matrix[i] : matrix[i]));
    return 0;
  }
  if (wanted == OCCUPATIONS) {
    if (fs_xml_numbers(text, &run->occupations))
      run->occupations.count = 0; /* the run is of use without them */
    return 0;
  }
  if (wanted == EIGENVALUES) {
    FS_TRY(fs_xml_numbers(text, &run->levels));
    if (run->weights.count == 1) s->per_kpoint = run->levels.count;
    return run->levels.count == run->weights.count * s->per_kpoint
               ? 0
               : fs_refuse("the k-points differ in their number of bands");
  }
  if (wanted >= KIND) {
    snprintf(s->words[wanted], sizeof *s->words, "%s", text);
    return 0;
  }
  if (wanted >= LSDA) {
    s->values[wanted][0] = strcmp(text, "true") == 0 || strcmp(text, "1") == 0;
    return 0;
  }
  if (wanted == NELEC) return fs_line_numbers(text, s->values[NELEC], 1);
  for (int i = fs_scan_numbers(&(const char *){text}, s->values[wanted], 3); i < 3; i++)
    s->values[wanted][i] = FS_NAN;
  return 0;
}

/* Up to 6.4.1, and in the release tagged 6.5MaX, degauss is in rydbergs. Builds from between two releases
 * carry the earlier one's number. */
static int set_smearing(const state *s, fs_native *run) {
  const int item = s->seen[SMEARING] ? SMEARING : INPUT_SMEARING;
  char *minor;
  long major = strtol(s->version, &minor, 10);
  bool rydbergs = major == 5 || (major == 6 && *minor == '.' && strtol(minor + 1, NULL, 10) < 5) ||
                  strcasecmp(s->version, "6.5MaX") == 0;
  snprintf(run->method, sizeof run->method, "occupations = '%s'", s->words[KIND]);
  if (strcmp(s->words[KIND], "fixed") == 0 || strcmp(s->words[KIND], "from_input") == 0)
    run->smearing = FS_FIXED;
  const char *kind = fs_path_after(s->words[KIND], "tetrahedra");
  if (kind) run->smearing = *kind ? FERMISOLVE_TETRAHEDRA_LINEAR : FERMISOLVE_TETRAHEDRA;
  if (kind && strstr(kind, "opt")) run->smearing = FERMISOLVE_TETRAHEDRA_OPTIMIZED;
  run->width_unused = kind;
  run->mesh.diagonal = kind && !*kind ? 2 : 0; /* its first method always takes +-+ */
  run->mesh.share_within = kind && *kind ? 1e-6 * FS_HARTREE_EV / 2 : 0;
  run->mesh.time_reversal =
      s->values[NO_INVERSION][0] == 0 && !(run->spinors == 2 && s->values[MAGNETIZED][0] != 0);
  if (strcmp(s->words[KIND], "smearing") != 0 || !s->seen[item]) return 0;
  fs_set_espresso_smearing(run, s->words[item]);
  run->width = s->values[item][0] * FS_HARTREE_EV / (rydbergs ? 2 : 1);
  if (major != 6) return 0;
  return fs_list_append(&run->other_widths, rydbergs ? 2 * run->width : run->width / 2);
}

static int set_split(const state *s, fs_native *run) {
  /* Some versions write their "not set" value, -1 or -10000, as tot_magnetization. */
  if (run->spins == 2 && s->seen[MOMENT] &&
      (s->seen[TWO_FERMI] || (run->smearing == FS_FIXED && s->values[MOMENT][0] >= 0))) {
    run->split = FS_FIXED_MOMENT;
    run->moment = s->values[MOMENT][0];
    for (int spin = 0; spin < 2; spin++)
      run->fermi[spin] = s->seen[TWO_FERMI] ? s->values[TWO_FERMI][spin] * FS_HARTREE_EV : FS_NAN;
  }
  run->moment_unstated = !run->split && (s->seen[TWO_FERMI] || run->smearing == FS_FIXED);
  if (s->values[TWOCHEM][0] == 0) return 0;
  if (run->split) return fs_refuse("it has both a fixed moment and two chemical potentials");
  double conduction = s->values[COND_BANDS][0];
  if (conduction == 0)
    conduction = (double)run->bands - floor(round(run->electrons) * (double)run->spinors / 2);
  run->split = FS_QUASI_FERMI;
  run->valence_bands =
      conduction >= 1 && conduction < (double)run->bands ? run->bands - (int64_t)conduction : 0;
  run->excited = s->values[COND_ELECTRONS][0];
  run->holes = run->excited;
  run->conduction_width = s->values[COND_WIDTH][0] * FS_HARTREE_EV / 2;
  if (s->seen[COND_FERMI]) run->fermi[1] = s->values[COND_FERMI][0] * FS_HARTREE_EV / 2;
  return 0;
}

/* A run that is not self-consistent has no energy, and reports that it did not converge. */
static void describe_outcome(const state *s, fs_native *run) {
  const char *calculation = s->words[CALCULATION];
  run->on_mesh = s->seen[MESH] || s->seen[INPUT_MESH];
  if (strcmp(calculation, "bands") == 0 && !run->on_mesh) run->path_sign = "calculation = 'bands'";
  if (strcmp(calculation, "bands") == 0) {
    run->fermi[0] = FS_NAN;
    run->fermi[1] = FS_NAN;
    run->occupations.count = 0;
  }
  if (strcmp(calculation, "bands") == 0 || strcmp(calculation, "nscf") == 0) return;
  if (s->seen[ENERGY])
    fs_set_total_energy(run, s->values[ENERGY][0] * FS_HARTREE_EV,
                        s->values[ENTROPY_TERM][0] * FS_HARTREE_EV);
  if (s->seen[SCF_CONVERGED]) run->converged = s->values[SCF_CONVERGED][0];
  if (strstr(calculation, "relax") && s->seen[IONS_CONVERGED] && s->values[IONS_CONVERGED][0] == 0)
    run->converged = 0;
  if (s->values[EXIT_STATUS][0] == 2 || (s->values[EXIT_STATUS][0] == 3 && strstr(calculation, "relax")))
    run->converged = 0;
}

static int read_espresso(fs_reading *reading) {
  fs_native *run = &reading->run;
  state s = {.run = run};
  const int error = fs_read_xml(&reading->source, &(fs_xml_reader){.open = on_open, .text = on_text}, &s);
  fs_strings_free(&s.labels);
  FS_TRY(error);
  if (!run->levels.count || !s.seen[NELEC]) return fs_refuse("it holds no band structure");
  run->spins = s.values[LSDA][0] != 0 ? 2 : 1;
  run->spinors = s.values[NONCOLIN][0] != 0 ? 2 : 1;
  run->bands = s.per_kpoint / run->spins;
  if (run->levels.count != run->spins * run->weights.count * run->bands)
    return fs_refuse("its eigenvalues do not divide into spins and k-points");
  for (int64_t i = 0; i < run->levels.count; i++) run->levels.values[i] *= FS_HARTREE_EV;
  FS_TRY(fs_put_spins_first(run));
  run->electrons = s.values[NELEC][0];
  /* At constant potential the charge changes during the run. */
  fs_set_neutral_count(run, run->electrons + s.values[s.seen[FCP_CHARGE] ? FCP_CHARGE : CHARGE][0], 0);
  double cell[9];
  memcpy(cell, &s.values[A1], sizeof cell);
  if (s.seen[A3]) fs_set_cell(run, cell, FS_BOHR_ANGSTROM);
  fs_reduce_positions(&run->positions, cell);
  run->magnetic = s.values[MAGNETIZED][0] != 0;
  fs_reduce_kpoints(run, s.alat * FS_BOHR_ANGSTROM);
  FS_TRY(set_smearing(&s, run));
  if (s.seen[FERMI]) run->fermi[0] = s.values[FERMI][0] * FS_HARTREE_EV;
  FS_TRY(set_split(&s, run));
  describe_outcome(&s, run);
  return fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "<qes:espresso", 1024) ||
         fs_source_begins_with(source, "<espresso", 1024);
}

const fs_format fs_espresso_format = {.name = "Quantum ESPRESSO's XML",
                                      .program = "Quantum ESPRESSO",
                                      .usual = "data-file-schema",
                                      .recognises = recognises,
                                      .read = read_espresso};
