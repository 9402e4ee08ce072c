/* The phases of a run. The ranks agree on a code after each, so that none waits for one that has given up. */
#include "app/commands.h"
#include "app/scissor.h"
#include "app/terminal.h"
#include "app/validate.h"
#include "common.h"
#include "io/fingerprint.h"
#include "library/context.h"
#include "mpi/gather.h"

typedef struct {
  fs_rank_record record;
  fs_validation validation;
} rank_account;

typedef struct {
  const fs_world *world;
  const fs_invocation *invocation;
  double started, next_checkpoint, next_progress;
  fs_config config;
  fs_input input;
  fs_engine *engine;
  fs_range *ranges;
  fs_job job;
  fs_method *methods; /* and their meshes, one for each of the input's */
  fs_mesh *meshes;
  fs_gather gather;
  fs_validator validator;
  rank_account own;
  /* Rank 0 only. */
  fs_report report;
  fs_placement *placements;
  rank_account *accounts;
  fs_rank_record *records;
} run_state;

static int put_results(void *state, fs_range items, const fs_table *results) {
  return fs_report_put_results(&((run_state *)state)->report, items, results);
}

static int put_occupations(void *state, fs_range levels, const double *occupations) {
  return fs_report_put_occupations(&((run_state *)state)->report, levels, occupations);
}

static int tick(void *state) {
  run_state *run = state;
  double now = fs_seconds() - run->started;
  if (now >= run->next_progress && !run->invocation->quiet) {
    fs_print_progress(&run->report, now);
    run->next_progress = now + fmin(60, fmax(2, now / 5));
  }
  if (now < run->next_checkpoint) return 0;
  FS_TRY(fs_report_checkpoint(&run->report));
  run->next_checkpoint = fs_seconds() - run->started + run->config.of[FS_KEY_CHECKPOINT_INTERVAL].number;
  return 0;
}

static int deliver(void *state, const fs_delivery *delivery) {
  run_state *run = state;
  fs_validator_keep(&run->validator, delivery);
  fs_mark_gapless(&run->input, &run->job, delivery);
  return fs_gather_deliver(&run->gather, delivery);
}

static int poll_others(void *state) {
  run_state *run = state;
  return run->invocation->stop && *run->invocation->stop ? FS_STOPPED : fs_gather_poll(&run->gather);
}

static int open_engine(run_state *run) {
  const fs_setting *of = run->config.of;
  fs_options options = {(int)of[FS_KEY_BACKEND].integer, 0, (int)of[FS_KEY_THREADS].integer,
                        (int)of[FS_KEY_TRANSFER].integer, of[FS_KEY_CHUNK_SIZE].integer};
  if (!options.threads) options.threads = (int)fs_smaller(run->world->threads, FS_MAX_THREADS);
  int gpus = options.backend <= FERMISOLVE_BACKEND_GPU ? fs_gpu_count() : 0;
  if (gpus) options.device = run->world->local_rank % gpus;
  int error = fs_engine_open(&options, &run->engine);
  if (error)
    return error == FERMISOLVE_ERROR_UNAVAILABLE
               ? fs_fail(error, "run.backend = gpu, but there is no GPU to use: %s", fermisolve_last_error())
               : error;

  char number[32];
  bool named = options.backend != FERMISOLVE_BACKEND_AUTO;
  options = fs_engine_choices(run->engine)->options;
  FS_TRY(fs_config_set(&run->config, FS_KEY_BACKEND, fs_backend_name(options.backend)));
  run->config.of[FS_KEY_BACKEND].given = named;
  FS_TRY(fs_config_set(&run->config, FS_KEY_TRANSFER, fs_transfer_name(options.transfer)));
  snprintf(number, sizeof number, "%lld", (long long)options.chunk_bytes);
  FS_TRY(fs_config_set(&run->config, FS_KEY_CHUNK_SIZE, number));
  snprintf(number, sizeof number, "%d", options.threads);
  FS_TRY(fs_config_set(&run->config, FS_KEY_THREADS, number));
  return fs_input_share(&run->input, options.threads);
}

