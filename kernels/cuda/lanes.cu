/* Short systems: a few lanes of a warp each, with the window in shared memory. Every lane repeats the
 * search's serial steps, so the fewer lanes a system takes, the less those cost. */
#include "cuda/spectrum.cuh"

namespace {
constexpr int warps = 2; /* of a block. Each block costs some shared memory of its own */
constexpr int threads = warps * FS_WARP;
constexpr int bins_per_lane = FS_BINS_PER_LANE;

/* Each team's window starts a few banks after the last one's end. */
constexpr int window_per_lane = FS_KEPT_PER_LANE + 1;

struct lane_spectrum : fs_spectrum {
  fs_portion<true> portion;
  bool has_own_weights; /* rather than none, or the whole batch's */
};

/* Asks the L2 cache for an array. */
FS_INLINE void prefetch(const fs_team &lanes, const void *array, int bytes) {
  for (int at = lanes.rank * FS_CACHE_LINE; at < bytes; at += lanes.size * FS_CACHE_LINE)
    fs_prefetch((const char *)array + at);
}

/* One trip to device memory then serves all of the passes over a system's levels. */
FS_INLINE void prefetch_system(const lane_spectrum &spectrum) {
  const fs_system &system = spectrum.system;
  prefetch(spectrum.portion.lanes, system.levels, int(system.length) * (system.single ? 4 : 8));
  if (spectrum.has_own_weights) prefetch(spectrum.portion.lanes, system.weights, int(system.length) * 8);
}

/* Makes the compiler take these as new values. It would else work out every pass's addresses at the kernel's
 * start, and spill them. */
FS_INLINE void forget_addresses(lane_spectrum &spectrum) {
  asm volatile("" : "+r"(spectrum.portion.lanes.size), "+r"(spectrum.portion.lanes.rank));
  asm volatile(""
               : "+l"(spectrum.system.levels), "+l"(spectrum.system.weights), "+l"(spectrum.system.length));
}
} // namespace

template <class Pass>
FS_INLINE void fs_run_on_gpu(fs_spectrum *spectrum, int source, const Pass &pass, double *sums) {
  lane_spectrum &own = *static_cast<lane_spectrum *>(spectrum);
  forget_addresses(own);
  fs_portion<true> &portion = own.portion;
  const fs_pass_input input = {.system = spectrum->system, .method = *spectrum->method, .source = source};
  if constexpr (std::is_same_v<Pass, fs_range_pass>) prefetch_system(own);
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
/* Each family has a kernel, since the steps that a system takes only just fit the instruction cache. */
template <fs_family family>
__global__ void __launch_bounds__(threads, FS_LANE_WARPS / warps)
    solve_by_lanes(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch) {
  __shared__ double2 windows[threads * window_per_lane];
  extern __shared__ fs_notes notes[]; /* of each team */
  __builtin_assume(launch.lanes <= FS_WARP);
  const fs_team lanes = fs_team_of_lanes(launch.lanes);
  const int log2_of_lanes = 31 - __clz(lanes.size);
  const int64_t task = (int64_t(blockIdx.x) * threads + threadIdx.x) >> log2_of_lanes;
  if (task >= int64_t(launch.systems) * launch.runs) return;

  fs_method method = batch.method;
  method.family = family; /* as a constant */

  /* A team's histogram uses its window's memory, first. */
  double2 *window = windows + (threadIdx.x - lanes.rank) * window_per_lane;
  lane_spectrum spectrum = {};
  spectrum.team = lanes;
  spectrum.method = &method;
  spectrum.has_own_weights = batch.weights && !batch.shared_weights;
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
               unsigned(task) % launch.runs, notes + (threadIdx.x >> log2_of_lanes));
}

const void *kernel_for(fs_family family) {
  switch (family) {
  case FS_FERMI: return (const void *)solve_by_lanes<FS_FERMI>;
  case FS_GAUSS: return (const void *)solve_by_lanes<FS_GAUSS>;
  case FS_FEW_TERMS: return (const void *)solve_by_lanes<FS_FEW_TERMS>;
  default: return (const void *)solve_by_lanes<FS_MANY_TERMS>;
  }
}
} // namespace

cudaError_t fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch};
  const int64_t blocks = fs_divide_up(int64_t(launch->systems) * launch->runs * launch->lanes, threads);
  const size_t bytes = threads / launch->lanes * sizeof(fs_notes);
  return cudaLaunchKernel(kernel_for(batch->method.family), unsigned(fs_larger(1, blocks)), threads,
                          arguments, bytes, stream);
}
