/* The numbers that an input gives each system, and the sweep that may replace some of them. */
#include "io/input.h"
#include "io/units.h"

static fermisolve_values *place_in_problem(fs_input *input, fs_input_number number) {
  fermisolve_problem *problem = &input->problem;
  switch (number) {
  case FS_INPUT_ELECTRONS: return &problem->electrons;
  case FS_INPUT_VOLUME: return &problem->volume;
  case FS_INPUT_AREA: return &problem->area;
  case FS_INPUT_EXCESS: return &problem->excess;
  case FS_INPUT_KT: return &problem->kT;
  case FS_INPUT_GUESS: return &problem->guess;
  case FS_INPUT_MU: return &problem->mu;
  case FS_INPUT_CORRECTION: return &problem->correction;
  case FS_INPUT_VBM: return &input->defects->problem.vbm;
  case FS_INPUT_KPOINT_WEIGHT: return &problem->origin.kpoint_weight;
  case FS_INPUT_OWN_EXCESS: return &problem->origin.excess;
  case FS_INPUT_EDGE_TAIL: return &problem->origin.edge_tail;
  default: return &problem->origin.metal;
  }
}

/* The factor from the config's unit to the problem's. */
static double to_problem(fs_input_number number) {
  if (number == FS_INPUT_VOLUME) return FS_CM3_PER_CUBIC_ANGSTROM;
  if (number == FS_INPUT_AREA) return FS_CM2_PER_SQUARE_ANGSTROM;
  return 1;
}

/* A volume or an area, in the config's unit, must be positive wherever a density needs it. */
static int check_cell(const fs_input *input, fs_input_number number, int64_t system, double value) {
  const int64_t excess_per = input->problem.excess_per;
  const char *needs = NULL;
  if (number == FS_INPUT_VOLUME && excess_per == FERMISOLVE_PER_VOLUME)
    needs = "an excess per cm^3 needs a positive input.volume";
  if (number == FS_INPUT_VOLUME && input->config->of[FS_KEY_TRANSPORT].integer)
    needs = "transport needs a positive input.volume";
  if (number == FS_INPUT_VOLUME && input->defects) needs = "defects need a positive input.volume";
  if (number == FS_INPUT_AREA && excess_per == FERMISOLVE_PER_AREA)
    needs = "an excess per cm^2 needs a positive input.area";
  if (!needs || (value > 0 && isfinite(value))) return 0;
  return fs_refuse("%s, and that of system %lld is %g", needs, (long long)system, value);
}

static int open_column(fs_input *input, fs_input_number number, const char *path) {
  fs_input_column *column = &input->columns[number];
  fs_dataset *dataset = &column->dataset;
  FS_TRY(fs_dataset_open(dataset, input->file, path, &input->files));
  if (dataset->count != 1 && !fs_input_fits_systems(input, dataset))
    return fs_refuse(
        "%s has shape %s; it must hold one value, or one for each of the %lld systems of levels %s",
        dataset->name, fs_shape_of(dataset).text, (long long)input->problem.systems,
        fs_shape_of(&input->levels).text);
  FS_TRY(fs_input_honour_unit(input, number));
  if (dataset->count == 1)
    return fs_dataset_read(dataset, (fs_range){.first = 0, .count = 1}, FS_AS_DOUBLE, &column->constant);
  column->values = fs_allocate(input->problem.systems, sizeof(double));
  return column->values ? 0 : fs_out_of_memory("per-system values");
}

/* Points the problem at a setting's number or dataset. Without a setting the problem keeps its default. */
static int find_column(fs_input *input, fs_input_number number, const fs_setting *setting) {
  if (!setting || !fs_is_set(setting)) return 0;
  const bool in_kelvin = setting == &input->config->of[FS_KEY_TEMPERATURE];
  fs_input_column *column = &input->columns[number];
  column->present = true;
  column->constant = setting->number;
  column->to_config = in_kelvin ? fermisolve_boltzmann(fs_input_unit(input)) : 1;
  if (setting->dataset) FS_TRY(open_column(input, number, setting->dataset));
  if (column->values) {
    *place_in_problem(input, number) = fermisolve_each(column->values);
    return 0;
  }
  const double value = column->constant * column->to_config;
  *place_in_problem(input, number) = fermisolve_all(value * to_problem(number));
  return check_cell(input, number, 0, value);
}

