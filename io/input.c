#include "io/input.h"
#include "io/units.h"

/* Weights of longer systems are streamed, even if all systems have the same. */
enum { LONGEST_SHARED = 1 << 24 };

static int check_system_count(const fs_input *input) {
  if (input->problem.systems < 1) return fs_refuse("it holds no systems");
  return input->problem.systems > FS_MAX_SYSTEMS
             ? fs_refuse("it holds %lld systems; the limit is %d", (long long)input->problem.systems,
                         FS_MAX_SYSTEMS)
             : 0;
}

/* MATLAB and others store whole numbers as floats. */
static int read_whole_numbers(const fs_dataset *offsets, int64_t *values) {
  const fs_range all = {0, offsets->count};
  if (offsets->integral) return fs_dataset_read(offsets, all, FS_AS_INT64, values);
  FS_TRY(fs_dataset_read(offsets, all, FS_AS_DOUBLE, values));
  for (int64_t i = 0; i < all.count; i++) {
    double value;
    memcpy(&value, &values[i], sizeof value);
    if (value != floor(value) || !(fabs(value) <= (offsets->rounded ? 0x1p24 : 0x1p53)))
      return fs_refuse("offsets %s must be exact whole numbers, and index %lld holds %g", offsets->name,
                       (long long)i, value);
    values[i] = (int64_t)value;
  }
  return 0;
}

static int read_offsets(fs_input *input, const fs_dataset *offsets) {
  fermisolve_problem *problem = &input->problem;
  if (input->levels.rank != 1)
    return fs_refuse("with offsets %s the levels must have rank 1, and their shape is %s", offsets->name,
                     fs_shape_of(&input->levels).text);
  if (!offsets->rank || !fs_has_shape(offsets, 1, &(hsize_t){(hsize_t)offsets->count}))
    return fs_refuse("offsets %s must be a list of integers", offsets->name);
  input->problem.systems = offsets->count - 1;
  FS_TRY(check_system_count(input));
  if (!(problem->offsets = input->offsets = fs_allocate(offsets->count, sizeof(int64_t))))
    return fs_out_of_memory("offsets");
  FS_TRY(read_whole_numbers(offsets, input->offsets));
  if (input->offsets[0] != 0)
    return fs_refuse("offsets %s must start at 0, and start at %lld", offsets->name,
                     (long long)input->offsets[0]);
  for (int64_t s = 0; s < input->problem.systems; s++) {
    if (input->offsets[s + 1] < input->offsets[s])
      return fs_refuse("offsets %s fall at index %lld", offsets->name, (long long)s + 1);
    problem->length = fs_larger(problem->length, input->offsets[s + 1] - input->offsets[s]);
  }
  if (input->offsets[input->problem.systems] == input->levels.count) return 0;
  return fs_refuse("offsets %s end at %lld, but there are %lld levels", offsets->name,
                   (long long)input->offsets[input->problem.systems], (long long)input->levels.count);
}

static int system_axes(const fs_input *input) {
  return input->levels.rank == 1 ? 0 : (int)input->config->of[FS_KEY_SYSTEM_AXES].integer;
}

static int find_systems(fs_input *input) {
  const fs_setting *of = input->config->of;
  const fs_dataset *levels = &input->levels;
  fermisolve_problem *problem = &input->problem;
  if (levels->rank == 0) return fs_refuse("levels %s must be an array, and is a scalar", levels->name);
  if (of[FS_KEY_SYSTEM_AXES].integer >= fs_larger(2, levels->rank))
    return fs_refuse("input.system_axes leaves no axis for the levels of shape %s", fs_shape_of(levels).text);
  if (of[FS_KEY_OFFSETS].dataset) {
    fs_dataset offsets = {0};
    int error = of[FS_KEY_SYSTEM_AXES].integer
                    ? fs_dataset_open(&offsets, input->file, of[FS_KEY_OFFSETS].dataset, &input->files)
                    : fs_refuse("input.system_axes = 0 asks for one system, but there are offsets; set "
                                "input.offsets = none");
    if (!error) error = read_offsets(input, &offsets);
    fs_dataset_close(&offsets);
    FS_TRY(error);
  } else {
    input->problem.systems = problem->length = 1;
    for (int axis = 0; axis < levels->rank; axis++)
      *(axis < system_axes(input) ? &input->problem.systems : &problem->length) *=
          (int64_t)levels->shape[axis];
    FS_TRY(check_system_count(input));
  }
  return problem->length <= FERMISOLVE_MAX_LEVELS
             ? 0
             : fs_refuse("a system has %lld levels; the limit is %d", (long long)problem->length,
                         FERMISOLVE_MAX_LEVELS);
}

