#include "bands/run.h"
#include "bands/converge.h"
#include "cuda/gpu.h"

/* A *task* is up to this many points of one system. An automatic mesh depends on all of a system's points, so
 * they must fit in one. The levels that carry transport depend on all of a task's. */
enum { MOST_TASK_POINTS = 1 << 18 };

/* Tasks that run side by side have about this many mesh points in all, at most, in case they store them. */
enum { MOST_POINTS_AT_ONCE = 1 << 25 };

typedef struct {
  fs_range wanted; /* the items to deliver */
  fs_range solved; /* those, or all that they depend on */
  fs_table results;
  fermisolve_validation validation;
  double seconds;
} task;

typedef struct {
  fs_engine *engine;
  const fs_job *job;
  const fermisolve_interpolation *how;
  int64_t validate;
  fs_stop stop;
  fs_partners partners; /* without sharing if there are none */

  int64_t range, item; /* where the next task starts */
  int64_t first_item;  /* of the whole run */
  task *tasks;         /* that run side by side */
} band_run;

int fs_check_interpolation(const fermisolve_problem *problem) {
  const fermisolve_interpolation *how = problem->interpolation;
  if (!how->models && !(how->make && how->release))
    return fs_refuse("interpolation needs band models, or functions that make and release them");
  if (problem->channel_count || problem->observable_count)
    return fs_refuse("a band model cannot be combined with channels or observables");
  if (!(how->tolerance >= 0)) return fs_refuse("the interpolation's tolerance is %g", how->tolerance);
  if (how->mesh[0] || how->mesh[1] || how->mesh[2]) return fs_check_divisions(how->mesh);
  if (problem->points <= MOST_TASK_POINTS) return 0;
  return fs_refuse(
      "an automatic mesh serves up to %d points for each system, and there are %lld; name a mesh",
      MOST_TASK_POINTS, (long long)problem->points);
}

/* Returns false once the job's ranges are used up. */
static bool take_next_task(band_run *run, task *next) {
  const fs_job *job = run->job;
  const int64_t points = job->whole.points;
  for (; run->range < job->range_count; run->range++) {
    const fs_range range = job->ranges[run->range];
    const int64_t first = fs_larger(run->item, range.first);
    const int64_t point = first % points;
    const fs_range block = {.first = first - point % MOST_TASK_POINTS,
                            .count =
                                fs_smaller(MOST_TASK_POINTS, points - (point - point % MOST_TASK_POINTS))};
    const int64_t end = fs_smaller(range.first + range.count, block.first + block.count);
    if (first >= end) continue;
    if (run->first_item < 0) run->first_item = first;
    *next = (task){.wanted = {.first = first, .count = end - first}};
    const bool points_depend_on_others = !run->how->mesh[0] || job->whole.transport.is_asked;
    next->solved = points_depend_on_others ? block : next->wanted;
    run->item = end;
    return true;
  }
  return false;
}

typedef struct {
  const band_run *run;
  const task *own;
} sample;

/* An automatic sample is the run's first item. A counted one is spread evenly over the whole job. */
static bool is_in_sample(const void *state, int64_t row) {
  const sample *of = state;
  const int64_t validate = of->run->validate;
  const int64_t item = of->own->solved.first + row;
  if (item < of->own->wanted.first || item >= of->own->wanted.first + of->own->wanted.count) return false;
  if (validate == FERMISOLVE_VALIDATE_AUTO) return item == of->run->first_item;
  if (validate == FERMISOLVE_VALIDATE_ALL) return true;
  const long double share = (long double)validate / of->run->job->whole.items;
  return floorl((item + 1) * share + 0.5L) > floorl(item * share + 0.5L);
}

/* Its numbers become constants, which need no place in a GPU's memory. The run's own mesh is no longer the
 * one that is solved, so it earns no warning. */
static fs_batch batch_of_task(const fs_job *job, const task *own, const fermisolve_bands *model) {
  fs_batch batch = job->whole;
  fs_narrow_batch(&batch, own->solved);
  fs_use_method_of(&job->methods, own->solved.first / batch.points, &batch);
  for (int input = 0; input < FS_INPUTS; input++)
    batch.inputs[input] = fermisolve_all(fs_value_at(&batch.inputs[input], 0));
  batch.inputs[FS_KPOINT_WEIGHT] = fermisolve_all(0);
  if (batch.method.mu_given) batch.method.properties = true; /* for dn_dmu */
  if (!batch.transport.is_asked) return batch;
  batch.method.properties = true; /* for n and p */
  if (model && isnan(fs_input_at(&batch, FS_VOLUME, 0)))
    batch.inputs[FS_VOLUME].value =
        fabs(fs_determinant(model->lattice)) / pow(batch.transport.length_in_angstroms, 3);
  return batch;
}

static int find_workplace(band_run *run, const task *own, fs_workplace *place) {
  const fermisolve_options *options = &fs_engine_choices(run->engine)->options;
  *place = (fs_workplace){
      .partners = run->partners.sharing ? &run->partners : NULL,
      .first_item = own->solved.first,
      .processor = {.steps = &fs_cpu_steps, .pool = fs_engine_pool(run->engine), .stop = &run->stop}};
  if (options->backend == FERMISOLVE_BACKEND_REFERENCE) place->processor.steps = &fs_reference_steps;
  if (options->backend != FERMISOLVE_BACKEND_GPU) return 0;
  place->processor.steps = &fs_gpu_steps;
  place->processor.stream = fs_gpu_own_stream();
  return fs_gpu_select(options->device);
}

