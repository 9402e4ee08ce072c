/* Work on a stream that can be waited for and timed. An event with a time stamp holds up the copy engine for
 * microseconds, so brief work is timed only now and then, and is taken to last as long in between. */
#ifndef FS_CUDA_SPAN_H
#define FS_CUDA_SPAN_H

#include "cuda/check.h"

typedef struct {
  cudaEvent_t start, stop, untimed;
  cudaEvent_t end; /* whichever of the last two was recorded; NULL once the time is taken */
  unsigned uses;
  bool timed;
  float milliseconds;
} fs_span;

int fs_span_create(fs_span *span);
void fs_span_destroy(fs_span *span);

int fs_span_start(fs_span *span, cudaStream_t stream, bool brief);
int fs_span_stop(fs_span *span, cudaStream_t stream);

/* Adds that share of the work's time, if there is any work, to *seconds. It must have finished. */
int fs_span_take(fs_span *span, double *seconds, double share);

/* The same, after waiting for it. */
int fs_span_wait(fs_span *span, double *seconds, double share);

#endif
