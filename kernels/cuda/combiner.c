/* Callers that arrive together share a *tray*. Each copies its own system into it. The last to finish that
 * uploads the tray, launches one kernel, waits, and wakes the others. A lone caller therefore never waits for
 * company. */
#include "cuda/check.h"
#include "engine/engine.h"
#include "engine/host.h"
#include <pthread.h>
#include <stdio.h>

enum { TRAYS = 16, TRAY_SYSTEMS = 256, TRAY_BYTES = 4 << 20 };

typedef struct {
  int64_t offsets[TRAY_SYSTEMS + 1];
  double columns[FS_COLUMNS][TRAY_SYSTEMS];
  fermisolve_result results[TRAY_SYSTEMS];
  char spectra[TRAY_BYTES]; /* levels, with any weights in the second half */
} pinned_tray;

typedef struct {
  pinned_tray *pinned;
  char *device;
  cudaStream_t stream;
  cudaEvent_t finished; /* waited for asleep, which leaves the cores to the callers that are copying */
  fs_batch batch;
  int copying, users, error;
  bool solved;
  pthread_cond_t done;
  char message[FS_MESSAGE_SIZE];
} tray;

struct fs_combiner {
  pthread_mutex_t lock;
  pthread_cond_t room;
  tray *open; /* the one that newcomers join */
  tray trays[TRAYS];
};

fs_combiner *fs_combiner_create(void) {
  fs_combiner *combiner = calloc(1, sizeof *combiner);
  if (!combiner) return NULL;
  pthread_mutex_init(&combiner->lock, NULL);
  pthread_cond_init(&combiner->room, NULL);
  for (int i = 0; i < TRAYS; i++) pthread_cond_init(&combiner->trays[i].done, NULL);
  return combiner;
}

void fs_combiner_destroy(fs_combiner *combiner) {
  for (int i = 0; combiner && i < TRAYS; i++) {
    cudaFreeHost(combiner->trays[i].pinned);
    cudaFree(combiner->trays[i].device);
    if (combiner->trays[i].finished) cudaEventDestroy(combiner->trays[i].finished);
    if (combiner->trays[i].stream) cudaStreamDestroy(combiner->trays[i].stream);
  }
  free(combiner);
}

bool fs_combiner_takes(const fs_batch *batch) {
  return batch->items == 1 && !batch->occupations && batch->length <= FS_BLOCK_LEVELS;
}

static bool fits(const tray *t, const fs_batch *one) {
  const fs_batch *has = &t->batch;
  return has->items < TRAY_SYSTEMS &&
         (t->pinned->offsets[has->items] + one->length) * (one->weights ? 16 : fs_level_size(one)) <=
             TRAY_BYTES &&
         has->method.smearing == one->method.smearing && has->method.order == one->method.order &&
         has->method.tolerance == one->method.tolerance && has->method.properties == one->method.properties &&
         has->single == one->single && !has->weights == !one->weights && has->weight == one->weight;
}

static int lay_tray(tray *t, const fs_batch *first) {
  if (!t->pinned) FS_TRY(fs_gpu_allocate_pinned((void **)&t->pinned, sizeof *t->pinned));
  if (!t->device) FS_TRY(fs_gpu_allocate((void **)&t->device, TRAY_BYTES));
  if (!t->stream) FS_CUDA(cudaStreamCreateWithFlags(&t->stream, cudaStreamNonBlocking));
  if (!t->finished)
    FS_CUDA(cudaEventCreateWithFlags(&t->finished, cudaEventBlockingSync | cudaEventDisableTiming));
  t->batch = *first;
  t->batch.items = t->pinned->offsets[0] = 0;
  t->batch.levels = t->device;
  t->batch.weights = first->weights ? (double *)(t->device + TRAY_BYTES / 2) : NULL;
  t->batch.shared_weights = false;
  t->batch.offsets = t->pinned->offsets;
  t->batch.results = t->pinned->results;
  for (int c = 0; c < FS_COLUMNS; c++) t->batch.columns[c] = (fermisolve_values){t->pinned->columns[c], 1, 0};
  t->solved = false;
  t->error = 0;
  return 0;
}

