/* An input's systems as band models, each read or fitted when it is needed. */
#include "io/fit/fit.h"
#include "io/input.h"

/* Puts the system's name, or its number, before the message. */
static int blame_system(const fs_input *input, int64_t system, int error) {
  if (error != FERMISOLVE_ERROR_ARGUMENT) return error;
  fs_kept_error cause = {0};
  fs_keep_error(&cause, error);
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  fs_strings names = {0};
  fs_hdf5_lock();
  if (path) fs_hdf5_read_strings(input->file, path, &names);
  fs_hdf5_unlock();
  if (names.items && system < names.count)
    fs_set_error("cannot interpolate %s: %s", names.items[system], cause.message);
  else
    fs_set_error("cannot interpolate system %lld: %s", (long long)system, cause.message);
  fs_strings_free(&names);
  return error;
}

static int read_record(const fs_input *input, int64_t system, fs_input_run *read) {
  const int64_t first = fs_problem_first_level(&input->problem, system);
  const fs_range range = {.first = first,
                          .count = fs_problem_first_level(&input->problem, system + 1) - first};
  *read = (fs_input_run){.levels = fs_allocate(range.count, sizeof(double))};
  if (!read->levels) return fs_out_of_memory("a run's levels");
  FS_TRY(fs_dataset_read(&input->levels, range, FS_AS_DOUBLE, read->levels));
  FS_TRY(fs_read_run_record(&input->records, system, FS_RUN_LISTS, &read->record));
  read->length = range.count;
  return 0;
}

int fs_input_read_run(const fs_input *input, int64_t system, fs_input_run *read) {
  FS_TRY(read_record(input, system, read));
  return fs_run_of_record(&read->record, read->levels, read->length, &read->run);
}

void fs_input_run_free(fs_input_run *read) {
  fs_run_record_free(&read->record);
  free(read->levels);
}

static int model_of_record(fs_input_run *read, double multiplier, fermisolve_bands **model) {
  if (fs_is_hamiltonian(&read->record)) return fs_take_hamiltonian(&read->record, read->length, model);
  FS_TRY(fs_run_of_record(&read->record, read->levels, read->length, &read->run));
  return fs_fit(&read->run, multiplier, model);
}

int fs_input_fit(const fs_input *input, int64_t system, fermisolve_bands **model) {
  fs_input_run read;
  *model = NULL;
  int error = read_record(input, system, &read);
  if (!error) error = model_of_record(&read, input->config->of[FS_KEY_MULTIPLIER].number, model);
  if (error) {
    fs_fit_free(*model);
    *model = NULL;
  }
  fs_input_run_free(&read);
  return blame_system(input, system, error);
}

static int make_model(void *input, int64_t system, fermisolve_bands **model) {
  return fs_input_fit(input, system, model);
}

static int check_kind(const fs_input *input, const fs_run_record *record) {
  const fs_list *facts = &record->lists[FS_RUN_FACTS];
  if (fs_is_hamiltonian(record)) return 0;
  if (!input->config->of[FS_KEY_MESH].given)
    return fs_refuse("it shares a file with a Hamiltonian, and a DFT run is interpolated only if "
                     "interpolate.mesh is given; set that, or import them apart");
  return facts->count ? fs_refuse_obstacle(facts->values[FS_FACT_OBSTACLE]) : 0;
}

/* What import already knew is refused before any work is done. */
static int survey_records(fs_input *input) {
  for (int64_t system = 0; system < input->problem.systems; system++) {
    fs_run_record record = {0};
    const fs_list *facts = &record.lists[FS_RUN_FACTS];
    int error = fs_read_run_record(&input->records, system, FS_RUN_FACTS + 1, &record);
    if (!error) error = check_kind(input, &record);
    if (!error && facts->count >= FS_FACTS && facts->values[FS_FACT_MESH + 2] == 1) input->has_slab = true;
    fs_run_record_free(&record);
    FS_TRY(blame_system(input, system, error));
  }
  return 0;
}

bool fs_input_has_hamiltonian(const fs_input *input) {
  return input->version >= 3 && fs_hdf5_has(input->file, "/runs") &&
         fs_hdf5_has(input->file, "/runs/hamiltonian");
}

int fs_input_resolve_mesh(fs_input *input) {
  const fs_setting *mesh = &input->config->of[FS_KEY_MESH];
  if (!fs_input_has_hamiltonian(input)) return 0;
  if (mesh->none)
    return fs_refuse_key(input->config, FS_KEY_MESH, "a Hamiltonian has no levels without a mesh");
  return mesh->text ? 0 : fs_config_set(input->config, FS_KEY_MESH, "auto");
}

int fs_input_find_models(fs_input *input) {
  const fs_setting *of = input->config->of;
  if (!fs_input_interpolates(input)) {
    if (of[FS_KEY_MULTIPLIER].text || of[FS_KEY_MESH_TOLERANCE].text)
      fs_warn(&input->config->warnings, NULL,
              "the keys under [interpolate] do nothing without interpolate.mesh; set that to auto");
    return 0;
  }
  if (of[FS_KEY_OCCUPATIONS].integer)
    return fs_refuse(
        "output.occupations cannot be combined with interpolate.mesh, whose levels are never stored");
  if (of[FS_KEY_WEIGHTS].given)
    return fs_refuse("input.weights cannot be combined with interpolate.mesh, which sets them");
  FS_TRY(fs_open_run_records(input->file, input->problem.systems, &input->files, &input->records));
  FS_TRY(survey_records(input));
  if (of[FS_KEY_MESH_TOLERANCE].text && !(of[FS_KEY_MESH_TOLERANCE].number > 0))
    return fs_refuse_key(input->config, FS_KEY_MESH_TOLERANCE, "it must be positive");
  if (of[FS_KEY_MULTIPLIER].text && !(of[FS_KEY_MULTIPLIER].number >= 1))
    return fs_refuse_key(input->config, FS_KEY_MULTIPLIER, "it must be at least 1");

  input->interpolation = (fermisolve_interpolation){.tolerance = of[FS_KEY_MESH_TOLERANCE].number,
                                                    .make = make_model,
                                                    .release = fs_fit_free,
                                                    .state = input};
  for (int axis = 0; axis < of[FS_KEY_MESH].list.count; axis++)
    input->interpolation.mesh[axis] = (int64_t)of[FS_KEY_MESH].list.values[axis];
  input->problem.interpolation = &input->interpolation;
  return 0;
}
