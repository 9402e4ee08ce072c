/* Gives each system of a batch its team, and the teams their scratch memory. */
#include "cuda/check.h"
#include "engine/steps.h"
#include <pthread.h>

enum { MOST_DEVICES = 64 };

/* The pool keeps what a launch frees for the next one. */
typedef struct {
  cudaMemPool_t pool;
  int multiprocessors, cache_bytes;
  int lanes[FS_COUNT_OF(fs_gpu_teams)], resident_blocks[FS_COUNT_OF(fs_gpu_teams)];
} device_facts;

static pthread_mutex_t facts_lock = PTHREAD_MUTEX_INITIALIZER;
static device_facts known_facts[MOST_DEVICES];

static int learn_facts(int device, device_facts *facts) {
  struct cudaMemPoolProps where = {.allocType = cudaMemAllocationTypePinned,
                                   .location = {.type = cudaMemLocationTypeDevice, .id = device}};
  FS_CUDA(cudaDeviceGetAttribute(&facts->multiprocessors, cudaDevAttrMultiProcessorCount, device));
  FS_CUDA(cudaDeviceGetAttribute(&facts->cache_bytes, cudaDevAttrL2CacheSize, device));
  for (int t = 0; t < FS_COUNT_OF(fs_gpu_teams); t++) {
    facts->lanes[t] = fs_gpu_teams[t].lanes;
    FS_CUDA(fs_fit_blocks(fs_gpu_teams[t].blocks, &facts->lanes[t], &facts->resident_blocks[t]));
    facts->resident_blocks[t] *= facts->multiprocessors;
  }
  FS_CUDA(cudaMemPoolCreate(&facts->pool, &where));
  return FS_CUDA_CODE(
      cudaMemPoolSetAttribute(facts->pool, cudaMemPoolAttrReleaseThreshold, &(uint64_t){UINT64_MAX}));
}

static int current_facts(const device_facts **facts) {
  int device;
  FS_CUDA(cudaGetDevice(&device));
  if (device >= MOST_DEVICES) return fs_refuse("GPU numbers go up to %d", MOST_DEVICES - 1);
  pthread_mutex_lock(&facts_lock);
  int error = known_facts[device].pool ? 0 : learn_facts(device, &known_facts[device]);
  pthread_mutex_unlock(&facts_lock);
  *facts = &known_facts[device];
  return error;
}

void fs_gpu_trim(void) {
  const device_facts *facts;
  if (!current_facts(&facts)) cudaMemPoolTrimTo(facts->pool, 0);
}

/* Runs are as long as still gives each resident team a few, since each selects for itself. */
static void cut_into_runs(const fs_batch *batch, int64_t resident_teams, fs_launch *launch) {
  int64_t points = fs_larger(1, fs_smaller(batch->points, batch->items));
  launch->run_points = (int)fs_larger(1, fs_smaller(points, fs_divide_up(batch->items, 2 * resident_teams)));
  launch->runs = (int)fs_divide_up(points, launch->run_points);
}

/* Taking memory from the pool and giving it back costs as much as a small launch, and makes streams wait for
 * each other. So a launch uses the processor's scratch memory, if it has any that suits. */
static int take_scratch(const fs_processor *processor, const device_facts *facts, size_t bytes,
                        void **memory) {
  fs_scratch *scratch = processor->scratch;
  if (!scratch || (bytes > 4 * FS_MIB && !scratch->may_be_large))
    return FS_CUDA_CODE(cudaMallocFromPoolAsync(memory, bytes, facts->pool, processor->stream));
  if (bytes > scratch->bytes) {
    if (scratch->memory) FS_CUDA(cudaFreeAsync(scratch->memory, processor->stream));
    *scratch = (fs_scratch){.may_be_large = scratch->may_be_large};
    FS_CUDA(cudaMallocFromPoolAsync(&scratch->memory, bytes, facts->pool, processor->stream));
    scratch->bytes = bytes;
  }
  *memory = scratch->memory;
  return 0;
}

static void return_scratch(const fs_processor *processor, void *memory) {
  if (!processor->scratch || memory != processor->scratch->memory) cudaFreeAsync(memory, processor->stream);
}

