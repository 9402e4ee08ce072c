/* The engine's CUDA backend. Each worker uploads on its own stream, each slot computes on its own, and one
 * stream downloads; events order them. The engine frees a slot only after its last event, so nothing is
 * overwritten early. */
#include "cuda/state.h"
#include "engine/trace.h"

/* Up to this many items, the kernel reads its scalars from pinned memory and writes its results there, which
 * costs less than the two copies. */
enum { DIRECT_ITEMS = 256 };

/* Slots hold twice what the rings do, so that a late worker does not leave the others without one. Counting
 * at most 32 workers bounds the memory on large hosts. A launch cannot be stopped, so a sweep's is kept to
 * 2^33 levels times points, a fraction of a second. */
static fs_layout layout(const fs_engine *engine, const fs_job *job) {
  const fs_options *options = &engine->choices.options;
  int64_t bytes = fs_smaller(options->threads, 32) * 2 * FS_RING_BYTES;
  int64_t slots = fs_smaller(128, fs_larger(4, bytes / options->chunk_bytes));
  int64_t points =
      job->whole.points > 1
          ? fs_larger(1, ((int64_t)1 << (job->whole.method.mesh ? 28 : 33)) / (job->whole.length + 1))
          : INT64_MAX;
  return (fs_layout){
      (int)slots,
      fs_smaller((int64_t)262144 * 32 / fs_larger(32, fs_table_width(job->columns)) / slots, points),
      FS_RING_BYTES / 2};
}

static int stage(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range piece, void **levels,
                 double **weights) {
  const fs_cuda_state *state = engine->state;
  const fs_cuda_slot *held = slot->buffers;
  fs_feeder *feeder = &state->feeders[worker->index];
  FS_CUDA(cudaSetDevice(engine->choices.options.device));
  if (state->mapped) {
    *levels = held->levels + piece.first * fs_level_size(&slot->batch);
    *weights = held->weights + piece.first;
  } else {
    feeder->turn = (feeder->turn + 1) % state->ring_pieces;
    FS_TRY(fs_span_wait(&feeder->copy[feeder->turn], &worker->busy.upload, 1));
    *levels = feeder->ring + feeder->turn * state->piece_bytes;
    *weights = (double *)((char *)*levels + state->piece_weights_at);
  }
  if (!engine->job->level_weights) *weights = NULL;
  return 0;
}

static int queue_upload(const fs_cuda_state *state, fs_feeder *feeder, const fs_slot *slot, fs_range piece,
                        bool weighted) {
  const fs_cuda_slot *held = slot->buffers;
  const char *from = feeder->ring + feeder->turn * state->piece_bytes;
  fs_span *copy = &feeder->copy[feeder->turn];
  int64_t size = fs_level_size(&slot->batch);
  FS_TRY(fs_span_start(copy, feeder->stream, true));
  FS_CUDA(cudaMemcpyAsync(held->levels + piece.first * size, from, (size_t)(piece.count * size),
                          cudaMemcpyHostToDevice, feeder->stream));
  if (weighted)
    FS_CUDA(cudaMemcpyAsync(held->weights + piece.first, from + state->piece_weights_at,
                            (size_t)piece.count * 8, cudaMemcpyHostToDevice, feeder->stream));
  FS_TRY(fs_span_stop(copy, feeder->stream));
  return slot->solitary ? 0 : FS_CUDA_CODE(cudaStreamWaitEvent(held->stream, copy->end, 0));
}

static int upload(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range piece) {
  const fs_cuda_state *state = engine->state;
  fs_trace_begin("upload");
  int error = state->mapped ? 0
                            : queue_upload(state, &state->feeders[worker->index], slot, piece,
                                           engine->job->level_weights);
  fs_trace_end();
  return error;
}

static int prepare(fs_engine *engine, fs_slot *slot) {
  (void)engine;
  const fs_cuda_slot *held = slot->buffers;
  return slot->solitary ? 0 : FS_CUDA_CODE(cudaEventRecord(held->loaded, held->stream));
}

/* Packs the chunk's per-system arrays into `host`, and points the batch at their places in `target`. */
static size_t pack_scalars(fs_batch *batch, int64_t systems, char *host, const char *target) {
  size_t used = 0;
  if (batch->offsets) {
    used = (size_t)(systems + 1) * sizeof *batch->offsets;
    memcpy(host, batch->offsets, used);
    batch->offsets = (const int64_t *)target;
  }
  for (fermisolve_values *column = batch->inputs; column < batch->inputs + FS_INPUTS; column++) {
    if (!column->data) continue;
    for (int64_t s = 0; s < systems; s++) ((double *)(host + used))[s] = fs_value_at(column, s);
    *column = (fermisolve_values){(const double *)(target + used), 1, 0};
    used += (size_t)systems * sizeof(double);
  }
  return used;
}

