/* Jobs: a source and a sink around the engine, with validation beside it. */
#include "bands/run.h"
#include "library/context.h"
#include "library/validator.h"
#include "reference/check.h"

struct fermisolve_job {
  fs_prepared prepared;
  bool has_source;
  fermisolve_source source;
};

/* A source for a batch whose arrays are in host memory. */
static int read_arrays(void *state, const fermisolve_piece *piece) {
  const fs_batch *batch = state;
  const int64_t first = piece->range.first;
  const size_t count = (size_t)piece->range.count;
  memcpy(piece->levels, (const char *)batch->levels + first * fs_level_size(batch),
         count * (size_t)fs_level_size(batch));
  if (piece->weights) memcpy(piece->weights, batch->weights + first, count * sizeof(double));
  for (int c = 0; c < FERMISOLVE_MAX_CHANNELS; c++) {
    const fs_channel *channel = &batch->channels[c];
    if (channel->width)
      memcpy(piece->channels[c], channel->values + first * channel->width,
             count * (size_t)channel->width * sizeof(double));
  }
  return 0;
}

fs_job fs_job_of(fs_prepared *prepared, const fermisolve_source *source, fs_range *all) {
  fs_batch *batch = &prepared->batch;
  const fermisolve_source own_arrays = {
      .state = batch, .has_weights = batch->weights && !batch->shared_weights, .read = read_arrays};
  *all = (fs_range){.first = 0, .count = batch->items};
  fs_job job = {.whole = *batch,
                .methods = prepared->methods,
                .source = source ? *source : own_arrays,
                .ranges = all,
                .range_count = 1};
  job.whole.levels = NULL;
  for (int c = 0; c < FERMISOLVE_MAX_CHANNELS; c++) job.whole.channels[c].values = NULL;
  if (job.source.has_weights) {
    job.whole.weights = NULL;
    job.whole.shared_weights = false;
  }
  job.whole.outputs = (fs_outputs){.records = NULL};
  job.whole.occupations = NULL;
  return job;
}

static int prepare_job(const fermisolve_problem *problem, const fermisolve_source *source,
                       fermisolve_job *job) {
  FS_TRY(fs_prepare(problem, source ? FS_ARRAYS_FROM_SOURCE : FS_ARRAYS_ON_HOST, &job->prepared));
  if (!source) return 0;
  const fs_batch *batch = &job->prepared.batch;
  if (!source->read && !source->fill_device) return fs_refuse("the source has no function to fill a piece");
  if (batch->weights && !batch->shared_weights && !source->has_weights)
    return fs_refuse("with a source, the problem's own weights must be shared ones");
  job->has_source = true;
  job->source = *source;
  return 0;
}

int fermisolve_job_create(const fermisolve_problem *problem, const fermisolve_source *source,
                          fermisolve_job **job) {
  if (!job) return fs_refuse("the place for the job is NULL");
  *job = calloc(1, sizeof **job);
  if (!*job) return fs_out_of_memory("a job");
  fs_caller caller;
  fs_enter_host(&caller);
  const int error = prepare_job(problem, source, *job);
  if (error) {
    fermisolve_job_destroy(*job);
    *job = NULL;
  }
  return fs_leave(&caller, error);
}

void fermisolve_job_destroy(fermisolve_job *job) {
  if (job) fs_prepared_free(&job->prepared);
  free(job);
}

enum { MOST_COLUMNS = FS_RESULTS + FS_SHAPED };

/* One run of a job. */
typedef struct {
  const fermisolve_problem *problem;
  const fermisolve_run *run;
  fs_column columns[MOST_COLUMNS];
  fs_job job;
  fs_validator validator;
} running_job;

static int choose_columns(running_job *running) {
  const fermisolve_run *run = running->run;
  fs_job *job = &running->job;
  if (run->column_count < 0 || run->column_count > MOST_COLUMNS || (run->column_count && !run->columns))
    return fs_refuse("a run needs a list of from 0 to %d columns", MOST_COLUMNS);
  job->columns.plain = run->validate ? fs_columns_to_validate(&job->whole) : fs_column_bit(FS_RESULT_STATUS);
  for (int64_t i = 0; i < run->column_count; i++) {
    fs_column *column = &running->columns[i];
    FS_TRY(fs_find_column(running->problem, run->columns[i], column));
    fs_ask_for_column(column, &job->whole);
    if (column->is_shaped)
      job->columns.entries[column->number] = column->width;
    else
      job->columns.plain |= fs_column_bit(column->number);
  }
  job->occupations = run->occupations;
  return run->occupations ? fs_check_occupations(&job->whole) : 0;
}

static int choose_ranges(const fermisolve_run *run, fs_job *job) {
  if (!run->ranges) return 0;
  int64_t end = 0;
  for (const fs_range *range = run->ranges; range < run->ranges + run->range_count; range++) {
    if (range->first < end || range->count < 0 || range->count > job->whole.items - range->first)
      return fs_refuse("the ranges must rise, and lie within the %lld items", (long long)job->whole.items);
    if (range->count) end = range->first + range->count;
  }
  job->ranges = run->ranges;
  job->range_count = fs_larger(0, run->range_count);
  return 0;
}

