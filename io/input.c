/* An input file's systems, levels and weights. */
#include "io/input.h"
#include "io/units.h"

/* Weights of longer systems are streamed, even if all systems have the same. */
enum { LONGEST_SHARED = 1 << 24 };

int fs_input_system_axes(const fs_input *input) {
  return input->levels.rank == 1 ? 0 : (int)input->config->of[FS_KEY_SYSTEM_AXES].integer;
}

bool fs_input_is_imported(const fs_input *input) {
  return fs_hdf5_has(input->file, "/native_mu");
}

/* A flat list, MATLAB's rows and columns, or the shape of the levels' system axes. */
bool fs_input_fits_systems(const fs_input *input, const fs_dataset *dataset) {
  if (dataset->count != input->problem.systems) return false;
  const hsize_t flat = (hsize_t)dataset->count;
  return fs_has_shape(dataset, 1, &flat) ||
         fs_has_shape(dataset, fs_input_system_axes(input), input->levels.shape);
}

static int check_system_count(int64_t systems) {
  if (systems < 1) return fs_refuse("it holds no systems");
  if (systems > FS_MAX_SYSTEMS)
    return fs_refuse("it holds %lld systems; the limit is %d", (long long)systems, FS_MAX_SYSTEMS);
  return 0;
}

/* MATLAB and others store whole numbers as floats. */
static int read_whole_numbers(const fs_dataset *offsets, int64_t *values) {
  const fs_range all = {.first = 0, .count = offsets->count};
  if (offsets->integral) return fs_dataset_read(offsets, all, FS_AS_INT64, values);
  FS_TRY(fs_dataset_read(offsets, all, FS_AS_DOUBLE, values));
  const double largest_exact = offsets->rounded ? 0x1p24 : 0x1p53;
  for (int64_t i = 0; i < all.count; i++) {
    double value;
    memcpy(&value, &values[i], sizeof value);
    if (value != floor(value) || !(fabs(value) <= largest_exact))
      return fs_refuse("offsets %s must be exact whole numbers, and index %lld holds %g", offsets->name,
                       (long long)i, value);
    values[i] = (int64_t)value;
  }
  return 0;
}

static int read_offsets(fs_input *input, const fs_dataset *dataset) {
  fermisolve_problem *problem = &input->problem;
  if (input->levels.rank != 1)
    return fs_refuse("with offsets %s the levels must have rank 1, and their shape is %s", dataset->name,
                     fs_shape_of(&input->levels).text);
  if (!dataset->rank || !fs_has_shape(dataset, 1, &(hsize_t){(hsize_t)dataset->count}))
    return fs_refuse("offsets %s must be a list of integers", dataset->name);
  problem->systems = dataset->count - 1;
  FS_TRY(check_system_count(problem->systems));

  int64_t *offsets = fs_allocate(dataset->count, sizeof *offsets);
  if (!offsets) return fs_out_of_memory("offsets");
  input->offsets = offsets;
  problem->offsets = offsets;
  FS_TRY(read_whole_numbers(dataset, offsets));
  if (offsets[0] != 0)
    return fs_refuse("offsets %s must start at 0, and start at %lld", dataset->name, (long long)offsets[0]);
  for (int64_t s = 0; s < problem->systems; s++) {
    if (offsets[s + 1] < offsets[s])
      return fs_refuse("offsets %s fall at index %lld", dataset->name, (long long)s + 1);
    problem->length = fs_larger(problem->length, offsets[s + 1] - offsets[s]);
  }
  if (offsets[problem->systems] != input->levels.count)
    return fs_refuse("offsets %s end at %lld, but there are %lld levels", dataset->name,
                     (long long)offsets[problem->systems], (long long)input->levels.count);
  return 0;
}

static int find_ragged_systems(fs_input *input, const char *path) {
  if (!input->config->of[FS_KEY_SYSTEM_AXES].integer)
    return fs_refuse(
        "input.system_axes = 0 asks for one system, but there are offsets; set input.offsets = none");
  fs_dataset offsets = {0};
  int error = fs_dataset_open(&offsets, input->file, path, &input->files);
  if (!error) error = read_offsets(input, &offsets);
  fs_dataset_close(&offsets);
  return error;
}

