/* Which team of a GPU's threads solves a system, and what it has room for. This needs nothing of CUDA, so
 * that tests on a CPU can take the same steps. */
#ifndef FS_CUDA_TEAMS_H
#define FS_CUDA_TEAMS_H

#include "numerics/spectrum.h"

/* A team of up to 32 lanes is part of a warp, and has its window and its histogram in shared memory. A larger
 * one is the working lanes of a block, or of several. */
enum { FS_MOST_LANES_OF_WARP = 32, FS_KEPT_PER_LANE = 24, FS_BINS_PER_LANE = 16, FS_BLOCK_BINS = 1024 };

/* How many levels a team with that many lanes can keep. */
FS_CONSTANT int fs_team_capacity(int64_t length, int lanes) {
  if (lanes > FS_MOST_LANES_OF_WARP) return (int)fs_window_capacity(length);
  return length <= (int64_t)FS_KEPT_PER_LANE * lanes ? INT32_MAX : FS_KEPT_PER_LANE * lanes;
}

/* If a long system's levels have one weight, its lists are plain arrays of levels: half as much to read. */
FS_CONSTANT bool fs_keeps_weights(bool is_long, const fs_system *system) {
  return !is_long || system->weights;
}

#ifndef __CUDACC__
enum { FS_EVERY_BLOCK = INT32_MAX };

/* The teams, by the longest system that they take. */
static const struct {
  int64_t longest;
  int lanes, blocks;
} fs_gpu_teams[] = {
    {.longest = 112, .lanes = 2, .blocks = 1},
    {.longest = 256, .lanes = 4, .blocks = 1},
    {.longest = 768, .lanes = 8, .blocks = 1},
    {.longest = 2048, .lanes = 16, .blocks = 1},
    {.longest = 8192, .lanes = 32, .blocks = 1},
    {.longest = 32768, .lanes = 96, .blocks = 1},
    {.longest = 131072, .lanes = 256, .blocks = 1},
    {.longest = 1 << 20, .lanes = 768, .blocks = 1},
    {.longest = 1 << 23, .lanes = 768, .blocks = 8},
    {.longest = FERMISOLVE_MAX_LEVELS, .lanes = 768, .blocks = FS_EVERY_BLOCK},
};
#endif

#endif
