/* The loops that take a portion through its tiles: those of its system, or those of its list. */
#pragma once

#include "cuda/portion.cuh"

/* Where a portion's tiles of the system, or of its sample, start. */
struct fs_tile_starts {
  int first, step;
  int length;     /* of the system or the sample */
  int last_whole; /* up to here a tile is whole, and is of doubles that lie side by side */
  __device__ bool has(int start) const { return unsigned(start) < unsigned(length); }
};

/* Among that many levels. */
template <int depth, unsigned how, class Portion>
FS_INLINE fs_tile_starts fs_starts_among(const Portion &portion, int length) {
  const int tile_size = depth * portion.lanes.size;
  fs_tile_starts starts;
  starts.length = length;
  starts.last_whole = length - tile_size;
  starts.first = tile_size * portion.index;
  starts.step = tile_size * portion.count;
  if (how & FS_BACKWARD && starts.has(starts.first)) {
    starts.first += (length - 1 - starts.first) / starts.step * starts.step;
    starts.step = -starts.step;
  }
  return starts;
}

template <int depth, unsigned how, class Portion>
FS_INLINE fs_tile_starts fs_starts_of(const Portion &portion, const fs_system &system, int source) {
  const bool sampled = how & FS_MAY_SAMPLE && source >= FS_SAMPLE;
  fs_tile_starts starts =
      fs_starts_among<depth, how>(portion, sampled ? 1 << (source - FS_SAMPLE) : int(system.length));
  if (system.single || sampled) starts.last_whole = -1;
  return starts;
}

template <int depth, unsigned how, class Portion>
FS_INLINE void fs_load_tile(const Portion &portion, const fs_system &system, int source, fs_defaults defaults,
                            const fs_tile_starts &starts, int start, fs_tile<depth> &tile) {
  tile.first = start + portion.lanes.rank;
  if (how & FS_STREAMED && start <= starts.last_whole)
    fs_load_whole_tile<how>(system, defaults, portion.lanes.size, tile);
  else
    fs_load_any_tile<how>(system, source, starts.length, defaults, portion.lanes.size, tile);
}

/* fs_compute_on_tiles calls body(tile) for all of the portion's levels. It is for a pass whose arithmetic
 * takes as long as its reading, so that the two must overlap.
 *
 * A short system has the registers to load each tile a turn early. The first turn only loads, and the last
 * one only works. */
template <int depth, unsigned how, class Body>
FS_INLINE void fs_compute_on_tiles(const fs_portion<true> &portion, const fs_system &system,
                                   fs_defaults defaults, Body body) {
  const fs_tile_starts starts = fs_starts_of<depth, how>(portion, system, FS_EVERY_LEVEL);
  fs_tile<depth> tile = {};
  fs_tile<depth> next = {};
  bool has_tile = false;
#pragma unroll 1
  for (int start = starts.first;; start += starts.step) {
    const bool has_next = starts.has(start);
    if (has_next) fs_load_tile<depth, how>(portion, system, FS_EVERY_LEVEL, defaults, starts, start, next);
    if (has_tile) body(tile);
    if (!has_next) break;
    tile = next;
    has_tile = true;
  }
}

/* How many of each portion's levels the L2 cache can hold from one pass to the next, as measured on an H200.
 * If the cache were asked for all, those that it has no room for would push these out. */
constexpr int FS_CACHED_LEVELS = 3200;

/* The tiles of a long system that lie before `end`, all of which are whole. A last pass asks the cache for
 * each tile early, since it has no registers to spare for that. */
