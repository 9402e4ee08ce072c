/* How a long system's worker streams its levels through its ring.
 *
 * The system is cut into *slices* that each fit a slot, and its portions take those in turn. A portion's
 * slice number s always goes to slot s % FS_RING_SLOTS. So a backward pass leaves the first slices in the
 * ring for the next pass, and those after them in the L2 cache. */
#pragma once

#include "cuda/portion.cuh"

constexpr int FS_SLICE_LEVELS = (FS_SLOT_BYTES - FS_CACHE_LINE) / sizeof(double);

/* How many slices each of a launch's workers should leave in the L2 cache for its next pass. If the cache
 * were asked for all, those that it has no room for would push these out. The workers are at different
 * stages, so their shares may add up to more than the cache: on an H100, 1.9 times its size is fastest. */
FS_INLINE int fs_cached_slices(int cache_bytes, int workers) {
  return int(1.9F * cache_bytes / (FS_SLICE_LEVELS * sizeof(double)) / workers);
}

/* The slices stop short of the system's last 31 levels, which a copy's last line may reach into. They do so
 * at any alignment and for either type, so that no result depends on those. */
FS_INLINE int fs_slice_count(const fs_system &system) {
  constexpr int spared = FS_CACHE_LINE / sizeof(float) - 1;
  return (int(system.length) - spared) / FS_SLICE_LEVELS;
}

/* In a pass with *pauses*, the whole block waits for its slowest worker after each run of this many slices.
 */
constexpr int FS_SLICES_PER_PAUSE = 4;

FS_INLINE void fs_pause_after(int slice, int pauses) {
  const bool ends_a_run = slice % FS_SLICES_PER_PAUSE == FS_SLICES_PER_PAUSE - 1;
  if (ends_a_run && slice < pauses * FS_SLICES_PER_PAUSE) fs_block_barrier();
}

/* Calls body(tile) for each tile of the portion's slices. `Level` is the type of the system's levels. */
template <int depth, unsigned how, class Level, class Body>
FS_INLINE void fs_stream_slices(const fs_portion<false> &portion, const fs_system &system,
                                fs_defaults defaults, Body body) {
  static_assert(FS_SLICE_LEVELS % (depth * FS_WARP) == 0, "a slice is made of whole tiles");
  constexpr bool is_backward = how & FS_BACKWARD;
  constexpr int direction = is_backward ? -1 : 1;
  const int index = fs_uniform(portion.index);
  const int portions = fs_uniform(portion.count);
  const int pauses = fs_uniform(portion.pauses);
  const int count = fs_uniform((fs_slice_count(system) - index + portions - 1) / portions);
  const auto has = [&](int slice) { return unsigned(slice) < unsigned(count); };
  const auto start_of = [&](int slice) { return (index + slice * portions) * FS_SLICE_LEVELS; };
  const auto slot_of = [](int slice) { return int(unsigned(slice) % FS_RING_SLOTS); };

  /* A copy may start before the system, but only within its first line, and so within its allocation. */
  const uintptr_t address = fs_uniform(uintptr_t(system.levels));
  const int misalignment = int(address % FS_CACHE_LINE);
  const int bytes_each = FS_SLICE_LEVELS * sizeof(Level) + (misalignment ? FS_CACHE_LINE : 0);
  const auto fetch = [&](int slice, bool is_in_slot) {
    if (!has(slice)) return fs_skip_filling();
    const char *from = (const char *)((const Level *)(address - misalignment) + start_of(slice));
    const bool suits_cache = slice >= FS_RING_SLOTS && slice < FS_RING_SLOTS + portion.cached_slices;
    fs_fill_slot(portion.ring, slot_of(slice), from, is_in_slot ? 0 : bytes_each, is_backward && suits_cache);
  };

  const int first = is_backward ? count - 1 : 0;
  FS_UNROLL
  for (int ahead = 0; ahead < FS_RING_SLOTS; ahead++)
    fetch(first + direction * ahead, !is_backward && portion.ring_has_first_slices);
#pragma unroll 1
  for (int slice = first; has(slice); slice += direction) {
    fs_wait_for_slot(portion.ring, slot_of(slice));
    const Level *levels =
        (const Level *)(portion.ring->slots[slot_of(slice)] + misalignment) + portion.lanes.rank;
#pragma unroll 1
    for (int start = 0; start < FS_SLICE_LEVELS; start += depth * FS_WARP) {
      fs_tile<depth> tile;
      tile.first = start_of(slice) + start + portion.lanes.rank;
      FS_UNROLL
      for (int j = 0; j < depth; j++) tile.levels[j] = levels[start + j * FS_WARP];
      fs_load_whole_weights<how>(system, defaults, FS_WARP, tile);
      body(tile);
    }
    fetch(slice + direction * FS_RING_SLOTS, false);
    fs_pause_after(slice, pauses);
  }
}
