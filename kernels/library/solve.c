/* Solving arrays in host or device memory, in one call. */
#include "bands/run.h"
#include "cpu/cpu.h"
#include "library/context.h"

/* One call's arguments. Its results go to the records or to the columns. */
typedef struct {
  const fermisolve_problem *problem;
  fermisolve_result *records;
  const fermisolve_column *columns;
  int column_count;
  double *occupations;
  bool on_device;
  void *stream;
} call;

static int add_column(const fermisolve_problem *problem, const fermisolve_column *asked, fs_batch *batch) {
  fs_column column;
  FS_TRY(fs_find_column(problem, asked->name, &column));
  double **place =
      column.is_shaped ? &batch->outputs.shaped[column.number].data : &batch->outputs.columns[column.number];
  if (*place) return fs_refuse("column %s is asked for twice", asked->name);
  if (!asked->data && batch->items) return fs_refuse("the data of column %s is NULL", asked->name);
  if (column.is_shaped)
    batch->outputs.shaped[column.number] = (fs_shaped_output){.item_step = column.width, .entry_step = 1};
  *place = asked->data;
  fs_ask_for_column(&column, batch);
  return 0;
}

static int add_outputs(const call *asked, fs_prepared *prepared) {
  fs_batch *batch = &prepared->batch;
  if (batch->items > INT32_MAX)
    return fs_refuse("systems times points is %lld; one call takes up to %d", (long long)batch->items,
                     INT32_MAX);
  if (asked->occupations) FS_TRY(fs_check_occupations(batch));
  if (!asked->records && !asked->columns && batch->items) return fs_refuse("results is NULL");
  batch->outputs.records = asked->records;
  batch->occupations = asked->occupations;
  for (int i = 0; asked->columns && i < asked->column_count; i++)
    FS_TRY(add_column(&prepared->problem, &asked->columns[i], batch));
  return 0;
}

/* The columns that a job must deliver to fill the batch's outputs. */
static fs_columns columns_of_outputs(const fs_batch *batch) {
  const fs_outputs *outputs = &batch->outputs;
  fs_columns columns = {0};
  if (outputs->records) columns.plain = fs_columns_of_kind(FERMISOLVE_COLUMN_BASIC);
  if (outputs->records && (batch->method.properties || batch->defects.rows))
    columns.plain |= fs_columns_of_kind(FERMISOLVE_COLUMN_PROPERTY);
  for (int c = 0; c < FS_RESULTS; c++)
    if (outputs->columns[c]) columns.plain |= fs_column_bit(c);
  for (int s = 0; s < FS_SHAPED; s++) columns.entries[s] = (int)outputs->shaped[s].item_step;
  return columns;
}

typedef struct {
  const fs_batch *batch;
  fs_stop stop;
} array_sink;

static int copy_to_outputs(void *state, const fs_delivery *delivery) {
  const array_sink *sink = state;
  const fs_batch *batch = sink->batch;
  const fs_table *table = &delivery->results;
  for (int64_t row = 0; row < delivery->items.count; row++) {
    const fs_results results = fs_table_row(table, row);
    fs_store_results(&batch->outputs, delivery->items.first + row, &results);
  }
  /* A job may deliver more columns than were asked for. */
  const fs_columns wanted = columns_of_outputs(batch);
  for (int s = 0; s < FS_SHAPED; s++)
    for (int entry = 0; entry < wanted.entries[s]; entry++) {
      const double *values = fs_table_shaped(table, s) + entry * table->stride;
      for (int64_t row = 0; row < delivery->items.count; row++)
        *fs_shaped_entry(&batch->outputs.shaped[s], delivery->items.first + row, entry) = values[row];
    }
  if (delivery->occupations)
    memcpy(batch->occupations + delivery->levels.first, delivery->occupations,
           (size_t)delivery->levels.count * sizeof(double));
  return 0;
}

static int poll_caller(void *state) {
  array_sink *sink = state;
  return fs_should_stop(&sink->stop) ? fs_kept_code(&sink->stop.cause) : 0;
}

static int run_as_job(fermisolve_context *context, fs_prepared *prepared) {
  fs_range all;
  fermisolve_timing timing;
  fs_job job = fs_job_of(prepared, NULL, &all);
  job.columns = columns_of_outputs(&prepared->batch);
  job.occupations = prepared->batch.occupations != NULL;
  job.deliver = copy_to_outputs;
  array_sink sink = {.batch = &prepared->batch};
  fs_stop_init(&sink.stop, prepared->problem.poll, prepared->problem.poll_state);
  job.poll = poll_caller;
  job.sink = &sink;
  pthread_mutex_lock(&context->engine_lock);
  const fermisolve_interpolation *how = prepared->problem.interpolation;
  const int error = how ? fs_run_band_models(context->engine, &job, how, &(fermisolve_run){0}, &timing,
                                             &(fermisolve_validation){0})
                        : fs_engine_run(context->engine, &job, &timing);
  pthread_mutex_unlock(&context->engine_lock);
  return error;
}

