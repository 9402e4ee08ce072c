/* The settings that an input file supplies, and warnings about what it seems to mean and does not say. */
#include "io/input.h"
#include "io/units.h"
#include <strings.h>

enum { MOST_SMEARINGS = 32 }; /* more than there are, with their orders */

static int unit_attribute(hid_t file, const char *object, char **text) {
  FS_TRY(fs_hdf5_text_attribute(file, object, "unit", text));
  return *text ? 0 : fs_hdf5_text_attribute(file, object, "units", text);
}

static int result_unit(const char *text) {
  for (int unit = 0; text && fs_unit_name(unit); unit++)
    if (fs_parse_energy_unit(text) == fs_unit_in_ev(unit)) return unit;
  return -1;
}

static bool uses_kelvin(const fs_config *config) {
  return config->of[FS_KEY_TEMPERATURE].text || config->of[FS_KEY_SWEEP_TEMPERATURE].text;
}

/* Without a temperature in kelvin the unit is only a label, so one of another program's may pass with a
 * warning. */
static int choose_unit(fs_input *input, const char *holder, const char *stated) {
  fs_config *config = input->config;
  int unit = result_unit(stated);
  snprintf(input->unit_origin, sizeof input->unit_origin, "%s%.60s",
           config->of[FS_KEY_UNIT].text ? "from input.unit"
           : unit < 0                   ? "by default"
                                        : "from the attribute of ",
           config->of[FS_KEY_UNIT].text || unit < 0 ? "" : holder);
  if (config->of[FS_KEY_UNIT].text) {
    if (unit >= 0 && unit != fs_input_unit(input))
      fs_warn(&config->warnings, NULL,
              "input.unit = %s relabels levels that say they are in %s, and converts nothing; remove it "
              "unless the file is wrong",
              fs_unit_name(fs_input_unit(input)), fs_unit_name(unit));
    return 0;
  }
  if (stated && unit < 0) {
    if (uses_kelvin(config) || H5Aexists_by_name(input->file, holder, "unit", H5P_DEFAULT) > 0)
      return fs_refuse("the unit of %s, \"%.60s\", is not one of eV, Ry, Ha; set input.unit", holder, stated);
    fs_warn(
        &config->warnings, NULL,
        "the unit of %s, \"%.60s\", is not one of eV, Ry, Ha, so the results are labelled eV; set input.unit",
        holder, stated);
  }
  return fs_config_set(config, FS_KEY_UNIT, fs_unit_name(unit < 0 ? FS_UNIT_EV : unit));
}

static int resolve_unit(fs_input *input) {
  const char *levels = input->levels.name;
  char *own = NULL, *root = NULL;
  int error = unit_attribute(input->file, levels, &own);
  if (error && input->config->of[FS_KEY_UNIT].text) error = 0;
  bool from_root = !own && !error && unit_attribute(input->file, "/", &root) == 0 && result_unit(root) >= 0;
  if (!error) error = choose_unit(input, from_root ? "/" : levels, from_root ? root : own);
  free(own);
  free(root);
  return error;
}

int fs_input_honour_unit(fs_input *input, fs_input_number number) {
  fs_input_column *column = &input->columns[number];
  const int power = number == FS_INPUT_VOLUME ? 3 : number == FS_INPUT_AREA ? 2 : 0;
  const bool kelvin = number == FS_INPUT_KT && input->config->of[FS_KEY_TEMPERATURE].text;
  char *stated = NULL, *levels = NULL;
  if (number == FS_INPUT_ELECTRONS || number == FS_INPUT_EXCESS || number == FS_INPUT_METAL) return 0;
  FS_TRY(unit_attribute(input->file, column->dataset.name, &stated));
  if (!stated) return 0;
  unit_attribute(input->file, input->levels.name, &levels);
  double size = power ? fs_parse_length_unit(stated, power) : fs_parse_energy_unit(stated);
  bool like_levels =
      !power && levels && (strcmp(stated, levels) == 0 || size == fs_parse_energy_unit(levels));
  int error = 0;
  if (like_levels)
    column->scale = 1;
  else if (!isnan(size))
    column->scale = power ? size : size / fs_unit_in_ev(fs_input_unit(input));
  else if (kelvin)
    error = fs_refuse("the unit of %s, \"%.60s\", is not kelvin", column->dataset.name, stated);
  else if (*stated)
    fs_warn(&input->config->warnings, NULL,
            "the unit of %s, \"%.60s\", is not known, and %s is assumed; correct the attribute",
            column->dataset.name, stated,
            power == 3 ? "angstrom^3"
            : power    ? "angstrom^2"
                       : fs_unit_name(fs_input_unit(input)));
  free(stated);
  free(levels);
  return error;
}

