#include "app/validate.h"
#include "app/commands.h"
#include "common.h"
#include "reference/reference.h"
#include "tetrahedra/mesh.h"

/* Costs are in levels of a Fermi-Dirac solve by the reference, which takes a few microseconds for each. The
 * automatic sample has FREE_COST, and one more for every LEVELS_PER_CHECKED of the job. */
enum {
  FREE_COST = 20000,
  LEVELS_PER_CHECKED = 50000,
  MOST_AUTOMATIC = 256,
  DEAREST_MESH = 131072,
  SPOT_BLOCK = 1 << 16
};

static fs_point point_of(const fs_job *job, int64_t item) {
  return fs_batch_point(&job->whole, item / job->whole.points, (uint32_t)(item % job->whole.points));
}

/* The point as the host's levels see it: with defects, their excess is the carriers that the result claims.
 */
static fs_point claimed_point(const fs_job *job, int64_t item, const fs_results *claimed) {
  fs_point point = point_of(job, item);
  if (job->whole.defects.rows) point.excess = claimed->of[FS_RESULT_N] - claimed->of[FS_RESULT_P];
  return point;
}

static int64_t cost_of(const fs_job *job, int64_t item) {
  const int64_t system = item / job->whole.points, length = fs_levels_of(&job->whole, system).count,
                rows = job->whole.defects.rows;
  const fs_method *method = fs_method_of(job, system);
  if (!method->mesh) return 16 + rows * rows + length * (rows ? 4 : method->family >= FS_FEW_TERMS ? 8 : 1);
  const bool warm = point_of(job, item).kT > 0;
  return length / method->mesh->kpoints * method->mesh->tetrahedra *
         (rows   ? 1024
          : warm ? 16
                 : method->mesh->points / 4);
}

void fs_validation_merge(fs_validation *into, const fs_validation *other) {
  *into = (fs_validation){into->checked + other->checked, fmax(into->mu, other->mu),
                          fmax(into->energy, other->energy), fmax(into->entropy, other->entropy),
                          fmax(into->share, other->share)};
}

/* All three are rows of the same columns. */
static int compare(const fs_table *got, const double *right, const double *allowed,
                   fs_validation *validation) {
  double *largest[FS_RESULTS] = {[FS_RESULT_MU] = &validation->mu,
                                 [FS_RESULT_ENERGY] = &validation->energy,
                                 [FS_RESULT_ENTROPY] = &validation->entropy};
  const ptrdiff_t status = fs_table_column(got, FS_RESULT_STATUS) - got->cells;
  validation->checked++;
  if (fs_bits(got->cells[status]) != fs_bits(right[status]))
    return fs_fail(FS_INVALID, "its status is %s, and the reference's is %s",
                   fermisolve_status_name((int)fs_bits(got->cells[status])),
                   fermisolve_status_name((int)fs_bits(right[status])));
  uint32_t left = got->columns.present;
  for (int64_t i = 0; i < fs_table_width(got->columns); i++, left &= left - 1) {
    const double difference = fabs(got->cells[i] - right[i]);
    if (isnan(allowed[i]) || got->cells[i] == right[i]) continue;
    if (!isfinite(difference) || difference > allowed[i])
      return fs_fail(FS_INVALID, "its %s is %.17g, and the reference's is %.17g, give or take %.2g",
                     left ? fermisolve_describe_column(__builtin_ctz(left))->name : "density of a defect",
                     got->cells[i], right[i], allowed[i]);
    double *own = left ? largest[__builtin_ctz(left)] : NULL;
    if (own) *own = fmax(*own, difference);
    validation->share = fmax(validation->share, difference / allowed[i]);
  }
  return 0;
}

int fs_validate_item(const fs_batch *batch, const fs_method *method, const fs_system *system, int64_t item,
                     const fs_table *got, fs_validation *validation) {
  const int64_t width = fs_table_width(got->columns);
  double *cells = fs_allocate(2 * width, sizeof *cells);
  if (!cells) return fs_out_of_memory("validation");
  const fs_outputs right = fs_outputs_to(&(fs_table){cells, 1, got->columns}),
                   allowed = fs_outputs_to(&(fs_table){cells + width, 1, got->columns});
  int error = fs_reference_item(batch, method, system, item, &right, 0, &allowed);
  if (!error) error = compare(got, cells, cells + width, validation);
  free(cells);
  return error;
}

