/* Long systems: one block each, or several.
 *
 * A block's last warp is its *control warp*. It runs the solver, and posts each pass for the other warps,
 * which are the *workers*. Each worker has a portion, whose list is in device memory. Where several blocks
 * share a system, their control warps *meet* after each pass, add up all their sums in the same order, and so
 * take the same steps. */
#include "cuda/spectrum.cuh"

namespace {
constexpr int bins_per_lane = FS_BLOCK_BINS / FS_WARP;

/* The passes, numbered by their place here. */
template <class... Passes> struct pass_list {
  template <class Pass> static constexpr __device__ int number_of() {
    constexpr bool is_it[] = {std::is_same_v<Pass, Passes>...};
    int number = 0;
    while (!is_it[number]) number++;
    return number;
  }
};
using passes = pass_list<fs_range_pass, fs_histogram_pass, fs_select_pass, fs_survey_pass, fs_count_pass,
                         fs_tails_pass, fs_observe_pass, fs_occupy_pass, fs_estimate_pass, fs_expand_pass>;
constexpr int no_more_passes = -1;

/* What the control warp and the workers share. */
struct notice_board {
  int pass, source;
  bool rings_have_first_slices; /* the pass before was an estimate over every level */
  int pauses;
  double arguments[16];
  fs_system system;
  fs_method method;

  int first_portion, portions; /* the block's first, and how many the system has */
  double2 *lists;              /* the first worker's */
  int list_stride, list_capacity;
  int cached_slices;

