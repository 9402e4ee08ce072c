/* The solver's kernels. A system's length alone picks its team, so its results do not depend on its batch. */
#ifndef FS_LAUNCH_H
#define FS_LAUNCH_H

#include "bands/sums.h"
#include "cuda/teams.h"
#include "defects/charge.h"
#include "numerics/correction.h"

#include "tetrahedra/mesh.h"
#include <cuda_runtime_api.h>

/* The warps of each kernel that a multiprocessor holds, which set how many registers a thread has. */
enum { FS_LANE_WARPS = 12, FS_BLOCK_WARPS = 28 };
enum { FS_MESH_THREADS = 256, FS_EXCHANGED_SUMS = 16 };

/* What a team of several blocks shares. It starts zeroed, and the counters only grow. */
typedef struct {
  unsigned arrivals, bins[FS_BLOCK_BINS];
} fs_meeting;

/* The systems of a ragged batch that one launch takes, counted from its first one. */
typedef struct {
  int count;
  int systems[1]; /* as many as there is room for */
} fs_listed_systems;

/* A *task* is a run of one system's points. */
typedef struct {
  int64_t shortest, longest; /* the systems that this launch takes */
  int64_t first_system;
  int systems, runs, run_points; /* runs for each system */
  int lanes, blocks;             /* of a team: working lanes in a block, and blocks */

  /* Only for teams of blocks. All of it is device memory. */
  int teams;
  int cache_bytes; /* of the L2 cache */
  int capacity;    /* of the longest list of a block's warps */
  double *windows; /* [blocks of all teams][warps][capacity][2] */
  double *sums;    /* [teams][2][blocks][FS_EXCHANGED_SUMS] */
  fs_meeting *meetings;
  unsigned *tasks_claimed;   /* past the teams' first ones; NULL if they take the tasks in turn */
  fs_listed_systems *listed; /* or NULL if it takes all */
} fs_launch;

/* What each of a team's warps can keep: its part of the window, and two tiles for an uneven split. */
FS_CONSTANT int fs_list_capacity(int64_t length, int workers) {
  const int tile = 128;
  return ((int)fs_window_capacity(length) / workers / tile + 3) * tile;
}

enum { FS_DOUBLES_PER_BAND = sizeof(fs_band) / sizeof(double) };

/* A warp's memory for defects: the ranges of a mesh's rows, and its threads' members. */
FS_CONSTANT int64_t fs_defect_team_doubles(const fs_batch *batch, int64_t rows) {
  return FS_DOUBLES_PER_BAND * rows + (int64_t)32 * FS_MEMBER_NUMBERS * batch->defects.members;
}

/* The points of one task. There may be none. */
FS_INLINE fs_range fs_points_of_run(const fs_batch *batch, const fs_launch *launch, int64_t system, int run) {
  const fs_range all = fs_points_of(batch, system);
  const int64_t earlier = (int64_t)run * launch->run_points;
  const int64_t left = all.count - earlier;
  const fs_range points = {.first = all.first + earlier,
                           .count = left < launch->run_points ? left : launch->run_points};
  return points;
}

/* The partial sums of some planes or lines of a mesh. All of it is device memory. */
typedef struct {
  fs_axis_sum axis;
  int64_t count;
  int64_t first_plane;
  const int32_t *lines;     /* NULL for planes, or each line's number in the mesh */
  const double *of_parents; /* the coefficients, or the sums of the planes from first_plane on */
  double *sums;
} fs_sum_stage;

/* An irreducible point, and its line's place among a stage's. */
typedef struct {
  int32_t line;
  fs_line_point point;
} fs_listed_point;

/* The points of a stage's lines. */
typedef struct {
  fs_axis_sum axis;
  const double *of_lines;
  int64_t count, first_number;
  const fs_listed_point *listed; /* or NULL for all */
  double *scratch;               /* of fs_hamiltonian_scratch */
  int64_t scratch_teams;
} fs_point_stage;

/* A Hamiltonian with up to this many bands is solved in one thread's registers. */
enum { FS_REGISTER_BANDS = 12, FS_REGISTER_BANDS_WITH_SLOPES = 8 };

/* The doubles that a larger one needs for each *team* that works at once, and for each point. A team is a
 * block, or with slopes a warp. A block keeps its matrix in shared memory if that fits. */
typedef struct {
  int64_t for_team, for_point;
} fs_scratch_need;

#ifdef __cplusplus
extern "C" {
#endif

/* The batch's pointers are the device's. */
cudaError_t fs_launch_lanes(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream);
cudaError_t fs_launch_blocks(const fs_batch *batch, const fs_launch *launch, cudaStream_t stream);

/* launch->teams blocks, each with an fs_band in launch->windows for every row. */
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
cudaError_t fs_launch_pull_back(const fs_batch *batch, const fermisolve_gradient *gradient,
                                cudaStream_t stream);
cudaError_t fs_launch_transport(const fs_batch *batch, cudaStream_t stream);

cudaError_t fs_launch_sum_groups(const fs_sum_stage *stage, cudaStream_t stream);
cudaError_t fs_launch_fitted_points(const fs_point_stage *stage, const fs_levels_target *target,
                                    cudaStream_t stream);
fs_scratch_need fs_hamiltonian_scratch(const fs_levels_target *target);
cudaError_t fs_launch_hamiltonian_points(const fs_point_stage *stage, const fs_levels_target *target,
                                         cudaStream_t stream);
cudaError_t fs_launch_sort_bands(const fs_levels_target *target, cudaStream_t stream);

/* Readies the current device for teams of that many blocks. It lowers their working *lanes to those that its
 * shared memory has room for, and by one more warp if a multiprocessor then holds more workers. It sets how
 * many such blocks a multiprocessor holds. Fails if this build has no code for the device. */
cudaError_t fs_fit_blocks(int blocks, int *lanes, int *resident);

#ifdef __cplusplus
}
#endif
#endif