/* The one of a group's keys that is set, or NULL. */
static const fs_setting *chosen(const fs_input *input, fs_key_group group) {
  const fs_key key = fs_config_chosen(input->config, group);
  return key == FS_KEYS ? NULL : &input->config->of[key];
}

static int find_cell(fs_input *input) {
  const fs_setting *of = input->config->of;
  const fs_input_column *columns = input->columns;
  fermisolve_problem *problem = &input->problem;
  /* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): an input always has a config */
  if (of[FS_KEY_EXCESS_CM3].text || of[FS_KEY_SWEEP_EXCESS_CM3].text)
    problem->excess_per = FERMISOLVE_PER_VOLUME;
  if (of[FS_KEY_EXCESS_CM2].text || of[FS_KEY_SWEEP_EXCESS_CM2].text)
    problem->excess_per = FERMISOLVE_PER_AREA;
  FS_TRY(find_column(input, FS_INPUT_VOLUME, &of[FS_KEY_VOLUME]));
  FS_TRY(find_column(input, FS_INPUT_AREA, &of[FS_KEY_AREA]));
  if (problem->excess_per == FERMISOLVE_PER_VOLUME && !columns[FS_INPUT_VOLUME].present)
    return fs_refuse("excess_cm3 needs the cell volume; set input.volume, in cubic angstroms");
  if (problem->excess_per == FERMISOLVE_PER_AREA && !columns[FS_INPUT_AREA].present)
    return fs_refuse("excess_cm2 needs the cell's area; set input.area, in square angstroms");
  if (input->defects && !columns[FS_INPUT_VOLUME].present)
    return fs_refuse("defects need the cell volume; set input.volume, in cubic angstroms");
  return 0;
}

static int find_host_of_defects(fs_input *input) {
  fermisolve_defects *defects = &input->defects->problem;
  FS_TRY(find_column(input, FS_INPUT_VBM, &input->config->of[FS_KEY_VBM]));
  defects->vbm_given = input->columns[FS_INPUT_VBM].present;
  defects->volume = input->problem.volume;
  input->problem.defects = defects;
  input->problem.growth = &input->defects->growth;
  return 0;
}

static int find_correction(fs_input *input) {
  const fs_setting *setting = chosen(input, FS_CORRECTIONS);
  FS_TRY(find_column(input, FS_INPUT_CORRECTION, setting));
  if (!input->columns[FS_INPUT_CORRECTION].present) return 0;
  if (!input->columns[FS_INPUT_ELECTRONS].present)
    return fs_refuse("a corrected gap lies above the closed shell of input.electrons, which is not set");
  const bool to_gap = setting == &input->config->of[FS_KEY_GAP];
  input->problem.corrected = to_gap ? FERMISOLVE_CORRECT_TO_GAP : FERMISOLVE_CORRECT_BY_SCISSOR;
  return 0;
}

static int find_if_stored(fs_input *input, fs_input_number number, const char *path) {
  const fs_setting setting = {.text = "", .dataset = path};
  return fs_hdf5_has(input->file, path) ? find_column(input, number, &setting) : 0;
}

/* What import noted of each run. With another count, a run may be no metal, and is doped whatever its excess.
 */
static int find_origin(fs_input *input) {
  if (!fs_input_is_imported(input)) return 0;
  const bool own_count = !input->config->of[FS_KEY_ELECTRONS].given;
  FS_TRY(find_if_stored(input, FS_INPUT_KPOINT_WEIGHT, "/kpoint_weight"));
  FS_TRY(find_if_stored(input, FS_INPUT_EDGE_TAIL, "/edge_tail"));
  if (own_count && !input->problem.corrected) FS_TRY(find_if_stored(input, FS_INPUT_METAL, "/metal"));
  if (own_count) return find_if_stored(input, FS_INPUT_OWN_EXCESS, "/excess");
  input->problem.origin.excess = fermisolve_all(FS_NAN);
  return 0;
}

static int find_width(fs_input *input) {
  const fs_dataset *stored = &input->columns[FS_INPUT_KT].dataset;
  double from_kelvin = 0;
  FS_TRY(find_column(input, FS_INPUT_KT, chosen(input, FS_WIDTHS)));
  if (stored->name) FS_TRY(fs_hdf5_number_attribute(input->file, stored->name, "from_kelvin", &from_kelvin));
  input->problem.kT_is_temperature = fs_config_uses_kelvin(input->config) || from_kelvin != 0;
  return 0;
}

