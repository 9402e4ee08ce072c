/* Checking one item's results against the reference. */
#ifndef FS_CHECK_ITEM_H
#define FS_CHECK_ITEM_H

#include "engine/engine.h"

/* Costs are in levels of a Fermi-Dirac solve by the reference, which takes a few microseconds for each. This
 * much adds little to any run. */
enum { FS_SMALL_COST = 20000 };

typedef enum {
  FS_SOLVE_AGAIN,        /* whatever it costs */
  FS_SPARE_LARGE_MESH,   /* a large mesh is only counted on either side of mu */
  FS_SPARE_LONG_SYSTEMS, /* and a long list of levels is only summed once, at its mu */
  FS_SPARE_ALL_LISTS     /* and so is a short one */
} fs_thoroughness;

/* Reads the item's levels from the job's source, compares `got`, which is a table of one row, with the
 * reference's results, and adds that to the validation. Returns FERMISOLVE_ERROR_VALIDATION if they are off.
 */
int fs_check_item(const fs_job *job, int64_t item, const fs_table *got, fs_thoroughness thoroughness,
                  fermisolve_validation *validation);

/* Checks the tensors that are claimed of a batch of one item, at the mu that is claimed. Without slopes it
 * does nothing. */
int fs_check_transport(const fs_batch *item, const fs_table *got, fermisolve_validation *validation);

#endif
