/* Sums across a thread block, in a fixed order. */
#pragma once

#include "cuda/team.cuh"

#ifndef FS_BLOCK_WIDTH
#define FS_BLOCK_WIDTH 512
#endif
#ifndef FS_FERMI_THREADS
#define FS_FERMI_THREADS 1024
#endif
#ifndef FS_HERMITE_THREADS
#define FS_HERMITE_THREADS 512
#endif

constexpr int fs_block_width = FS_BLOCK_WIDTH;

/* Fermi-Dirac fits in 64 registers a thread. The Hermite moments need more, and so get fewer blocks. */
FS_CONSTANT int fs_blocks_per_multiprocessor(fs_family family) { return (family == FS_FERMI ? FS_FERMI_THREADS : family == FS_MANY_TERMS ? 512 : FS_HERMITE_THREADS) / fs_block_width; }

FS_INLINE double *fs_block_exchange() {
  __shared__ double exchange[(fs_block_width / 32 + 1) * FS_MAX_SUMS];
  return exchange;
}

/* Leaves the block's totals in shared memory, where they stay until the next call. */
template <fs_pass pass, fs_family family, class Sum> FS_INLINE const double *fs_join_block(Sum *own) {
  constexpr int count = fs_pass_sums(pass, family), warps = fs_block_width / 32;
  double *totals = fs_block_exchange(), *partial = totals + FS_MAX_SUMS;
  fs_join_warp<pass, family>(own);
  if (threadIdx.x % 32 == 0) {
    FS_UNROLL
    for (int k = 0; k < count; k++) partial[threadIdx.x / 32 * count + k] = own[k];
  }
  __syncthreads();
  if (threadIdx.x < count) {
    double total = partial[threadIdx.x];
    FS_UNROLL
    for (int warp = 1; warp < warps; warp++) total = fs_join<pass>(threadIdx.x, total, partial[warp * count + threadIdx.x]);
    totals[threadIdx.x] = total;
  }
  __syncthreads();
  return totals;
}

template <fs_pass pass, fs_family family>
FS_INLINE const double *fs_block_pass(const fs_system &system, const fs_request &request, int64_t first, int count) {
  fs_sum<pass> own[fs_pass_sums(pass, family)];
  fs_sum_share<pass, family, fs_block_width>(system, request, first, count, threadIdx.x, own);
  return fs_join_block<pass, family>(own);
}

template <fs_pass pass, fs_family family> FS_INLINE void fs_copy_totals(const double *totals, double *sums) {
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, family); k++) sums[k] = totals[k];
}
