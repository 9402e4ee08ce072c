/* The loops that take a portion through its tiles: those of its system, or those of its list. */
#pragma once

#include "cuda/slices.cuh"

/* Where a portion's tiles of the system, or of its sample, start. */
struct fs_tile_starts {
  int first, step;
  int length;     /* of the system or the sample */
  int last_whole; /* up to here a tile is whole, and is of doubles that lie side by side */
  __device__ bool has(int start) const { return unsigned(start) < unsigned(length); }
};

template <int depth, unsigned how, class Portion>
FS_INLINE fs_tile_starts fs_starts_of(const Portion &portion, const fs_system &system, int source) {
  const bool sampled = how & FS_MAY_SAMPLE && source >= FS_SAMPLE;
  const int length = sampled ? 1 << (source - FS_SAMPLE) : int(system.length);
  const int tile_size = depth * portion.lanes.size;
  fs_tile_starts starts;
  starts.length = length;
  starts.last_whole = system.single || sampled ? -1 : length - tile_size;
  starts.first = tile_size * portion.index;
  starts.step = tile_size * portion.count;
  if (how & FS_BACKWARD && starts.has(starts.first)) {
    starts.first += (length - 1 - starts.first) / starts.step * starts.step;
    starts.step = -starts.step;
  }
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

/* fs_compute_on_tiles calls body(tile) for all of the portion's levels. It is for a pass whose work
 * must overlap its reading.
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

/* A long system's workers are short of registers. So they first take the levels that are left over from whole
 * slices, and the main loop is then free of all checks. The last portions take those, having the fewest
 * slices. */
template <int depth, unsigned how, class Body>
FS_INLINE void fs_compute_on_tiles(const fs_portion<false> &portion, const fs_system &system,
                                   fs_defaults defaults, Body body) {
  const int length = int(system.length);
  const int end_of_whole = fs_slice_count(system) * FS_SLICE_LEVELS;
  const int first_left = end_of_whole + (portion.count - 1 - portion.index) * FS_WARP;
#pragma unroll 1
  for (int start = first_left; start < length; start += portion.count * FS_WARP) {
    fs_tile<1> tile;
    tile.first = start + portion.lanes.rank;
    fs_load_any_tile<how>(system, FS_EVERY_LEVEL, length, defaults, FS_WARP, tile);
    body(tile);
  }
  if (system.single)
    fs_stream_slices<depth, how, float>(portion, system, defaults, body);
  else
    fs_stream_slices<depth, how, double>(portion, system, defaults, body);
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
template <int depth, int direction>
FS_INLINE void fs_prefetch_levels(const double *levels, int kept, int first, int lane) {
  constexpr int per_line = FS_CACHE_LINE / sizeof(double);
  const int ahead = first - lane + direction * int(2048 / sizeof(double));
  if (unsigned(ahead) < unsigned(kept) && lane < depth * FS_WARP / per_line)
    fs_prefetch(levels + ahead + lane * per_line);
}

/* Calls body(tile) for each tile of the portion's kept levels. */
template <int depth, unsigned how = FS_PLAIN_READ, class Portion, class Body>
FS_INLINE void fs_for_kept_tiles(const Portion &portion, const fs_system &system, Body body) {
  static_assert(FS_LIST_DEPTH % depth == 0, "a list is padded to whole tiles");
  constexpr int direction = how & FS_BACKWARD ? -1 : 1;
  const fs_team &lanes = portion.lanes;
  const int tile_size = depth * lanes.size;
  const int first = how & FS_BACKWARD ? (portion.kept - 1) & -tile_size : 0;
#pragma unroll 1
  for (int start = first; how & FS_BACKWARD ? start >= 0 : start < portion.kept;
       start += direction * tile_size) {
    fs_tile<depth> tile;
    tile.first = start + lanes.rank;

    /* Or the compiler gives each address below registers of its own, which a worker lacks. */
    if (!Portion::is_short) asm volatile("" : "+r"(tile.first));
    if (fs_keeps_weights(!Portion::is_short, &system)) {
      FS_UNROLL
      for (int j = 0; j < depth; j++) {
        const double2 pair = portion.list[tile.first + j * lanes.size];
        tile.levels[j] = pair.x;
        tile.weights[j] = pair.y;
      }
    } else {
      const double *levels = (const double *)portion.list;
      fs_prefetch_levels<depth, direction>(levels, portion.kept, tile.first, lanes.rank);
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
