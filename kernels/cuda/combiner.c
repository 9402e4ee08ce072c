/* Callers that arrive together share a *group*. Each copies its own system into it. The last to finish that
 * uploads the group, launches one kernel, waits, and wakes the others. A lone caller therefore never waits
 * for company. */
#include "common.h"
#include "cuda/check.h"
#include "engine/steps.h"
#include <pthread.h>
#include <stdio.h>

enum { GROUPS = 16, GROUP_SYSTEMS = 256, GROUP_BYTES = 4 << 20, LONGEST = GROUP_BYTES / 16 };

typedef struct {
  int64_t offsets[GROUP_SYSTEMS + 1];
  double inputs[FS_PLAIN_INPUTS][GROUP_SYSTEMS];
  double results[FS_RESULTS][GROUP_SYSTEMS];
  char spectra[GROUP_BYTES]; /* levels, with any weights in the second half */
} pinned_group;

typedef struct {
  pinned_group *pinned;
  char *device;
  cudaStream_t stream;
  cudaEvent_t finished; /* waited for asleep, which leaves the cores to the callers that are copying */
  fs_batch batch;
  int copying, users, error;
  bool solved;
  pthread_cond_t done;
  char message[FS_MESSAGE_SIZE];
} group;

struct fs_combiner {
  pthread_mutex_t lock;
  pthread_cond_t room;
  group *open; /* the one that newcomers join */
  group groups[GROUPS];
};

fs_combiner *fs_combiner_create(void) {
  fs_combiner *combiner = calloc(1, sizeof *combiner);
  if (!combiner) return NULL;
  pthread_mutex_init(&combiner->lock, NULL);
  pthread_cond_init(&combiner->room, NULL);
  for (int i = 0; i < GROUPS; i++) pthread_cond_init(&combiner->groups[i].done, NULL);
  return combiner;
}

void fs_combiner_destroy(fs_combiner *combiner) {
  for (int i = 0; combiner && i < GROUPS; i++) {
    fs_gpu_free_pinned(combiner->groups[i].pinned);
    cudaFree(combiner->groups[i].device);
    if (combiner->groups[i].finished) cudaEventDestroy(combiner->groups[i].finished);
    if (combiner->groups[i].stream) cudaStreamDestroy(combiner->groups[i].stream);
  }
  free(combiner);
}

bool fs_combiner_takes(const fs_batch *batch) {
  return batch->items == 1 && !batch->method.mesh && !batch->derives && !batch->scales_plain_excess &&
         !fs_observes(batch) && !fs_transports(batch) && !batch->occupations && batch->length <= LONGEST &&
         !batch->method.mu_given && !batch->axes[FS_KT].values && !batch->axes[FS_EXCESS].values;
}

static bool fits(const group *g, const fs_batch *one) {
  const fs_batch *has = &g->batch;
  return has->items < GROUP_SYSTEMS &&
         (g->pinned->offsets[has->items] + one->length) * (one->weights ? 16 : fs_level_size(one)) <=
             GROUP_BYTES &&
         has->method.smearing == one->method.smearing && has->method.order == one->method.order &&
         has->method.tolerance == one->method.tolerance && has->method.properties == one->method.properties &&
         has->method.unit_in_ev == one->method.unit_in_ev && has->single == one->single &&
         !has->weights == !one->weights && has->weight == one->weight;
}

static int start_group(group *g, const fs_batch *first) {
  if (!g->pinned) FS_TRY(fs_gpu_allocate_pinned((void **)&g->pinned, sizeof *g->pinned));
  if (!g->device) FS_TRY(fs_gpu_allocate((void **)&g->device, GROUP_BYTES));
  if (!g->stream) FS_CUDA(cudaStreamCreateWithFlags(&g->stream, cudaStreamNonBlocking));
  if (!g->finished)
    FS_CUDA(cudaEventCreateWithFlags(&g->finished, cudaEventBlockingSync | cudaEventDisableTiming));
  g->batch = *first;
  g->batch.items = 0;
  g->pinned->offsets[0] = 0;
  g->batch.levels = g->device;
  g->batch.weights = first->weights ? (double *)(g->device + GROUP_BYTES / 2) : NULL;
  g->batch.shared_weights = false;
  g->batch.offsets = g->pinned->offsets;
  g->batch.outputs = fs_outputs_to(&(fs_table){*g->pinned->results, GROUP_SYSTEMS, FS_ALL_RESULTS});
  for (int c = 0; c < FS_INPUTS; c++)
    g->batch.inputs[c] = c < FS_PLAIN_INPUTS ? fermisolve_each(g->pinned->inputs[c]) : fermisolve_all(FS_NAN);
  g->solved = false;
  g->error = 0;
  return 0;
}