static int find_weights(fs_input *input) {
  const fs_setting *setting = &input->config->of[FS_KEY_WEIGHTS];
  fermisolve_problem *problem = &input->problem;
  problem->weight = setting->text && !setting->dataset ? setting->number : 1;
  if (!setting->dataset) return 0;
  FS_TRY(fs_dataset_open(&input->weights, input->file, setting->dataset, &input->files));
  FS_TRY(fs_broadcast_plan(&input->broadcast, &input->weights, &input->levels));
  /* One value in the full shape stays a weight per level, as it would be among more systems. */
  if (input->weights.count == 1 && input->weights.rank < fs_larger(2, input->levels.rank))
    return fs_dataset_read(&input->weights, (fs_range){0, 1}, FS_AS_DOUBLE, &problem->weight);
  input->level_weights = problem->offsets || input->problem.systems == 1 || problem->length > LONGEST_SHARED;
  for (int axis = 0; axis < system_axes(input); axis++)
    input->level_weights |= input->broadcast.stride[axis] != 0;
  if (input->level_weights) return 0;
  problem->shared_weights = true;
  if (!(problem->weights = input->shared_weights = fs_allocate(problem->length, sizeof(double))))
    return fs_out_of_memory("weights");
  return fs_broadcast_read(&input->broadcast, (fs_range){0, problem->length}, input->shared_weights);
}

/* A flat list, MATLAB's rows and columns, or the shape of the levels' system axes. */
bool fs_input_fits_systems(const fs_input *input, const fs_dataset *dataset) {
  return dataset->count == input->problem.systems &&
         (fs_has_shape(dataset, 1, &(hsize_t){(hsize_t)dataset->count}) ||
          fs_has_shape(dataset, system_axes(input), input->levels.shape));
}

/* From the config's unit to the problem's. */
static double factor_of(const fs_input *input, fs_input_number number, int64_t system) {
  if (number == FS_INPUT_EXCESS && input->measure && !(input->defects && input->measure == FS_INPUT_VOLUME))
    return fs_input_value(input, input->measure, system);
  return number == FS_INPUT_VOLUME ? 1e-24 : number == FS_INPUT_AREA ? 1e-16 : 1;
}

static int check_measure(const fs_input *input, fs_input_number number, int64_t system) {
  double value = fs_input_value(input, number, system) / factor_of(input, number, system);
  if (!number || (value > 0 && isfinite(value))) return 0;
  if (number == FS_INPUT_VOLUME && input->defects)
    return fs_refuse("defects need a positive input.volume, and that of system %lld is %g", (long long)system,
                     value);
  if (number != input->measure) return 0;
  return fs_refuse("an excess per %s, and that of system %lld is %g",
                   number == FS_INPUT_VOLUME ? "cm^3 needs a positive input.volume"
                                             : "cm^2 needs a positive input.area",
                   (long long)system, value);
}

static int find_column(fs_input *input, fs_input_number number, const fs_setting *setting, double absent) {
  fs_input_column *column = &input->columns[number];
  fs_dataset *dataset = &column->dataset;
  column->held = (fermisolve_values){NULL, 1, absent};
  column->present = setting && fs_is_set(setting);
  if (!column->present) return 0;
  column->constant = setting->number;
  column->scale = setting == &input->config->of[FS_KEY_TEMPERATURE] ? fs_boltzmann(fs_input_unit(input)) : 1;
  if (setting->dataset) {
    FS_TRY(fs_dataset_open(dataset, input->file, setting->dataset, &input->files));
    if (dataset->count != 1 && !fs_input_fits_systems(input, dataset))
      return fs_refuse(
          "%s has shape %s; it must hold one value, or one for each of the %lld systems of levels %s",
          dataset->name, fs_shape_of(dataset).text, (long long)input->problem.systems,
          fs_shape_of(&input->levels).text);
    FS_TRY(fs_input_honour_unit(input, number));
    if (dataset->count == 1)
      FS_TRY(fs_dataset_read(dataset, (fs_range){0, 1}, FS_AS_DOUBLE, &column->constant));
  }
  column->held.value = column->constant * column->scale * factor_of(input, number, 0);
  return dataset->count > 1 ? 0 : check_measure(input, number, 0);
}

