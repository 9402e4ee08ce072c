/* The import command. */
#include "app/commands.h"
#include "app/generate.h"
#include "io/import/dos_heading.h"
#include "io/import/formats.h"
#include "io/import/importer.h"
#include "io/units.h"

static const char usage[] =
    "usage: fermisolve import -o FILE [OPTION...] FILE_OR_FOLDER...\n"
    "Reads DFT runs into one input file: VASP's vasprun.xml, vaspout.h5, OUTCAR, EIGENVAL and DOSCAR,\n"
    "Quantum ESPRESSO's data-file-schema.xml and pw.x's text, ABINIT's GSR.nc, and a DOS as a table.\n"
    "They may be packed by gzip, xz or bzip2. A folder stands for one file of each run under it.\n\n"
    "  --skip-bad        list the files that cannot be imported, import the rest, and exit with 3\n"
    "  --steps           make a system of every ionic step that stores levels, not just the last\n"
    "  --any-kpoints     take a band path too, though it does not sample the zone\n"
    "  --smearing NAME   use this smearing instead of the files' own, such as fermi-dirac or gaussian\n"
    "  --order N         with --smearing methfessel-paxton (1)\n"
    "  --kT X            use this width, in eV, instead of the files' own\n"
    "  --temperature X   the same in kelvin\n"
    "  --spinors N       1 or 2, for an EIGENVAL that does not tell\n"
    "  --threads N       (every core)\n"
    "For a DOS:\n"
    "  --fermi X         fill it up to X eV instead of the file's Fermi level\n"
    "  --electrons N     scale it so that this filling is N electrons\n"
    "  --volume X        of the cell, in cubic angstroms\n"
    "  --area X          of the cell, in square angstroms\n"
    "  --columns LIST    a table's columns, from 1: the energy and then each spin, such as 1,3,4\n"
    "  --unit NAME       eV, meV, Ry or Ha: of a table's columns whose heading names none (eV)\n";

typedef struct {
  const char *output;
  fs_importer importer;
} settings;

static int parse_positive(const char *text, double *value) {
  FS_TRY(fs_parse_number(text, value));
  return *value > 0 && isfinite(*value) ? 0 : fs_refuse("%s is not positive and finite", text);
}

static int parse_count(const char *text, int most, int *value) {
  int64_t parsed;
  FS_TRY(fs_parse_integer(text, 1, most, &parsed));
  *value = (int)parsed;
  return 0;
}

static int parse_width(const char *text, bool kelvin, fs_import_options *options) {
  if (!isnan(options->width)) return fs_refuse("the width is given twice");
  FS_TRY(fs_parse_number(text, &options->width));
  options->kelvin = kelvin;
  if (kelvin) options->width *= FS_BOLTZMANN_EV;
  return options->width >= 0 && isfinite(options->width) ? 0
                                                         : fs_refuse("%s is negative or not finite", text);
}

static int parse_columns(const char *text, int64_t columns[3]) {
  const char *rest = text;
  memset(columns, 0, 3 * sizeof *columns);
  for (int i = 0; i < 3 && *rest; i++) {
    char *end;
    columns[i] = strtol(rest, &end, 10);
    if (columns[i] < 1) break;
    rest = end + strspn(end, ", ");
  }
  if (*rest || columns[1] < 1 || columns[0] == columns[1] || columns[2] == columns[0] ||
      columns[2] == columns[1])
    return fs_refuse("\"%.60s\" must be two or three different columns, counted from 1, such as 1,2", text);
  return 0;
}

static int take(void *context, int option, const char *value) {
  settings *s = context;
  fs_import_options *options = &s->importer.options;
  switch (option) {
  case 'o': s->output = value; break;
  case 'b': s->importer.skip_bad = true; break;
  case 'i': options->steps = true; break;
  case 'p': options->any_kpoints = true; break;
  case 's': return fs_parse_name(value, fermisolve_smearing_name, &options->smearing);
  case 'n': return parse_count(value, FERMISOLVE_MAX_ORDER, &options->order);
  case '2': return fs_parse_integer(value, 1, 2, &options->spinors);
  case 'j': return parse_count(value, FS_MAX_THREADS, &s->importer.threads);
  case 'e': return parse_positive(value, &options->electrons);
  case 'v': return parse_positive(value, &options->volume);
  case 'a': return parse_positive(value, &options->area);
  case 'c': return parse_columns(value, options->columns);
  case 'u':
    options->unit = fs_unit_in_title(value).name;
    return options->unit ? 0 : fs_refuse("\"%.60s\" is not one of eV, meV, Ry, Ha", value);
  case 'f':
    FS_TRY(fs_parse_number(value, &options->fermi));
    return isfinite(options->fermi) ? 0 : fs_refuse("%s is not finite", value);
  default: return parse_width(value, option == 'T', options);
  }
  return 0;
}

