#include "cuda/state.h"
#include <stdio.h>

static int create_stream(cudaStream_t *stream) {
  return FS_CUDA_CODE(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
}

static int64_t aligned(int64_t bytes) {
  return fs_divide_up(bytes, 256) * 256;
}

int fs_cuda_open(fs_engine *engine) {
  fermisolve_choices *choices = &engine->choices;
  fermisolve_options *options = &choices->options;
  int count = fermisolve_gpu_count();
  if (!count) return FERMISOLVE_ERROR_UNAVAILABLE;
  if (options->device < 0 || options->device >= count)
    return fs_refuse("there is no GPU number %d among the %d visible", options->device, count);
  struct cudaDeviceProp properties;
  FS_CUDA(cudaSetDevice(options->device));
  FS_CUDA(cudaGetDeviceProperties(&properties, options->device));
  cudaError_t probed = fs_fit_blocks(1, &(int){32}, &(int){0});
  if (probed == cudaErrorNoKernelImageForDevice || probed == cudaErrorInvalidDeviceFunction)
    return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                   "this build has no code for the %s; add %d%d to CMAKE_CUDA_ARCHITECTURES", properties.name,
                   properties.major, properties.minor);
  FS_TRY(fs_cuda_check(probed, "loading the kernels"));
  snprintf(choices->device, sizeof choices->device, "%.100s", properties.name);
  for (size_t i = 0; i < sizeof properties.uuid.bytes; i++)
    snprintf(choices->identity + 2 * i, 3, "%02x", (unsigned char)properties.uuid.bytes[i]);
  if (options->transfer == FERMISOLVE_TRANSFER_AUTO)
    options->transfer = properties.integrated ? FERMISOLVE_TRANSFER_MAPPED : FERMISOLVE_TRANSFER_COPY;
  if (!options->chunk_bytes) options->chunk_bytes = 32 * FS_MIB;

  fs_cuda_state *state = calloc(1, sizeof *state);
  engine->state = state;
  if (state) state->feeders = calloc((size_t)options->threads, sizeof *state->feeders);
  if (!state || !state->feeders) return fs_out_of_memory("workers");
  state->mapped = options->transfer == FERMISOLVE_TRANSFER_MAPPED;
  for (int i = 0; i < options->threads; i++) {
    FS_TRY(create_stream(&state->feeders[i].stream));
    for (int k = 0; k < FS_MOST_PIECES; k++) FS_TRY(fs_span_create(&state->feeders[i].copy[k]));
  }
  return create_stream(&state->download);
}

void fs_cuda_close(fs_engine *engine) {
  fs_cuda_state *state = engine->state;
  cudaSetDevice(engine->choices.options.device); /* another thread may have opened it */
  for (int i = 0; state->feeders && i < engine->choices.options.threads; i++) {
    cudaFree(state->feeders[i].scratch.memory);
    if (state->feeders[i].stream) cudaStreamDestroy(state->feeders[i].stream);
    for (int k = 0; k < FS_MOST_PIECES; k++) fs_span_destroy(&state->feeders[i].copy[k]);
  }
  if (state->download) cudaStreamDestroy(state->download);
  fs_gpu_free_pinned(state->pieces);
  cudaFree(state->constants);
  fs_gpu_trim();
  free(state->feeders);
  free(state);
}

static void *take(char **block, int64_t bytes) {
  void *part = *block;
  *block += aligned(bytes);
  return part;
}

int fs_cuda_reserve(fs_engine *engine, fs_slot *slot) {
  const fs_cuda_state *state = engine->state;
  const fs_capacity *size = &slot->capacity;
  fs_cuda_slot *held = calloc(1, sizeof *held);
  slot->buffers = held;
  if (!held) return fs_out_of_memory("a slot");
  const int64_t scalars = size->scalar_bytes;
  const int64_t results = size->result_bytes;
  const int64_t outputs = aligned(scalars) + aligned(results) + aligned(size->occupation_bytes);
  int64_t spectra = 0;
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) spectra += aligned(size->array_bytes[a]);
  if (!state->mapped) FS_TRY(fs_gpu_allocate((void **)&held->device_block, spectra + outputs));
  FS_TRY(fs_gpu_allocate_pinned((void **)&held->pinned_block, outputs + (state->mapped ? spectra : 0)));
  char *device = held->device_block;
  char *pinned = held->pinned_block;
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++)
    held->arrays[a] = take(state->mapped ? &pinned : &device, size->array_bytes[a]);
  held->host_scalars = take(&pinned, scalars);
  slot->cells = take(&pinned, results);
  held->host_occupations = take(&pinned, size->occupation_bytes);
  slot->occupations = held->host_occupations;
  held->scalars = state->mapped ? held->host_scalars : take(&device, scalars);
  held->cells = state->mapped ? slot->cells : take(&device, results);
  held->occupations = state->mapped ? held->host_occupations : take(&device, size->occupation_bytes);
  FS_TRY(create_stream(&held->stream));
  FS_TRY(fs_span_create(&held->compute));
  FS_TRY(fs_span_create(&held->download));
  return FS_CUDA_CODE(cudaEventCreateWithFlags(&held->loaded, cudaEventDisableTiming));
}