static int queue_compute(const fs_engine *engine, const fs_slot *slot, bool direct, cudaStream_t stream) {
  const fs_cuda_state *state = engine->state;
  fs_cuda_slot *held = slot->buffers, *owner = slot->owner->buffers;
  fs_batch batch = slot->batch;
  batch.levels = owner->levels;
  batch.weights = engine->job->level_weights ? owner->weights : state->whole.weights;
  memcpy(batch.axes, state->whole.axes, sizeof batch.axes);
  batch.defects = state->whole.defects;
  fs_table results = fs_slot_table(engine, slot, direct ? slot->cells : held->cells);
  batch.outputs = fs_outputs_to(&results);
  batch.occupations = engine->job->occupations ? held->occupations : NULL;
  size_t bytes =
      pack_scalars(&batch, slot->systems, held->host_scalars, direct ? held->host_scalars : held->scalars);
  if (bytes && !direct)
    FS_CUDA(cudaMemcpyAsync(held->scalars, held->host_scalars, bytes, cudaMemcpyHostToDevice, stream));
  if (owner != held) FS_CUDA(cudaStreamWaitEvent(stream, owner->loaded, 0));
  FS_TRY(fs_span_start(&held->compute, stream, slot->solitary));
  FS_TRY(fs_gpu_solve(&batch, stream));
  return fs_span_stop(&held->compute, stream);
}

static int queue_download(const fs_engine *engine, const fs_slot *slot, bool direct) {
  const fs_cuda_state *state = engine->state;
  fs_cuda_slot *held = slot->buffers;
  bool occupations = engine->job->occupations && !state->mapped;
  held->download.end = NULL;
  if (direct && !occupations) return 0;
  FS_CUDA(cudaStreamWaitEvent(state->download, held->compute.end, 0));
  FS_TRY(fs_span_start(&held->download, state->download, slot->solitary));
  if (!direct)
    FS_CUDA(cudaMemcpyAsync(slot->cells, held->cells,
                            (size_t)(slot->items.count * 8 * fs_table_width(engine->job->columns)),
                            cudaMemcpyDeviceToHost, state->download));
  if (occupations)
    FS_CUDA(cudaMemcpyAsync(held->host_occupations, held->occupations, (size_t)slot->levels.count * 8,
                            cudaMemcpyDeviceToHost, state->download));
  return fs_span_stop(&held->download, state->download);
}

static int launch(fs_engine *engine, fs_worker *worker, fs_slot *slot) {
  const fs_cuda_state *state = engine->state;
  bool direct = state->mapped || slot->items.count <= DIRECT_ITEMS;
  /* A chunk of one piece stays on the stream that uploaded it, which saves two calls. */
  cudaStream_t stream =
      slot->solitary ? state->feeders[worker->index].stream : ((fs_cuda_slot *)slot->buffers)->stream;
  if (slot->owner != slot) FS_CUDA(cudaSetDevice(engine->choices.options.device));
  fs_trace_begin("compute");
  int error = queue_compute(engine, slot, direct, stream);
  fs_trace_end();
  fs_trace_begin("download");
  if (!error) error = queue_download(engine, slot, direct);
  fs_trace_end();
  return error;
}

static int finished(fs_engine *engine, fs_slot *slot, bool *done) {
  fs_cuda_state *state = engine->state;
  fs_cuda_slot *held = slot->buffers;
  cudaError_t error = cudaEventQuery(held->download.end ? held->download.end : held->compute.end);
  *done = error == cudaSuccess;
  if (!*done) return error == cudaErrorNotReady ? 0 : fs_cuda_check(error, "a queued copy or kernel");
  FS_TRY(fs_span_take(&held->compute, &state->busy.compute,
                      slot->solitary ? 1.0 / engine->choices.options.threads : 1));
  return fs_span_take(&held->download, &state->busy.download, 1);
}

static int end(fs_engine *engine, fs_timing *timing) {
  fs_cuda_state *state = engine->state;
  int threads = engine->choices.options.threads;
  for (int i = 0; i < threads; i++) {
    FS_CUDA(cudaStreamSynchronize(state->feeders[i].stream));
    for (int k = 0; k < FS_MOST_PIECES; k++)
      FS_TRY(fs_span_take(&state->feeders[i].copy[k], &timing->upload, 1.0 / threads));
  }
  for (int i = 0; i < FS_COUNT_OF(engine->slots); i++)
    if (engine->slots[i].buffers)
      FS_CUDA(cudaStreamSynchronize(((fs_cuda_slot *)engine->slots[i].buffers)->stream));
  timing->compute += state->busy.compute;
  timing->download += state->busy.download;
  return FS_CUDA_CODE(cudaStreamSynchronize(state->download));
}

const fs_backend fs_cuda_backend = {fs_cuda_open,    fs_cuda_close, layout, fs_cuda_reserve,
                                    fs_cuda_release, fs_cuda_begin, end,    stage,
                                    upload,          prepare,       launch, finished};