static void print_progress(int64_t done, int64_t files, double seconds) {
  printf("progress %lld of %lld files after %.0f s\n", (long long)done, (long long)files, seconds);
  fflush(stdout);
}

static int write_collection(hid_t file, const fs_draft *draft, void *collection) {
  (void)draft;
  return fs_collection_write(collection, file);
}

static void print_summary(const char *output, fs_importer *importer) {
  fs_collection *all = &importer->collection;
  fs_warnings_print(&all->notes, "note", stdout);
  if (importer->repeats)
    printf(
        "note: %lld more files belong to the same runs, and were passed over; name a file to import it too\n",
        (long long)importer->repeats);
  printf("wrote %s: %lld system%s, %lld levels, %s\n", output, (long long)all->count,
         all->count == 1 ? "" : "s", (long long)all->levels,
         all->differ ? "each with its own smearing" : fs_collection_smearing(all));
  fs_warnings_print(&all->warnings, "warning", stderr);
}

static int import(const char *output, fs_importer *importer, int count, char **operands) {
  fs_draft draft = {0};
  const fs_format *format;
  FS_TRY(fs_draft_plan(&draft, output));
  if (!fs_format_of(draft.path, &format) && format)
    return fs_refuse("the output %s is %s, which import never overwrites; name a new file", output,
                     format->name);
  for (int i = 0; i < count; i++) FS_TRY(fs_importer_add(importer, operands[i]));
  for (int64_t i = 0; i < importer->files.count; i++)
    if (fs_draft_threatens(&draft, importer->files.files[i].path))
      return fs_refuse("the output %s is one of the files to import", output);
  FS_TRY(fs_importer_read(importer));

  const long long files = importer->files.count;
  for (int64_t i = 0; i < importer->skipped.count; i++) {
    fs_make_printable(importer->skipped.items[i]);
    fprintf(stderr, "skipped %s\n", importer->skipped.items[i]);
  }
  if (!importer->collection.count) return fs_refuse("none of the %lld files can be imported", files);
  FS_TRY(fs_write_input(&draft, fs_collection_version(&importer->collection), write_collection,
                        &importer->collection));
  print_summary(output, importer);
  if (!importer->skipped.count) return 0;
  return fs_fail(FS_SOME_REFUSED, "%lld of %lld files were skipped", (long long)importer->skipped.count,
                 files);
}

int fs_import_command(int argc, char **argv) {
  static const struct option options[] = {{"output", required_argument, NULL, 'o'},
                                          {"smearing", required_argument, NULL, 's'},
                                          {"order", required_argument, NULL, 'n'},
                                          {"kT", required_argument, NULL, 'k'},
                                          {"temperature", required_argument, NULL, 'T'},
                                          {"skip-bad", no_argument, NULL, 'b'},
                                          {"steps", no_argument, NULL, 'i'},
                                          {"any-kpoints", no_argument, NULL, 'p'},
                                          {"spinors", required_argument, NULL, '2'},
                                          {"threads", required_argument, NULL, 'j'},
                                          {"fermi", required_argument, NULL, 'f'},
                                          {"electrons", required_argument, NULL, 'e'},
                                          {"volume", required_argument, NULL, 'v'},
                                          {"area", required_argument, NULL, 'a'},
                                          {"columns", required_argument, NULL, 'c'},
                                          {"unit", required_argument, NULL, 'u'},
                                          /* Released abbreviations, which later options made ambiguous. */
                                          {"s", required_argument, NULL, 's'},
                                          {"t", required_argument, NULL, 'T'},
                                          {0}};
  settings s = {.importer = {.options = fs_default_import_options(),
                             .threads = fs_usable_cores(),
                             .progress = print_progress}};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &s));
  if (!s.output || optind == argc) return fs_refuse("import needs -o FILE and at least one file to read");
  if (s.importer.options.order > 1 && s.importer.options.smearing != FERMISOLVE_METHFESSEL_PAXTON)
    return fs_refuse("--order needs --smearing methfessel-paxton");
  const int error = import(s.output, &s.importer, argc - optind, argv + optind);
  fs_importer_free(&s.importer);
  return error;
}
