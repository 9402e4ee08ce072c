/* The CPU's team: one thread, or a pool for a very long system. Either way the levels are summed in the same
 * segments in the same order, so the number of threads changes no bit. */
#ifndef FS_CPU_TEAM_H
#define FS_CPU_TEAM_H

#include "common.h"
#include "cpu/passes.h"

enum { FS_SEGMENT = 64 * FS_TILE, FS_SEGMENTS_AT_ONCE = 64, FS_SHARED_FROM = 1 << 20 };

typedef struct {
  fs_system system, kept;
  int passes;
  double *window; /* [2][room]: the kept levels and their weights */
  int64_t room;
  double *spare; /* NULL, or [FS_SEGMENTS_AT_ONCE][2][FS_SEGMENT] for what the pool's threads keep */
  fs_pool *pool;
} fs_team;

/* A selection stops keeping levels only between segments, and pads the last vector. */
static inline int64_t fs_window_room(int64_t length) {
  return (fs_smaller(length, fs_window_capacity(length) + FS_SEGMENT) / FS_LANES + 1) * FS_LANES;
}

static inline bool fs_team_samples(const fs_team *team) {
  return team->system.length > 4096;
}

static inline int fs_team_bins(const fs_team *team) {
  return (int)fs_smaller(FS_MOST_BINS, 48 + team->system.length / 8);
}

static inline double fs_terms_per_lane(const fs_team *team) {
  int64_t terms = FS_TILE / FS_LANES + FS_SEGMENT / FS_TILE + team->system.length / FS_SEGMENT;
  return (double)fs_smaller(terms, team->system.length / FS_LANES);
}

static inline bool fs_team_writes(const fs_team *team) {
  return (void)team, true;
}

typedef struct {
  fs_pass pass;
  fs_family family;
  fs_run run; /* of the first segment on */
  double sums[FS_SEGMENTS_AT_ONCE][FS_MAX_SUMS];
} fs_segment_loop;

static int fs_run_segment(void *context, int64_t index) {
  fs_segment_loop *loop = context;
  fs_run run = loop->run;
  run.first += index * FS_SEGMENT;
  run.end = fs_smaller(run.end, run.first + FS_SEGMENT);
  if (index && loop->pass == FS_PASS_SELECT) {
    run.kept_levels += index * 2 * FS_SEGMENT;
    run.kept_weights += index * 2 * FS_SEGMENT;
  }
  fs_pass_over(loop->pass, loop->family, &run, loop->sums[index]);
  return 0;
}

/* Adds the segments after the first to its sums. What they keep goes after what it kept. */
static void fs_add_segments(const fs_team *team, fs_pass pass, fs_family family, const fs_run *run,
                            int64_t end, double *sums) {
  fs_segment_loop loop = {pass, family, *run, {{0}}};
  const bool shared = team->spare && end >= FS_SHARED_FROM && pass != FS_PASS_HISTOGRAM;
  const int64_t at_once = shared ? FS_SEGMENTS_AT_ONCE : 1,
                capacity = fs_window_capacity(team->system.length);
  loop.run.end = end;
  for (loop.run.first = FS_SEGMENT; loop.run.first < end; loop.run.first += at_once * FS_SEGMENT) {
    int64_t count = fs_smaller(at_once, fs_divide_up(end - loop.run.first, FS_SEGMENT));
    int64_t kept = pass == FS_PASS_SELECT ? fs_smaller((int64_t)sums[FS_SELECT_KEPT], capacity) : 0;
    loop.run.kept_levels = shared ? team->spare : team->window + kept;
    loop.run.kept_weights = loop.run.kept_levels + (shared ? FS_SEGMENT : team->room);
    fs_pool_run(team->pool, count, fs_run_segment, &loop);
    for (int64_t s = 0; s < count && pass != FS_PASS_HISTOGRAM; s++) {
      for (int half = 0;
           shared && pass == FS_PASS_SELECT && sums[FS_SELECT_KEPT] <= (double)capacity && half < 2; half++)
        memcpy(team->window + half * team->room + (int64_t)sums[FS_SELECT_KEPT],
               team->spare + (2 * s + half) * FS_SEGMENT,
               (size_t)loop.sums[s][FS_SELECT_KEPT] * sizeof(double));
      for (int k = 0; k < fs_pass_sums(pass); k++) sums[k] = fs_join(pass, k, sums[k], loop.sums[s][k]);
    }
  }
}

/* Makes the first `count` levels of the window the kept ones. */
static inline void fs_keep_levels(fs_team *team, int64_t count) {
  team->kept = (fs_system){team->window, team->window + team->room, NULL, 1, count, false};
  // NOLINTNEXTLINE(clang-analyzer-core.NullDereference): a team that keeps levels has a window
  for (int64_t i = count; i % FS_LANES; i++) team->window[i] = team->window[team->room + i] = 0;
}

static inline void fs_find_thresholds(const fs_request *request, const uint32_t *bins, int count,
                                      double *passed) {
  uint32_t below = 0;
  for (int end = 0, bin = 0; end < FS_HISTOGRAM_SUMS; end++) {
    uint32_t threshold = (uint32_t)fs_clamped_int(request->thresholds[end], INT32_MAX);
    for (; bin < count && below + bins[bin] < threshold; bin++) below += bins[bin];
    passed[end] = bin;
  }
}

FS_INLINE void fs_run_pass(fs_team *team, const fs_method *method, fs_pass pass, fs_family family,
                           const fs_request *request, double *sums) {
  const bool kept = request->source == FS_KEPT_LEVELS;
  const fs_system *from = kept ? &team->kept : &team->system;
  const int64_t end =
      request->source >= FS_SAMPLE ? (int64_t)1 << (request->source - FS_SAMPLE) : from->length;
  uint32_t bins[FS_MOST_BINS];
  fs_run run = {
      method, request, from, kept, 0, fs_smaller(end, FS_SEGMENT), team->window, team->window + team->room,
      NULL,   0};
  if (pass == FS_PASS_HISTOGRAM)
    run.bins = memset(bins, 0, (size_t)(run.bin_count = fs_team_bins(team)) * sizeof *bins);
  team->passes += request->source == FS_EVERY_LEVEL;
  fs_pass_over(pass, family, &run, sums);
  if (end > FS_SEGMENT) fs_add_segments(team, pass, family, &run, end, sums);
  if (pass == FS_PASS_HISTOGRAM) fs_find_thresholds(request, bins, run.bin_count, sums);
  if (pass != FS_PASS_SELECT) return;
  if (fs_team_samples(team) && sums[FS_SELECT_KEPT] > (double)fs_window_capacity(team->system.length))
    sums[FS_SELECT_KEPT] = FS_INFINITY;
  else
    fs_keep_levels(team, (int64_t)sums[FS_SELECT_KEPT]);
}

#define FS_RUN_PASS fs_run_pass

#endif
