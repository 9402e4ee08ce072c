/* One run of the engine. Workers read, upload and launch; the calling thread plans and delivers. */
#include "engine/plan.h"
#include "engine/trace.h"
#include <pthread.h>
#include <stdio.h>

enum { QUEUE_SIZE = FS_MAX_SLOTS + FS_LARGE_SLOTS };

typedef struct {
  fs_engine *engine;
  fs_plan plan;
  pthread_mutex_t lock;
  pthread_cond_t work, progress;
  fs_slot *queue[QUEUE_SIZE]; /* the chunks in flight, from head to tail in the job's order */
  int64_t head, tail, launches;
  bool over;
  fs_kept_error error;
} pipeline;

typedef struct {
  fs_worker worker;
  pipeline *run;
  pthread_t thread;
} worker_thread;

/* Under the lock. The first error is the one reported. */
static void note_error(pipeline *run, int error) {
  if (!error) return;
  fs_keep_error(&run->error, error);
  run->engine->stop.stopped = true;
  pthread_cond_signal(&run->progress);
}

static int load_piece(pipeline *run, fs_worker *worker, fs_slot *slot, int64_t index) {
  fs_engine *engine = run->engine;
  const int64_t first = index * run->plan.piece_levels;
  const fs_range levels = {.first = first,
                           .count = fs_smaller(run->plan.piece_levels, slot->levels.count - first)};
  worker->busy.bytes += levels.count * fs_all_bytes_per_level(engine->job);
  return engine->backend->load(engine, worker, slot, levels);
}

/* Holds the lock on entry and on return. Whoever reads a chunk's last piece launches it. */
static int work_on(pipeline *run, fs_worker *worker, fs_slot *slot) {
  fs_engine *engine = run->engine;
  int error;
  if (slot->owner == slot) {
    int64_t index = slot->pieces_taken++;
    pthread_mutex_unlock(&run->lock);
    error = load_piece(run, worker, slot, index);
    pthread_mutex_lock(&run->lock);
    if (error || ++slot->pieces_read < slot->pieces) return error;
  }
  slot->claimed = true;
  pthread_mutex_unlock(&run->lock);
  error = slot->owner == slot ? engine->backend->prepare(engine, slot) : 0;
  if (!error && slot->owner == slot && !slot->solitary) {
    pthread_mutex_lock(&run->lock);
    slot->loaded = true;
    if (slot->users > 1) pthread_cond_broadcast(&run->work);
    pthread_mutex_unlock(&run->lock);
  }
  if (!error) error = engine->backend->launch(engine, worker, slot);
  pthread_mutex_lock(&run->lock);
  slot->launched = !error;
  /* Waking the caller for each small chunk would cost a tenth of its time, so they are reported in groups. */
  bool plenty = run->tail - ++run->launches > run->plan.regular_slots / 2 && slot->solitary;
  if (!plenty && run->queue[run->head % QUEUE_SIZE]->launched) pthread_cond_signal(&run->progress);
  return error;
}

static fs_slot *oldest_with_work(const pipeline *run) {
  for (int64_t i = run->head; i < run->tail; i++) {
    fs_slot *slot = run->queue[i % QUEUE_SIZE];
    if (slot->owner == slot ? slot->pieces_taken < slot->pieces : slot->owner->loaded && !slot->claimed)
      return slot;
  }
  return NULL;
}

static void *work(void *argument) {
  worker_thread *self = argument;
  pipeline *run = self->run;
  pthread_mutex_lock(&run->lock);
  while (!run->over && !run->error.code) {
    fs_slot *slot = oldest_with_work(run);
    if (slot)
      note_error(run, work_on(run, &self->worker, slot));
    else
      pthread_cond_wait(&run->work, &run->lock);
  }
  pthread_mutex_unlock(&run->lock);
  return NULL;
}

/* Returns how many workers that gives something to do. */
static int64_t fill_free_slots(pipeline *run) {
  int64_t tasks = 0;
  while (!fs_plan_is_done(&run->plan)) {
    bool large = fs_plan_needs_large(&run->plan);
    fs_slot *slot = run->engine->slots + (large ? 0 : FS_LARGE_SLOTS);
    fs_slot *end = slot + (large ? run->plan.large_slots : run->plan.regular_slots);
    while (slot < end && slot->users) slot++;
    if (slot == end) break;
    fs_plan_next(&run->plan, slot);
    run->queue[run->tail++ % QUEUE_SIZE] = slot;
    tasks += fs_larger(1, slot->pieces);
  }
  return tasks;
}

static int deliver(const fs_engine *engine, const fs_slot *slot, fermisolve_timing *timing) {
  const fs_job *job = engine->job;
  double start = fs_seconds();
  fs_trace_begin("write");
  const fs_delivery delivery = {.items = slot->items,
                                .levels = slot->levels,
                                .results = fs_slot_table(job, slot, slot->cells),
                                .occupations = job->occupations ? slot->occupations : NULL};
  const int error = job->deliver(job->sink, &delivery);
  fs_trace_end();
  timing->write += fs_seconds() - start;
  timing->items += slot->items.count;
  return error;
}

/* Without the lock. Moves *next past the finished chunks before `end`. Small chunks go several at a time,
 * which spares the lock, but no slot is held back for long. */
