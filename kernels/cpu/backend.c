/* The engine's backend for the CPU and for the reference. A worker solves a chunk right after reading it,
 * while the levels are still in its cache. */
#include "engine/backend.h"
#include "cpu/cpu.h"
#include "engine/trace.h"
#include <stdio.h>

/* Each worker has arrays for a chunk that it reads alone, and each slot for one that several read or solve.
 */
typedef struct {
  char *of[FS_LEVEL_ARRAYS];
} level_arrays;

static int allocate_arrays(level_arrays *arrays, const fs_capacity *capacity) {
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) {
    arrays->of[a] = fs_allocate(capacity->array_bytes[a], 1);
    if (!arrays->of[a]) return fs_out_of_memory("levels; try a smaller chunk_size");
  }
  return 0;
}

static void free_arrays(level_arrays *arrays) {
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++) free(arrays->of[a]);
  *arrays = (level_arrays){{0}};
}

static const fs_steps *steps_of(int backend) {
  return backend == FERMISOLVE_BACKEND_REFERENCE ? &fs_reference_steps : &fs_cpu_steps;
}

static bool is_reference(const fs_engine *engine) {
  return engine->choices.options.backend == FERMISOLVE_BACKEND_REFERENCE;
}

static int open_host(fs_engine *engine) {
  fermisolve_choices *choices = &engine->choices;
  if (!choices->options.chunk_bytes) choices->options.chunk_bytes = FS_MIB / 2;
  snprintf(choices->device, sizeof choices->device, "CPU (%s)",
           is_reference(engine) ? "extended precision" : fs_best_cpu_solver()->name);
  engine->state = calloc((size_t)choices->options.threads, sizeof(level_arrays));
  return engine->state ? 0 : fs_out_of_memory("workers");
}

static void close_host(fs_engine *engine) {
  free(engine->state);
}

/* Each run of a sweep's points selects and compresses for itself, so runs are as long as still leaves every
 * thread several. A lone thread waits for no other. But a job that is stopped loses its unfinished runs, so
 * that thread's grow only to 2^30 levels times points: a few seconds, without tetrahedra or defects. */
static int64_t points_per_run(const fs_batch *batch, int threads) {
  const int64_t several_each = fs_larger(16, fs_smaller(2048, batch->items / (4 * (int64_t)threads)));
  if (threads > 1 || batch->method.mesh || batch->defects.rows) return several_each;
  return fs_larger(several_each, fs_smaller(16384, ((int64_t)1 << 30) / (batch->length + 1)));
}

static fs_layout layout(const fs_engine *engine, const fs_job *job) {
  const int threads = engine->choices.options.threads;
  int64_t items = job->whole.points > 1 ? points_per_run(&job->whole, threads) : 2048;
  if (is_reference(engine)) items = 16;
  const int64_t fitting_a_mebibyte = fs_larger(16, FS_MIB / 8 / fs_table_width(&job->columns));
  return (fs_layout){.slots = 8 * threads, .items = fs_smaller(items, fitting_a_mebibyte), .piece_bytes = 0};
}

static int reserve(fs_engine *engine, fs_slot *slot) {
  (void)engine;
  slot->buffers = calloc(1, sizeof(level_arrays));
  if (!slot->buffers) return fs_out_of_memory("a slot");
  slot->occupations = fs_allocate(slot->capacity.occupation_bytes, 1);
  slot->cells = fs_allocate(slot->capacity.result_bytes, 1);
  if (!slot->occupations || !slot->cells) return fs_out_of_memory("results; try a smaller chunk_size");
  return allocate_arrays(slot->buffers, &slot->capacity);
}

static void release(fs_slot *slot) {
  if (!slot->buffers) return;
  free_arrays(slot->buffers);
  free(slot->occupations);
  free(slot->cells);
  free(slot->buffers);
  slot->buffers = NULL;
}

static int begin(fs_engine *engine, const fs_job *job, const fs_capacity *piece) {
  level_arrays *of_worker = engine->state;
  if (!job->source.read)
    return fs_refuse("the source has no read function, which a backend on the CPU needs");
  for (int i = 0; i < engine->choices.options.threads; i++) FS_TRY(allocate_arrays(&of_worker[i], piece));
  return 0;
}

