/* An open input's arrays by name, for callers that want them in memory. */
#include "io/growth/arrays.h"
#include "io/library/entry.h"
#include "io/units.h"

static void set_shape(fermisolve_array *array, fermisolve_array_type type, int rank, const hsize_t *shape) {
  array->type = type;
  array->rank = rank;
  for (int axis = 0; axis < rank; axis++) array->shape[axis] = (int64_t)shape[axis];
}

static void set_list(fermisolve_array *array, fermisolve_array_type type, int64_t count, const void *data) {
  set_shape(array, type, 1, &(hsize_t){(hsize_t)count});
  array->data = data;
}

static int make_room(fermisolve_input *opened, int64_t count, fermisolve_array *array) {
  opened->numbers = fs_allocate(count, sizeof(double));
  array->data = opened->numbers;
  return opened->numbers ? 0 : fs_out_of_memory(array->name);
}

static int give_weights(fermisolve_input *opened, fermisolve_array *array) {
  const fs_dataset *weights = &opened->input.weights;
  if (!opened->config.of[FS_KEY_WEIGHTS].text) return 0;
  if (!weights->name) {
    set_shape(array, FERMISOLVE_ARRAY_FLOAT64, 0, NULL);
    array->data = &opened->input.problem.weight;
    return 0;
  }
  set_shape(array, weights->single ? FERMISOLVE_ARRAY_FLOAT32 : FERMISOLVE_ARRAY_FLOAT64, weights->rank,
            weights->shape);
  FS_TRY(make_room(opened, weights->count, array));
  return fs_dataset_read(weights, (fs_range){.first = 0, .count = weights->count},
                         weights->single ? FS_AS_FLOAT : FS_AS_DOUBLE, opened->numbers);
}

/* One value for all systems, or one for each. */
static int give_numbers(fermisolve_input *opened, fs_input_number number, bool in_kelvin,
                        fermisolve_array *array) {
  const fs_input *input = &opened->input;
  const fs_input_column *column = &input->columns[number];
  const fs_range all = {.first = 0, .count = column->values ? input->problem.systems : 1};
  set_shape(array, FERMISOLVE_ARRAY_FLOAT64, column->values ? 1 : 0, &(hsize_t){(hsize_t)all.count});
  FS_TRY(make_room(opened, all.count, array));
  double *values = opened->numbers;
  values[0] = column->constant;
  if (column->values) FS_TRY(fs_dataset_read(&column->dataset, all, FS_AS_DOUBLE, values));
  const double factor =
      in_kelvin ? column->to_config / fermisolve_boltzmann(fs_input_unit(input)) : column->to_config;
  for (int64_t s = 0; s < all.count; s++) values[s] *= factor;
  return 0;
}

static int give_excess_per_cell(fermisolve_input *opened, fermisolve_array *array) {
  const fermisolve_problem *problem = &opened->input.problem;
  if (!opened->input.columns[FS_INPUT_EXCESS].present) return 0;
  if (problem->excess_per == FERMISOLVE_PER_CELL) return give_numbers(opened, FS_INPUT_EXCESS, false, array);
  const fermisolve_values *cell =
      problem->excess_per == FERMISOLVE_PER_VOLUME ? &problem->volume : &problem->area;
  set_shape(array, FERMISOLVE_ARRAY_FLOAT64, 1, &(hsize_t){(hsize_t)problem->systems});
  FS_TRY(make_room(opened, problem->systems, array));
  double *values = opened->numbers;
  for (int64_t s = 0; s < problem->systems; s++)
    values[s] = fs_value_at(&problem->excess, s) * fs_value_at(cell, s);
  return 0;
}

static int give_dataset(fermisolve_input *opened, const char *path, fermisolve_array *array) {
  const hid_t file = opened->input.file;
  if (!path || !fs_hdf5_has(file, path)) return 0;
  if (fs_hdf5_read_strings(file, path, &opened->texts) == 0) {
    set_list(array, FERMISOLVE_ARRAY_TEXT, opened->texts.count, opened->texts.items);
    return 0;
  }
  fs_dataset dataset;
  FS_TRY(fs_dataset_load(&dataset, file, path, (double **)&opened->numbers));
  set_shape(array, FERMISOLVE_ARRAY_FLOAT64, dataset.rank, dataset.shape);
  array->data = opened->numbers;
  return 0;
}

