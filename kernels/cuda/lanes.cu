/* Short systems: a few lanes of a warp each, with the window in shared memory. Every lane repeats the
 * search's serial steps, so the fewer lanes a system takes, the less those cost. */
#include "cuda/spectrum.cuh"

namespace {
constexpr int threads = FS_WARP;
constexpr int bins_per_lane = FS_BINS_PER_LANE;

struct lane_spectrum : fs_spectrum {
  fs_portion<true> portion;
};

/* One trip to device memory then serves all of the passes over a system's levels. */
FS_INLINE void prefetch(const fs_system &system, const fs_team &lanes) {
  constexpr int line = 128;
  const int bytes = int(system.length) * (system.single ? 4 : 8);
  for (int at = lanes.rank * line; at < bytes; at += lanes.size * line)
    asm volatile(
        "prefetch.global.L2 [%0];" ::"l"(__cvta_generic_to_global((const char *)system.levels + at)));
}
} // namespace

template <class Pass>
FS_INLINE void fs_run_on_gpu(fs_spectrum *spectrum, int source, const Pass &pass, double *sums) {
  fs_portion<true> &portion = static_cast<lane_spectrum *>(spectrum)->portion;
  const fs_pass_input input = {.system = spectrum->system, .method = *spectrum->method, .source = source};
  if constexpr (std::is_same_v<Pass, fs_range_pass>) prefetch(spectrum->system, portion.lanes);
  if constexpr (std::is_same_v<Pass, fs_histogram_pass>) {
    __syncwarp(portion.lanes.mask);
    fs_clear_bins(portion.lanes, portion.bins, bins_per_lane);
    __syncwarp(portion.lanes.mask);
    fs_run_on_portion(portion, input, pass, sums);
    __syncwarp(portion.lanes.mask);
    fs_find_thresholds(portion.lanes, portion.bins, bins_per_lane, pass, sums);
  } else {
    fs_run_on_portion(portion, input, pass, sums);
  }
}

namespace {
__global__ void __launch_bounds__(threads, FS_LANE_WARPS)
    solve_by_lanes(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch) {

  __shared__ double2 windows[threads * (FS_KEPT_PER_LANE + 1)];
  const fs_team lanes = fs_team_of_lanes(launch.lanes);
  const int log2_of_lanes = 31 - __clz(lanes.size);
  const int64_t task = (int64_t(blockIdx.x) * threads + threadIdx.x) >> log2_of_lanes;
  if (task >= int64_t(launch.systems) * launch.runs) return;

  /* Each team's window starts a few banks after the last one's end. Its histogram uses the same memory,
   * first. */
  double2 *window = windows + (threadIdx.x - lanes.rank) * (FS_KEPT_PER_LANE + 1);
  lane_spectrum spectrum = {};
  spectrum.team = lanes;
  spectrum.method = &batch.method;
  spectrum.is_long = false;
  spectrum.bins = bins_per_lane * lanes.size;
  spectrum.portion = {.lanes = lanes,
                      .index = 0,
                      .count = 1,
                      .list = window,
                      .capacity = FS_KEPT_PER_LANE * lanes.size,
                      .kept = 0,
                      .bins = (unsigned *)window,
                      .bins_per_lane = bins_per_lane};
  fs_solve_run(&spectrum, batch, launch, lanes.size, launch.first_system + unsigned(task) / launch.runs,
               unsigned(task) % launch.runs);
}
} // namespace

cudaError_t fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch};
  const int64_t blocks = fs_divide_up(int64_t(launch->systems) * launch->runs * launch->lanes, threads);

  return cudaLaunchKernel((const void *)solve_by_lanes, unsigned(fs_larger(1, blocks)), threads, arguments, 0,
                          stream);
}
