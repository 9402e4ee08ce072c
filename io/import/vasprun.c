/* VASP's vasprun.xml. */
#include "io/import/vasp.h"
#include "io/import/xml.h"

/* The elements whose text is read, numbered after the tags. They may stand in a <calculation>, which is an
 * ionic step, or at the root. */
enum {
  LEVEL = FS_VASP_TAGS,
  WEIGHT,
  KPOINT,
  TETRAHEDRON,
  DIVISIONS,
  BASIS,
  POSITION,
  MOMENTS,
  VOLUME,
  FERMI_LEVEL,
  SPECIES,
  SPECIES_SHARES,
  ELECTRONIC_FREE_ENERGY,
  ELECTRONIC_ZERO_WIDTH_ENERGY,
  IONIC_FREE_ENERGY,
  ITEMS
};
static const char *const paths[ITEMS] = {
    [LEVEL] = "eigenvalues/array/set/set/set/r",
    [WEIGHT] = "kpoints/varray[weights]/v",
    [KPOINT] = "kpoints/varray[kpointlist]/v",
    [TETRAHEDRON] = "kpoints/varray[tetrahedronlist]/v",
    [DIVISIONS] = "kpoints/generation/v[divisions]",
    [BASIS] = "structure/crystal/varray[basis]/v",
    [POSITION] = "structure/varray[positions]/v",
    [MOMENTS] = "parameters/separator[electronic]/separator[electronic spin]/v[MAGMOM]",
    [VOLUME] = "structure/crystal/i[volume]",
    [FERMI_LEVEL] = "dos/i[efermi]",
    [SPECIES] = "atominfo/array[atomtypes]/set/rc/c",
    [SPECIES_SHARES] = "incar/v[VCA]",
    [ELECTRONIC_FREE_ENERGY] = "scstep/energy/i[e_fr_energy]",
    [ELECTRONIC_ZERO_WIDTH_ENERGY] = "scstep/energy/i[e_0_energy]",
    [IONIC_FREE_ENERGY] = "energy/i[e_fr_energy]"};

/* One <kpoints> element. */
typedef struct {
  fs_list points, weights, tetrahedra;
  double divisions[3];
  enum { LISTED, MESH, LINES } kind;
} kpoint_set;

/* Of an ionic step, as far as it has been read. */
typedef struct {
  double electronic_free, electronic_zero_width; /* of its last electronic step */
  double ionic_free;                             /* with any dispersion term, and under PSTRESS with P V */
} step_energies;

static const step_energies no_energies = {
    .electronic_free = NAN, .electronic_zero_width = NAN, .ionic_free = NAN};

typedef struct {
  fs_reading *reading;
  fs_native *run;
  fs_vasp_run tags;
  step_energies energies;

  bool has_levels;     /* that have not been offered */
  int64_t levels_step; /* the ionic step that they belong to */
  int64_t level_rows;  /* their k-points, over all spins */

  /* VASP 6 may put the k-points of KPOINTS_OPT among the run's own, and marks only the element after them. So
   * a set is `pending` until that next element begins. */
  kpoint_set own_kpoints, pending_kpoints;
  bool kpoints_pending;

  double basis[9], volume;
  int basis_vectors;
  fs_list positions;
  fs_vasp_species species;
  int species_count, species_cell;
} state;

static void free_kpoints(kpoint_set *set) {
  free(set->points.values);
  free(set->weights.values);
  free(set->tetrahedra.values);
  *set = (kpoint_set){0};
}

/* A later set comes of a displacement that lowers the symmetry, and need not say again how it is generated.
 */
static void settle_pending_kpoints(state *s, bool are_own) {
  if (s->kpoints_pending && are_own) {
    if (s->pending_kpoints.kind == LISTED) {
      s->pending_kpoints.kind = s->own_kpoints.kind;
      memcpy(s->pending_kpoints.divisions, s->own_kpoints.divisions, sizeof s->own_kpoints.divisions);
    }
    free_kpoints(&s->own_kpoints);
    s->own_kpoints = s->pending_kpoints;
    s->pending_kpoints = (kpoint_set){0};
  }
  free_kpoints(&s->pending_kpoints);
  s->kpoints_pending = false;
}