static int solve_model(band_run *run, const fermisolve_bands *model, task *own) {
  const fs_batch *whole = &run->job->whole;
  const bool exact_edges = whole->method.properties || whole->corrected || whole->defects.rows;
  const fs_batch batch = batch_of_task(run->job, own, model);
  const fs_columns columns = fs_columns_to_converge(&batch, run->job->columns);
  own->results = (fs_table){.cells = calloc((size_t)(batch.items * fs_table_width(&columns)), sizeof(double)),
                            .stride = batch.items,
                            .columns = columns};
  if (!own->results.cells) return fs_out_of_memory("results");
  fs_workplace place;
  FS_TRY(find_workplace(run, own, &place));

  const sample chosen = {.run = run, .own = own};
  fs_checks checks = {
      .wants = is_in_sample, .state = &chosen, .briefly = run->validate == FERMISOLVE_VALIDATE_AUTO};
  fs_series series;
  int error = fs_arrange_series(model, &series);
  fs_dense_spectrum dense = {.place = &place, .series = &series, .system = &batch};
  if (!error) error = fs_converge(&dense, run->how, exact_edges, &own->results, &checks);
  fs_series_free(&series);
  own->validation = checks.validation;
  return error;
}

static int run_task(void *context, int64_t index) {
  band_run *run = context;
  const fermisolve_interpolation *how = run->how;
  task *own = &run->tasks[index];
  const int64_t system = own->solved.first / run->job->whole.points;
  const double start = fs_seconds();
  if (fs_should_stop(&run->stop)) return FERMISOLVE_STOPPED;
  fermisolve_bands *made = NULL;
  if (!how->models) FS_TRY(how->make(how->state, system, &made));
  const int error = solve_model(run, how->models ? how->models[system] : made, own);
  if (made) how->release(made);
  own->seconds = fs_seconds() - start;
  if (!error || error == FERMISOLVE_STOPPED) return error;
  return fs_fail(error, "the band model of system %lld: %s", (long long)system, fermisolve_last_error());
}

static int deliver(const fs_job *job, const task *own, fermisolve_timing *timing) {
  const double start = fs_seconds();
  fs_delivery delivery = {.items = own->wanted, .results = own->results};
  delivery.results.cells += own->wanted.first - own->solved.first;
  const int error = job->deliver(job->sink, &delivery);
  timing->write += fs_seconds() - start;
  timing->items += own->wanted.count;
  return error;
}

/* A lone task has the pool for its own loops. */
static int run_side_by_side(band_run *run, int64_t count, fermisolve_timing *timing,
                            fermisolve_validation *validation) {
  fs_pool *pool = fs_engine_pool(run->engine);
  int error = count == 1 ? run_task(run, 0) : fs_pool_run(pool, count, run_task, run);
  if (run->stop.cause.code) error = fs_kept_code(&run->stop.cause);
  for (int64_t i = 0; i < count; i++) {
    const task *own = &run->tasks[i];
    if (!error) error = deliver(run->job, own, timing);
    timing->compute += own->seconds / (double)fs_smaller(count, fs_pool_threads(pool));
    fermisolve_merge_validations(validation, &own->validation);
    free(own->results.cells); // NOLINT(clang-analyzer-unix.Malloc): take_next_task has set the task anew
  }
  return error || !run->job->poll ? error : run->job->poll(run->job->sink);
}

static int64_t tasks_at_once(const band_run *run) {
  if (run->partners.sharing) return 1;
  const int64_t *mesh = run->how->mesh;
  const int64_t threads = fs_pool_threads(fs_engine_pool(run->engine));
  const int64_t fitting = mesh[0] ? MOST_POINTS_AT_ONCE / (mesh[0] * mesh[1] * mesh[2]) : threads;

  /* Twice the threads evens out tasks of different lengths, and holds no more meshes at once. */
  if (fitting >= threads) return threads > 1 ? 2 * threads : 1;
  return fs_larger(1, fitting);
}

static int run_tasks(band_run *run, fermisolve_timing *timing, fermisolve_validation *validation) {
  if (run->job->occupations)
    return fs_refuse("a band model's levels are never stored, so they have no occupations");
  const int64_t most = tasks_at_once(run);
  run->tasks = fs_allocate(most, sizeof *run->tasks);
  int error = run->tasks ? 0 : fs_out_of_memory("tasks");
  while (!error) {
    int64_t count = 0;
    while (count < most && take_next_task(run, &run->tasks[count])) count++;
    if (!count) break;
    error = run_side_by_side(run, count, timing, validation);
  }
  free(run->tasks);
  return error;
}

static int check_sharing(const fermisolve_mesh_sharing *sharing) {
  if (sharing->rank < 0 || sharing->rank >= sharing->ranks || (sharing->ranks > 1 && !sharing->combine))
    return fs_refuse(
        "sharing a mesh needs this process's rank among the ranks, and a function that combines");
  return 0;
}

int fs_run_band_models(fs_engine *engine, const fs_job *job, const fermisolve_interpolation *how,
                       const fermisolve_run *asked, fermisolve_timing *timing,
                       fermisolve_validation *validation) {
  if (asked->sharing) FS_TRY(check_sharing(asked->sharing));
  const double start = fs_seconds();
  band_run run = {.engine = engine,
                  .job = job,
                  .how = how,
                  .validate = asked->validate,
                  .partners = {.sharing = asked->sharing},
                  .first_item = -1};
  fs_stop_init(&run.stop, job->poll, job->sink);
  *timing = (fermisolve_timing){0};
  const int error = run_tasks(&run, timing, validation);
  timing->pipeline = fs_seconds() - start;
  return asked->sharing ? fs_part_from_partners(&run.partners, error) : error;
}
