/* Short systems: one warp each. After the first pass their levels come from L1. */
#include "cuda/team.cuh"

namespace {
constexpr int warps_per_block = 4;

template <fs_pass pass, fs_family family>
FS_INLINE void warp_pass(const fs_system &system, const fs_request &request, double *sums) {
  fs_sum<pass> own[fs_pass_sums(pass, family)];
  fs_start_sums<pass, family>(own);
  fs_sum_share<pass, family, 32>(system, request, 0, int(system.length), threadIdx.x % 32, own);
  fs_join_warp<pass, family>(system, own);
  FS_UNROLL
  for (int k = 0; k < fs_pass_sums(pass, family); k++) sums[k] = own[k];
}

/* The careful search has many call sites, so its passes are calls. */
template <fs_pass pass, fs_family family>
FS_OUTLINE void call_warp_pass(const fs_system &system, const fs_request &request, double *sums) {
  warp_pass<pass, family>(fs_system(system), fs_request(request), sums);
}

template <fs_family kernel_family> struct warp_team {
  static constexpr fs_family family = kernel_family, monotone = fs_monotone_family(family);
  static constexpr int64_t shortest = 0, longest = FS_WARP_LEVELS;
  fs_system system;
  __device__ bool writes() const { return threadIdx.x % 32 == 0; }
  __device__ int terms_per_lane() const { return int(system.length) / 32; }
  __device__ void fill(const fs_request &request) const {
    fs_fill_share<family>(fs_system(system), fs_request(request), threadIdx.x % 32, system.length, 32);
  }

  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family of, const fs_request &request, double *sums) const {
    if constexpr (kind <= FS_PASS_COARSE || kind == FS_PASS_COUNT)
      warp_pass<kind, monotone>(system, request, sums);
    else if constexpr (kind == FS_PASS_FINE)
      of == family ? warp_pass<kind, family>(system, request, sums)
                   : warp_pass<kind, monotone>(system, request, sums);
    else if constexpr (kind == FS_PASS_TAILS)
      of == family ? call_warp_pass<kind, family>(system, request, sums)
                   : call_warp_pass<kind, monotone>(system, request, sums);
    else
      call_warp_pass<kind, family>(system, request, sums);
  }
};

template <fs_family family>
__global__ void __launch_bounds__(32 * warps_per_block, 4)
    solve_by_warps(const __grid_constant__ fs_batch batch) {
  int64_t i = int64_t(blockIdx.x) * warps_per_block + threadIdx.x / 32;
  if (i < batch.items) fs_solve_item(warp_team<family>(), batch, i);
}
} // namespace

cudaError_t fs_launch_warps(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  return cudaLaunchKernel((const void *)FS_FOR_FAMILY(solve_by_warps, batch->method.family),
                          unsigned(batch->items / warps_per_block + 1), 32 * warps_per_block, arguments, 0,
                          stream);
}

cudaError_t fs_probe_kernels(void) {
  cudaFuncAttributes attributes;
  return cudaFuncGetAttributes(&attributes, solve_by_warps<FS_FERMI>);
}
