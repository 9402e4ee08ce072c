/* VASP's OUTCAR. It prints SIGMA to two decimals, and the weights of k-points that the user listed to three.
 * Several runs may follow each other in one file. */
#include "io/import/vasp.h"
#include <ctype.h>

enum { MOST_MESH_POINTS = 300 };

/* A list of k-points has a row of four numbers for each: its coordinates and its weight. */
enum { ROW_LENGTH = 4, ROW_WEIGHT = 3 };

/* One run. */
typedef struct {
  fs_reading *reading;
  fs_native *run;
  fs_vasp_run tags;
  int64_t earlier_steps; /* of the file's earlier runs */

  /* From the heading. */
  double typed_sigma; /* from the copy of INCAR that VASP 6 prints */
  double kpoints, bands, spins;
  fs_vasp_species species;
  int species_count;
  fs_list generated, regenerated; /* k-points with whole multiplicities: at the start, and the latest since */
  fs_list listed;                 /* k-points with rounded weights */

  /* A machine-learned force field moves the cell on between two electronic runs, so a step keeps the cell
   * that stood last before its own energy. */
  double latest_cell[9], step_cell[9];
  bool step_has_energy;
  double energy;

  int64_t levels_step; /* the ionic step of the latest levels */
  bool has_levels;     /* that have not been offered */
  bool relaxed, finished;
} state;

static int read_kpoint_list(state *s, fs_list *rows) {
  rows->count = 0;
  for (;;) {
    char *line;
    double values[ROW_LENGTH];
    FS_TRY(fs_source_line(&s->reading->source, &line));
    if (line && !rows->count && (strstr(line, "Coordinates") || !*fs_trim(line))) continue;
    if (!line || fs_count_numbers(line) < ROW_LENGTH) return 0;
    FS_TRY(fs_line_numbers(line, values, ROW_LENGTH));
    for (int i = 0; i < ROW_LENGTH; i++) FS_TRY(fs_list_append(rows, values[i]));
  }
}

/* The weight that the rows give k-point k, or NaN. After a displacement the levels may come in another order,
 * and stand a reciprocal lattice vector away. They print their coordinates with four decimals. */
static double weight_in(const fs_list *rows, const fs_list *kpoints, int64_t k) {
  const int64_t count = rows->count / ROW_LENGTH;
  const double *point = kpoints->values + 3 * k;
  for (int64_t tried = 0; tried < count; tried++) {
    const double *row = rows->values + (k + tried) % count * ROW_LENGTH;
    double distance = 0;
    for (int axis = 0; axis < 3; axis++) distance += fabs(remainder(row[axis] - point[axis], 1));
    if (distance < 2e-4) return row[ROW_WEIGHT];
  }
  return FS_NAN;
}

static bool lists_kpoints(const fs_list *rows, const fs_list *kpoints) {
  if (rows->count / ROW_LENGTH != kpoints->count / 3) return false;
  for (int64_t k = 0; k < kpoints->count / 3; k++)
    if (isnan(weight_in(rows, kpoints, k))) return false;
  return true;
}

/* The size of the smallest mesh whose multiplicities round to the printed weights, or 0. */
static int mesh_size(const fs_list *rows) {
  for (int size = 1; size <= MOST_MESH_POINTS; size++) {
    double total = 0;
    for (int64_t i = ROW_WEIGHT; i < rows->count; i += ROW_LENGTH) {
      const double multiplicity = round(rows->values[i] * size);
      total += fabs(multiplicity / size - rows->values[i]) <= 5.001e-4 ? multiplicity : FS_NAN;
    }
    if (total == size) return size;
  }
  return 0;
}

