/* The phases of a run. The ranks agree on a code after each, so that none waits for one that has given up. */
#include "app/commands.h"
#include "app/device.h"
#include "app/shared_mesh.h"
#include "app/terminal.h"
#include "io/fingerprint.h"
#include "io/saved_bins.h"
#include "io/writer.h"
#include "mpi/gather.h"
#include "mpi/slice.h"
#include <unistd.h>

/* From this size of results, output.writers = auto lets every rank write. */
#define LARGE_REPORT (64 * FS_MIB)

/* What a rank tells rank 0 at the end. */
typedef struct {
  fs_rank_record record;
  fermisolve_validation validation;
  fs_tally tally;
} rank_account;

typedef struct {
  const fs_world *world;
  const fs_invocation *invocation;
  double started;
  double next_checkpoint, next_progress; /* in seconds since then */
  fs_config config;
  fs_input input;
  fs_device device;
  fermisolve_job *job;
  fs_range *unfinished; /* the items that all ranks together are to solve */
  int64_t unfinished_count;
  fs_slice slice;
  bool shares_meshes;
  fs_shared_mesh shared_mesh;
  fs_writer writer;
  fs_gather gather;
  fs_token token;
  int shared_file; /* the report's descriptor where every rank writes; else -1 */
  rank_account own;

  /* Rank 0 only. */
  fs_report report;
  fs_placement *placements;
  rank_account *accounts;
  fs_rank_record *records;
} run_state;

/* Collective: rank 0 takes the step, and all ranks get its code. */
static int on_rank_0(run_state *run, int (*step)(run_state *)) {
  return fs_world_agree(run->world, run->world->rank == 0 ? step(run) : 0);
}

/* Collective: every rank takes the step, and all get the worst code. */
static int on_all_ranks(run_state *run, int (*step)(run_state *)) {
  return fs_world_agree(run->world, step(run));
}

static int write_bytes(void *state, const void *data, int64_t bytes, int64_t offset) {
  const run_state *run = state;
  if (run->shared_file >= 0) return fs_write_shared(run->shared_file, data, bytes, offset, run->token.path);
  return fs_report_write(&run->report, data, bytes, offset);
}

static int sync_bytes(void *state) {
  const run_state *run = state;
  return fs_sync(run->shared_file, run->token.path);
}

static void mark_done(void *state, fs_range items) {
  run_state *run = state;
  fs_report_mark(&run->report, items);
}

static int tick(void *state) {
  run_state *run = state;
  const double now = fs_seconds() - run->started;
  const fs_manner manner = run->invocation->manner;
  if (now >= run->next_progress && manner != FS_RUN_QUIETLY) {
    fs_print_progress(manner == FS_RUN_ALOUD ? stdout : stderr, &run->report, run->gather.solved, now,
                      &run->shared_mesh);
    run->next_progress = now + fmin(60, fmax(2, now / 5));
  }
  if (now < run->next_checkpoint) return 0;
  FS_TRY(fs_report_checkpoint(&run->report));
  run->next_checkpoint = fs_seconds() - run->started + run->config.of[FS_KEY_CHECKPOINT_INTERVAL].number;
  return 0;
}

static int deliver(void *state, const fermisolve_delivery *delivery) {
  run_state *run = state;
  if (run->shares_meshes && run->world->rank > 0) return 0;
  return fs_writer_put(&run->writer, delivery);
}

static int poll_others(void *state) {
  run_state *run = state;
  if (run->invocation->stop && *run->invocation->stop) return FERMISOLVE_STOPPED;
  FS_TRY(fs_writer_flush(&run->writer, fmin(0.25, run->gather.interval)));
  return fs_gather_poll(&run->gather);
}

static int open_input(run_state *run) {
  const fs_invocation *invocation = run->invocation;
  FS_TRY(fs_world_check_launcher(run->world));
  if (fs_is_lone_task(run->world))
    fs_warn(&run->config.warnings, NULL,
            "srun started several tasks and MPI did not join them, so each solves alone; to share one job, "
            "give srun the --mpi option of this build's MPI");
  FS_TRY(fs_config_load(&run->config, invocation->config_path, invocation->override_count,
                        invocation->overrides));
  /* A GPU takes long to start, so a config's does that while the input is opened. */
  const bool size_decides = invocation->manner == FS_RUN_IN_ONE_STEP && !run->config.of[FS_KEY_BACKEND].given;
  if (!size_decides) fs_device_start(&run->device, run->world, &run->config);
  FS_TRY(fs_input_open(&run->input, &run->config));
  if (size_decides && fs_is_small_job(&run->input))
    FS_TRY(fs_config_set(&run->config, FS_KEY_BACKEND, "cpu"));
  if (size_decides) fs_device_start(&run->device, run->world, &run->config);
  run->input.problem.poll = poll_others;
  run->input.problem.poll_state = run;
  FS_TRY(fs_input_create_job(&run->input, &run->job));
  return fs_input_share(&run->input, run->device.options.threads + 1); /* validation reads too */
}

