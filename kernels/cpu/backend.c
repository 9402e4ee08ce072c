/* The engine's backend for the CPU and for the reference. A worker solves a chunk right after reading it,
 * while the levels are still in its cache. */
#include "engine/backend.h"
#include "cpu/cpu.h"
#include "engine/trace.h"
#include "reference/reference.h"
#include <stdio.h>

typedef struct {
  char *levels;
  double *weights;
} spectra;

typedef struct {
  spectra own;
  double *occupations;
  fermisolve_result *results;
  fs_ladder ladder; /* of a system that other slots follow */
} buffers;

static int allocate_spectra(spectra *into, const fs_capacity *capacity) {
  into->levels = fs_allocate(capacity->level_bytes, 1);
  into->weights = fs_allocate(capacity->weight_bytes, 1);
  return into->levels && into->weights ? 0 : fs_out_of_memory("levels; try a smaller chunk_size");
}

static void free_spectra(spectra *held) {
  free(held->levels);
  free(held->weights);
  *held = (spectra){0};
}

static bool is_reference(const fs_engine *engine) {
  return engine->choices.options.backend == FERMISOLVE_BACKEND_REFERENCE;
}

static int open_host(fs_engine *engine) {
  fs_choices *choices = &engine->choices;
  if (!choices->options.chunk_bytes) choices->options.chunk_bytes = FS_MIB / 2;
  snprintf(choices->device, sizeof choices->device, "CPU (%s)",
           is_reference(engine) ? "extended precision" : fs_cpu_vector_name());
  engine->state = calloc((size_t)choices->options.threads, sizeof(spectra));
  return engine->state ? 0 : fs_out_of_memory("workers");
}

static void close_host(fs_engine *engine) {
  free(engine->state);
}

static fs_layout layout(const fs_engine *engine, const fs_job *job) {
  return (fs_layout){8 * engine->choices.options.threads,
                     is_reference(engine)         ? 16
                     : fs_points(&job->whole) > 1 ? 256
                                                  : 2048,
                     0};
}

static int reserve(fs_engine *engine, fs_slot *slot) {
  (void)engine;
  buffers *held = slot->buffers = calloc(1, sizeof *held);
  if (!held) return fs_out_of_memory("a slot");
  slot->occupations = held->occupations = fs_allocate(slot->capacity.occupation_bytes, 1);
  slot->results = held->results = fs_allocate(slot->capacity.items, sizeof *held->results);
  return held->occupations && held->results ? allocate_spectra(&held->own, &slot->capacity)
                                            : fs_out_of_memory("results; try a smaller chunk_size");
}

static void release(fs_slot *slot) {
  buffers *held = slot->buffers;
  if (!held) return;
  free_spectra(&held->own);
  fs_ladder_free(&held->ladder);
  free(held->occupations);
  free(held->results);
  free(held);
  slot->buffers = NULL;
}

static int begin(fs_engine *engine, const fs_job *job, const fs_capacity *piece) {
  (void)job;
  for (int i = 0; i < engine->choices.options.threads; i++)
    FS_TRY(allocate_spectra((spectra *)engine->state + i, piece));
  return 0;
}

static int end(fs_engine *engine, fs_timing *timing) {
  (void)timing;
  for (int i = 0; i < engine->choices.options.threads; i++) free_spectra((spectra *)engine->state + i);
  return 0;
}

static int stage(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range piece, void **levels,
                 double **weights) {
  const spectra *into =
      slot->solitary ? (spectra *)engine->state + worker->index : &((buffers *)slot->buffers)->own;
  *levels = into->levels + piece.first * fs_level_size(&slot->batch);
  *weights = engine->job->level_weights ? into->weights + piece.first : NULL;
  return 0;
}

static int upload(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range piece) {
  (void)engine, (void)worker, (void)slot, (void)piece;
  return 0;
}

static fs_batch batch_on(const fs_engine *engine, const fs_slot *slot, const spectra *held) {
  fs_batch batch = slot->batch;
  batch.levels = held->levels;
  if (engine->job->level_weights) batch.weights = held->weights;
  return batch;
}

static int prepare(fs_engine *engine, fs_slot *slot) {
  buffers *held = slot->buffers;
  fs_ladder_free(&held->ladder);
  if (slot->solitary || slot->systems > 1 || is_reference(engine)) return 0;
  fs_batch batch = batch_on(engine, slot, &held->own);
  fs_system system = fs_batch_system(&batch, batch.first_item);
  return fs_ladder_build(&held->ladder, &system, &batch.method, &batch.sweep);
}

/* `shared` is the ladder of a batch with one system, or NULL to build one for each system in turn. */
static int solve_items(const fs_batch *batch, int backend, const fs_ladder *shared, fs_pool *pool) {
  fs_ladder own = {0};
  int64_t points = fs_points(batch);
  int error = 0;
  for (int64_t i = 0; i < batch->items && !error; i++) {
    fs_system system = fs_batch_system(batch, batch->first_item + i);
    if (backend == FERMISOLVE_BACKEND_REFERENCE) {
      error = fs_reference_solve(&system, &batch->method, &batch->results[i], NULL);
      continue;
    }
    if (!shared && points > 1 && (i == 0 || (batch->first_item + i) % points == 0)) {
      fs_ladder_free(&own);
      error = fs_ladder_build(&own, &system, &batch->method, &batch->sweep);
    }
    if (!error) fs_cpu_solve(&system, &batch->method, shared ? shared : &own, pool, &batch->results[i]);
  }
  fs_ladder_free(&own);
  return error;
}

static int launch(fs_engine *engine, fs_worker *worker, fs_slot *slot) {
  buffers *held = slot->buffers, *owner = slot->owner->buffers;
  fs_batch batch =
      batch_on(engine, slot, slot->solitary ? (spectra *)engine->state + worker->index : &owner->own);
  batch.results = held->results;
  batch.occupations = engine->job->occupations ? held->occupations : NULL;
  double start = fs_seconds();
  fs_trace_begin("compute");
  int error = solve_items(&batch, engine->choices.options.backend,
                          slot->solitary || slot->systems > 1 ? NULL : &owner->ladder, engine->pool);
  fs_trace_end();
  worker->busy.compute += fs_seconds() - start;
  return error;
}

static int finished(fs_engine *engine, fs_slot *slot, bool *done) {
  (void)engine, (void)slot;
  *done = true;
  return 0;
}

const fs_backend fs_host_backend = {open_host, close_host, layout, reserve, release, begin,
                                    end,       stage,      upload, prepare, launch,  finished};

typedef struct {
  const fs_batch *batch;
  int backend;
  int64_t grain;
  fs_pool *pool;
} batch_loop;

static int solve_grain(void *context, int64_t index) {
  const batch_loop *loop = context;
  fs_batch part = *loop->batch;
  part.first_item += index * loop->grain;
  part.results += index * loop->grain;
  part.items = fs_smaller(loop->grain, part.items - index * loop->grain);
  return solve_items(&part, loop->backend, NULL, loop->pool);
}

int fs_host_solve_batch(const fs_batch *batch, int backend, fs_pool *pool) {
  int64_t cost = (batch->length + 64) * (backend == FERMISOLVE_BACKEND_REFERENCE ? 64 : 1);
  batch_loop loop = {batch, backend, fs_larger(1, 65536 / cost), pool};
  return fs_pool_run(pool, fs_divide_up(batch->items, loop.grain), solve_grain, &loop);
}
