/* What the library's entry points share. */
#ifndef FS_CONTEXT_H
#define FS_CONTEXT_H

#include "common.h"
#include "cuda/gpu.h"
#include "engine/engine.h"
#include <pthread.h>

struct fermisolve_context {
  fs_engine *engine;
  pthread_mutex_t engine_lock;
  fs_combiner *combiner;
  int backend, device;
};

/* Checks a caller's problem and lays it out as a batch. Offsets are read only if they are `on_host`. */
int fs_batch_from_problem(const fermisolve_problem *given, bool on_host, fs_batch *batch);

/* The same for a problem whose levels a reader will supply. */
int fs_batch_from_description(const fermisolve_problem *given, bool on_host, fs_batch *batch);

/* Around each use of the GPU, so that the caller's current device is left as it was. */
int fs_enter(const fermisolve_context *context, int *previous);
void fs_leave(const fermisolve_context *context, int previous);

#endif