static int prepare_output(run_state *run) {
  const fs_outlet outlet = {
      .target = run, .write = write_bytes, .sync = sync_bytes, .mark = mark_done, .tick = tick};
  const fs_sink sink = {.target = &run->gather, .write = fs_gather_write, .done = fs_gather_done};
  run->next_checkpoint = run->config.of[FS_KEY_CHECKPOINT_INTERVAL].number;
  FS_TRY(fs_gather_init(&run->gather, run->world, outlet, run->next_checkpoint / 2));
  FS_TRY(fs_writer_init(&run->writer, &run->input, sink));
  if (run->world->rank > 0) return 0;
  const size_t ranks = (size_t)run->world->size;
  run->placements = calloc(ranks, sizeof *run->placements);
  run->accounts = calloc(ranks, sizeof *run->accounts);
  run->records = calloc(ranks, sizeof *run->records);
  return run->placements && run->accounts && run->records ? 0 : fs_out_of_memory("the ranks' records");
}

/* Ranks may read their own copies of the files, from other folders. The backend is compared later, once each
 * rank's automatic choice is known. */
static void describe_job(run_state *run, char *text, size_t size) {
  fs_setting *backend = &run->config.of[FS_KEY_BACKEND];
  const int64_t asked = backend->integer;
  backend->integer = FERMISOLVE_BACKEND_AUTO;
  char *fingerprint = fs_fingerprint(&run->input, NULL);
  backend->integer = asked;
  const char *output = run->config.of[FS_KEY_OUTPUT_FILE].text;
  const char *slash = strrchr(output, '/');
  snprintf(text, size, "%soutput.file: %s\n", fingerprint ? fingerprint : "", slash ? slash + 1 : output);
  free(fingerprint);
}

/* Collective. */
static int check_same_job(run_state *run) {
  if (run->world->size == 1) return 0;
  char own[1 << 14] = "";
  char of_rank_0[sizeof own];
  describe_job(run, own, sizeof own);
  memcpy(of_rank_0, own, sizeof own);
  fs_world_broadcast(run->world, of_rank_0, sizeof of_rank_0);
  if (fs_compare_fingerprints(own, of_rank_0, "is", "here, and on rank 0") == 0) return 0;
  return fs_refuse("%s; start all ranks with the same config and input", fermisolve_last_error());
}

static int begin_report(run_state *run) {
  return fs_report_begin(&run->report, &run->input);
}

static int wait_for_device(run_state *run) {
  return fs_device_wait(&run->device, &run->config);
}

static int check_same_backend(const run_state *run) {
  const int backend = run->placements[0].choices.options.backend;
  for (int rank = 1; rank < run->world->size; rank++) {
    const fs_placement *other = &run->placements[rank];
    if (other->choices.options.backend == backend) continue;
    return fs_fail(FERMISOLVE_ERROR_DEVICE,
                   "rank 0 uses the %s backend and rank %d on %s the %s one; give every rank a GPU, or set "
                   "run.backend = cpu",
                   fermisolve_backend_name(backend), rank, other->world.host,
                   fermisolve_backend_name(other->choices.options.backend));
  }
  return 0;
}

static int open_report(run_state *run) {
  FS_TRY(check_same_backend(run));
  FS_TRY(fs_report_open(&run->report, run->placements[0].choices.device));
  run->writer.places = run->report.places;
  const fs_manner manner = run->invocation->manner;
  if (manner == FS_RUN_ALOUD) fs_print_banner(&run->report, run->placements, run->world->size);
  if (manner != FS_RUN_QUIETLY)
    fs_warnings_print(&run->config.notes, "note", manner == FS_RUN_ALOUD ? stdout : stderr);
  fs_warnings_print(&run->config.warnings, "warning", stderr);
  return fs_report_unfinished(&run->report, &run->unfinished, &run->unfinished_count);
}

static int leave_token(run_state *run) {
  return fs_report_leave_token(&run->report, &run->token);
}

static int open_shared_file(run_state *run) {
  return fs_open_by_token(&run->token, &run->shared_file);
}

static int share_report(run_state *run) {
  return fs_draft_share(&run->report.draft);
}

static void close_shared_file(run_state *run) {
  if (run->shared_file >= 0) close(run->shared_file);
  run->shared_file = -1;
}

/* Collective. Each rank writes its own results if that is asked for or pays, and all find rank 0's token in
 * the file. */
