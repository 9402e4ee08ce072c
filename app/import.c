/* The import command. */
#include "app/import.h"
#include "app/commands.h"

static const char usage[] =
    "usage: fermisolve import -o FILE [OPTION...] FILE_OR_FOLDER...\n"
    "Reads DFT runs into one input file: VASP's vasprun.xml, vaspout.h5, OUTCAR, EIGENVAL and DOSCAR,\n"
    "Quantum ESPRESSO's data-file-schema.xml and pw.x's text, ABINIT's GSR.nc, a DOS as a table,\n"
    "and Wannier90's NAME_hr.dat or NAME_tb.dat.\n"
    "They may be packed by gzip, xz or bzip2. A folder stands for one file of each run under it.\n\n"
    "  --skip-bad        list the files that cannot be imported, import the rest, and exit with 3\n"
    "  --steps           make a system of every ionic step that stores levels, not just the last\n"
    "  --any-kpoints     take a band path too, though it does not sample the zone\n"
    "  --smearing NAME   use this smearing instead of the files' own, such as fermi-dirac or gaussian\n"
    "  --order N         with --smearing methfessel-paxton (1)\n"
    "  --kT X            use this width, in eV, instead of the files' own\n"
    "  --temperature X   the same in kelvin\n"
    "  --spinors N       1 or 2, for an EIGENVAL or a Hamiltonian that does not tell\n"
    "  --with FILE       add the levels of an extra run, at the k-points that refine listed; may be "
    "repeated\n"
    "  --threads N        (every core)\n"
    "For a Hamiltonian:\n"
    "  --electrons N     the count in its bands; required\n"
    "  --two-spins       take the two files as the two spins of one crystal\n"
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
} import_settings;

static int take(void *context, const char *name, const char *value) {
  import_settings *settings = context;
  /* Released abbreviations, which later options made ambiguous. */
  if (strcmp(name, "s") == 0) name = "smearing";
  if (strcmp(name, "t") == 0) name = "temperature";
  if (strcmp(name, "output") != 0) return fs_set_import_option(&settings->importer, name, value);
  settings->output = value;
  return 0;
}

static void print_progress(int64_t done, int64_t files, double seconds) {
  printf("progress %lld of %lld files after %.0f s\n", (long long)done, (long long)files, seconds);
  fflush(stdout);
}

static void print_skipped(void *state, const char *line) {
  (void)state;
  fprintf(stderr, "skipped %s\n", line);
}

int fs_import_and_tell(fs_importer *importer, const char *output, char **paths, int count, FILE *notes) {
  importer->skipped = print_skipped;
  FS_TRY(fs_import(importer, output, (const char *const *)paths, count));
  fs_warnings_print(&importer->collection.notes, "note", notes);
  if (importer->repeats)
    fprintf(
        notes,
        "note: %lld more files belong to the same runs, and were passed over; name a file to import it too\n",
        (long long)importer->repeats);

  return 0;
}

int fs_check_none_skipped(const fs_importer *importer) {
  if (!importer->skipped_count) return 0;
  return fs_fail(FS_SOME_REFUSED, "%lld of %lld files were skipped", (long long)importer->skipped_count,
                 (long long)importer->files.count);
}

static int import(const char *output, fs_importer *importer, char **paths, int count) {
  const fs_collection *all = &importer->collection;
  importer->progress = print_progress;
  FS_TRY(fs_import_and_tell(importer, output, paths, count, stdout));
  printf("wrote %s: %lld system%s, %lld levels, %s\n", output, (long long)all->count,
         all->count == 1 ? "" : "s", (long long)all->levels,
         all->differ ? "each with its own smearing" : fs_collection_smearing(all));
  fs_warnings_print(&importer->collection.warnings, "warning", stderr);
  return fs_check_none_skipped(importer);
}

int fs_import_command(int argc, char **argv) {
  static const char *const options[] = {"output=", FS_IMPORT_OPTIONS, "s=", "t=", NULL};
  import_settings settings = {.importer = fs_default_importer()};
  int error = fs_parse_options(argc, argv, options, usage, take, &settings);
  if (!error && (!settings.output || optind == argc))
    error = fs_refuse("import needs -o FILE and at least one file to read");
  if (!error) error = import(settings.output, &settings.importer, argv + optind, argc - optind);
  fs_importer_free(&settings.importer);
  return error;
}
