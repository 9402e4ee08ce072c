/* Timing the program's own pipeline, from a file in the page cache to a report. */
#include "app/bench/bench.h"
#include "app/run.h"
#include <fcntl.h>
#include <unistd.h>

typedef struct {
  const fs_bench *bench;
  const char *settings; /* as for fs_measure_run */
  const char *whole;    /* NULL to time the pipeline; else all of the run is timed, with this run.validate */
  double writing[FS_MOST_REPEATS + 1]; /* each run's seconds in that stage */
  int runs, replayed;
  fermisolve_validation validation;
} file_run;

static int run_once(void *context, double *seconds, fermisolve_validation *check) {
  file_run *run = context;
  char input[PATH_MAX + 16];
  char output[PATH_MAX + 16];
  char words[3 * PATH_MAX];
  char *overrides[24] = {input, output};
  char *rest = words;
  int count = 2;
  snprintf(input, sizeof input, "input.file=%s", run->bench->input);
  snprintf(output, sizeof output, "output.file=%s", run->bench->output);
  const char *timed_validation = run->whole ? run->whole : "0";
  const char *separator = strchr(run->settings, '\n') ? "\n" : " ";
  snprintf(words, sizeof words, "run.validate=%s%s%s", check ? "2" : timed_validation, separator,
           run->settings);
  while (rest && count < FS_COUNT_OF(overrides)) overrides[count++] = strsep(&rest, separator);
  fs_world world = fs_world_alone();
  fs_outcome outcome;
  world.threads = (int)run->bench->threads;
  const double start = fs_seconds();
  const int error = fs_run(&world, &(fs_invocation){.override_count = count,
                                                    .overrides = overrides,
                                                    .manner = FS_RUN_QUIETLY,
                                                    .outcome = &outcome});
  *seconds = run->whole ? fs_seconds() - start : outcome.timing.pipeline;
  unlink(run->bench->output);
  run->writing[run->runs++] = outcome.timing.write;
  if (check) {
    *check = outcome.validation;
    run->validation = outcome.validation;
  }
  return error;
}

static int replay_writing(void *context, double *seconds, fermisolve_validation *check) {
  file_run *run = context;
  if (check) *check = run->validation;
  *seconds = run->writing[run->replayed++];
  return 0;
}

int fs_measure_run(fs_bench *bench, const char *name, const char *baseline, double bytes, double solves,
                   const char *settings) {
  return fs_measure(bench, name, baseline, bytes, solves, run_once,
                    &(file_run){.bench = bench, .settings = settings});
}

typedef struct {
  const fs_bench *bench;
  int64_t bytes;
} plain_write;

/* Writes a new file in large pieces, the way a report is written. */
static int write_alone(void *context, double *seconds, fermisolve_validation *check) {
  (void)check;
  const plain_write *w = context;
  const int64_t block = 8 * FS_MIB;
  char *data = malloc((size_t)block);
  if (!data) return fs_out_of_memory("a block");
  memset(data, 1, (size_t)block);
  const int descriptor = open(w->bench->output, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
  int error = descriptor < 0 ? fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s", w->bench->output) : 0;
  if (!error) (void)fallocate(descriptor, 0, 0, w->bytes);
  const double start = fs_seconds();
  for (int64_t done = 0; done < w->bytes && !error; done += block)
    error = fs_write_at(descriptor, data, fs_smaller(block, w->bytes - done), done, w->bench->output);
  *seconds = fs_seconds() - start;
  if (descriptor >= 0) close(descriptor);
  unlink(w->bench->output);
  free(data);
  return error;
}

/* The kernel's rate of writing varies from file to file, so the runs are also set beside their own writing.
 */
int fs_measure_writing(fs_bench *bench, const char *what, int64_t bytes, const char *settings) {
  char alone[80];
  char whole[80];
  char within[80];
  snprintf(alone, sizeof alone, "ceiling: writing the %s alone", what);
  snprintf(whole, sizeof whole, "file, %s written", what);
  snprintf(within, sizeof within, "writing the %s in those runs", what);
  file_run run = {.bench = bench, .settings = settings};
  FS_TRY(fs_measure(bench, alone, NULL, (double)bytes, 0, write_alone,
                    &(plain_write){.bench = bench, .bytes = bytes}));
  FS_TRY(fs_measure(bench, whole, alone, (double)bytes, 0, run_once, &run));
  return fs_measure(bench, within, alone, (double)bytes, 0, replay_writing, &run);
}

int fs_measure_validation(fs_bench *bench, const char *name, double bytes, const char *settings) {
  char without[80];
  char with[80];
  snprintf(without, sizeof without, "whole run, %s, validate 0", name);
  snprintf(with, sizeof with, "whole run, %s, validate auto", name);
  FS_TRY(fs_measure(bench, without, NULL, bytes, 0, run_once,
                    &(file_run){.bench = bench, .settings = settings, .whole = "0"}));
  return fs_measure(bench, with, without, bytes, 0, run_once,
                    &(file_run){.bench = bench, .settings = settings, .whole = "auto"});
}
