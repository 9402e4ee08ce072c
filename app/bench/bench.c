/* The bench command: options, timing and the table. */
#include "app/bench/bench.h"
#include "app/commands.h"
#include "io/draft.h"
#include "io/text.h"
#include <errno.h>
#include <unistd.h>

static const char usage[] =
    "usage: fermisolve bench [OPTION...]\n"
    "Measures this machine's ceilings, then each workload beside them. Without a GPU it skips what needs "
    "one.\n\n"
    "  --csv FILE      where to write the table (bench.csv)\n"
    "  --only GROUPS   some of "
    "spectra,cpu,resident,grid,transfers,library,memory,streams,files,gzip,sweeps,growth,tetrahedra,\n"
    "                  hamiltonians\n"
    "  --size SIZE     of the streamed file (2GiB); it must fit in the page cache\n"
    "  --scratch DIR   for that file ($TMPDIR, or /tmp)\n"
    "  --repeats N     timed runs after the warm-up (5)\n"
    "  --threads N     (every core)\n"
    "  --steps N       of the library's loop (1024)\n"
    "  --quick         tiny sizes: shows that everything runs, and measures nothing of use\n";

#ifdef FS_BENCH_GPU
#define ON_GPU(group) group
#else
#define ON_GPU(group) NULL
#endif

static const struct {
  const char *name;
  int (*run)(fs_bench *);
  bool needs_gpu;
} groups[] = {{"spectra", ON_GPU(fs_bench_gpu_trajectories), true},
              {"cpu", fs_bench_cpu_trajectories, false},
              {"resident", ON_GPU(fs_bench_resident), true},
              {"grid", ON_GPU(fs_bench_grid), true},
              {"transfers", ON_GPU(fs_bench_transfers), true},
              {"library", ON_GPU(fs_bench_library), true},
              {"memory", fs_bench_host_ceilings, false},
              {"streams", fs_bench_streams, false},
              {"files", fs_bench_files, false},
              {"gzip", fs_bench_gzip, false},
              {"sweeps", fs_bench_sweeps, false},
              {"growth", fs_bench_growth, false},
              {"tetrahedra", fs_bench_meshes, false},
              {"hamiltonians", fs_bench_hamiltonians, false}};

static const char *group_name(int number) {
  return number < FS_COUNT_OF(groups) ? groups[number].name : NULL;
}

static const fs_row *find_row(const fs_bench *bench, const char *name) {
  for (int i = 0; name && i < bench->count; i++)
    if (strcmp(bench->rows[i].name, name) == 0) return &bench->rows[i];
  return NULL;
}

static void add_row(fs_bench *bench, fs_row row, const char *baseline) {
  const fs_row *base = find_row(bench, baseline);
  snprintf(row.baseline, sizeof row.baseline, "%s", base ? base->name : "");
  if (base)
    row.ratio = base->seconds / row.seconds *
                (row.solves > 0 && base->solves > 0 ? row.solves / base->solves : row.bytes / base->bytes);
  printf("%-46s %10.3f %5.1f%% %8.2f %10.4g", row.name, row.seconds * 1e3, row.spread * 100,
         row.bytes / row.seconds * 1e-9, row.solves / row.seconds);
  if (row.validation.checked)
    printf(" %8.1e", row.validation.mu);
  else
    printf(" %8s", "-");
  if (base) printf("  %.3f x %s", row.ratio, row.baseline);
  putchar('\n');
  fflush(stdout);
  if (bench->count < FS_MOST_ROWS) bench->rows[bench->count++] = row;
}

void fs_compare(fs_bench *bench, const char *name, const char *baseline) {
  const fs_row *row = find_row(bench, name);
  if (row && find_row(bench, baseline)) add_row(bench, *row, baseline);
}

void fs_summarise(const fs_bench *bench, const char *baseline) {
  double logarithms = 0;
  double least = FS_INFINITY;
  int count = 0;
  for (const fs_row *row = bench->rows; row < bench->rows + bench->count; row++) {
    if (strcmp(row->baseline, baseline) != 0) continue;
    logarithms += log(row->ratio);
    least = fmin(least, row->ratio);
    count++;
  }
  printf("  geometric mean %.3f x %s; least %.3f\n", exp(logarithms / count), baseline, least);
}

