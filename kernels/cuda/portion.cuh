/* How a GPU reads levels. A *portion* is some lanes of one warp, with their part of a system's levels and
 * their own list of kept ones. A short system has one portion, and a long one has one for each warp that
 * works on it.
 *
 * The lanes read a *tile* at a time, in which each has `depth` levels. Light passes need deep tiles, to keep
 * many loads in flight. Heavy ones take shallow tiles, so as not to work on padding. */
#pragma once

#include "numerics/spectrum.h"

template <bool of_short_system> struct fs_portion {
  static constexpr bool is_short = of_short_system;
  fs_team lanes;
  int index, count; /* among the system's portions, which take its tiles in turn */
  double2 *list;    /* the kept levels with their weights, padded to whole tiles */
  int capacity, kept;
  unsigned *bins; /* the histogram, in shared memory */
  int bins_per_lane;
};

/* A list holds a whole number of tiles this deep. */
constexpr int FS_LIST_DEPTH = 4;

/* How a pass reads a system. */
enum : unsigned {
  FS_PLAIN_READ = 0,
  FS_MAY_SAMPLE = 1, /* its source may be a sample */
  FS_STREAMED = 2,   /* it sets the solver's speed, so whole tiles of doubles get loads without checks */
  FS_LAST_READ = 4,  /* the levels need not stay in the cache */
  FS_BACKWARD = 8,   /* so that the next pass starts on levels that are still in the cache */
  FS_UNWEIGHTED = 16 /* the system has no weights, and the pass ignores them */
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
FS_INLINE void fs_load_whole_tile(const fs_system &system, fs_defaults defaults, int lanes,
                                  fs_tile<depth> &tile) {
  const double *levels = (const double *)system.levels + tile.first;
  const double *weights = system.weights + tile.first;
  FS_UNROLL
  for (int j = 0; j < depth; j++)
    tile.levels[j] = how & FS_LAST_READ ? __ldcs(levels + j * lanes) : __ldg(levels + j * lanes);
  if (!(how & FS_UNWEIGHTED) && system.weights) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = __ldg(weights + j * lanes);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = defaults.weight;
  }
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
    if (how & FS_MAY_SAMPLE && source >= FS_SAMPLE)
      indices[j] = fs_sample_index(source, indices[j], int(system.length));
  }
  if (system.single) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.levels[j] = __ldg((const float *)system.levels + indices[j]);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.levels[j] = __ldg((const double *)system.levels + indices[j]);
  }
  if (!(how & FS_UNWEIGHTED) && system.weights) {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = __ldg(system.weights + indices[j]);
  } else {
    FS_UNROLL
    for (int j = 0; j < depth; j++) tile.weights[j] = defaults.weight;
  }
  FS_UNROLL
  for (int j = 0; j < depth; j++) {
    const bool is_padding = tile.first + j * lanes >= length;
    if (how & FS_UNWEIGHTED) tile.levels[j] = is_padding ? defaults.padding : tile.levels[j];
    tile.weights[j] = is_padding ? 0.0 : tile.weights[j];
  }
}

/* Calls body(tile) for each of the portion's tiles of the system or of its sample, with all lanes in step. */
template <int depth, unsigned how, class Portion, class Body>
FS_INLINE void fs_for_system_tiles(const Portion &portion, const fs_system &system, int source,
                                   fs_defaults defaults, Body body) {
  const bool sampled = how & FS_MAY_SAMPLE && source >= FS_SAMPLE;
  const int length = sampled ? 1 << (source - FS_SAMPLE) : int(system.length);
  const int tile_size = depth * portion.lanes.size;
  const int last_whole = system.single || sampled ? -1 : length - tile_size;
  int step = tile_size * portion.count;
  int start = tile_size * portion.index;
  if (how & FS_BACKWARD && start < length) {
    start += (length - 1 - start) / step * step;
    step = -step;
  }
#pragma unroll 1
  for (; unsigned(start) < unsigned(length); start += step) {
    fs_tile<depth> tile;
    tile.first = start + portion.lanes.rank;
    if (how & FS_STREAMED && start <= last_whole)
      fs_load_whole_tile<how>(system, defaults, portion.lanes.size, tile);
    else
      fs_load_any_tile<how>(system, source, length, defaults, portion.lanes.size, tile);
    body(tile);
  }
}

/* The same for its kept levels. */
template <int depth, class Portion, class Body>
FS_INLINE void fs_for_kept_tiles(const Portion &portion, Body body) {
  static_assert(FS_LIST_DEPTH % depth == 0, "a list is padded to whole tiles");
  const double2 *list = portion.list + portion.lanes.rank;
#pragma unroll 1
  for (int start = 0; start < portion.kept; start += depth * portion.lanes.size) {
    fs_tile<depth> tile;
    tile.first = start + portion.lanes.rank;
    FS_UNROLL
    for (int j = 0; j < depth; j++) {
      const double2 pair = list[start + j * portion.lanes.size];
      tile.levels[j] = pair.x;
      tile.weights[j] = pair.y;
    }
    body(tile);
  }
}

/* Turns add(level, weight) into a body for the loops above. */
template <class Add> struct fs_each_level {
  Add add;
  template <int depth> __device__ __forceinline__ void operator()(const fs_tile<depth> &tile) const {
    FS_UNROLL
    for (int j = 0; j < depth; j++) add(tile.levels[j], tile.weights[j]);
  }
};

template <class Add> FS_INLINE fs_each_level<Add> fs_for_each_level(Add add) {
  return {add};
}