static int choose_writers(run_state *run) {
  const fs_world *world = run->world;
  if (world->size == 1) return 0;
  int64_t writers = run->config.of[FS_KEY_WRITERS].integer;
  if (world->rank == 0 && writers == FS_WRITERS_AUTO && fs_report_bytes(&run->report) < LARGE_REPORT)
    writers = FS_WRITERS_ROOT;
  fs_world_broadcast(world, &writers, sizeof writers);
  if (writers == FS_WRITERS_ROOT) return 0;

  FS_TRY(on_rank_0(run, leave_token));
  fs_world_broadcast(world, &run->token, sizeof run->token);
  int error = on_all_ranks(run, open_shared_file);
  if (!error) error = on_rank_0(run, share_report);
  if (error) close_shared_file(run);
  run->report.shared = !error;
  run->gather.writes_own = !error;
  return writers == FS_WRITERS_ALL ? error : 0;
}

/* Collective: every rank learns where results go, and which are still to be found. */
static int spread_plan(run_state *run) {
  const fs_world *world = run->world;
  fs_world_broadcast(world, &run->writer.places, sizeof run->writer.places);
  fs_world_broadcast(world, &run->unfinished_count, sizeof run->unfinished_count);
  if (!run->unfinished) run->unfinished = fs_allocate(run->unfinished_count, sizeof(fs_range));
  FS_TRY(fs_world_agree(world, run->unfinished ? 0 : fs_out_of_memory("the unfinished work")));
  fs_world_broadcast(world, run->unfinished, run->unfinished_count * (int64_t)sizeof(fs_range));
  return 0;
}

static int load_slice(run_state *run) {
  const int64_t points = run->input.problem.points;
  const int backend = fermisolve_backend_of(run->device.context);
  const fs_world alone = fs_world_alone();
  run->shares_meshes = fs_shares_meshes(&run->input, run->world->size, backend);
  FS_TRY(fs_take_slice(run->shares_meshes ? &alone : run->world, &run->input.problem, run->unfinished,
                       run->unfinished_count, &run->slice));
  for (int64_t r = 0; r < run->slice.range_count; r++) {
    const fs_range items = run->slice.ranges[r];
    const int64_t first = items.first / points;
    const int64_t end = fs_divide_up(items.first + items.count, points);
    FS_TRY(fs_input_load(&run->input, (fs_range){.first = first, .count = end - first}));
  }
  return 0;
}

static int solve_slice(run_state *run) {
  const fs_setting *of = run->config.of;
  fermisolve_run asked = {.columns = run->writer.column_names,
                          .column_count = run->writer.column_count,
                          .occupations = of[FS_KEY_OCCUPATIONS].integer,
                          .deliver = deliver,
                          .state = run,
                          .ranges = run->slice.ranges,
                          .range_count = run->slice.range_count,
                          .validate = of[FS_KEY_VALIDATE].integer,
                          .shared_items = run->slice.items_of_all,
                          .items_before = run->slice.items_before};
  if (asked.validate == FERMISOLVE_VALIDATE_AUTO &&
      of[FS_KEY_BACKEND].integer == FERMISOLVE_BACKEND_REFERENCE)
    asked.validate = 0;
  run->shared_mesh = (fs_shared_mesh){.world = run->world, .report = &run->report};
  const fermisolve_mesh_sharing sharing =
      fs_sharing_of(&run->shared_mesh, of[FS_KEY_CHECKPOINT_INTERVAL].number);
  const bool only_helps = run->shares_meshes && run->world->rank > 0;
  if (run->shares_meshes) asked.sharing = &sharing;
  if (only_helps) asked.validate = 0;
  fermisolve_timing *timing = &run->own.record.timing;
  const int error = fermisolve_job_run(run->job, run->device.context, &asked, timing, &run->own.validation);
  if (only_helps) timing->items = 0;
  return error;
}

/* Collective. What was solved before a fault is still written, and the fault stays the one reported. */
static int solve_and_gather(run_state *run) {
  const fermisolve_choices *choices = fermisolve_choices_of(run->device.context);
  fs_rank_record *record = &run->own.record;
  fs_kept_error first = {0};
  fs_keep_error(&first, solve_slice(run));
  fs_keep_error(&first, fs_writer_flush(&run->writer, 0));
  run->own.tally = run->writer.tally;
  record->wall = fs_seconds() - run->started;
  snprintf(record->host, sizeof record->host, "%s", run->world->host);
  snprintf(record->device, sizeof record->device, "%s%s%s", choices->device,
           *choices->identity ? " GPU-" : "", choices->identity);
  const int error = fs_gather_finish(&run->gather, fs_kept_code(&first));
  record->sent = run->gather.sent + run->shared_mesh.sent;
  close_shared_file(run);
  FS_TRY(error);
  fs_world_gather(run->world, &run->own, sizeof run->own, run->accounts);
  return 0;
}

