/* An input's smearing: the user's, the file's, or one for each system. */
#include "io/input.h"

enum { MOST_SMEARINGS = 32 }; /* more than there are, with their orders */

/* Leaves solver.smearing unset if the file gives each system its own. */
static int take_files_smearing(fs_input *input) {
  char *text = NULL;
  FS_TRY(fs_hdf5_text_attribute(input->file, "/", "smearing", &text));
  int error = 0;
  if (!text || strcmp(text, FS_PER_SYSTEM) != 0)
    error = fs_config_set(input->config, FS_KEY_SMEARING, text ? text : "fermi-dirac");
  free(text);
  return fs_blame(error, "attribute \"smearing\" of /");
}

/* Whether the width is the file's, and import was given that as a temperature. */
static bool has_kelvin_width(const fs_input *input) {
  const fs_config *config = input->config;
  if (fs_config_chosen(config, FS_WIDTHS) != FS_KEYS || fs_config_axis(config, FS_SWEPT_WIDTHS).count)
    return false;
  return fs_hdf5_has(input->file, "/kT") &&
         H5Aexists_by_name(input->file, "/kT", "from_kelvin", H5P_DEFAULT) > 0;
}

int fs_input_resolve_smearing(fs_input *input) {
  fs_config *config = input->config;
  const fs_setting *smearing = &config->of[FS_KEY_SMEARING];
  const fs_setting *order = &config->of[FS_KEY_ORDER];
  const bool is_thermal = fs_config_uses_kelvin(config) || has_kelvin_width(input) ||
                          config->of[FS_KEY_DEFECTS_FILE].text || config->of[FS_KEY_TRANSPORT].integer;
  if (!smearing->text && fs_input_interpolates(input) && is_thermal)
    FS_TRY(fs_config_set(config, FS_KEY_SMEARING, "fermi-dirac"));
  if (!smearing->text) FS_TRY(take_files_smearing(input));
  if (!smearing->text && order->text)
    return fs_refuse("its systems have their own smearings, so solver.order needs solver.smearing");
  if (!smearing->text) return 0;

  const bool has_orders = smearing->integer == FERMISOLVE_METHFESSEL_PAXTON;
  const bool command_line_replaced_both = order->line && smearing->given && !smearing->line;
  if (!has_orders && order->integer > 1 && !command_line_replaced_both)
    return fs_refuse("solver.order is %d, but only methfessel-paxton has orders and the smearing is %s",
                     (int)order->integer, fermisolve_smearing_name((int)smearing->integer));
  if (has_orders && order->text) return 0;
  double stated = 1;
  if (has_orders) FS_TRY(fs_hdf5_number_attribute(input->file, "/", "order", &stated));
  return fs_blame(fs_config_set(config, FS_KEY_ORDER, fs_exact_digits(stated).text),
                  "attribute \"order\" of /");
}

/* Finds a system's smearing among the methods, or adds it. */
static int note_smearing(fs_input *input, int64_t system, const char *name, double order) {
  fermisolve_method method = {.order = 1};
  FS_TRY(fs_parse_name(name, fermisolve_smearing_name, &method.smearing));
  if (method.smearing == FERMISOLVE_METHFESSEL_PAXTON) {
    if (!(order >= 1 && order <= FERMISOLVE_MAX_ORDER))
      return fs_refuse("order %g is not from 1 to %d", order, FERMISOLVE_MAX_ORDER);
    method.order = (int)order;
  }
  int place = 0;
  for (; place < input->method_count; place++)
    if (input->methods[place].smearing == method.smearing && input->methods[place].order == method.order)
      break;
  assert(place < MOST_SMEARINGS);
  if (place == input->method_count) input->methods[input->method_count++] = method;
  input->method_of[system] = place;
  return 0;
}

static int note_smearings(fs_input *input, const fs_strings *names, const double *orders,
                          int64_t order_count) {
  const int64_t systems = input->problem.systems;
  if (names->count != systems || order_count != systems)
    return fs_refuse("/smearing and /order must each have one entry for each of the %lld systems",
                     (long long)systems);
  input->method_of = fs_allocate(systems, sizeof(int32_t));
  if (!input->method_of) return fs_out_of_memory("the smearings");
  for (int64_t s = 0; s < systems; s++)
    if (note_smearing(input, s, names->items[s], orders[s]))
      return fs_refuse("the smearing of system %lld: %s", (long long)s, fermisolve_last_error());
  return 0;
}

static int read_own_smearings(fs_input *input) {
  fs_strings names = {0};
  fs_dataset shape;
  double *orders = NULL;
  int error = fs_hdf5_read_strings(input->file, "/smearing", &names);
  if (!error) error = fs_dataset_load(&shape, input->file, "/order", &orders);
  if (!error) error = note_smearings(input, &names, orders, shape.count);
  fs_strings_free(&names);
  free(orders);
  return error;
}

static void warn_of_kelvin_as_width(fs_input *input) {
  const fs_setting *of = input->config->of;
  const bool asked_in_kelvin = of[FS_KEY_TEMPERATURE].given || of[FS_KEY_SWEEP_TEMPERATURE].given;
  if (!asked_in_kelvin || of[FS_KEY_SMEARING].given) return;
  for (int i = 0; i < input->method_count; i++) {
    const int smearing = input->methods[i].smearing;
    if (smearing == FERMISOLVE_FERMI_DIRAC || fs_is_tetrahedral(smearing)) continue;
    fs_warn(&input->config->warnings, NULL,
            "the temperature only sets the width of the file's %s smearing, which is no physical "
            "temperature; set "
            "solver.smearing = fermi-dirac, or name that smearing to keep it",
            fermisolve_smearing_name(smearing));
    return;
  }
}

int fs_input_read_smearings(fs_input *input) {
  const fs_setting *of = input->config->of;
  input->own_smearings = !of[FS_KEY_SMEARING].text;
  input->methods = calloc(MOST_SMEARINGS, sizeof *input->methods);
  if (!input->methods) return fs_out_of_memory("the smearings");
  if (input->own_smearings) {
    FS_TRY(read_own_smearings(input));
  } else {
    input->methods[0] = (fermisolve_method){.smearing = (int)of[FS_KEY_SMEARING].integer,
                                            .order = (int)of[FS_KEY_ORDER].integer};
    input->method_count = 1;
  }
  input->problem.smearing = input->methods[0].smearing;
  input->problem.order = input->methods[0].order;
  warn_of_kelvin_as_width(input);
  return 0;
}