static int deliver(void *sink, const fs_delivery *delivery) {
  running_job *running = sink;
  const fermisolve_run *run = running->run;
  fs_validator_keep(&running->validator, delivery);
  fermisolve_column columns[MOST_COLUMNS];
  for (int64_t i = 0; i < run->column_count; i++) {
    const fs_column *column = &running->columns[i];
    columns[i].name = run->columns[i];
    columns[i].data = column->is_shaped ? fs_table_shaped(&delivery->results, column->number)
                                        : fs_table_column(&delivery->results, column->number);
  }
  return run->deliver(run->state, &(fermisolve_delivery){.items = delivery->items,
                                                         .columns = columns,
                                                         .entry_stride = delivery->results.stride,
                                                         .levels = delivery->levels,
                                                         .occupations = delivery->occupations});
}

static int poll(void *sink) {
  running_job *running = sink;
  FS_TRY(fs_validator_poll(&running->validator));
  if (!running->problem->poll) return 0;
  fermisolve_set_error("the poll function stopped the run");
  return running->problem->poll(running->problem->poll_state);
}

static int stream_and_validate(fs_engine *engine, running_job *running, fermisolve_timing *timing,
                               fermisolve_validation *validation) {
  int error = fs_validator_start(&running->validator, &running->job, running->run);
  if (!error) error = fs_engine_run(engine, &running->job, timing);
  error = fs_validator_finish(&running->validator, error, fs_engine_pool(engine));
  *validation = running->validator.validation;
  return error;
}

static int run_job(fermisolve_job *job, fermisolve_context *context, const fermisolve_run *run,
                   fermisolve_timing *timing, fermisolve_validation *validation) {
  if (!job || !run || !run->deliver) return fs_refuse("the job, the run or its deliver function is NULL");
  fs_range all;
  running_job running = {.problem = &job->prepared.problem,
                         .run = run,
                         .job = fs_job_of(&job->prepared, job->has_source ? &job->source : NULL, &all)};
  running.job.deliver = deliver;
  running.job.poll = poll;
  running.job.sink = &running;
  FS_TRY(choose_columns(&running));
  FS_TRY(choose_ranges(run, &running.job));

  pthread_mutex_lock(&context->engine_lock);
  const fermisolve_interpolation *how = running.problem->interpolation;
  const int error = how ? fs_run_band_models(context->engine, &running.job, how, run, timing, validation)
                        : stream_and_validate(context->engine, &running, timing, validation);
  pthread_mutex_unlock(&context->engine_lock);
  return error;
}

int fermisolve_job_run(fermisolve_job *job, fermisolve_context *context, const fermisolve_run *run,
                       fermisolve_timing *timing, fermisolve_validation *validation) {
  fs_caller caller;
  fermisolve_timing own_timing = {0};
  fermisolve_validation own_validation = {0};
  int error = fs_enter(context, &caller);
  if (!error) error = run_job(job, context, run, &own_timing, &own_validation);
  if (timing) *timing = own_timing;
  if (validation) *validation = own_validation;
  return fs_leave(&caller, error);
}

static int validate_record(fs_prepared *prepared, int64_t item, const fermisolve_result *result,
                           fermisolve_validation *validation) {
  if (!result || !validation) return fs_refuse("the result or the validation is NULL");
  if (prepared->problem.interpolation)
    return fs_refuse("a band model's results are validated by running a job");
  if (item < 0 || item >= prepared->batch.items)
    return fs_refuse("there is no item number %lld", (long long)item);
  fs_range all;
  const fs_job job = fs_job_of(prepared, NULL, &all);
  double cells[FS_RECORD_RESULTS];
  memcpy(cells, result, sizeof cells);
  fs_table got = {
      .cells = cells, .stride = 1, .columns = {.plain = fs_columns_of_kind(FERMISOLVE_COLUMN_BASIC)}};
  if (job.whole.method.properties || job.whole.defects.rows)
    got.columns.plain |= fs_columns_of_kind(FERMISOLVE_COLUMN_PROPERTY);
  /* A record lacks the count at a given mu, which the shorter check needs. */
  return fs_check_item(&job, item, &got, job.whole.method.mu_given ? FS_SOLVE_AGAIN : FS_SPARE_LARGE_MESH,
                       validation);
}

int fermisolve_validate(const fermisolve_problem *problem, int64_t item, const fermisolve_result *result,
                        fermisolve_validation *validation) {
  fs_caller caller;
  fs_prepared prepared;
  fs_enter_host(&caller);
  int error = fs_prepare(problem, FS_ARRAYS_ON_HOST, &prepared);
  if (!error) error = validate_record(&prepared, item, result, validation);
  fs_prepared_free(&prepared);
  return fs_leave(&caller, error);
}
