#include "io/import/importer.h"
#include "io/import/extras.h"
#include "io/import/formats.h"
#include "io/import/hamiltonians.h"
#include "io/write_input.h"
#include <pthread.h>
#include <stdatomic.h>
#include <sys/stat.h>

fs_importer fs_default_importer(void) {
  const fs_import_options options = {.smearing = FS_FOREIGN,
                                     .order = 1,
                                     .width = NAN,
                                     .fermi = NAN,
                                     .electrons = NAN,
                                     .volume = NAN,
                                     .area = NAN};
  return (fs_importer){.options = options, .threads = fs_usable_cores()};
}

static fs_pool *pool_of(fs_importer *importer) {
  if (!importer->pool) importer->pool = fs_pool_create(importer->threads);
  return importer->pool;
}

static int find_kind(void *context, int64_t index) {
  fs_found_file *file = &((fs_found_files *)context)->files[index];
  file->format = fs_kind_in_folder(file->path);
  return 0;
}

static int64_t count_known(const fs_found_files *found) {
  int64_t count = 0;
  for (int64_t i = 0; i < found->count; i++)
    if (found->files[i].format) count++;
  return count;
}

/* Appends the files that kept their format, and renumbers what they point at. */
static int take_known(const fs_found_files *found, fs_found_files *into) {
  int64_t *numbers = fs_allocate(found->count, sizeof *numbers);
  int error = numbers ? 0 : fs_out_of_memory("file names");
  for (int64_t i = 0; i < found->count && !error; i++) {
    numbers[i] = found->files[i].format ? into->count : -1;
    if (found->files[i].format) error = fs_found_files_add(into, found->files[i].path);
  }
  for (int64_t i = 0; i < found->count && !error; i++)
    if (numbers[i] >= 0 && found->files[i].xml >= 0)
      into->files[numbers[i]].xml = numbers[found->files[i].xml];
  free(numbers);
  return error;
}

static int add_runs(fs_importer *importer, const char *folder, fs_found_files *found) {
  FS_TRY(fs_list_folder(folder, found, &importer->collection.warnings));
  FS_TRY(fs_pool_run(pool_of(importer), found->count, find_kind, found));
  const int64_t known = count_known(found);
  if (!known && !importer->skip_bad)
    return fs_refuse(
        "folder %s holds no file of a known kind; a Hamiltonian counts only if its file is named", folder);
  FS_TRY(fs_keep_one_for_each_run(found));
  importer->repeats += known - count_known(found);
  return take_known(found, &importer->files);
}

/* Nothing but the files' kind is read yet. */
static int add_path(fs_importer *importer, const char *path) {
  struct stat status;
  if (stat(path, &status) || !S_ISDIR(status.st_mode)) return fs_found_files_add(&importer->files, path);
  fs_found_files found = {0};
  const int error = add_runs(importer, path, &found);
  fs_found_files_free(&found);
  return error;
}

typedef struct {
  fs_importer *importer;
  fermisolve_context *solver;
  pthread_t caller;
  double started;
  atomic_llong done, next_progress; /* files, and whole seconds */
} reading_loop;

static void report_progress(reading_loop *loop) {
  const long long done = ++loop->done;
  const long long seconds = (long long)(fs_seconds() - loop->started);
  long long due = loop->next_progress;
  if (!loop->importer->progress || seconds < due) return;
  if (atomic_compare_exchange_strong(&loop->next_progress, &due, seconds + 2 + seconds / 5))
    loop->importer->progress(done, loop->importer->files.count, (double)seconds);
}

/* Without skip_bad the first fault ends the loop. The files before it have been started, so the first of all
 * is known. pw.x's text often lacks the levels, which is no fault beside its XML. */
static int read_file(void *context, int64_t index) {
  reading_loop *loop = context;
  const fs_importer *importer = loop->importer;
  const fs_found_file *file = &importer->files.files[index];
  fs_import_outcome *outcome = &importer->outcomes[index];
  if (importer->poll && pthread_equal(pthread_self(), loop->caller)) FS_TRY(importer->poll(importer->state));
  const int error = fs_import_file(file->path, &importer->options, loop->solver, &outcome->content);
  report_progress(loop);
  if (error != FERMISOLVE_ERROR_ARGUMENT) return error;
  if (file->xml >= 0) {
    outcome->repeats = true;
    return 0;
  }
  outcome->fault = strdup(fermisolve_last_error());
  if (!outcome->fault) return fs_out_of_memory("a message");
  return importer->skip_bad ? 0 : error;
}

/* The text prints levels to 1e-4 eV. */
static bool end_alike(const fs_imported_file *text, const fs_imported_file *xml) {
  if (!text->count || !xml->count) return false;
  const fs_imported_system *printed = &text->systems[text->count - 1];
  const fs_imported_system *stored = &xml->systems[xml->count - 1];
  for (int64_t i = 0; i < printed->length && printed->length == stored->length; i++)
    if (fabs(printed->levels[i] - stored->levels[i]) > 2e-4) return false;
  return printed->length == stored->length;
}

