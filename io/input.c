#include "io/input.h"
#include "common.h"
#include "io/units.h"
#include <strings.h>

#define CUBIC_ANGSTROM 1e-24 /* in cm^3 */

enum {
  LONGEST_SHARED = 1 << 24
}; /* weights of longer systems are streamed, even if all systems have the same */

/* A key that the user left out names /<key>, if the file has that. */
static int default_dataset(const fs_input *input, fs_config *config, fs_key key) {
  char path[32];
  fs_setting *setting = &config->of[key];
  snprintf(path, sizeof path, "/%s", fs_key_name(key));
  bool present = fs_hdf5_has(input->file, path);
  /* These two cannot change an answer by being absent, so a config may spell out their default. */
  if ((key == FS_KEY_GUESS || key == FS_KEY_VOLUME) && setting->dataset &&
      strcmp(setting->dataset, path) == 0 && !present)
    fs_config_unset(config, key);
  return !setting->text && present ? fs_config_set(config, key, path) : 0;
}

static int default_from_attribute(const fs_input *input, fs_config *config, fs_key key, const char *object,
                                  const char *otherwise) {
  char *text;
  if (config->of[key].text) return 0;
  FS_TRY(fs_hdf5_text_attribute(input->file, object, fs_key_name(key), &text));
  int error = fs_config_set(config, key, text ? text : otherwise);
  free(text);
  return error
             ? fs_fail(error, "attribute \"%s\" of %s: %s", fs_key_name(key), object, fermisolve_last_error())
             : 0;
}

static int resolve_method(fs_input *input, fs_config *config) {
  const fs_setting *of = config->of;
  FS_TRY(default_from_attribute(input, config, FS_KEY_UNIT, of[FS_KEY_LEVELS].dataset, "eV"));
  FS_TRY(default_from_attribute(input, config, FS_KEY_SMEARING, "/", "fermi-dirac"));
  bool has_order = of[FS_KEY_SMEARING].integer == FERMISOLVE_METHFESSEL_PAXTON;
  if (!has_order && of[FS_KEY_ORDER].integer > 1 &&
      !(of[FS_KEY_ORDER].line && of[FS_KEY_SMEARING].given && !of[FS_KEY_SMEARING].line))
    return fs_refuse("solver.order is %d, but only methfessel-paxton has orders and the smearing is %s",
                     (int)of[FS_KEY_ORDER].integer,
                     fermisolve_smearing_name((int)of[FS_KEY_SMEARING].integer));
  if (!has_order || !of[FS_KEY_ORDER].text) {
    double order = 1;
    if (has_order) FS_TRY(fs_hdf5_number_attribute(input->file, "/", "order", &order));
    if (fs_config_set(config, FS_KEY_ORDER, fs_exact_digits(order).text))
      return fs_refuse("attribute \"order\" of /: %s", fermisolve_last_error());
  }
  input->problem.smearing = (int)of[FS_KEY_SMEARING].integer;
  input->problem.order = (int)of[FS_KEY_ORDER].integer;
  input->problem.closed_shell_tolerance = of[FS_KEY_TOLERANCE].number;
  input->problem.properties = (int)of[FS_KEY_PROPERTIES].integer;
  return 0;
}

static int resolve_datasets(const fs_input *input, fs_config *config) {
  static const fs_key plain[] = {FS_KEY_OFFSETS,   FS_KEY_NAMES, FS_KEY_WEIGHTS,
                                 FS_KEY_ELECTRONS, FS_KEY_GUESS, FS_KEY_VOLUME};
  const fs_setting *of = config->of;
  for (int i = 0; i < FS_COUNT_OF(plain); i++) FS_TRY(default_dataset(input, config, plain[i]));
  if (!of[FS_KEY_ELECTRONS].text)
    return fs_refuse("there is no dataset /electrons; set input.electrons to a number or a dataset");
  if (of[FS_KEY_SWEEP_EXCESS].text || of[FS_KEY_SWEEP_EXCESS_CM3].text)
    fs_config_unset(config, FS_KEY_EXCESS);
  else
    FS_TRY(default_dataset(input, config, FS_KEY_EXCESS));
  if (of[FS_KEY_SWEEP_KT].text || of[FS_KEY_SWEEP_TEMPERATURE].text) {
    fs_config_unset(config, FS_KEY_KT);
    fs_config_unset(config, FS_KEY_TEMPERATURE);
  } else if (!of[FS_KEY_KT].text && !of[FS_KEY_TEMPERATURE].text) {
    FS_TRY(default_dataset(input, config, FS_KEY_KT));
    FS_TRY(default_dataset(input, config, FS_KEY_TEMPERATURE));
    if (of[FS_KEY_KT].text && of[FS_KEY_TEMPERATURE].text)
      return fs_refuse("it has both /kT and /temperature; name one of them under [input]");
    if (!of[FS_KEY_KT].text && !of[FS_KEY_TEMPERATURE].text)
      return fs_refuse("there is no dataset /kT or /temperature; set input.kT or input.temperature");
  }
  return 0;
}

