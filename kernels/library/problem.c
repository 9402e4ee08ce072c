/* A caller's problem: its defaults and its checks. */
#include "library/problem.h"
#include "bands/run.h"

/* The size of the struct in release 1.0, and one that no release will reach. */
enum { FIRST_SIZE = offsetof(fermisolve_problem, reserved) + sizeof(int32_t), LARGEST_SIZE = 4096 };

#define FOR_ALL(number)                                                                                      \
  { .data = NULL, .stride = 1, .value = (number) }

static const fermisolve_problem defaults = {
    .systems = 1,
    .weight = 1,
    .electrons = FOR_ALL(NAN),
    .excess = FOR_ALL(0),
    .kT = FOR_ALL(NAN),
    .guess = FOR_ALL(NAN),
    .closed_shell_tolerance = 1e-12,
    .order = 1,
    .points = 1,
    .excess_scale = FOR_ALL(1),
    .mu = FOR_ALL(NAN),
    .correction = FOR_ALL(NAN),
    .volume = FOR_ALL(NAN),
    .area = FOR_ALL(NAN),
    .unit_in_ev = 1,
    .origin = {
        .kpoint_weight = FOR_ALL(0), .excess = FOR_ALL(0), .edge_tail = FOR_ALL(0), .metal = FOR_ALL(0)}};

void fermisolve_problem_init(fermisolve_problem *problem, size_t size) {
  if (!problem || size < sizeof problem->size) return;
  memset(problem, 0, size);
  memcpy(problem, &defaults, size < sizeof defaults ? size : sizeof defaults);
  problem->size = size;
}

int fs_complete_problem(const fermisolve_problem *given, fermisolve_problem *problem) {
  if (!given) return fs_refuse("the problem is NULL");
  if (given->size < FIRST_SIZE || given->size > LARGEST_SIZE)
    return fs_refuse("the problem was not set up with FERMISOLVE_PROBLEM_INIT");
  for (size_t i = sizeof *given; i < given->size; i++)
    if (((const char *)given)[i])
      return fs_refuse("the problem uses fields that library version %s does not have", FERMISOLVE_VERSION);
  if (given->size < sizeof *problem) *problem = defaults;
  memcpy(problem, given, given->size < sizeof *problem ? given->size : sizeof *problem);
  return 0;
}

static int measure_systems(const fermisolve_problem *problem, fs_batch *batch) {
  if (batch->offsets[0] != 0) return fs_refuse("offsets must start at 0");
  batch->length = 0;
  batch->shortest = problem->systems ? INT64_MAX : 0;
  for (int64_t s = 0; s < problem->systems; s++) {
    if (batch->offsets[s + 1] < batch->offsets[s])
      return fs_refuse("offsets fall at system %lld", (long long)s);
    batch->length = fs_larger(batch->length, fs_levels_of(batch, s).count);
    batch->shortest = fs_smaller(batch->shortest, fs_levels_of(batch, s).count);
  }
  return 0;
}

static int add_levels(const fermisolve_problem *problem, fs_arrays_place place, fs_batch *batch) {
  if (problem->systems < 0 || problem->systems > INT32_MAX)
    return fs_refuse("systems is %lld; one call takes from 0 to %d", (long long)problem->systems, INT32_MAX);
  if (problem->level_type != FERMISOLVE_FLOAT64 && problem->level_type != FERMISOLVE_FLOAT32)
    return fs_refuse("there is no level type number %d", problem->level_type);
  if (problem->shared_weights && problem->weights && problem->offsets)
    return fs_refuse("systems of different lengths cannot share weights");
  batch->levels = place == FS_ARRAYS_FROM_SOURCE ? NULL : problem->levels;
  batch->weights = problem->weights;
  batch->offsets = problem->offsets;
  batch->length = problem->length;
  batch->shortest = problem->offsets ? 0 : problem->length;
  batch->weight = problem->weights ? 1 : problem->weight;
  batch->single = problem->level_type == FERMISOLVE_FLOAT32;
  batch->shared_weights = problem->shared_weights && problem->weights;

  const bool offsets_on_host = problem->offsets && place != FS_ARRAYS_ON_DEVICE;
  if (offsets_on_host) FS_TRY(measure_systems(problem, batch));
  if (batch->length < 0 || batch->length > FERMISOLVE_MAX_LEVELS)
    return fs_refuse("a system has %lld levels; it may have from 0 to %d", (long long)batch->length,
                     FERMISOLVE_MAX_LEVELS);
  batch->level_count =
      offsets_on_host ? problem->offsets[problem->systems] : problem->systems * batch->length;
  return place != FS_ARRAYS_FROM_SOURCE && !batch->levels && batch->level_count ? fs_refuse("levels is NULL")
                                                                                : 0;
}

