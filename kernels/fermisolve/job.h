/* Jobs: problems too large to hold, whose levels come from a *source* and whose results go to a *sink*, a
 * chunk at a time. Memory is set by the chunk size and the longest system. Include fermisolve.h.
 *
 * An *item* is one system at one sweep point: item = system * points + point. */
#ifndef FERMISOLVE_JOB_H
#define FERMISOLVE_JOB_H

#include "../fermisolve.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  FERMISOLVE_TRANSFER_AUTO = 0,
  FERMISOLVE_TRANSFER_COPY = 1,  /* levels are copied to the GPU's memory */
  FERMISOLVE_TRANSFER_MAPPED = 2 /* kernels read them in host memory, as suits an integrated GPU */
} fermisolve_transfer;

/* How a context works. 0 is the default of each. */
typedef struct {
  int32_t backend; /* fermisolve_backend */
  int32_t device;  /* a CUDA device number */
  int32_t threads;
  int32_t transfer; /* fermisolve_transfer */
  int64_t chunk_bytes;
  int64_t reserved[4];
} fermisolve_options;

/* What a context's automatic choices came to. */
typedef struct {
  fermisolve_options options;
  char device[128];  /* its name */
  char identity[40]; /* the GPU's UUID, or empty */
  char reason[256];  /* why an automatic backend is not the GPU, or empty */
} fermisolve_choices;

/* fermisolve_open with every option. */
FERMISOLVE_API int fermisolve_open_with(const fermisolve_options *options, fermisolve_context **context);

/* Valid as long as the context is open. */
FERMISOLVE_API const fermisolve_choices *fermisolve_choices_of(const fermisolve_context *context);

/* "auto", "gpu" and so on, or NULL past the last backend. */
FERMISOLVE_API const char *fermisolve_backend_name(int backend);

/* How many GPUs can be used. If none, fermisolve_last_error() says why. */
FERMISOLVE_API int fermisolve_gpu_count(void);

/* For a callback that is about to return an error: sets the message that the job's caller will get. */
FERMISOLVE_API void fermisolve_set_error(const char *message);

/* Where a source is to put a run of levels. It may start and end inside a system. */
typedef struct {
  fermisolve_range range;                    /* counted over all of the problem's systems */
  void *levels;                              /* [range.count], of the problem's level_type */
  double *weights;                           /* [range.count], or NULL if the source has none */
  double *channels[FERMISOLVE_MAX_CHANNELS]; /* [range.count][shape] for each of the problem's channels */
} fermisolve_piece;

/* It takes the place of the problem's levels, its channels' values, and if has_weights is set its weights.
 * Many threads call its functions at once. A nonzero return ends the run with that code. */
typedef struct {
  void *state;
  int64_t has_weights;

  /* Fills a piece in host memory. It may be NULL where `fill_device` serves, but validation needs it. */
  int (*read)(void *state, const fermisolve_piece *piece);

  /* NULL, or for the GPU backend: queues work on `stream`, a cudaStream_t, that fills a piece in device
   * memory.
   */
  int (*fill_device)(void *state, const fermisolve_piece *piece, void *stream);
} fermisolve_source;

/* Results of a run of items. The arrays are the job's, and valid during the call that delivers them. */
typedef struct {
  fermisolve_range items;
  const fermisolve_column *columns; /* those asked for, in that order */
  int64_t entry_stride;             /* entry e of item items.first + i is data[e * entry_stride + i] */
  fermisolve_range levels;          /* of the items' systems */
  const double *occupations;        /* of those levels, or NULL */
} fermisolve_delivery;

enum { FERMISOLVE_VALIDATE_AUTO = -1, FERMISOLVE_VALIDATE_ALL = -2 };

typedef enum { FERMISOLVE_SUM = 0, FERMISOLVE_MAXIMUM = 1 } fermisolve_combination;

