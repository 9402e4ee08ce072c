/* Short stand-ins for a long spectrum, for sweeps.
 *
 * Over a panel about kT wide every smearing is a polynomial to rounding, so the levels in a panel can be
 * replaced by weights on its Chebyshev nodes. Each rung of a ladder serves twice the kT of the one before
 * with half the nodes. The weights can be negative, so only the fast search uses them; what it declines is
 * solved on the spectrum itself. */
#ifndef FS_LADDER_H
#define FS_LADDER_H

#include "numerics/batch.h"

enum { FS_MAX_RUNGS = 12 };

typedef struct {
  double lowest, highest, weight;
  double shell_offset; /* by how much closing a shell changes the count */
} fs_outline;

typedef struct {
  fs_outline outline;
  int rungs;
  struct fs_rung {
    double kT; /* the least it serves */
    int64_t count;
    double *nodes, *weights;
  } rung[FS_MAX_RUNGS];
} fs_ladder;

/* Leaves the ladder without rungs where they would not pay. That depends only on the system and the sweep. */
int fs_ladder_build(fs_ladder *ladder, const fs_system *system, const fs_method *method,
                    const fs_sweep *sweep);
void fs_ladder_free(fs_ladder *ladder);

/* Swaps the system's levels for the shortest rung that serves its kT, if there is one. */
bool fs_ladder_stand_in(const fs_ladder *ladder, fs_system *system);

#endif
