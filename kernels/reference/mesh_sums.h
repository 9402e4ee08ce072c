/* The reference's sums over a mesh's tetrahedra, at one mu. A *row* is one band of one spin. States are
 * counted in the tetrahedra's multiplicities, and the mesh's `unit` turns them into electrons. */
#ifndef FS_REFERENCE_MESH_SUMS_H
#define FS_REFERENCE_MESH_SUMS_H

#include "reference/count.h"
#include "tetrahedra/mesh.h"

typedef struct {
  const fs_system *system;
  const fs_mesh *mesh;
  int bands;
  fs_real mu;
  fs_real kT;       /* 0 for the method's own filling */
  fs_real vbm, cbm; /* of the neutral filling; used where kT > 0 */
  fs_real pivot;    /* states above it hold electrons, and those below it holes; likewise */
  fs_real
      flat_filling; /* of flat tetrahedra: at mu for kT = 0, and else in the neutral filling at the pivot */
  bool occupying;   /* the sums add to the system's occupations */
  const bool *left_out; /* for each row; or NULL */
} fs_mesh_evaluation;

typedef struct {
  fs_real full; /* the states that are wholly below mu; at kT > 0, all that are filled */
  fs_real energy, energy_magnitude, density;

  /* Only at kT = 0. */
  fs_real partial;      /* what the tetrahedra that mu cuts add to `full` */
  fs_real flat;         /* the states in flat tetrahedra right at mu */
  fs_real below, above; /* the nearest corners of tetrahedra that mu does not cut */
  bool cuts;            /* whether it cuts any */

  /* Only at kT > 0. The moments are the density's, in (energy - mu) / kT. */
  fs_real n, p, entropy, first_moment, second_moment;
} fs_mesh_totals;

/* An evaluation at kT = 0 of every row, whose mu is yet to be set. */
fs_mesh_evaluation fs_mesh_evaluation_of(const fs_system *system, const fs_mesh *mesh);

fs_mesh_totals fs_sum_over_mesh(const fs_mesh_evaluation *at);

/* The lowest and the highest level of a row. */
fs_band fs_range_of_row(const fs_mesh_evaluation *at, int row);

#endif