static bool is_given(const fermisolve_values *values) {
  return values->data || values->value > 0;
}

static int add_numbers(const fermisolve_problem *problem, fs_batch *batch) {
  if (problem->corrected < 0 || problem->corrected > FERMISOLVE_CORRECT_BY_SCISSOR)
    return fs_refuse("there is no correction number %lld", (long long)problem->corrected);
  if (problem->excess_per < 0 || problem->excess_per > FERMISOLVE_PER_AREA)
    return fs_refuse("there is no measure number %lld", (long long)problem->excess_per);
  fermisolve_values *inputs = batch->inputs;
  inputs[FS_ELECTRONS] = problem->electrons;
  inputs[FS_EXCESS] = problem->excess;
  inputs[FS_KT] = problem->kT;
  inputs[FS_GUESS] = problem->guess;
  inputs[FS_MU] = problem->mu;
  inputs[FS_VOLUME] = problem->volume;
  inputs[FS_AREA] = problem->area;
  inputs[FS_CORRECTION] = problem->correction;
  inputs[FS_KPOINT_WEIGHT] = problem->origin.kpoint_weight;
  inputs[FS_OWN_EXCESS] = problem->origin.excess;
  inputs[FS_EDGE_TAIL] = problem->origin.edge_tail;
  inputs[FS_METAL] = problem->origin.metal;
  inputs[FS_EXCESS_SCALE] = problem->excess_scale;
  if (problem->excess_per == FERMISOLVE_PER_VOLUME) inputs[FS_EXCESS_SCALE] = problem->volume;
  if (problem->excess_per == FERMISOLVE_PER_AREA) inputs[FS_EXCESS_SCALE] = problem->area;
  batch->scales_plain_excess = problem->excess_per != FERMISOLVE_PER_CELL;
  batch->corrected = (int)problem->corrected;
  batch->derives = problem->corrected || is_given(&problem->origin.kpoint_weight);
  return 0;
}

static int add_axis(const char *name, const fermisolve_axis *given, fs_axis *axis) {
  if (!given->values) return 0;
  if (given->count < 1 || given->count > INT32_MAX || given->repeat < 1 || given->repeat > INT32_MAX)
    return fs_refuse("the count and the repeat of %s must be from 1 to %d", name, INT32_MAX);
  *axis = (fs_axis){.values = given->values,
                    .count = (uint32_t)given->count,
                    .repeat = (uint32_t)given->repeat,
                    .range = {.least = FS_INFINITY, .most = -FS_INFINITY}};
  int64_t runs = 1;
  for (int64_t i = 0; i < given->count; i++) {
    if (i > 0 && fs_kT_class(given->values[i]) != fs_kT_class(given->values[i - 1])) runs++;
    if (!isfinite(given->values[i])) continue;
    axis->range.least = fmin(axis->range.least, given->values[i]);
    axis->range.most = fmax(axis->range.most, given->values[i]);
  }
  axis->run = given->count * given->repeat / runs;
  return 0;
}

static int add_sweep(const fermisolve_problem *problem, fs_batch *batch) {
  batch->points = problem->points ? problem->points : 1;
  if (batch->points < 1 || batch->points > INT32_MAX / 2)
    return fs_refuse("points is %lld; it must be from 1 to %d", (long long)problem->points, INT32_MAX / 2);
  batch->items = problem->systems * batch->points;
  FS_TRY(add_axis("kT_axis", &problem->kT_axis, &batch->axes[FS_KT]));
  FS_TRY(add_axis("excess_axis", &problem->excess_axis, &batch->axes[FS_EXCESS]));
  return add_axis("mu_axis", &problem->mu_axis, &batch->axes[FS_MU]);
}

