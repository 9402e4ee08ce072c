/* VASP's vasprun.xml: the last step's eigenvalues, and the tags under <parameters>. */
#include "common.h"
#include "io/import/xml.h"

enum { NELECT, ISMEAR, SIGMA, NUPDOWN, LSORBIT, LNONCOLLINEAR, TAGS };
static const char *const tag_names[TAGS] = {"[NELECT]",  "[ISMEAR]",  "[SIGMA]",
                                            "[NUPDOWN]", "[LSORBIT]", "[LNONCOLLINEAR]"};
enum { LEVEL = TAGS, WEIGHT, VOLUME, FERMI_LEVEL };

typedef struct {
  double tags[TAGS];
  bool seen[TAGS];
  int reading, weight_lists;
  bool other_kpoints; /* inside the DOS of KPOINTS_OPT */
  int64_t kpoints;    /* of all spins */
} state;

static int open_eigenvalues(state *s, fs_native *run, const char *path, bool *wanted) {
  if (!*path) run->levels.count = run->spins = run->bands = s->kpoints = 0;
  if (strcmp(path, "/array/set/set") == 0) run->spins++;
  if (strcmp(path, "/array/set/set/set") == 0) {
    if (s->kpoints == 1) run->bands = run->levels.count;
    if (run->levels.count != s->kpoints++ * run->bands)
      return fs_refuse("the k-points differ in their number of bands");
  }
  s->reading = LEVEL;
  *wanted = strcmp(path, "/array/set/set/set/r") == 0;
  return 0;
}

static int on_open(void *context, fs_native *run, const char *path, const char **attributes, bool *wanted) {
  state *s = context;
  const char *in_step = fs_path_after(path, "modeling/calculation"),
             *rest = in_step ? in_step : path + strlen("modeling");
  const char *within = fs_path_after(rest, "/eigenvalues"),
             *comment = fs_xml_attribute(attributes, "comment"), *last = strrchr(path, '[');
  if (within && (!*within || *within == '/')) return open_eigenvalues(s, run, within, wanted);
  if (strcmp(rest, "/dos") == 0) s->other_kpoints = comment && strstr(comment, "kpoints_opt");
  s->weight_lists += strcmp(path, "modeling/kpoints/varray[weights]") == 0;
  s->reading = -1;
  if (s->weight_lists == 1 && strcmp(path, "modeling/kpoints/varray[weights]/v") == 0) s->reading = WEIGHT;
  if (!s->other_kpoints && strcmp(rest, "/dos/i[efermi]") == 0) s->reading = FERMI_LEVEL;
  if (fs_path_after(rest, "/structure") && !strstr(rest, "primitive") && strstr(rest, "/crystal/i[volume]"))
    s->reading = VOLUME;
  for (int tag = 0; last && tag < TAGS; tag++)
    if (!s->seen[tag] && fs_path_after(path, "modeling/parameters/") && strcmp(last, tag_names[tag]) == 0)
      s->reading = tag;
  *wanted = s->reading >= 0;
  return 0;
}

static int on_text(void *context, fs_native *run, const char *path, char *text) {
  (void)path;
  state *s = context;
  if (s->reading == LEVEL || s->reading == WEIGHT)
    return fs_xml_numbers(text, 1, s->reading == LEVEL ? &run->levels : &run->weights);
  if (s->reading >= TAGS) return fs_parse_number(text, s->reading == VOLUME ? &run->volume : &run->fermi[0]);
  s->seen[s->reading] = true;
  if (s->reading < LSORBIT) return fs_parse_number(text, &s->tags[s->reading]);
  s->tags[s->reading] = *text == 'T';
  return 0;
}

static int finish(void *context, fs_native *run) {
  const state *s = context;
  if (!s->kpoints) return fs_refuse("it holds no eigenvalues");
  for (int tag = NELECT; tag <= SIGMA; tag++)
    if (!s->seen[tag]) return fs_refuse("its parameters lack %s", tag_names[tag]);
  if (s->kpoints == 1) run->bands = run->levels.count;
  run->electrons = s->tags[NELECT];
  run->width = s->tags[SIGMA];
  run->spinors = s->tags[LSORBIT] != 0 || s->tags[LNONCOLLINEAR] != 0 ? 2 : 1;
  fs_set_vasp_smearing(run, s->tags[ISMEAR]);
  if (run->spins == 2 && s->seen[NUPDOWN] && s->tags[NUPDOWN] >= 0) {
    run->split = FS_FIXED_MOMENT;
    run->moment = s->tags[NUPDOWN];
    run->fermi[0] = NAN; /* the file has one value and does not say whose it is */
  }
  return 0;
}

const fs_xml_reader fs_vasprun_reader = {"modeling", sizeof(state), on_open, on_text, finish};
