/* Choosing and opening a backend. */
#include "engine/backend.h"
#include <stdio.h>

static int open_backend(fs_engine *engine, fermisolve_options options, int backend) {
  options.backend = backend;
  engine->choices.options = options;
  engine->backend = backend == FERMISOLVE_BACKEND_GPU ? &fs_cuda_backend : &fs_host_backend;
  int error = engine->backend->open(engine);
  if (error && engine->state) engine->backend->close(engine);
  if (error) engine->state = NULL;
  return error;
}

int fs_engine_open(const fermisolve_options *given, fs_engine **opened) {
  fermisolve_options options = *given;
  if (!fermisolve_backend_name(options.backend))
    return fs_refuse("there is no backend number %d", options.backend);
  if (options.threads < 0 || options.threads > FS_MAX_THREADS)
    return fs_refuse("threads is %d; it must be from 0 to %d", options.threads, FS_MAX_THREADS);
  if (options.transfer < 0 || options.transfer > FERMISOLVE_TRANSFER_MAPPED || options.chunk_bytes < 0)
    return fs_refuse("the transfer must be a fermisolve_transfer, and chunk_bytes not negative");
  if (options.threads == 0) options.threads = fs_usable_cores();
  fs_engine *engine = calloc(1, sizeof *engine);
  if (!engine) return fs_out_of_memory("the engine");
  bool automatic = options.backend == FERMISOLVE_BACKEND_AUTO;
  int error = open_backend(engine, options, automatic ? FERMISOLVE_BACKEND_GPU : options.backend);
  if (automatic && error && error != FERMISOLVE_ERROR_ARGUMENT) {
    snprintf(engine->choices.reason, sizeof engine->choices.reason, "%s", fermisolve_last_error());
    error = open_backend(engine, options, FERMISOLVE_BACKEND_CPU);
  }
  if (error) {
    free(engine);
    return error;
  }
  engine->pool = fs_pool_create(options.threads);
  *opened = engine;
  return 0;
}

void fs_engine_close(fs_engine *engine) {
  if (!engine) return;
  for (int i = 0; i < FS_COUNT_OF(engine->slots); i++) engine->backend->release(&engine->slots[i]);
  engine->backend->close(engine);
  fs_pool_destroy(engine->pool);
  free(engine);
}

const fermisolve_choices *fs_engine_choices(const fs_engine *engine) {
  return &engine->choices;
}

fs_pool *fs_engine_pool(const fs_engine *engine) {
  return engine->pool;
}
