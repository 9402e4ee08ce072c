/* VASP's OUTCAR. It prints SIGMA to two decimals, and the weights of k-points that the user listed to three.
 */
#include "io/import/vasp.h"

enum { MOST_SPECIES = 64, MOST_MESH_POINTS = 300 };

typedef struct {
  fs_reading *reading;
  fs_native *run;
  fs_vasp_run tags;
  double typed_sigma; /* from the copy of INCAR that VASP 6 prints */
  double kpoints, bands, spins, cell[9], energy, ions[MOST_SPECIES], valences[MOST_SPECIES];
  char elements[MOST_SPECIES][4];
  int species;
  fs_list generated, regenerated; /* [k][4], with whole multiplicities: at the start, and the latest since */
  fs_list listed;                 /* the same with rounded weights */
  int64_t step;                   /* that of the levels */
  bool has_levels, relaxed, finished;
} state;

static int read_rows(state *s, fs_list *rows) {
  rows->count = 0;
  for (double values[4];;) {
    char *line;
    FS_TRY(fs_source_line(&s->reading->source, &line));
    if (line && !rows->count && (strstr(line, "Coordinates") || !*fs_trim(line))) continue;
    if (!line || fs_scan_numbers(&(const char *){line}, values, 4) < 4) return 0;
    for (int i = 0; i < 4; i++) FS_TRY(fs_list_append(rows, values[i]));
  }
}

/* The weight that the rows give k-point k, or NaN. After a displacement the levels may come in another order.
 */
static double weight_in(const fs_list *rows, const fs_list *kpoints, int64_t k) {
  for (int64_t tried = 0, count = rows->count / 4; tried < count; tried++) {
    const double *row = rows->values + (k + tried) % count * 4, *point = kpoints->values + 3 * k;
    if (fabs(row[0] - point[0]) + fabs(row[1] - point[1]) + fabs(row[2] - point[2]) < 2e-4) return row[3];
  }
  return FS_NAN;
}

static bool lists_kpoints(const fs_list *rows, const fs_list *kpoints) {
  if (rows->count * 3 != kpoints->count * 4) return false;
  for (int64_t k = 0; k < kpoints->count / 3; k++)
    if (isnan(weight_in(rows, kpoints, k))) return false;
  return true;
}

/* The size of the smallest mesh whose multiplicities round to the printed weights, or 0. */
static int mesh_size(const fs_list *rows) {
  for (int size = 1; size <= MOST_MESH_POINTS; size++) {
    double total = 0;
    for (int64_t i = 3; i < rows->count; i += 4) {
      double multiplicity = round(rows->values[i] * size);
      total += fabs(multiplicity / size - rows->values[i]) <= 5.001e-4 ? multiplicity : FS_NAN;
    }
    if (total == size) return size;
  }
  return 0;
}

static int find_weights(state *s) {
  fs_native *run = s->run;
  const fs_list *rows = lists_kpoints(&s->regenerated, &run->kpoints) ? &s->regenerated
                        : lists_kpoints(&s->generated, &run->kpoints) ? &s->generated
                                                                      : &s->listed;
  run->on_mesh = rows != &s->listed;
  if (!lists_kpoints(rows, &run->kpoints))
    return fs_refuse("no list of weights matches the k-points of the levels that end here");
  bool equal = true;
  for (int64_t i = 3; i < rows->count; i += 4) equal &= rows->values[i] == rows->values[3];
  int size = run->on_mesh || equal ? 0 : mesh_size(rows);
  if (!run->on_mesh && !equal && !size)
    return fs_refuse(
        "it prints this run's k-point weights to only three decimals; import its vasprun.xml or EIGENVAL");
  run->weights.count = 0;
  for (int64_t k = 0; k < rows->count / 4; k++) {
    double weight = weight_in(rows, &run->kpoints, k);
    FS_TRY(fs_list_append(&run->weights, equal ? 1 : size ? round(weight * size) : weight));
  }
  return 0;
}