static int prepare_methods(run_state *run) {
  const fs_input *input = &run->input;
  const fs_batch *whole = &run->job.whole;
  run->methods = fs_allocate(input->method_count, sizeof *run->methods);
  run->meshes = calloc((size_t)input->method_count, sizeof *run->meshes);
  if (!run->methods || !run->meshes) return fs_out_of_memory("the methods");
  for (int64_t i = 0; i < input->method_count; i++) {
    const fs_input_method *given = &input->methods[i];
    fs_method *method = &run->methods[i];
    FS_TRY(fs_method_init(method, given->smearing, given->order, whole->method.tolerance));
    method->properties = whole->method.properties;
    method->mu_given = whole->method.mu_given;
    if (!fs_is_tetrahedral(given->smearing)) continue;
    method->mesh = &run->meshes[i];
    int error = fs_mesh_prepare(&run->meshes[i], &given->mesh, given->smearing, fs_levels_of(whole, i).count);
    if (error) return fs_fail(error, "%s: %s", input->files.items[0], fermisolve_last_error());
  }
  return 0;
}

static int prepare(run_state *run) {
  FS_TRY(fs_world_check_launcher(run->world));
  if (fs_is_lone_task(run->world))
    fs_warn(&run->config.warnings, NULL,
            "srun started several tasks and MPI did not join them, so each solves alone; to share one job, "
            "give srun the --mpi option of this build's MPI");
  FS_TRY(fs_config_load(&run->config, run->invocation->config_path, run->invocation->override_count,
                        run->invocation->overrides));
  FS_TRY(fs_input_open(&run->input, &run->config));
  FS_TRY(fs_batch_from_description(&run->input.problem, true, &run->job.whole));
  FS_TRY(prepare_methods(run));
  FS_TRY(open_engine(run));
  double interval = run->next_checkpoint = run->config.of[FS_KEY_CHECKPOINT_INTERVAL].number;
  FS_TRY(fs_gather_init(&run->gather, run->world, (fs_outlet){run, put_results, put_occupations, tick},
                        fs_report_columns(&run->input), fmin(0.25, interval / 2)));
  if (run->world->rank > 0) return 0;
  size_t ranks = (size_t)run->world->size;
  run->placements = calloc(ranks, sizeof *run->placements);
  run->accounts = calloc(ranks, sizeof *run->accounts);
  run->records = calloc(ranks, sizeof *run->records);
  if (!run->placements || !run->accounts || !run->records) return fs_out_of_memory("the ranks' records");
  const fs_range all = {0, run->input.problem.systems};
  FS_TRY(fs_input_load(&run->input, FS_INPUT_VOLUME, all));
  FS_TRY(fs_input_load(&run->input, FS_INPUT_AREA, all));
  return fs_input_load(&run->input, FS_INPUT_METAL, all);
}

/* Collective. Ranks may read their own copies of the files, from other folders. The backend is compared
 * later. */
static int check_same_job(run_state *run) {
  char own[1 << 14] = "", first[sizeof own];
  if (run->world->size == 1) return 0;
  fs_setting *backend = &run->config.of[FS_KEY_BACKEND], chosen = *backend;
  backend->integer = FERMISOLVE_BACKEND_AUTO;
  char *fingerprint = fs_fingerprint(&run->input, NULL);
  *backend = chosen;
  const char *output = run->config.of[FS_KEY_OUTPUT_FILE].text, *slash = strrchr(output, '/');
  snprintf(own, sizeof own, "%soutput.file: %s\n", fingerprint ? fingerprint : "",
           slash ? slash + 1 : output);
  free(fingerprint);
  fs_world_broadcast(run->world, memcpy(first, own, sizeof own), sizeof first);
  return fs_compare_fingerprints(own, first, "is", "here, and on rank 0")
             ? fs_refuse("%s; start all ranks with the same config and input", fermisolve_last_error())
             : 0;
}

