/* A *ring* is a warp's slots of shared memory. The GPU fills the others while the warp computes on one, and
 * that costs no registers. All of the warp's lanes make each call here, with the same arguments.
 *
 * From the H100 on, one bulk copy fills a slot, and tells the L2 cache whether to keep the bytes. Older GPUs
 * copy 16 bytes for each lane, and tell it nothing: several releases of CUDA miscompile such a copy if it has
 * a hint. */
#pragma once

#include "cuda/team.cuh"
#include <cuda_pipeline_primitives.h>

constexpr int FS_RING_SLOTS = 3;

constexpr int FS_CACHE_LINE = 128;

/* Copies move whole cache lines, which is fastest. A slot has a spare one, for levels that start within a
 * line. */
constexpr int FS_SLOT_BYTES = 2048 + FS_CACHE_LINE;

struct fs_ring {
  alignas(FS_CACHE_LINE) char slots[FS_RING_SLOTS][FS_SLOT_BYTES];
  uint64_t filled[FS_RING_SLOTS];   /* a barrier for each slot, which a bulk copy completes */
  unsigned parities[FS_RING_SLOTS]; /* of the number of times that it was waited for */
};

/* Call it once, before any other use. */
FS_INLINE void fs_create_ring(fs_ring *ring);

/* Starts to copy whole cache lines into a slot, which the warp has done with. With 0 bytes it keeps what it
 * has. */
FS_INLINE void fs_fill_slot(fs_ring *ring, int slot, const char *from, int bytes, bool is_read_again);

/* Stands in for a filling that nobody will wait for. */
FS_INLINE void fs_skip_filling();

/* Waits for the earliest of the last FS_RING_SLOTS fillings, which was that slot's. */
FS_INLINE void fs_wait_for_slot(fs_ring *ring, int slot);

#if __CUDA_ARCH__ >= 900
FS_INLINE unsigned fs_shared_address(const void *pointer) {
  return unsigned(__cvta_generic_to_shared(pointer));
}

/* Is true in one lane. */
FS_INLINE bool fs_is_elected() {
  unsigned is_elected;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.b32 %0, 1, 0, p;}" : "=r"(is_elected));
  return is_elected;
}

FS_INLINE void fs_create_ring(fs_ring *ring) {
  const int slot = threadIdx.x % FS_WARP;
  if (slot >= FS_RING_SLOTS) return;
  ring->parities[slot] = 0;
  asm volatile("mbarrier.init.shared.b64 [%0], 1;" ::"r"(fs_shared_address(ring->filled + slot)) : "memory");
}

/* Without the fence, the copy could overtake the warp's last reads of the slot. */
FS_INLINE void fs_fill_slot(fs_ring *ring, int slot, const char *from, int bytes, bool is_read_again) {
  uint64_t keep;
  uint64_t drop;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(keep));
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(drop));
  const unsigned barrier = fs_shared_address(ring->filled + slot);
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
  __syncwarp();
  if (!fs_is_elected()) return;
  asm volatile("mbarrier.arrive.expect_tx.shared.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
  if (bytes == 0) return;
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint [%0], [%1], "
               "%2, [%3], %4;"
               :
               : "r"(fs_shared_address(ring->slots[slot])), "l"(from), "r"(bytes), "r"(barrier),
                 "l"(is_read_again ? keep : drop)
               : "memory");
}

FS_INLINE void fs_skip_filling() {}

FS_INLINE void fs_wait_for_slot(fs_ring *ring, int slot) {
  const unsigned parity = ring->parities[slot];
  unsigned is_filled = 0;
  while (!is_filled)
    asm volatile("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
                 : "=r"(is_filled)
                 : "r"(fs_shared_address(ring->filled + slot)), "r"(parity)
                 : "memory");
  __syncwarp();
  if (fs_is_elected()) ring->parities[slot] = parity ^ 1;
}
#else
FS_INLINE void fs_create_ring(fs_ring *) {}

FS_INLINE void fs_fill_slot(fs_ring *ring, int slot, const char *from, int bytes, bool) {
  constexpr int each = 16;
  __syncwarp();
  FS_UNROLL
  for (int row = 0; row < FS_SLOT_BYTES; row += FS_WARP * each) {
    const int at = row + threadIdx.x % FS_WARP * each;
    if (at < bytes) __pipeline_memcpy_async(ring->slots[slot] + at, from + at, each);
  }
  __pipeline_commit();
}

FS_INLINE void fs_skip_filling() {
  __pipeline_commit();
}

FS_INLINE void fs_wait_for_slot(fs_ring *, int) {
  __pipeline_wait_prior(FS_RING_SLOTS - 1);
  __syncwarp();
}
#endif