/* Several .save folders may share one folder of texts, so a text is held against every XML that has one. */
static void mark_repeated_texts(fs_importer *importer) {
  const fs_found_file *files = importer->files.files;
  fs_import_outcome *outcomes = importer->outcomes;
  for (int64_t text = 0; text < importer->files.count; text++) {
    if (files[text].xml < 0) continue;
    const size_t folder_length = (size_t)(strrchr(files[text].path, '/') + 1 - files[text].path);
    for (int64_t xml = files[text].xml; xml < importer->files.count && !outcomes[text].repeats; xml++) {
      if (strncmp(files[xml].path, files[text].path, folder_length) != 0) break;
      if (strstr(files[xml].path, ".xml"))
        outcomes[text].repeats = end_alike(&outcomes[text].content, &outcomes[xml].content);
    }
  }
}

static void skip(fs_importer *importer, char *fault) {
  importer->skipped_count++;
  fs_make_printable(fault);
  if (importer->skipped) importer->skipped(importer->state, fault);
}

static int collect(fs_importer *importer) {
  importer->collection.kelvin = importer->options.kelvin;
  for (int64_t i = 0; i < importer->files.count; i++) {
    const fs_import_outcome *outcome = &importer->outcomes[i];
    if (outcome->repeats)
      importer->repeats++;
    else if (outcome->fault)
      skip(importer, outcome->fault);
    else if (!outcome->is_joined)
      FS_TRY(fs_collection_add(&importer->collection, &outcome->content));
  }
  return 0;
}

static int settle_spins(fs_importer *importer) {
  fs_import_outcome *outcomes = importer->outcomes;
  if (importer->files.count == 2)
    FS_TRY(fs_join_spins(&outcomes[0].content, &outcomes[1].content, importer->two_spins,
                         &outcomes[1].is_joined));
  else if (importer->two_spins)
    return fs_refuse("--two-spins needs two files, one Hamiltonian for each spin");
  if (importer->files.count == 2 && outcomes[1].is_joined) return 0;
  for (fs_import_outcome *own = outcomes; own < outcomes + importer->files.count; own++)
    if (own->content.count && own->content.systems->spin < 0)
      fs_warn(&own->content.warnings, own->content.systems->name,
              "its .win file says spin = down, and alone each of its bands holds two electrons; import it "
              "together "
              "with the file for spin up");
  return 0;
}

static int read_files(fs_importer *importer) {
  const int64_t count = importer->files.count;
  reading_loop loop = {
      .importer = importer, .caller = pthread_self(), .started = fs_seconds(), .next_progress = 2};
  importer->outcomes = calloc((size_t)count + 1, sizeof *importer->outcomes);
  if (!importer->outcomes) return fs_out_of_memory("file names");
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &loop.solver));
  const int error = fs_pool_run(pool_of(importer), count, read_file, &loop);
  fermisolve_close(loop.solver);
  for (int64_t i = 0; error == FERMISOLVE_ERROR_ARGUMENT && i < count; i++)
    if (importer->outcomes[i].fault)
      return fs_refuse("%s%s", importer->outcomes[i].fault,
                       count > 1 ? " (--skip-bad imports the other files)" : "");
  FS_TRY(error);
  mark_repeated_texts(importer);
  FS_TRY(settle_spins(importer));
  return collect(importer);
}

static int write_collection(hid_t file, const fs_draft *draft, void *collection) {
  (void)draft;
  return fs_collection_write(collection, file);
}

int fs_import(fs_importer *importer, const char *output, const char *const *paths, int64_t count) {
  fs_draft draft = {0};
  const fs_format *format;
  if (importer->options.order > 1 && importer->options.smearing != FERMISOLVE_METHFESSEL_PAXTON)
    return fs_refuse("--order needs --smearing methfessel-paxton");
  FS_TRY(fs_draft_plan(&draft, output));
  if (!fs_format_of(draft.path, &format) && format)
    return fs_refuse("the output %s is %s, which import never overwrites; name a new file", output,
                     format->name);
  for (int64_t i = 0; i < count; i++) FS_TRY(add_path(importer, paths[i]));
  for (int64_t i = 0; i < importer->files.count; i++)
    if (fs_draft_threatens(&draft, importer->files.files[i].path))
      return fs_refuse("the output %s is one of the files to import", output);

  for (int64_t i = 0; i < importer->extra_runs.count; i++)
    if (fs_draft_threatens(&draft, importer->extra_runs.items[i]))
      return fs_refuse("the output %s is one of the files to import", output);
  if (importer->extra_runs.count && (importer->files.count != 1 || importer->options.steps))
    return fs_refuse("--with adds to one run, so name one file, and do not give --steps");

  FS_TRY(read_files(importer));
  if (!importer->collection.count)
    return fs_refuse("none of the %lld files can be imported", (long long)importer->files.count);
  if (importer->extra_runs.count)
    FS_TRY(fs_add_extra_runs(&importer->extra_runs, &importer->options, &importer->outcomes[0].content));
  fs_hdf5_lock();
  const int error = fs_write_input(&draft, fs_collection_version(&importer->collection), write_collection,
                                   &importer->collection);
  fs_hdf5_unlock();
  return error;
}

void fs_importer_free(fs_importer *importer) {
  for (int64_t i = 0; importer->outcomes && i < importer->files.count; i++) {
    fs_imported_file_free(&importer->outcomes[i].content);
    free(importer->outcomes[i].fault);
  }
  free(importer->outcomes);
  fs_collection_free(&importer->collection);
  fs_found_files_free(&importer->files);
  fs_strings_free(&importer->extra_runs);

  fs_pool_destroy(importer->pool);
}