  unsigned bins[fs_bin_address(FS_BLOCK_BINS)];
  unsigned meetings;
  fs_notes notes; /* the control warp's own */
};
__shared__ notice_board board;

/* What each worker has of its own. */
struct desk {
  fs_ring ring;
  double sums[FS_EXCHANGED_SUMS]; /* of its last pass */
  int kept;
};
extern __shared__ desk desks[];

/* Of the meeting's histogram. They follow the desks, and only where there are meetings, since shared memory
 * is taken from the L1 cache. */
FS_INLINE unsigned *bins_last_seen(const fs_launch &launch) {
  return (unsigned *)(desks + launch.lanes / FS_WARP);
}

size_t dynamic_shared_bytes(int lanes, int blocks) {
  return lanes / FS_WARP * sizeof(desk) + (blocks > 1 ? FS_BLOCK_BINS * sizeof(unsigned) : 0);
}

/* Whether a multiprocessor has room for another block like the calling one. */
FS_INLINE bool shares_multiprocessor() {
  return 2 * blockDim.x <= FS_WARP * FS_BLOCK_WARPS;
}

/* The passes that set the speed of the series have a copy for each family and source, so that the light loops
 * do not share the heavy ones' lack of registers. */
template <class Pass>
constexpr bool is_of_series = std::is_same_v<Pass, fs_estimate_pass> || std::is_same_v<Pass, fs_expand_pass>;

/* A call, so that each pass has all the registers. */
template <class Pass, fs_family family = FS_UNSMEARED, int source = FS_EVERY_LEVEL>
__device__ __noinline__ void work_on() {
  static_assert(sizeof(Pass) <= sizeof board.arguments && fs_about<Pass>::sums <= FS_EXCHANGED_SUMS);
  const int worker = fs_uniform(threadIdx.x / FS_WARP);
  const fs_system system = board.system;
  const Pass &pass = *(const Pass *)board.arguments; /* a copy would hold registers throughout */
  if constexpr (is_of_series<Pass>) __builtin_assume(pass.family == family);
  fs_portion<false> portion = {.lanes = fs_team_of_lanes(FS_WARP),
                               .index = board.first_portion + worker,
                               .count = board.portions,
                               .list = board.lists + worker * board.list_stride,
                               .capacity = board.list_capacity,
                               .kept = desks[worker].kept,
                               .bins = board.bins,
                               .bins_per_lane = bins_per_lane,
                               .ring = &desks[worker].ring,
                               .ring_has_first_slices = board.rings_have_first_slices,
                               .cached_slices = board.cached_slices,
                               .pauses = board.pauses};
  asm("" : "+l"(portion.list)); /* or each store works the address out anew */
  __builtin_assume(__isGlobal(portion.list));

  double sums[FS_EXCHANGED_SUMS];
  const fs_pass_input input = {
      .system = system, .method = board.method, .source = is_of_series<Pass> ? source : board.source};
  fs_run_on_portion(portion, input, pass, sums);
  if (portion.lanes.rank) return;
  FS_UNROLL
  for (int k = 0; k < fs_about<Pass>::sums; k++) desks[worker].sums[k] = sums[k];
  if constexpr (std::is_same_v<Pass, fs_select_pass>) desks[worker].kept = portion.kept;
}

template <class Pass, int source> FS_INLINE void work_in_posted_family() {
  switch (fs_uniform(((const Pass *)board.arguments)->family)) {
  case FS_FERMI: work_on<Pass, FS_FERMI, source>(); break;
  case FS_GAUSS: work_on<Pass, FS_GAUSS, source>(); break;
  case FS_FEW_TERMS: work_on<Pass, FS_FEW_TERMS, source>(); break;
  default: work_on<Pass, FS_MANY_TERMS, source>(); break;
  }
}

template <class Pass> FS_INLINE void work_on_posted() {
  if constexpr (!is_of_series<Pass>)
    work_on<Pass>();
  else if (fs_uniform(board.source) == FS_KEPT_LEVELS)
    work_in_posted_family<Pass, FS_KEPT_LEVELS>();
  else
    work_in_posted_family<Pass, FS_EVERY_LEVEL>();
}

/* Runs the pass of that number. */
template <class First, class... Rest> FS_INLINE void work_on_number(int number, pass_list<First, Rest...>) {
  if (number == passes::number_of<First>())
    work_on_posted<First>();
  else if constexpr (sizeof...(Rest) > 0)
    work_on_number(number, pass_list<Rest...>{});
}

/* A worker's whole life. One barrier says that a pass is posted, and another that it is done. Any pauses lie
 * between them. */
FS_INLINE void work() {
  fs_create_ring(&desks[threadIdx.x / FS_WARP].ring);
  for (;;) {
    fs_block_barrier();
    const int number = fs_uniform(board.pass);
    if (number == no_more_passes) return;
    work_on_number(number, passes{});
    fs_block_barrier();
  }
}

/* Waits for the system's other control warps. A cooperative launch has made them all resident. */
FS_INLINE void meet(const fs_launch &launch, fs_meeting *meeting) {
  __threadfence();
  __syncwarp();
  if (threadIdx.x % FS_WARP == 0) {
    board.meetings++;
    const unsigned everyone = board.meetings * launch.blocks;
    atomicAdd(&meeting->arrivals, 1);
    while (int(*(volatile unsigned *)&meeting->arrivals - everyone) < 0) __nanosleep(100);
  }
  __syncwarp();
  __threadfence();
}

/* Gives the block the histogram of all. The meeting's is never cleared: a block takes the difference from
 * what it last saw. See fs_note_pass for why that is safe. */
FS_COLD void join_histograms(const fs_launch &launch) {
  const int lane = threadIdx.x % FS_WARP;
  fs_meeting *meeting = launch.meetings + blockIdx.x / launch.blocks;
  for (int bin = lane; bin < FS_BLOCK_BINS; bin += FS_WARP)
    if (board.bins[fs_bin_address(bin)]) atomicAdd(meeting->bins + bin, board.bins[fs_bin_address(bin)]);
  meet(launch, meeting);
#pragma unroll 8
  for (int bin = lane; bin < FS_BLOCK_BINS; bin += FS_WARP) {
    const unsigned now = __ldcg(meeting->bins + bin);
    board.bins[fs_bin_address(bin)] = now - bins_last_seen(launch)[bin];
    bins_last_seen(launch)[bin] = now;
  }
}

/* Lanes k and k + FS_EXCHANGED_SUMS bring the block's sum k, and get that of all blocks. Meetings use the two
 * halves of the exchange in turn, so that one for each pass is enough. */
FS_COLD double join_blocks(const fs_launch &launch, int minima, double own) {
  static_assert(2 * FS_EXCHANGED_SUMS == FS_WARP);
  const int lane = threadIdx.x % FS_WARP;
  const int k = lane % FS_EXCHANGED_SUMS;
  const int team = blockIdx.x / launch.blocks;
  const int half = 2 * team + board.meetings % 2;
  double *exchange = launch.sums + half * launch.blocks * FS_EXCHANGED_SUMS + k;
  if (lane == k) __stcg(exchange + blockIdx.x % launch.blocks * FS_EXCHANGED_SUMS, own);
  meet(launch, launch.meetings + team);

  double total = k < minima ? FS_INFINITY : 0.0;
#pragma unroll 8
  for (int block = lane / FS_EXCHANGED_SUMS; block < launch.blocks; block += 2)
    total = fs_join_values(k, minima, total, __ldcg(exchange + block * FS_EXCHANGED_SUMS));
  return fs_join_values(k, minima, total, __shfl_xor_sync(FS_WHOLE_WARP, total, FS_EXCHANGED_SUMS));
}

/* Gives every lane of the control warp the sums of all the system's workers. */
template <int count, int minima> FS_INLINE void join_workers(const fs_launch &launch, double *sums) {
  const int k = threadIdx.x % FS_EXCHANGED_SUMS;
  double total = k < minima ? FS_INFINITY : 0.0;
#pragma unroll 4
  for (int worker = 0; k < count && worker < launch.lanes / FS_WARP; worker++)
    total = fs_join_values(k, minima, total, desks[worker].sums[k]);
  if (launch.blocks > 1) total = join_blocks(launch, minima, total);
  __syncwarp();
  FS_UNROLL
  for (int j = 0; j < count; j++) sums[j] = __shfl_sync(FS_WHOLE_WARP, total, j);
}

/* In the series' passes over every level, workers seldom wait for memory. They then get uneven shares of the
 * multiprocessor, and the last ones to finish cannot keep it busy. Other blocks would fill in. So only a
 * block that has it to itself pauses, for as long as all its workers have slices. */
template <class Pass> FS_INLINE int pauses_in_pass(const fs_system &system, int source) {
  if (!is_of_series<Pass> || source != FS_EVERY_LEVEL || shares_multiprocessor()) return 0;
  return fs_slice_count(system) / board.portions / FS_SLICES_PER_PAUSE;
}

/* Its team is the block's control warp. */
struct block_spectrum : fs_spectrum {
  const fs_launch *launch;
};
} // namespace