template <int depth, unsigned how, class Level, class Body>
FS_INLINE void fs_compute_on_whole_tiles(const fs_portion<false> &portion, const fs_system &system, int end,
                                         fs_defaults defaults, Body body) {
  constexpr int turns_early = depth == 1 ? 4 : 1;
  const int lane = portion.lanes.rank;
  const fs_tile_starts starts = fs_starts_among<depth, how>(portion, end);
  fs_tile<depth> tile;
#pragma unroll 1
  for (tile.first = starts.first + lane; starts.has(tile.first); tile.first += starts.step) {
    const int later = tile.first + turns_early * starts.step;
    if (how & FS_LAST_READ && starts.has(later))
      fs_prefetch((const Level *)system.levels + (later - lane) + lane * depth);
    if (how & FS_LAST_READ || tile.first >= FS_CACHED_LEVELS * portion.count)
      fs_load_whole_tile<how | FS_LAST_READ, Level>(system, defaults, FS_WARP, tile);
    else
      fs_load_whole_tile<how, Level>(system, defaults, FS_WARP, tile);
    body(tile);
  }
}

/* A long system's workers are short of registers. So they first take the levels that are left over from whole
 * tiles, and the main loop is then free of all checks. The last portions take those, having the fewest tiles.
 */
template <int depth, unsigned how, class Body>
FS_INLINE void fs_compute_on_tiles(const fs_portion<false> &portion, const fs_system &system,
                                   fs_defaults defaults, Body body) {
  const int length = int(system.length);
  const int end_of_whole = length - length % (depth * FS_WARP);
  const int first_left = end_of_whole + (portion.count - 1 - portion.index) * FS_WARP;
#pragma unroll 1
  for (int start = first_left; start < length; start += portion.count * FS_WARP) {
    fs_tile<1> tile;
    tile.first = start + portion.lanes.rank;
    fs_load_any_tile<how>(system, FS_EVERY_LEVEL, length, defaults, FS_WARP, tile);
    body(tile);
  }
  if (system.single)
    fs_compute_on_whole_tiles<depth, how, float>(portion, system, end_of_whole, defaults, body);
  else
    fs_compute_on_whole_tiles<depth, how, double>(portion, system, end_of_whole, defaults, body);
}

/* Calls body(tile) for each of the portion's tiles of the system or of its sample, with all lanes in step. */
template <int depth, unsigned how, class Portion, class Body>
FS_INLINE void fs_for_system_tiles(const Portion &portion, const fs_system &system, int source,
                                   fs_defaults defaults, Body body) {
  const fs_tile_starts starts = fs_starts_of<depth, how>(portion, system, source);
#pragma unroll 1
  for (int start = starts.first; starts.has(start); start += starts.step) {
    fs_tile<depth> tile;
    fs_load_tile<depth, how>(portion, system, source, defaults, starts, start, tile);
    body(tile);
  }
}

/* A list without weights is often too long to stay in the L2 cache. So each tile asks for the one that is
 * 2 KiB further on. */
template <int depth> FS_INLINE void fs_prefetch_levels(const double *levels, int kept, int start, int lane) {
  constexpr int per_line = FS_CACHE_LINE / sizeof(double);
  const int ahead = start + 2048 / sizeof(double);
  if (ahead < kept && lane < depth * FS_WARP / per_line) fs_prefetch(levels + ahead + lane * per_line);
}

/* Calls body(tile) for each tile of the portion's kept levels. */
template <int depth, class Portion, class Body>
FS_INLINE void fs_for_kept_tiles(const Portion &portion, const fs_system &system, Body body) {
  static_assert(FS_LIST_DEPTH % depth == 0, "a list is padded to whole tiles");
  const fs_team &lanes = portion.lanes;
#pragma unroll 1
  for (int start = 0; start < portion.kept; start += depth * lanes.size) {
    fs_tile<depth> tile;
    tile.first = start + lanes.rank;
    if (fs_keeps_weights(!Portion::is_short, &system)) {
      FS_UNROLL
      for (int j = 0; j < depth; j++) {
        const double2 pair = portion.list[tile.first + j * lanes.size];
        tile.levels[j] = pair.x;
        tile.weights[j] = pair.y;
      }
    } else {
      const double *levels = (const double *)portion.list;
      fs_prefetch_levels<depth>(levels, portion.kept, start, lanes.rank);
      FS_UNROLL
      for (int j = 0; j < depth; j++) {
        const int index = tile.first + j * lanes.size;
        tile.levels[j] = levels[index];
        tile.weights[j] = index < portion.kept ? system.weight : 0.0;
      }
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