static int find_equal_systems(fs_input *input) {
  fermisolve_problem *problem = &input->problem;
  problem->systems = 1;
  problem->length = 1;
  for (int axis = 0; axis < input->levels.rank; axis++) {
    const int64_t length = (int64_t)input->levels.shape[axis];
    if (axis < fs_input_system_axes(input))
      problem->systems *= length;
    else
      problem->length *= length;
  }
  return check_system_count(problem->systems);
}

static int find_systems(fs_input *input) {
  const fs_setting *of = input->config->of;
  const fs_dataset *levels = &input->levels;
  if (levels->rank == 0) return fs_refuse("levels %s must be an array, and is a scalar", levels->name);
  if (of[FS_KEY_SYSTEM_AXES].integer >= fs_larger(2, levels->rank))
    return fs_refuse("input.system_axes leaves no axis for the levels of shape %s", fs_shape_of(levels).text);
  const char *offsets = of[FS_KEY_OFFSETS].dataset;
  FS_TRY(offsets ? find_ragged_systems(input, offsets) : find_equal_systems(input));
  if (input->problem.length > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("a system has %lld levels; the limit is %d", (long long)input->problem.length,
                     FERMISOLVE_MAX_LEVELS);
  input->problem.level_type = levels->single ? FERMISOLVE_FLOAT32 : FERMISOLVE_FLOAT64;
  return 0;
}

static bool can_share_weights(const fs_input *input) {
  const fermisolve_problem *problem = &input->problem;
  if (problem->offsets || problem->systems == 1 || problem->length > LONGEST_SHARED) return false;
  for (int axis = 0; axis < fs_input_system_axes(input); axis++)
    if (input->broadcast.stride[axis] != 0) return false;
  return true;
}

static int find_weights(fs_input *input) {
  const fs_setting *setting = &input->config->of[FS_KEY_WEIGHTS];
  fermisolve_problem *problem = &input->problem;
  if (!setting->dataset) {
    if (setting->text) problem->weight = setting->number;
    return 0;
  }
  FS_TRY(fs_dataset_open(&input->weights, input->file, setting->dataset, &input->files));
  FS_TRY(fs_broadcast_plan(&input->broadcast, &input->weights, &input->levels));

  /* One value in the full shape stays a weight per level, as it would be among more systems. */
  if (input->weights.count == 1 && input->weights.rank < fs_larger(2, input->levels.rank))
    return fs_dataset_read(&input->weights, (fs_range){.first = 0, .count = 1}, FS_AS_DOUBLE,
                           &problem->weight);

  input->level_weights = !can_share_weights(input);
  if (input->level_weights) return 0;
  input->shared_weights = fs_allocate(problem->length, sizeof(double));
  if (!input->shared_weights) return fs_out_of_memory("weights");
  problem->weights = input->shared_weights;
  problem->shared_weights = true;
  return fs_broadcast_read(&input->broadcast, (fs_range){.first = 0, .count = problem->length},
                           input->shared_weights);
}

/* Names are read when the report is laid out. */
static int check_names(fs_input *input) {
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  if (!path) return 0;
  fs_dataset names = {.id = fs_open_through_links(input->file, path, &input->files)};
  if (names.id < 0) return fs_refuse("cannot open dataset %s: %s", path, fs_hdf5_reason());
  const hid_t space = H5Dget_space(names.id);
  names.rank = H5Sget_simple_extent_dims(space, names.shape, NULL);
  names.count = H5Sget_simple_extent_npoints(space);
  int error;
  if (fs_input_fits_systems(input, &names))
    error = fs_check_storage(names.id, path, &input->files);
  else
    error = fs_refuse("names %s has %lld entries for %lld systems, in shape %s", path, (long long)names.count,
                      (long long)input->problem.systems, fs_shape_of(&names).text);
  fs_hdf5_close(space);
  fs_hdf5_close(names.id);
  return error;
}

static int inspect_settings(fs_input *input) {
  FERMISOLVE_PROBLEM_INIT(&input->problem);
  FS_TRY(fs_hdf5_check_version(input->file, FS_INPUT_VERSION, &input->version));
  FS_TRY(
      fs_dataset_open(&input->levels, input->file, input->config->of[FS_KEY_LEVELS].dataset, &input->files));
  return fs_input_resolve_settings(input);
}

static int inspect_systems(fs_input *input) {
  const fs_setting *of = input->config->of;
  fermisolve_problem *problem = &input->problem;
  FS_TRY(find_systems(input));
  FS_TRY(check_names(input));
  FS_TRY(fs_input_read_smearings(input));
  FS_TRY(fs_input_find_models(input));
  FS_TRY(fs_input_read_meshes(input));
  if (!input->own_smearings && fs_is_tetrahedral(problem->smearing))
    fs_config_unset(input->config, FS_KEY_WEIGHTS);
  FS_TRY(find_weights(input));
  FS_TRY(fs_input_find_numbers(input));
  if (!of[FS_KEY_TOLERANCE].text)
    FS_TRY(fs_config_set(input->config, FS_KEY_TOLERANCE, input->weights.rounded ? "1e-6" : "1e-12"));
  problem->closed_shell_tolerance = of[FS_KEY_TOLERANCE].number;
  problem->properties = (int)of[FS_KEY_PROPERTIES].integer;
  problem->unit_in_ev = fermisolve_unit_in_ev(fs_input_unit(input));
  FS_TRY(fs_input_find_sweep(input));
  return fs_input_find_transport(input);
}

int fs_input_open(fs_input *input, fs_config *config) {
  const char *path = config->of[FS_KEY_FILE].text;
  input->config = config;
  FS_TRY(fs_hdf5_open(path, "input file", false, &input->file));
  FS_TRY(fs_strings_add(&input->files, path));
  int error = inspect_settings(input);
  if (!error) FS_TRY(fs_defects_open(config, &input->defects));
  if (!error) error = inspect_systems(input);
  /* What cannot be read at the start is a bad file. */
  if (error == FERMISOLVE_ERROR_IO) error = FERMISOLVE_ERROR_ARGUMENT;
  return fs_blame(error, path);
}

void fs_input_close(fs_input *input) {
  fs_dataset_close(&input->levels);
  fs_dataset_close(&input->weights);
  fs_dataset_close(&input->velocities);
  fs_close_run_records(&input->records);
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
  for (int64_t i = 0; input->meshes && i < input->method_count; i++) {
    free((void *)input->meshes[i].kmap);
    free((void *)input->meshes[i].corners);
    free((void *)input->meshes[i].multiplicity);
  }
  free(input->meshes);
  free(input->methods);
  free(input->method_of);
}

int fs_input_share(fs_input *input, int threads) {
  FS_TRY(fs_dataset_share(&input->levels, threads));
  if (input->problem.channel_count) FS_TRY(fs_dataset_share(&input->velocities, threads));
  return input->level_weights ? fs_dataset_share(&input->weights, threads) : 0;
}

static int read_piece(void *state, const fermisolve_piece *piece) {
  const fs_input *input = state;
  const fs_element element = input->problem.level_type == FERMISOLVE_FLOAT32 ? FS_AS_FLOAT : FS_AS_DOUBLE;
  FS_TRY(fs_dataset_read(&input->levels, piece->range, element, piece->levels));
  if (piece->channels[0]) FS_TRY(fs_input_read_velocities(input, piece->range, piece->channels[0]));
  return piece->weights ? fs_broadcast_read(&input->broadcast, piece->range, piece->weights) : 0;
}

fermisolve_source fs_input_source(fs_input *input) {
  return (fermisolve_source){.state = input, .has_weights = input->level_weights, .read = read_piece};
}

int fs_input_create_job(fs_input *input, fermisolve_job **job) {
  const fermisolve_source source = fs_input_source(input);
  if (input->defects) FS_TRY(fs_defects_check(input->config, input->defects));
  return fs_blame(fermisolve_job_create(&input->problem, &source, job), input->files.items[0]);
}
