/* The CUDA backend's streams, events and buffers. resources.c makes them and backend.c uses them. */
#ifndef FS_CUDA_STATE_H
#define FS_CUDA_STATE_H

#include "cuda/span.h"
#include "engine/backend.h"
#include "engine/steps.h"

enum { FS_MOST_PIECES = 8, FS_RING_BYTES = 4 << 20 };

/* A worker's upload stream and its ring of pinned pieces. The bus drains a piece fastest once it has left the
 * core's own cache for the shared one, which is what the ring's size is chosen for. */
typedef struct {
  cudaStream_t stream;
  fs_scratch scratch; /* for the launches on that stream */
  char *ring;
  fs_span copy[FS_MOST_PIECES];
  int turn;
} fs_feeder;

typedef struct {
  bool mapped;
  fs_feeder *feeders;
  char *pieces;
  int64_t pinned_bytes, piece_bytes;
  int64_t array_at[FS_LEVEL_ARRAYS]; /* where each array starts in a piece */
  int ring_pieces;
  cudaStream_t download;
  double *constants; /* a job's shared weights and other constants, on the device */
  int64_t constant_count;
  fs_batch whole; /* the job's, pointing at those */
  fermisolve_timing busy;
} fs_cuda_state;

typedef struct {
  char *device_block, *pinned_block;
  fs_scratch scratch;
  char *arrays[FS_LEVEL_ARRAYS]; /* these and the occupations are pinned memory if the transfer is mapped */
  double *occupations, *host_occupations;
  char *scalars, *host_scalars;
  double *cells; /* the results, which slot->cells receives */
  cudaStream_t stream;
  cudaEvent_t loaded;
  fs_span compute, download;
} fs_cuda_slot;

int fs_cuda_open(fs_engine *engine);
void fs_cuda_close(fs_engine *engine);
int fs_cuda_reserve(fs_engine *engine, fs_slot *slot);
void fs_cuda_release(fs_slot *slot);
int fs_cuda_begin(fs_engine *engine, const fs_job *job, const fs_capacity *piece);

#endif
