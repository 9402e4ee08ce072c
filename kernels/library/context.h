/* What the library's entry points share. */
#ifndef FS_CONTEXT_H
#define FS_CONTEXT_H

#include "cuda/gpu.h"
#include "library/problem.h"
#include <fenv.h>
#include <pthread.h>

struct fermisolve_context {
  fs_engine *engine;
  pthread_mutex_t engine_lock; /* the engine takes one run at a time */
  fs_combiner *combiner;
  int backend, device;
};

/* What a call borrows from the calling thread. The solver needs IEEE defaults, and a host program may flush
 * subnormal numbers, trap or round otherwise. Threads that a call starts inherit the defaults. */
typedef struct {
  fenv_t floating_point;
  bool on_gpu;
  void *gpu_context;
} fs_caller;

/* The first step of a call that needs no context. */
void fs_enter_host(fs_caller *caller);

/* Each other call's first step, and every call's last. fs_leave follows a failed fs_enter too, and returns
 * `code`.
 */
int fs_enter(const fermisolve_context *context, fs_caller *caller);
int fs_leave(const fs_caller *caller, int code);

/* job.c: a job of all of a problem's items, with no columns or sink yet. A NULL source stands for the
 * problem's own arrays. `all` receives the job's one range. */
fs_job fs_job_of(fs_prepared *prepared, const fermisolve_source *source, fs_range *all);

#endif
