/* The phases of a run. The ranks agree on a code after each, so that none waits for one that has given up. */
#include "app/commands.h"
#include "app/device.h"
#include "app/methods.h"
#include "app/scissor.h"
#include "app/terminal.h"
#include "app/validate.h"
#include "common.h"
#include "io/fingerprint.h"
#include "mpi/gather.h"

/* From this size of results, output.writers = auto lets every rank write. */
#define LARGE_REPORT (64 * FS_MIB)

typedef struct {
  fs_rank_record record;
  fs_validation validation;
  fs_tally tally;
} rank_account;

typedef struct {
  const fs_world *world;
  const fs_invocation *invocation;
  double started, next_checkpoint, next_progress;
  fs_config config;
  fs_input input;
  fs_device device;
  fs_range *ranges;
  fs_job job;
  fs_methods methods;
  fs_writer writer;
  fs_gather gather;
  fs_validator validator;
  rank_account own;
  /* Rank 0 only. */
  fs_report report;
  fs_placement *placements;
  rank_account *accounts;
  fs_rank_record *records;
} run_state;

static int write_bytes(void *state, const void *data, int64_t bytes, int64_t offset) {
  const fs_draft *draft = &((run_state *)state)->report.draft;
  return fs_write_at(draft->descriptor, data, bytes, offset, draft->path);
}

static void mark(void *state, fs_range items) {
  fs_report_mark(&((run_state *)state)->report, items);
}

static int tick(void *state) {
  run_state *run = state;
  double now = fs_seconds() - run->started;
  if (now >= run->next_progress && !run->invocation->quiet) {
    fs_print_progress(&run->report, run->gather.solved, now);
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
  return fs_writer_put(&run->writer, delivery->items, &delivery->results, delivery->levels,
                       delivery->occupations);
}

static int poll_others(void *state) {
  run_state *run = state;
  if (run->invocation->stop && *run->invocation->stop) return FS_STOPPED;
  FS_TRY(fs_validator_poll(&run->validator));
  FS_TRY(fs_writer_flush(&run->writer, fmin(0.25, run->gather.interval)));
  return fs_gather_poll(&run->gather);
}

static int prepare(run_state *run) {
  FS_TRY(fs_world_check_launcher(run->world));
  if (fs_is_lone_task(run->world))
    fs_warn(&run->config.warnings, NULL,
            "srun started several tasks and MPI did not join them, so each solves alone; to share one job, "
            "give srun the --mpi option of this build's MPI");
  FS_TRY(fs_config_load(&run->config, run->invocation->config_path, run->invocation->override_count,
                        run->invocation->overrides));
  fs_device_start(&run->device, run->world, &run->config);
  FS_TRY(fs_input_open(&run->input, &run->config));
  FS_TRY(fs_methods_prepare(&run->methods, &run->input));
  FS_TRY(fs_input_share(&run->input, run->device.options.threads + 1)); /* the validator reads too */
  run->next_checkpoint = run->config.of[FS_KEY_CHECKPOINT_INTERVAL].number;
  FS_TRY(fs_gather_init(&run->gather, run->world, (fs_outlet){run, write_bytes, mark, tick},
                        run->next_checkpoint / 2));
  FS_TRY(fs_writer_init(&run->writer, &run->input, (fs_sink){&run->gather, fs_gather_write, fs_gather_done}));
  if (run->world->rank > 0) return 0;
  size_t ranks = (size_t)run->world->size;
  run->placements = calloc(ranks, sizeof *run->placements);
  run->accounts = calloc(ranks, sizeof *run->accounts);
  run->records = calloc(ranks, sizeof *run->records);
  return run->placements && run->accounts && run->records ? 0 : fs_out_of_memory("the ranks' records");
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
  const char *output = run->config.of[FS_KEY_OUTPUT_FILE].text, *slash = output ? strrchr(output, '/') : NULL;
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
  FS_TRY(fs_report_open(&run->report, run->placements->choices.device));
  run->writer.places = run->report.places;
  if (!run->invocation->quiet) fs_print_banner(&run->report, run->placements, run->world->size);
  if (!run->invocation->quiet) fs_warnings_print(&run->config.notes, "note", stdout);
  fs_warnings_print(&run->config.warnings, "warning", stderr);
  return fs_report_unfinished(&run->report, &run->ranges, &run->job.range_count);
}

/* Collective. Each rank writes its own results if that is asked for or pays, and all find rank 0's token in
 * the file. */
static int choose_writers(run_state *run) {
  const fs_world *world = run->world;
  fs_report *report = &run->report;
  fs_token token;
  int64_t writers = run->config.of[FS_KEY_WRITERS].integer;
  if (world->size == 1) return 0;
  if (world->rank == 0 && writers == FS_WRITERS_AUTO && fs_report_bytes(report) < LARGE_REPORT)
    writers = FS_WRITERS_ROOT;
  fs_world_broadcast(world, &writers, sizeof writers);
  if (writers == FS_WRITERS_ROOT) return 0;
  FS_TRY(fs_world_agree(world, world->rank == 0 ? fs_report_leave_token(report, &token) : 0));
  fs_world_broadcast(world, &token, sizeof token);
  int error = fs_world_agree(world, fs_find_token(&token));
  if (!error) error = fs_world_agree(world, world->rank == 0 ? fs_draft_share(&report->draft) : 0);
  if (!error) error = fs_world_agree(world, fs_shared_open(token.path, &run->gather.file));
  if (error) fs_shared_close(&run->gather.file);
  report->shared = !error;
  return writers == FS_WRITERS_ALL ? error : 0;
}

static int take_share(run_state *run) {
  fs_input *input = &run->input;
  int64_t count = run->job.range_count, total = 0, before, points = input->problem.points;
  fs_world_broadcast(run->world, run->ranges, count * (int64_t)sizeof *run->ranges);
  for (int64_t r = 0; r < count; r++) total += run->ranges[r].count;
  FS_TRY(fs_whole_batch(&run->methods, input, &run->job.whole));
  FS_TRY(fs_take_share(run->world, &run->job.whole, &run->ranges, &count, &before));
  for (const fs_range *range = run->ranges; range < run->ranges + count; range++)
    for (int c = 0; c < FS_INPUT_COLUMNS; c++)
      FS_TRY(
          fs_input_load(input, c,
                        (fs_range){range->first / points, fs_divide_up(range->first + range->count, points) -
                                                              range->first / points}));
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
                      run->methods.each};
  FS_TRY(fs_whole_batch(&run->methods, input, &run->job.whole));
  if (input->columns[FS_INPUT_CORRECTION].present)
    FS_TRY(fs_find_scissors(run->device.engine, &run->job, input));
  int64_t wanted = run->config.of[FS_KEY_VALIDATE].integer;
  if (wanted == FS_VALIDATE_AUTO && run->config.of[FS_KEY_BACKEND].integer == FERMISOLVE_BACKEND_REFERENCE)
    wanted = 0;
  return fs_validator_start(&run->validator, &run->job, wanted, total, before);
}

