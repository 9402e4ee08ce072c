/* Opening an input or a table of defects for a caller of the library. */
#include "io/library/entry.h"
#include <strings.h>

static int open_input_file(fermisolve_input *opened, const char *config, const char *const *settings,
                           int count) {
  fs_input *input = &opened->input;
  FS_TRY(fs_config_load(&opened->config, config, count, (char *const *)settings));
  FS_TRY(fs_input_open(input, &opened->config));
  if (input->defects) FS_TRY(fs_defects_check(&opened->config, input->defects));
  FS_TRY(fs_input_load(input, (fs_range){.first = 0, .count = input->problem.systems}));
  opened->source = fs_input_source(input);
  return fs_input_share(input, fs_usable_cores() + 1);
}

static int open_defects_alone(fermisolve_input *opened, const char *const *settings, int count) {
  fs_config *config = &opened->config;
  fs_input *input = &opened->input;
  for (int i = 0; i < count; i++) FS_TRY(fs_config_override(config, settings[i]));
  FS_TRY(fs_defects_open(config, &input->defects));
  if (!input->defects) return fs_refuse("there is no table of defects; set defects.file");
  input->config = config;
  FERMISOLVE_PROBLEM_INIT(&input->problem);
  input->problem.defects = &input->defects->problem;
  input->problem.growth = &input->defects->growth;
  return fs_defects_check(config, input->defects);
}

static int open_as_asked(fermisolve_input *opened, const char *config, const char *const *settings, int count,
                         int flags) {
  opened->config.width_may_lack = flags & FERMISOLVE_WIDTH_MAY_LACK;
  if (!(flags & FERMISOLVE_DEFECTS_ALONE))
    FS_TRY(open_input_file(opened, config, settings, count));
  else if (config)
    return fs_refuse("defects alone take settings, and no config file");
  else
    FS_TRY(open_defects_alone(opened, settings, count));
  opened->config.path = NULL; /* it is the caller's */
  return fs_warnings_list(&opened->config.warnings, &opened->warnings);
}

int fermisolve_input_open(const char *config, const char *const *settings, int count, int flags,
                          fermisolve_input **input) {
  if (!input || (count > 0 && !settings)) return fs_refuse("the settings or the place for the input is NULL");
  *input = calloc(1, sizeof **input);
  if (!*input) return fs_out_of_memory("an input");
  const locale_t callers = fs_enter_io();
  const int error = open_as_asked(*input, config, settings, count, flags);
  if (error) {
    fermisolve_input_close(*input);
    *input = NULL;
  }
  return fs_leave_io(callers, error);
}

void fermisolve_input_close(fermisolve_input *input) {
  if (!input) return;
  fs_hdf5_lock();
  fs_input_close(&input->input);
  fs_hdf5_unlock();
  fs_config_free(&input->config);
  fs_strings_free(&input->warnings);
  fs_strings_free(&input->texts);
  free(input->numbers);
  free(input);
}

const fermisolve_problem *fermisolve_input_problem(const fermisolve_input *input) {
  return input ? &input->input.problem : NULL;
}

const fermisolve_source *fermisolve_input_source(const fermisolve_input *input) {
  return input && input->source.read ? &input->source : NULL;
}

const char *fermisolve_input_setting(const fermisolve_input *input, const char *name) {
  for (fs_key key = 0; input && name && key < FS_KEYS; key++) {
    char own[64];
    snprintf(own, sizeof own, "%s.%s", fs_key_section(key), fs_key_name(key));
    if (strcasecmp(own, name) == 0 && fs_is_set(&input->config.of[key]))
      return fs_config_text(&input->config, key);
  }
  return NULL;
}

const char *fermisolve_input_warning(const fermisolve_input *input, int number) {
  return input && number >= 0 && number < input->warnings.count ? input->warnings.items[number] : NULL;
}