/* For band models whose meshes take long: several processes share each mesh, and its partial sums are saved.
 * All of the processes run the same items, and each gets all results, with bits that do not depend on their
 * number. If one fails or stops, so do the others at their next pass, with FERMISOLVE_STOPPED. The calling
 * thread runs the functions, and a nonzero return ends the run with that code. */
typedef struct {
  void *state;
  int64_t rank, ranks; /* this process's number from 0, and how many there are */

  /* Replaces each value by the sum or the maximum of all processes'. It may be NULL for one process. */
  int (*combine)(void *state, fermisolve_combination how, int64_t *values, int64_t count);

  /* NULL, or told now and then what fraction of a pass over the mesh is done. */
  void (*progress)(void *state, const int64_t mesh[3], double fraction);

  /* Both NULL, or for rank 0: `save` keeps the bytes under a key, about every `save_interval` seconds and at
   * a stop. `recall` restores what an earlier run of the same problem saved, and else leaves them alone. */
  int (*save)(void *state, uint64_t key, const void *data, int64_t bytes);
  int (*recall)(void *state, uint64_t key, void *data, int64_t bytes);
  double save_interval;
} fermisolve_mesh_sharing;

/* What one run of a job is to do. Start from zeros. */
typedef struct {
  const char *const *columns; /* the names of the results to deliver */
  int64_t column_count;
  int64_t occupations; /* nonzero: deliver them too */

  /* The sink. The calling thread runs it, in the order of the items. A nonzero return ends the run with that
   * code. */
  int (*deliver)(void *state, const fermisolve_delivery *delivery);
  void *state;

  const fermisolve_range *ranges; /* the items to solve, rising; or NULL for all */
  int64_t range_count;

  /* How many items to check against the reference backend: a count, FERMISOLVE_VALIDATE_ALL, or
   * FERMISOLVE_VALIDATE_AUTO for a sample that adds little time. Where several processes share the items, the
   * sample is spread over `shared_items` in all, of which `items_before` belong to those before this one. */
  int64_t validate;
  int64_t shared_items, items_before;

  const fermisolve_mesh_sharing *sharing; /* or NULL */
  int64_t reserved[7];
} fermisolve_run;

/* Seconds. A stage that several threads share reports their mean. */
typedef struct {
  double pipeline; /* from the first read to the last result */
  double read, upload, compute, download, write;
  int64_t items, bytes;
} fermisolve_timing;

typedef struct {
  int64_t checked;
  double mu, energy, entropy; /* the largest differences from the reference */
  double share;               /* the largest of any difference over its allowance */
} fermisolve_validation;

/* A problem that is checked and prepared. It can be run many times, by one thread at a time. */
typedef struct fermisolve_job fermisolve_job;

/* The job keeps pointing at the problem's arrays. Those with a number for each system are not read before a
 * run, and then only for its own systems. A NULL source stands for the problem's own arrays, in host memory.
 */
FERMISOLVE_API int fermisolve_job_create(const fermisolve_problem *problem, const fermisolve_source *source,
                                         fermisolve_job **job);

/* `timing` and `validation` may be NULL. They are filled in after an error too. */
FERMISOLVE_API int fermisolve_job_run(fermisolve_job *job, fermisolve_context *context,
                                      const fermisolve_run *run, fermisolve_timing *timing,
                                      fermisolve_validation *validation);

/* NULL is allowed. */
FERMISOLVE_API void fermisolve_job_destroy(fermisolve_job *job);

/* Checks a result that was found for one item of a problem in host memory, and adds that to `validation`.
 * Returns FERMISOLVE_ERROR_VALIDATION if it is wrong. A large mesh is only counted on either side of mu. */
FERMISOLVE_API int fermisolve_validate(const fermisolve_problem *problem, int64_t item,
                                       const fermisolve_result *result, fermisolve_validation *validation);

/* Adds `other` to `into`. */
FERMISOLVE_API void fermisolve_merge_validations(fermisolve_validation *into,
                                                 const fermisolve_validation *other);

#ifdef __cplusplus
}
#endif
#endif
