/* The units that an input file's attributes state. */
#include "io/input.h"
#include "io/units.h"

/* *text is NULL if the object states none. */
static int unit_attribute(hid_t file, const char *object, char **text) {
  FS_TRY(fs_hdf5_text_attribute(file, object, "unit", text));
  return *text ? 0 : fs_hdf5_text_attribute(file, object, "units", text);
}

/* The number of a unit that results can have, or -1. */
static int result_unit(const char *text) {
  for (int unit = 0; text && fermisolve_unit_name(unit); unit++)
    if (fs_parse_energy_unit(text) == fermisolve_unit_in_ev(unit)) return unit;
  return -1;
}

static int keep_users_unit(fs_input *input, int stated) {
  snprintf(input->unit_origin, sizeof input->unit_origin, "from input.unit");
  if (stated >= 0 && stated != fs_input_unit(input))
    fs_warn(
        &input->config->warnings, NULL,
        "input.unit = %s relabels levels that say they are in %s, and converts nothing; remove it unless the "
        "file is wrong",
        fermisolve_unit_name(fs_input_unit(input)), fermisolve_unit_name(stated));
  return 0;
}

/* `holder` is the object whose attribute says `stated`, which may be NULL. Without a temperature in kelvin
 * the unit is only a label, so another program's attribute "units" may pass with a warning. */
static int choose_unit(fs_input *input, const char *holder, const char *stated) {
  fs_config *config = input->config;
  const int unit = result_unit(stated);
  if (config->of[FS_KEY_UNIT].text) return keep_users_unit(input, unit);
  if (unit >= 0) {
    snprintf(input->unit_origin, sizeof input->unit_origin, "from the attribute of %.60s", holder);
    return fs_config_set(config, FS_KEY_UNIT, fermisolve_unit_name(unit));
  }
  if (stated &&
      (fs_config_uses_kelvin(config) || H5Aexists_by_name(input->file, holder, "unit", H5P_DEFAULT) > 0))
    return fs_refuse("the unit of %s, \"%.60s\", is not one of eV, Ry, Ha; set input.unit", holder, stated);
  if (stated)
    fs_warn(
        &config->warnings, NULL,
        "the unit of %s, \"%.60s\", is not one of eV, Ry, Ha, so the results are labelled eV; set input.unit",
        holder, stated);
  snprintf(input->unit_origin, sizeof input->unit_origin, "by default");
  return fs_config_set(config, FS_KEY_UNIT, fermisolve_unit_name(FERMISOLVE_EV));
}

/* The levels' own attribute comes before the root's. One that is no text is no fault if the user gave the
 * unit. */
int fs_input_resolve_unit(fs_input *input) {
  char *of_levels = NULL;
  char *of_root = NULL;
  int error = unit_attribute(input->file, input->levels.name, &of_levels);
  if (input->config->of[FS_KEY_UNIT].text) error = 0;
  if (error) return error;
  if (!of_levels && unit_attribute(input->file, "/", &of_root) == 0 && result_unit(of_root) >= 0)
    error = choose_unit(input, "/", of_root);
  else
    error = choose_unit(input, input->levels.name, of_levels);
  free(of_levels);
  free(of_root);
  return error;
}

static void warn_of_unknown_unit(fs_input *input, const fs_input_column *column, const char *stated,
                                 const char *assumed) {
  if (!*stated) return;
  fs_warn(&input->config->warnings, NULL,
          "the unit of %s, \"%.60s\", is not known, and %s is assumed; correct the attribute",
          column->dataset.name, stated, assumed);
}

static void honour_length_unit(fs_input *input, fs_input_column *column, const char *stated, int power) {
  const double size = fs_parse_length_unit(stated, power);
  if (isnan(size))
    warn_of_unknown_unit(input, column, stated, power == 3 ? "angstrom^3" : "angstrom^2");
  else
    column->to_config = size;
}

/* If it is, input.unit relabels both alike. */
static bool is_unit_of_levels(const fs_input *input, const char *stated) {
  char *of_levels = NULL;
  unit_attribute(input->file, input->levels.name, &of_levels);
  const bool same = of_levels && (strcmp(stated, of_levels) == 0 ||
                                  fs_parse_energy_unit(stated) == fs_parse_energy_unit(of_levels));
  free(of_levels);
  return same;
}

static int honour_energy_unit(fs_input *input, fs_input_column *column, const char *stated,
                              bool is_temperature) {
  const double size = fs_parse_energy_unit(stated);
  if (is_unit_of_levels(input, stated))
    column->to_config = 1;
  else if (!isnan(size))
    column->to_config = size / fermisolve_unit_in_ev(fs_input_unit(input));
  else if (is_temperature)
    return fs_refuse("the unit of %s, \"%.60s\", is not kelvin", column->dataset.name, stated);
  else
    warn_of_unknown_unit(input, column, stated, fermisolve_unit_name(fs_input_unit(input)));
  return 0;
}

int fs_input_honour_unit(fs_input *input, fs_input_number number) {
  fs_input_column *column = &input->columns[number];
  const bool is_count =
      number == FS_INPUT_ELECTRONS || number == FS_INPUT_EXCESS || number == FS_INPUT_OWN_EXCESS;
  if (is_count || number == FS_INPUT_KPOINT_WEIGHT || number == FS_INPUT_METAL) return 0;
  char *stated = NULL;
  FS_TRY(unit_attribute(input->file, column->dataset.name, &stated));
  if (!stated) return 0;
  int error = 0;
  if (number == FS_INPUT_VOLUME || number == FS_INPUT_AREA)
    honour_length_unit(input, column, stated, number == FS_INPUT_VOLUME ? 3 : 2);
  else
    error = honour_energy_unit(input, column, stated,
                               number == FS_INPUT_KT && input->config->of[FS_KEY_TEMPERATURE].text);
  free(stated);
  return error;
}
