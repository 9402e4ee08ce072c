/* Dealing a run's items to its ranks. */
#ifndef FS_SLICE_H
#define FS_SLICE_H

#include "mpi/world.h"

/* One rank's items. */
typedef struct {
  fs_range *ranges; /* a new array */
  int64_t range_count;
  int64_t items_before, items_of_all; /* those of the lower ranks, and of all ranks */
} fs_slice;

/* Local: takes this rank's part of the ranges, which is dealt from all over the file and balanced by level
 * count. */
int fs_take_slice(const fs_world *world, const fermisolve_problem *problem, const fs_range *ranges,
                  int64_t count, fs_slice *slice);

#endif
