/* The k-points of the tetrahedron methods. Include fermisolve.h. */
#ifndef FERMISOLVE_MESH_H
#define FERMISOLVE_MESH_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The k-points of a tetrahedron method. Each system is then levels[spins][kpoints][bands], with the bands in
 * rising order, and weights are not used. With kT > 0, Fermi-Dirac fills the method's density of states.
 * Start from zeros. The mesh and its arrays are always in host memory. */
typedef struct {
  int64_t spins, kpoints; /* 0 spins count as 1 */
  double degeneracy;      /* the electrons in a full band of one spin; 0 means 2 / spins */
  double share_within;    /* at each k-point, levels this close share their occupations */

  /* Either a regular mesh, whose last index runs fastest... */
  int64_t divisions[3];
  const int64_t *kmap;  /* each point's k-point, from 0; or NULL if the k-points are the whole mesh */
  double reciprocal[9]; /* the basis vectors, as rows */
  int64_t diagonal;     /* 0 cuts each cell along its shortest diagonal; 1 to 4 along -++, +-+, ++- or +++ */

  /* ...or a list, which the optimized method cannot use. */
  int64_t tetrahedra;
  const int64_t *corners;     /* [tetrahedra][4] k-points */
  const double *multiplicity; /* [tetrahedra] on any scale, or NULL for equal ones */
} fermisolve_mesh;

#ifdef __cplusplus
}
#endif
#endif