static int find_weights(state *s) {
  fs_native *run = s->run;
  const fs_list *rows = &s->regenerated;
  if (!lists_kpoints(rows, &run->kpoints)) rows = &s->generated;
  if (!lists_kpoints(rows, &run->kpoints)) rows = &s->listed;
  if (!lists_kpoints(rows, &run->kpoints))
    return fs_refuse("no list of weights matches the k-points of the levels that end here");
  run->on_mesh = rows != &s->listed;

  bool equal = true;
  for (int64_t i = ROW_WEIGHT; i < rows->count; i += ROW_LENGTH)
    if (rows->values[i] != rows->values[ROW_WEIGHT]) equal = false;
  const bool rounded = !run->on_mesh && !equal;
  const int size = rounded ? mesh_size(rows) : 0;
  if (rounded && !size)
    return fs_refuse(
        "it prints this run's k-point weights to only three decimals; import its vasprun.xml or EIGENVAL");
  run->weights.count = 0;
  for (int64_t k = 0; k < rows->count / ROW_LENGTH; k++) {
    double weight = equal ? 1 : weight_in(rows, &run->kpoints, k);
    if (rounded) weight = round(weight * size);
    FS_TRY(fs_list_append(&run->weights, weight));
  }
  return 0;
}

static int read_kpoint_levels(state *s, const char *heading, bool first_spin) {
  fs_native *run = s->run;
  const bool spinors = s->tags.of[FS_LSORBIT] != 0 || s->tags.of[FS_LNONCOLLINEAR] != 0;
  const double full_level = s->spins == 1 && !spinors ? 2 : 1;
  const char *coordinates = strchr(heading, ':');
  double values[3];
  char *line;
  FS_TRY(fs_line_numbers(coordinates ? coordinates + 1 : "", values, 3));
  for (int i = 0; i < 3 && first_spin; i++) FS_TRY(fs_list_append(&run->kpoints, values[i]));
  FS_TRY(fs_source_needed_line(&s->reading->source, &line)); /* the columns' titles */
  for (int64_t band = 1; band <= run->bands; band++) {
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    FS_TRY(fs_line_numbers(line, values, 3));
    if (values[0] != (double)band) return fs_refuse("band %lld should stand here", (long long)band);
    FS_TRY(fs_list_append(&run->levels, values[1]));
    FS_TRY(fs_list_append(&run->occupations, values[2] / full_level));
  }
  return 0;
}

/* What follows a Fermi level is up to five short lines and then the levels, unless NWRITE leaves those out.
 * The number of k-points may differ from the heading's, once a displacement has lowered the symmetry. */
static int read_levels(state *s, const char *fermi_line) {
  fs_native *run = s->run;
  double fermi = FS_NAN;
  fs_number_after(fermi_line, "E-fermi", &fermi);
  if (!(s->spins == 1 || s->spins == 2) || !(s->bands >= 1 && s->bands < 1e9))
    return fs_refuse("its heading lacks ISPIN or NBANDS");
  bool begun = false;
  bool first_spin = true;
  for (int other_lines = 0; other_lines < 6;) {
    char *line;
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    if (fs_starts_with(line, "spin component")) {
      first_spin = !begun;
    } else if (fs_starts_with(line, "k-point ")) {
      if (!begun) {
        run->levels.count = 0;
        run->occupations.count = 0;
        run->kpoints.count = 0;
        run->bands = (int64_t)s->bands;
      }
      begun = true;
      FS_TRY(read_kpoint_levels(s, line, first_spin));
    } else if (!fs_number_after(line, "Fermi energy:", &fermi)) {
      if (begun) break;
      other_lines++;
    }
  }
  if (!begun) return 0;
  run->spins = (int64_t)s->spins;
  run->fermi[0] = fermi;
  s->levels_step = s->tags.ionic_steps;
  s->has_levels = true;
  return find_weights(s);
}

static int read_cell(state *s) {
  for (ptrdiff_t row = 0; row < 3; row++) {
    char *line;
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    if (fs_line_numbers(line, s->latest_cell + 3 * row, 3)) s->latest_cell[0] = FS_NAN;
  }
  return 0;
}

