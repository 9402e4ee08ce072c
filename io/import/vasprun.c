/* VASP's vasprun.xml. */
#include "io/import/vasp.h"
#include "io/import/xml.h"

/* These may stand in a <calculation>, which is an ionic step, or at the root. */
enum {
  LEVEL = FS_VASP_TAGS,
  WEIGHT,
  KPOINT,
  TETRAHEDRON,
  DIVISIONS,
  BASIS,
  VOLUME,
  FERMI_LEVEL,
  SPECIES,
  STEP_FREE,
  STEP_ZERO,
  FINAL_FREE,
  ITEMS
};
static const char *const paths[ITEMS] = {
    [LEVEL] = "eigenvalues/array/set/set/set/r",      [WEIGHT] = "kpoints/varray[weights]/v",
    [KPOINT] = "kpoints/varray[kpointlist]/v",        [TETRAHEDRON] = "kpoints/varray[tetrahedronlist]/v",
    [DIVISIONS] = "kpoints/generation/v[divisions]",  [BASIS] = "structure/crystal/varray[basis]/v",
    [VOLUME] = "structure/crystal/i[volume]",         [FERMI_LEVEL] = "dos/i[efermi]",
    [SPECIES] = "atominfo/array[atomtypes]/set/rc/c", [STEP_FREE] = "scstep/energy/i[e_fr_energy]",
    [STEP_ZERO] = "scstep/energy/i[e_0_energy]",      [FINAL_FREE] = "energy/i[e_fr_energy]"};

typedef struct {
  fs_reading *reading;
  fs_native *run;
  fs_vasp_run tags;
  bool has_levels;                      /* that have not been offered */
  int64_t rows, vectors, columns, step; /* k-points of all spins; of the basis; of a species; the levels' */
  fs_list kpoints, weights;             /* the latest, which may be of a later step than the levels */
  fs_list tetrahedra;
  double basis[9], volume, ions, neutral, energies[3];
} state;

static int copy_list(fs_list *to, const fs_list *from) {
  to->count = 0;
  for (int64_t i = 0; i < from->count; i++) FS_TRY(fs_list_append(to, from->values[i]));
  return 0;
}

/* Takes what the step that has just ended says, if that has the latest levels. VASP 5 mislabels a step's
 * final energies, so the way to zero width comes from its last electronic step. */
static void end_step(state *s, bool last) {
  fs_native *run = s->run;
  if (s->step != s->tags.ionic_steps) return;
  if (s->vectors == 3) fs_set_cell(run, s->basis, 1);
  if (s->volume > 0) run->volume = s->volume;
  run->total_energy =
      (s->energies[1] - s->energies[0]) + (isnan(s->energies[2]) ? s->energies[0] : s->energies[2]);
  run->converged = s->tags.electronic_steps ? fs_vasp_converged(&s->tags, last) : FS_NAN;
}

static int offer(state *s, bool last) {
  fs_native *run = s->run;
  for (int tag = FS_NELECT; tag <= FS_SIGMA; tag++)
    if (!s->tags.seen[tag]) return fs_refuse("its parameters lack %s", fs_vasp_tag_names[tag]);
  if (s->rows == 1) run->bands = run->levels.count;
  run->resolution = 1e-4;
  fs_apply_vasp_tags(&s->tags, run);
  fs_set_neutral_count(run, s->neutral, 1e-6);
  run->mesh.time_reversal = run->spinors == 1; /* all the symmetry that can be had without a list of it */
  for (int axis = 0; axis < 3 && run->kpoints.count >= 3; axis++)
    run->mesh.shift[axis] = remainder(run->kpoints.values[axis] * run->mesh.divisions[axis], 1);
  s->has_levels = false;
  return fs_offer(s->reading, s->step, last);
}

static int begin_step(state *s) {
  end_step(s, false);
  if (s->has_levels && s->reading->options->steps) FS_TRY(offer(s, false));
  s->tags.ionic_steps++;
  s->tags.electronic_steps = 0;
  s->energies[0] = s->energies[1] = s->energies[2] = FS_NAN;
  return 0;
}

static int open_levels(state *s, const char *below) {
  fs_native *run = s->run;
  if (!*below) {
    run->levels.count = run->occupations.count = run->spins = run->bands = s->rows = 0;
    s->has_levels = true;
    if (s->step != s->tags.ionic_steps) run->fermi[0] = FS_NAN;
    s->step = s->tags.ionic_steps;
    FS_TRY(copy_list(&run->kpoints, &s->kpoints));
    FS_TRY(copy_list(&run->mesh.tetrahedra, &s->tetrahedra));
    return copy_list(&run->weights, &s->weights);
  }
  if (strcmp(below, "/array/set/set") == 0) run->spins++;
  if (strcmp(below, "/array/set/set/set") != 0) return 0;
  if (s->rows == 1) run->bands = run->levels.count;
  return run->levels.count == s->rows++ * run->bands
             ? 0
             : fs_refuse("the k-points differ in their number of bands");
}

static int open_parameter(const state *s, const char *path) {
  const char *last = strrchr(path, '/');
  if (!last || fs_path_after(last, "/separator")) return FS_XML_ENTER;
  for (int tag = 0; tag < FS_VASP_TAGS && fs_path_after(last, "/i["); tag++) {
    const char *end = fs_path_after(last + 3, fs_vasp_tag_names[tag]);
    if (end && *end == ']' && !s->tags.seen[tag]) return tag;
  }
  return FS_XML_SKIP;
}