static void add_account(fs_outcome *outcome, const rank_account *account) {
  const fermisolve_timing *timing = &account->record.timing;
  const int64_t items = outcome->timing.items + timing->items;
  const int64_t bytes = outcome->timing.bytes + timing->bytes;
  if (timing->pipeline > outcome->timing.pipeline) outcome->timing = *timing;
  outcome->timing.items = items;
  outcome->timing.bytes = bytes;
  fermisolve_merge_validations(&outcome->validation, &account->validation);
}

static int publish(run_state *run) {
  fs_report *report = &run->report;
  fs_outcome *outcome = run->invocation->outcome;
  for (int rank = 0; rank < run->world->size; rank++) {
    add_account(outcome, &run->accounts[rank]);
    fs_tally_merge(&report->tally, &run->accounts[rank].tally);
    run->records[rank] = run->accounts[rank].record;
  }
  if (fs_report_check_input(report)) return FERMISOLVE_ERROR_VALIDATION;
  FS_TRY(fs_report_publish(report, run->records, run->world->size, &outcome->validation));
  fs_discard_bins(report);
  if (run->invocation->manner == FS_RUN_ALOUD) fs_print_summary(report, outcome);
  fs_warnings_print(&run->config.warnings, "warning", stderr);
  const int64_t refused = fs_tally_refused(&report->tally);
  if (!refused) return 0;
  return fs_fail(FS_SOME_REFUSED, "%lld of %lld refused; the status of each names its cause",
                 (long long)refused, (long long)fs_input_items(&run->input));
}

static int run_phases(run_state *run) {
  FS_TRY(on_all_ranks(run, open_input));
  FS_TRY(on_all_ranks(run, prepare_output));
  FS_TRY(on_all_ranks(run, check_same_job));
  FS_TRY(on_rank_0(run, begin_report));
  FS_TRY(on_all_ranks(run, wait_for_device));
  const fs_placement placement = {.world = *run->world,
                                  .choices = *fermisolve_choices_of(run->device.context)};
  fs_world_gather(run->world, &placement, sizeof placement, run->placements);
  FS_TRY(on_rank_0(run, open_report));
  FS_TRY(choose_writers(run));
  FS_TRY(spread_plan(run));
  FS_TRY(on_all_ranks(run, load_slice));
  FS_TRY(solve_and_gather(run));
  return on_rank_0(run, publish);
}

/* Whether a later run can use the partial report. It cannot use results that failed validation, nor those of
 * a bad input. */
static bool is_worth_keeping(const fs_report *report, int code) {
  switch (code) {
  case FERMISOLVE_ERROR_VALIDATION: return false;
  case FERMISOLVE_STOPPED: return true;
  case FERMISOLVE_ERROR_ARGUMENT: return report->resumed > 0;
  default: return report->finished > 0;
  }
}

/* On rank 0: closes the report, and returns how the run ended. */
static int wind_up(run_state *run, int code) {
  fs_report *report = &run->report;
  const bool unfinished = report->draft.open && report->draft.present == report->draft.partial;
  if (unfinished && report->finished > report->resumed && fs_report_check_input(report))
    code = FERMISOLVE_ERROR_VALIDATION;
  fs_kept_error ending = {0};
  fs_keep_error(&ending, code);
  const bool can_resume = run->invocation->manner != FS_RUN_IN_ONE_STEP;
  const bool keep = can_resume && is_worth_keeping(report, code);
  if ((code == FERMISOLVE_ERROR_VALIDATION || !can_resume) && report->fingerprint) fs_discard_bins(report);
  if (keep && unfinished) fs_keep_error(&ending, fs_report_checkpoint(report));
  fs_report_close(report, keep);
  if (ending.code != FERMISOLVE_STOPPED) return fs_kept_code(&ending);
  if (!can_resume) return fs_fail(FERMISOLVE_STOPPED, "stopped by a signal");
  return fs_fail(FERMISOLVE_STOPPED,
                 "stopped by a signal with %lld of %lld done; run again with run.resume=true to continue",
                 (long long)report->finished, (long long)fs_input_items(&run->input));
}

int fs_run(const fs_world *world, const fs_invocation *invocation) {
  run_state run = {.world = world,
                   .invocation = invocation,
                   .started = fs_seconds(),
                   .next_progress = 2,
                   .shared_file = -1};
  *invocation->outcome = (fs_outcome){0};
  int code = run_phases(&run);
  code = fs_world_agree(world, world->rank == 0 ? wind_up(&run, code) : 0);
  close_shared_file(&run);
  fs_device_close(&run.device);
  fs_writer_free(&run.writer);
  fs_gather_free(&run.gather);
  fermisolve_job_destroy(run.job);
  fs_input_close(&run.input);
  fs_config_free(&run.config);
  free(run.unfinished);
  free(run.slice.ranges);
  free(run.placements);
  free(run.accounts);
  free(run.records);
  return code;
}
