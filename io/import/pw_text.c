/* The text that Quantum ESPRESSO's pw.x prints. With 100 k-points or more it lists neither them nor their
 * levels, unless verbosity is 'high'. */
#include "io/import/espresso.h"
#include "io/units.h"

#define RYDBERG (FS_HARTREE_EV / 2)

enum { MOST_SPECIES = 64 };

typedef struct {
  fs_reading *reading;
  fs_native *run;
  double charge, next_charge; /* at constant potential: of this step and the next. Else NaN */
  double alat, axes[9], kpoints, bands, atoms, up, down, neutral, energy, entropy_term;
  fs_list listed; /* [k][4] */
  struct {
    char label[8];
    double valence;
  } species[MOST_SPECIES];
  int species_count;
  int64_t step, atoms_seen;
  bool in_species, crystal_coordinates, has_levels, has_filling, self_consistent, relaxes, finished;
} state;

/* The width is printed in rydbergs with four decimals. */
#define WIDTH_ROUNDING (5e-5 * RYDBERG)

static void warn_of_narrow_width(const state *s) {
  const fs_native *run = s->run;
  const bool can_be_settled = run->occupations.count || fabs(run->entropy_term) >= 1e-5;
  if (run->other_widths.count && run->width < 10 * WIDTH_ROUNDING && !can_be_settled &&
      isnan(s->reading->options->width))
    fs_warn(s->reading->warnings, s->reading->source.path,
            "it prints its width as %.4f Ry, which may be off by a tenth or more; give the width in eV with "
            "--kT, or import the run's data-file-schema.xml",
            run->width / RYDBERG);
}

/* Lists the widths that print as `printed` does, a millionth of a rydberg apart. */
static int set_width(fs_native *run, double printed) {
  run->width = printed > 0 ? printed * RYDBERG : WIDTH_ROUNDING / 2;
  for (int i = -50; i <= 50 && printed < 0.01; i++) {
    const double millionths = round(printed * 1e6) + i;
    if (millionths > 0) FS_TRY(fs_list_append(&run->other_widths, millionths / 1e6 * RYDBERG));
  }
  return 0;
}

static int offer(state *s, bool last) {
  fs_native *run = s->run;
  int64_t per_spin = run->levels.count / fs_larger(1, run->bands * run->spins);
  s->has_levels = false;
  if (!per_spin || (s->listed.count != 4 * per_spin && s->listed.count != 4 * per_spin * run->spins)) {
    if (!last) return 0;
    s->reading->source.line = 0;
    return fs_refuse("it does not print every level and k-point weight; import the run's "
                     "data-file-schema.xml, or run again with verbosity = 'high'");
  }
  run->kpoints.count = 0;
  run->weights.count = 0;
  for (int64_t i = 0; i < 4 * per_spin; i++)
    FS_TRY(fs_list_append(i % 4 < 3 ? &run->kpoints : &run->weights, s->listed.values[i]));
  fs_native placed = {.kpoints = run->kpoints};
  fs_set_cell(&placed, s->axes, 1);
  fs_reduce_kpoints(&placed, 1);
  run->kpoints = placed.kpoints;
  run->resolution = 1e-4;
  if (!isnan(s->charge + s->neutral)) {
    run->electrons = s->neutral - s->charge;
    run->count_rounding = 0;
  }
  fs_set_neutral_count(run, s->neutral, 1e-6 + 0.005 * (s->neutral == floor(s->neutral) ? 0 : s->atoms));
  fs_set_total_energy(run, s->energy * RYDBERG, s->entropy_term * RYDBERG);
  run->entropy_term = s->entropy_term * RYDBERG;
  warn_of_narrow_width(s);
  run->split = run->spins == 2 && !isnan(s->up) ? FS_FIXED_MOMENT : FS_ONE_LEVEL;
  run->moment = s->up - s->down;
  run->moment_unstated = !run->split && run->smearing == FS_FIXED;
  bool equal = true;
  for (int64_t k = 0; k < per_spin; k++) equal &= run->weights.values[k] == run->weights.values[0];
  run->path_sign = !s->self_consistent && !s->has_filling && equal ? "calculation = 'bands'" : NULL;
  return fs_offer(s->reading, s->step, last);
}

static int read_values(state *s, fs_list *list) {
  for (int64_t end = list->count + s->run->bands; list->count < end;) {
    char *line;
    double values[8];
    int count = (int)fs_smaller(8, end - list->count);
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    FS_TRY(fs_line_numbers(line, values, count));
    for (int i = 0; i < count; i++) FS_TRY(fs_list_append(list, values[i]));
  }
  return 0;
}

static int begin_levels(state *s, bool self_consistent) {
  fs_native *run = s->run;
  if (!(s->bands >= 1 && s->bands < 1e9))
    return fs_refuse("its heading lacks the number of Kohn-Sham states");
  run->levels.count = 0;
  run->occupations.count = 0;
  run->spins = 1;
  run->bands = (int64_t)s->bands;
  run->fermi[0] = FS_NAN;
  run->fermi[1] = FS_NAN;
  s->energy = FS_NAN;
  run->converged = self_consistent ? 1 : FS_NAN;
  s->entropy_term = 0;
  s->self_consistent = self_consistent;
  s->has_filling = false;
  s->has_levels = true;
  return 0;
}