static int check_system_count(const fs_input *input) {
  if (input->problem.systems < 1) return fs_refuse("it holds no systems");
  return input->problem.systems > FS_MAX_SYSTEMS
             ? fs_refuse("it holds %lld systems; the limit is %d", (long long)input->problem.systems,
                         FS_MAX_SYSTEMS)
             : 0;
}

static int read_offsets(fs_input *input, const fs_dataset *offsets) {
  fermisolve_problem *problem = &input->problem;
  if (input->levels.rank != 1)
    return fs_refuse("with offsets %s the levels must have rank 1, and their shape is %s", offsets->name,
                     fs_shape_of(&input->levels).text);
  if (offsets->rank != 1 || !offsets->integral)
    return fs_refuse("offsets %s must be a list of integers", offsets->name);
  input->problem.systems = offsets->count - 1;
  FS_TRY(check_system_count(input));
  if (!(problem->offsets = input->offsets = fs_allocate(offsets->count, sizeof(int64_t))))
    return fs_out_of_memory("offsets");
  FS_TRY(fs_dataset_read(offsets, (fs_range){0, offsets->count}, FS_AS_INT64, input->offsets));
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

static int find_column(fs_input *input, int number, fs_key key, fermisolve_values *member, double scale) {
  const fs_setting *setting = &input->config->of[key];
  fs_input_column *column = &input->columns[number];
  fs_dataset *dataset = &column->dataset;
  column->member = member;
  column->scale = scale;
  if (!setting->text || setting->none) return 0;
  member->value = setting->number;
  if (setting->dataset) {
    FS_TRY(fs_dataset_open(dataset, input->file, setting->dataset, &input->files));
    bool listed = dataset->rank <= fs_larger(1, system_axes(input));
    for (int axis = 0; axis < dataset->rank; axis++)
      listed |= (int64_t)dataset->shape[axis] == dataset->count; /* MATLAB's rows and columns */
    if (dataset->count != 1 && !(listed && dataset->count == input->problem.systems))
      return fs_refuse("%s %s has shape %s; it must hold one value, or one for each of the %lld systems",
                       fs_key_name(key), dataset->name, fs_shape_of(dataset).text,
                       (long long)input->problem.systems);
    if (dataset->count == 1) FS_TRY(fs_dataset_read(dataset, (fs_range){0, 1}, FS_AS_DOUBLE, &member->value));
  }
  member->value *= column->scale;
  return 0;
}

static int check_volume(const fs_input *input, double volume) {
  return !input->per_volume || (volume > 0 && isfinite(volume))
             ? 0
             : fs_refuse("sweep.excess_cm3 needs a positive cell volume, and input.volume holds %g",
                         volume / CUBIC_ANGSTROM);
}

static int find_sweep(fs_input *input) {
  const fs_setting *of = input->config->of;
  fermisolve_problem *problem = &input->problem;
  const fs_list *kelvin = &of[FS_KEY_SWEEP_TEMPERATURE].list,
                *kT = kelvin->count ? kelvin : &of[FS_KEY_SWEEP_KT].list;
  const fs_list *excess = &of[input->per_volume ? FS_KEY_SWEEP_EXCESS_CM3 : FS_KEY_SWEEP_EXCESS].list;
  if (kT->count && !(input->sweep_kT = fs_allocate(kT->count, sizeof(double))))
    return fs_out_of_memory("the sweep");
  for (int64_t t = 0; t < kT->count; t++)
    input->sweep_kT[t] = kT->values[t] * (kelvin->count ? fs_boltzmann((int)of[FS_KEY_UNIT].integer) : 1);
  problem->excess_axis = (fermisolve_axis){excess->values, fs_larger(1, excess->count), 1};
  problem->kT_axis = (fermisolve_axis){input->sweep_kT, fs_larger(1, kT->count), problem->excess_axis.count};
  problem->points = problem->kT_axis.count * problem->excess_axis.count;
  input->swept = kT->count || excess->count;
  input->has_volume = of[FS_KEY_VOLUME].text && !of[FS_KEY_VOLUME].none;
  if (input->per_volume && !input->has_volume)
    return fs_refuse("sweep.excess_cm3 needs the cell volume; set input.volume, in cubic angstroms");
  if (input->columns[FS_INPUT_VOLUME].dataset.count < 2)
    FS_TRY(check_volume(input, problem->excess_scale.value));
  double results = (double)problem->systems * (double)problem->points;
  return results <= FS_MAX_RESULTS
             ? 0
             : fs_refuse("systems times sweep points is %g; the limit is %g", results, FS_MAX_RESULTS);
}

static int inspect(fs_input *input, fs_config *config) {
  const fs_setting *of = config->of;
  fermisolve_problem *problem = &input->problem;
  FERMISOLVE_PROBLEM_INIT(problem);
  FS_TRY(fs_dataset_open(&input->levels, input->file, of[FS_KEY_LEVELS].dataset, &input->files));
  problem->level_type = input->levels.single ? FERMISOLVE_FLOAT32 : FERMISOLVE_FLOAT64;
  FS_TRY(resolve_method(input, config));
  FS_TRY(resolve_datasets(input, config));
  FS_TRY(find_systems(input));
  FS_TRY(find_weights(input));
  bool kelvin = of[FS_KEY_TEMPERATURE].text;
  input->per_volume = of[FS_KEY_SWEEP_EXCESS_CM3].text;
  FS_TRY(find_column(input, FS_INPUT_ELECTRONS, FS_KEY_ELECTRONS, &problem->electrons, 1));
  FS_TRY(find_column(input, FS_INPUT_EXCESS, FS_KEY_EXCESS, &problem->excess, 1));
  FS_TRY(find_column(input, FS_INPUT_KT, kelvin ? FS_KEY_TEMPERATURE : FS_KEY_KT, &problem->kT,
                     kelvin ? fs_boltzmann((int)of[FS_KEY_UNIT].integer) : 1));
  FS_TRY(find_column(input, FS_INPUT_GUESS, FS_KEY_GUESS, &problem->guess, 1));
  FS_TRY(find_column(input, FS_INPUT_VOLUME, FS_KEY_VOLUME,
                     input->per_volume ? &problem->excess_scale : &input->volume, CUBIC_ANGSTROM));
  return find_sweep(input);
}

int fs_input_open(fs_input *input, fs_config *config) {
  const char *path = config->of[FS_KEY_FILE].text;
  input->config = config;
  FS_TRY(fs_hdf5_open(path, "input file", false, &input->file));
  int error = inspect(input, config);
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
  free(input->offsets);
  free(input->shared_weights);
  free(input->sweep_kT);
}

int fs_input_share(fs_input *input, int threads) {
  FS_TRY(fs_dataset_share(&input->levels, threads));
  return input->level_weights ? fs_dataset_share(&input->weights, threads) : 0;
}

int fs_input_load(fs_input *input, int number, fs_range systems) {
  fs_input_column *column = &input->columns[number];
  if (column->dataset.count < 2) return 0;
  if (!column->values && !(column->values = fs_allocate(input->problem.systems, sizeof(double))))
    return fs_out_of_memory("per-system values");
  double *values = column->values + systems.first;
  *column->member = (fermisolve_values){column->values, 1, 0};
  FS_TRY(fs_dataset_read(&column->dataset, systems, FS_AS_DOUBLE, values));
  for (int64_t s = 0; s < systems.count; s++) {
    values[s] *= column->scale;
    if (number == FS_INPUT_VOLUME) FS_TRY(check_volume(input, values[s]));
  }
  return 0;
}

int fs_input_read(void *source, fs_range range, void *levels, double *weights) {
  const fs_input *input = source;
  FS_TRY(fs_dataset_read(&input->levels, range, input->levels.single ? FS_AS_FLOAT : FS_AS_DOUBLE, levels));
  return weights ? fs_broadcast_read(&input->broadcast, range, weights) : 0;
}
