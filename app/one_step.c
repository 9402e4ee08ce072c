/* Imports, solves and shows in one command. The files between the steps live in a scratch folder. */
#include "app/commands.h"
#include "app/import.h"
#include "app/run.h"
#include "app/show/show.h"
#include "app/signals.h"
#include "io/import/formats.h"
#include <errno.h>
#include <ftw.h>
#include <sys/stat.h>
#include <unistd.h>

static const char usage[] = "usage: fermisolve FILE_OR_FOLDER... [section.key=value ...] [OPTION...]\n"
                            "Imports DFT runs, solves them and shows the results. No file is left, unless\n"
                            "output.file names a report. The options are those of import and of show.\n\n"
                            "  fermisolve vasprun.xml input.temperature=300 interpolate.mesh=auto\n"
                            "  fermisolve runs/ --skip-bad --csv\n";

typedef struct {
  fs_importer importer;
  fs_show_request request;
  fs_strings paths, settings;
  fs_config given; /* the user's settings */
  const volatile sig_atomic_t *stop;
  char scratch[PATH_MAX];
} one_step;

/* Whether it is HDF5 of no DFT program, and so needs no import. */
static bool is_input_file(const char *path) {
  const fs_format *format;
  return !fs_format_of(path, &format) && !format && H5Fis_hdf5(path) > 0;
}

bool fs_names_runs(const char *path) {
  struct stat status;
  const char *ending = strrchr(path, '.');
  const fs_format *format;
  if (stat(path, &status)) return false;
  if (!S_ISREG(status.st_mode)) return S_ISDIR(status.st_mode);
  if (ending && strcmp(ending, ".ini") == 0) return false;
  if (fs_format_of(path, &format)) format = fs_format_named_like(path);
  return format || H5Fis_hdf5(path) > 0;
}

static int take(void *context, const char *name, const char *value) {
  static const char *const of_show[] = {FS_SHOW_OPTIONS};
  one_step *step = context;
  for (int i = 0; i < FS_COUNT_OF(of_show); i++)
    if (strncmp(of_show[i], name, strlen(name)) == 0) return fs_take_show_option(&step->request, name, value);
  return fs_set_import_option(&step->importer, name, value);
}

/* A mistyped key is refused here, before the import takes its time. */
static int sort_operands(one_step *step, int count, char **words) {
  for (int i = 0; i < count; i++) {
    const bool is_setting = strchr(words[i], '=') && access(words[i], F_OK) != 0;
    if (is_setting) FS_TRY(fs_config_override(&step->given, words[i]));
    FS_TRY(fs_strings_add(is_setting ? &step->settings : &step->paths, words[i]));
  }
  if (step->given.of[FS_KEY_FILE].given)
    return fs_refuse("input.file is for a config; here the runs are the input");
  if (step->given.of[FS_KEY_RESUME].integer)
    return fs_refuse("run.resume needs a config, and an input file from fermisolve import");
  return 0;
}

static int make_scratch(one_step *step) {
  const char *asked = getenv("TMPDIR");
  const char *parent = asked && *asked ? asked : "/tmp";
  snprintf(step->scratch, sizeof step->scratch, "%s/fermisolve-XXXXXX", parent);
  if (mkdtemp(step->scratch)) return 0;
  return fs_fail(FERMISOLVE_ERROR_IO, "cannot make a folder in %s: %s; set TMPDIR", parent, strerror(errno));
}

static int remove_entry(const char *path, const struct stat *status, int kind, struct FTW *place) {
  (void)status;
  (void)kind;
  (void)place;
  return remove(path);
}

/* Sets a key to a file, as if the user had. */
static int add_file(one_step *step, const char *key, const char *folder, const char *name) {
  char setting[PATH_MAX + 32];
  snprintf(setting, sizeof setting, "%s=%s%s%s", key, folder, *folder ? "/" : "", name);
  FS_TRY(fs_config_override(&step->given, setting));
  return fs_strings_add(&step->settings, setting);
}