static int add_defects(fs_prepared *prepared) {
  const fermisolve_problem *problem = &prepared->problem;
  fs_batch *batch = &prepared->batch;
  fs_culprit culprit = {.row = -1};
  const int error = fs_defects_prepare(&prepared->defects, problem->defects, problem->growth, &culprit);
  if (error && culprit.row >= 0)
    return fs_fail(error, "row %lld of the defects: %s", (long long)culprit.row, fermisolve_last_error());
  FS_TRY(error);
  if (problem->mu_given || problem->mu_axis.values)
    return fs_refuse("defects cannot be combined with a given mu");
  batch->defects = prepared->defects;
  batch->derives = true;
  batch->inputs[FS_VOLUME] = problem->defects->volume;
  if (batch->defects.vbm_given) batch->inputs[FS_VBM] = problem->defects->vbm;
  /* The defects' own sums take a density without rounding it. */
  if (problem->excess_per == FERMISOLVE_PER_VOLUME) batch->defects.excess_is_density = true;
  if (batch->defects.excess_is_density) batch->inputs[FS_EXCESS_SCALE] = fermisolve_all(1);
  return 0;
}

int fermisolve_check_defects(const fermisolve_defects *defects, int64_t *row, int *fixed) {
  fs_defects table = {0};
  fs_culprit culprit = {.row = -1};
  const int error =
      defects ? fs_defects_prepare(&table, defects, NULL, &culprit) : fs_refuse("the defects are NULL");
  fs_defects_free(&table);
  if (row) *row = culprit.row;
  if (fixed) *fixed = culprit.fixed;
  return error;
}

/* All of a method but its mesh. */
static int set_method(fs_prepared *prepared, const fermisolve_method *given, fs_method *method) {
  const fermisolve_problem *problem = &prepared->problem;
  FS_TRY(fs_method_init(method, given->smearing, given->order, problem->closed_shell_tolerance));
  if (!(problem->unit_in_ev >= 0))
    return fs_refuse("unit_in_ev is %g; it must be positive", problem->unit_in_ev);
  method->properties = problem->properties;
  method->mu_given = problem->mu_given || problem->mu_axis.values;
  method->unit_in_ev = problem->unit_in_ev > 0 ? problem->unit_in_ev : 1;
  method->kT_is_temperature = problem->kT_is_temperature;
  const bool tetrahedra = fs_is_tetrahedral(given->smearing);
  if (problem->defects && given->smearing != FERMISOLVE_FERMI_DIRAC && !tetrahedra)
    return fs_refuse("defects need fermi-dirac or a tetrahedron method, and the smearing is %s; set "
                     "solver.smearing = fermi-dirac",
                     fermisolve_smearing_name(given->smearing));
  if (problem->transport && given->smearing != FERMISOLVE_FERMI_DIRAC)
    return fs_refuse(
        "transport needs a physical temperature, and the smearing is %s; set solver.smearing = fermi-dirac",
        fermisolve_smearing_name(given->smearing));
  if (tetrahedra && problem->observable_count)
    return fs_refuse("the tetrahedron methods have no observables");
  if (given->smearing == FERMISOLVE_TETRAHEDRA_OPTIMIZED) prepared->batch.derives = true;
  return 0;
}

static int allocate_meshes(fs_prepared *prepared, int64_t count) {
  prepared->meshes = calloc((size_t)count, sizeof *prepared->meshes);
  if (!prepared->meshes) return fs_out_of_memory("the meshes");
  prepared->mesh_count = count;
  return 0;
}

static int add_shared_method(fs_prepared *prepared) {
  const fermisolve_problem *problem = &prepared->problem;
  fs_batch *batch = &prepared->batch;
  FS_TRY(set_method(prepared, &(fermisolve_method){.smearing = problem->smearing, .order = problem->order},
                    &batch->method));
  if (!fs_is_tetrahedral(problem->smearing) || problem->interpolation) return 0;
  if (batch->offsets) return fs_refuse("systems of different lengths cannot share a mesh");
  FS_TRY(allocate_meshes(prepared, 1));
  batch->weights = NULL;
  batch->shared_weights = false;
  batch->method.mesh = prepared->meshes;
  return fs_mesh_prepare(prepared->meshes, problem->mesh, problem->smearing, batch->length);
}