/* Reads `range` of a system's levels into `memory`, which has room for their weights too. */
static int read_levels(const fs_job *job, int64_t index, fs_range range, double *memory, fs_system *system) {
  *system = fs_batch_system(&job->whole, index);
  system->levels = memory;
  system->length = range.count;
  if (system->weights) system->weights += range.first;
  if (job->level_weights) system->weights = memory + range.count;
  range.first += fs_first_level(&job->whole, index);
  return job->read(job->source, range, memory, job->level_weights ? memory + range.count : NULL);
}

/* A system too long to solve again in time is summed once at the mu that it got. */
static int spot_check(const fs_job *job, int64_t item, const fs_table *got, double *memory,
                      fs_validation *validation) {
  const int64_t index = item / job->whole.points, length = fs_levels_of(&job->whole, index).count;
  const fs_results claimed = fs_table_row(got, 0);
  fs_spot spot = {fs_method_of(job, index), claimed_point(job, item, &claimed), claimed};
  for (int64_t first = 0; first < length; first += SPOT_BLOCK) {
    fs_system part;
    FS_TRY(read_levels(job, index, (fs_range){first, fs_smaller(SPOT_BLOCK, length - first)}, memory, &part));
    fs_spot_add(&spot, &part);
  }
  double cells[2][FS_RESULTS];
  const fs_table scalars = {got->cells, 1, {got->columns.present}};
  const fs_outputs right = fs_outputs_to(&(fs_table){cells[0], 1, scalars.columns}),
                   allowed = fs_outputs_to(&(fs_table){cells[1], 1, scalars.columns});
  fs_spot_store(&spot, &right, &allowed);
  return compare(&scalars, cells[0], cells[1], validation);
}

static int bracket_check(const fs_job *job, int64_t item, const fs_table *got, const fs_system *system,
                         fs_validation *validation) {
  const fs_method *method = fs_method_of(job, item / job->whole.points);
  const fs_results claimed = fs_table_row(got, 0);
  const fs_point point = claimed_point(job, item, &claimed);
  const double *of = claimed.of,
               count = method->mu_given ? of[FS_RESULT_ELECTRONS] : point.electrons + point.excess;
  double counts[2];
  if (!isfinite(of[FS_RESULT_MU])) return 0;
  FS_TRY(fs_reference_bracket(system, &point, method, of[FS_RESULT_MU], counts));
  validation->checked++;
  return count >= counts[0] && count <= counts[1]
             ? 0
             : fs_fail(FS_INVALID, "its count is %.17g, and at its mu the reference has from %.17g to %.17g",
                       count, counts[0], counts[1]);
}

static int check(const fs_validator *validator, int64_t number, fs_validation *validation) {
  const fs_job *job = validator->job;
  const int64_t item = validator->items[number], points = job->whole.points,
                length = fs_levels_of(&job->whole, item / points).count;
  const fs_method *method = fs_method_of(job, item / points);
  const fs_table got = {validator->cells + number * fs_table_width(job->columns), 1, job->columns};
  const bool spot = validator->automatic && !method->mesh && cost_of(job, item) > (int64_t)2 * FREE_COST;
  fs_system system;
  double *memory = fs_allocate((spot ? SPOT_BLOCK : length) * (1 + job->level_weights), sizeof *memory);
  int error = !memory ? fs_out_of_memory("validation")
              : spot  ? spot_check(job, item, &got, memory, validation)
                      : read_levels(job, item / points, (fs_range){0, length}, memory, &system);
  if (memory && !error && !spot)
    error = validator->automatic && method->mesh && cost_of(job, item) > DEAREST_MESH
                ? bracket_check(job, item, &got, &system, validation)
                : fs_validate_item(&job->whole, method, &system, item, &got, validation);
  free(memory);
  if (error != FS_INVALID) return error;
  if (points == 1)
    return fs_fail(error, "validation failed for system %lld: %s", (long long)item, fermisolve_last_error());
  return fs_fail(error, "validation failed for system %lld at sweep point %lld: %s",
                 (long long)(item / points), (long long)(item % points), fermisolve_last_error());
}

/* Holds the lock on entry and on return. Returns whether there was one to check. */
static bool check_next(fs_validator *validator) {
  if (validator->error || validator->taken == validator->kept) return false;
  const int64_t number = validator->taken++;
  fs_validation validation = {0};
  pthread_mutex_unlock(&validator->lock);
  const int error = check(validator, number, &validation);
  pthread_mutex_lock(&validator->lock);
  fs_validation_merge(&validator->validation, &validation);
  if (error && !validator->error)
    validator->error = error,
    snprintf(validator->message, sizeof validator->message, "%s", fermisolve_last_error());
  return true;
}