static int on_open(void *context, const char *path, const char **attributes, int *wanted) {
  state *s = context;
  const char *in_step = fs_path_after(path, "calculation/"), *rest = in_step ? in_step : path;
  const char *comment = fs_xml_attribute(attributes, "comment"), *below = fs_path_after(rest, "eigenvalues");
  char renamed[128];
  if (strcmp(rest, paths[LEVEL]) == 0) return *wanted = LEVEL, 0;
  if (strcmp(path, "calculation") == 0) return *wanted = FS_XML_ENTER, begin_step(s);
  if (fs_path_after(path, "parameters")) return *wanted = open_parameter(s, path), 0;
  if (fs_path_after(path, "structure[initialpos]")) {
    snprintf(renamed, sizeof renamed, "structure%s", path + strlen("structure[initialpos]"));
    rest = renamed;
  }
  *wanted = fs_xml_look_up(paths, ITEMS, rest);
  /* The k-points of KPOINTS_OPT follow the run's own, or say so. */
  if (strcmp(path, "kpoints") == 0 && s->weights.count && !s->tags.ionic_steps) *wanted = FS_XML_SKIP;
  if (comment && strstr(comment, "kpoints_opt")) *wanted = FS_XML_SKIP;
  if (strcmp(rest, "kpoints/generation") == 0) {
    const char *kind = fs_xml_attribute(attributes, "param");
    s->run->on_mesh = !kind || strcmp(kind, "listgenerated") != 0;
    s->run->path_sign = s->run->on_mesh ? NULL : "KPOINTS is in line mode";
  }
  if (*wanted != FS_XML_ENTER) return 0;
  if (strcmp(rest, "kpoints") == 0) s->kpoints.count = s->weights.count = s->tetrahedra.count = 0;
  if (strcmp(rest, "structure") == 0) s->vectors = 0;
  if (strcmp(rest, "scstep") == 0) s->tags.electronic_steps++;
  if (fs_path_after(rest, "atominfo")) s->columns = 0;
  return below ? open_levels(s, below) : 0;
}

static int take_level(fs_native *run, const char *text) {
  double values[2];
  const char *rest = text;
  int count = fs_scan_numbers(&rest, values, 2);
  if (count == 0) return fs_line_numbers(text, values, 1);
  FS_TRY(fs_list_append(&run->levels, values[0]));
  return count == 2 ? fs_list_append(&run->occupations, values[1]) : 0;
}

/* A species has its number of ions, its element, its mass and its valence. */
static int take_species(state *s, const char *text) {
  double valence;
  if (s->columns == 0) FS_TRY(fs_line_numbers(text, &s->ions, 1));
  if (s->columns == 1)
    fs_add_atoms(s->run, strcmp(text, "X") == 0 ? "Xe" : strcmp(text, "r") == 0 ? "Zr" : text, s->ions);
  if (s->columns++ == 3) s->neutral += fs_scan_numbers(&text, &valence, 1) ? s->ions * valence : FS_NAN;
  return 0;
}

/* An energy that overflowed its field is only unknown. */
static double number_or_nan(const char *text) {
  double value = FS_NAN;
  fs_scan_numbers(&text, &value, 1);
  return value;
}

static int on_text(void *context, int wanted, char *text) {
  state *s = context;
  switch (wanted) {
  case LEVEL: return take_level(s->run, text);
  case WEIGHT: return fs_xml_numbers(text, &s->weights);
  case KPOINT: return fs_xml_numbers(text, &s->kpoints);
  case TETRAHEDRON: return fs_xml_numbers(text, &s->tetrahedra);
  case DIVISIONS: return fs_scan_numbers(&(const char *){text}, s->run->mesh.divisions, 3), 0;
  case BASIS: return s->vectors < 3 ? fs_line_numbers(text, s->basis + 3 * s->vectors++, 3) : 0;
  case VOLUME: return s->volume = number_or_nan(text), 0;
  case FERMI_LEVEL: return s->run->fermi[0] = number_or_nan(text), 0;
  case SPECIES: return take_species(s, text);
  case STEP_FREE: s->tags.last_change = number_or_nan(text) - s->energies[0]; /* falls through */
  case STEP_ZERO:
  case FINAL_FREE: return s->energies[wanted - STEP_FREE] = number_or_nan(text), 0;
  default:
    s->tags.seen[wanted] = true;
    if (wanted >= FS_LSORBIT) return s->tags.of[wanted] = *text == 'T', 0;
    return wanted <= FS_NUPDOWN ? fs_line_numbers(text, &s->tags.of[wanted], 1)
                                : (s->tags.of[wanted] = number_or_nan(text), 0);
  }
}

static int read_vasprun(fs_reading *reading) {
  state s = {reading, &reading->run, fs_vasp_defaults(), .energies = {NAN, NAN, NAN}};
  int error = fs_read_xml(&reading->source, &(fs_xml_reader){on_open, on_text, {"projected", "partial"}}, &s);
  free(s.kpoints.values);
  free(s.weights.values);
  free(s.tetrahedra.values);
  FS_TRY(error);
  if (!s.rows) return fs_refuse("it holds no eigenvalues");
  end_step(&s, true);
  return s.has_levels ? offer(&s, true) : 0;
}

static bool recognises(const fs_source *source) {
  return fs_source_begins_with(source, "<modeling>", 256);
}

const fs_format fs_vasprun_format = {"a vasprun.xml", "VASP", "vasprun", recognises, read_vasprun};