static int resolve_smearing(fs_input *input) {
  fs_config *config = input->config;
  const fs_setting *smearing = &config->of[FS_KEY_SMEARING], *order = &config->of[FS_KEY_ORDER];
  char *text = NULL;
  if (!smearing->text) FS_TRY(fs_hdf5_text_attribute(input->file, "/", "smearing", &text));
  bool per_system = text && strcmp(text, FS_PER_SYSTEM) == 0;
  int error =
      smearing->text || per_system ? 0 : fs_config_set(config, FS_KEY_SMEARING, text ? text : "fermi-dirac");
  free(text);
  if (error) return fs_fail(error, "attribute \"smearing\" of /: %s", fermisolve_last_error());
  if (per_system)
    return order->text
               ? fs_refuse("its systems have their own smearings, so solver.order needs solver.smearing")
               : 0;
  bool has_order = smearing->integer == FERMISOLVE_METHFESSEL_PAXTON;
  if (!has_order && order->integer > 1 && !(order->line && smearing->given && !smearing->line))
    return fs_refuse("solver.order is %d, but only methfessel-paxton has orders and the smearing is %s",
                     (int)order->integer, fermisolve_smearing_name((int)smearing->integer));
  if (has_order && order->text) return 0;
  double stated = 1;
  if (has_order) FS_TRY(fs_hdf5_number_attribute(input->file, "/", "order", &stated));
  return fs_config_set(config, FS_KEY_ORDER, fs_exact_digits(stated).text)
             ? fs_refuse("attribute \"order\" of /: %s", fermisolve_last_error())
             : 0;
}

static int note_smearing(fs_input *input, int64_t system, const char *name, double order) {
  fs_input_method choice = {0, 1};
  FS_TRY(fs_parse_name(name, fermisolve_smearing_name, &choice.smearing));
  if (choice.smearing == FERMISOLVE_METHFESSEL_PAXTON)
    choice.order = order >= 1 && order <= FERMISOLVE_MAX_ORDER ? (int)order : 0;
  if (!choice.order) return fs_refuse("order %g is not from 1 to %d", order, FERMISOLVE_MAX_ORDER);
  int place = 0;
  while (place < input->method_count &&
         (input->methods[place].smearing != choice.smearing || input->methods[place].order != choice.order))
    place++;
  if (place == input->method_count) input->methods[input->method_count++] = choice;
  input->method_of[system] = place;
  return 0;
}

static int read_own_smearings(fs_input *input) {
  int64_t systems = input->problem.systems;
  fs_strings names = {0};
  fs_dataset shape;
  double *orders = NULL;
  int error = fs_hdf5_read_strings(input->file, "/smearing", &names);
  if (!error) error = fs_dataset_load(&shape, input->file, "/order", &orders);
  if (!error && (names.count != systems || shape.count != systems))
    error = fs_refuse("/smearing and /order must each have one entry for each of the %lld systems",
                      (long long)systems);
  if (!error && !(input->method_of = fs_allocate(systems, sizeof(int32_t))))
    error = fs_out_of_memory("the smearings");
  for (int64_t s = 0; s < systems && !error; s++)
    if (note_smearing(input, s, names.items[s], orders[s]))
      error = fs_refuse("the smearing of system %lld: %s", (long long)s, fermisolve_last_error());
  fs_strings_free(&names);
  free(orders);
  return error;
}

int fs_input_read_smearings(fs_input *input) {
  const fs_setting *of = input->config->of;
  input->own_smearings = !of[FS_KEY_SMEARING].text;
  if (!(input->methods = calloc(MOST_SMEARINGS, sizeof *input->methods)))
    return fs_out_of_memory("the smearings");
  if (of[FS_KEY_SMEARING].text)
    input->methods[input->method_count++] =
        (fs_input_method){(int)of[FS_KEY_SMEARING].integer, (int)of[FS_KEY_ORDER].integer};
  else
    FS_TRY(read_own_smearings(input));
  input->problem.smearing = input->methods->smearing;
  input->problem.order = input->methods->order;
  bool asked_in_kelvin =
      (of[FS_KEY_TEMPERATURE].given || of[FS_KEY_SWEEP_TEMPERATURE].given) && !of[FS_KEY_SMEARING].given;
  for (int i = 0; asked_in_kelvin && i < input->method_count; i++) {
    if (input->methods[i].smearing == FERMISOLVE_FERMI_DIRAC || fs_is_tetrahedral(input->methods[i].smearing))
      continue;
    fs_warn(&input->config->warnings, NULL,
            "the temperature only sets the width of the file's %s smearing, which is no physical "
            "temperature; set solver.smearing = fermi-dirac, or name that smearing to keep it",
            fermisolve_smearing_name(input->methods[i].smearing));
    break;
  }
  return 0;
}

