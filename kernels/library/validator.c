#include "library/validator.h"
#include "reference/check.h"

/* An automatic sample costs FS_SMALL_COST, and has one more item for every ITEMS_PER_CHECKED of the run. */
enum { ITEMS_PER_CHECKED = 50000, MOST_AUTOMATIC = 256 };

uint64_t fs_columns_to_validate(const fs_batch *whole) {
  uint64_t columns = fs_column_bit(FS_RESULT_STATUS) | fs_column_bit(FS_RESULT_MU);
  if (whole->method.mu_given) columns |= fs_column_bit(FS_RESULT_ELECTRONS);
  if (whole->defects.rows) columns |= fs_column_bit(FS_RESULT_N) | fs_column_bit(FS_RESULT_P);
  return columns;
}

/* Holds the lock on entry and on return. Returns whether there was one to check. */
static bool check_next(fs_validator *validator) {
  if (validator->error.code || validator->taken == validator->kept) return false;
  const fs_job *job = validator->job;
  const int64_t number = validator->taken++;
  const fs_table got = {.cells = validator->cells + number * fs_table_width(&job->columns),
                        .stride = 1,
                        .columns = job->columns};
  fermisolve_validation validation = {0};
  pthread_mutex_unlock(&validator->lock);
  const int error = fs_check_item(job, validator->items[number], &got,
                                  validator->automatic ? FS_SPARE_LONG_SYSTEMS : FS_SOLVE_AGAIN, &validation);
  pthread_mutex_lock(&validator->lock);
  fermisolve_merge_validations(&validator->validation, &validation);
  fs_keep_error(&validator->error, error);
  return true;
}

static void *check_beside_solve(void *argument) {
  fs_validator *validator = argument;
  pthread_mutex_lock(&validator->lock);
  while (!validator->closed)
    if (!check_next(validator)) pthread_cond_wait(&validator->arrival, &validator->lock);
  pthread_mutex_unlock(&validator->lock);
  return NULL;
}

/* The sample has one item in each of `wanted` stretches of all processes' items, which are `spacing` long.
 * `own` is this run's place among those items. An automatic sample lies early in each stretch, so that little
 * of it is left when the solve ends. */
static void choose_sample(fs_validator *validator, int64_t wanted, long double spacing, fs_range own) {
  const fs_range *range = validator->job->ranges;
  const long double within = validator->automatic ? 0.25L : 0.5L;
  int64_t before_range = own.first;
  for (int64_t stretch = fs_larger(0, (int64_t)(own.first / spacing) - 1); stretch < wanted; stretch++) {
    const int64_t place = (int64_t)((stretch + within) * spacing);
    if (place >= own.first + own.count) break;
    if (place < own.first) continue;
    for (; place >= before_range + range->count; range++) before_range += range->count;
    validator->items[validator->count++] = range->first + place - before_range;
  }
}

static int64_t automatic_sample_size(const fs_batch *whole, int64_t items) {
  if (whole->method.mesh) return 1;
  const int64_t mean_cost = whole->level_count / fs_larger(1, fs_systems_of(whole).count) + 16;
  return fs_larger(1, fs_smaller(MOST_AUTOMATIC, FS_SMALL_COST / mean_cost + items / ITEMS_PER_CHECKED));
}

int fs_validator_start(fs_validator *validator, const fs_job *job, const fermisolve_run *run) {
  *validator = (fs_validator){.job = job,
                              .automatic = run->validate == FERMISOLVE_VALIDATE_AUTO,
                              .started = fs_seconds(),
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .arrival = PTHREAD_COND_INITIALIZER};
  fs_range own = {.first = run->items_before, .count = 0};
  for (int64_t r = 0; r < job->range_count; r++) own.count += job->ranges[r].count;
  if (!run->validate || !own.count) return 0;
  if (!job->source.read) return fs_refuse("validation needs a source with a read function");

  const int64_t items = fs_larger(run->shared_items, own.first + own.count);
  int64_t wanted = validator->automatic ? automatic_sample_size(&job->whole, items) : run->validate;
  if (wanted < 0 || wanted > items) wanted = items;
  const long double spacing = (long double)items / wanted;
  const int64_t most = (int64_t)(own.count / spacing) + 2;
  validator->items = fs_allocate(most, sizeof *validator->items);
  validator->cells = fs_allocate(most * fs_table_width(&job->columns), sizeof *validator->cells);
  if (!validator->items || !validator->cells) return fs_out_of_memory("the validation sample");
  choose_sample(validator, wanted, spacing, own);
  /* Without the thread, all is checked last. */
  validator->has_thread =
      validator->count && pthread_create(&validator->thread, NULL, check_beside_solve, validator) == 0;
  return 0;
}

void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery) {
  const fs_table *results = &delivery->results;
  const int64_t width = fs_table_width(&results->columns);
  int64_t kept = validator->kept;
  for (; kept < validator->count; kept++) {
    const int64_t row = validator->items[kept] - delivery->items.first;
    if (row >= delivery->items.count) break;
    for (int64_t c = 0; c < width; c++)
      validator->cells[kept * width + c] = results->cells[c * results->stride + row];
  }
  if (kept == validator->kept) return;
  pthread_mutex_lock(&validator->lock);
  validator->kept = kept;
  pthread_cond_signal(&validator->arrival);
  pthread_mutex_unlock(&validator->lock);
}

int fs_validator_poll(fs_validator *validator) {
  if (!validator->count) return 0;
  pthread_mutex_lock(&validator->lock);
  const int error = fs_kept_code(&validator->error);
  pthread_mutex_unlock(&validator->lock);
  return error;
}

/* Checks for a hundredth of a second. */
static int check_a_while(void *context, int64_t thread) {
  fs_validator *validator = context;
  const double until = fs_seconds() + 0.01;
  (void)thread;
  pthread_mutex_lock(&validator->lock);
  while (check_next(validator) && fs_seconds() < until) continue;
  pthread_mutex_unlock(&validator->lock);
  return 0;
}

/* Tells the thread that no more results will come, and returns how many checks are still to be begun. */
static int64_t close_and_count(fs_validator *validator, double deadline) {
  pthread_mutex_lock(&validator->lock);
  validator->closed = true;
  pthread_cond_signal(&validator->arrival);
  const bool out_of_time = validator->automatic && validator->taken && fs_seconds() > deadline;
  const int64_t left = out_of_time ? 0 : validator->kept - validator->taken;
  pthread_mutex_unlock(&validator->lock);
  return left;
}

int fs_validator_finish(fs_validator *validator, int code, fs_pool *pool) {
  const double now = fs_seconds();
  const double deadline = now + 0.02 + (now - validator->started) / 10;
  for (int64_t left = close_and_count(validator, deadline); left && !code;
       left = close_and_count(validator, deadline)) {
    fs_pool_run(pool, fs_smaller(left, fs_pool_threads(pool)), check_a_while, validator);
    code = validator->job->poll(validator->job->sink);
  }
  if (validator->has_thread) pthread_join(validator->thread, NULL);
  if ((!code || code == FERMISOLVE_STOPPED) && validator->error.code) code = fs_kept_code(&validator->error);
  free(validator->items);
  free(validator->cells);
  return code;
}
