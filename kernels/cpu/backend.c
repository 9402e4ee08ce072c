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

static const fs_cpu_solver *cpu_solver(void) {
#ifdef FS_WITH_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return &fs_cpu_avx512;
#endif
#ifdef FS_WITH_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &fs_cpu_avx2;
#endif
  return &fs_cpu_generic;
}

static bool is_reference(const fs_engine *engine) {
  return engine->choices.options.backend == FERMISOLVE_BACKEND_REFERENCE;
}

static int open_host(fs_engine *engine) {
  fs_choices *choices = &engine->choices;
  if (!choices->options.chunk_bytes) choices->options.chunk_bytes = FS_MIB / 2;
  snprintf(choices->device, sizeof choices->device, "CPU (%s)",
           is_reference(engine) ? "extended precision" : cpu_solver()->name);
  engine->state = calloc((size_t)choices->options.threads, sizeof(spectra));
  return engine->state ? 0 : fs_out_of_memory("workers");
}

static void close_host(fs_engine *engine) {
  free(engine->state);
}

/* Each run of a sweep's points selects for itself, so runs are as long as still leaves every thread several.
 */
static int64_t points_per_run(int64_t items, int threads) {
  return fs_larger(16, fs_smaller(2048, items / (4 * (int64_t)threads)));
}

static fs_layout layout(const fs_engine *engine, const fs_job *job) {
  int threads = engine->choices.options.threads;
  return (fs_layout){8 * threads,
                     fs_smaller(fs_larger(16, 131072 / fs_table_width(job->columns)),
                                is_reference(engine)    ? 16
                                : job->whole.points > 1 ? points_per_run(job->whole.items, threads)
                                                        : 2048),
                     0};
}

static int reserve(fs_engine *engine, fs_slot *slot) {
  (void)engine;
  buffers *held = slot->buffers = calloc(1, sizeof *held);
  if (!held) return fs_out_of_memory("a slot");
  slot->occupations = held->occupations = fs_allocate(slot->capacity.occupation_bytes, 1);
  slot->cells = fs_allocate(slot->capacity.result_bytes, 1);
  return held->occupations && slot->cells ? allocate_spectra(&held->own, &slot->capacity)
                                          : fs_out_of_memory("results; try a smaller chunk_size");
}

static void release(fs_slot *slot) {
  buffers *held = slot->buffers;
  if (!held) return;
  free_spectra(&held->own);
  free(held->occupations);
  free(slot->cells);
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

static int prepare(fs_engine *engine, fs_slot *slot) {
  (void)engine, (void)slot;
  return 0;
}

static int solve_items(const fs_batch *batch, int backend, fs_pool *pool, const atomic_bool *stop) {
  if (backend != FERMISOLVE_BACKEND_REFERENCE) return cpu_solver()->solve(batch, pool, stop);
  for (int64_t i = 0; i < batch->items; i++) {
    const int64_t index = (batch->first_item + i) / batch->points;
    const fs_system system = fs_batch_system(batch, index);
    if (stop && *stop) return FS_STOPPED;
    FS_TRY(
        fs_reference_item(batch, &batch->method, &system, batch->first_item + i, &batch->outputs, i, NULL));
  }
  return 0;
}

static int launch(fs_engine *engine, fs_worker *worker, fs_slot *slot) {
  buffers *held = slot->buffers, *owner = slot->owner->buffers;
  const spectra *read = slot->solitary ? (spectra *)engine->state + worker->index : &owner->own;
  fs_batch batch = slot->batch;
  fs_table results = fs_slot_table(engine, slot, slot->cells);
  batch.levels = read->levels;
  if (engine->job->level_weights) batch.weights = read->weights;
  batch.outputs = fs_outputs_to(&results);
  batch.occupations = engine->job->occupations ? held->occupations : NULL;
  double start = fs_seconds();
  fs_trace_begin("compute");
  int error = solve_items(&batch, engine->choices.options.backend, engine->pool, &engine->stop);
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
  for (int c = 0; c < FS_RESULTS; c++)
    if (part.outputs.columns[c]) part.outputs.columns[c] += index * loop->grain;
  for (int list = 0; list < FS_LISTS; list++)
    if (part.outputs.lists[list].data)
      part.outputs.lists[list].data = fs_list_entry(&part.outputs.lists[list], index * loop->grain, 0);
  if (part.outputs.records) part.outputs.records += index * loop->grain;
  part.items = fs_smaller(loop->grain, part.items - index * loop->grain);
  return solve_items(&part, loop->backend, loop->pool, NULL);
}

int fs_host_solve_batch(const fs_batch *batch, int backend, fs_pool *pool) {
  int64_t cost = (batch->length + 64) * (backend == FERMISOLVE_BACKEND_REFERENCE ? 64 : 1);
  batch_loop loop = {batch, backend, fs_larger(1, 131072 / cost), pool};
  if (batch->points > 1 && backend != FERMISOLVE_BACKEND_REFERENCE)
    loop.grain = fs_larger(loop.grain, points_per_run(batch->items, fs_pool_threads(pool)));
  return fs_pool_run(pool, fs_divide_up(batch->items, loop.grain), solve_grain, &loop);
}
