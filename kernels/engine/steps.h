/* What is done to a batch whose levels lie where they are solved: its gaps are corrected, it is solved, and
 * its observables and its transport are summed. The host and the GPU take the same steps, each as a
 * *processor*. */
#ifndef FS_STEPS_H
#define FS_STEPS_H

#include "bands/order.h"
#include "engine/stop.h"
#include "numerics/correction.h"

/* A GPU's steps only queue their work. */
typedef struct {
  int (*allocate)(const fs_processor *processor, int64_t doubles, double **memory);
  void (*release)(const fs_processor *processor, double *memory);

  /* Between the processor's memory and the host's, in either direction. It waits. */
  int (*copy)(const fs_processor *processor, double *to, const double *from, int64_t doubles);

  int (*move_levels)(const fs_processor *processor, const fs_batch *batch, const fs_correction *correction);
  int (*solve)(const fs_processor *processor, const fs_batch *batch);
  int (*observe)(const fs_processor *processor, const fs_batch *batch);
  int (*transport)(const fs_processor *processor, const fs_batch *batch);

  /* fs_process for a whole batch whose constants are in host memory, on all of the processor's threads. */
  int (*process)(const fs_processor *processor, const fs_batch *batch);

  const fs_walker *(*walker)(void);
} fs_steps;

/* GPU memory that one launch after another may use. It starts empty, and its owner frees it. */
typedef struct {
  void *memory;
  size_t bytes;
  bool may_be_large; /* else it serves only small launches, as suits an owner of many */
} fs_scratch;

struct fs_processor {
  const fs_steps *steps;
  fs_pool *pool;       /* on the host: threads for a very long system, or NULL */
  fs_stop *stop;       /* on the host, or NULL */
  void *stream;        /* on a GPU */
  fs_scratch *scratch; /* on a GPU, or NULL */
};

extern const fs_steps fs_cpu_steps, fs_reference_steps, fs_gpu_steps;

extern const fs_walker fs_gpu_walker;

/* Takes every step that the batch asks for. Its first system must be number 0. */
int fs_process(const fs_processor *processor, const fs_batch *batch);

/* The first step alone. It points the batch at moved levels in *memory, which the caller releases unless it
 * is NULL, after an error too. */
int fs_correct_gaps(const fs_processor *processor, fs_batch *batch, double **memory);

/* Whether any of the batch's outputs is an observable. */
bool fs_observes(const fs_batch *batch);

/* Whether the batch has slopes, and any of its outputs is one of transport. */
bool fs_transports(const fs_batch *batch);

#endif
