/* Contexts, and solving from host or device memory. */
#include "library/context.h"
#include "cpu/cpu.h"
#include <stdlib.h>

const char *fermisolve_version(void) {
  return FERMISOLVE_VERSION;
}

int fs_enter(const fermisolve_context *context, int *previous) {
  *previous = context->device;
  return context->backend == FERMISOLVE_BACKEND_GPU ? fs_gpu_select(context->device, previous) : 0;
}

void fs_leave(const fermisolve_context *context, int previous) {
  int ours;
  if (previous != context->device) fs_gpu_select(previous, &ours);
}

int fermisolve_open(int backend, int device, int threads, fermisolve_context **opened) {
  if (!opened) return fs_refuse("the place for the context is NULL");
  fermisolve_context *context = *opened = calloc(1, sizeof *context);
  if (!context) return fs_out_of_memory("a context");
  pthread_mutex_init(&context->engine_lock, NULL);
  int previous = context->device = device;
  bool gpu = (backend == FERMISOLVE_BACKEND_AUTO || backend == FERMISOLVE_BACKEND_GPU) && device >= 0 &&
             device < fs_gpu_count();
  int error = gpu ? fs_gpu_select(device, &previous) : 0;
  if (!error)
    error = fs_engine_open(&(fs_options){.backend = backend, .device = device, .threads = threads},
                           &context->engine);
  if (!error) context->backend = fs_engine_choices(context->engine)->options.backend;
  if (context->backend == FERMISOLVE_BACKEND_GPU && !(context->combiner = fs_combiner_create()))
    error = fs_out_of_memory("a context");
  fs_leave(context, previous);
  if (error) {
    fermisolve_close(context);
    *opened = NULL;
  }
  return error;
}

int fermisolve_backend_of(const fermisolve_context *context) {
  return context->backend;
}

void fermisolve_close(fermisolve_context *context) {
  if (!context) return;
  int previous;
  fs_enter(context, &previous);
  fs_combiner_destroy(context->combiner);
  fs_engine_close(context->engine);
  fs_leave(context, previous);
  free(context);
}

static int deliver(void *sink, const fs_delivery *delivery) {
  const fs_batch *batch = sink;
  memcpy(batch->results + delivery->items.first, delivery->results,
         (size_t)delivery->items.count * sizeof *batch->results);
  if (delivery->occupations)
    memcpy(batch->occupations + delivery->levels.first, delivery->occupations,
           (size_t)delivery->levels.count * sizeof(double));
  return 0;
}

static int stream_through_gpu(fermisolve_context *context, fs_batch *batch) {
  fs_range all = {0, batch->items};
  fs_job job = {*batch,
                batch->weights && !batch->shared_weights,
                batch->occupations != NULL,
                &all,
                1,
                fs_read_memory,
                batch,
                deliver,
                NULL,
                batch};
  fs_timing timing;
  pthread_mutex_lock(&context->engine_lock);
  int error = fs_engine_run(context->engine, &job, &timing);
  pthread_mutex_unlock(&context->engine_lock);
  return error;
}

static int lay_out(const fermisolve_context *context, const fermisolve_problem *problem, bool on_host,
                   fermisolve_result *results, double *occupations, fs_batch *batch) {
  if (!context) return fs_refuse("the context is NULL");
  FS_TRY(fs_batch_from_problem(problem, on_host, batch));
  batch->results = results;
  batch->occupations = occupations;
  return results || !batch->items ? 0 : fs_refuse("results is NULL");
}

int fermisolve_solve(fermisolve_context *context, const fermisolve_problem *problem,
                     fermisolve_result *results, double *occupations) {
  fs_batch batch;
  int previous;
  FS_TRY(lay_out(context, problem, true, results, occupations, &batch));
  if (context->backend != FERMISOLVE_BACKEND_GPU)
    return fs_host_solve_batch(&batch, context->backend, fs_engine_pool(context->engine));
  FS_TRY(fs_enter(context, &previous));
  int error = fs_combiner_takes(&batch) ? fs_combiner_solve(context->combiner, &batch)
                                        : stream_through_gpu(context, &batch);
  fs_leave(context, previous);
  return error;
}

int fermisolve_solve_device(fermisolve_context *context, const fermisolve_problem *problem,
                            fermisolve_result *results, double *occupations, void *stream) {
  fs_batch batch;
  int previous;
  FS_TRY(lay_out(context, problem, false, results, occupations, &batch));
  if (context->backend != FERMISOLVE_BACKEND_GPU)
    return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE,
                   "device arrays need the gpu backend, and this context uses %s",
                   fs_backend_name(context->backend));
  FS_TRY(fs_enter(context, &previous));
  int error = fs_gpu_solve(&batch, NULL, stream);
  fs_leave(context, previous);
  return error;
}