static int launch_blocks(const fs_processor *processor, const fs_batch *batch, const device_facts *facts,
                         int resident, fs_launch *launch) {
  cudaStream_t stream = processor->stream;
  launch->cache_bytes = facts->cache_bytes;
  launch->blocks = (int)fs_smaller(launch->blocks, resident);
  cut_into_runs(batch, resident / launch->blocks, launch);
  launch->teams =
      (int)fs_larger(1, fs_smaller(resident / launch->blocks, (int64_t)launch->systems * launch->runs));
  const int workers = launch->blocks * launch->lanes / 32;
  launch->capacity = fs_list_capacity(fs_smaller(launch->longest, batch->length), workers);

  /* One allocation holds the windows, the sums, the meetings, the claims and the list. The last three start
   * zeroed. */
  const bool listed = batch->shortest < launch->shortest || batch->length > launch->longest;
  const int64_t windows = (int64_t)launch->teams * workers * 2 * launch->capacity;
  const int64_t sums = (int64_t)launch->teams * 2 * launch->blocks * FS_EXCHANGED_SUMS;
  const int64_t meetings = launch->blocks > 1 ? launch->teams : 0;
  const int claims = launch->blocks == 1 && (int64_t)launch->systems * launch->runs > launch->teams;
  const size_t zeroed = (size_t)meetings * sizeof(fs_meeting) + (size_t)claims * sizeof(unsigned) +
                        (listed ? sizeof(fs_listed_systems) : 0);
  const size_t list_bytes = listed ? (size_t)launch->systems * sizeof(int) : 0;
  const size_t bytes = (size_t)(windows + sums) * sizeof(double) + zeroed + list_bytes;
  FS_TRY(take_scratch(processor, facts, bytes, (void **)&launch->windows));
  launch->sums = launch->windows + windows;
  launch->meetings = (fs_meeting *)(launch->sums + sums);
  unsigned *after_meetings = (unsigned *)(launch->meetings + meetings);
  launch->tasks_claimed = claims ? after_meetings : NULL;
  launch->listed = listed ? (fs_listed_systems *)(after_meetings + claims) : NULL;
  int error = zeroed ? FS_CUDA_CODE(cudaMemsetAsync(launch->meetings, 0, zeroed, stream)) : 0;
  if (!error) error = FS_CUDA_CODE(fs_launch_blocks(batch, launch, stream));
  return_scratch(processor, launch->windows);
  return error;
}

/* Allocates launch->windows, and puts any mesh after them. It crosses the bus with each launch, being small
 * beside the levels. */
static int allocate_with_mesh(const fs_mesh *host, const device_facts *facts, int64_t doubles,
                              fs_launch *launch, fs_mesh *mesh, cudaStream_t stream) {
  *mesh = host ? *host : (fs_mesh){0};
  FS_CUDA(cudaMallocFromPoolAsync((void **)&launch->windows, (size_t)(8 * doubles + mesh->bytes), facts->pool,
                                  stream));
  if (!host) return 0;
  mesh->sizes = launch->windows + doubles;
  if (host->multiplicity) mesh->multiplicity = mesh->sizes + (host->multiplicity - host->sizes);
  if (host->indices) mesh->indices = (int *)mesh->sizes + (host->indices - (int *)host->sizes);
  return FS_CUDA_CODE(
      cudaMemcpyAsync(mesh->sizes, host->sizes, (size_t)mesh->bytes, cudaMemcpyHostToDevice, stream));
}

static int launch_mesh(const fs_batch *batch, const device_facts *facts, fs_launch launch,
                       cudaStream_t stream) {
  const int64_t resident = (int64_t)2 * facts->multiprocessors;
  fs_mesh mesh;
  cut_into_runs(batch, resident, &launch);
  launch.teams = (int)fs_larger(1, fs_smaller(resident, (int64_t)launch.systems * launch.runs));
  const int64_t rows = batch->length / batch->method.mesh->kpoints;
  int error = allocate_with_mesh(batch->method.mesh, facts, FS_DOUBLES_PER_BAND * rows * launch.teams,
                                 &launch, &mesh, stream);
  if (!error) error = FS_CUDA_CODE(fs_launch_mesh(batch, &launch, &mesh, stream));
  if (launch.windows) cudaFreeAsync(launch.windows, stream);
  return error;
}

static fs_launch launch_of_all(const fs_batch *batch) {
  const fs_range systems = fs_systems_of(batch);
  return (fs_launch){.first_system = systems.first, .systems = (int)systems.count};
}

static int launch_without_defects(const fs_processor *processor, const fs_batch *batch,
                                  const device_facts *facts) {
  cudaStream_t stream = processor->stream;
  const fs_launch whole = launch_of_all(batch);
  if (batch->method.mesh) return launch_mesh(batch, facts, whole, stream);
  for (int t = 0; t < FS_COUNT_OF(fs_gpu_teams); t++) {
    fs_launch launch = whole;
    launch.shortest = t ? fs_gpu_teams[t - 1].longest + 1 : 0;
    launch.longest = fs_gpu_teams[t].longest;
    launch.lanes = facts->lanes[t];
    launch.blocks = fs_gpu_teams[t].blocks;
    if (batch->shortest > launch.longest || batch->length < launch.shortest) continue;
    if (launch.lanes > FS_MOST_LANES_OF_WARP) {
      FS_TRY(launch_blocks(processor, batch, facts, facts->resident_blocks[t], &launch));
    } else {
      cut_into_runs(batch, (int64_t)facts->multiprocessors * FS_LANE_WARPS * 32 / launch.lanes, &launch);
      FS_CUDA(fs_launch_lanes(batch, &launch, stream));
    }
  }
  return 0;
}

