/* The import command. */
#include "app/commands.h"
#include "app/generate.h"
#include "io/import/collection.h"
#include "io/import/folder.h"
#include "io/import/formats.h"
#include "io/units.h"
#include <stdatomic.h>
#include <sys/stat.h>

static const char usage[] =
    "usage: fermisolve import -o FILE [OPTION...] FILE_OR_FOLDER...\n"
    "Reads DFT runs into one input file: VASP's vasprun.xml, vaspout.h5, OUTCAR, EIGENVAL and DOSCAR, "
    "Quantum\n"
    "ESPRESSO's data-file-schema.xml and pw.x's text, ABINIT's GSR.nc, and a DOS as a table. They may be "
    "packed by\n"
    "gzip, xz or bzip2. A folder stands for one file of each run under it.\n\n"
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
    "  --area X          of the cell, in square angstroms\n";

typedef struct {
  const char *output;
  fs_import_options options;
  int64_t order, threads;
  bool skip_bad;
  fs_pool *pool;
  fermisolve_context *solver;
  fs_strings paths;
  fs_collection all;
  fs_imported_file *files;
  char **faults;   /* why each file was skipped, or NULL */
  int64_t repeats; /* files in folders that were passed over for another of their run */
  atomic_llong done, next_progress;
  double started;
} importer;

static int parse_positive(const char *text, double *value) {
  FS_TRY(fs_parse_number(text, value));
  return *value > 0 && isfinite(*value) ? 0 : fs_refuse("%s is not positive and finite", text);
}

static int take(void *context, int option, const char *value) {
  importer *self = context;
  fs_import_options *options = &self->options;
  switch (option) {
  case 'o': return self->output = value, 0;
  case 'b': return self->skip_bad = true, 0;
  case 'i': return options->steps = true, 0;
  case 'p': return options->any_kpoints = true, 0;
  case 's': return fs_parse_name(value, fermisolve_smearing_name, &options->smearing);
  case 'n': return fs_parse_integer(value, 1, FERMISOLVE_MAX_ORDER, &self->order);
  case '2': return fs_parse_integer(value, 1, 2, &options->spinors);
  case 'j': return fs_parse_integer(value, 1, FS_MAX_THREADS, &self->threads);
  case 'e': return parse_positive(value, &options->electrons);
  case 'v': return parse_positive(value, &options->volume);
  case 'a': return parse_positive(value, &options->area);
  case 'f':
    FS_TRY(fs_parse_number(value, &options->fermi));
    return isfinite(options->fermi) ? 0 : fs_refuse("%s is not finite", value);
  default:
    if (!isnan(options->width)) return fs_refuse("the width is given twice");
    FS_TRY(fs_parse_number(value, &options->width));
    if ((options->kelvin = option == 'T')) options->width *= FS_BOLTZMANN_EV;
    return options->width >= 0 && isfinite(options->width) ? 0
                                                           : fs_refuse("%s is negative or not finite", value);
  }
}

typedef struct {
  fs_strings paths;
  const fs_format **kinds;
} listing;

static int find_kind(void *context, int64_t index) {
  listing *found = context;
  found->kinds[index] = fs_kind_in_folder(found->paths.items[index]);
  return 0;
}

static int add_runs(importer *self, const char *folder, listing *found) {
  const int64_t before = self->paths.count;
  FS_TRY(fs_list_folder(folder, &found->paths, &self->all.warnings));
  if (!(found->kinds = fs_allocate(found->paths.count, sizeof(void *))))
    return fs_out_of_memory("file names");
  FS_TRY(fs_pool_run(self->pool, found->paths.count, find_kind, found));
  for (int64_t i = 0; i < found->paths.count; i++) self->repeats += found->kinds[i] != NULL;
  FS_TRY(fs_keep_one_for_each_run(&found->paths, found->kinds));
  for (int64_t i = 0; i < found->paths.count; i++)
    if (found->kinds[i]) FS_TRY(fs_strings_add(&self->paths, found->paths.items[i]));
  self->repeats -= self->paths.count - before;
  return self->paths.count > before || self->skip_bad
             ? 0
             : fs_refuse("folder %s holds no file of a known kind", folder);
}

static int add_operand(importer *self, const char *path) {
  struct stat status;
  listing found = {{0}};
  if (stat(path, &status) || !S_ISDIR(status.st_mode)) return fs_strings_add(&self->paths, path);
  int error = add_runs(self, path, &found);
  fs_strings_free(&found.paths);
  free(found.kinds);
  return error;
}

/* Without --skip-bad the first fault ends the loop. The files before it have been started, so the first of
 * all is known. */
static int read_file(void *context, int64_t index) {
  importer *self = context;
  int error = fs_import_file(self->paths.items[index], &self->options, self->solver, &self->files[index]);
  if (error == FERMISOLVE_ERROR_ARGUMENT && !(self->faults[index] = strdup(fermisolve_last_error())))
    return fs_out_of_memory("a message");
  long long done = ++self->done, seconds = (long long)(fs_seconds() - self->started),
            due = self->next_progress;
  if (seconds >= due &&
      atomic_compare_exchange_strong(&self->next_progress, &due, seconds + 2 + seconds / 5)) {
    printf("progress %lld of %lld files after %lld s\n", done, (long long)self->paths.count, seconds);
    fflush(stdout);
  }
  return self->skip_bad && self->faults[index] ? 0 : error;
}