/* Reads the first three numbers of each line of a table, after any rule. */
static int read_positions(state *s, bool cartesian) {
  fs_list *positions = &s->run->positions;
  positions->count = 0;
  for (;;) {
    char *line;
    double values[3];
    FS_TRY(fs_source_needed_line(&s->reading->source, &line));
    if (!positions->count && strstr(line, "---")) continue;
    if (fs_scan_numbers(&(const char *){line}, values, 3) < 3) break;
    for (int i = 0; i < 3; i++) FS_TRY(fs_list_append(positions, values[i]));
  }
  if (cartesian) fs_reduce_positions(positions, s->latest_cell);
  return 0;
}

static void end_step(state *s, bool last) {
  if (s->levels_step != s->tags.ionic_steps) return;
  fs_set_cell(s->run, s->step_has_energy ? s->step_cell : s->latest_cell, 1);
  s->run->total_energy = s->energy;
  s->run->converged = fs_vasp_converged(&s->tags, last && !s->relaxed);
}

/* Unless the copy of INCAR has the width, the occupations must choose among those that print alike. */
static int set_width(const state *s) {
  fs_native *run = s->run;
  const double printed = s->tags.of[FS_SIGMA];
  run->other_widths.count = 0;
  if (fabs(s->typed_sigma - printed) <= 0.00501) {
    run->width = s->typed_sigma;
    return 0;
  }
  for (int i = -50; i <= 50; i++)
    if (printed + i * 1e-4 > 5e-5) FS_TRY(fs_list_append(&run->other_widths, round(printed * 1e4 + i) / 1e4));
  return 0;
}

static int offer(state *s, bool last) {
  FS_TRY(fs_check_vasp_tags(&s->tags));
  fs_apply_vasp_tags(&s->tags, s->run);
  FS_TRY(fs_set_vasp_species(&s->species, 0.005, s->run));
  FS_TRY(set_width(s));
  s->run->resolution = 1e-4;
  s->has_levels = false;
  return fs_offer(s->reading, s->earlier_steps + s->levels_step, last);
}

/* `text` is such as "  12(   3)": the third electronic step of the twelfth ionic one. */
static int take_iteration(state *s, const char *text) {
  double electronic = 0;
  fs_number_after(text, "(", &electronic);
  if (electronic == 1) {
    end_step(s, false);
    if (s->has_levels && s->reading->options->steps) FS_TRY(offer(s, false));
    s->tags.ionic_steps++;
    s->step_has_energy = false;
  }
  s->tags.electronic_steps = (int64_t)fmin(fmax(electronic, 0), 1e9);
  return 0;
}

/* Reads one number for each species, if the line starts with the label. Returns how many. */
static int take_species_numbers(const char *line, const char *label, double *values) {
  if (!fs_starts_with(line, label)) return 0;
  const char *numbers = fs_text_after(line, label);
  return fs_scan_numbers(&numbers, values, FS_MOST_SPECIES);
}

/* Before the dimensions come the user's INCAR and the POTCARs. */
static void take_preamble(state *s, const char *line) {
  const char *element = fs_text_after(line, "VRHFIN");
  if (element && s->species_count < FS_MOST_SPECIES)
    snprintf(s->species.elements[s->species_count++], sizeof *s->species.elements, "%s", element);
  if (fs_starts_with(line, "SIGMA") || strstr(line, "; SIGMA"))
    fs_number_after(line, "SIGMA", &s->typed_sigma);
  if (fs_number_after(line, "NKPTS", &s->kpoints)) fs_number_after(line, "NBANDS", &s->bands);
}

static void take_parameters(state *s, const char *line) {
  take_species_numbers(line, "ions per type", s->species.ions);
  take_species_numbers(line, "ZVAL", s->species.valences);
  s->species.shares_given += take_species_numbers(line, "VCA", s->species.shares);
  if (fs_starts_with(line, "ISPIN")) fs_number_after(line, "ISPIN", &s->spins);
  for (int tag = 0; tag < FS_VASP_TAGS; tag++) {
    const char *name = fs_vasp_tag_names[tag];
    if (s->tags.seen[tag] || !fs_starts_with(line, tag == FS_SIGMA ? "ISMEAR" : name)) continue;
    if (tag >= FS_LSORBIT) s->tags.of[tag] = *fs_text_after(line, name) == 'T';
    s->tags.seen[tag] = tag >= FS_LSORBIT || fs_number_after(line, name, &s->tags.of[tag]);
  }
}

