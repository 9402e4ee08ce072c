/* A list of levels on a CPU, and how its passes are run: on the calling thread, or for a very long system on
 * a pool. Either way the levels are summed in the same *segments* in the same order, so the number of threads
 * changes no bit. */
#ifndef FS_CPU_SPECTRUM_H
#define FS_CPU_SPECTRUM_H

#include "cpu/passes.h"

enum {
  FS_SEGMENT = 64 * FS_TILE,
  FS_SEGMENTS_AT_ONCE = 64,
  FS_LEAST_FOR_POOL = 1 << 20,
  FS_LONGEST_SHORT_SYSTEM = 4096,
  FS_MOST_BINS = 1024
};

/* It starts zeroed, but for the pool, and serves one system after another. */
typedef struct {
  fs_spectrum spectrum;
  fs_system kept;
  double *window; /* [2][room]: the kept levels and their weights */
  int64_t room;
  fs_pool *pool;
  double *spare; /* NULL, or [FS_SEGMENTS_AT_ONCE][2][FS_SEGMENT] for what the pool's threads keep */
} fs_cpu_spectrum;

/* Makes room to keep that many levels, and to pad them. What was kept is lost. */
static int fs_reserve_window(fs_cpu_spectrum *list, int64_t levels) {
  const int64_t room = (levels / FS_LANES + 1) * FS_LANES;
  if (room <= list->room) return 0;
  free(list->window);
  list->window = fs_allocate(2 * room, sizeof(double));
  list->room = list->window ? room : 0;
  return list->window ? 0 : fs_out_of_memory("the levels near mu");
}

/* Makes it the spectrum of another system. */
static int fs_set_cpu_system(fs_cpu_spectrum *list, const fs_method *method, fs_system system) {
  const int64_t length = system.length;
  const bool is_long = length > FS_LONGEST_SHORT_SYSTEM;
  const int64_t nested_terms = FS_TILE / FS_LANES + FS_SEGMENT / FS_TILE + length / FS_SEGMENT;
  list->spectrum = (fs_spectrum){.team = fs_team_of_one(),
                                 .method = method,
                                 .system = system,
                                 .is_long = is_long,
                                 .bins = (int)fs_smaller(FS_MOST_BINS, 48 + length / 8),
                                 .capacity = is_long ? (int)fs_window_capacity(length) : INT32_MAX,
                                 .terms_per_lane = (int)fs_smaller(nested_terms, length / FS_LANES)};

  /* Without spare memory, the calling thread does all the work. */
  if (list->pool && !list->spare && length >= FS_LEAST_FOR_POOL)
    list->spare = fs_allocate((int64_t)FS_SEGMENTS_AT_ONCE * 2 * FS_SEGMENT, sizeof(double));

  /* A selection notices an overflow only between segments. */
  return fs_reserve_window(list, fs_smaller(length, fs_window_capacity(length) + FS_SEGMENT));
}

static void fs_free_cpu_spectrum(fs_cpu_spectrum *list) {
  free(list->window);
  free(list->spare);
}

/* Makes the first `count` levels in the window the kept ones. */
static inline void fs_keep_levels(fs_cpu_spectrum *list, int64_t count) {
  double *levels = list->window;
  double *weights = list->window + list->room;
  list->kept = (fs_system){.levels = levels, .weights = weights, .weight = 1, .length = count};
  for (int64_t i = count; i % FS_LANES; i++) {
    // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a spectrum that keeps levels has a window
    levels[i] = 0;
    weights[i] = 0;
  }
}

/* Some neighbouring segments, which a pool may sum side by side. */
typedef struct {
  fs_run run; /* from the first of them on */
  double sums[FS_SEGMENTS_AT_ONCE][FS_MOST_SUMS];
} fs_segments;

static int fs_sum_segment(void *context, int64_t index) {
  fs_segments *segments = context;
  fs_run run = segments->run;
  run.first += index * FS_SEGMENT;
  run.end = fs_smaller(run.end, run.first + FS_SEGMENT);
  if (run.kept_levels) {
    run.kept_levels += index * 2 * FS_SEGMENT;
    run.kept_weights += index * 2 * FS_SEGMENT;
  }
  fs_sum_run(&run, segments->sums[index]);
  return 0;
}

/* Appends what the pool's segment number `index` kept to the `earlier` levels in the window. */
static void fs_collect_kept(const fs_cpu_spectrum *list, const fs_segments *segments, int64_t index,
                            int64_t earlier) {
  const double *levels = list->spare + index * 2 * FS_SEGMENT;
  const size_t bytes = (size_t)segments->sums[index][FS_SELECT_KEPT] * sizeof(double);
  memcpy(list->window + earlier, levels, bytes);
  memcpy(list->window + list->room + earlier, levels + FS_SEGMENT, bytes);
}

/* Sets the sums of a run that is longer than a segment. After an overflow, a selection goes on writing over
 * the window's last segment. */
