/* Systems of middling length: one block each. */
#include "cuda/crew.cuh"

static_assert(FS_BLOCK_LEVELS / fs_crew_width < 1000, "see fs_fermi_level");

namespace {
template <fs_family kernel_family> struct block_team {
  static constexpr fs_family family = kernel_family;
  static constexpr int64_t shortest = FS_WARP_LEVELS + 1, longest = FS_BLOCK_LEVELS;
  fs_system system;
  __device__ bool writes() const { return fs_director_lane() == 0; }
  __device__ int terms_per_lane() const { return int(system.length) / fs_crew_width; }
  __device__ void fill(const fs_request &request) const {
    fs_order_levels(FS_ORDER_FILL, family, system, request, 0, int(system.length));
  }

  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family of, const fs_request &request, double *sums) const {
    fs_share_totals<kind>(of, fs_direct_pass<kind>(of, system, request, 0, int(system.length)), sums);
  }
};

template <fs_family family>
__global__ void __launch_bounds__(fs_crew_threads, fs_crews_per_multiprocessor(family))
    solve_by_blocks(const __grid_constant__ fs_batch batch) {
  if (threadIdx.x < fs_crew_width) return fs_work<family, false>();
  if (blockIdx.x < batch.items) fs_solve_item(block_team<family>(), batch, blockIdx.x);
  fs_give_order(FS_ORDER_STOP);
}
} // namespace

cudaError_t fs_launch_blocks(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  return cudaLaunchKernel(FS_KERNEL_FOR(solve_by_blocks, batch->method.family),
                          unsigned(batch->items ? batch->items : 1), fs_crew_threads, arguments, 0, stream);
}