static void free_lists(state *s) {
  free(s->generated.values);
  free(s->regenerated.values);
  free(s->listed.values);
}

static state new_run(fs_reading *reading, int64_t earlier_steps) {
  return (state){.reading = reading,
                 .run = &reading->run,
                 .tags = fs_vasp_defaults(),
                 .earlier_steps = earlier_steps,
                 .typed_sigma = NAN,
                 .latest_cell = {NAN},
                 .energy = NAN};
}

static int begin_next_run(state *s) {
  fs_reading *reading = s->reading;
  end_step(s, s->finished);
  if (s->has_levels && reading->options->steps) FS_TRY(offer(s, false));
  if (!reading->options->steps && !s->earlier_steps)
    fs_warn(reading->notes, reading->source.path,
            "it holds several runs, and the last is imported; --steps takes them all");
  free_lists(s);
  fs_native_free(s->run);
  *s = new_run(reading, s->earlier_steps + s->tags.ionic_steps);
  return 0;
}

static int take_line(state *s, const char *line) {
  line += strspn(line, " -");
  if (!isalpha((unsigned char)*line)) return 0;
  const char *version = fs_starts_with(line, "vasp.");
  if (version && isdigit((unsigned char)*version) && s->kpoints > 0) return begin_next_run(s);
  if (s->finished) return 0;

  const char *iteration = fs_starts_with(line, "Iteration");
  if (iteration) return take_iteration(s, iteration);
  if (fs_starts_with(line, "E-fermi")) return read_levels(s, line);
  if (fs_starts_with(line, "Following reciprocal coordinates:") && !strstr(line, "IRBZ"))
    return read_kpoint_list(s, s->generated.count ? &s->regenerated : &s->generated);
  if (fs_starts_with(line, "k-points in reciprocal lattice and weights") && !s->listed.count)
    return read_kpoint_list(s, &s->listed);
  if (fs_starts_with(line, "direct lattice vectors")) return read_cell(s);
  if (fs_starts_with(line, "position of ions in fractional")) return read_positions(s, false);
  const bool in_step_of_levels = s->levels_step == s->tags.ionic_steps && !strstr(line, "(ML)");
  if (fs_starts_with(line, "POSITION ") && in_step_of_levels) return read_positions(s, true);

  if (fs_starts_with(line, "total energy-change")) fs_number_after(line, "order)", &s->tags.last_change);
  if (fs_starts_with(line, "energy") && fs_number_after(line, "energy(sigma->0)", &s->energy)) {
    memcpy(s->step_cell, s->latest_cell, sizeof s->step_cell);
    s->step_has_energy = true;
  }
  if (fs_starts_with(line, "reached required accuracy")) s->relaxed = true;
  if (fs_starts_with(line, "General timing")) s->finished = true;
  if (!(s->kpoints > 0))
    take_preamble(s, line);
  else if (!s->tags.ionic_steps)
    take_parameters(s, line);
  return 0;
}

static int read_lines(state *s) {
  for (;;) {
    char *line;
    FS_TRY(fs_source_line(&s->reading->source, &line));
    if (!line) break;
    FS_TRY(take_line(s, line));
  }
  if (!s->finished) return fs_refuse("the file is cut short; the run may not have finished");
  s->reading->source.line = 0;
  if (!s->run->levels.count) return fs_refuse("it prints no eigenvalues");
  end_step(s, true);
  return s->has_levels ? offer(s, true) : 0;
}

static int read_outcar(fs_reading *reading) {
  state s = new_run(reading, 0);
  const int error = read_lines(&s);
  free_lists(&s);
  return error;
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "vasp.", 1024) &&
         (fs_source_begins_with(source, "executed on", 2048) ||
          fs_source_begins_with(source, "POTCAR:", 8192));
}

const fs_format fs_outcar_format = {
    .name = "an OUTCAR", .program = "VASP", .usual = "OUTCAR", .recognises = recognises, .read = read_outcar};
