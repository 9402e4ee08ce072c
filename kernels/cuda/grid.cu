/* Long systems: the whole grid takes them one after another. Each block sums its share of the levels, and
 * then every director adds up all the blocks' sums in the same order. */
#include "cuda/crew.cuh"

static_assert(FS_MAX_SUMS <= 32, "a director's lane keeps one sum");

namespace {
constexpr int width = fs_grid_shape<FS_FERMI>::width, grain = 8 * width,
              segment = 64 * grain; /* see fs_fermi_level for the limit on a segment */

/* Passes use the two halves of the scratch in turn, so that one meeting of the grid per pass is enough. */
__shared__ int half;

template <fs_family kernel_family> struct grid_team {
  using shape = fs_grid_shape<kernel_family>;
  using director = fs_director<shape>;
  static_assert(shape::width == width);
  static constexpr fs_family family = kernel_family;
  static constexpr int64_t shortest = FS_BLOCK_LEVELS + 1, longest = FERMISOLVE_MAX_LEVELS;
  fs_system system;
  double *scratch;
  __device__ bool writes() const { return blockIdx.x == 0 && director::lane() == 0; }
  __device__ int share() const { return (int(system.length) / int(gridDim.x * grain) + 1) * grain; }
  __device__ int first() const { return min(int(system.length), int(blockIdx.x) * share()); }
  __device__ int end() const { return min(int(system.length), first() + share()); }
  __device__ int terms_per_lane() const { return min(share(), segment) / width + gridDim.x / 4; }
  __device__ void fill(const fs_request &request) const {
    director::order_levels(FS_ORDER_FILL, family, system, request, first(), end() - first());
  }

  template <fs_pass kind>
  __device__ __noinline__ double sum_over_grid(fs_family of, const fs_request &request) const {
    const int k = director::lane();
    const double nothing = k < fs_pass_minima(kind) ? FS_INFINITY : 0.0;
    double total = nothing, *blocks = scratch + half * FS_GRID_BLOCKS * 32 + k;
    for (int at = first(); at < end(); at += segment)
      total = fs_join<kind>(
          k, total, director::template run_pass<kind>(of, system, request, at, min(segment, end() - at)));
    blocks[blockIdx.x * 32] = total;
    director::give_order(FS_ORDER_MEET);
    cooperative_groups::this_grid().sync();
    if (k == 0) half ^= 1;
    fs_crew_barrier<shape>();
    double parts[4] = {nothing, nothing, nothing, nothing};
    for (unsigned b = 0; b < gridDim.x; b += 16) {
      FS_UNROLL
      for (int j = 0; j < 16; j++)
        parts[j % 4] =
            fs_join<kind>(k, parts[j % 4], b + j < gridDim.x ? __ldcg(blocks + (b + j) * 32) : nothing);
    }
    return fs_join<kind>(k, fs_join<kind>(k, parts[0], parts[1]), fs_join<kind>(k, parts[2], parts[3]));
  }

  /* Every block sums the whole sample for itself. */
  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family of, const fs_request &request, double *sums) const {
    fs_share_totals<kind>(of,
                          request.sampled ? director::template run_pass<kind>(of, system, request, 0, 0)
                                          : sum_over_grid<kind>(of, request),
                          sums);
  }
};

template <fs_family family>
__global__ void __launch_bounds__(fs_grid_shape<family>::threads, fs_grid_shape<family>::blocks)
    solve_by_grid(const __grid_constant__ fs_batch batch, double *scratch) {
  using director = typename grid_team<family>::director;
  if (threadIdx.x < width) return fs_work<family, fs_grid_shape<family>, true>();
  if (director::lane() == 0) half = 0;
  __syncwarp();
  for (int64_t i = 0; i < batch.items; i++) fs_solve_item(grid_team<family>{{}, scratch}, batch, i);
  director::give_order(FS_ORDER_STOP);
}
} // namespace

cudaError_t fs_launch_grid(const fs_batch *batch, double *scratch, cudaStream_t stream) {
  constexpr int threads = fs_grid_shape<FS_FERMI>::threads;
  auto kernel = FS_FOR_FAMILY(solve_by_grid, batch->method.family);
  int device = 0, multiprocessors = 0, blocks = 0;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, device);
  if (!error) error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(&blocks, kernel, threads, 0);
  void *arguments[] = {(void *)batch, &scratch};
  return error ? error
               : cudaLaunchCooperativeKernel((const void *)kernel,
                                             min(multiprocessors * blocks, int(FS_GRID_BLOCKS)), threads,
                                             arguments, 0, stream);
}
