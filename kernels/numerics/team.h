/* A *team* is the threads that run one solver in step. This is all that a solver may ask of them.
 *
 * On a CPU a team is one thread. On a GPU it is some lanes of a warp, a whole warp, or a block. Every thread
 * of a team must make the same calls here, in the same order. */
#ifndef FS_TEAM_H
#define FS_TEAM_H

#include "numerics/portable.h"

typedef struct {
  int rank, size; /* the calling thread's number from 0, and how many there are */
  unsigned mask;  /* on a GPU, the team's lanes in the calling warp */
} fs_team;

/* A list of *sums* starts with its `minima`, which are joined by taking the least. A maximum is kept as the
 * minimum of its negative. This joins two values of entry k. */
FS_INLINE double fs_join_values(int k, int minima, double a, double b) {
  return k < minima ? fs_min(a, b) : a + b;
}

/* Sets a list of sums to those of no terms. */
FS_INLINE void fs_start_sums(double *sums, int count, int minima) {
  FS_UNROLL
  for (int k = 0; k < count; k++) sums[k] = k < minima ? FS_INFINITY : 0.0;
}

/* Whether this thread is the one that stores what the whole team has found. */
FS_INLINE bool fs_team_writes(const fs_team *team) {
  return team->rank == 0;
}

/* Waits for the whole team, and lets each thread see what the others have written. */
FS_INLINE void fs_team_wait(const fs_team *team);

/* Replaces each thread's sums by the team's, which are added in an order that never changes. */
FS_INLINE void fs_team_join(const fs_team *team, double *sums, int count, int minima);

/* Adds to a 64-bit integer in memory that other threads add to as well. */
FS_INLINE void fs_team_add(void *address, int64_t amount);

/* The lowest rank whose `truth` holds, or -1. The team must be no larger than a warp. */
FS_INLINE int fs_team_first_with(const fs_team *team, bool truth);

/* The `value` of the thread of that rank. The team must be no larger than a warp. */
FS_INLINE double fs_team_value_of(const fs_team *team, int rank, double value);

#ifdef __CUDACC__
#include "cuda/team.cuh"
#else
#include "cpu/team.h"
#endif

#endif
