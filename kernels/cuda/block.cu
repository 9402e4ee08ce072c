/* Longer systems: one block each, or several. A block's last warp is its *control warp*, which runs the
 * solver and posts each pass for the others. Each of those keeps its own list, in device memory. The control
 * warps of a team's blocks add up all their sums in the same order, and so take the same steps. */
#define FS_SMEARING_DEPTH 1
#define FS_SHORT_SYSTEMS false
#include "cuda/team.cuh"

static_assert(int(FS_MAX_SUMS) <= int(FS_EXCHANGED_SUMS), "the blocks exchange every sum");

namespace {
constexpr int stop = -1, bins_per_lane = FS_BLOCK_BINS / 32;

struct posted_pass {
  int kind;
  fs_family family;
  fs_system system;
  fs_request request;
  fs_method method;
  fs_share_of_levels first_share;           /* that of the block's first warp */
  int stride, kept[FS_BLOCK_WARPS];         /* between the warps' lists, and in each */
  double sums[FS_BLOCK_WARPS][FS_MAX_SUMS]; /* each warp's */
  unsigned bins[fs_bin_address(FS_BLOCK_BINS)], team_bins[FS_BLOCK_BINS];
  unsigned meetings;
};
__shared__ posted_pass posted;

/* Shows the compiler that a warp's lanes agree on a value, so that it can keep what follows in uniform
 * registers. */
__device__ __forceinline__ int uniform(int value) {
  return __shfl_sync(0xffffffffU, value, 0);
}

__device__ __forceinline__ void block_barrier() {
  asm volatile("barrier.sync 0;" ::: "memory");
}

/* A call, so that each pass has all the registers. */
template <fs_pass kind> __device__ __noinline__ void work_on() {
  const int warp = uniform(threadIdx.x / 32);
  const fs_system system = posted.system;
  const fs_request request = posted.request;
  const fs_share_of_levels &first = posted.first_share;
  fs_share_of_levels share = {int(threadIdx.x % 32), 32,
                              0xffffffffU,           first.index + warp,
                              first.count,           first.list + warp * posted.stride,
                              first.capacity,        posted.kept[warp],
                              posted.bins,           bins_per_lane};
  asm("" : "+l"(share.list)); /* or each store works the address out anew */
  __builtin_assume(__isGlobal(share.list));
  double sums[FS_MAX_SUMS];
  fs_pass_over<kind>(fs_family(uniform(posted.family)), share, system, posted.method, request, sums);
  if (share.lane) return;
  FS_UNROLL
  for (int k = 0; k < (kind == FS_PASS_HISTOGRAM ? 0 : fs_pass_sums(kind)); k++)
    posted.sums[warp][k] = sums[k];
  if (kind == FS_PASS_SELECT) posted.kept[warp] = share.kept;
}

__device__ __forceinline__ void work() {
  for (;; block_barrier()) {
    block_barrier();
    switch (uniform(posted.kind)) {
    case FS_PASS_RANGE: work_on<FS_PASS_RANGE>(); break;
    case FS_PASS_HISTOGRAM: work_on<FS_PASS_HISTOGRAM>(); break;
    case FS_PASS_SELECT: work_on<FS_PASS_SELECT>(); break;
    case FS_PASS_SURVEY: work_on<FS_PASS_SURVEY>(); break;
    case FS_PASS_COUNT: work_on<FS_PASS_COUNT>(); break;
    case FS_PASS_TAILS: work_on<FS_PASS_TAILS>(); break;
    case FS_PASS_OBSERVE: work_on<FS_PASS_OBSERVE>(); break;
    case FS_PASS_OCCUPY: work_on<FS_PASS_OCCUPY>(); break;
    case FS_PASS_ESTIMATE: work_on<FS_PASS_ESTIMATE>(); break;
    case FS_PASS_EXPAND: work_on<FS_PASS_EXPAND>(); break;
    default: return;
    }
  }
}

/* Waits for the team's other control warps. A cooperative launch has made them all resident. */
__device__ __forceinline__ void meet(const fs_launch &launch, fs_meeting *meeting) {
  __threadfence();
  __syncwarp();
  if (threadIdx.x % 32 == 0) {
    const unsigned everyone = ++posted.meetings * launch.blocks;
    atomicAdd(&meeting->arrivals, 1);
    while (int(*(volatile unsigned *)&meeting->arrivals - everyone) < 0) __nanosleep(100);
  }
  __syncwarp();
  __threadfence();
}

/* Lane k keeps sum k. Meetings use the two halves of the exchange in turn, so that one for each pass is
 * enough. The team's histogram is never cleared: a block takes the difference from what it last saw. */
static __device__ __noinline__ double join_blocks(const fs_launch &launch, bool histogram, bool minimum,
                                                  double own) {
  const int k = threadIdx.x % 32, team = blockIdx.x / launch.blocks;
  fs_meeting *meeting = launch.meetings + team;
  double *sums = launch.sums + (team * 2 + posted.meetings % 2) * launch.blocks * FS_EXCHANGED_SUMS +
                 k % FS_EXCHANGED_SUMS;
  for (int bin = k; histogram && bin < FS_BLOCK_BINS; bin += 32)
    if (posted.bins[fs_bin_address(bin)]) atomicAdd(meeting->bins + bin, posted.bins[fs_bin_address(bin)]);
  if (k < FS_EXCHANGED_SUMS) __stcg(sums + blockIdx.x % launch.blocks * FS_EXCHANGED_SUMS, own);
  meet(launch, meeting);
#pragma unroll 8
  for (int bin = k; bin < (histogram ? FS_BLOCK_BINS : 0); bin += 32) {
    const unsigned now = __ldcg(meeting->bins + bin);
    posted.bins[fs_bin_address(bin)] = now - posted.team_bins[bin];
    posted.team_bins[bin] = now;
  }
  double total = minimum ? FS_INFINITY : 0.0;
#pragma unroll 8
  for (int block = k / FS_EXCHANGED_SUMS; block < launch.blocks; block += 32 / FS_EXCHANGED_SUMS) {
    const double part = __ldcg(sums + block * FS_EXCHANGED_SUMS);
    total = minimum ? fs_min(total, part) : total + part;
  }
  const double other = __shfl_xor_sync(0xffffffffU, total, FS_EXCHANGED_SUMS);
  return minimum ? fs_min(total, other) : total + other;
}

struct block_team {
  static constexpr bool samples = true;
  fs_system system;
  int passes;
  const fs_launch &launch;
  __device__ int bins() const { return FS_BLOCK_BINS; }
  __device__ int lanes() const { return launch.lanes * launch.blocks; }
  __device__ bool writes() const { return threadIdx.x % 32 == 0 && blockIdx.x % launch.blocks == 0; }

