/* The ranks of a run. Only the main thread calls these, and all of them are collective unless marked local.
 */
#ifndef FS_WORLD_H
#define FS_WORLD_H

#include "common.h"

typedef struct {
  bool launched; /* false for a program started without a launcher, which never starts MPI */
  int rank, size;
  int local_rank; /* among the ranks of this node */
  int threads;    /* this rank's share of the cores it may use */
  int idle_cores; /* of this node, that the launcher could use but bound no rank to */
  char host[64];
} fs_world;

/* Local: the world of a single process. */
fs_world fs_world_alone(void);

/* Local, and needs no MPI: the rank that a launcher gave this process, or -1. */
long fs_launcher_rank(void);

/* Local: refuses a world of one process that its launcher meant for one of several. */
int fs_world_check_launcher(const fs_world *world);

/* Local: whether it is one of several Slurm tasks that MPI did not join, which a task farm may intend. */
bool fs_is_lone_task(const fs_world *world);

fs_world fs_world_start(void);
void fs_world_end(const fs_world *world);

/* Every rank gets the same code and message: a fault before a stop, and then the lowest rank's. */
int fs_world_agree(const fs_world *world, int code);

/* Rank 0's `bytes` bytes replace everyone's. */
void fs_world_broadcast(const fs_world *world, void *data, int64_t bytes);

/* Replaces each value by the sum or the maximum of all ranks'. */
void fs_world_combine(const fs_world *world, fermisolve_combination how, int64_t *values, int64_t count);

/* Rank 0's `all` receives one record from each rank. */
void fs_world_gather(const fs_world *world, const void *record, int size, void *all);

#endif