/* A mesh is prepared for the first system that uses it. `lengths` has that system's length, once there is
 * one. */
static int assign_methods(fs_prepared *prepared, int64_t *lengths) {
  const fermisolve_problem *problem = &prepared->problem;
  for (int64_t s = 0; s < problem->systems; s++) {
    const int32_t number = problem->method_of[s];
    if (number < 0 || number >= problem->method_count)
      return fs_refuse("system %lld has method number %d, and there are %lld", (long long)s, number,
                       (long long)problem->method_count);
    fs_method *method = &prepared->methods.each[number];
    const int64_t length = fs_levels_of(&prepared->batch, s).count;
    if (!fs_is_tetrahedral(method->smearing) || problem->interpolation) continue;
    if (method->mesh && length != lengths[number])
      return fs_refuse("systems of different lengths cannot share a mesh");
    if (method->mesh) continue;
    method->mesh = &prepared->meshes[number];
    lengths[number] = length;
    FS_TRY(
        fs_mesh_prepare(&prepared->meshes[number], problem->methods[number].mesh, method->smearing, length));
  }
  return 0;
}

static int add_own_methods(fs_prepared *prepared, fs_arrays_place place) {
  const fermisolve_problem *problem = &prepared->problem;
  const int64_t count = problem->method_count;
  if (place == FS_ARRAYS_ON_DEVICE)
    return fs_refuse("systems with their own methods need levels in host memory");
  if (!problem->methods || count < 1 || count > INT32_MAX)
    return fs_refuse("method_of needs a list of methods");
  prepared->methods = (fs_system_methods){
      .method_of = problem->method_of, .each = fs_allocate(count, sizeof(fs_method)), .count = count};
  if (!prepared->methods.each) return fs_out_of_memory("the methods");
  FS_TRY(allocate_meshes(prepared, count));
  for (int64_t m = 0; m < count; m++)
    FS_TRY(set_method(prepared, &problem->methods[m], &prepared->methods.each[m]));
  int64_t *lengths = fs_allocate(count, sizeof *lengths);
  const int error = lengths ? assign_methods(prepared, lengths) : fs_out_of_memory("the methods");
  free(lengths);
  FS_TRY(error);
  prepared->batch.method = prepared->methods.each[problem->systems ? problem->method_of[0] : 0];
  return 0;
}

/* Until its mesh is known, a band model is a system of no levels. */
static int leave_levels_to_models(fermisolve_problem *problem, fs_arrays_place place) {
  if (place == FS_ARRAYS_ON_DEVICE) return fs_refuse("a band model's problem and results are in host memory");
  problem->levels = NULL;
  problem->weights = NULL;
  problem->offsets = NULL;
  problem->length = 0;
  problem->weight = 1;
  problem->level_type = FERMISOLVE_FLOAT64;
  return fs_check_interpolation(problem);
}

int fs_prepare(const fermisolve_problem *given, fs_arrays_place place, fs_prepared *prepared) {
  const fermisolve_problem *problem = &prepared->problem;
  fs_batch *batch = &prepared->batch;
  memset(prepared, 0, sizeof *prepared);
  FS_TRY(fs_complete_problem(given, &prepared->problem));
  if (problem->interpolation) FS_TRY(leave_levels_to_models(&prepared->problem, place));
  FS_TRY(add_levels(problem, place, batch));
  FS_TRY(add_numbers(problem, batch));
  FS_TRY(add_sweep(problem, batch));
  if (problem->growth && !problem->defects) return fs_refuse("growth conditions need defects");
  if (problem->defects) FS_TRY(add_defects(prepared));
  FS_TRY(fs_add_observables(problem, place, batch));
  return problem->method_of ? add_own_methods(prepared, place) : add_shared_method(prepared);
}

void fs_prepared_free(fs_prepared *prepared) {
  for (int64_t m = 0; m < prepared->mesh_count; m++) fs_mesh_free(&prepared->meshes[m]);
  fs_defects_free(&prepared->defects);
  free(prepared->meshes);
  free(prepared->methods.each);
}