template <class Pass>
FS_INLINE void fs_run_on_gpu(fs_spectrum *spectrum, int source, const Pass &pass, double *sums) {
  constexpr bool is_histogram = std::is_same_v<Pass, fs_histogram_pass>;
  const fs_launch &launch = *static_cast<block_spectrum *>(spectrum)->launch;
  const fs_team warp = fs_team_of_lanes(FS_WARP);
  __syncwarp();
  const int pauses = pauses_in_pass<Pass>(spectrum->system, source);
  if (warp.rank == 0) {
    board.rings_have_first_slices =
        board.pass == passes::number_of<fs_estimate_pass>() && board.source == FS_EVERY_LEVEL;
    board.pass = passes::number_of<Pass>();
    board.source = source;
    board.pauses = pauses;
    *(Pass *)board.arguments = pass;
    if constexpr (std::is_same_v<Pass, fs_range_pass>) {
      board.system = spectrum->system;
      board.list_capacity = fs_list_capacity(spectrum->system.length, board.portions);
    }
  }
  if (is_histogram) fs_clear_bins(warp, board.bins, bins_per_lane);
  fs_block_barrier();
  for (int pause = 0; pause < pauses; pause++) fs_block_barrier();
  fs_block_barrier();

  if constexpr (is_histogram) {
    if (launch.blocks > 1) join_histograms(launch);
    __syncwarp();
    fs_find_thresholds(warp, board.bins, bins_per_lane, pass, sums);
  } else if constexpr (fs_about<Pass>::sums > 0) {
    join_workers<fs_about<Pass>::sums, fs_about<Pass>::minima>(launch, sums);
  }
}