/* Takes what the step that has just ended says, if that has the latest levels. VASP 5 mislabels a step's
 * final energies, so the way to zero width comes from its last electronic step. */
static int end_step(state *s, bool last) {
  fs_native *run = s->run;
  const step_energies *energies = &s->energies;
  if (s->levels_step != s->tags.ionic_steps) return 0;
  if (s->basis_vectors == 3) fs_set_cell(run, s->basis, 1);
  if (s->volume > 0) run->volume = s->volume;
  double free_energy = energies->ionic_free - fs_vasp_pressure_term(&s->tags, run->volume);
  if (isnan(free_energy)) free_energy = energies->electronic_free;
  run->total_energy = (energies->electronic_zero_width - energies->electronic_free) + free_energy;
  run->converged = s->tags.electronic_steps ? fs_vasp_converged(&s->tags, last) : FS_NAN;
  return fs_copy_list(&run->positions, &s->positions);
}

static int offer(state *s, bool last) {
  fs_native *run = s->run;
  FS_TRY(fs_check_vasp_tags(&s->tags));
  if (s->level_rows == 1) run->bands = run->levels.count;
  run->resolution = 1e-4;
  fs_apply_vasp_tags(&s->tags, run);
  FS_TRY(fs_set_vasp_species(&s->species, 0, run));
  run->mesh.time_reversal = run->spinors == 1; /* all the symmetry that can be had without a list of it */

  s->has_levels = false;
  return fs_offer(s->reading, s->levels_step, last);
}

static int begin_step(state *s) {
  FS_TRY(end_step(s, false));
  if (s->has_levels && s->reading->options->steps) FS_TRY(offer(s, false));
  s->tags.ionic_steps++;
  s->tags.electronic_steps = 0;
  s->energies = no_energies;
  return 0;
}

static int begin_levels(state *s) {
  fs_native *run = s->run;
  const kpoint_set *kpoints = &s->own_kpoints;
  run->levels.count = 0;
  run->occupations.count = 0;
  run->spins = 0;
  run->bands = 0;
  if (s->levels_step != s->tags.ionic_steps) run->fermi[0] = FS_NAN;
  s->level_rows = 0;
  s->levels_step = s->tags.ionic_steps;
  s->has_levels = true;

  run->on_mesh = kpoints->kind == MESH;
  run->path_sign = kpoints->kind == LINES ? "KPOINTS is in line mode" : NULL;
  memcpy(run->mesh.divisions, kpoints->divisions, sizeof kpoints->divisions);
  FS_TRY(fs_copy_list(&run->kpoints, &kpoints->points));
  FS_TRY(fs_copy_list(&run->mesh.tetrahedra, &kpoints->tetrahedra));
  return fs_copy_list(&run->weights, &kpoints->weights);
}

/* The levels of one k-point and spin follow. */
static int begin_level_row(state *s) {
  fs_native *run = s->run;
  if (s->level_rows == 1) run->bands = run->levels.count;
  if (run->levels.count != s->level_rows * run->bands)
    return fs_refuse("the k-points differ in their number of bands");
  s->level_rows++;
  return 0;
}

/* The tag that an element under <parameters> holds. Of two with one name, the first counts. */
static int tag_at(const state *s, const char *path) {
  const char *last = strrchr(path, '/');
  if (!last || fs_path_after(last, "/separator")) return FS_XML_ENTER;
  const char *name = fs_path_after(last, "/i[");
  for (int tag = 0; name && tag < FS_VASP_TAGS; tag++) {
    const char *end = fs_path_after(name, fs_vasp_tag_names[tag]);
    if (end && *end == ']' && !s->tags.seen[tag]) return tag;
  }
  return FS_XML_SKIP;
}