/* Under the lock: leaves an open tray with room for the system. */
static int find_room(fs_combiner *combiner, const fs_batch *one) {
  while (!combiner->open || !fits(combiner->open, one)) {
    tray *t = combiner->trays;
    while (t < combiner->trays + TRAYS && t->users) t++;
    if (t < combiner->trays + TRAYS) {
      int error = lay_tray(t, one);
      combiner->open = error ? NULL : t;
      if (error) pthread_cond_signal(&combiner->room);
      return error;
    }
    pthread_cond_wait(&combiner->room, &combiner->lock);
  }
  return 0;
}

static int run_tray(const tray *t) {
  const char *spectra = t->pinned->spectra;
  int64_t levels = t->pinned->offsets[t->batch.items];
  FS_CUDA(cudaMemcpyAsync(t->device, spectra, (size_t)(levels * fs_level_size(&t->batch)),
                          cudaMemcpyHostToDevice, t->stream));
  if (t->batch.weights)
    FS_CUDA(cudaMemcpyAsync(t->device + TRAY_BYTES / 2, spectra + TRAY_BYTES / 2, (size_t)levels * 8,
                            cudaMemcpyHostToDevice, t->stream));
  FS_TRY(fs_gpu_solve(&t->batch, NULL, t->stream));
  if (t->batch.items == 1) return FS_CUDA_CODE(cudaStreamSynchronize(t->stream));
  FS_CUDA(cudaEventRecord(t->finished, t->stream));
  return FS_CUDA_CODE(cudaEventSynchronize(t->finished));
}

/* Holds the lock on entry and on return. */
static void solve_tray(fs_combiner *combiner, tray *t) {
  if (combiner->open == t) combiner->open = NULL;
  pthread_mutex_unlock(&combiner->lock);
  t->error = run_tray(t);
  if (t->error) snprintf(t->message, sizeof t->message, "%s", fermisolve_last_error());
  pthread_mutex_lock(&combiner->lock);
  t->solved = true;
  pthread_cond_broadcast(&t->done);
}

int fs_combiner_solve(fs_combiner *combiner, const fs_batch *one) {
  pthread_mutex_lock(&combiner->lock);
  int error = find_room(combiner, one);
  if (error) {
    pthread_mutex_unlock(&combiner->lock);
    return error;
  }
  tray *t = combiner->open;
  int64_t seat = t->batch.items++, first = t->pinned->offsets[seat];
  t->pinned->offsets[seat + 1] = first + one->length;
  t->batch.length = fs_larger(t->batch.length, one->length);
  t->batch.shortest = fs_smaller(t->batch.shortest, one->length);
  for (int c = 0; c < FS_COLUMNS; c++) t->pinned->columns[c][seat] = fs_value_at(&one->columns[c], 0);
  t->copying++;
  t->users++;
  if (fits(t, one)) pthread_cond_signal(&combiner->room);
  pthread_mutex_unlock(&combiner->lock);

  char *spectra = t->pinned->spectra;
  if (one->length)
    memcpy(spectra + first * fs_level_size(one), one->levels, (size_t)(one->length * fs_level_size(one)));
  if (one->weights) memcpy(spectra + TRAY_BYTES / 2 + first * 8, one->weights, (size_t)one->length * 8);

  pthread_mutex_lock(&combiner->lock);
  if (--t->copying == 0) solve_tray(combiner, t);
  while (!t->solved) pthread_cond_wait(&t->done, &combiner->lock);
  error = t->error ? fs_fail(t->error, "%s", t->message) : 0;
  if (!error) *one->results = t->pinned->results[seat];
  int64_t freed = --t->users == 0 ? t->batch.items : 0;
  pthread_mutex_unlock(&combiner->lock);
  for (int64_t i = 0; i < freed; i++) pthread_cond_signal(&combiner->room);
  return error;
}
