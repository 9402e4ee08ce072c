/* Batches that stay in the backend's memory between steps. */
#include "common.h"
#include "cpu/cpu.h"
#include "library/context.h"

struct fermisolve_resident {
  fermisolve_context *context;
  fs_batch batch; /* its arrays are parts of `memory` */
  char *memory;
  double *columns, *gathered; /* [FS_INPUTS][systems] in `memory`, and one column on the host */
  int64_t levels;
};

static bool on_gpu(const fermisolve_resident *resident) {
  return resident->context->backend == FERMISOLVE_BACKEND_GPU;
}

static int copy(const fermisolve_resident *resident, const void *to, const void *from, int64_t bytes) {
  if (bytes && on_gpu(resident)) return fs_gpu_copy((void *)to, from, bytes);
  if (bytes) memcpy((void *)to, from, (size_t)bytes);
  return 0;
}

static int set_column(fermisolve_resident *resident, int column, const fermisolve_values *values) {
  int64_t systems = resident->batch.items;
  if (!values) return 0;
  resident->batch.inputs[column] =
      (fermisolve_values){values->data ? resident->columns + column * systems : NULL, 1, values->value};
  if (!values->data) return 0;
  for (int64_t s = 0; s < systems; s++) resident->gathered[s] = fs_value_at(values, s);
  return copy(resident, resident->batch.inputs[column].data, resident->gathered, systems * 8);
}

static int move_in(fermisolve_resident *resident, const fs_batch *host) {
  fs_batch *batch = &resident->batch;
  int64_t systems = host->items;
  int64_t levels = resident->levels = fs_first_level(host, systems);
  int64_t weights = !host->weights ? 0 : host->shared_weights ? host->length : levels;
  enum { LEVELS, WEIGHTS, OFFSETS, COLUMNS, RESULTS, PARTS };
  int64_t bytes[PARTS] = {levels * fs_level_size(host), weights * 8, host->offsets ? (systems + 1) * 8 : 0,
                          FS_INPUTS * systems * 8, systems * (int64_t)sizeof *batch->outputs.records};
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
  if (host.method.mesh || problem->defects)
    return fs_refuse("a resident batch cannot use tetrahedra or defects");
  if (problem->method_of || problem->channel_count || problem->observable_count)
    return fs_refuse("a resident batch cannot have several methods, channels or observables");
  fermisolve_resident *resident = calloc(1, sizeof *resident);
  if (!resident) return fs_out_of_memory("a resident batch");
  resident->context = context;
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

static int update(fermisolve_resident *resident, int64_t first, int64_t count, const void *levels) {
  int64_t size = fs_level_size(&resident->batch);
  if (first < 0 || count < 0 || count > resident->levels - first)
    return fs_refuse("cannot update %lld levels from index %lld: the batch has %lld", (long long)count,
                     (long long)first, (long long)resident->levels);
  if (!levels && count) return fs_refuse("levels is NULL");
  return copy(resident, (const char *)resident->batch.levels + first * size, levels, count * size);
}

int fermisolve_resident_update(fermisolve_resident *resident, int64_t first, int64_t count,
                               const void *levels) {
  fs_caller caller;
  int error = enter(resident, &caller);
  return fs_leave(&caller, error ? error : update(resident, first, count, levels));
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

static int solve(fermisolve_resident *resident, fermisolve_result *results) {
  fs_batch *batch = &resident->batch;
  if (!results) return fs_refuse("results is NULL");
  FS_TRY(on_gpu(resident) ? fs_gpu_process_with_constants(*batch, fs_gpu_own_stream())
                          : fs_host_solve_batch(batch, NULL, resident->context->backend,
                                                fs_engine_pool(resident->context->engine), NULL));
  FS_TRY(copy(resident, results, batch->outputs.records, batch->items * (int64_t)sizeof *results));
  batch->inputs[FS_GUESS] =
      (fermisolve_values){&batch->outputs.records->mu, sizeof *results / sizeof(double), 0};
  return 0;
}

int fermisolve_resident_solve(fermisolve_resident *resident, fermisolve_result *results) {
  fs_caller caller;
  int error = enter(resident, &caller);
  return fs_leave(&caller, error ? error : solve(resident, results));
}

void fermisolve_resident_destroy(fermisolve_resident *resident) {
  fs_caller caller;
  if (!resident) return;
  enter(resident, &caller);
  if (on_gpu(resident))
    fs_gpu_free(resident->memory);
  else
    free(resident->memory);
  fs_leave(&caller, 0);
  free(resident->gathered);
  free(resident);
}