static int take_kpoint_count(state *s, const char *line) {
  fs_native *run = s->run;
  char name[32] = "";
  fs_number_after(line, "k points", &s->kpoints);
  s->listed.count = 0;
  run->other_widths.count = 0;
  s->crystal_coordinates = false;
  run->smearing = strstr(line, "tetrahedron") ? FERMISOLVE_TETRAHEDRA : FS_FIXED;
  run->width_unused = run->smearing != FS_FIXED;
  snprintf(run->method, sizeof run->method, "%s",
           run->smearing == FS_FIXED ? "fixed occupations" : "tetrahedra");
  if (!strstr(line, "smearing") && !strstr(line, "broad")) return 0;
  if (sscanf(strchr(line, '=') ? strchr(line, '=') + 1 : "", "%*s %31s", name) != 1 ||
      !fs_number_after(line, "(Ry)", &run->width))
    return fs_refuse("the smearing and its width should stand here");
  fs_set_espresso_smearing(run, strstr(line, "ngauss") ? "of a version before 4.3" : name);
  return set_width(run, run->width);
}

static int take_kpoint(state *s, const char *line) {
  const char *coordinates = fs_text_after(line, "= (");
  double values[4];
  if (s->crystal_coordinates || !coordinates || !fs_number_after(line, "wk", &values[3])) return 0;
  FS_TRY(fs_line_numbers(coordinates, values, 3));
  for (int i = 0; i < 4; i++) FS_TRY(fs_list_append(&s->listed, values[i]));
  return 0;
}

/* Positions are in units of alat. Those of the heading serve for later steps too, which keep their symmetry.
 */
static int take_atom(state *s, const char *line) {
  char label[8] = "";
  int i = 0;
  if ((double)s->atoms_seen >= s->atoms || sscanf(line, "%*s %7s", label) != 1) return 0;
  while (i < s->species_count && strcmp(s->species[i].label, label) != 0) i++;
  s->neutral += i < s->species_count ? s->species[i].valence : FS_NAN;
  s->atoms_seen++;
  fs_add_atoms(s->run, label, 1);
  double position[3] = {NAN, NAN, NAN};
  const char *numbers = strrchr(line, '(') + 1;
  fs_scan_numbers(&numbers, position, 3);
  fs_reduce_positions(&(fs_list){.values = position, .count = 3}, s->axes);
  for (int axis = 0; axis < 3; axis++) FS_TRY(fs_list_append(&s->run->positions, position[axis]));
  return fs_list_append(&s->run->kinds, i);
}

static int take_structure(state *s, const char *line) {
  const char *text;
  double value;
  if (s->in_species && s->species_count < MOST_SPECIES &&
      sscanf(line, "%7s", s->species[s->species_count].label) == 1)
    s->in_species =
        fs_number_after(line, s->species[s->species_count].label, &s->species[s->species_count].valence) &&
        ++s->species_count;
  if (fs_starts_with(line, "atomic species") && strstr(line, "valence")) {
    s->in_species = true;
    s->species_count = 0;
  }
  if (fs_starts_with(line, "lattice parameter")) {
    fs_number_after(line, "=", &s->alat);
    s->atoms_seen = 0;
    s->run->elements = 0;
    s->run->positions.count = 0;
    s->run->kinds.count = 0;
    s->neutral = 0;
  }
  if (fs_starts_with(line, "celldm(1)") && fs_number_after(line, "=", &value) && fabs(value - s->alat) < 1e-4)
    s->alat = value;
  text = fs_starts_with(line, "a(");
  if (text && *text >= '1' && *text <= '3' && fs_text_after(text, "("))
    fs_scan_numbers(&(const char *){fs_text_after(text, "(")}, s->axes + (ptrdiff_t)3 * (*text - '1'), 3);
  if (fs_starts_with(line, "a(3)")) fs_set_cell(s->run, s->axes, s->alat * FS_BOHR_ANGSTROM);
  fs_number_after(line, "number of atoms/cell", &s->atoms);
  return strstr(line, "tau(") ? take_atom(s, line) : 0;
}

/* The count has two decimals in the heading, and more where the starting charge is scaled to it. */
static void take_counts(state *s, const char *line) {
  fs_native *run = s->run;
  double value;
  if (fs_starts_with(line, "number of electrons") && fs_number_after(line, "=", &value)) {
    if (!(fabs(value - run->electrons) < 0.0051)) {
      run->electrons = value;
      run->count_rounding = 0.005;
    }
    if (!fs_number_after(line, "up", &s->up) || !fs_number_after(line, "down", &s->down)) s->up = FS_NAN;
  }
  if (fs_number_after(line, "renormalised to", &value) && fabs(value - run->electrons) < 0.0051) {
    run->electrons = value;
    run->count_rounding = 5e-5; /* it has four decimals or five */
  }
  if (fs_number_after(line, "FCP: Total Charge", &s->charge)) fs_number_after(line, "->", &s->next_charge);
  fs_number_after(line, "total charge of GC-SCF", &s->charge);
  fs_number_after(line, "number of Kohn-Sham states", &s->bands);
  if (fs_starts_with(line, "Noncollinear calculation") || strstr(line, "calculation with spin-orbit"))
    run->spinors = 2;
}

