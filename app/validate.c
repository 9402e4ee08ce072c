#include "app/validate.h"
#include "app/commands.h"
#include "common.h"
#include "reference/reference.h"
#include "tetrahedra/mesh.h"

/* The reference is thousands of times slower than the CPU backend, so the automatic sample holds this
 * many levels, and one more for every LEVELS_PER_CHECKED of the job. */
enum { FREE_LEVELS = 20000, LEVELS_PER_CHECKED = 50000, LONGEST_ANYWAY = 131072, MOST_AUTOMATIC = 256 };

/* In levels. The reference walks every band of every tetrahedron some twenty times, and at kT > 0 integrates
 * each. */
static int64_t cost_of(const fs_job *job, int64_t item) {
  const int64_t system = item / job->whole.points, length = fs_levels_of(&job->whole, system).count;
  const fs_mesh *mesh = fs_method_of(job, system)->mesh;
  if (!mesh) return length;
  bool warm = fs_batch_point(&job->whole, system, (uint32_t)(item % job->whole.points)).kT > 0;
  return length / mesh->kpoints * mesh->tetrahedra * (warm ? 16 : mesh->points / 4);
}

int fs_validator_plan(fs_validator *validator, const fs_job *job, int64_t wanted, int64_t total,
                      int64_t before) {
  const fs_batch *whole = &job->whole;
  int64_t own = 0, longest = INT64_MAX, systems = whole->items / whole->points;
  for (int64_t r = 0; r < job->range_count; r++) own += job->ranges[r].count;
  if (wanted == FS_VALIDATE_AUTO) {
    int64_t mean = fs_first_level(whole, systems) / systems + 16,
            budget = FREE_LEVELS + (int64_t)((double)mean * (double)total / LEVELS_PER_CHECKED);
    wanted = fs_larger(1, fs_smaller(MOST_AUTOMATIC, budget / mean));
    if (whole->method.mesh) wanted = 1;
    longest = fs_larger(LONGEST_ANYWAY, budget);
  }
  if (wanted == FS_VALIDATE_ALL || wanted > total) wanted = total;
  if (!wanted || !own) return 0;
  long double spacing = (long double)total / wanted;
  if (!(validator->sample = fs_allocate((int64_t)(own / spacing) + 2, sizeof *validator->sample)))
    return fs_out_of_memory("the validation sample");
  int64_t r = 0, passed = before;
  for (int64_t k = fs_larger(0, (int64_t)(before / spacing) - 1); k < wanted; k++) {
    int64_t place = (int64_t)((k + 0.5L) * spacing);
    if (place >= before + own) break;
    if (place < before) continue;
    while (place >= passed + job->ranges[r].count) passed += job->ranges[r++].count;
    int64_t item = job->ranges[r].first + place - passed;
    if (cost_of(job, item) <= longest) validator->sample[validator->count++].item = item;
  }
  return 0;
}

void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery) {
  for (; validator->kept < validator->count; validator->kept++) {
    fs_sampled *sampled = &validator->sample[validator->kept];
    if (sampled->item >= delivery->items.first + delivery->items.count) return;
    sampled->results = fs_table_row(&delivery->results, sampled->item - delivery->items.first);
  }
}

void fs_validation_merge(fs_validation *into, const fs_validation *other) {
  *into = (fs_validation){into->checked + other->checked, fmax(into->mu, other->mu),
                          fmax(into->energy, other->energy), fmax(into->entropy, other->entropy),
                          fmax(into->share, other->share)};
}

int fs_validate_result(const fs_system *system, const fs_point *point, const fs_method *method,
                       const fs_results *got, fs_validation *validation) {
  fs_results right;
  fs_allowance allowed;
  double *largest[FS_RESULTS] = {[FS_RESULT_MU] = &validation->mu,
                                 [FS_RESULT_ENERGY] = &validation->energy,
                                 [FS_RESULT_ENTROPY] = &validation->entropy};
  FS_TRY(fs_reference_solve(system, point, method, &right, &allowed));
  validation->checked++;
  if (fs_status_of(got) != fs_status_of(&right))
    return fs_fail(FS_INVALID, "its status is %s, and the reference's is %s",
                   fermisolve_status_name(fs_status_of(got)), fermisolve_status_name(fs_status_of(&right)));
  for (int c = 0; c < FS_RESULTS; c++) {
    if (isnan(allowed.of[c]) || got->of[c] == right.of[c]) continue;
    double difference = fabs(got->of[c] - right.of[c]);
    if (!isfinite(difference) || difference > allowed.of[c])
      return fs_fail(FS_INVALID, "its %s is %.17g, and the reference's is %.17g, give or take %.2g",
                     fermisolve_describe_column(c)->name, got->of[c], right.of[c], allowed.of[c]);
    if (largest[c]) *largest[c] = fmax(*largest[c], difference);
    validation->share = fmax(validation->share, difference / allowed.of[c]);
  }
  return 0;
}

typedef struct {
  const fs_job *job;
  const fs_sampled *sample;
  fs_validation *each;
} round_of_checks;

static int check_one(void *context, int64_t index) {
  const round_of_checks *round = context;
  const fs_job *job = round->job;
  const fs_sampled *got = &round->sample[index];
  int64_t points = job->whole.points;
  fs_range range = fs_levels_of(&job->whole, got->item / points);
  fs_system system = fs_batch_system(&job->whole, got->item / points);
  fs_point point = fs_batch_point(&job->whole, got->item / points, (uint32_t)(got->item % points));
  double *levels = fs_allocate(range.count * (job->level_weights ? 2 : 1), sizeof *levels);
  if (!levels) return fs_out_of_memory("validation");
  double *weights = job->level_weights ? levels + range.count : NULL;
  system.levels = levels;
  if (weights) system.weights = weights;
  int error = job->read(job->source, range, levels, weights);
  if (!error)
    error = fs_validate_result(&system, &point, fs_method_of(job, got->item / points), &got->results,
                               &round->each[index]);
  free(levels);
  if (error != FS_INVALID) return error;
  if (points == 1)
    return fs_fail(error, "validation failed for system %lld: %s", (long long)got->item,
                   fermisolve_last_error());
  return fs_fail(error, "validation failed for system %lld at sweep point %lld: %s",
                 (long long)(got->item / points), (long long)(got->item % points), fermisolve_last_error());
}

int fs_validator_check(const fs_validator *validator, const fs_job *job, fs_pool *pool, int threads,
                       fs_validation *validation) {
  int64_t per_round = threads * fs_larger(1, fs_smaller(16, 16384 / (job->whole.length + 1)));
  round_of_checks round = {job, validator->sample, calloc((size_t)per_round, sizeof *round.each)};
  int error = round.each ? 0 : fs_out_of_memory("validation");
  for (int64_t done = 0; done < validator->count && !error; done += per_round) {
    round.sample = validator->sample + done;
    error = job->poll(job->sink);
    if (!error) error = fs_pool_run(pool, fs_smaller(per_round, validator->count - done), check_one, &round);
  }
  for (int64_t i = 0; round.each && i < per_round; i++) fs_validation_merge(validation, &round.each[i]);
  free(round.each);
  return error;
}
