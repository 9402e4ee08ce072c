#include "io/fields.h"
#include "io/units.h"

static fs_field *add_field(fs_places *places, const char *name, const char *column, const char *unit) {
  assert(places->field_count < FS_MOST_FIELDS);
  fs_field *field = &places->fields[places->field_count++];
  *field = (fs_field){.kind = FS_AS_SOLVED, .entries = 1};
  snprintf(field->name, sizeof field->name, "%s", name);
  snprintf(field->column, sizeof field->column, "%s", column);
  snprintf(field->unit, sizeof field->unit, "%s", unit);
  return field;
}

static void add_densities(fs_places *places, const char *name, const char *column, fs_last_axis axis,
                          int64_t entries) {
  fs_field *field = add_field(places, name, column, "1/cm^3");
  field->last_axis = axis;
  field->entries = (int)entries;
}

static void add_defect_fields(fs_places *places, const fs_input *input) {
  const fermisolve_defects *defects = &input->defects->problem;
  add_field(places, "mu", "mu", fermisolve_unit_name(fs_input_unit(input)));
  add_field(places, "n_cm3", "n_per_volume", "1/cm^3");
  add_field(places, "p_cm3", "p_per_volume", "1/cm^3");
  add_field(places, "defects/fermi_level", "fermi_level", "eV")->kind = FS_IN_EV;
  if (defects->anneal_kT_axis.values)
    add_field(places, "defects/anneal_fermi_level", "anneal_fermi_level", "eV")->kind = FS_IN_EV;
  add_field(places, "defects/conduction_edge", "cbm", "eV")->kind = FS_ABOVE_VBM;
  add_densities(places, "defects/total_cm3", "total_densities", FS_OF_DEFECTS, defects->defects);
  if (input->config->of[FS_KEY_CHARGE_STATES].integer)
    add_densities(places, "defects/state_cm3", "state_densities", FS_OF_STATES, defects->rows);
  if (!fs_has_growth_keys(input->config)) return;
  fs_field *potentials = add_field(places, "defects/potentials", "potentials", "eV");
  potentials->kind = FS_IN_EV;
  potentials->last_axis = FS_OF_ELEMENTS;
  potentials->entries = (int)defects->elements;
}

static void add_interpolation_fields(fs_places *places, const fs_input *input) {
  add_field(places, "mesh_error", "mesh_error", fermisolve_unit_name(fs_input_unit(input)));
  fs_field *mesh = add_field(places, "interpolation/mesh", "mesh", "1");
  mesh->kind = FS_DIVISIONS;
  mesh->last_axis = FS_OF_AXES;
  mesh->entries = 3;
}

static void add_tensor(fs_places *places, const char *name, const char *unit) {
  fs_field *field = add_field(places, name, name, unit);
  field->last_axis = FS_OF_ROWS;
  field->entries = 9;
}

static void add_transport_fields(fs_places *places, const fs_input *input) {
  const fermisolve_transport *asked = input->problem.transport;
  add_tensor(places, "sigma_tau", "1/(ohm m s)");
  add_tensor(places, "seebeck", "V/K");
  add_tensor(places, "kappa_tau", "W/(m K s)");
  add_tensor(places, "power_factor_tau", "W/(m K^2 s)");
  add_field(places, "lorenz", "lorenz", "V^2/K^2");
  add_field(places, "conductivity_mass", "conductivity_mass", "m_e");
  if (asked->relaxation_time > 0) add_tensor(places, "sigma", "1/(ohm m)");
  if (asked->relaxation_time > 0 && asked->lattice_conductivity > 0) add_field(places, "zT", "zT", "1");
  if (input->has_slab && input->columns[FS_INPUT_AREA].present) {
    add_tensor(places, "sheet_sigma_tau", "1/(ohm s)");
    add_tensor(places, "sheet_kappa_tau", "W/(K s)");
  }
  if (input->problem.interpolation) {
    add_field(places, "seebeck_error", "seebeck_error", "V/K");
    add_field(places, "sigma_error", "sigma_error", "1");
  }
  add_field(places, "transport/directions", "directions", "1");
  add_field(places, "transport/temperature", "temperature", "K");
  add_field(places, "transport/net_electrons", "net_electrons", "1/cell");
}

static bool is_reported(const fs_input *input, const fermisolve_column_info *column) {
  if (!column->unit) return false;
  switch (column->kind) {
  case FERMISOLVE_COLUMN_BASIC: return true;
  case FERMISOLVE_COLUMN_PROPERTY: return input->problem.properties;
  case FERMISOLVE_COLUMN_AT_MU:
    return input->problem.mu_given &&
           (strcmp(column->name, "excess") != 0 || input->columns[FS_INPUT_ELECTRONS].present);
  case FERMISOLVE_COLUMN_DERIVED:
    if (strstr(column->unit, "volume") && !input->columns[FS_INPUT_VOLUME].present) return false;
    if (strstr(column->unit, "area") && !input->columns[FS_INPUT_AREA].present) return false;
    return input->problem.properties;
  default: return false;
  }
}

/* Copies the text with one part of it replaced, and returns whether it has that part. */
static bool replace(char *into, size_t size, const char *text, const char *part, const char *by) {
  const char *found = strstr(text, part);
  if (found) snprintf(into, size, "%.*s%s%s", (int)(found - text), text, by, found + strlen(part));
  return found;
}

/* The library's names and units stand for any unit, and a report's say which. */
static void add_column(fs_places *places, const fs_input *input, const fermisolve_column_info *column) {
  fs_field *field = add_field(places, column->name, column->name, column->unit);
  replace(field->unit, sizeof field->unit, column->unit, "energy",
          fermisolve_unit_name(fs_input_unit(input)));
  if (replace(field->unit, sizeof field->unit, column->unit, "volume", "cm^3"))
    replace(field->name, sizeof field->name, column->name, "per_volume", "cm3");
  if (replace(field->unit, sizeof field->unit, column->unit, "area", "cm^2"))
    replace(field->name, sizeof field->name, column->name, "per_area", "cm2");
}

fs_places fs_choose_fields(const fs_input *input) {
  fs_places places = {0};
  if (input->defects) add_defect_fields(&places, input);
  for (int c = 0; !input->defects && fermisolve_describe_column(c); c++)
    if (is_reported(input, fermisolve_describe_column(c)))
      add_column(&places, input, fermisolve_describe_column(c));
  if (input->problem.interpolation) add_interpolation_fields(&places, input);
  if (input->problem.transport) add_transport_fields(&places, input);
  return places;
}

int64_t fs_field_bytes(const fs_input *input, const fs_field *field) {
  const int64_t rows = fs_is_per_system(field) ? input->problem.systems : fs_input_items(input);
  return 8 * rows * field->entries;
}
