/* Long systems: the whole grid takes them one after another. Blocks sum segments whose bounds depend only on
 * the system's length, and then every block adds up all the segments, so the grid's size changes no bit. */
#include "cuda/block.cuh"
#include <cooperative_groups.h>

static_assert(FS_MAX_SUMS <= 32, "FS_SCRATCH_BYTES has room for 32 sums");
static_assert(FERMISOLVE_MAX_LEVELS / FS_GRID_SEGMENTS / fs_block_width < 990 || FS_BLOCK_WIDTH < 512, "see fs_fermi_level");

namespace {
struct grid_team {
  static constexpr int64_t shortest = FS_BLOCK_LEVELS + 1, longest = FERMISOLVE_MAX_LEVELS;
  fs_system system;
  double *scratch;
  __device__ int rank() const { return blockIdx.x * fs_block_width + threadIdx.x; }
  __device__ int size() const { return gridDim.x * fs_block_width; }
  __device__ int segment() const {
    constexpr int grain = 8 * fs_block_width;
    return (int(system.length) / (FS_GRID_SEGMENTS * grain) + 1) * grain;
  }
  __device__ int terms_per_lane() const { return segment() / fs_block_width + FS_GRID_SEGMENTS / fs_block_width; }

  template <fs_pass kind, fs_family family> __device__ __forceinline__ void pass(const fs_request &request, double *sums) const {
    constexpr int count = fs_pass_sums(kind, family);
    const int length = int(system.length), segments = (length + segment() - 1) / segment();
    const double *totals = nullptr;
    /* Every block sums the whole sample for itself. */
    for (int s = request.sampled ? 0 : blockIdx.x; s < (request.sampled ? 1 : segments); s += gridDim.x) {
      totals = fs_block_pass<kind, family>(system, request, int64_t(s) * segment(), min(segment(), length - s * segment()));
      if (!request.sampled && threadIdx.x < count) scratch[threadIdx.x * FS_GRID_SEGMENTS + s] = totals[threadIdx.x];
    }
    if (!request.sampled) {
      double own[count];
      cooperative_groups::this_grid().sync();
      FS_UNROLL
      for (int k = 0; k < count; k++) own[k] = k < fs_pass_minima(kind) ? FS_INFINITY : 0.0;
      for (int s = threadIdx.x; s < segments; s += fs_block_width) {
        FS_UNROLL
        for (int k = 0; k < count; k++) own[k] = fs_join<kind>(k, own[k], __ldcg(scratch + k * FS_GRID_SEGMENTS + s));
      }
      totals = fs_join_block<kind, family>(own);
      cooperative_groups::this_grid().sync();
    }
    fs_copy_totals<kind, family>(totals, sums);
  }
};

template <fs_family family>
__global__ void __launch_bounds__(fs_block_width, fs_blocks_per_multiprocessor(family)) solve_by_grid(const __grid_constant__ fs_batch batch, double *scratch) {
  for (int64_t i = 0; i < batch.items; i++) fs_solve_item<family>(grid_team{{}, scratch}, batch, i);
}
} // namespace

cudaError_t fs_launch_grid(const fs_batch *batch, double *scratch, cudaStream_t stream) {
  auto kernel = FS_KERNEL_FOR(solve_by_grid, batch->method.family);
  int device = 0, multiprocessors = 0, blocks = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  if (!error) error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, fs_block_width, 0);
  void *arguments[] = {(void *)batch, &scratch};
  return error ? error : cudaLaunchCooperativeKernel(kernel, multiprocessors * blocks, fs_block_width, arguments, 0, stream);
}
