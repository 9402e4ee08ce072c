/* Batches that stay in the backend's memory between steps. */
#include "common.h"
#include "cpu/cpu.h"
#include "library/context.h"

struct fermisolve_resident {
  fermisolve_context *context;
  fs_batch batch; /* its arrays are parts of `memory` */
  char *memory;
  double *columns, *gathered; /* [FS_INPUTS][systems] in `memory`, and one column on the host */
  double *occupations;        /* NULL, or GPU memory for those that go to the host */
  void *pinned_results;       /* NULL, or where a GPU writes a small batch's results */
  fs_scratch scratch;         /* the kernels', held from one solve to the next */
  int64_t levels;
};

static bool on_gpu(const fermisolve_resident *resident) {
  return resident->context->backend == FERMISOLVE_BACKEND_GPU;
}

static int copy(const fermisolve_resident *resident, const void *to, const void *from, int64_t bytes) {
  if (bytes && on_gpu(resident)) return fs_gpu_copy((void *)to, from, bytes, fs_gpu_own_stream());
  if (bytes) memcpy((void *)to, from, (size_t)bytes);
  return 0;
}

static int set_column(fermisolve_resident *resident, int column, const fermisolve_values *values) {
  int64_t systems = resident->batch.items;
  if (!values) return 0;
  const double *data = values->data ? resident->columns + column * systems : NULL;
  resident->batch.inputs[column] = (fermisolve_values){.data = data, .stride = 1, .value = values->value};
  if (!values->data) return 0;
  for (int64_t s = 0; s < systems; s++) resident->gathered[s] = fs_value_at(values, s);
  return copy(resident, resident->batch.inputs[column].data, resident->gathered, systems * 8);
}

static int move_in(fermisolve_resident *resident, const fs_batch *host) {
  fs_batch *batch = &resident->batch;
  const int64_t systems = host->items;
  resident->levels = fs_first_level(host, systems);
  const int64_t weights = host->shared_weights ? host->length : resident->levels;

  const int64_t result_bytes = systems * (int64_t)sizeof(fermisolve_result);
  const bool pins_results = on_gpu(resident) && systems > 0 && systems <= FS_DIRECT_ITEMS;

  /* Each part starts at a multiple of 256 bytes. */
  enum { LEVELS, WEIGHTS, OFFSETS, COLUMNS, RESULTS, PARTS };
  const int64_t bytes[PARTS] = {[LEVELS] = resident->levels * fs_level_size(host),
                                [WEIGHTS] = host->weights ? weights * 8 : 0,
                                [OFFSETS] = host->offsets ? (systems + 1) * 8 : 0,
                                [COLUMNS] = FS_INPUTS * systems * 8,
                                [RESULTS] = pins_results ? 0 : result_bytes};
  int64_t at[PARTS + 1] = {0};
  for (int part = 0; part < PARTS; part++) at[part + 1] = at[part] + (bytes[part] / 256 + 1) * 256;
  if (on_gpu(resident))
    FS_TRY(fs_gpu_allocate((void **)&resident->memory, at[PARTS]));
  else
    resident->memory = fs_allocate(at[PARTS], 1);
  resident->gathered = fs_allocate(systems, sizeof(double));
  if (!resident->memory || !resident->gathered) return fs_out_of_memory("a resident batch");

  *batch = *host;
  batch->levels = resident->memory + at[LEVELS];
  batch->weights = host->weights ? (double *)(resident->memory + at[WEIGHTS]) : NULL;
  batch->offsets = host->offsets ? (int64_t *)(resident->memory + at[OFFSETS]) : NULL;
  batch->outputs.records = (fermisolve_result *)(resident->memory + at[RESULTS]);
  if (pins_results) {
    FS_TRY(fs_gpu_allocate_pinned(&resident->pinned_results, result_bytes));
    batch->outputs.records = resident->pinned_results;
  }
  resident->columns = (double *)(resident->memory + at[COLUMNS]);
  FS_TRY(copy(resident, batch->levels, host->levels, bytes[LEVELS]));
  if (host->weights) FS_TRY(copy(resident, batch->weights, host->weights, bytes[WEIGHTS]));
  if (host->offsets) FS_TRY(copy(resident, batch->offsets, host->offsets, bytes[OFFSETS]));
  for (int c = 0; c < FS_INPUTS; c++) FS_TRY(set_column(resident, c, &host->inputs[c]));
  return 0;
}

static int create(fermisolve_context *context, const fs_prepared *prepared, fermisolve_resident **created) {
  const fs_batch host = prepared->batch;
  const fermisolve_problem *problem = &prepared->problem;
  if (host.points > 1 || host.axes[FS_KT].values || host.axes[FS_EXCESS].values || host.axes[FS_MU].values)
    return fs_refuse("a resident batch cannot be a sweep");
  if (host.method.mesh || problem->defects || problem->interpolation)
    return fs_refuse("a resident batch cannot use tetrahedra, defects or band models");
  if (problem->method_of || problem->channel_count || problem->observable_count || problem->transport)
    return fs_refuse("a resident batch cannot have several methods, channels, observables or transport");
  fermisolve_resident *resident = calloc(1, sizeof *resident);
  if (!resident) return fs_out_of_memory("a resident batch");
  resident->context = context;
  resident->scratch.may_be_large = true;
  int error = move_in(resident, &host);
  if (error)
    fermisolve_resident_destroy(resident);
  else
    *created = resident;
  return error;
}