/* A key that the user left out names /<key>, if the file has that. */
static int default_dataset(const fs_input *input, fs_key key) {
  char path[32];
  fs_setting *setting = &input->config->of[key];
  snprintf(path, sizeof path, "/%s", fs_key_name(key));
  bool present = fs_hdf5_has(input->file, path);
  /* These cannot change an answer by being absent, so a config may spell out their default. */
  if ((key == FS_KEY_GUESS || key == FS_KEY_VOLUME || key == FS_KEY_AREA) && setting->dataset &&
      strcmp(setting->dataset, path) == 0 && !present)
    fs_config_unset(input->config, key);
  return !setting->text && present ? fs_config_set(input->config, key, path) : 0;
}

/* A file of version 1 may hold anything under the names that version 2 gave a meaning. */
static int default_new_dataset(const fs_input *input, fs_key key) {
  const char *name = fs_key_name(key);
  if (input->version > 1) return default_dataset(input, key);
  if (!input->config->of[key].text && fs_hdf5_has(input->file, name))
    fs_warn(&input->config->warnings, NULL,
            "/%s is not used in a file of format version 1 unless it is named; set input.%s = /%s, or %s",
            name, name, name, fs_key_rivals(key) == FS_EXCESSES ? "input.excess" : "= none");
  return 0;
}

/* Of keys that are rivals, at most one may default. A swept axis replaces them all. */
static int default_rivals(const fs_input *input, fs_rivals rivals, fs_rivals swept) {
  fs_config *config = input->config;
  fs_key chosen = fs_config_chosen(config, rivals);
  if (swept && fs_config_axis(config, swept).count) {
    if (chosen != FS_KEYS) fs_config_unset(config, chosen);
    return 0;
  }
  if (chosen != FS_KEYS) return 0;
  for (fs_key key = 0; key < FS_KEYS; key++) {
    if (fs_key_rivals(key) != rivals) continue;
    FS_TRY(rivals == FS_WIDTHS || key == FS_KEY_EXCESS ? default_dataset(input, key)
                                                       : default_new_dataset(input, key));
    if (config->of[key].text && chosen != FS_KEYS)
      return fs_refuse("it has both /%s and /%s; name one of them under [input]", fs_key_name(chosen),
                       fs_key_name(key));
    if (config->of[key].text) chosen = key;
  }
  return 0;
}

static int resolve_filling(const fs_input *input) {
  fs_config *config = input->config;
  const fs_setting *of = config->of;
  fs_key swept = fs_config_chosen(config, FS_SWEPT_FILLINGS), excess = fs_config_chosen(config, FS_EXCESSES);
  if (swept == FS_KEY_SWEEP_MU)
    fs_config_unset(config, FS_KEY_MU);
  else if (swept == FS_KEYS && excess == FS_KEYS && !of[FS_KEY_DEFECTS_FILE].text)
    FS_TRY(of[FS_KEY_ELECTRONS].text ? default_new_dataset(input, FS_KEY_MU)
                                     : default_dataset(input, FS_KEY_MU));
  if (swept != FS_KEY_SWEEP_MU && !fs_is_set(&of[FS_KEY_MU])) {
    if (!of[FS_KEY_ELECTRONS].text)
      return fs_refuse("there is no dataset /electrons; set input.electrons to a number or a dataset");
    return default_rivals(input, FS_EXCESSES, FS_SWEPT_FILLINGS);
  }
  fs_key other = swept != FS_KEYS && swept != FS_KEY_SWEEP_MU ? swept : excess;
  if (other == excess && excess != FS_KEYS && !of[excess].dataset && of[excess].number == 0) other = FS_KEYS;
  if (other != FS_KEYS)
    return fs_refuse("a given mu sets the count, so %s.%s cannot be given too", fs_key_section(other),
                     fs_key_name(other));
  if (excess != FS_KEYS) fs_config_unset(config, excess);
  return 0;
}