/* What was solved before a fault is still written, and the fault stays the one reported. */
static int flush_results(run_state *run, int error) {
  char message[FS_MESSAGE_SIZE];
  snprintf(message, sizeof message, "%s", fermisolve_last_error());
  const int unwritten = fs_writer_flush(&run->writer, 0);
  return unwritten && (!error || error == FS_STOPPED) ? unwritten : fs_fail(error, "%s", message);
}

static int solve_share(run_state *run) {
  const fs_choices *choices = fs_engine_choices(run->device.engine);
  fs_rank_record *record = &run->own.record;
  int error = take_share(run);
  if (!error) error = fs_engine_run(run->device.engine, &run->job, &record->timing);
  error = flush_results(run, error);
  error = fs_validator_finish(&run->validator, error, fs_engine_pool(run->device.engine),
                              0.02 + (fs_seconds() - run->started) / 10, &run->own.validation);
  run->own.tally = run->writer.tally;
  record->wall = fs_seconds() - run->started;
  snprintf(record->host, sizeof record->host, "%s", run->world->host);
  snprintf(record->device, sizeof record->device, "%s%s%s", choices->device,
           *choices->identity ? " GPU-" : "", choices->identity);
  error = fs_gather_finish(&run->gather, error);
  record->sent = run->gather.sent;
  return error;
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
    fs_tally_merge(&run->report.tally, &run->accounts[rank].tally);
  }
  if (fs_report_check_input(&run->report)) return FS_INVALID;
  memcpy(outcome->statuses, run->report.tally.statuses, sizeof outcome->statuses);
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
  FS_TRY(fs_world_agree(world, world->rank == 0
                                   ? fs_report_begin(&run->report, &run->input, run->invocation->config_path)
                                   : 0));
  FS_TRY(fs_world_agree(world, fs_device_wait(&run->device, &run->config)));
  fs_world_gather(world, &(fs_placement){*world, *fs_engine_choices(run->device.engine)},
                  sizeof(fs_placement), run->placements);
  FS_TRY(fs_world_agree(world, world->rank == 0 ? open_report(run) : 0));
  FS_TRY(choose_writers(run));
  fs_world_broadcast(world, &run->writer.places, sizeof run->writer.places);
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
  fs_device_close(&run.device);
  fs_writer_free(&run.writer);
  fs_gather_free(&run.gather);
  fs_methods_free(&run.methods);
  fs_input_close(&run.input);
  fs_config_free(&run.config);

  free(run.ranges);
  free(run.placements);
  free(run.accounts);
  free(run.records);
  return code;
}
