/* A ring in shared memory through which one thread feeds a block's system to its workers, tile by tile.
 *
 * Tile t always goes to slot t modulo the number of slots. The coarse pass runs backwards, so the pass after
 * it finds its first tiles still in the ring, and the next ones in L2. Sums do not depend on the number of
 * slots. */
#pragma once

#include "cuda/bulk.cuh"
#include "numerics/batch.h"

/* What a multiprocessor's blocks ask L2 to keep. That is more than its share of an H100's, since they do not
 * all hold their part at once. */
constexpr int fs_kept_bytes = 480 * 1024;

FS_INLINE int fs_misalignment(const void *pointer) {
  return int(uintptr_t(pointer) % 16);
}

/* An array as bulk copies see it, in aligned runs of 16 bytes. A tile is as far off alignment in its slot. */
struct fs_source {
  const char *start;
  int bytes, step, reach;
  __device__ fs_source(const void *array, int size, int count, int tile)
      : start((const char *)array - fs_misalignment(array)), bytes(fs_misalignment(array) + count * size),
        step(tile * size), reach(step + (start == array ? 0 : 16)) {}

  /* A last run that the array does not fill is copied by hand, so that nothing past its end is read. */
  __device__ void fetch(int t, unsigned to, bool keep, unsigned barrier) const {
    const char *from = start + t * step;
    const int length = min(reach, bytes - t * step), whole = length & -16;
    if (whole < length) {
#pragma unroll 1
      for (int i = whole; i < length; i += 4) fs_shared<int>(to + i) = __ldg((const int *)(from + i));
      fs_bulk_fence();
    }
    if (whole) fs_bulk_copy(to, from, whole, keep, barrier);
  }
};

template <class Shape> struct fs_ring {
  /* A slot holds levels, then any weights, then its two barriers. */
  static constexpr int weights_at = Shape::tile_bytes / 2 + 128, filled_at = Shape::tile_bytes + 144,
                       emptied_at = filled_at + 8, slot_bytes = Shape::tile_bytes + 256, most_slots = 32;

  unsigned start; /* the first slot's address */
  int slots;
  unsigned phases;  /* bit s: the parity of the number of tiles that slot s had before this pass */
  bool holds_first; /* whether the system's first tiles are in the ring */

  static constexpr __device__ int tile_levels(bool weighted) {
    return Shape::tile_bytes / (weighted ? 16 : 8);
  }
  static __device__ int whole_tiles(unsigned count, bool weighted) {
    return count / tile_levels(true) / (weighted ? 1 : 2);
  }

  /* One thread makes the ring, of all the block's dynamic shared memory. */
  __device__ void create() {
    extern __shared__ __align__(128) char memory[];
    unsigned bytes;
    asm("mov.u32 %0, %%dynamic_smem_size;" : "=r"(bytes));
    *this = {unsigned(__cvta_generic_to_shared(memory)), int(bytes / slot_bytes), 0, false};
#pragma unroll 1
    for (int index = 0; index < slots; index++) {
      fs_barrier_create(start + index * slot_bytes + filled_at, 1);
      fs_barrier_create(start + index * slot_bytes + emptied_at, Shape::width);
    }
    fs_bulk_fence();
  }

  /* The slots of a pass in order. The feeder and each worker keep their own. */
  struct walk {
    unsigned start, phases;
    int slots, index = 0;
    __device__ walk(const fs_ring &ring, int tiles, bool backwards)
        : start(ring.start), phases(ring.phases), slots(ring.slots) {
      if (backwards && tiles) index = tiles <= slots ? tiles - 1 : unsigned(tiles - 1) % slots;
    }
    __device__ unsigned slot() const { return start + index * slot_bytes; }
    __device__ unsigned parity() const { return phases >> index & 1; }
    __device__ void advance(bool backwards) {
      phases ^= 1U << index;
      index = backwards ? (index ? index : slots) - 1 : index + 1 < slots ? index + 1 : 0;
    }
  };

  /* Feeds a pass. Its result goes into `phases` once the workers have finished. Only the feeding thread may
   * make the call: the compiler takes a warp that entered together to leave together, which this loop's waits
   * break. */
  __device__ __noinline__ unsigned feed(const fs_system &system, bool backwards) {
    const bool weighted = system.weights;
    const int count = int(system.length), tile = tile_levels(weighted),
              tiles = whole_tiles(count + tile - 1, weighted);
    const fs_source levels(system.levels, system.single ? 4 : 8, count, tile),
        weights(system.weights, 8, count, tile);
    const bool fits = tiles <= slots;
    const int present = holds_first && (fits || !backwards) ? slots : 0;
    holds_first = fits || backwards;
    walk at(*this, tiles, backwards);
#pragma unroll 1
    for (int t = backwards ? tiles - 1 : 0; t >= 0 && t < tiles; t += backwards ? -1 : 1) {
      const unsigned slot = at.slot(), filled = slot + filled_at;
      const bool keep =
          backwards && t >= at.slots && (t + 1 - at.slots) * levels.step <= fs_kept_bytes / Shape::blocks;
      fs_barrier_wait(slot + emptied_at, !at.parity());
      if (t >= present) levels.fetch(t, slot, keep, filled);
      if (t >= present && weighted) weights.fetch(t, slot + weights_at, true, filled);
      fs_barrier_arrive(filled);
      at.advance(backwards);
    }
    return at.phases;
  }

  /* Every worker calls it. It calls add(slot, its levels, whether they make a whole tile) on each tile. */
  template <class Add>
  __device__ __forceinline__ void drain(int count, bool weighted, bool backwards, Add add) const {
    const int whole = whole_tiles(count, weighted), rest = count - whole * tile_levels(weighted);
    walk at(*this, whole + (rest > 0), backwards);
    auto take = [&](int length, bool is_whole) {
      const unsigned slot = at.slot();
      fs_barrier_wait(slot + filled_at, at.parity());
      add(slot, length, is_whole);
      fs_bulk_fence(); /* without it the slot's next copy can overtake these loads */
      fs_barrier_arrive(slot + emptied_at);
      at.advance(backwards);
    };
    if (backwards && rest) take(rest, false);
#pragma unroll 1
    for (int left = whole; left > 0; left--) take(tile_levels(weighted), true);
    if (!backwards && rest) take(rest, false);
  }
};