static int resolve_datasets(const fs_input *input) {
  static const fs_key plain[] = {FS_KEY_OFFSETS,   FS_KEY_NAMES, FS_KEY_WEIGHTS,
                                 FS_KEY_ELECTRONS, FS_KEY_GUESS, FS_KEY_VOLUME};
  const fs_config *config = input->config;
  for (int i = 0; i < FS_COUNT_OF(plain); i++) FS_TRY(default_dataset(input, plain[i]));
  /* In version 1 only an import's /area is sure to be the cell's. */
  if (input->version > 1 || config->of[FS_KEY_AREA].text || fs_hdf5_has(input->file, "/native_mu") ||
      config->of[FS_KEY_EXCESS_CM2].text || config->of[FS_KEY_SWEEP_EXCESS_CM2].text)
    FS_TRY(default_dataset(input, FS_KEY_AREA));
  if (config->of[FS_KEY_DEFECTS_FILE].text) FS_TRY(default_dataset(input, FS_KEY_VBM));
  FS_TRY(resolve_filling(input));
  FS_TRY(default_rivals(input, FS_CORRECTIONS, FS_NO_RIVALS));
  FS_TRY(default_rivals(input, FS_WIDTHS, FS_SWEPT_WIDTHS));
  if (fs_config_chosen(config, FS_WIDTHS) != FS_KEYS || fs_config_axis(config, FS_SWEPT_WIDTHS).count)
    return 0;
  return fs_is_tetrahedral((int)config->of[FS_KEY_SMEARING].integer)
             ? fs_config_set(input->config, FS_KEY_KT, "0")
             : fs_refuse("there is no dataset /kT or /temperature; set input.kT or input.temperature");
}

typedef struct {
  const fs_input *input;
  const char *group;
} group_scan;

static bool resembles(const char *name, fs_key key) {
  if (key == FS_KEY_WEIGHTS &&
      (strcasestr(name, "weight") || strcasecmp(name, "wk") == 0 || strcasecmp(name, "wtk") == 0))
    return true;
  return fs_edit_distance(name, fs_key_name(key)) <= 1 + (key != FS_KEY_EXCESS);
}

/* Only optional datasets that change the answer can be missed without an error. */
static herr_t warn_of_near_miss(hid_t group, const char *name, const H5L_info_t *link, void *context) {
  static const fs_key keys[] = {FS_KEY_WEIGHTS, FS_KEY_OFFSETS, FS_KEY_EXCESS};
  const group_scan *scan = context;
  fs_config *config = scan->input->config;
  (void)group, (void)link;
  for (int i = 0; i < FS_COUNT_OF(keys); i++) {
    bool settled = keys[i] == FS_KEY_EXCESS ? fs_config_chosen(config, FS_EXCESSES) != FS_KEYS ||
                                                  fs_config_axis(config, FS_SWEPT_FILLINGS).count ||
                                                  fs_is_set(&config->of[FS_KEY_MU])
                                            : config->of[keys[i]].text != NULL;
    settled |= keys[i] == FS_KEY_WEIGHTS && fs_is_tetrahedral((int)config->of[FS_KEY_SMEARING].integer);
    if (!settled && resembles(name, keys[i]))
      fs_warn(
          &config->warnings, NULL,
          "%s/%.60s is not read, so the run has no %s; set input.%s = %s/%.60s to use it, or input.%s = %s",
          scan->group, name, fs_key_name(keys[i]), fs_key_name(keys[i]), scan->group, name,
          fs_key_name(keys[i]),
          keys[i] == FS_KEY_WEIGHTS  ? "1"
          : keys[i] == FS_KEY_EXCESS ? "0"
                                     : "none");
  }
  return 0;
}

static void scan_names(const fs_input *input) {
  char group[256];
  const char *levels = input->levels.name, *slash = strrchr(levels, '/');
  snprintf(group, sizeof group, "%s%.*s", slash && *levels != '/' ? "/" : "",
           slash ? (int)(slash - levels) : 0, levels);
  H5Literate_by_name(input->file, "/", H5_INDEX_NAME, H5_ITER_INC, NULL, warn_of_near_miss,
                     &(group_scan){input, ""}, H5P_DEFAULT);
  if (*group)
    H5Literate_by_name(input->file, group, H5_INDEX_NAME, H5_ITER_INC, NULL, warn_of_near_miss,
                       &(group_scan){input, group}, H5P_DEFAULT);
}

/* What import warned of holds for every solve of its file. */
static int repeat_warnings(const fs_input *input) {
  fs_strings lines = {0};
  if (!fs_hdf5_has(input->file, "/native_mu") || !fs_hdf5_has(input->file, "/warnings")) return 0;
  FS_TRY(fs_hdf5_read_strings(input->file, "/warnings", &lines));
  for (int64_t i = 0; i < lines.count; i++) fs_warn(&input->config->warnings, NULL, "%s", lines.items[i]);
  fs_strings_free(&lines);
  return 0;
}

int fs_input_resolve_settings(fs_input *input) {
  FS_TRY(resolve_smearing(input));
  FS_TRY(resolve_datasets(input));
  FS_TRY(resolve_unit(input));
  scan_names(input);
  return repeat_warnings(input);
}
