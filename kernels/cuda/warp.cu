/* Short systems: one warp each. After the first pass their levels come from L1. */
#include "cuda/team.cuh"

#ifndef FS_WARP_BLOCKS
#define FS_WARP_BLOCKS 6
#endif

namespace {
constexpr int warps_per_block = 4;

struct warp_team {
  static constexpr int64_t shortest = 0, longest = FS_WARP_LEVELS;
  fs_system system;
  __device__ int rank() const { return threadIdx.x % 32; }
  __device__ int size() const { return 32; }
  __device__ int terms_per_lane() const { return int(system.length) / 32; }

  template <fs_pass kind, fs_family family> __device__ __forceinline__ void pass(const fs_request &request, double *sums) const {
    fs_sum<kind> own[fs_pass_sums(kind, family)];
    fs_sum_share<kind, family, 32>(system, request, 0, int(system.length), rank(), own);
    fs_join_warp<kind, family>(own);
    FS_UNROLL
    for (int k = 0; k < fs_pass_sums(kind, family); k++) sums[k] = own[k];
  }
};

template <fs_family family>
__global__ void __launch_bounds__(32 * warps_per_block, family == FS_FERMI ? FS_WARP_BLOCKS : 4) solve_by_warps(const __grid_constant__ fs_batch batch) {
  int64_t i = int64_t(blockIdx.x) * warps_per_block + threadIdx.x / 32;
  if (i < batch.items) fs_solve_item<family>(warp_team(), batch, i);
}
} // namespace

cudaError_t fs_launch_warps(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  return cudaLaunchKernel(FS_KERNEL_FOR(solve_by_warps, batch->method.family), unsigned(batch->items / warps_per_block + 1), 32 * warps_per_block, arguments, 0, stream);
}

cudaError_t fs_probe_kernels(void) {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, solve_by_warps<FS_FERMI>);
}
