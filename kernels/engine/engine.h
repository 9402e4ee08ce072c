/* The streaming engine: pulls levels from a source, processes them chunk by chunk on a backend, and hands the
 * results back in order. Its memory is set by the chunk size and the longest system. */
#ifndef FS_ENGINE_H
#define FS_ENGINE_H

#include "numerics/batch.h"

/* Where systems have methods of their own. */
typedef struct {
  const int32_t
      *method_of; /* [systems]: each one's place among the methods; or NULL if they share the batch's */
  fs_method *each;
  int64_t count;
} fs_system_methods;

/* Gives a batch the smearing and the mesh of that system. `methods` may be NULL. */
void fs_use_method_of(const fs_system_methods *methods, int64_t system, fs_batch *batch);

/* The first system after `first` that has another method, or `end`. */
int64_t fs_end_of_method(const fs_system_methods *methods, int64_t first, int64_t end);

/* The arrays are the engine's, and valid during the call that delivers them. */
typedef struct {
  fs_range items, levels;
  fs_table results;
  double *occupations; /* of `levels`, or NULL */
} fs_delivery;

typedef struct {
  fs_batch whole; /* every system, in host memory, but for what the source supplies and for the outputs */
  fs_system_methods methods;
  fermisolve_source source;
  fs_columns columns; /* the results to deliver */
  bool occupations;
  const fs_range *ranges; /* the items to solve */
  int64_t range_count;

  /* These two run on the thread that called fs_engine_run. `poll` may be NULL; it runs about every
   * millisecond. A nonzero return from either ends the run with that code. */
  int (*deliver)(void *sink, const fs_delivery *delivery);
  int (*poll)(void *sink);
  void *sink;
} fs_job;

/* The arrays that a source fills, with some bytes for each level. */
enum { FS_LEVELS, FS_WEIGHTS, FS_CHANNELS, FS_LEVEL_ARRAYS = FS_CHANNELS + FERMISOLVE_MAX_CHANNELS };

/* 0 for an array that the job's source does not fill. */
int64_t fs_bytes_per_level(const fs_job *job, int array);

/* The sum over all arrays. */
int64_t fs_all_bytes_per_level(const fs_job *job);

/* The piece that puts these of the job's levels into the arrays, from level number `at` of each on. */
fermisolve_piece fs_piece_in(const fs_job *job, fs_range levels, char *const *arrays, int64_t at);

/* Points a batch at the arrays that the source has filled. */
void fs_use_arrays(const fs_job *job, char *const *arrays, fs_batch *batch);

typedef struct fs_engine fs_engine;

/* Resolves the options' automatic choices, and starts the backend. */
int fs_engine_open(const fermisolve_options *given, fs_engine **opened);

/* NULL is allowed. */
void fs_engine_close(fs_engine *engine);

const fermisolve_choices *fs_engine_choices(const fs_engine *engine);
fs_pool *fs_engine_pool(const fs_engine *engine);

/* One run at a time. Buffers are kept for the next run, and grow only if it needs more. */
int fs_engine_run(fs_engine *engine, const fs_job *job, fermisolve_timing *timing);

#endif