/* `path` is that of an element whose children are wanted, without any leading "calculation/". */
static int enter(state *s, const char *path, const char **attributes) {
  if (strcmp(path, "kpoints") == 0) s->kpoints_pending = true;
  if (strcmp(path, "kpoints/generation") == 0) {
    const char *kind = fs_xml_attribute(attributes, "param");
    s->pending_kpoints.kind = kind && strcmp(kind, "listgenerated") == 0 ? LINES : MESH;
  }
  if (strcmp(path, "structure") == 0) s->basis_vectors = 0;
  if (strcmp(path, "structure/varray[positions]") == 0) s->positions.count = 0;
  if (strcmp(path, "scstep") == 0) s->tags.electronic_steps++;
  if (strcmp(path, "atominfo/array[atomtypes]/set/rc") == 0) {
    s->species_count++;
    s->species_cell = 0;
  }
  if (strcmp(path, "eigenvalues") == 0) return begin_levels(s);
  if (strcmp(path, "eigenvalues/array/set/set") == 0) s->run->spins++;
  if (strcmp(path, "eigenvalues/array/set/set/set") == 0) return begin_level_row(s);
  return 0;
}

static int on_open(void *context, const char *path, const char **attributes, int *wanted) {
  state *s = context;
  const char *in_step = fs_path_after(path, "calculation/");
  const char *rest = in_step ? in_step : path;
  if (strcmp(rest, paths[LEVEL]) == 0) { /* by far the most common */
    *wanted = LEVEL;
    return 0;
  }
  const char *comment = fs_xml_attribute(attributes, "comment");
  const bool of_kpoints_opt = strstr(rest, "kpoints_opt") || (comment && strstr(comment, "kpoints_opt"));
  if (!strchr(rest, '/')) settle_pending_kpoints(s, !(in_step && of_kpoints_opt));
  if (strcmp(path, "calculation") == 0) {
    *wanted = FS_XML_ENTER;
    return begin_step(s);
  }
  if (fs_path_after(path, "parameters")) {
    *wanted = strcmp(path, paths[MOMENTS]) == 0 ? MOMENTS : tag_at(s, path);
    return 0;
  }
  char renamed[128];
  const char *in_first_structure = fs_path_after(path, "structure[initialpos]");
  if (in_first_structure) {
    snprintf(renamed, sizeof renamed, "structure%s", in_first_structure);
    rest = renamed;
  }
  /* Before the first step, a second set of k-points is always that of KPOINTS_OPT. */
  const bool second_set =
      strcmp(path, "kpoints") == 0 && s->own_kpoints.weights.count && !s->tags.ionic_steps;
  *wanted = of_kpoints_opt || second_set ? FS_XML_SKIP : fs_xml_look_up(paths, ITEMS, rest);
  return *wanted == FS_XML_ENTER ? enter(s, rest, attributes) : 0;
}

/* A level, and its occupation if the file has one. */
static int take_level(fs_native *run, const char *text) {
  double values[2];
  const char *rest = text;
  const int count = fs_scan_numbers(&rest, values, 2);
  if (count == 0) return fs_line_numbers(text, values, 1);
  FS_TRY(fs_list_append(&run->levels, values[0]));
  return count == 2 ? fs_list_append(&run->occupations, values[1]) : 0;
}

/* A number that overflowed its field is only unknown. */
static double number_or_nan(const char *text) {
  double value = FS_NAN;
  fs_scan_numbers(&text, &value, 1);
  return value;
}

/* Some versions cut the symbols of xenon and zirconium short. */
static const char *whole_symbol(const char *text) {
  if (strcmp(text, "X") == 0) return "Xe";
  return strcmp(text, "r") == 0 ? "Zr" : text;
}

