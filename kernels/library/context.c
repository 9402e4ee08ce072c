/* Contexts, and what each call does to the calling thread. */
#include "library/context.h"

static void save_caller(bool on_gpu, fs_caller *caller) {
  fegetenv(&caller->floating_point);
  fesetenv(FE_DFL_ENV);
  caller->on_gpu = on_gpu;
  caller->gpu_context = on_gpu ? fs_gpu_current_context() : NULL;
}

void fs_enter_host(fs_caller *caller) {
  save_caller(false, caller);
}

int fs_enter(const fermisolve_context *context, fs_caller *caller) {
  save_caller(context && context->backend == FERMISOLVE_BACKEND_GPU, caller);
  if (!context) return fs_refuse("the context is NULL");
  return caller->on_gpu ? fs_gpu_select(context->device) : 0;
}

int fs_leave(const fs_caller *caller, int code) {
  if (caller->on_gpu) fs_gpu_restore_context(caller->gpu_context);
  fesetenv(&caller->floating_point);
  return code;
}

static int start_backend(const fermisolve_options *options, fermisolve_context *context) {
  FS_TRY(fs_engine_open(options, &context->engine));
  context->backend = fs_engine_choices(context->engine)->options.backend;
  if (context->backend != FERMISOLVE_BACKEND_GPU) return 0;
  context->combiner = fs_combiner_create();
  return context->combiner ? 0 : fs_out_of_memory("a context");
}

int fermisolve_open_with(const fermisolve_options *options, fermisolve_context **context) {
  if (!context) return fs_refuse("the place for the context is NULL");
  *context = NULL;
  if (!options) return fs_refuse("the options are NULL");
  fermisolve_context *opened = calloc(1, sizeof *opened);
  if (!opened) return fs_out_of_memory("a context");
  pthread_mutex_init(&opened->engine_lock, NULL);
  opened->device = options->device;

  fs_caller caller;
  save_caller(options->backend == FERMISOLVE_BACKEND_AUTO || options->backend == FERMISOLVE_BACKEND_GPU,
              &caller);
  const int error = start_backend(options, opened);
  if (error)
    fermisolve_close(opened);
  else
    *context = opened;
  return fs_leave(&caller, error);
}

int fermisolve_open(int backend, int device, int threads, fermisolve_context **context) {
  return fermisolve_open_with(&(fermisolve_options){.backend = backend, .device = device, .threads = threads},
                              context);
}

int fermisolve_backend_of(const fermisolve_context *context) {
  return context ? context->backend : fs_fail(-1, "the context is NULL");
}

const fermisolve_choices *fermisolve_choices_of(const fermisolve_context *context) {
  return context ? fs_engine_choices(context->engine) : NULL;
}

void fermisolve_close(fermisolve_context *context) {
  if (!context) return;
  fs_caller caller;
  fs_enter(context, &caller);
  fs_combiner_destroy(context->combiner);
  fs_engine_close(context->engine);
  fs_leave(&caller, 0);
  free(context);
}
