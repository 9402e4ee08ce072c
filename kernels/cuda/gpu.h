/* The GPU as the library sees it, free of CUDA's types. absent.c stands in for a build without CUDA. */
#ifndef FS_GPU_H
#define FS_GPU_H

#include "engine/steps.h"

/* Makes a device the calling thread's, unless it is already. */
int fs_gpu_select(int device);

/* The calling thread's driver context, or NULL. Restoring that, and not a device number, creates none on GPU
 * 0 for a thread that had none. */
void *fs_gpu_current_context(void);
void fs_gpu_restore_context(void *context);

int fs_gpu_allocate(void **memory, int64_t bytes);
void fs_gpu_free(void *memory);

/* Host memory that kernels can use too. For up to FS_DIRECT_ITEMS items, a kernel reads its scalars and
 * writes its results there, which costs less than copying them. */
enum { FS_DIRECT_ITEMS = 256 };
int fs_gpu_allocate_pinned(void **memory, int64_t bytes);
void fs_gpu_free_pinned(void *memory);

/* The calling thread's own stream. */
void *fs_gpu_own_stream(void);

/* Copies in any direction, after the work on that stream, and waits. */
int fs_gpu_copy(void *to, const void *from, int64_t bytes, void *stream);

/* Queues the kernels for a batch in device memory. Their scratch memory is kept for later launches. */
int fs_gpu_solve(const fs_batch *batch, void *stream);

/* The arrays that all systems of a batch share and that callers keep in host memory: the sweep's axes and the
 * defects. */
enum { FS_CONSTANTS = FS_AXES + 1 };

typedef struct {
  const double **values;
  int64_t count;
} fs_constant;

static inline fs_constant fs_constant_of(fs_batch *batch, int number) {
  if (number == FS_AXES) return (fs_constant){.values = &batch->defects.block, .count = batch->defects.size};
  return (fs_constant){.values = &batch->axes[number].values, .count = batch->axes[number].count};
}

/* Queues every step for a batch whose constants are still in host memory. `scratch` may be NULL. */
int fs_gpu_process_with_constants(fs_batch batch, fs_scratch *scratch, void *stream);

/* Queues the gradient's kernel for a batch in device memory. */
int fs_gpu_pull_back(const fs_batch *batch, const fermisolve_gradient *gradient, void *stream);

/* Frees the current device's scratch memory. */
void fs_gpu_trim(void);

/* Gathers single systems from concurrent callers into shared launches. */
typedef struct fs_combiner fs_combiner;
fs_combiner *fs_combiner_create(void);
void fs_combiner_destroy(fs_combiner *combiner);
bool fs_combiner_takes(const fs_batch *batch);
int fs_combiner_solve(fs_combiner *combiner, const fs_batch *one);

#endif
