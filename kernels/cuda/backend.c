/* The engine's CUDA backend. Each worker uploads on its own stream, each slot computes on its own, and one
 * stream downloads; events order them. The engine frees a slot only after its last event, so nothing is
 * overwritten early. */
#include "cuda/state.h"

#include "engine/trace.h"

/* Of results, in all slots together. */
enum { MOST_CELLS = 8 << 20 };

/* Slots hold twice what the rings do, so that a late worker does not leave the others without one. Counting
 * at most 32 workers bounds the memory on large hosts. A launch cannot be stopped, so a sweep's is kept to
 * 2^33 levels times points, a fraction of a second. */
static fs_layout layout(const fs_engine *engine, const fs_job *job) {
  const fermisolve_options *options = &engine->choices.options;
  const int64_t ring_bytes = fs_smaller(options->threads, 32) * FS_RING_BYTES;
  const int64_t slots = fs_smaller(128, fs_larger(4, 2 * ring_bytes / options->chunk_bytes));
  int64_t items = MOST_CELLS / fs_larger(32, fs_table_width(&job->columns)) / slots;
  if (job->whole.points > 1) {
    const int64_t most_work = (int64_t)1 << (job->whole.method.mesh ? 28 : 33);
    items = fs_smaller(items, most_work / (job->whole.length + 1));
  }
  /* A source on the device needs no ring, and fills a whole chunk at once. */
  return (fs_layout){.slots = (int)slots,
                     .items = fs_larger(1, items),
                     .piece_bytes = job->source.fill_device ? 0 : FS_RING_BYTES / 2};
}

/* Makes the chunk's launch wait for what a feeder has queued. A solitary chunk is launched on the feeder's
 * stream. */
static int order_before_launch(const fs_slot *slot, const fs_span *queued) {
  const fs_cuda_slot *held = slot->buffers;
  return slot->solitary ? 0 : FS_CUDA_CODE(cudaStreamWaitEvent(held->stream, queued->end, 0));
}

static int fill_on_device(const fs_job *job, fs_feeder *feeder, fs_worker *worker, const fs_slot *slot,
                          fs_range levels) {
  const fs_cuda_slot *held = slot->buffers;
  const fermisolve_piece piece = fs_piece_of_chunk(job, slot, levels, held->arrays, levels.first);
  feeder->turn = (feeder->turn + 1) % FS_MOST_PIECES;
  fs_span *filling = &feeder->copy[feeder->turn];
  FS_TRY(fs_span_wait(filling, &worker->busy.upload, 1));
  FS_TRY(fs_span_start(filling, feeder->stream, true));
  if (levels.count) FS_TRY(job->source.fill_device(job->source.state, &piece, feeder->stream));
  FS_TRY(fs_span_stop(filling, feeder->stream));
  return order_before_launch(slot, filling);
}

static int queue_upload(const fs_job *job, fs_feeder *feeder, const fs_slot *slot, fs_range levels,
                        char *const *arrays) {
  const fs_cuda_slot *held = slot->buffers;
  fs_span *copy = &feeder->copy[feeder->turn];
  FS_TRY(fs_span_start(copy, feeder->stream, true));
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) {
    const int64_t size = fs_bytes_per_level(job, a);
    if (size)
      FS_CUDA(cudaMemcpyAsync(held->arrays[a] + levels.first * size, arrays[a], (size_t)(levels.count * size),
                              cudaMemcpyHostToDevice, feeder->stream));
  }
  FS_TRY(fs_span_stop(copy, feeder->stream));
  return order_before_launch(slot, copy);
}

/* Reads into the next piece of the feeder's ring, once its last copy has left it. */
static int read_and_upload(const fs_engine *engine, fs_feeder *feeder, fs_worker *worker, const fs_slot *slot,
                           fs_range levels) {
  const fs_cuda_state *state = engine->state;
  feeder->turn = (feeder->turn + 1) % state->ring_pieces;
  FS_TRY(fs_span_wait(&feeder->copy[feeder->turn], &worker->busy.upload, 1));
  char *arrays[FS_LEVEL_ARRAYS];
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++)
    arrays[a] = feeder->ring + feeder->turn * state->piece_bytes + state->array_at[a];
  const fermisolve_piece piece = fs_piece_of_chunk(engine->job, slot, levels, arrays, 0);
  FS_TRY(fs_read_piece(engine->job, worker, &piece));
  fs_trace_begin("upload");
  const int error = queue_upload(engine->job, feeder, slot, levels, arrays);
  fs_trace_end();
  return error;
}