static int deliver_finished(const pipeline *run, int64_t *next, int64_t end, fermisolve_timing *timing) {
  for (double until = fs_seconds() + 1e-4; *next < end;) {
    fs_slot *slot = run->queue[*next % QUEUE_SIZE];
    bool finished;
    FS_TRY(run->engine->backend->finished(run->engine, slot, &finished));
    if (!finished && *next == run->head) fs_nap(20);
    if (!finished) break;
    FS_TRY(deliver(run->engine, slot, timing));
    ++*next;
    if (fs_seconds() > until) break;
  }
  return 0;
}

static void wait_a_millisecond(pipeline *run) {
  struct timespec until;
  clock_gettime(CLOCK_REALTIME, &until);
  until.tv_nsec += 1000000;
  until.tv_sec += until.tv_nsec / 1000000000;
  until.tv_nsec %= 1000000000;
  pthread_cond_timedwait(&run->progress, &run->lock, &until);
}

/* Outside the lock, since a woken worker may take the caller's core. */
static void wake_workers(pipeline *run, int64_t tasks) {
  if (tasks >= run->engine->choices.options.threads)
    pthread_cond_broadcast(&run->work);
  else
    while (tasks-- > 0) pthread_cond_signal(&run->work);
}

/* Holds the lock on entry and on return. */
static void plan_and_deliver(pipeline *run, fermisolve_timing *timing) {
  const fs_job *job = run->engine->job;
  double polled = 0;
  for (int64_t tasks = fill_free_slots(run); !run->error.code && run->head < run->tail;
       tasks = fill_free_slots(run)) {
    if (!tasks && !run->queue[run->head % QUEUE_SIZE]->launched) wait_a_millisecond(run);
    int64_t next = run->head;
    int64_t launched = next;
    while (launched < run->tail && run->queue[launched % QUEUE_SIZE]->launched) launched++;
    pthread_mutex_unlock(&run->lock);
    wake_workers(run, tasks);
    int error = deliver_finished(run, &next, launched, timing);
    if (!error && job->poll && fs_seconds() - polled > 5e-4) {
      error = job->poll(job->sink);
      polled = fs_seconds();
    }
    pthread_mutex_lock(&run->lock);
    note_error(run, error);
    for (; run->head < next; run->head++) {
      fs_slot *slot = run->queue[run->head % QUEUE_SIZE];
      slot->users--;
      if (slot->owner != slot) slot->owner->users--;
    }
  }
}

static int run_threads(pipeline *run, fermisolve_timing *timing) {
  int threads = run->engine->choices.options.threads;
  int started = 0;
  worker_thread *workers = calloc((size_t)threads, sizeof *workers);
  if (!workers) return fs_out_of_memory("worker threads");
  pthread_mutex_lock(&run->lock);
  for (; started < threads; started++) {
    workers[started] = (worker_thread){.worker.index = started, .run = run};
    if (pthread_create(&workers[started].thread, NULL, work, &workers[started]) == 0) continue;
    note_error(run, fs_fail(FERMISOLVE_ERROR_MEMORY, "cannot start thread %d of %d", started + 1, threads));
    break;
  }
  double start = fs_seconds();
  plan_and_deliver(run, timing);
  timing->pipeline = fs_seconds() - start;
  run->over = true;
  pthread_cond_broadcast(&run->work);
  pthread_mutex_unlock(&run->lock);
  for (int i = 0; i < started; i++) {
    pthread_join(workers[i].thread, NULL);
    timing->read += workers[i].worker.busy.read / threads;
    timing->upload += workers[i].worker.busy.upload / threads;
    timing->compute += workers[i].worker.busy.compute / threads;
    timing->bytes += workers[i].worker.busy.bytes;
  }
  free(workers);
  return fs_kept_code(&run->error);
}

static bool holds(const fs_capacity *has, const fs_capacity *needed) {
  for (int a = 0; a < FS_LEVEL_ARRAYS; a++)
    if (has->array_bytes[a] < needed->array_bytes[a]) return false;
  return has->occupation_bytes >= needed->occupation_bytes && has->result_bytes >= needed->result_bytes &&
         has->scalar_bytes >= needed->scalar_bytes;
}

static int reserve(fs_engine *engine, fs_slot *slot, const fs_capacity *needed) {
  slot->users = 0;
  if (slot->buffers && holds(&slot->capacity, needed)) return 0;
  engine->backend->release(slot);
  slot->capacity = *needed;
  int error = engine->backend->reserve(engine, slot);
  if (error) engine->backend->release(slot);
  return error;
}

int fs_engine_run(fs_engine *engine, const fs_job *job, fermisolve_timing *timing) {
  pipeline run = {.engine = engine,
                  .lock = PTHREAD_MUTEX_INITIALIZER,
                  .work = PTHREAD_COND_INITIALIZER,
                  .progress = PTHREAD_COND_INITIALIZER};
  *timing = (fermisolve_timing){0};
  engine->job = job;
  fs_stop_init(&engine->stop, NULL, NULL);
  run.plan = fs_plan_job(job, engine->choices.options.chunk_bytes, engine->backend->layout(engine, job));
  if (fs_plan_is_done(&run.plan)) return 0;
  int error = engine->backend->begin(engine, job, &run.plan.piece);
  for (int i = 0; i < run.plan.large_slots && !error; i++)
    error = reserve(engine, &engine->slots[i], &run.plan.large);
  for (int i = 0; i < run.plan.regular_slots && !error; i++)
    error = reserve(engine, &engine->slots[FS_LARGE_SLOTS + i], &run.plan.regular);
  if (!error) error = run_threads(&run, timing);
  note_error(&run, error);
  note_error(&run, engine->backend->end(engine, timing));
  return fs_kept_code(&run.error);
}