  template <fs_pass kind>
  __device__ __forceinline__ void pass(fs_family family, const fs_method &, const fs_request &request,
                                       double *sums) {
    const int k = threadIdx.x % 32 % FS_EXCHANGED_SUMS, warps = launch.lanes / 32;
    const fs_share_of_levels scan = {int(threadIdx.x % 32), 32,           0xffffffffU, 0, 1, nullptr, 0, 0,
                                     posted.bins,           bins_per_lane};
    __syncwarp();
    if (scan.lane == 0) {
      posted.kind = kind;
      posted.family = family;
      posted.request = request;
    }
    if (scan.lane == 0 && kind == FS_PASS_RANGE) { /* a system's first pass */
      posted.system = system;
      posted.first_share.capacity = fs_list_capacity(system.length, warps * launch.blocks);
    }
    if (kind == FS_PASS_HISTOGRAM) fs_clear_bins(scan);
    block_barrier();
    block_barrier();
    double total = k < fs_pass_minima(kind) ? FS_INFINITY : 0.0;
#pragma unroll 4
    for (int warp = 0; kind != FS_PASS_HISTOGRAM && k < fs_pass_sums(kind) && warp < warps; warp++)
      total = fs_join<kind>(k, total, posted.sums[warp][k]);
    if (kind != FS_PASS_OCCUPY && launch.blocks > 1)
      total = join_blocks(launch, kind == FS_PASS_HISTOGRAM, k < fs_pass_minima(kind), total);
    __syncwarp();
    FS_UNROLL
    for (int j = 0; j < fs_pass_sums(kind); j++) sums[j] = __shfl_sync(0xffffffffU, total, j);
    if (kind == FS_PASS_HISTOGRAM) fs_find_thresholds(scan, request, sums);
  }
};

__global__ void __launch_bounds__(32 * FS_BLOCK_WARPS, 1)
    solve_by_blocks(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch) {
  if (uniform(threadIdx.x) < launch.lanes) return work();
  for (int bin = threadIdx.x % 32; launch.blocks > 1 && bin < FS_BLOCK_BINS; bin += 32)
    posted.team_bins[bin] = 0;
  if (threadIdx.x % 32 == 0) {
    const int warps = launch.lanes / 32;
    posted.meetings = 0;
    posted.method = batch.method;
    posted.stride = launch.capacity;
    posted.first_share.index = int(blockIdx.x % launch.blocks) * warps;
    posted.first_share.count = launch.blocks * warps;
    posted.first_share.list = (double2 *)launch.windows + int64_t(blockIdx.x) * warps * launch.capacity;
  }
  block_team team = {{}, 0, launch};
  const unsigned tasks = unsigned(launch.listed ? *launch.listed : launch.systems) * launch.runs;
  for (unsigned task = blockIdx.x / launch.blocks; task < tasks; task += launch.teams) {
    const unsigned index = task / launch.runs;
    fs_solve_run(team, batch, launch,
                 launch.first_system + (launch.listed ? launch.listed[1 + index] : index),
                 task % launch.runs);
  }
  __syncwarp();
  if (threadIdx.x % 32 == 0) posted.kind = stop;
  block_barrier();
}

/* So that a team need not look through a ragged batch for its few systems. */
__global__ void list_systems(const __grid_constant__ fs_batch batch,
                             const __grid_constant__ fs_launch launch) {
  const int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= launch.systems) return;
  const int64_t length = min(fs_levels_of(&batch, launch.first_system + index).count, batch.length);
  if (length >= launch.shortest && length <= launch.longest)
    launch.listed[1 + atomicAdd(launch.listed, 1)] = int(index);
}
} // namespace

cudaError_t fs_launch_blocks(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch};
  const void *kernel = (const void *)solve_by_blocks;
  const unsigned blocks = launch->teams * launch->blocks, threads = launch->lanes + 32;
  cudaError_t error = !launch->listed
                          ? cudaSuccess
                          : cudaLaunchKernel((const void *)list_systems, launch->systems / 256 + 1, 256,
                                             arguments, 0, stream);
  if (error) return error;
  return launch->blocks > 1 ? cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments, 0, stream)
                            : cudaLaunchKernel(kernel, blocks, threads, arguments, 0, stream);
}

cudaError_t fs_resident_blocks(int lanes, int *blocks) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(blocks, solve_by_blocks, lanes + 32, 0);
}