/* The hosts' band edges come first. A long table leaves room for fewer warps. */
static int launch_defects(const fs_batch *batch, const device_facts *facts, fs_launch launch,
                          cudaStream_t stream) {
  const int64_t each =
      fs_defect_team_doubles(batch, batch->method.mesh ? batch->length / batch->method.mesh->kpoints : 0);
  const int64_t resident = fs_smaller((int64_t)16 * facts->multiprocessors, fs_divide_up(8 * FS_MIB, each));
  fs_batch neutral = fs_neutral_batch(batch);
  fs_mesh mesh;
  cut_into_runs(batch, resident, &launch);
  launch.run_points = (int)fs_divide_up(launch.run_points, 32) * 32;
  launch.runs = (int)fs_divide_up(fs_larger(1, fs_smaller(batch->points, batch->items)), launch.run_points);
  launch.teams = (int)fs_larger(1, fs_smaller(resident, (int64_t)launch.systems * launch.runs));
  int error = allocate_with_mesh(batch->method.mesh, facts, each * launch.teams + FS_RESULTS * neutral.items,
                                 &launch, &mesh, stream);
  launch.sums = launch.windows + each * launch.teams;
  neutral.outputs =
      fs_outputs_to(&(fs_table){.cells = launch.sums, .stride = neutral.items, .columns = FS_ALL_RESULTS});
  if (!error) error = launch_without_defects(&(fs_processor){.stream = stream}, &neutral, facts);
  if (!error) error = FS_CUDA_CODE(fs_launch_defects(batch, &launch, &mesh, stream));
  if (launch.windows) cudaFreeAsync(launch.windows, stream);
  return error;
}

static int queue_solve(const fs_processor *processor, const fs_batch *batch) {
  const device_facts *facts;
  FS_TRY(current_facts(&facts));
  if (batch->defects.rows) return launch_defects(batch, facts, launch_of_all(batch), processor->stream);
  return launch_without_defects(processor, batch, facts);
}

int fs_gpu_solve(const fs_batch *batch, void *stream) {
  return queue_solve(&(fs_processor){.stream = stream}, batch);
}

int fs_gpu_pull_back(const fs_batch *batch, const fermisolve_gradient *gradient, void *stream) {
  return FS_CUDA_CODE(fs_launch_pull_back(batch, gradient, stream));
}

static int allocate_on_stream(const fs_processor *processor, int64_t doubles, double **memory) {
  const device_facts *facts;
  FS_TRY(current_facts(&facts));
  return FS_CUDA_CODE(cudaMallocFromPoolAsync((void **)memory, (size_t)doubles * sizeof(double), facts->pool,
                                              processor->stream));
}

static void release_on_stream(const fs_processor *processor, double *memory) {
  cudaFreeAsync(memory, processor->stream);
}

static int queue_move(const fs_processor *processor, const fs_batch *batch, const fs_correction *correction) {
  return FS_CUDA_CODE(fs_launch_move_levels(batch, correction, processor->stream));
}

static int queue_observe(const fs_processor *processor, const fs_batch *batch) {
  return FS_CUDA_CODE(fs_launch_observe(batch, processor->stream));
}

static int queue_transport(const fs_processor *processor, const fs_batch *batch) {
  return FS_CUDA_CODE(fs_launch_transport(batch, processor->stream));
}

static int copy_on_stream(const fs_processor *processor, double *to, const double *from, int64_t doubles) {
  return fs_gpu_copy(to, from, doubles * (int64_t)sizeof(double), processor->stream);
}

static int queue_all_steps(const fs_processor *processor, const fs_batch *batch) {
  return fs_gpu_process_with_constants(*batch, NULL, processor->stream);
}

static const fs_walker *walker_of_gpu(void) {
  return &fs_gpu_walker;
}

const fs_steps fs_gpu_steps = {.allocate = allocate_on_stream,
                               .release = release_on_stream,
                               .copy = copy_on_stream,
                               .move_levels = queue_move,
                               .solve = queue_solve,
                               .observe = queue_observe,
                               .transport = queue_transport,
                               .process = queue_all_steps,
                               .walker = walker_of_gpu};

int fs_gpu_process_with_constants(fs_batch batch, fs_scratch *scratch, void *stream) {
  const device_facts *facts;
  void *copies[FS_CONSTANTS] = {0};
  int error = current_facts(&facts);
  for (int c = 0; c < FS_CONSTANTS && !error; c++) {
    const fs_constant constant = fs_constant_of(&batch, c);
    const size_t bytes = (size_t)constant.count * sizeof(double);
    if (!*constant.values) continue;
    error = FS_CUDA_CODE(cudaMallocFromPoolAsync(&copies[c], bytes, facts->pool, stream));
    if (!error)
      error =
          FS_CUDA_CODE(cudaMemcpyAsync(copies[c], *constant.values, bytes, cudaMemcpyHostToDevice, stream));
    *constant.values = copies[c];
  }
  const fs_processor processor = {.steps = &fs_gpu_steps, .stream = stream, .scratch = scratch};
  if (!error) error = fs_process(&processor, &batch);
  for (int c = 0; c < FS_CONSTANTS; c++)
    if (copies[c]) cudaFreeAsync(copies[c], stream);
  return error;
}