static int load(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range levels) {
  const fs_cuda_state *state = engine->state;
  const fs_cuda_slot *held = slot->buffers;
  fs_feeder *feeder = &state->feeders[worker->index];
  FS_CUDA(cudaSetDevice(engine->choices.options.device));
  if (engine->job->source.fill_device) return fill_on_device(engine->job, feeder, worker, slot, levels);
  if (!state->mapped) return read_and_upload(engine, feeder, worker, slot, levels);
  const fermisolve_piece piece = fs_piece_of_chunk(engine->job, slot, levels, held->arrays, levels.first);
  return fs_read_piece(engine->job, worker, &piece);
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
    *column = (fermisolve_values){.data = (const double *)(target + used), .stride = 1};
    used += (size_t)systems * sizeof(double);
  }
  return used;
}

static int queue_compute(const fs_engine *engine, const fs_slot *slot, bool direct,
                         const fs_processor *processor) {
  const fs_cuda_state *state = engine->state;
  cudaStream_t stream = processor->stream;
  fs_cuda_slot *held = slot->buffers;
  fs_cuda_slot *owner = slot->owner->buffers;
  fs_batch batch =
      fs_slot_batch(engine->job, slot, owner->arrays, direct ? slot->cells : held->cells, held->occupations);
  if (batch.shared_weights) batch.weights = state->whole.weights;
  memcpy(batch.axes, state->whole.axes, sizeof batch.axes);
  batch.defects = state->whole.defects;

  size_t bytes = pack_scalars(&batch, fs_systems_of(&batch).count, held->host_scalars,
                              direct ? held->host_scalars : held->scalars);
  if (bytes && !direct)
    FS_CUDA(cudaMemcpyAsync(held->scalars, held->host_scalars, bytes, cudaMemcpyHostToDevice, stream));
  if (owner != held) FS_CUDA(cudaStreamWaitEvent(stream, owner->loaded, 0));
  FS_TRY(fs_span_start(&held->compute, stream, slot->solitary));
  FS_TRY(fs_process(processor, &batch));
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
                            (size_t)(slot->items.count * 8 * fs_table_width(&engine->job->columns)),
                            cudaMemcpyDeviceToHost, state->download));
  if (occupations)
    FS_CUDA(cudaMemcpyAsync(held->host_occupations, held->occupations, (size_t)slot->levels.count * 8,
                            cudaMemcpyDeviceToHost, state->download));
  return fs_span_stop(&held->download, state->download);
}

static int launch(fs_engine *engine, fs_worker *worker, fs_slot *slot) {
  const fs_cuda_state *state = engine->state;
  bool direct = state->mapped || slot->items.count <= FS_DIRECT_ITEMS;
  fs_feeder *feeder = &state->feeders[worker->index];
  fs_cuda_slot *held = slot->buffers;
  /* A chunk of one piece stays on the stream that uploaded it, which saves two calls. */
  const fs_processor processor = {.steps = &fs_gpu_steps,
                                  .stream = slot->solitary ? feeder->stream : held->stream,
                                  .scratch = slot->solitary ? &feeder->scratch : &held->scratch};
  if (slot->owner != slot) FS_CUDA(cudaSetDevice(engine->choices.options.device));
  fs_trace_begin("compute");
  int error = queue_compute(engine, slot, direct, &processor);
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

static int end(fs_engine *engine, fermisolve_timing *timing) {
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

const fs_backend fs_cuda_backend = {.open = fs_cuda_open,
                                    .close = fs_cuda_close,
                                    .layout = layout,
                                    .reserve = fs_cuda_reserve,
                                    .release = fs_cuda_release,
                                    .begin = fs_cuda_begin,
                                    .end = end,
                                    .load = load,
                                    .prepare = prepare,
                                    .launch = launch,
                                    .finished = finished};
