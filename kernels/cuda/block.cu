/* Systems of middling length: one block each. */
#include "cuda/block.cuh"

namespace {
struct block_team {
  static constexpr int64_t shortest = FS_WARP_LEVELS + 1, longest = FS_BLOCK_LEVELS;
  fs_system system;
  __device__ int rank() const { return threadIdx.x; }
  __device__ int size() const { return fs_block_width; }
  __device__ int terms_per_lane() const { return int(system.length) / fs_block_width; }

  template <fs_pass kind, fs_family family> __device__ __forceinline__ void pass(const fs_request &request, double *sums) const {
    fs_copy_totals<kind, family>(fs_block_pass<kind, family>(system, request, 0, int(system.length)), sums);
  }
};

template <fs_family family>
__global__ void __launch_bounds__(fs_block_width, fs_blocks_per_multiprocessor(family)) solve_by_blocks(const __grid_constant__ fs_batch batch) {
  if (blockIdx.x < batch.items) fs_solve_item<family>(block_team(), batch, blockIdx.x);
}
} // namespace

cudaError_t fs_launch_blocks(const fs_batch *batch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch};
  return cudaLaunchKernel(FS_KERNEL_FOR(solve_by_blocks, batch->method.family), unsigned(batch->items ? batch->items : 1), fs_block_width, arguments, 0, stream);
}
