/* Contexts, and solving from host or device memory. */
#include "library/context.h"
#include "cpu/cpu.h"
#include <stdlib.h>

const char *fermisolve_version(void) {
  return FERMISOLVE_VERSION;
}

static void save_caller(bool on_gpu, fs_caller *caller) {
  fegetenv(&caller->floating_point);
  fesetenv(FE_DFL_ENV);
  caller->on_gpu = on_gpu;
  caller->gpu_context = on_gpu ? fs_gpu_current_context() : NULL;
}

int fs_enter(const fermisolve_context *context, fs_caller *caller) {
  save_caller(context && context->backend == FERMISOLVE_BACKEND_GPU, caller);
  if (!context) return fs_refuse("the context is NULL");
  return caller->on_gpu ? fs_gpu_select(context->device) : 0;
}

int fs_leave(const fs_caller *caller, int code) {
  if (caller->on_gpu) fs_gpu_restore_context(caller->gpu_context);
  fesetenv(&caller->floating_point);
  return code;
}

int fermisolve_open(int backend, int device, int threads, fermisolve_context **opened) {
  if (!opened) return fs_refuse("the place for the context is NULL");
  fermisolve_context *context = *opened = calloc(1, sizeof *context);
  if (!context) return fs_out_of_memory("a context");
  pthread_mutex_init(&context->engine_lock, NULL);
  context->device = device;
  fs_caller caller;
  save_caller(backend == FERMISOLVE_BACKEND_AUTO || backend == FERMISOLVE_BACKEND_GPU, &caller);
  int error = fs_engine_open(&(fs_options){.backend = backend, .device = device, .threads = threads},
                             &context->engine);
  if (!error) context->backend = fs_engine_choices(context->engine)->options.backend;
  if (context->backend == FERMISOLVE_BACKEND_GPU && !(context->combiner = fs_combiner_create()))
    error = fs_out_of_memory("a context");
  if (error) {
    fermisolve_close(context);
    *opened = NULL;
  }
  return fs_leave(&caller, error);
}

int fermisolve_backend_of(const fermisolve_context *context) {
  return context ? context->backend : fs_fail(-1, "the context is NULL");
}

void fermisolve_close(fermisolve_context *context) {
  if (!context) return;
  fs_caller caller;
  fs_enter(context, &caller);
  fs_combiner_destroy(context->combiner);
  fs_engine_close(context->engine);
  fs_leave(&caller, 0);
  free(context);
}

static int deliver(void *sink, const fs_delivery *delivery) {
  const fs_batch *batch = sink;
  for (int64_t row = 0; row < delivery->items.count; row++) {
    fs_results results = fs_table_row(&delivery->results, row);
    fs_store_results(&batch->outputs, delivery->items.first + row, &results);
    for (int list = 0; list < FS_LISTS; list++)
      for (int entry = 0; entry < delivery->results.columns.entries[list]; entry++)
        *fs_list_entry(&batch->outputs.lists[list], delivery->items.first + row, entry) =
            fs_table_list(&delivery->results, list)[entry * delivery->results.stride + row];
  }
  if (delivery->occupations)
    memcpy(batch->occupations + delivery->levels.first, delivery->occupations,
           (size_t)delivery->levels.count * sizeof(double));
  return 0;
}

static int stream_through_gpu(fermisolve_context *context, fs_batch *batch) {
  fs_range all = {0, batch->items};
  fs_job job = {.whole = *batch,
                .level_weights = batch->weights && !batch->shared_weights,
                .occupations = batch->occupations != NULL,
                .ranges = &all,
                .range_count = 1,
                .read = fs_read_memory,
                .source = batch,
                .deliver = deliver,
                .sink = batch};
  if (batch->outputs.records) job.columns.present = fs_columns_of_kind(FERMISOLVE_COLUMN_BASIC);
  if (batch->outputs.records && (batch->method.properties || batch->defects.rows))
    job.columns.present |= fs_columns_of_kind(FERMISOLVE_COLUMN_PROPERTY);
  for (int c = 0; c < FS_RESULTS; c++)
    job.columns.present |= (uint32_t)(batch->outputs.columns[c] != NULL) << c;
  for (int list = 0; list < FS_LISTS; list++)
    job.columns.entries[list] = (int)batch->outputs.lists[list].item_step;
  fs_timing timing;
  pthread_mutex_lock(&context->engine_lock);
  int error = fs_engine_run(context->engine, &job, &timing);
  pthread_mutex_unlock(&context->engine_lock);
  return error;
}

/* One call's arguments. Its results go to the records or to the columns. */
typedef struct {
  const fermisolve_problem *problem;
  fermisolve_result *records;
  const fermisolve_column *columns;
  int count;
  double *occupations;
  bool on_device;
  void *stream;
} call;

