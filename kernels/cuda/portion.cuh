/* How a GPU reads levels. A *portion* is some lanes of one warp, with their part of a system's levels and
 * their own list of kept ones. A short system has one portion, and a long one has one for each warp that
 * works on it.
 *
 * The lanes read a *tile* at a time, in which each has `depth` levels. Light passes need deep tiles, to keep
 * many loads in flight. Heavy ones take shallow tiles, so as not to work on padding. */
#pragma once

#include "cuda/ring.cuh"
#include "cuda/teams.h"

template <bool of_short_system> struct fs_portion {
  static constexpr bool is_short = of_short_system;
  fs_team lanes;
  int index, count; /* among the system's portions, which take its tiles in turn */
  double2 *list;    /* the kept levels with their weights, padded to whole tiles; see fs_keeps_weights */
  int capacity, kept;
  unsigned *bins; /* the histogram, in shared memory */
  int bins_per_lane;

  /* Only for a long system; see slices.cuh. */
  fs_ring *ring;
  bool ring_has_first_slices;
  int cached_slices, pauses;
};

/* A list holds a whole number of tiles this deep. */
constexpr int FS_LIST_DEPTH = 4;

/* Asks the L2 cache for the line that holds that address. */
FS_INLINE void fs_prefetch(const void *address) {
  asm volatile("prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global(address)));
}

/* How a pass reads a system. */
enum : unsigned {
  FS_PLAIN_READ = 0,
  FS_MAY_SAMPLE = 1,  /* its source may be a sample */
  FS_STREAMED = 2,    /* it sets the solver's speed, so whole tiles get loads without checks */
  FS_LAST_READ = 4,   /* the levels need not stay in the cache */
  FS_BACKWARD = 8,    /* so that the next pass starts on levels that are still in the cache */
  FS_UNWEIGHTED = 16, /* the system has no weights, and the pass ignores them */
  FS_WEIGHTED = 32    /* the system surely has weights */
};

/* What a pass takes for the levels and weights that a system lacks. */
struct fs_defaults {
  double weight;  /* of each level of a system without weights */
  double padding; /* a level that adds nothing to an FS_UNWEIGHTED pass */
};

template <int depth> struct fs_tile {
  int first; /* the index of the lane's first level. Its next ones are as far apart as there are lanes */
  double levels[depth], weights[depth];
};

template <unsigned how, int depth>
FS_INLINE void fs_load_whole_weights(const fs_system &system, fs_defaults defaults, int lanes,
                                     fs_tile<depth> &tile) {
  const double *weights = system.weights + tile.first;
  if (how & FS_WEIGHTED || (!(how & FS_UNWEIGHTED) && system.weights)) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = __ldg(weights + j * lanes);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = defaults.weight;
  }
}

template <unsigned how, class Level> FS_INLINE double fs_load_level(const Level *level) {
  return how & FS_LAST_READ ? __ldcs(level) : __ldg(level);
}

/* Of a system of doubles. */
template <unsigned how, int depth>
FS_INLINE void fs_load_whole_tile(const fs_system &system, fs_defaults defaults, int lanes,
                                  fs_tile<depth> &tile) {
  const double *levels = (const double *)system.levels + tile.first;
  FS_UNROLL
  for (int j = 0; j < depth; j++) tile.levels[j] = fs_load_level<how>(levels + j * lanes);
  fs_load_whole_weights<how>(system, defaults, lanes, tile);
}

/* Of `length` levels or sampled ones. Each kind of load has its own loop, so that all are in flight at once.
 */
template <unsigned how, int depth>
FS_INLINE void fs_load_any_tile(const fs_system &system, int source, int length, fs_defaults defaults,
                                int lanes, fs_tile<depth> &tile) {
  int indices[depth];
  FS_UNROLL
  for (int j = 0; j < depth; j++) {
    indices[j] = min(tile.first + j * lanes, length - 1);
    if (how & FS_MAY_SAMPLE && source >= FS_SAMPLE) indices[j] = fs_sample_index(&system, indices[j]);
  }
  if (!(how & FS_UNWEIGHTED) && system.weights) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = __ldg(system.weights + indices[j]);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = defaults.weight;
  }
  if (system.single) {
    FS_UNROLL
    for (int j = 0; j < depth; j++)
      tile.levels[j] = fs_load_level<how>((const float *)system.levels + indices[j]);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++)
      tile.levels[j] = fs_load_level<how>((const double *)system.levels + indices[j]);
  }
  FS_UNROLL
  for (int j = 0; j < depth; j++) {
    const bool is_padding = tile.first + j * lanes >= length;
    if (how & FS_UNWEIGHTED) tile.levels[j] = is_padding ? defaults.padding : tile.levels[j];
    tile.weights[j] = is_padding ? 0.0 : tile.weights[j];
  }
}