void fs_cuda_release(fs_slot *slot) {
  fs_cuda_slot *held = slot->buffers;
  if (!held) return;
  cudaFree(held->device_block);
  cudaFree(held->scratch.memory);
  fs_gpu_free_pinned(held->pinned_block);
  if (held->stream) cudaStreamDestroy(held->stream);
  if (held->loaded) cudaEventDestroy(held->loaded);
  fs_span_destroy(&held->compute);
  fs_span_destroy(&held->download);
  free(held);
  slot->buffers = NULL;
}

static int reserve_pieces(fs_cuda_state *state, int threads, const fs_capacity *piece) {
  int64_t bytes = 0;
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) {
    state->array_at[a] = bytes;
    bytes += aligned(piece->array_bytes[a]);
  }
  state->piece_bytes = bytes;
  state->ring_pieces = (int)fs_larger(2, fs_smaller(FS_MOST_PIECES, FS_RING_BYTES / fs_larger(bytes, 1)));

  int64_t ring = state->mapped ? 0 : bytes * state->ring_pieces;
  if (ring * threads > state->pinned_bytes) {
    fs_gpu_free_pinned(state->pieces);
    state->pieces = NULL;
    state->pinned_bytes = 0;
    FS_TRY(fs_gpu_allocate_pinned((void **)&state->pieces, ring * threads));
    state->pinned_bytes = ring * threads;
  }
  for (int i = 0; i < threads; i++) state->feeders[i].ring = state->pieces + i * ring;
  return 0;
}

static int upload_constants(fs_cuda_state *state, const fs_batch *whole) {
  state->whole = *whole;
  if (!whole->shared_weights) state->whole.weights = NULL;
  fs_constant arrays[FS_CONSTANTS + 1] = {[FS_CONSTANTS] = {&state->whole.weights, whole->length}};
  int64_t total = 0;
  for (int i = 0; i < FS_CONSTANTS; i++) arrays[i] = fs_constant_of(&state->whole, i);
  for (int i = 0; i <= FS_CONSTANTS; i++) total += *arrays[i].values ? arrays[i].count : 0;
  if (total > state->constant_count) {
    cudaFree(state->constants);
    state->constants = NULL;
    state->constant_count = 0;
    FS_TRY(fs_gpu_allocate((void **)&state->constants, total * 8));
    state->constant_count = total;
  }
  double *next = state->constants;
  for (int i = 0; i <= FS_CONSTANTS; i++) {
    if (!*arrays[i].values) continue;
    FS_TRY(fs_gpu_copy(next, *arrays[i].values, arrays[i].count * 8, fs_gpu_own_stream()));
    *arrays[i].values = next;
    next += arrays[i].count;
  }
  return 0;
}

int fs_cuda_begin(fs_engine *engine, const fs_job *job, const fs_capacity *piece) {
  fs_cuda_state *state = engine->state;
  state->busy = (fermisolve_timing){0};
  FS_CUDA(cudaSetDevice(engine->choices.options.device));
  if (!job->source.fill_device) FS_TRY(reserve_pieces(state, engine->choices.options.threads, piece));
  FS_TRY(upload_constants(state, &job->whole));
  /* A kernel's first launch loads it and sizes its stack, which stalls every stream. An empty one does that
   * now. */
  fs_batch nothing = job->whole;
  nothing.items = 0;
  FS_TRY(fs_gpu_solve(&nothing, state->download));
  return FS_CUDA_CODE(cudaStreamSynchronize(state->download));
}