namespace {
FS_INLINE void set_up_board(const fs_batch &batch, const fs_launch &launch) {
  const int lane = threadIdx.x % FS_WARP;
  const int workers = launch.lanes / FS_WARP;
  for (int bin = lane; launch.blocks > 1 && bin < FS_BLOCK_BINS; bin += FS_WARP)
    bins_last_seen(launch)[bin] = 0;
  if (lane == 0) {
    board.pass = no_more_passes;
    board.meetings = 0;
    board.method = batch.method;
    board.first_portion = int(blockIdx.x % launch.blocks) * workers;
    board.portions = launch.blocks * workers;
    board.lists = (double2 *)launch.windows + int64_t(blockIdx.x) * workers * launch.capacity;
    board.list_stride = launch.capacity;
    board.cached_slices = fs_cached_slices(launch.cache_bytes, gridDim.x * workers);
  }
  __syncwarp();
}

/* Blocks that start together stay in step: they all read their systems at once, and then all leave the memory
 * idle while they search. So in a long launch, blocks that share multiprocessors start one after another.
 * Each waits about as long as the whole GPU would take to solve all earlier ones' systems. */
FS_INLINE void stagger_start(const fs_batch &batch, const fs_launch &launch, unsigned tasks, int64_t system) {
  const int levels_per_microsecond = batch.weights ? 220000 : 400000;
  if (!shares_multiprocessor() || tasks < 8 * unsigned(launch.teams)) return;
  const int64_t length = min(fs_levels_of(&batch, system).count, launch.longest);
  const int microseconds = int(blockIdx.x * length / levels_per_microsecond);
  for (int slept = 0; slept < microseconds; slept++) __nanosleep(1000);
}

/* A multiprocessor does not share its time evenly among its blocks. So a block that is a whole team claims a
 * task whenever it is free, and all end together. No result depends on which team has a task. */
FS_INLINE unsigned next_task(const fs_launch &launch, unsigned task) {
  if (!launch.tasks_claimed) return task + launch.teams;
  unsigned claimed = 0;
  if (threadIdx.x % FS_WARP == 0) claimed = atomicAdd(launch.tasks_claimed, 1);
  return launch.teams + fs_uniform(claimed);
}

__global__ void __launch_bounds__(FS_WARP *FS_BLOCK_WARPS, 1)
    solve_by_blocks(const __grid_constant__ fs_batch batch, const __grid_constant__ fs_launch launch) {
  if (fs_uniform(threadIdx.x) < launch.lanes) {
    work();
    return;
  }
  set_up_board(batch, launch);
  block_spectrum spectrum = {};
  spectrum.team = fs_team_of_lanes(FS_WARP);
  spectrum.is_helper = blockIdx.x % launch.blocks > 0;
  spectrum.method = &board.method; /* so that what follows from it is not held in registers across passes */
  spectrum.is_long = true;
  spectrum.bins = FS_BLOCK_BINS;
  spectrum.launch = &launch;

  const unsigned tasks = unsigned(launch.listed ? launch.listed->count : launch.systems) * launch.runs;
  for (unsigned task = blockIdx.x / launch.blocks; task < tasks; task = next_task(launch, task)) {
    const unsigned place = task / launch.runs;
    const int64_t system = launch.first_system + (launch.listed ? launch.listed->systems[place] : place);
    if (task < unsigned(launch.teams)) stagger_start(batch, launch, tasks, system);
    fs_solve_run(&spectrum, batch, launch, launch.lanes * launch.blocks, system, task % launch.runs,
                 &board.notes);
  }
  __syncwarp();
  if (threadIdx.x % FS_WARP == 0) board.pass = no_more_passes;
  fs_block_barrier();
}

/* So that a team need not look through a ragged batch for its few systems. */
__global__ void list_systems(const __grid_constant__ fs_batch batch,
                             const __grid_constant__ fs_launch launch) {
  const int64_t index = int64_t(blockIdx.x) * blockDim.x + threadIdx.x;
  if (index >= launch.systems) return;
  const int64_t length = min(fs_levels_of(&batch, launch.first_system + index).count, batch.length);
  if (length >= launch.shortest && length <= launch.longest)
    launch.listed->systems[atomicAdd(&launch.listed->count, 1)] = int(index);
}

cudaError_t count_resident_blocks(int lanes, int blocks, int *resident) {
  return cudaOccupancyMaxActiveBlocksPerMultiprocessor(resident, solve_by_blocks, lanes + FS_WARP,
                                                       dynamic_shared_bytes(lanes, blocks));
}
} // namespace

cudaError_t fs_launch_blocks(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream) {
  void *arguments[] = {(void *)batch, (void *)launch};
  if (launch->listed) {
    constexpr int threads = 256;
    const cudaError_t error = cudaLaunchKernel((const void *)list_systems, launch->systems / threads + 1,
                                               threads, arguments, 0, stream);
    if (error) return error;
  }
  const void *kernel = (const void *)solve_by_blocks;
  const unsigned blocks = launch->teams * launch->blocks;
  const unsigned threads = launch->lanes + FS_WARP;
  const size_t bytes = dynamic_shared_bytes(launch->lanes, launch->blocks);
  if (launch->blocks > 1)
    return cudaLaunchCooperativeKernel(kernel, blocks, threads, arguments, bytes, stream);
  return cudaLaunchKernel(kernel, blocks, threads, arguments, bytes, stream);
}

cudaError_t fs_fit_blocks(int blocks, int *lanes, int *resident) {
  int device;
  int most_bytes;
  cudaFuncAttributes kernel;
  cudaError_t error = cudaGetDevice(&device);
  if (!error) error = cudaDeviceGetAttribute(&most_bytes, cudaDevAttrMaxSharedMemoryPerBlockOptin, device);
  if (!error) error = cudaFuncGetAttributes(&kernel, solve_by_blocks);
  if (error) return error;

  const size_t room = most_bytes - kernel.sharedSizeBytes;
  while (dynamic_shared_bytes(*lanes, blocks) > room) *lanes -= FS_WARP;
  error = cudaFuncSetAttribute(solve_by_blocks, cudaFuncAttributeMaxDynamicSharedMemorySize, int(room));
  if (!error) error = count_resident_blocks(*lanes, blocks, resident);
  if (error) return error;

  /* With an A100's shared memory, one worker less in each block makes room for another block. */
  const int fewer_lanes = *lanes - FS_WARP;
  if (fewer_lanes <= FS_MOST_LANES_OF_WARP) return cudaSuccess;
  int resident_with_fewer;
  error = count_resident_blocks(fewer_lanes, blocks, &resident_with_fewer);
  if (error) return error;
  const bool holds_more_workers = resident_with_fewer * fewer_lanes > *resident * *lanes;
  if (holds_more_workers) {
    *lanes = fewer_lanes;
    *resident = resident_with_fewer;
  }
  return cudaSuccess;
}