/* Under the lock: leaves an open group with room for the system. */
static int find_room(fs_combiner *combiner, const fs_batch *one) {
  while (!combiner->open || !fits(combiner->open, one)) {
    group *g = combiner->groups;
    while (g < combiner->groups + GROUPS && g->users) g++;
    if (g < combiner->groups + GROUPS) {
      int error = start_group(g, one);
      combiner->open = error ? NULL : g;
      if (error) pthread_cond_signal(&combiner->room);
      return error;
    }
    pthread_cond_wait(&combiner->room, &combiner->lock);
  }
  return 0;
}

static int run_group(const group *g) {
  const char *spectra = g->pinned->spectra;
  int64_t levels = g->pinned->offsets[g->batch.items];
  FS_CUDA(cudaMemcpyAsync(g->device, spectra, (size_t)(levels * fs_level_size(&g->batch)),
                          cudaMemcpyHostToDevice, g->stream));
  if (g->batch.weights)
    FS_CUDA(cudaMemcpyAsync(g->device + GROUP_BYTES / 2, spectra + GROUP_BYTES / 2, (size_t)levels * 8,
                            cudaMemcpyHostToDevice, g->stream));
  FS_TRY(fs_gpu_solve(&g->batch, g->stream));
  if (g->batch.items == 1) return FS_CUDA_CODE(cudaStreamSynchronize(g->stream));
  FS_CUDA(cudaEventRecord(g->finished, g->stream));
  return FS_CUDA_CODE(cudaEventSynchronize(g->finished));
}

/* Holds the lock on entry and on return. */
static void solve_group(fs_combiner *combiner, group *g) {
  if (combiner->open == g) combiner->open = NULL;
  pthread_mutex_unlock(&combiner->lock);
  g->error = run_group(g);
  if (g->error) snprintf(g->message, sizeof g->message, "%s", fermisolve_last_error());
  pthread_mutex_lock(&combiner->lock);
  g->solved = true;
  pthread_cond_broadcast(&g->done);
}

int fs_combiner_solve(fs_combiner *combiner, const fs_batch *one) {
  pthread_mutex_lock(&combiner->lock);
  int error = find_room(combiner, one);
  if (error) {
    pthread_mutex_unlock(&combiner->lock);
    return error;
  }
  group *g = combiner->open;
  int64_t place = g->batch.items++;
  int64_t first = g->pinned->offsets[place];
  g->pinned->offsets[place + 1] = first + one->length;
  g->batch.length = fs_larger(g->batch.length, one->length);
  g->batch.shortest = fs_smaller(g->batch.shortest, one->length);
  for (int c = 0; c < FS_PLAIN_INPUTS; c++) g->pinned->inputs[c][place] = fs_value_at(&one->inputs[c], 0);
  g->copying++;
  g->users++;
  if (fits(g, one)) pthread_cond_signal(&combiner->room);
  pthread_mutex_unlock(&combiner->lock);

  char *spectra = g->pinned->spectra;
  if (one->length)
    memcpy(spectra + first * fs_level_size(one), one->levels, (size_t)(one->length * fs_level_size(one)));
  if (one->weights) memcpy(spectra + GROUP_BYTES / 2 + first * 8, one->weights, (size_t)one->length * 8);

  pthread_mutex_lock(&combiner->lock);
  if (--g->copying == 0) solve_group(combiner, g);
  while (!g->solved) pthread_cond_wait(&g->done, &combiner->lock);
  error = g->error ? fs_fail(g->error, "%s", g->message) : 0;
  fs_results results = fs_table_row(&(fs_table){*g->pinned->results, GROUP_SYSTEMS, FS_ALL_RESULTS}, place);
  if (!error) fs_store_results(&one->outputs, 0, &results);
  int64_t freed = --g->users == 0 ? g->batch.items : 0;
  pthread_mutex_unlock(&combiner->lock);
  for (int64_t i = 0; i < freed; i++) pthread_cond_signal(&combiner->room);
  return error;
}