static bool take_list(const fermisolve_column *column, fs_batch *batch) {
  static const char *const names[FS_LISTS] = {"total_densities", "state_densities"};
  const int entries[FS_LISTS] = {batch->defects.defects, batch->defects.rows};
  for (int list = 0; list < FS_LISTS; list++) {
    if (!entries[list] || !column->name || !column->data || strcmp(column->name, names[list]) != 0) continue;
    batch->outputs.lists[list] = (fs_list_output){column->data, entries[list], 1};
    return true;
  }
  return false;
}

static int lay_out(const call *asked, fs_defects *defects, fs_batch *batch) {
  fs_culprit culprit = {-1};
  FS_TRY(fs_batch_from_problem(asked->problem, !asked->on_device, batch));
  const fermisolve_defects *given = fs_defects_of(asked->problem);
  int error = given ? fs_defects_prepare(defects, given, &culprit) : 0;
  if (error)
    return culprit.row < 0 ? error
                           : fs_fail(error, "row %lld of the defects: %s", (long long)culprit.row,
                                     fermisolve_last_error());
  if (given) FS_TRY(fs_add_defects(defects, batch));
  if (given && asked->occupations) return fs_refuse("defects cannot be combined with occupations");
  batch->outputs.records = asked->records;
  batch->occupations = asked->occupations;
  if (asked->occupations && batch->points > 1) return fs_refuse("a sweep cannot give occupations");
  if (!asked->records && !asked->columns && batch->items) return fs_refuse("results is NULL");
  for (int i = 0; asked->columns && i < asked->count; i++) {
    const fermisolve_column *column = &asked->columns[i];
    int number = fs_column_number(column->name);
    if (take_list(column, batch)) continue;
    if (number < 0) return fs_refuse("there is no result column \"%.60s\"", column->name ? column->name : "");
    if (batch->outputs.columns[number]) return fs_refuse("column %s is asked for twice", column->name);
    if (!column->data && batch->items) return fs_refuse("the data of column %s is NULL", column->name);
    batch->outputs.columns[number] = column->data;
    batch->method.properties |= fermisolve_describe_column(number)->kind == FERMISOLVE_COLUMN_PROPERTY;
  }
  return 0;
}

/* Levels that lie where the backend computes are solved in place. Only those that must cross the bus go
 * through the engine, or through the combiner if they are one small system. */
static int route(fermisolve_context *context, const call *asked, fs_mesh *mesh, fs_defects *defects) {
  fs_batch batch;
  FS_TRY(lay_out(asked, defects, &batch));
  if (fs_is_tetrahedral(batch.method.smearing)) FS_TRY(fs_add_mesh(asked->problem, mesh, &batch));
  if (context->backend != FERMISOLVE_BACKEND_GPU && asked->on_device)
    return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                   "device arrays need the gpu backend, and this context uses %s",
                   fs_backend_name(context->backend));
  if (context->backend != FERMISOLVE_BACKEND_GPU)
    return fs_host_solve_batch(&batch, context->backend, fs_engine_pool(context->engine));
  if (asked->on_device) return fs_gpu_solve_with_constants(batch, asked->stream);
  return fs_combiner_takes(&batch) ? fs_combiner_solve(context->combiner, &batch)
                                   : stream_through_gpu(context, &batch);
}

static int solve(fermisolve_context *context, const call *asked) {
  fs_caller caller;
  fs_mesh mesh = {0};
  fs_defects defects = {0};
  int error = fs_enter(context, &caller);
  if (!error) error = route(context, asked, &mesh, &defects);
  fs_defects_free(&defects);
  fs_mesh_free(&mesh);
  return fs_leave(&caller, error);
}

int fermisolve_solve(fermisolve_context *context, const fermisolve_problem *problem,
                     fermisolve_result *results, double *occupations) {
  return solve(context, &(call){problem, results, NULL, 0, occupations, false, NULL});
}

int fermisolve_solve_device(fermisolve_context *context, const fermisolve_problem *problem,
                            fermisolve_result *results, double *occupations, void *stream) {
  return solve(context, &(call){problem, results, NULL, 0, occupations, true, stream});
}

int fermisolve_solve_columns(fermisolve_context *context, const fermisolve_problem *problem,
                             const fermisolve_column *columns, int count, double *occupations) {
  return solve(context, &(call){problem, NULL, columns, count, occupations, false, NULL});
}

int fermisolve_solve_columns_device(fermisolve_context *context, const fermisolve_problem *problem,
                                    const fermisolve_column *columns, int count, double *occupations,
                                    void *stream) {
  return solve(context, &(call){problem, NULL, columns, count, occupations, true, stream});
}
