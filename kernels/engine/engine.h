/* The streaming engine: pulls levels through its caller's reader, solves them chunk by chunk on a backend,
 * and hands the results back in order. Its memory is set by the chunk size and the longest system. */
#ifndef FS_ENGINE_H
#define FS_ENGINE_H

#include "common.h"
#include "numerics/batch.h"

typedef struct {
  int backend; /* fermisolve_backend */
  int device, threads;
  int transfer;        /* fs_transfer */
  int64_t chunk_bytes; /* 0 lets the backend choose */
} fs_options;

/* The arrays are the engine's, and valid during the call that delivers them. */
typedef struct {
  fs_range items, levels;
  fs_table results;
  double *occupations; /* of `levels`, or NULL */
} fs_delivery;

/* Fills levels[count] and, unless it is NULL, weights[count]. Many threads call it at once. */
typedef int (*fs_reader)(void *source, fs_range range, void *levels, double *weights);

typedef struct {
  fs_batch whole; /* every system, in host memory, but for levels, per-level weights and outputs */
  bool level_weights, occupations;
  fs_columns columns;     /* the results to deliver */
  const fs_range *ranges; /* the items to solve */
  int64_t range_count;
  fs_reader read;
  void *source;
  /* These two run on the thread that called fs_engine_run. `poll` may be NULL; it runs about every
   * millisecond. A nonzero return from either ends the run with that code. */
  int (*deliver)(void *sink, const fs_delivery *delivery);
  int (*poll)(void *sink);
  void *sink;
  const int32_t
      *method_of; /* NULL, or each system's place among `methods`, which replace the whole batch's smearing */
  const fs_method *methods;
} fs_job;

static inline const fs_method *fs_method_of(const fs_job *job, int64_t system) {
  return job->method_of ? &job->methods[job->method_of[system]] : &job->whole.method;
}

typedef struct fs_engine fs_engine;

/* What the options' automatic choices came to. */
typedef struct {
  fs_options options;
  char device[128];
  char identity[40]; /* the GPU's UUID, or empty */
  char reason[256];  /* why an automatic backend is not the GPU */
} fs_choices;

int fs_engine_open(const fs_options *given, fs_engine **opened);
void fs_engine_close(fs_engine *engine);
const fs_choices *fs_engine_choices(const fs_engine *engine);
fs_pool *fs_engine_pool(const fs_engine *engine);

/* One run at a time. Buffers are kept for the next run, and grow only if it needs more. */
int fs_engine_run(fs_engine *engine, const fs_job *job, fs_timing *timing);

/* 0, with the reason as the thread's error message, if no GPU can be used. */
int fs_gpu_count(void);

static inline int64_t fs_level_size(const fs_batch *batch) {
  return batch->single ? 4 : 8;
}

/* A reader for a batch that is already in host memory; `source` is the fs_batch. */
int fs_read_memory(void *source, fs_range range, void *levels, double *weights);

#endif