static void bind_columns(fs_input *input) {
  fermisolve_problem *problem = &input->problem;
  problem->electrons = input->columns[FS_INPUT_ELECTRONS].held;
  problem->excess = input->columns[FS_INPUT_EXCESS].held;
  problem->kT = input->columns[FS_INPUT_KT].held;
  problem->guess = input->columns[FS_INPUT_GUESS].held;
  problem->mu = input->columns[FS_INPUT_MU].held;
  if (input->measure) problem->excess_scale = input->columns[input->measure].held;
  if (!input->defects) return;
  fermisolve_defects *defects = &input->defects->problem;
  problem->defects = defects;
  defects->volume = input->columns[FS_INPUT_VOLUME].held;
  defects->vbm = input->columns[FS_INPUT_VBM].held;
  defects->vbm_given = input->columns[FS_INPUT_VBM].present;
  defects->excess_is_density = input->measure == FS_INPUT_VOLUME;
}

static const fs_setting *chosen(const fs_input *input, fs_rivals rivals) {
  fs_key key = fs_config_chosen(input->config, rivals);
  return key == FS_KEYS ? NULL : &input->config->of[key];
}

static int find_columns(fs_input *input) {
  const fs_setting *of = input->config->of, *correction = chosen(input, FS_CORRECTIONS);
  const fs_setting metal = {.text = "", .dataset = "/metal"};
  bool as_imported = fs_hdf5_has(input->file, "/native_mu") && fs_hdf5_has(input->file, "/metal") &&
                     !of[FS_KEY_ELECTRONS].given && !correction;
  if (of[FS_KEY_EXCESS_CM3].text || of[FS_KEY_SWEEP_EXCESS_CM3].text) input->measure = FS_INPUT_VOLUME;
  if (of[FS_KEY_EXCESS_CM2].text || of[FS_KEY_SWEEP_EXCESS_CM2].text) input->measure = FS_INPUT_AREA;
  FS_TRY(find_column(input, FS_INPUT_ELECTRONS, &of[FS_KEY_ELECTRONS], FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_VOLUME, &of[FS_KEY_VOLUME], FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_AREA, &of[FS_KEY_AREA], FS_NAN));
  if (input->measure && !input->columns[input->measure].present)
    return fs_refuse("%s", input->measure == FS_INPUT_VOLUME
                               ? "excess_cm3 needs the cell volume; set input.volume, in cubic angstroms"
                               : "excess_cm2 needs the cell's area; set input.area, in square angstroms");
  if (input->defects && !input->columns[FS_INPUT_VOLUME].present)
    return fs_refuse("defects need the cell volume; set input.volume, in cubic angstroms");
  FS_TRY(find_column(input, FS_INPUT_VBM, &of[FS_KEY_VBM], FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_EXCESS, chosen(input, FS_EXCESSES), 0));
  FS_TRY(find_column(input, FS_INPUT_KT, chosen(input, FS_WIDTHS), FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_GUESS, &of[FS_KEY_GUESS], FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_MU, &of[FS_KEY_MU], FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_CORRECTION, correction, FS_NAN));
  FS_TRY(find_column(input, FS_INPUT_METAL, as_imported ? &metal : NULL, 0));
  if (input->columns[FS_INPUT_CORRECTION].present && !input->columns[FS_INPUT_ELECTRONS].present)
    return fs_refuse("a corrected gap lies above the closed shell of input.electrons, which is not set");
  input->problem.mu_given = input->columns[FS_INPUT_MU].present || of[FS_KEY_SWEEP_MU].text;
  bind_columns(input);
  return 0;
}