static void fs_sum_in_segments(const fs_cpu_spectrum *list, const fs_run *run, double *sums) {
  const bool selects = run->kept_levels != NULL;
  const bool on_pool = list->spare && run->end >= FS_LEAST_FOR_POOL && !run->bins;
  const int64_t at_once = on_pool ? FS_SEGMENTS_AT_ONCE : 1;
  const int64_t capacity = list->spectrum.capacity;
  fs_segments segments;
  segments.run = *run;
  fs_start_sums(sums, run->sums, run->minima);
  for (int64_t first = 0; first < run->end; first += at_once * FS_SEGMENT) {
    segments.run.first = first;
    if (selects && on_pool) {
      segments.run.kept_levels = list->spare;
      segments.run.kept_weights = list->spare + FS_SEGMENT;
    } else if (selects) {
      segments.run.kept_levels = list->window + fs_smaller((int64_t)sums[FS_SELECT_KEPT], capacity);
      segments.run.kept_weights = segments.run.kept_levels + list->room;
    }
    const int64_t count = fs_smaller(at_once, fs_divide_up(run->end - first, FS_SEGMENT));
    fs_pool_run(list->pool, count, fs_sum_segment, &segments);
    for (int64_t s = 0; s < count; s++) {
      if (selects && on_pool && sums[FS_SELECT_KEPT] <= (double)capacity)
        fs_collect_kept(list, &segments, s, (int64_t)sums[FS_SELECT_KEPT]);
      for (int k = 0; k < run->sums; k++)
        sums[k] = fs_join_values(k, run->minima, sums[k], segments.sums[s][k]);
    }
  }
}

/* Completes a run that names its pass and its source, and runs it. */
static __attribute__((noinline)) void fs_run_on_cpu(fs_spectrum *spectrum, fs_run *run, double *sums) {
  const fs_cpu_spectrum *list = (const fs_cpu_spectrum *)spectrum;
  assert(run->sums <= FS_MOST_SUMS);
  fs_note_pass(spectrum, run->source, run->bins != NULL);
  run->method = spectrum->method;
  run->system = run->source == FS_KEPT_LEVELS ? &list->kept : &spectrum->system;
  run->first = 0;
  run->end = run->source >= FS_SAMPLE ? (int64_t)1 << (run->source - FS_SAMPLE) : run->system->length;
  if (run->end <= FS_SEGMENT)
    fs_sum_run(run, sums);
  else
    fs_sum_in_segments(list, run, sums);
}

/* A run of a pass that has no minima, and takes the weights as they are. */
FS_INLINE fs_run fs_run_of(const fs_spectrum *spectrum, int source,
                           void (*add_tile)(const fs_run *, const fs_tile *, double *), const void *arguments,
                           int sums) {
  return (fs_run){.add_tile = add_tile,
                  .arguments = arguments,
                  .sums = sums,
                  .source = source,
                  .weight = spectrum->system.weight};
}

FS_STEP void fs_run_range(fs_spectrum *spectrum, int source, const fs_range_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_range_of_tile, pass, FS_RANGE_SUMS);
  run.minima = FS_RANGE_MINIMA;
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_histogram(fs_spectrum *spectrum, int source, const fs_histogram_pass *pass,
                              double *bins_short) {
  uint32_t bins[FS_MOST_BINS];
  memset(bins, 0, (size_t)spectrum->bins * sizeof *bins);
  fs_run run = fs_run_of(spectrum, source, fs_histogram_of_tile, pass, 0);
  run.bins = bins;
  run.bin_count = spectrum->bins;
  fs_run_on_cpu(spectrum, &run, bins_short);

  uint32_t below = 0;
  int bin = 0;
  for (int upper = 0; upper < 2; upper++) {
    const uint32_t threshold = (uint32_t)fs_clamped_int(pass->thresholds[upper], INT32_MAX);
    for (; bin < spectrum->bins && below + bins[bin] < threshold; bin++) below += bins[bin];
    bins_short[upper] = bin;
  }
}

FS_STEP void fs_run_select(fs_spectrum *spectrum, int source, const fs_select_pass *pass, double *sums) {
  fs_cpu_spectrum *list = (fs_cpu_spectrum *)spectrum;
  fs_run run = fs_run_of(spectrum, source, fs_selection_of_tile, pass, FS_SELECT_SUMS);
  run.minima = FS_SELECT_MINIMA;
  run.kept_levels = list->window;
  run.kept_weights = list->window + list->room;
  fs_run_on_cpu(spectrum, &run, sums);
  if (sums[FS_SELECT_KEPT] > spectrum->capacity)
    sums[FS_SELECT_KEPT] = FS_INFINITY;
  else
    fs_keep_levels(list, (int64_t)sums[FS_SELECT_KEPT]);
}

FS_STEP void fs_run_survey(fs_spectrum *spectrum, const fs_survey_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, FS_EVERY_LEVEL, fs_survey_of_tile, pass, FS_SURVEY_SUMS);
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_count(fs_spectrum *spectrum, int source, const fs_count_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_count_of_tile, pass, FS_COUNT_SUMS);
  run.minima = FS_COUNT_MINIMA;
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_tails(fs_spectrum *spectrum, int source, const fs_tails_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_tails_of_tile, pass, FS_TAILS_SUMS);
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_observe(fs_spectrum *spectrum, int source, const fs_observe_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_observation_of_tile, pass, FS_OBSERVE_SUMS);
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_occupy(fs_spectrum *spectrum, const fs_occupy_pass *pass) {
  fs_run run = fs_run_of(spectrum, FS_EVERY_LEVEL, fs_occupations_of_tile, pass, 0);
  fs_run_on_cpu(spectrum, &run, NULL);
}

FS_STEP void fs_run_estimate(fs_spectrum *spectrum, int source, const fs_estimate_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_estimate_of_tile, pass, FS_ESTIMATE_SUMS);
  run.weight = 1;
  fs_run_on_cpu(spectrum, &run, sums);
}

FS_STEP void fs_run_expand(fs_spectrum *spectrum, int source, const fs_expand_pass *pass, double *sums) {
  fs_run run = fs_run_of(spectrum, source, fs_expansion_of_tile, pass, FS_EXPAND_SUMS);
  run.minima = FS_EXPAND_MINIMA;
  run.weight = 1;
  run.padding = pass->centre.anchor + pass->reach;
  fs_run_on_cpu(spectrum, &run, sums);
}

#endif