static void *check_beside(void *argument) {
  fs_validator *validator = argument;
  pthread_mutex_lock(&validator->lock);
  while (!validator->closed)
    if (!check_next(validator)) pthread_cond_wait(&validator->arrival, &validator->lock);
  pthread_mutex_unlock(&validator->lock);
  return NULL;
}

/* An automatic sample lies early in each stretch, so that little of it is left when the solve ends. */
static void choose_sample(fs_validator *validator, int64_t wanted, long double spacing, fs_range own) {
  const fs_job *job = validator->job;
  int64_t r = 0, passed = own.first;
  for (int64_t k = fs_larger(0, (int64_t)(own.first / spacing) - 1); k < wanted; k++) {
    const int64_t place = (int64_t)((k + (validator->automatic ? 0.25L : 0.5L)) * spacing);
    if (place >= own.first + own.count) break;
    if (place < own.first) continue;
    while (place >= passed + job->ranges[r].count) passed += job->ranges[r++].count;
    validator->items[validator->count++] = job->ranges[r].first + place - passed;
  }
}

int fs_validator_start(fs_validator *validator, const fs_job *job, int64_t wanted, int64_t total,
                       int64_t before) {
  const fs_batch *whole = &job->whole;
  *validator = (fs_validator){job, wanted == FS_VALIDATE_AUTO, .lock = PTHREAD_MUTEX_INITIALIZER,
                              .arrival = PTHREAD_COND_INITIALIZER};
  int64_t own = 0, systems = whole->items / whole->points;
  for (int64_t r = 0; r < job->range_count; r++) own += job->ranges[r].count;
  if (validator->automatic) {
    const int64_t mean = fs_first_level(whole, systems) / systems + 16;
    wanted = whole->method.mesh
                 ? 1
                 : fs_larger(1, fs_smaller(MOST_AUTOMATIC, FREE_COST / mean + total / LEVELS_PER_CHECKED));
  }
  if (wanted == FS_VALIDATE_ALL || wanted > total) wanted = total;
  if (!wanted || !own) return 0;
  const long double spacing = (long double)total / wanted;
  const int64_t most = (int64_t)(own / spacing) + 2;
  validator->items = fs_allocate(most, sizeof *validator->items);
  validator->cells = fs_allocate(most * fs_table_width(job->columns), sizeof *validator->cells);
  if (!validator->items || !validator->cells) return fs_out_of_memory("the validation sample");
  choose_sample(validator, wanted, spacing, (fs_range){before, own});
  /* Without the thread, all is checked last. */
  validator->running =
      validator->count && pthread_create(&validator->thread, NULL, check_beside, validator) == 0;
  return 0;
}

void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery) {
  const fs_table *results = &delivery->results;
  const int64_t width = fs_table_width(results->columns);
  int64_t kept = validator->kept;
  for (; kept < validator->count && validator->items[kept] < delivery->items.first + delivery->items.count;
       kept++)
    for (int64_t c = 0; c < width; c++)
      validator->cells[kept * width + c] =
          results->cells[c * results->stride + validator->items[kept] - delivery->items.first];
  if (kept == validator->kept) return;
  pthread_mutex_lock(&validator->lock);
  validator->kept = kept;
  pthread_cond_signal(&validator->arrival);
  pthread_mutex_unlock(&validator->lock);
}

int fs_validator_poll(fs_validator *validator) {
  if (!validator->count) return 0;
  pthread_mutex_lock(&validator->lock);
  const int error = validator->error ? fs_fail(validator->error, "%s", validator->message) : 0;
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

int fs_validator_finish(fs_validator *validator, int code, fs_pool *pool, double seconds,
                        fs_validation *validation) {
  const double until = fs_seconds() + seconds;
  for (bool more = validator->count; more;) {
    pthread_mutex_lock(&validator->lock);
    const int64_t left = validator->kept - validator->taken;
    validator->closed = true;
    pthread_cond_signal(&validator->arrival);
    more = !code && left && !(validator->automatic && validator->taken && fs_seconds() > until);
    pthread_mutex_unlock(&validator->lock);
    if (more) fs_pool_run(pool, fs_smaller(left, fs_pool_threads(pool)), check_a_while, validator);
    if (more) code = validator->job->poll(validator->job->sink);
  }
  if (validator->running) pthread_join(validator->thread, NULL);
  if ((!code || code == FS_STOPPED) && validator->error) code = fs_validator_poll(validator);
  *validation = validator->validation;
  free(validator->items);
  free(validator->cells);
  return code;
}