static int read_kpoint(state *s, const char *heading, bool first_spin) {
  fs_native *run = s->run;
  const char *coordinates = strchr(heading, ':');
  const double full = s->spins == 1 && s->tags.of[FS_LSORBIT] + s->tags.of[FS_LNONCOLLINEAR] == 0 ? 2 : 1;
  double values[3];
  char *line;
  FS_TRY(fs_line_numbers(coordinates ? coordinates + 1 : "", values, 3));
  for (int i = 0; i < 3 && first_spin; i++) FS_TRY(fs_list_append(&run->kpoints, values[i]));
  FS_TRY(fs_source_needed_line(&s->reading->source, &line));
  for (int64_t band = 1; band <= run->bands; band++) {
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    FS_TRY(fs_line_numbers(line, values, 3));
    if (values[0] != (double)band) return fs_refuse("band %lld should stand here", (long long)band);
    FS_TRY(fs_list_append(&run->levels, values[1]));
    FS_TRY(fs_list_append(&run->occupations, values[2] / full));
  }
  return 0;
}

/* What follows a Fermi level is a few short lines and then the levels, unless NWRITE leaves those out. The
 * number of k-points may differ from the heading's, once a displacement has lowered the symmetry. */
static int read_levels(state *s, double fermi) {
  fs_native *run = s->run;
  int64_t rows = 0;
  if (!(s->spins == 1 || s->spins == 2) || !(s->bands >= 1 && s->bands < 1e9))
    return fs_refuse("its heading lacks ISPIN or NBANDS");
  for (int others = 0, first_spin = true; others < (rows ? 1 : 6);) {
    char *line;
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    if (fs_starts_with(line, "spin component")) first_spin = rows == 0;
    if (fs_starts_with(line, "spin component") || fs_number_after(line, "Fermi energy:", &fermi)) continue;
    others = fs_starts_with(line, "k-point ") ? 0 : others + 1;
    if (others) continue;
    if (rows++ == 0) run->levels.count = run->occupations.count = run->kpoints.count = 0;
    run->bands = (int64_t)s->bands;
    FS_TRY(read_kpoint(s, line, first_spin));
  }
  if (!rows) return 0;
  run->spins = (int64_t)s->spins;
  run->fermi[0] = fermi;
  s->step = s->tags.ionic_steps;
  s->has_levels = true;
  return find_weights(s);
}

static void end_step(state *s, bool last) {
  if (s->step != s->tags.ionic_steps) return;
  fs_set_cell(s->run, s->cell, 1);
  s->run->total_energy = s->energy;
  s->run->converged = fs_vasp_converged(&s->tags, last && !s->relaxed);
}

static int offer(state *s, bool last) {
  fs_native *run = s->run;
  double neutral = 0, atoms = 0, printed = s->tags.of[FS_SIGMA];
  for (int tag = FS_NELECT; tag <= FS_SIGMA; tag++)
    if (!s->tags.seen[tag]) return fs_refuse("its parameters lack %s", fs_vasp_tag_names[tag]);
  fs_apply_vasp_tags(&s->tags, run);
  run->resolution = 1e-4;
  run->elements = 0;
  for (int i = 0; i < MOST_SPECIES && s->ions[i] > 0; i++) {
    fs_add_atoms(run, s->elements[i], s->ions[i]);
    neutral += s->ions[i] * (s->valences[i] > 0 ? s->valences[i] : FS_NAN);
    atoms += s->valences[i] == floor(s->valences[i]) ? 0 : s->ions[i];
  }
  fs_set_neutral_count(run, neutral, 1e-6 + 0.005 * atoms);
  run->other_widths.count = 0;
  if (fabs(s->typed_sigma - printed) <= 0.00501) run->width = s->typed_sigma;
  for (int i = -50; i <= 50 && run->width != s->typed_sigma; i++)
    if (printed + i * 1e-4 > 5e-5) FS_TRY(fs_list_append(&run->other_widths, round(printed * 1e4 + i) / 1e4));
  s->has_levels = false;
  return fs_offer(s->reading, s->step, last);
}

static int take_iteration(state *s, const char *text) {
  double ionic = 0, electronic = 0;
  fs_scan_numbers(&text, &ionic, 1);
  fs_number_after(text, "(", &electronic);
  if (electronic == 1) {
    end_step(s, false);
    if (s->has_levels && s->reading->options->steps) FS_TRY(offer(s, false));
    s->tags.ionic_steps++;
  }
  s->tags.electronic_steps = (int64_t)fmin(fmax(electronic, 0), 1e9);
  return 0;
}

