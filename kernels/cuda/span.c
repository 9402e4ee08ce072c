#include "cuda/span.h"

enum { TIMED_EVERY = 8 };

int fs_span_create(fs_span *span) {
  FS_CUDA(cudaEventCreate(&span->start));
  FS_CUDA(cudaEventCreate(&span->stop));
  return FS_CUDA_CODE(cudaEventCreateWithFlags(&span->untimed, cudaEventDisableTiming));
}

void fs_span_destroy(fs_span *span) {
  if (span->start) cudaEventDestroy(span->start);
  if (span->stop) cudaEventDestroy(span->stop);
  if (span->untimed) cudaEventDestroy(span->untimed);
}

int fs_span_start(fs_span *span, cudaStream_t stream, bool brief) {
  span->timed = span->uses < 2 || span->uses % TIMED_EVERY == 0 || !brief; /* the first use is no guide */
  span->uses++;
  return span->timed ? FS_CUDA_CODE(cudaEventRecord(span->start, stream)) : 0;
}

int fs_span_stop(fs_span *span, cudaStream_t stream) {
  span->end = span->timed ? span->stop : span->untimed;
  return FS_CUDA_CODE(cudaEventRecord(span->end, stream));
}

int fs_span_take(fs_span *span, double *seconds, double share) {
  cudaEvent_t end = span->end;
  if (!end) return 0;
  span->end = NULL;
  if (end == span->stop) FS_CUDA(cudaEventElapsedTime(&span->milliseconds, span->start, end));
  *seconds += 1e-3 * span->milliseconds * share;
  return 0;
}

int fs_span_wait(fs_span *span, double *seconds, double share) {
  if (span->end) FS_TRY(fs_cuda_check(cudaEventSynchronize(span->end), "a queued copy or kernel"));
  return fs_span_take(span, seconds, share);
}
