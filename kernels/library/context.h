/* What the library's entry points share. */
#ifndef FS_CONTEXT_H
#define FS_CONTEXT_H

#include "common.h"
#include "cuda/gpu.h"
#include "engine/engine.h"
#include "tetrahedra/mesh.h"
#include <fenv.h>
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

/* For a batch with a tetrahedron method. The mesh starts zeroed, and is to be freed after an error too. */
int fs_add_mesh(const fermisolve_problem *given, fs_mesh *mesh, fs_batch *batch);

/* NULL for a problem without any, or from before there were any. */
const fermisolve_defects *fs_defects_of(const fermisolve_problem *given);
int fs_add_defects(const fs_defects *defects, fs_batch *batch);

/* What a call borrows from the calling thread. The solver needs IEEE defaults, and a host program may flush
 * subnormal numbers, trap or round otherwise. Threads that a call starts inherit the defaults. */
typedef struct {
  fenv_t floating_point;
  bool on_gpu;
  void *gpu_context;
} fs_caller;

/* Each call's first and last step. fs_leave follows a failed fs_enter too, and returns `code`. */
int fs_enter(const fermisolve_context *context, fs_caller *caller);
int fs_leave(const fs_caller *caller, int code);

#endif