static int give_of_input_file(fermisolve_input *opened, const char *name, fermisolve_array *array) {
  static const struct {
    fs_key key;
    fs_input_number number;
  } keys[] = {{.key = FS_KEY_ELECTRONS, .number = FS_INPUT_ELECTRONS},
              {.key = FS_KEY_KT, .number = FS_INPUT_KT},
              {.key = FS_KEY_TEMPERATURE, .number = FS_INPUT_KT},
              {.key = FS_KEY_GUESS, .number = FS_INPUT_GUESS},
              {.key = FS_KEY_VOLUME, .number = FS_INPUT_VOLUME},
              {.key = FS_KEY_AREA, .number = FS_INPUT_AREA},
              {.key = FS_KEY_GAP, .number = FS_INPUT_CORRECTION},
              {.key = FS_KEY_SCISSOR, .number = FS_INPUT_CORRECTION},
              {.key = FS_KEY_MU, .number = FS_INPUT_MU},
              {.key = FS_KEY_VBM, .number = FS_INPUT_VBM}};
  const fs_setting *of = opened->config.of;
  const fs_dataset *levels = &opened->input.levels;
  for (int i = 0; i < FS_COUNT_OF(keys); i++) {
    if (strcmp(name, fs_key_name(keys[i].key)) != 0) continue;
    return fs_is_set(&of[keys[i].key])
               ? give_numbers(opened, keys[i].number, keys[i].key == FS_KEY_TEMPERATURE, array)
               : 0;
  }
  if (strcmp(name, "weights") == 0) return give_weights(opened, array);
  if (strcmp(name, "excess") == 0) return give_excess_per_cell(opened, array);
  if (strcmp(name, "names") == 0) return give_dataset(opened, of[FS_KEY_NAMES].dataset, array);
  if (strcmp(name, "levels") != 0) return give_dataset(opened, name, array);
  set_shape(array, levels->single ? FERMISOLVE_ARRAY_FLOAT32 : FERMISOLVE_ARRAY_FLOAT64, levels->rank,
            levels->shape);
  return 0;
}

static int give_labels(fermisolve_input *opened, int (*list)(const fs_conditions *, fs_strings *),
                       fermisolve_array *array) {
  FS_TRY(list(&opened->input.defects->conditions, &opened->texts));
  set_list(array, FERMISOLVE_ARRAY_TEXT, opened->texts.count, opened->texts.items);
  return 0;
}

static int give_of_defects(fermisolve_input *opened, const char *name, fermisolve_array *array) {
  const fs_defect_table *table = &opened->input.defects->table;
  const fs_conditions *conditions = &opened->input.defects->conditions;
  if (strcmp(name, "defects/names") == 0)
    set_list(array, FERMISOLVE_ARRAY_TEXT, table->names.count, table->names.items);
  if (strcmp(name, "defects/energies") == 0)
    set_list(array, FERMISOLVE_ARRAY_FLOAT64, table->rows, table->energy);
  if (strcmp(name, "sweep/elements") == 0)
    set_list(array, FERMISOLVE_ARRAY_TEXT, table->elements.count, table->elements.items);
  if (strcmp(name, "sweep/labels") == 0 && conditions->labels.count)
    return give_labels(opened, fs_list_point_labels, array);
  if (strcmp(name, "sweep/corner_labels") == 0 && conditions->phases.host)
    return give_labels(opened, fs_list_corner_labels, array);
  for (int number = 0; number < FS_CONDITION_ARRAYS; number++) {
    const fs_condition_array own = fs_describe_condition_array(conditions, number);
    if (!own.rank || strcmp(name, own.path) != 0) continue;
    set_shape(array, FERMISOLVE_ARRAY_FLOAT64, own.rank, own.shape);
    FS_TRY(make_room(opened, (int64_t)(own.shape[0] * own.shape[1]), array));
    own.fill(conditions, (fs_range){.first = 0, .count = (int64_t)own.shape[0]}, opened->numbers);
  }
  return 0;
}

static int give(fermisolve_input *opened, const char *name, fermisolve_array *array) {
  if (opened->input.defects) FS_TRY(give_of_defects(opened, name, array));
  if (array->type != FERMISOLVE_ARRAY_ABSENT || !opened->source.read) return 0;
  return give_of_input_file(opened, name, array);
}

int fermisolve_input_array(fermisolve_input *input, const char *name, fermisolve_array *array) {
  if (!input || !name || !array) return fs_refuse("the input, the name or the place for the array is NULL");
  *array = (fermisolve_array){.name = name, .type = FERMISOLVE_ARRAY_ABSENT};
  fs_strings_free(&input->texts);
  free(input->numbers);
  input->numbers = NULL;
  const locale_t callers = fs_enter_io();
  return fs_leave_io(callers, give(input, name, array));
}