static int poll_signals(void *state) {
  const one_step *step = state;
  return *step->stop ? fs_fail(FERMISOLVE_STOPPED, "stopped by a signal") : 0;
}

static int import(one_step *step) {
  const fs_setting *of = step->given.of;
  fs_importer *importer = &step->importer;
  for (int64_t i = 0; of[FS_KEY_OUTPUT_FILE].given && i < step->paths.count; i++)
    if (fs_same_file(of[FS_KEY_OUTPUT_FILE].text, step->paths.items[i]))
      return fs_refuse("the output %s is one of the files to import", step->paths.items[i]);
  if (step->paths.count == 1 && is_input_file(step->paths.items[0]))
    return add_file(step, "input.file", "", step->paths.items[0]);
  importer->options.electrons_of_hamiltonians = of[FS_KEY_ELECTRONS].number;
  importer->poll = poll_signals;
  importer->state = step;
  FS_TRY(add_file(step, "input.file", step->scratch, "runs.h5"));
  return fs_import_and_tell(importer, of[FS_KEY_FILE].text, step->paths.items, (int)step->paths.count,
                            stderr);
}

/* A message about the input starts with its path, and a scratch file's would tell the user nothing. */
static int without_scratch_path(const one_step *step, int code) {
  const char *message = fermisolve_last_error();
  const size_t length = strlen(step->given.of[FS_KEY_FILE].text);
  const bool names_scratch = strncmp(message, step->scratch, strlen(step->scratch)) == 0;
  if (!code || !names_scratch || strlen(message) < length || strncmp(message + length, ": ", 2) != 0)
    return code;
  return fs_fail(code, "%s", message + length + 2);
}

/* Opens the report if there is one, as there is when only some systems were refused. */
static int solve(one_step *step, hid_t *report) {
  const fs_setting *output = &step->given.of[FS_KEY_OUTPUT_FILE];
  if (!output->given) FS_TRY(add_file(step, "output.file", step->scratch, "report.h5"));
  const fs_world world = fs_world_alone();
  fs_outcome outcome;
  const fs_invocation invocation = {.override_count = (int)step->settings.count,
                                    .overrides = step->settings.items,
                                    .stop = step->stop,
                                    .manner = FS_RUN_IN_ONE_STEP,
                                    .outcome = &outcome};
  const int code = without_scratch_path(step, fs_run(&world, &invocation));
  if (code == 0 || code == FS_SOME_REFUSED) FS_TRY(fs_hdf5_open(output->text, "report", false, report));
  return code;
}

/* The scratch folder is gone before anything is printed, so a closed pipe leaves nothing behind. */
static int import_solve_and_show(one_step *step) {
  hid_t report = H5I_INVALID_HID;
  fs_kept_error first = {0};
  step->stop = fs_catch_stop_signals();
  FS_TRY(make_scratch(step));
  fs_keep_error(&first, import(step));
  if (!first.code) fs_keep_error(&first, solve(step, &report));
  nftw(step->scratch, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
  fs_release_stop_signals();
  if (report < 0) return fs_kept_code(&first);
  const int error = fs_show(report, &step->request);
  fs_hdf5_close(report);
  FS_TRY(error);
  return first.code ? fs_kept_code(&first) : fs_check_none_skipped(&step->importer);
}

int fs_one_step_command(int argc, char **argv) {
  static const char *const options[] = {FS_IMPORT_OPTIONS, FS_SHOW_OPTIONS, NULL};
  one_step step = {.importer = fs_default_importer()};
  int error = fs_parse_options(argc, argv, options, usage, take, &step);
  if (!error) error = sort_operands(&step, argc - optind, argv + optind);
  if (!error) error = import_solve_and_show(&step);
  fs_importer_free(&step.importer);
  fs_config_free(&step.given);
  fs_strings_free(&step.paths);
  fs_strings_free(&step.settings);
  return error;
}
