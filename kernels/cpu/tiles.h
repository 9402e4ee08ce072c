/* How a CPU reads levels: a *tile* at a time, which it sums in the lanes of a vector. */
#ifndef FS_CPU_TILES_H
#define FS_CPU_TILES_H

#include "numerics/spectrum.h"

enum { FS_TILE = 64 * FS_LANES, FS_MOST_SUMS = 32 };

/* Up to FS_TILE levels as doubles, with their weights. They are padded to whole vectors, so that every level
 * goes through the same instructions. */
typedef struct {
  const double *levels, *weights; /* the system's own arrays where those will do, and else the copies */
  int64_t first;                  /* the index of its first level */
  int count;
  _Alignas(64) double level_copy[FS_TILE];
  double weight_copy[FS_TILE];
} fs_tile;

typedef struct fs_run fs_run;

/* A *run* is a pass over the levels [first, end) of a system, or of its sample. */
struct fs_run {
  /* The pass. `add_tile` joins a tile's sums to the run's totals. */
  void (*add_tile)(const fs_run *run, const fs_tile *tile, double *totals);
  const void *arguments;
  int sums, minima;
  const fs_method *method;

  const fs_system *system;
  int source;
  int64_t first, end;
  double weight;  /* of each level of a system without weights */
  double padding; /* the level to pad with; its weight is 0 */

  double *kept_levels, *kept_weights; /* where a selection appends; else NULL */
  uint32_t *bins;                     /* of a histogram; else NULL */
  int bin_count;
};

static inline void fs_load_sample(fs_tile *tile, const fs_run *run) {
  const fs_system system = *run->system;
  const int run_length = 1 << fs_sample_run_bits((int)system.length);
  for (int start = 0; start < tile->count; start += run_length) {
    const int index = fs_sample_index(&system, (int)tile->first + start);
    for (int i = 0; i < run_length; i++) {
      tile->level_copy[start + i] = fs_level_at(&system, index + i);
      tile->weight_copy[start + i] = fs_weight_at(&system, index + i);
    }
  }
}

/* Kept levels are padded already. */
static inline void fs_load_in_order(fs_tile *tile, const fs_run *run) {
  const fs_system *system = run->system;
  const int count = tile->count;
  const bool needs_padding = count % FS_LANES && run->source != FS_KEPT_LEVELS;
  if (system->single) {
    const float *levels = (const float *)system->levels + tile->first;
    for (int i = 0; i < count; i++) tile->level_copy[i] = levels[i];
  } else if (needs_padding) {
    memcpy(tile->level_copy, (const double *)system->levels + tile->first, (size_t)count * sizeof(double));
  } else {
    tile->levels = (const double *)system->levels + tile->first;
  }

  if (!system->weights) {
    const bool still_there = tile->first != run->first;
    for (int i = 0; i < count && !still_there; i++) tile->weight_copy[i] = run->weight;
  } else if (needs_padding) {
    memcpy(tile->weight_copy, system->weights + tile->first, (size_t)count * sizeof(double));
  } else {
    tile->weights = system->weights + tile->first;
  }

  for (int i = count; needs_padding && i % FS_LANES; i++) {
    tile->level_copy[i] = run->padding;
    tile->weight_copy[i] = 0;
  }
}

/* Sets totals[run->sums], tile after tile. */
FS_INLINE void fs_sum_run(const fs_run *run, double *totals) {
  fs_tile tile;
  fs_start_sums(totals, run->sums, run->minima);
  for (tile.first = run->first; tile.first < run->end; tile.first += FS_TILE) {
    tile.count = (int)fs_smaller(FS_TILE, run->end - tile.first);
    tile.levels = tile.level_copy;
    tile.weights = tile.weight_copy;
    if (run->source >= FS_SAMPLE)
      fs_load_sample(&tile, run);
    else
      fs_load_in_order(&tile, run);
    run->add_tile(run, &tile, totals);
  }
}

/* Starts sums[count][FS_LANES]. */
FS_INLINE void fs_start_lanes(double *sums, int count, int minima) {
  FS_UNROLL
  for (int k = 0; k < count; k++)
    for (int lane = 0; lane < FS_LANES; lane++) sums[k * FS_LANES + lane] = k < minima ? FS_INFINITY : 0.0;
}

/* Joins those lanes pairwise, and then to the totals. */
FS_INLINE void fs_join_lanes(const double *sums, int count, int minima, double *totals) {
  _Static_assert(FS_LANES == 8, "there are three rounds");
  FS_UNROLL
  for (int k = 0; k < count; k++) {
    const double *lanes = &FS_SUM(k);
    double halves[4];
    for (int lane = 0; lane < 4; lane++)
      halves[lane] = fs_join_values(k, minima, lanes[lane], lanes[lane + 4]);
    const double even = fs_join_values(k, minima, halves[0], halves[2]);
    const double odd = fs_join_values(k, minima, halves[1], halves[3]);
    totals[k] = fs_join_values(k, minima, totals[k], fs_join_values(k, minima, even, odd));
  }
}

/* The sum of a vector of floats, pairwise. */
FS_INLINE float fs_sum_of_float_lanes(const float *lanes) {
  float quarters[4];
  for (int lane = 0; lane < 4; lane++)
    quarters[lane] = (lanes[lane] + lanes[lane + 8]) + (lanes[lane + 4] + lanes[lane + 12]);
  return (quarters[0] + quarters[2]) + (quarters[1] + quarters[3]);
}

/* Runs the next statement for each level of a tile, padding included, a vector at a time. It declares `lane`,
 * and `start` for the index of the vector's first level. */
#define FS_FOR_EACH_LANE(tile)                                                                               \
  for (int start = 0; start < (tile)->count; start += FS_LANES) FS_SIMD                                      \
  for (int lane = 0; lane < FS_LANES; lane++)

#endif