int fs_input_find_numbers(fs_input *input) {
  const fs_setting *of = input->config->of;
  FS_TRY(find_column(input, FS_INPUT_ELECTRONS, &of[FS_KEY_ELECTRONS]));
  FS_TRY(find_cell(input));
  if (input->defects) FS_TRY(find_host_of_defects(input));
  FS_TRY(find_column(input, FS_INPUT_EXCESS, chosen(input, FS_EXCESSES)));
  FS_TRY(find_width(input));
  FS_TRY(find_column(input, FS_INPUT_GUESS, &of[FS_KEY_GUESS]));
  FS_TRY(find_column(input, FS_INPUT_MU, &of[FS_KEY_MU]));
  input->problem.mu_given = input->columns[FS_INPUT_MU].present || of[FS_KEY_SWEEP_MU].text;
  FS_TRY(find_correction(input));
  return find_origin(input);
}

static int convert_swept_widths(fs_input *input, fs_list widths) {
  const bool in_kelvin = input->config->of[FS_KEY_SWEEP_TEMPERATURE].text;
  const double factor = in_kelvin ? fermisolve_boltzmann(fs_input_unit(input)) : 1;
  input->sweep_kT = fs_allocate(widths.count, sizeof(double));
  if (!input->sweep_kT) return fs_out_of_memory("the sweep");
  for (int64_t t = 0; t < widths.count; t++) input->sweep_kT[t] = widths.values[t] * factor;
  return 0;
}

/* From the slowest, the axes are kT, the filling, and with defects the anneals and the points of potential.
 */
int fs_input_find_sweep(fs_input *input) {
  fermisolve_problem *problem = &input->problem;
  const fs_list widths = fs_config_axis(input->config, FS_SWEPT_WIDTHS);
  const fs_list fillings = fs_config_axis(input->config, FS_SWEPT_FILLINGS);
  const int64_t width_count = fs_larger(1, widths.count);
  const int64_t filling_count = fs_larger(1, fillings.count);
  const int64_t defect_points = input->defects ? input->defects->anneals * input->defects->points : 1;
  const double points = (double)width_count * (double)filling_count * (double)defect_points;
  if (points > FS_MAX_POINTS)
    return fs_refuse("the sweep has %.0f points; the limit is %d", points, FS_MAX_POINTS);
  const double results = (double)problem->systems * points;
  if (results > FS_MAX_RESULTS)
    return fs_refuse("systems times sweep points is %g; the limit is %g", results, FS_MAX_RESULTS);

  if (widths.count) FS_TRY(convert_swept_widths(input, widths));
  problem->points = (int64_t)points;
  problem->kT_axis = (fermisolve_axis){
      .values = input->sweep_kT, .count = width_count, .repeat = filling_count * defect_points};
  problem->excess_axis = (fermisolve_axis){.values = NULL, .count = filling_count, .repeat = defect_points};
  problem->mu_axis = problem->excess_axis;
  if (input->config->of[FS_KEY_SWEEP_MU].text)
    problem->mu_axis.values = fillings.values;
  else
    problem->excess_axis.values = fillings.values;
  input->swept = widths.count || fillings.count || input->defects;
  return 0;
}

/* In the config's unit. */
static int read_column(const fs_input_column *column, fs_range systems, double *values) {
  if (column->values) FS_TRY(fs_dataset_read(&column->dataset, systems, FS_AS_DOUBLE, values));
  for (int64_t s = 0; s < systems.count; s++) {
    const double stored = column->values ? values[s] : column->constant;
    values[s] = stored * column->to_config;
  }
  return 0;
}

int fs_input_copy(const fs_input *input, fs_input_number number, double *values) {
  return read_column(&input->columns[number], (fs_range){.first = 0, .count = input->problem.systems},
                     values);
}

int fs_input_load(fs_input *input, fs_range systems) {
  for (fs_input_number number = 0; number < FS_INPUT_COLUMNS; number++) {
    double *values = input->columns[number].values;
    if (!values) continue;
    FS_TRY(read_column(&input->columns[number], systems, values + systems.first));
    if (number != FS_INPUT_VOLUME && number != FS_INPUT_AREA) continue;
    for (int64_t s = systems.first; s < systems.first + systems.count; s++) {
      FS_TRY(check_cell(input, number, s, values[s]));
      values[s] *= to_problem(number);
    }
  }
  return 0;
}