static int rising(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

int fs_measure(fs_bench *bench, const char *name, const char *baseline, double bytes, double solves,
               fs_trial trial, void *context) {
  fs_row row = {.bytes = bytes, .solves = solves};
  double seconds[FS_MOST_REPEATS];
  int64_t repeats = bench->repeats;
  int error = trial(context, seconds, &row.validation);
  for (int64_t i = 0; i < repeats && !error; i++) error = trial(context, &seconds[i], NULL);
  if (error) return fs_fail(error, "%s: %s", name, fermisolve_last_error());
  qsort(seconds, (size_t)repeats, sizeof *seconds, rising);
  row.seconds = (seconds[repeats / 2] + seconds[(repeats - 1) / 2]) / 2;
  row.spread = (seconds[repeats - 1] - seconds[0]) / row.seconds;
  snprintf(row.name, sizeof row.name, "%s", name);
  add_row(bench, row, baseline);
  return 0;
}

int fs_measure_ceiling(fs_bench *bench, const char *name, double bytes, fs_trial trial, void *context) {
  enum { REPEATS = 100 };
  double seconds[REPEATS];
  for (int i = 0; i < REPEATS; i++) FS_TRY(trial(context, &seconds[i], NULL));
  qsort(seconds, REPEATS, sizeof *seconds, rising);
  fs_row row = {.bytes = bytes, .seconds = seconds[0], .spread = seconds[REPEATS - 1] / seconds[0] - 1};
  snprintf(row.name, sizeof row.name, "%s", name);
  add_row(bench, row, NULL);
  return 0;
}

static int write_csv(const fs_bench *bench, const char *path) {
  FILE *out = fopen(path, "w");
  if (!out) return fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
  fputs("workload,seconds,spread,gb_per_second,solves_per_second,checked,mu_error,share_of_allowance,"
        "baseline,ratio\n",
        out);
  for (const fs_row *row = bench->rows; row < bench->rows + bench->count; row++) {
    fprintf(out, "\"%s\",%.6g,%.3g,%.6g,%.6g,%lld,%.3g,%.3g,\"%s\",", row->name, row->seconds, row->spread,
            row->bytes / row->seconds * 1e-9, row->solves / row->seconds, (long long)row->validation.checked,
            row->validation.mu, row->validation.share, row->baseline);
    if (*row->baseline) fprintf(out, "%.4g", row->ratio);
    fputc('\n', out);
  }
  return fclose(out) ? fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", path, strerror(errno)) : 0;
}

typedef struct {
  fs_bench bench;
  const char *csv, *scratch;
  unsigned chosen;
} settings;

static int choose_groups(const char *list, unsigned *chosen) {
  for (const char *at = list;; at++) {
    char name[32];
    int group = 0;
    int length = (int)strcspn(at, ",");
    snprintf(name, sizeof name, "%.*s", length, at);
    FS_TRY(fs_parse_name(name, group_name, &group));
    *chosen |= 1U << group;
    at += length;
    if (!*at) return 0;
  }
}

static int take(void *context, const char *name, const char *value) {
  settings *s = context;
  if (strcmp(name, "only") == 0) return choose_groups(value, &s->chosen);
  if (strcmp(name, "size") == 0) return fs_parse_size(value, &s->bench.stream_bytes);
  if (strcmp(name, "repeats") == 0) return fs_parse_integer(value, 1, FS_MOST_REPEATS, &s->bench.repeats);
  if (strcmp(name, "threads") == 0) return fs_parse_integer(value, 1, FS_MAX_THREADS, &s->bench.threads);
  if (strcmp(name, "steps") == 0) return fs_parse_integer(value, 1, 1000000, &s->bench.steps);
  if (strcmp(name, "csv") == 0) s->csv = value;
  if (strcmp(name, "scratch") == 0) s->scratch = value;
  if (strcmp(name, "quick") == 0)
    s->bench = (fs_bench){
        .quick = true, .repeats = 1, .threads = s->bench.threads, .steps = 2, .stream_bytes = 4 * FS_MIB};
  return 0;
}

static int run_groups(settings *s) {
  fs_bench *bench = &s->bench;
  fermisolve_context *context;
  FS_TRY(fermisolve_open(FERMISOLVE_BACKEND_AUTO, 0, 1, &context));
  const fermisolve_choices *choices = fermisolve_choices_of(context);
  bench->gpu = choices->options.backend == FERMISOLVE_BACKEND_GPU;
  printf("fermisolve %s on %s, %lld threads; median of %lld after a warm-up\n", FERMISOLVE_VERSION,
         choices->device, (long long)bench->threads, (long long)bench->repeats);
  if (!bench->gpu) printf("skipping the GPU's rows: %s\n", choices->reason);
  fermisolve_close(context);
  printf("%-46s %10s %6s %8s %10s %8s  %s\n", "workload", "ms", "spread", "GB/s", "solves/s", "mu error",
         "rate over the baseline's");
  for (int i = 0; i < FS_COUNT_OF(groups); i++)
    if ((!s->chosen || s->chosen >> i & 1) && groups[i].run && (bench->gpu || !groups[i].needs_gpu))
      FS_TRY(groups[i].run(bench));
  return write_csv(bench, s->csv);
}

int fs_bench_command(int argc, char **argv) {
  static const char *const options[] = {
      "csv=", "only=", "size=", "scratch=", "repeats=", "threads=", "steps=", "quick", NULL};
  settings s = {
      .bench = {.repeats = 5, .threads = fs_usable_cores(), .steps = 1024, .stream_bytes = 2048 * FS_MIB},
      .csv = "bench.csv",
      .scratch = getenv("TMPDIR")};
  fs_draft table = {0};
  char folder[PATH_MAX - 16];
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &s));
  if (optind < argc) return fs_refuse("bench takes no operand, and got \"%s\"", argv[optind]);
  FS_TRY(fs_draft_plan(&table, s.csv));
  snprintf(folder, sizeof folder, "%s/fermisolve-XXXXXX", s.scratch ? s.scratch : "/tmp");
  if (!mkdtemp(folder)) return fs_refuse("cannot make the scratch folder %s: %s", folder, strerror(errno));
  snprintf(s.bench.input, sizeof s.bench.input, "%s/input.h5", folder);
  snprintf(s.bench.output, sizeof s.bench.output, "%s/report.h5", folder);
  s.bench.pool = fs_pool_create((int)s.bench.threads);
  int error = run_groups(&s);
  fs_pool_destroy(s.bench.pool);
  unlink(s.bench.input);
  unlink(s.bench.output);
  rmdir(folder);
  return error;
}
