/* Bulk copies into shared memory, and the barriers that count their bytes. Places in shared memory are given
 * by their 32-bit addresses. */
#pragma once

#include "numerics/portable.h"

#if __CUDA_ARCH__ >= 900 && __CUDACC_VER_MAJOR__ >= 12
constexpr bool fs_has_bulk_copies = true;
#define FS_BULK(...) asm volatile(__VA_ARGS__)
#else
constexpr bool fs_has_bulk_copies = false;
#define FS_BULK(...) __trap()
#endif

template <class Value> FS_INLINE Value &fs_shared(unsigned address) {
  return *(Value *)__cvta_shared_to_generic(address);
}

/* Orders this thread's loads and stores in shared memory before later bulk copies. */
FS_INLINE void fs_bulk_fence() {
  FS_BULK("fence.proxy.async.shared::cta;" ::: "memory");
}

FS_INLINE void fs_barrier_create(unsigned barrier, int arrivals) {
  FS_BULK("mbarrier.init.shared.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

FS_INLINE void fs_barrier_arrive(unsigned barrier) {
  FS_BULK("mbarrier.arrive.shared.b64 _, [%0];" ::"r"(barrier) : "memory");
}

/* Waits for the end of the barrier's last phase of that parity. A new barrier has just ended an odd one. */
FS_INLINE void fs_barrier_wait(unsigned barrier, unsigned parity) {
  for (int over = 0; !over;)
    FS_BULK("{.reg .pred p; mbarrier.try_wait.parity.shared.b64 p, [%1], %2; selp.b32 %0, 1, 0, p;}"
            : "=r"(over)
            : "r"(barrier), "r"(parity)
            : "memory");
}

/* Holds the barrier's phase open until the bytes have landed. Both addresses and the size are multiples
 * of 16. `keep` tells L2 that the bytes will be read again. */
FS_INLINE void fs_bulk_copy(unsigned to, const void *from, int bytes, bool keep, unsigned barrier) {
  FS_BULK("{.reg .pred p; .reg .b64 kept, dropped, policy;"
          "createpolicy.fractional.L2::evict_normal.b64 kept;"
          "createpolicy.fractional.L2::evict_first.b64 dropped;"
          "setp.ne.b32 p, %4, 0; selp.b64 policy, kept, dropped, p;"
          "mbarrier.expect_tx.shared.b64 [%3], %2;"
          "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.L2::cache_hint"
          "[%0], [%1], %2, [%3], policy;}" ::"r"(to),
          "l"(from), "r"(bytes), "r"(barrier), "r"(int(keep))
          : "memory");
}