/* On rank 0. */
static int open_report(run_state *run) {
  for (int rank = 1; rank < run->world->size; rank++) {
    const fs_placement *placement = &run->placements[rank];
    if (placement->choices.options.backend == run->placements->choices.options.backend) continue;
    return fs_fail(FERMISOLVE_ERROR_DEVICE,
                   "rank 0 uses the %s backend and rank %d on %s the %s one; give every rank a GPU, or set "
                   "run.backend = cpu",
                   fs_backend_name(run->placements->choices.options.backend), rank, placement->world.host,
                   fs_backend_name(placement->choices.options.backend));
  }
  FS_TRY(fs_report_open(&run->report, &run->input, run->invocation->config_path,
                        run->placements->choices.device));
  if (!run->invocation->quiet) fs_print_banner(&run->report, run->placements, run->world->size);
  fs_warnings_print(&run->config.warnings, "warning", stderr);
  return fs_report_unfinished(&run->report, &run->ranges, &run->job.range_count);
}

static int take_share(run_state *run) {
  fs_input *input = &run->input;
  int64_t count = run->job.range_count, total = 0, points = input->problem.points;
  fs_world_broadcast(run->world, run->ranges, count * (int64_t)sizeof *run->ranges);
  for (int64_t r = 0; r < count; r++) total += run->ranges[r].count;
  int64_t before = fs_take_slice(run->world, &run->job.whole, run->ranges, &count);
  if (count) {
    int64_t first = run->ranges[0].first / points,
            end = fs_divide_up(run->ranges[count - 1].first + run->ranges[count - 1].count, points);
    for (int c = 0; c < FS_INPUT_COLUMNS; c++)
      FS_TRY(fs_input_load(input, c, (fs_range){first, end - first}));
  }
  run->job = (fs_job){{{0}},
                      input->level_weights,
                      run->config.of[FS_KEY_OCCUPATIONS].integer,
                      fs_report_columns(input),
                      run->ranges,
                      count,
                      fs_input_read,
                      input,
                      deliver,
                      poll_others,
                      run,
                      input->method_of,
                      run->methods};
  FS_TRY(fs_batch_from_description(&input->problem, true, &run->job.whole));
  run->job.whole.method = *run->methods;
  if (input->columns[FS_INPUT_CORRECTION].present) FS_TRY(fs_find_scissors(run->engine, &run->job, input));
  int64_t wanted = run->config.of[FS_KEY_VALIDATE].integer;
  if (wanted == FS_VALIDATE_AUTO && run->config.of[FS_KEY_BACKEND].integer == FERMISOLVE_BACKEND_REFERENCE)
    wanted = 0;
  return fs_validator_plan(&run->validator, &run->job, wanted, total, before);
}

static int solve_share(run_state *run) {
  const fs_choices *choices = fs_engine_choices(run->engine);
  fs_rank_record *record = &run->own.record;
  int error = take_share(run);
  if (!error) error = fs_engine_run(run->engine, &run->job, &record->timing);
  if (!error)
    error = fs_validator_check(&run->validator, &run->job, fs_engine_pool(run->engine),
                               choices->options.threads, &run->own.validation);
  record->wall = fs_seconds() - run->started;
  snprintf(record->host, sizeof record->host, "%s", run->world->host);
  snprintf(record->device, sizeof record->device, "%s%s%s", choices->device,
           *choices->identity ? " GPU-" : "", choices->identity);
  return fs_gather_finish(&run->gather, error);
}

