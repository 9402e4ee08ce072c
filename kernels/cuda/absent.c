/* The GPU in a build without CUDA: everything that needs it says so. */
#include "cuda/gpu.h"
#include "engine/backend.h"
#include "engine/steps.h"
#include "engine/trace.h"

static int absent(void) {
  return fs_fail(FERMISOLVE_ERROR_UNAVAILABLE, "this build has no CUDA support");
}

static int open_absent(fs_engine *engine) {
  (void)engine;
  return absent();
}

const fs_backend fs_cuda_backend = {.open = open_absent};
const fs_steps fs_gpu_steps = {0}; /* never taken, since no device can be selected */

void fs_trace_begin(const char *stage) {
  (void)stage;
}
void fs_trace_end(void) {}
int fermisolve_gpu_count(void) {
  absent(); /* for the message */
  return 0;
}
int fs_gpu_select(int device) {
  (void)device;
  return absent();
}
void *fs_gpu_current_context(void) {
  return NULL;
}
void fs_gpu_restore_context(void *context) {
  (void)context;
}
int fs_gpu_allocate(void **memory, int64_t bytes) {
  (void)memory;
  (void)bytes;
  return absent();
}
void fs_gpu_free(void *memory) {
  (void)memory;
}
int fs_gpu_allocate_pinned(void **memory, int64_t bytes) {
  (void)memory;
  (void)bytes;
  return absent();
}
void fs_gpu_free_pinned(void *memory) {
  (void)memory;
}
int fs_gpu_pull_back(const fs_batch *batch, const fermisolve_gradient *gradient, void *stream) {
  (void)batch;
  (void)gradient;
  (void)stream;
  return absent();
}
void *fs_gpu_own_stream(void) {
  return NULL;
}
int fs_gpu_copy(void *to, const void *from, int64_t bytes, void *stream) {
  (void)stream;
  (void)to;
  (void)from;
  (void)bytes;
  return absent();
}
int fs_gpu_solve(const fs_batch *batch, void *stream) {
  (void)batch;
  (void)stream;
  return absent();
}
int fs_gpu_process_with_constants(fs_batch batch, fs_scratch *scratch, void *stream) {
  (void)scratch;
  return fs_gpu_solve(&batch, stream);
}
void fs_gpu_trim(void) {}
fs_combiner *fs_combiner_create(void) {
  return NULL;
}
void fs_combiner_destroy(fs_combiner *combiner) {
  (void)combiner;
}
bool fs_combiner_takes(const fs_batch *batch) {
  (void)batch;
  return false;
}
int fs_combiner_solve(fs_combiner *combiner, const fs_batch *one) {
  (void)combiner;
  (void)one;
  return absent();
}
