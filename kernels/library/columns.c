/* A problem's result columns by name: the library's own, the defects' and the observables. */
#include "library/problem.h"
#include "observe/pointwise.h"
#include "transport/products.h"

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

/* The columns of band models and of transport. */
static const struct {
  const char *name;
  bool needs_model, needs_transport;
  int rank; /* each of its axes has length 3 */
} shaped_columns[FS_OBSERVED] = {
    [FS_MESH_ERROR] = {"mesh_error", .needs_model = true},
    [FS_MESH_USED] = {"mesh", .needs_model = true, .rank = 1},
    [FS_SEEBECK_ERROR] = {"seebeck_error", .needs_model = true, .needs_transport = true},
    [FS_SIGMA_ERROR] = {"sigma_error", .needs_model = true, .needs_transport = true},
    [FS_SIGMA_TAU] = {"sigma_tau", .needs_transport = true, .rank = 2},
    [FS_SEEBECK] = {"seebeck", .needs_transport = true, .rank = 2},
    [FS_KAPPA_TAU] = {"kappa_tau", .needs_transport = true, .rank = 2},
    [FS_POWER_FACTOR_TAU] = {"power_factor_tau", .needs_transport = true, .rank = 2},
    [FS_SIGMA] = {"sigma", .needs_transport = true, .rank = 2},
    [FS_SHEET_SIGMA_TAU] = {"sheet_sigma_tau", .needs_transport = true, .rank = 2},
    [FS_SHEET_KAPPA_TAU] = {"sheet_kappa_tau", .needs_transport = true, .rank = 2},
    [FS_LORENZ] = {"lorenz", .needs_transport = true},
    [FS_CONDUCTIVITY_MASS] = {"conductivity_mass", .needs_transport = true},
    [FS_ZT] = {"zT", .needs_transport = true},
    [FS_DIRECTIONS] = {"directions", .needs_transport = true},
    [FS_TEMPERATURE] = {"temperature", .needs_transport = true},
    [FS_NET_ELECTRONS] = {"net_electrons", .needs_transport = true},
};

static bool has_shaped_column(const fermisolve_problem *problem, int number) {
  return (problem->interpolation || !shaped_columns[number].needs_model) &&
         (problem->transport || !shaped_columns[number].needs_transport);
}

static bool find_column_of_defects(const fermisolve_defects *defects, const char *name, fs_column *column) {
  const char *const names[] = {[FS_TOTALS] = "total_densities",
                               [FS_STATES] = "state_densities",
                               [FS_ELEMENT_POTENTIALS] = "potentials"};
  const int64_t widths[] = {[FS_TOTALS] = defects->defects,
                            [FS_STATES] = defects->rows,
                            [FS_ELEMENT_POTENTIALS] = defects->elements};
  for (int s = 0; s < FS_COUNT_OF(names); s++) {
    if (!is_named(names[s], name) || widths[s] < 1) continue;
    column->number = s;
    column->width = (int)widths[s];
    column->shape = (fermisolve_shape){.rank = 1, .lengths = {column->width}};
    return true;
  }
  return false;
}

int fs_find_column(const fermisolve_problem *problem, const char *name, fs_column *column) {
  *column = (fs_column){.number = fs_column_number(name), .width = 1};
  if (column->number >= 0) return 0;
  column->is_shaped = true;
  if (problem->defects && find_column_of_defects(problem->defects, name, column)) return 0;
  for (int s = 0; s < FS_OBSERVED; s++) {
    if (!is_named(shaped_columns[s].name, name) || !has_shaped_column(problem, s)) continue;
    column->number = s;
    column->shape.rank = shaped_columns[s].rank;
    for (int axis = 0; axis < column->shape.rank; axis++) column->shape.lengths[axis] = 3;
    column->width = width_of(&column->shape);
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
  if (column->is_shaped) {
    const bool needs_carriers = column->number == FS_CONDUCTIVITY_MASS || column->number == FS_NET_ELECTRONS;
    if (needs_carriers && batch->transport.has_slopes) batch->method.properties = true;
    return;
  }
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

static int add_transport(const fermisolve_problem *problem, fs_batch *batch) {
  const fermisolve_transport *given = problem->transport;
  const int channel = channel_number(problem, given->velocities);
  const bool has_slopes =
      channel >= 0 && problem->channels[channel].shape.rank == 1 &&
      (batch->channels[channel].width == 3 || batch->channels[channel].width == FS_PRODUCTS);
  if (!problem->interpolation && !has_slopes)
    return fs_refuse("transport needs a band model, or a channel of velocities with the shape [3] or [6]");
  if (!problem->interpolation && !batch->inputs[FS_VOLUME].data && !(batch->inputs[FS_VOLUME].value > 0))
    return fs_refuse("transport needs the cell's volume");
  if (!(given->length_in_angstroms >= 0 && given->relaxation_time >= 0 && given->lattice_conductivity >= 0))
    return fs_refuse(
        "transport's unit of length, relaxation time and lattice conductivity must not be negative");
  const fs_axis *swept_kT = &batch->axes[FS_KT];
  const bool one_kT_is_zero = !problem->kT.data && problem->kT.value == 0;
  if (swept_kT->values ? swept_kT->range.least == 0 : one_kT_is_zero)
    return fs_refuse("transport needs a temperature above 0, since no level conducts at kT = 0");
  batch->transport =
      (fs_transport){.is_asked = true,
                     .has_slopes = has_slopes,
                     .channel = has_slopes ? channel : 0,
                     .length_in_angstroms = given->length_in_angstroms > 0 ? given->length_in_angstroms : 1,
                     .relaxation_time = given->relaxation_time,
                     .lattice_conductivity = given->lattice_conductivity};
  return 0;
}

int fs_add_observables(const fermisolve_problem *problem, fs_arrays_place place, fs_batch *batch) {
  FS_TRY(check_counts(problem));
  for (int c = 0; c < problem->channel_count; c++) FS_TRY(add_channel(problem, c, place, batch));
  for (int o = 0; o < problem->observable_count; o++) FS_TRY(add_observable(problem, o, batch));
  return problem->transport ? add_transport(problem, batch) : 0;
}