static int find_sweep(fs_input *input) {
  const fs_setting *of = input->config->of;
  fermisolve_problem *problem = &input->problem;
  const fs_list kT = fs_config_axis(input->config, FS_SWEPT_WIDTHS),
                filling = fs_config_axis(input->config, FS_SWEPT_FILLINGS);
  if (kT.count && !(input->sweep_kT = fs_allocate(kT.count, sizeof(double))))
    return fs_out_of_memory("the sweep");
  for (int64_t t = 0; t < kT.count; t++)
    input->sweep_kT[t] =
        kT.values[t] * (of[FS_KEY_SWEEP_TEMPERATURE].text ? fs_boltzmann(fs_input_unit(input)) : 1);
  problem->excess_axis = problem->mu_axis = (fermisolve_axis){NULL, fs_larger(1, filling.count), 1};
  (of[FS_KEY_SWEEP_MU].text ? &problem->mu_axis : &problem->excess_axis)->values = filling.values;
  if (input->defects) problem->excess_axis.repeat = input->defects->anneals * input->defects->points;
  const double points = (double)fs_larger(1, kT.count) * (double)problem->excess_axis.count *
                        (double)problem->excess_axis.repeat;
  if (points > FS_MAX_POINTS)
    return fs_refuse("the sweep has %.0f points; the limit is %d", points, FS_MAX_POINTS);
  problem->kT_axis = (fermisolve_axis){input->sweep_kT, fs_larger(1, kT.count),
                                       problem->excess_axis.count * problem->excess_axis.repeat};
  problem->points = (int64_t)points;
  input->swept = kT.count || filling.count || input->defects;
  double results = (double)problem->systems * (double)problem->points;
  return results <= FS_MAX_RESULTS
             ? 0
             : fs_refuse("systems times sweep points is %g; the limit is %g", results, FS_MAX_RESULTS);
}

/* Names are read when the report is laid out. */
static int check_names(fs_input *input) {
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  if (!path) return 0;
  fs_dataset names = {.id = fs_open_through_links(input->file, path, &input->files)};
  if (names.id < 0) return fs_refuse("cannot open dataset %s: %s", path, fs_hdf5_reason());
  hid_t space = H5Dget_space(names.id);
  names.rank = H5Sget_simple_extent_dims(space, names.shape, NULL);
  names.count = H5Sget_simple_extent_npoints(space);
  int error =
      fs_input_fits_systems(input, &names)
          ? fs_check_storage(names.id, path, &input->files)
          : fs_refuse("names %s has %lld entries for %lld systems, in shape %s", path, (long long)names.count,
                      (long long)input->problem.systems, fs_shape_of(&names).text);
  fs_hdf5_close(space);
  fs_hdf5_close(names.id);
  return error;
}

static int inspect_settings(fs_input *input) {
  const fs_setting *of = input->config->of;
  FERMISOLVE_PROBLEM_INIT(&input->problem);
  FS_TRY(fs_hdf5_check_version(input->file, FS_INPUT_VERSION, &input->version));
  FS_TRY(fs_dataset_open(&input->levels, input->file, of[FS_KEY_LEVELS].dataset, &input->files));
  return fs_input_resolve_settings(input);
}

static int inspect_systems(fs_input *input) {
  const fs_setting *of = input->config->of;
  fermisolve_problem *problem = &input->problem;
  FS_TRY(find_systems(input));
  FS_TRY(check_names(input));
  FS_TRY(fs_input_read_smearings(input));
  FS_TRY(fs_input_read_meshes(input, system_axes(input)));
  if (!input->own_smearings && fs_is_tetrahedral(problem->smearing))
    fs_config_unset(input->config, FS_KEY_WEIGHTS);
  FS_TRY(find_weights(input));
  FS_TRY(find_columns(input));
  if (!of[FS_KEY_TOLERANCE].text)
    FS_TRY(fs_config_set(input->config, FS_KEY_TOLERANCE, input->weights.rounded ? "1e-6" : "1e-12"));
  problem->closed_shell_tolerance = of[FS_KEY_TOLERANCE].number;
  problem->properties = (int)of[FS_KEY_PROPERTIES].integer;
  problem->level_type = input->levels.single && !input->columns[FS_INPUT_CORRECTION].present
                            ? FERMISOLVE_FLOAT32
                            : FERMISOLVE_FLOAT64;
  return find_sweep(input);
}

