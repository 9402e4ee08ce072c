/* Streams every rank's results to rank 0 while the run goes on, and carries a stop or a fault back.
 *
 * Messages are small and synchronous, so rank 0's memory does not depend on the job and no count nears 2^31.
 */
#ifndef FS_GATHER_H
#define FS_GATHER_H

#include "common.h"
#include "mpi/world.h"

/* Where rank 0 puts things. `tick` runs often, to keep checkpoints and progress going. */
typedef struct {
  void *target;
  int (*results)(void *target, fs_range items, const fs_table *results);
  int (*occupations)(void *target, fs_range levels, const double *occupations);
  int (*tick)(void *target);
} fs_outlet;

typedef struct {
  const fs_world *world;
  fs_outlet outlet;
  double patience; /* seconds for which results may wait for more to join them */
  fs_table waiting;
  fs_range waiting_items;
  double waiting_since;
  double *inbox;
  int finished_ranks;
  bool released; /* rank 0 has told the others to stop, or this rank has heard so */
  int outlet_error;
  char outlet_message[FS_MESSAGE_SIZE];
} fs_gather;

/* Local. The gather is to be freed after an error too. */
int fs_gather_init(fs_gather *gather, const fs_world *world, fs_outlet outlet, uint32_t columns,
                   double patience);
void fs_gather_free(fs_gather *gather);

/* Local. Passes on this rank's own results. */
int fs_gather_deliver(fs_gather *gather, const fs_delivery *delivery);

/* Local. Returns FS_STOPPED once another rank has stopped or failed. */
int fs_gather_poll(fs_gather *gather);

/* Collective: each rank calls it once, with how its own work ended. It returns when all results have reached
 * rank 0, with the code that the ranks agree on. */
int fs_gather_finish(fs_gather *gather, int code);

#endif