/* On rank 0. */
static int publish(run_state *run, fs_outcome *outcome) {
  for (int rank = 0; rank < run->world->size; rank++) {
    const fs_timing *timing = &run->accounts[rank].record.timing;
    int64_t items = outcome->timing.items + timing->items, bytes = outcome->timing.bytes + timing->bytes;
    if (timing->pipeline > outcome->timing.pipeline) outcome->timing = *timing;
    outcome->timing.items = items;
    outcome->timing.bytes = bytes;
    run->records[rank] = run->accounts[rank].record;
    fs_validation_merge(&outcome->validation, &run->accounts[rank].validation);
  }
  if (fs_report_check_input(&run->report)) return FS_INVALID;
  FS_TRY(fs_report_count_statuses(&run->report, outcome->statuses));
  FS_TRY(fs_report_publish(&run->report, run->records, run->world->size, &outcome->validation));
  if (!run->invocation->quiet) fs_print_summary(&run->report, outcome);
  fs_warnings_print(&run->config.warnings, "warning", stderr);
  int64_t refused = 0;
  for (int status = FERMISOLVE_STATUS_BAD_ELECTRONS; status < FS_STATUS_LIMIT; status++)
    refused += outcome->statuses[status];
  return refused ? fs_fail(FS_SOME_REFUSED, "%lld of %lld refused; /status in the report names each cause",
                           (long long)refused, (long long)fs_input_items(&run->input))
                 : 0;
}

static int run_phases(run_state *run, fs_outcome *outcome) {
  const fs_world *world = run->world;
  FS_TRY(fs_world_agree(world, prepare(run)));
  FS_TRY(fs_world_agree(world, check_same_job(run)));
  fs_world_gather(world, &(fs_placement){*world, *fs_engine_choices(run->engine)}, sizeof(fs_placement),
                  run->placements);
  FS_TRY(fs_world_agree(world, world->rank == 0 ? open_report(run) : 0));
  fs_world_broadcast(world, &run->job.range_count, sizeof run->job.range_count);
  if (!run->ranges) run->ranges = fs_allocate(run->job.range_count, sizeof *run->ranges);
  FS_TRY(fs_world_agree(world, run->ranges ? 0 : fs_out_of_memory("the unfinished work")));
  FS_TRY(solve_share(run));
  fs_world_gather(world, &run->own, sizeof run->own, run->accounts);
  return fs_world_agree(world, world->rank == 0 ? publish(run, outcome) : 0);
}

/* On rank 0: keeps what a later run can use. Results that failed validation are not that, nor are those of a
 * bad input or of one that changed. */
static int wind_up(run_state *run, int code) {
  fs_report *report = &run->report;
  char message[FS_MESSAGE_SIZE];
  snprintf(message, sizeof message, "%s", fermisolve_last_error());
  bool unfinished = report->draft.open && report->draft.present == report->draft.partial;
  if (unfinished && report->finished > report->resumed && fs_report_check_input(report)) {
    snprintf(message, sizeof message, "%s", fermisolve_last_error());
    code = FS_INVALID;
  }
  bool keep =
      code != FS_INVALID &&
      (code == FS_STOPPED || (code == FERMISOLVE_ERROR_ARGUMENT ? report->resumed : report->finished) > 0);
  int unsaved = keep && unfinished ? fs_report_checkpoint(report) : 0;
  fs_report_close(report, keep);
  if (code != FS_STOPPED) return fs_fail(code, "%s", message);
  if (unsaved) return unsaved;
  return fs_fail(code,
                 "stopped by a signal with %lld of %lld done; run again with run.resume=true to continue",
                 (long long)report->finished, (long long)fs_input_items(&run->input));
}

int fs_run(const fs_world *world, const fs_invocation *invocation, fs_outcome *outcome) {
  run_state run = {.world = world, .invocation = invocation, .started = fs_seconds(), .next_progress = 2};
  *outcome = (fs_outcome){0};
  int code = run_phases(&run, outcome);
  code = fs_world_agree(world, world->rank == 0 ? wind_up(&run, code) : 0);
  fs_engine_close(run.engine);
  fs_gather_free(&run.gather);
  for (int64_t i = 0; run.meshes && i < run.input.method_count; i++) fs_mesh_free(&run.meshes[i]);
  free(run.meshes);
  free(run.methods);
  fs_input_close(&run.input);
  fs_config_free(&run.config);
  free(run.validator.sample);
  free(run.ranges);
  free(run.placements);
  free(run.accounts);
  free(run.records);
  return code;
}