static int read_files(importer *self) {
  self->files = calloc((size_t)self->paths.count + 1, sizeof *self->files);
  self->faults = calloc((size_t)self->paths.count + 1, sizeof *self->faults);
  if (!self->files || !self->faults) return fs_out_of_memory("file names");
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &self->solver));
  int error = fs_pool_run(self->pool, self->paths.count, read_file, self);
  for (int64_t i = 0; error == FERMISOLVE_ERROR_ARGUMENT && i < self->paths.count; i++)
    if (self->faults[i])
      return fs_refuse("%s%s", self->faults[i],
                       self->paths.count > 1 ? " (--skip-bad imports the other files)" : "");
  return error;
}

static int fill(hid_t file, const fs_draft *draft, void *collection) {
  (void)draft;
  return fs_collection_write(collection, file);
}

static int write_systems(importer *self, fs_draft *draft) {
  fs_collection *all = &self->all;
  int64_t skipped = 0;
  for (int64_t i = 0; i < self->paths.count; i++) {
    FS_TRY(fs_collection_add(all, &self->files[i]));
    if (!self->faults[i]) continue;
    fs_make_printable(self->faults[i]);
    fprintf(stderr, "skipped %s\n", self->faults[i]);
    skipped++;
  }
  if (!all->count) return fs_refuse("none of the %lld files can be imported", (long long)self->paths.count);
  FS_TRY(fs_write_input(draft, fs_collection_version(all), fill, all));
  fs_warnings_print(&all->notes, "note", stdout);
  if (self->repeats)
    printf(
        "note: %lld more files belong to the same runs, and were passed over; name a file to import it too\n",
        (long long)self->repeats);
  printf("wrote %s: %lld system%s, %lld levels, %s\n", self->output, (long long)all->count,
         all->count == 1 ? "" : "s", (long long)all->levels,
         all->differ ? "each with its own smearing" : fs_collection_smearing(all));
  fs_warnings_print(&all->warnings, "warning", stderr);
  return skipped ? fs_fail(FS_SOME_REFUSED, "%lld of %lld files were skipped", (long long)skipped,
                           (long long)self->paths.count)
                 : 0;
}

static int import(importer *self, int count, char **operands) {
  fs_draft draft = {0};
  const fs_format *format;
  FS_TRY(fs_draft_plan(&draft, self->output));
  if (!fs_format_of(draft.path, &format) && format)
    return fs_refuse("the output %s is %s, which import never overwrites; name a new file", self->output,
                     format->name);
  for (int i = 0; i < count; i++) FS_TRY(add_operand(self, operands[i]));
  for (int64_t i = 0; i < self->paths.count; i++)
    if (fs_draft_threatens(&draft, self->paths.items[i]))
      return fs_refuse("the output %s is one of the files to import", self->output);
  FS_TRY(read_files(self));
  return write_systems(self, &draft);
}

int fs_import_command(int argc, char **argv) {
  static const struct option options[] = {
      {"output", 1, NULL, 'o'},
      {"smearing", 1, NULL, 's'},
      {"order", 1, NULL, 'n'},
      {"kT", 1, NULL, 'k'},
      {"temperature", 1, NULL, 'T'},
      {"skip-bad", 0, NULL, 'b'},
      {"steps", 0, NULL, 'i'},
      {"any-kpoints", 0, NULL, 'p'},
      {"spinors", 1, NULL, '2'},
      {"threads", 1, NULL, 'j'},
      {"fermi", 1, NULL, 'f'},
      {"electrons", 1, NULL, 'e'},
      {"volume", 1, NULL, 'v'},
      {"area", 1, NULL, 'a'},
      {"s", 1, NULL, 's'},
      {"t", 1, NULL, 'T'}, /* released abbreviations, which later options would make ambiguous */
      {0}};
  importer self = {.options = {FS_FOREIGN, 1, NAN, NAN, NAN, NAN, NAN},
                   .order = 1,
                   .threads = fs_usable_cores(),
                   .next_progress = 2,
                   .started = fs_seconds()};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &self));
  if (!self.output || optind == argc) return fs_refuse("import needs -o FILE and at least one file to read");
  if (self.order > 1 && self.options.smearing != FERMISOLVE_METHFESSEL_PAXTON)
    return fs_refuse("--order needs --smearing methfessel-paxton");
  self.options.order = (int)self.order;
  self.pool = fs_pool_create((int)self.threads);
  int error = import(&self, argc - optind, argv + optind);
  for (int64_t i = 0; self.files && self.faults && i < self.paths.count; i++) {
    fs_imported_file_free(&self.files[i]);
    free(self.faults[i]);
  }
  fs_collection_free(&self.all);
  fs_strings_free(&self.paths);
  fermisolve_close(self.solver);
  fs_pool_destroy(self.pool);
  free(self.files);
  free(self.faults);
  return error;
}
