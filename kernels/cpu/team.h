/* numerics/team.h on a CPU, where a team is one thread. */
#ifndef FS_CPU_TEAM_H
#define FS_CPU_TEAM_H

#include "numerics/team.h"

FS_INLINE fs_team fs_team_of_one(void) {
  return (fs_team){.rank = 0, .size = 1};
}

FS_INLINE void fs_team_wait(const fs_team *team) {
  assert(team->size == 1);
  (void)team;
}

FS_INLINE void fs_team_join(const fs_team *team, double *sums, int count, int minima) {
  assert(team->size == 1);
  (void)team;
  (void)sums;
  (void)count;
  (void)minima;
}

/* The memory may be declared as doubles, so it is read and written as one. */
FS_INLINE void fs_team_add(void *address, int64_t amount) {
  double *cell = address;
  *cell = fs_from_bits(fs_bits(*cell) + (uint64_t)amount);
}

FS_INLINE int fs_team_first_with(const fs_team *team, bool truth) {
  return truth ? team->rank : -1;
}

FS_INLINE double fs_team_value_of(const fs_team *team, int rank, double value) {
  assert(rank == team->rank);
  (void)team;
  (void)rank;
  return value;
}

#endif
