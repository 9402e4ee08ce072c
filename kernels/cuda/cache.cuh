/* Loads that tell L2 whether their lines will be read again. Older GPUs get plain loads. */
#pragma once

#include "numerics/portable.h"

/* What a block may keep: with three blocks on each of an H100's multiprocessors, this about fills its L2. */
constexpr int fs_kept_bytes = 112 * 1024;

#if __CUDA_ARCH__ >= 800
FS_INLINE uint64_t fs_cache_policy(bool keep) {
  uint64_t kept, dropped;
  asm("createpolicy.fractional.L2::evict_normal.b64 %0;" : "=l"(kept));
  asm("createpolicy.fractional.L2::evict_first.b64 %0;" : "=l"(dropped));
  return keep ? kept : dropped;
}
#endif

template <class Level> FS_INLINE Level fs_load(const Level *level, bool keep) {
#if __CUDA_ARCH__ >= 800
  Level value;
  uint64_t policy = fs_cache_policy(keep);
  if constexpr (sizeof value == 8)
    asm volatile("ld.global.nc.L2::cache_hint.f64 %0, [%1], %2;" : "=d"(value) : "l"(level), "l"(policy));
  else
    asm volatile("ld.global.nc.L2::cache_hint.f32 %0, [%1], %2;" : "=f"(value) : "l"(level), "l"(policy));
  return value;
#else
  return __ldg(level);
#endif
}

/* The range is moved down to a multiple of 16 bytes, so it must not be the first of its array. */
FS_INLINE void fs_prefetch(const void *first, int bytes, bool keep) {
#if __CUDA_ARCH__ >= 900
  asm volatile(
      "cp.async.bulk.prefetch.L2.global.L2::cache_hint [%0], %1, %2;" ::"l"(uintptr_t(first) / 16 * 16),
      "r"(bytes), "l"(fs_cache_policy(keep)));
#endif
}