static int take_species_cell(state *s, const char *text) {
  enum { IONS, ELEMENT, MASS, VALENCE };
  const int index = s->species_count - 1;
  const int cell = s->species_cell++;
  if (index >= FS_MOST_SPECIES) return 0;
  if (cell == IONS) return fs_line_numbers(text, &s->species.ions[index], 1);
  if (cell == ELEMENT)
    snprintf(s->species.elements[index], sizeof *s->species.elements, "%s", whole_symbol(text));
  if (cell == VALENCE) s->species.valences[index] = number_or_nan(text);
  return 0;
}

static int take_tag(fs_vasp_run *tags, int tag, const char *text) {
  tags->seen[tag] = true;
  if (tag <= FS_NUPDOWN) return fs_line_numbers(text, &tags->of[tag], 1);
  tags->of[tag] = tag >= FS_LSORBIT ? *text == 'T' : number_or_nan(text);
  return 0;
}

/* The run is of use without them, so a field that overflowed only leaves the list short. */
static int take_optional_numbers(const char *text, fs_list *list) {
  const int error = fs_xml_numbers(text, list);
  return error == FERMISOLVE_ERROR_ARGUMENT ? 0 : error;
}

static int on_text(void *context, int wanted, char *text) {
  state *s = context;
  const char *numbers = text;
  switch (wanted) {
  case LEVEL: return take_level(s->run, text);
  case WEIGHT: return fs_xml_numbers(text, &s->pending_kpoints.weights);
  case KPOINT: return fs_xml_numbers(text, &s->pending_kpoints.points);
  case TETRAHEDRON: return fs_xml_numbers(text, &s->pending_kpoints.tetrahedra);
  case POSITION: return take_optional_numbers(text, &s->positions);
  case MOMENTS: return take_optional_numbers(text, &s->run->moments);
  case SPECIES: return take_species_cell(s, text);
  case BASIS:
    if (s->basis_vectors == 3) return 0;
    s->basis_vectors++;
    return fs_line_numbers(text, s->basis + (ptrdiff_t)3 * (s->basis_vectors - 1), 3);
  case DIVISIONS: fs_scan_numbers(&numbers, s->pending_kpoints.divisions, 3); break;
  case SPECIES_SHARES:
    s->species.shares_given = fs_scan_numbers(&numbers, s->species.shares, FS_MOST_SPECIES);
    break;
  case VOLUME: s->volume = number_or_nan(text); break;
  case FERMI_LEVEL: s->run->fermi[0] = number_or_nan(text); break;
  case ELECTRONIC_FREE_ENERGY:
    s->tags.last_change = number_or_nan(text) - s->energies.electronic_free;
    s->energies.electronic_free = number_or_nan(text);
    break;
  case ELECTRONIC_ZERO_WIDTH_ENERGY: s->energies.electronic_zero_width = number_or_nan(text); break;
  case IONIC_FREE_ENERGY: s->energies.ionic_free = number_or_nan(text); break;
  default: return take_tag(&s->tags, wanted, text);
  }
  return 0;
}

static int read_vasprun(fs_reading *reading) {
  static const fs_xml_reader reader = {.open = on_open, .text = on_text, .bulky = {"projected", "partial"}};
  state s = {.reading = reading, .run = &reading->run, .tags = fs_vasp_defaults(), .energies = no_energies};
  int error = fs_read_xml(&reading->source, &reader, &s);
  if (!error) error = end_step(&s, true);
  free(s.positions.values);
  free_kpoints(&s.own_kpoints);
  free_kpoints(&s.pending_kpoints);
  FS_TRY(error);
  if (!s.level_rows) return fs_refuse("it holds no eigenvalues");
  return s.has_levels ? offer(&s, true) : 0;
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "<modeling>", 256);
}

const fs_format fs_vasprun_format = {.name = "a vasprun.xml",
                                     .program = "VASP",
                                     .usual = "vasprun",
                                     .recognises = recognises,
                                     .read = read_vasprun};
