/* Short systems: a few lanes of a warp each, with the window in shared memory. Every lane repeats the
 * search's serial steps, so the fewer lanes a system takes, the less they cost. */
#define FS_SMEARING_DEPTH 2
#define FS_SHORT_SYSTEMS true
#include "cuda/team.cuh"

namespace {
/* A team's window starts a few banks after the last one's. Its histogram uses the same memory, before it. */
constexpr int threads = 32, bins_per_lane = 16;

struct lane_team {
  static constexpr bool samples = false;
  fs_system system;
  int passes;
  fs_share_of_levels share;
  __device__ int bins() const { return bins_per_lane * share.width; }
  __device__ int lanes() const { return share.width; }
  __device__ bool writes() const { return share.lane == 0; }

  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family family, const fs_method &method, const fs_request &request,
                                       double *sums) {
    /* One trip to device memory then serves all three passes over the levels. */
    const int bytes = int(system.length) * (system.single ? 4 : 8);
    for (int at = share.lane * 128; kind == FS_PASS_RANGE && at < bytes; at += share.width * 128)
      asm volatile(
          "prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global((const char *)system.levels + at)));
    if (kind == FS_PASS_HISTOGRAM) __syncwarp(share.mask), fs_clear_bins(share), __syncwarp(share.mask);
    fs_pass_over<kind>(family, share, system, method, request, sums);
    if (kind == FS_PASS_HISTOGRAM) __syncwarp(share.mask), fs_find_thresholds(share, request, sums);
  }
};

__global__ void __launch_bounds__(threads, FS_LANE_WARPS)
    solve_by_lanes(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch) {
  extern __shared__ double2 windows[];
  const int width = launch.lanes, lane = threadIdx.x & (width - 1), first_thread = threadIdx.x - lane;
  const int64_t task = (int64_t(blockIdx.x) * threads + threadIdx.x) >> (31 - __clz(width));
  if (task >= int64_t(launch.systems) * launch.runs) return;
  double2 *window = windows + first_thread * (launch.capacity + 1);
  lane_team team;
  team.share = {lane,
                width,
                0xffffffffU >> (32 - width) << first_thread % 32,
                0,
                1,
                window,
                launch.capacity * width,
                0,
                (unsigned *)window,
                bins_per_lane};
  fs_solve_run(team, batch, launch, launch.first_system + unsigned(task) / launch.runs,
               unsigned(task) % launch.runs);
}
} // namespace

cudaError_t fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch};
  int64_t blocks = fs_divide_up(int64_t(launch->systems) * launch->runs * launch->lanes, threads);
  return cudaLaunchKernel((const void *)solve_by_lanes, unsigned(fs_larger(1, blocks)), threads, arguments,
                          threads * (launch->capacity + 1) * sizeof(double2), stream);
}
