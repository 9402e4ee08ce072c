/* The solver's kernels. A system's length and smearing alone pick its team, so its results do not depend on
 * its batch. */
#ifndef FS_LAUNCH_H
#define FS_LAUNCH_H

#include "numerics/batch.h"
#include <cuda_runtime_api.h>

enum {
  FS_WARP_LEVELS = 4096,    /* the longest system that a warp solves */
  FS_BLOCK_LEVELS = 250000, /* and a block; longer ones take the whole grid */
  FS_GRID_BLOCKS = 1024,
  FS_SCRATCH_BYTES = 2 * FS_GRID_BLOCKS * 32 * 8
};

#ifdef __cplusplus
extern "C" {
#endif

/* Each solves those of the batch's systems that have its lengths. All pointers are the device's. */
cudaError_t fs_launch_warps(const fs_batch *batch, cudaStream_t stream);
cudaError_t fs_launch_blocks(const fs_batch *batch, cudaStream_t stream);
cudaError_t fs_launch_grid(const fs_batch *batch, double *scratch, cudaStream_t stream);

/* Fails if this build has no code for the current device. */
cudaError_t fs_probe_kernels(void);

#ifdef __cplusplus
}
#endif
#endif