/* The parameters follow the dimensions. Before those, only the user's own SIGMA is of use. */
static void take_parameters(state *s, const char *line) {
  const char *text;
  if (!(s->kpoints > 0)) {
    if (fs_starts_with(line, "SIGMA") || strstr(line, "; SIGMA"))
      fs_number_after(line, "SIGMA", &s->typed_sigma);
    if ((text = fs_text_after(line, "VRHFIN")) && s->species < MOST_SPECIES)
      snprintf(s->elements[s->species++], sizeof *s->elements, "%s", text);
    if (fs_number_after(line, "NKPTS", &s->kpoints)) fs_number_after(line, "NBANDS", &s->bands);
    return;
  }
  if ((text = fs_starts_with(line, "ions per type")))
    fs_scan_numbers(&(const char *){fs_text_after(text, "")}, s->ions, MOST_SPECIES);
  if ((text = fs_starts_with(line, "ZVAL")))
    fs_scan_numbers(&(const char *){fs_text_after(text, "")}, s->valences, MOST_SPECIES);
  if (fs_starts_with(line, "ISPIN")) fs_number_after(line, "ISPIN", &s->spins);
  for (int tag = 0; tag < FS_VASP_TAGS; tag++) {
    if (s->tags.seen[tag] || !fs_starts_with(line, tag == FS_SIGMA ? "ISMEAR" : fs_vasp_tag_names[tag]))
      continue;
    if (tag >= FS_LSORBIT) s->tags.of[tag] = *fs_text_after(line, fs_vasp_tag_names[tag]) == 'T';
    s->tags.seen[tag] = tag >= FS_LSORBIT || fs_number_after(line, fs_vasp_tag_names[tag], &s->tags.of[tag]);
  }
}

static int take_line(state *s, char *line) {
  const char *text;
  double fermi = FS_NAN;
  line += strspn(line, " -");
  if ((*line < 'A' || *line > 'z') || s->finished) return 0;
  if ((text = fs_starts_with(line, "Iteration"))) return take_iteration(s, text);
  if (fs_starts_with(line, "E-fermi")) return fs_number_after(line, "E-fermi", &fermi), read_levels(s, fermi);
  if (fs_starts_with(line, "Following reciprocal coordinates:") && !strstr(line, "IRBZ"))
    return read_rows(s, s->generated.count ? &s->regenerated : &s->generated);
  if (fs_starts_with(line, "k-points in reciprocal lattice and weights") && !s->listed.count)
    return read_rows(s, &s->listed);
  for (int row = 0, is_cell = fs_starts_with(line, "direct lattice vectors") != NULL; is_cell && row < 3;
       row++) {
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    if (fs_line_numbers(line, s->cell + (ptrdiff_t)3 * row, 3)) s->cell[0] = FS_NAN;
  }
  if (fs_starts_with(line, "total energy-change")) fs_number_after(line, "order)", &s->tags.last_change);
  if (fs_starts_with(line, "energy")) fs_number_after(line, "energy(sigma->0)", &s->energy);
  s->relaxed |= fs_starts_with(line, "reached required accuracy") != NULL;
  s->finished = fs_starts_with(line, "General timing") != NULL;
  if (!s->tags.ionic_steps) take_parameters(s, line);
  return 0;
}

static int read_lines(state *s) {
  for (char *line;;) {
    FS_TRY(fs_source_line(&s->reading->source, &line));
    if (!line) break;
    FS_TRY(take_line(s, line));
  }
  if (!s->finished) return fs_refuse("the file is cut short; the run may not have finished");
  if (!s->run->levels.count) return s->reading->source.line = 0, fs_refuse("it prints no eigenvalues");
  end_step(s, true);
  return s->has_levels ? offer(s, true) : 0;
}

static int read_outcar(fs_reading *reading) {
  state s = {reading, &reading->run, fs_vasp_defaults(), .typed_sigma = NAN, .cell = {NAN}, .energy = NAN};
  int error = read_lines(&s);
  free(s.generated.values);
  free(s.regenerated.values);
  free(s.listed.values);
  return error;
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "vasp.", 1024) &&
         (fs_source_begins_with(source, "executed on", 2048) ||
          fs_source_begins_with(source, "POTCAR:", 8192));
}

const fs_format fs_outcar_format = {"an OUTCAR", "VASP", "OUTCAR", recognises, read_outcar};
