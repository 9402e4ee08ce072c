/* A problem's result columns by name: the library's own, the defects' and the observables. */
#include "library/problem.h"
#include "observe/pointwise.h"

const char *fermisolve_pointwise_name(int function) {
  static const char *const names[] = {FS_POINTWISE_NAMES};
  return function >= 0 && function < FS_COUNT_OF(names) ? names[function] : NULL;
}

/* The product of the lengths, or 0 for a shape that is not allowed. */
static int width_of(const fermisolve_shape *shape) {
  int64_t width = 1;
  if (shape->rank < 0 || shape->rank > FERMISOLVE_MAX_RANK) return 0;
  for (int axis = 0; axis < shape->rank; axis++) {
    if (shape->lengths[axis] < 1 || shape->lengths[axis] > FERMISOLVE_MAX_WIDTH) return 0;
    width *= shape->lengths[axis];
  }
  return width <= FERMISOLVE_MAX_WIDTH ? (int)width : 0;
}

static bool is_named(const char *own, const char *name) {
  return own && name && strcmp(own, name) == 0;
}

/* -1 if there is none of that name. */
static int channel_number(const fermisolve_problem *problem, const char *name) {
  for (int c = 0; c < problem->channel_count; c++)
    if (is_named(problem->channels[c].name, name)) return c;
  return -1;
}

static int check_counts(const fermisolve_problem *problem) {
  if (problem->channel_count < 0 || problem->channel_count > FERMISOLVE_MAX_CHANNELS ||
      problem->observable_count < 0 || problem->observable_count > FERMISOLVE_MAX_OBSERVABLES)
    return fs_refuse("a problem may have up to %d channels and %d observables", FERMISOLVE_MAX_CHANNELS,
                     FERMISOLVE_MAX_OBSERVABLES);
  if ((problem->channel_count && !problem->channels) || (problem->observable_count && !problem->observables))
    return fs_refuse("the list of channels or of observables is NULL");
  return 0;
}

int fs_find_column(const fermisolve_problem *problem, const char *name, fs_column *column) {
  *column = (fs_column){.number = fs_column_number(name), .width = 1};
  if (column->number >= 0) return 0;
  column->is_shaped = true;
  if (problem->defects && (is_named("total_densities", name) || is_named("state_densities", name))) {
    column->number = is_named("total_densities", name) ? FS_TOTALS : FS_STATES;
    column->width = (int)(column->number == FS_TOTALS ? problem->defects->defects : problem->defects->rows);
    column->shape = (fermisolve_shape){.rank = 1, .lengths = {column->width}};
    return 0;
  }
  if (problem->interpolation && is_named("mesh_error", name)) {
    column->number = FS_MESH_ERROR;
    return 0;
  }
  if (problem->interpolation && is_named("mesh", name)) {
    column->number = FS_MESH_USED;
    column->width = 3;
    column->shape = (fermisolve_shape){.rank = 1, .lengths = {3}};
    return 0;
  }
  for (int o = 0; o < problem->observable_count; o++) {
    if (!is_named(problem->observables[o].name, name)) continue;
    const int channel = channel_number(problem, problem->observables[o].channel);
    column->number = FS_OBSERVED + o;
    if (channel >= 0) column->shape = problem->channels[channel].shape;
    column->width = width_of(&column->shape);
    return 0;
  }
  return fs_refuse("there is no result column \"%.60s\"", name ? name : "");
}

int fermisolve_column_shape(const fermisolve_problem *problem, const char *name, fermisolve_shape *shape) {
  fermisolve_problem complete;
  fs_column column;
  if (!shape) return fs_refuse("the place for the shape is NULL");
  FS_TRY(fs_complete_problem(problem, &complete));
  FS_TRY(check_counts(&complete));
  FS_TRY(fs_find_column(&complete, name, &column));
  *shape = column.shape;
  return 0;
}

void fs_ask_for_column(const fs_column *column, fs_batch *batch) {
  if (column->is_shaped) return;
  const int kind = fermisolve_describe_column(column->number)->kind;
  if (kind == FERMISOLVE_COLUMN_PROPERTY || kind == FERMISOLVE_COLUMN_DERIVED)
    batch->method.properties = true;
  if (kind == FERMISOLVE_COLUMN_DERIVED) batch->derives = true;
}

int fs_check_occupations(const fs_batch *batch) {
  if (batch->defects.rows) return fs_refuse("defects cannot be combined with occupations");
  return batch->points > 1 ? fs_refuse("a sweep cannot give occupations") : 0;
}

static int add_channel(const fermisolve_problem *problem, int number, fs_arrays_place place,
                       fs_batch *batch) {
  const fermisolve_channel *given = &problem->channels[number];
  if (channel_number(problem, given->name) != number)
    return fs_refuse("channel %d needs a name of its own", number);
  if (!width_of(&given->shape))
    return fs_refuse("channel %.60s must have up to %d axes and from 1 to %d numbers for each level",
                     given->name, FERMISOLVE_MAX_RANK, FERMISOLVE_MAX_WIDTH);
  if (place != FS_ARRAYS_FROM_SOURCE && !given->values && batch->level_count)
    return fs_refuse("the values of channel %.60s are NULL", given->name);
  batch->channels[number] = (fs_channel){.values = place == FS_ARRAYS_FROM_SOURCE ? NULL : given->values,
                                         .width = width_of(&given->shape)};
  return 0;
}

static int add_observable(const fermisolve_problem *problem, int number, fs_batch *batch) {
  const fermisolve_observable *given = &problem->observables[number];
  const int channel = channel_number(problem, given->channel);
  fs_column column;
  if (fs_find_column(problem, given->name, &column) || !column.is_shaped ||
      column.number != FS_OBSERVED + number)
    return fs_refuse("observable %d needs a name that no other column has", number);
  if (given->channel && channel < 0) return fs_refuse("there is no channel \"%.60s\"", given->channel);
  if (given->function > INT32_MAX || given->function < 0 || !fermisolve_pointwise_name((int)given->function))
    return fs_refuse("there is no pointwise function number %lld", (long long)given->function);
  batch->observables[number] = (fs_observable){.function = (int)given->function, .channel = channel};
  return 0;
}

int fs_add_observables(const fermisolve_problem *problem, fs_arrays_place place, fs_batch *batch) {
  FS_TRY(check_counts(problem));
  for (int c = 0; c < problem->channel_count; c++) FS_TRY(add_channel(problem, c, place, batch));
  for (int o = 0; o < problem->observable_count; o++) FS_TRY(add_observable(problem, o, batch));
  return 0;
}
