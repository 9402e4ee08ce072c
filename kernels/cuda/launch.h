/* The solver's kernels. A system's length alone picks its team, so its results do not depend on its
 * batch.
 */
#ifndef FS_LAUNCH_H
#define FS_LAUNCH_H

#include "defects/charge.h"
#include "numerics/correction.h"
#include "numerics/pass.h"
#include "tetrahedra/mesh.h"
#include <cuda_runtime_api.h>

/* The warps of each kernel that a multiprocessor holds, which set how many registers a thread has. */
enum { FS_LANE_WARPS = 12, FS_BLOCK_WARPS = 32 };
enum { FS_MESH_THREADS = 256, FS_BLOCK_BINS = 1024, FS_EXCHANGED_SUMS = 16 };

/* What a team of several blocks shares. It starts zeroed, and the counters only grow. */
typedef struct {
  unsigned arrivals, bins[FS_BLOCK_BINS];
} fs_meeting;

/* A *task* is a run of one system's points. */
typedef struct {
  int64_t shortest, longest; /* the systems that this launch takes */
  int64_t first_system;
  int systems, runs, run_points; /* runs for each system */
  int lanes, blocks;             /* of a team: working lanes in a block, and blocks */

  int capacity; /* of a list: for each lane of a team of lanes, or the longest of a block's warps */

  /* Only for teams of blocks. All of it is device memory. */
  int teams;
  double *windows; /* [blocks of all teams][warps][capacity][2] */
  double *sums;    /* [teams][2][blocks][FS_EXCHANGED_SUMS] */
  fs_meeting *meetings;
  int *listed; /* NULL, or how many systems are taken, and then which */
} fs_launch;

/* What each of a team's warps can keep: its part of the window, and a tile for an uneven split. */
FS_CONSTANT int fs_list_capacity(int64_t length, int shares) {
  return ((int)fs_window_capacity(length) / shares / 128 + 3) * 128;
}

/* A warp's memory for defects: the ranges of a mesh's rows, and its threads' members. */
FS_CONSTANT int64_t fs_defect_team_doubles(const fs_batch *batch, int64_t rows) {
  return 3 * rows + (int64_t)32 * FS_MEMBER_NUMBERS * batch->defects.members;
}

/* The points of one task. There may be none. */
FS_INLINE fs_range fs_points_of_run(const fs_batch *batch, const fs_launch *launch, int64_t system, int run) {
  const int64_t start = system * batch->points - batch->first_item, left = batch->items - start;
  fs_range points = {(start < 0 ? -start : 0) + (int64_t)run * launch->run_points, 0};
  points.count = (left < batch->points ? left : batch->points) - points.first;
  if (points.count > launch->run_points) points.count = launch->run_points;
  return points;
}

#ifdef __cplusplus
extern "C" {
#endif

/* The batch's pointers are the device's. */
cudaError_t fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream);
cudaError_t fs_launch_blocks(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream);

/* launch->teams blocks, each with three doubles of launch->windows for every band. */
cudaError_t fs_launch_mesh(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                           cudaStream_t stream);

/* launch->teams warps. launch->sums is a table of all results of the systems' fs_neutral_batch. A mesh of
 * zeros is none. */
cudaError_t fs_launch_defects(const fs_batch *batch, const fs_launch *launch, const fs_mesh *mesh,
                              cudaStream_t stream);

/* The steps before and after the solver's. */
cudaError_t fs_launch_move_levels(const fs_batch *batch, const fs_correction *correction,
                                  cudaStream_t stream);
cudaError_t fs_launch_observe(const fs_batch *batch, cudaStream_t stream);

/* How many blocks with that many working lanes a multiprocessor holds. Fails if this build has no code for
 * the current device. */
cudaError_t fs_resident_blocks(int lanes, int *blocks);

#ifdef __cplusplus
}
#endif
#endif