static int take_result(state *s, const char *line) {
  fs_native *run = s->run;
  const char *text;
  if (fs_starts_with(line, "the conduction Fermi energy"))
    return fs_refuse("it does not print which bands have the second chemical potential; import the run's "
                     "data-file-schema.xml");
  s->has_filling |= fs_number_after(line, "the Fermi energy is", &run->fermi[0]) ||
                    fs_starts_with(line, "highest occupied");
  text = fs_text_after(line, "Fermi energies are");
  if (text) s->has_filling = fs_scan_numbers(&text, run->fermi, 2);
  if (*line == '!' && strstr(line, "total energy")) fs_number_after(line, "=", &s->energy);
  if (fs_starts_with(line, "smearing contrib.")) fs_number_after(line, "=", &s->entropy_term);
  if (strstr(line, "convergence NOT achieved") ||
      (s->relaxes && strstr(line, "maximum number of steps has been reached")) || strstr(line, "bfgs failed"))
    run->converged = 0;
  s->relaxes |= fs_starts_with(line, "BFGS Geometry Optimization") || fs_starts_with(line, "Damped Dynamics");
  s->finished |= fs_starts_with(line, "JOB DONE") || (fs_starts_with(line, "PWSCF") && strstr(line, "CPU"));
  return 0;
}

/* A new cell belongs to the next step, which may never be solved. */
static int take_line(state *s, const char *line, double *next_volume) {
  fs_native *run = s->run;
  bool restarts = fs_starts_with(line, "Program PWSCF"),
       begins = fs_starts_with(line, "Self-consistent Calculation") ||
                fs_starts_with(line, "Band Structure Calculation");
  if ((restarts || begins || fs_starts_with(line, "bravais-lattice index")) && s->has_levels &&
      s->reading->options->steps)
    FS_TRY(offer(s, false));
  if (restarts) {
    s->finished = false;
    s->relaxes = false;
    s->next_charge = FS_NAN;
    run->spinors = 1;
    run->electrons = FS_NAN;
  }
  if (begins) {
    s->step++;
    s->charge = s->next_charge;
  }
  if (fs_starts_with(line, "new unit-cell volume")) fs_number_after(line, "=", next_volume);
  if (fs_starts_with(line, "a(3)")) *next_volume = FS_NAN;
  if (begins && *next_volume > 0) {
    run->volume = *next_volume * pow(FS_BOHR_ANGSTROM, 3);
    run->cell[0] = FS_NAN;
  }
  if (fs_starts_with(line, "End of self-consistent calculation")) return begin_levels(s, true);
  if (fs_starts_with(line, "End of band structure calculation")) return begin_levels(s, false);
  if (fs_starts_with(line, "number of k points")) return take_kpoint_count(s, line);
  if (fs_starts_with(line, "k(")) return take_kpoint(s, line);
  if (fs_starts_with(line, "k =") && strstr(line, "(ev)") && s->has_levels)
    return read_values(s, &run->levels);
  if (fs_starts_with(line, "occupation numbers") && s->has_levels) return read_values(s, &run->occupations);
  if (fs_starts_with(line, "------ SPIN DOWN")) run->spins = 2;
  s->crystal_coordinates |= fs_starts_with(line, "cryst. coord.") != NULL;
  if (fs_starts_with(line, "Occupations read from input"))
    fs_warn(s->reading->warnings, s->reading->source.path,
            "the run read its occupations from its input, and the lowest levels are filled instead; check "
            "that this is the state you mean");
  FS_TRY(take_structure(s, line));
  take_counts(s, line);
  return take_result(s, line);
}

static int read_lines(state *s) {
  double next_volume = FS_NAN;
  for (char *line;;) {
    FS_TRY(fs_source_line(&s->reading->source, &line));
    if (!line) break;
    FS_TRY(take_line(s, line, &next_volume));
  }
  if (!s->finished) return fs_refuse("the file is cut short; the run may not have finished");
  if (!s->run->bands) {
    s->reading->source.line = 0;
    return fs_refuse("it prints no eigenvalues; the run may not have converged");
  }
  return s->has_levels ? offer(s, true) : 0;
}

static int read_pw_text(fs_reading *reading) {
  state s = {
      .reading = reading, .run = &reading->run, .charge = NAN, .next_charge = NAN, .up = NAN, .energy = NAN};
  int error = read_lines(&s);
  free(s.listed.values);
  return error;
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "Program PWSCF", 16384);
}

const fs_format fs_pw_text_format = {.name = "pw.x's output",
                                     .program = "Quantum ESPRESSO",
                                     .usual = NULL,
                                     .recognises = recognises,
                                     .read = read_pw_text};