static int solve_on_host(int backend, fs_pool *pool, const fs_prepared *prepared) {
  fs_stop stop;
  fs_stop_init(&stop, prepared->problem.poll, prepared->problem.poll_state);
  const int error = fs_host_solve_batch(&prepared->batch, &prepared->methods, backend, pool, &stop);
  return stop.cause.code ? fs_kept_code(&stop.cause) : error;
}

/* Levels that lie where the backend computes are solved in place. Only those that must cross the bus go
 * through the engine, or through the combiner if they are one small system. */
static int route(fermisolve_context *context, const call *asked, fs_prepared *prepared) {
  const fs_batch *batch = &prepared->batch;
  const bool on_gpu = context->backend == FERMISOLVE_BACKEND_GPU;
  if (asked->on_device && !on_gpu)
    return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                   "device arrays need the gpu backend, and this context uses %s",
                   fermisolve_backend_name(context->backend));
  if (asked->on_device) return fs_gpu_process_with_constants(*batch, NULL, asked->stream);
  if (prepared->problem.interpolation) return run_as_job(context, prepared);
  if (!on_gpu) return solve_on_host(context->backend, fs_engine_pool(context->engine), prepared);
  return fs_combiner_takes(batch) ? fs_combiner_solve(context->combiner, batch)
                                  : run_as_job(context, prepared);
}

static int solve(fermisolve_context *context, const call *asked) {
  fs_caller caller;
  fs_prepared prepared;
  int error = fs_enter(context, &caller);
  if (error) return fs_leave(&caller, error);
  error = fs_prepare(asked->problem, asked->on_device ? FS_ARRAYS_ON_DEVICE : FS_ARRAYS_ON_HOST, &prepared);
  if (!error) error = add_outputs(asked, &prepared);
  if (!error) error = route(context, asked, &prepared);
  fs_prepared_free(&prepared);
  return fs_leave(&caller, error);
}

int fermisolve_solve(fermisolve_context *context, const fermisolve_problem *problem,
                     fermisolve_result *results, double *occupations) {
  return solve(context, &(call){.problem = problem, .records = results, .occupations = occupations});
}

int fermisolve_solve_device(fermisolve_context *context, const fermisolve_problem *problem,
                            fermisolve_result *results, double *occupations, void *stream) {
  return solve(context, &(call){.problem = problem,
                                .records = results,
                                .occupations = occupations,
                                .on_device = true,
                                .stream = stream});
}

int fermisolve_solve_columns(fermisolve_context *context, const fermisolve_problem *problem,
                             const fermisolve_column *columns, int count, double *occupations) {
  return solve(
      context,
      &(call){.problem = problem, .columns = columns, .column_count = count, .occupations = occupations});
}

int fermisolve_solve_columns_device(fermisolve_context *context, const fermisolve_problem *problem,
                                    const fermisolve_column *columns, int count, double *occupations,
                                    void *stream) {
  return solve(context, &(call){.problem = problem,
                                .columns = columns,
                                .column_count = count,
                                .occupations = occupations,
                                .on_device = true,
                                .stream = stream});
}

fermisolve_result fermisolve_solve_one(int64_t length, const double *levels, const double *weights,
                                       double electrons, double kT) {
  fermisolve_problem problem;
  FERMISOLVE_PROBLEM_INIT(&problem);
  problem.length = length;
  problem.levels = levels;
  problem.weights = weights;
  problem.electrons = fermisolve_all(electrons);
  problem.kT = fermisolve_all(kT);

  fs_caller caller;
  fs_prepared prepared;
  fermisolve_result result;
  fs_enter_host(&caller);
  int error = fs_prepare(&problem, FS_ARRAYS_ON_HOST, &prepared);
  prepared.batch.outputs.records = &result;
  if (!error) error = solve_on_host(FERMISOLVE_BACKEND_CPU, NULL, &prepared);
  if (error) {
    const fs_results refused = fs_blank_results(FERMISOLVE_STATUS_BAD_LEVEL);
    fs_store_results(&prepared.batch.outputs, 0, &refused);
  }
  fs_prepared_free(&prepared);
  fs_leave(&caller, 0);
  return result;
}
