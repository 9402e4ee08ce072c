/* Ranks that share each system's mesh, where they would otherwise be dealt the systems. All of them solve
 * every item, and rank 0 alone writes. */
#ifndef FS_SHARED_MESH_H
#define FS_SHARED_MESH_H

#include "io/report.h"
#include "mpi/world.h"

typedef struct {
  const fs_world *world;
  const fs_report *report; /* it is open on rank 0 only */
  int64_t sent;            /* the bytes that this rank has given to sums and maxima */
  int64_t divisions[3];    /* of the latest pass, or zeros */
  double fraction;         /* of that pass that is done */
} fs_shared_mesh;

/* Whether the run is one in which that many ranks share. One rank does so too, for the progress and the
 * saves. */
bool fs_shares_meshes(const fs_input *input, int ranks, int backend);

/* The result points at `mesh`. */
fermisolve_mesh_sharing fs_sharing_of(fs_shared_mesh *mesh, double save_interval);

#endif