int fermisolve_resident_create(fermisolve_context *context, const fermisolve_problem *problem,
                               fermisolve_resident **created) {
  fs_caller caller;
  if (!created) return fs_refuse("the place for the resident batch is NULL");
  *created = NULL;
  int error = fs_enter(context, &caller);
  if (error) return fs_leave(&caller, error);
  fs_prepared prepared;
  error = fs_prepare(problem, FS_ARRAYS_ON_HOST, &prepared);
  if (!error) error = create(context, &prepared, created);
  fs_prepared_free(&prepared);
  return fs_leave(&caller, error);
}

static int enter(const fermisolve_resident *resident, fs_caller *caller) {
  int error = fs_enter(resident ? resident->context : NULL, caller);
  return resident ? error : fs_refuse("the resident batch is NULL");
}

static int require_gpu(const fermisolve_resident *resident) {
  return on_gpu(resident) ? 0 : fs_refuse("GPU memory needs a resident batch on the GPU backend");
}

static int update(fermisolve_resident *resident, fs_range range, const void *levels, void *stream) {
  if (range.first < 0 || range.count < 0 || range.count > resident->levels - range.first)
    return fs_refuse("cannot update %lld levels from index %lld: the batch has %lld", (long long)range.count,
                     (long long)range.first, (long long)resident->levels);
  if (!range.count) return 0;
  if (!levels) return fs_refuse("levels is NULL");
  const int64_t size = fs_level_size(&resident->batch);
  char *place = (char *)resident->batch.levels + range.first * size;
  if (on_gpu(resident)) return fs_gpu_copy(place, levels, range.count * size, stream);
  memcpy(place, levels, (size_t)(range.count * size));
  return 0;
}

int fermisolve_resident_update(fermisolve_resident *resident, int64_t first, int64_t count,
                               const void *levels) {
  fs_caller caller;
  int error = enter(resident, &caller);
  if (!error)
    error = update(resident, (fs_range){.first = first, .count = count}, levels, fs_gpu_own_stream());
  return fs_leave(&caller, error);
}

int fermisolve_resident_update_device(fermisolve_resident *resident, int64_t first, int64_t count,
                                      const void *levels, void *stream) {
  fs_caller caller;
  int error = enter(resident, &caller);
  if (!error) error = require_gpu(resident);
  if (!error) error = update(resident, (fs_range){.first = first, .count = count}, levels, stream);
  return fs_leave(&caller, error);
}

int fermisolve_resident_set(fermisolve_resident *resident, const fermisolve_values *electrons,
                            const fermisolve_values *excess, const fermisolve_values *kT) {
  fs_caller caller;
  int error = enter(resident, &caller);
  if (!error) error = set_column(resident, FS_ELECTRONS, electrons);
  if (!error) error = set_column(resident, FS_EXCESS, excess);
  if (!error) error = set_column(resident, FS_KT, kT);
  return fs_leave(&caller, error);
}

/* `occupations` is NULL or in the backend's memory. */
static int solve(fermisolve_resident *resident, fermisolve_result *results, double *occupations,
                 void *stream) {
  if (!results) return fs_refuse("results is NULL");
  fs_batch batch = resident->batch;
  batch.occupations = occupations;
  const int64_t bytes = batch.items * (int64_t)sizeof *results;
  if (on_gpu(resident)) {
    FS_TRY(fs_gpu_process_with_constants(batch, &resident->scratch, stream));
    FS_TRY(fs_gpu_copy(results, batch.outputs.records, bytes, stream));
  } else {
    fs_pool *pool = fs_engine_pool(resident->context->engine);
    FS_TRY(fs_host_solve_batch(&batch, NULL, resident->context->backend, pool, NULL));
    FS_TRY(copy(resident, results, batch.outputs.records, bytes));
  }
  resident->batch.inputs[FS_GUESS] =
      (fermisolve_values){.data = &batch.outputs.records->mu, .stride = sizeof *results / sizeof(double)};
  return 0;
}

int fermisolve_resident_solve(fermisolve_resident *resident, fermisolve_result *results) {
  return fermisolve_resident_occupy(resident, results, NULL);
}

static int solve_to_host(fermisolve_resident *resident, fermisolve_result *results, double *occupations) {
  if (!occupations || !on_gpu(resident)) return solve(resident, results, occupations, fs_gpu_own_stream());
  const int64_t bytes = resident->levels * (int64_t)sizeof *occupations;
  if (!resident->occupations) FS_TRY(fs_gpu_allocate((void **)&resident->occupations, bytes));
  FS_TRY(solve(resident, results, resident->occupations, fs_gpu_own_stream()));
  return copy(resident, occupations, resident->occupations, bytes);
}

int fermisolve_resident_occupy(fermisolve_resident *resident, fermisolve_result *results,
                               double *occupations) {
  fs_caller caller;
  int error = enter(resident, &caller);
  if (!error) error = solve_to_host(resident, results, occupations);
  return fs_leave(&caller, error);
}

int fermisolve_resident_occupy_device(fermisolve_resident *resident, fermisolve_result *results,
                                      double *occupations, void *stream) {
  fs_caller caller;
  int error = enter(resident, &caller);
  if (!error) error = require_gpu(resident);
  if (!error) error = solve(resident, results, occupations, stream);
  return fs_leave(&caller, error);
}

void fermisolve_resident_destroy(fermisolve_resident *resident) {
  fs_caller caller;
  if (!resident) return;
  enter(resident, &caller);
  if (on_gpu(resident)) {
    fs_gpu_free(resident->memory);
    fs_gpu_free(resident->occupations);
    fs_gpu_free(resident->scratch.memory);
    fs_gpu_free_pinned(resident->pinned_results);
  } else {
    free(resident->memory);
  }
  fs_leave(&caller, 0);
  free(resident->gathered);
  free(resident);
}
