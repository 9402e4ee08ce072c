/* The import command. */
#include "app/commands.h"
#include "app/generate.h"
#include "io/import/collection.h"
#include "io/units.h"

static const char usage[] =
    "usage: fermisolve import -o FILE [OPTION...] NATIVE_FILE...\n"
    "Reads vasprun.xml, vaspout.h5, data-file-schema.xml and GSR.nc, gzipped or not, into one input file.\n\n"
    "  --smearing NAME   use this smearing instead of the files' own:\n"
    "                    fermi-dirac, gaussian, methfessel-paxton or cold\n"
    "  --order N         with --smearing methfessel-paxton (1)\n"
    "  --kT X            use this width, in eV, instead of the files' own\n"
    "  --temperature X   the same in kelvin\n";

typedef struct {
  const char *output;
  int smearing;
  int64_t order;
  double width;
  const char *first; /* the file that set the collection's smearing */
  fs_collection collection;
} importer;

static int take(void *context, int option, const char *value) {
  importer *self = context;
  if (option == 'o') return self->output = value, 0;
  if (option == 's') return fs_parse_name(value, fermisolve_smearing_name, &self->smearing);
  if (option == 'n') return fs_parse_integer(value, 1, FERMISOLVE_MAX_ORDER, &self->order);
  if (!isnan(self->width)) return fs_refuse("the width is given twice");
  FS_TRY(fs_parse_number(value, &self->width));
  if (option == 'T') self->width *= FS_BOLTZMANN_EV;
  return self->width >= 0 && isfinite(self->width) ? 0 : fs_refuse("%s is negative or not finite", value);
}

static int settle_smearing(importer *self, const char *path, fs_native *run) {
  const fs_collection *others = &self->collection;
  if (!isnan(self->width)) run->width = run->conduction_width = self->width;
  if (self->smearing == FS_FOREIGN && run->smearing == FS_FOREIGN)
    return fs_refuse("%s: the run used %s, which is not one of our smearings; name one with --smearing%s",
                     path, run->foreign, isnan(run->width) ? " and --kT" : "");
  if (isnan(run->width))
    return fs_refuse("%s: the run used %s and has no width; give one with --kT or --temperature", path,
                     run->foreign);
  if (self->smearing != FS_FOREIGN) {
    if (run->smearing != self->smearing || run->order != self->order)
      printf("%s: using %s of width %g eV in place of its %s\n", path,
             fermisolve_smearing_name(self->smearing), run->width, run->foreign);
    run->smearing = self->smearing;
    run->order = (int)self->order;
  }
  if (!self->first)
    self->first = path;
  else if (run->smearing != others->smearing || run->order != others->order)
    return fs_refuse("%s: its smearing, %s (order %d), conflicts with %s (order %d) in %s; import them "
                     "apart, or name one with --smearing",
                     path, fermisolve_smearing_name(run->smearing), run->order,
                     fermisolve_smearing_name(others->smearing), others->order, self->first);
  return 0;
}

static int add_file(importer *self, const fs_draft *draft, const char *path) {
  fs_native run;
  if (fs_draft_threatens(draft, path))
    return fs_refuse("the output %s is one of the files to import", self->output);
  int error = fs_native_read(path, &run);
  if (!error) error = settle_smearing(self, path, &run);
  if (!error) error = fs_collection_add(&self->collection, path, &run);
  fs_native_free(&run);
  return error;
}

static int fill(hid_t file, const fs_draft *draft, void *collection) {
  (void)draft;
  return fs_collection_write(collection, file);
}

int fs_import_command(int argc, char **argv) {
  static const struct option options[] = {{"output", 1, NULL, 'o'},      {"smearing", 1, NULL, 's'},
                                          {"order", 1, NULL, 'n'},       {"kT", 1, NULL, 'k'},
                                          {"temperature", 1, NULL, 'T'}, {0}};
  importer self = {.smearing = FS_FOREIGN, .order = 1, .width = NAN};
  fs_draft draft = {0};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &self));
  if (!self.output || optind == argc) return fs_refuse("import needs -o FILE and at least one file to read");
  if (self.order > 1 && self.smearing != FERMISOLVE_METHFESSEL_PAXTON)
    return fs_refuse("--order needs --smearing methfessel-paxton");
  int error = fs_draft_plan(&draft, self.output);
  for (int i = optind; i < argc && !error; i++) error = add_file(&self, &draft, argv[i]);
  if (!error) error = fs_write_input(&draft, fill, &self.collection);
  if (!error)
    printf("wrote %s: %lld system%s, %lld levels, %s\n", self.output, (long long)self.collection.names.count,
           self.collection.names.count == 1 ? "" : "s", (long long)self.collection.levels.count,
           fermisolve_smearing_name(self.collection.smearing));
  fs_collection_free(&self.collection);
  return error;
}