int fs_input_open(fs_input *input, fs_config *config) {
  const char *path = config->of[FS_KEY_FILE].text;
  input->config = config;
  FS_TRY(fs_hdf5_open(path, "input file", false, &input->file));
  FS_TRY(fs_strings_add(&input->files, path));
  int error = inspect_settings(input);
  if (!error) FS_TRY(fs_defects_open(config, &input->defects));
  if (!error) error = inspect_systems(input);
  if (error == FERMISOLVE_ERROR_IO)
    error = FERMISOLVE_ERROR_ARGUMENT; /* what cannot be read at the start is a bad file */
  return error ? fs_fail(error, "%s: %s", path, fermisolve_last_error()) : 0;
}

void fs_input_close(fs_input *input) {
  fs_dataset_close(&input->levels);
  fs_dataset_close(&input->weights);
  for (int c = 0; c < FS_INPUT_COLUMNS; c++) {
    fs_dataset_close(&input->columns[c].dataset);
    free(input->columns[c].values);
  }
  fs_strings_free(&input->files);
  fs_hdf5_close(input->file);
  fs_defects_close(input->defects);
  free(input->offsets);
  free(input->shared_weights);
  free(input->sweep_kT);
  for (int64_t i = 0; i < input->method_count; i++) {
    free((void *)input->methods[i].mesh.kmap);
    free((void *)input->methods[i].mesh.corners);
    free((void *)input->methods[i].mesh.multiplicity);
  }
  free(input->methods);
  free(input->method_of);
  free(input->cuts);
  free(input->scissors);
}

int fs_input_share(fs_input *input, int threads) {
  FS_TRY(fs_dataset_share(&input->levels, threads));
  return input->level_weights ? fs_dataset_share(&input->weights, threads) : 0;
}

static int read_column(const fs_input_column *column, fs_range systems, double *values) {
  if (column->dataset.count > 1) FS_TRY(fs_dataset_read(&column->dataset, systems, FS_AS_DOUBLE, values));
  for (int64_t s = 0; s < systems.count; s++)
    values[s] = (column->dataset.count > 1 ? values[s] : column->constant) * column->scale;
  return 0;
}

int fs_input_copy(const fs_input *input, fs_input_number number, double **values) {
  if (!(*values = fs_allocate(input->problem.systems, sizeof **values)))
    return fs_out_of_memory("per-system values");
  return read_column(&input->columns[number], (fs_range){0, input->problem.systems}, *values);
}

int fs_input_load(fs_input *input, fs_input_number number, fs_range systems) {
  fs_input_column *column = &input->columns[number];
  bool follows_measure = number == FS_INPUT_EXCESS && input->measure && input->columns[input->measure].values;
  if (!column->present || (column->dataset.count < 2 && !follows_measure)) return 0;
  if (!column->values &&
      !(column->held.data = column->values = fs_allocate(input->problem.systems, sizeof(double))))
    return fs_out_of_memory("per-system values");
  bind_columns(input);
  FS_TRY(read_column(column, systems, column->values + systems.first));
  for (int64_t s = systems.first; s < systems.first + systems.count; s++) {
    column->values[s] *= factor_of(input, number, s);
    FS_TRY(check_measure(input, number, s));
  }
  return 0;
}

static void apply_scissors(const fs_input *input, fs_range range, double *levels) {
  const int64_t *offsets = input->offsets, length = input->problem.length;
  int64_t system = offsets ? 0 : range.first / length;
  for (int64_t last = input->problem.systems - 1; offsets && system < last;) {
    int64_t middle = (system + last + 1) / 2;
    if (offsets[middle] <= range.first)
      system = middle;
    else
      last = middle - 1;
  }
  for (int64_t i = 0; i < range.count; system++) {
    int64_t end =
        fs_smaller(range.count, (offsets ? offsets[system + 1] : (system + 1) * length) - range.first);
    for (; i < end; i++) levels[i] += levels[i] > input->cuts[system] ? input->scissors[system] : 0.0;
  }
}

int fs_input_read(void *source, fs_range range, void *levels, double *weights) {
  const fs_input *input = source;
  FS_TRY(fs_dataset_read(&input->levels, range,
                         input->problem.level_type == FERMISOLVE_FLOAT32 ? FS_AS_FLOAT : FS_AS_DOUBLE,
                         levels));
  if (input->cuts && range.count) apply_scissors(input, range, levels);
  return weights ? fs_broadcast_read(&input->broadcast, range, weights) : 0;
}