static int end(fs_engine *engine, fermisolve_timing *timing) {
  level_arrays *of_worker = engine->state;
  (void)timing;
  for (int i = 0; i < engine->choices.options.threads; i++) free_arrays(&of_worker[i]);
  return 0;
}

static const level_arrays *arrays_of(const fs_engine *engine, const fs_worker *worker, const fs_slot *slot) {
  const level_arrays *of_worker = engine->state;
  return slot->solitary ? &of_worker[worker->index] : slot->owner->buffers;
}

static int load(fs_engine *engine, fs_worker *worker, fs_slot *slot, fs_range levels) {
  const fermisolve_piece piece =
      fs_piece_of_chunk(engine->job, slot, levels, arrays_of(engine, worker, slot)->of, levels.first);
  return fs_read_piece(engine->job, worker, &piece);
}

static int prepare(fs_engine *engine, fs_slot *slot) {
  (void)engine;
  (void)slot;
  return 0;
}

static int launch(fs_engine *engine, fs_worker *worker, fs_slot *slot) {
  const fs_processor processor = {
      .steps = steps_of(engine->choices.options.backend), .pool = engine->pool, .stop = &engine->stop};
  const fs_batch batch =
      fs_slot_batch(engine->job, slot, arrays_of(engine, worker, slot)->of, slot->cells, slot->occupations);
  const double start = fs_seconds();
  fs_trace_begin("compute");
  const int error = fs_process(&processor, &batch);
  fs_trace_end();
  worker->busy.compute += fs_seconds() - start;
  return error;
}

static int finished(fs_engine *engine, fs_slot *slot, bool *done) {
  (void)engine;
  (void)slot;
  *done = true;
  return 0;
}

const fs_backend fs_host_backend = {.open = open_host,
                                    .close = close_host,
                                    .layout = layout,
                                    .reserve = reserve,
                                    .release = release,
                                    .begin = begin,
                                    .end = end,
                                    .load = load,
                                    .prepare = prepare,
                                    .launch = launch,
                                    .finished = finished};

/* A batch in place is shared among threads in *grains* of items. */
typedef struct {
  const fs_batch *batch;
  const fs_system_methods *methods;
  fs_processor processor;
  int64_t grain;
} batch_loop;

static int solve_grain(void *context, int64_t index) {
  const batch_loop *loop = context;
  const fs_batch *whole = loop->batch;
  const int64_t end = whole->first_item + fs_smaller(whole->items, (index + 1) * loop->grain);
  for (int64_t item = whole->first_item + index * loop->grain; item < end;) {
    const int64_t system = item / whole->points;
    const int64_t same_until = fs_end_of_method(loop->methods, system, fs_divide_up(end, whole->points));
    fs_batch part = *whole;
    fs_narrow_batch(&part,
                    (fs_range){.first = item, .count = fs_smaller(end, same_until * whole->points) - item});
    fs_use_method_of(loop->methods, system, &part);
    FS_TRY(fs_process(&loop->processor, &part));
    item += part.items;
  }
  return 0;
}

int fs_host_solve_batch(const fs_batch *batch, const fs_system_methods *methods, int backend, fs_pool *pool,
                        fs_stop *stop) {
  enum { LEVELS_PER_GRAIN = 131072, COST_OF_A_SYSTEM = 64, COST_OF_THE_REFERENCE = 64 };
  const bool reference = backend == FERMISOLVE_BACKEND_REFERENCE;
  const int64_t cost = (batch->length + COST_OF_A_SYSTEM) * (reference ? COST_OF_THE_REFERENCE : 1);
  batch_loop loop = {.batch = batch,
                     .methods = methods,
                     .processor = {.steps = steps_of(backend), .pool = pool, .stop = stop},
                     .grain = fs_larger(1, LEVELS_PER_GRAIN / cost)};

  if (batch->points > 1 && !reference)
    loop.grain = fs_larger(loop.grain, points_per_run(batch, fs_pool_threads(pool)));
  return fs_pool_run(pool, fs_divide_up(batch->items, loop.grain), solve_grain, &loop);
}
