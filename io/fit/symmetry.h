/* The mesh that a run's k-points came from, and the group that unfolds them onto it. */
#ifndef FS_FIT_SYMMETRY_H
#define FS_FIT_SYMMETRY_H

#include "io/fit/group.h"

/* Point i of an axis lies at (i + shift) / divisions. */
typedef struct {
  int64_t divisions[3];
  double shift[3];
} fs_regular_mesh;

typedef struct {
  fs_group group;
  fs_regular_mesh mesh;
  int64_t *kmap;   /* for each point of the mesh, the first of the run's k-points that has an image there */
  bool keeps_mesh; /* every image of every k-point lies on it */
} fs_symmetry;

static inline int64_t fs_points_in(const fs_regular_mesh *mesh) {
  return mesh->divisions[0] * mesh->divisions[1] * mesh->divisions[2];
}

static inline bool fs_counts_kpoint(const fermisolve_dft_run *run, int64_t k) {
  return !run->weights || run->weights[k] > 0;
}

/* The number of the mesh's point at k, or -1 if k is off the mesh. */
int64_t fs_point_at(const fs_regular_mesh *mesh, const double *k);

/* The coarsest mesh through `origin` that holds every image of the k-points. `weights` may be NULL. Returns
 * false if there is none. */
bool fs_mesh_through(const double *origin, const fs_group *group, int64_t count, const double *kpoints,
                     const double *weights, fs_regular_mesh *mesh);

/* Fills in the kmap for the symmetry's group and mesh, or leaves it NULL if the images do not cover the mesh.
 * The same holds if two k-points are images of each other, and a level differs between them by over
 * `spread`, or that is negative. */
int fs_unfold(const fermisolve_dft_run *run, double spread, fs_symmetry *symmetry);

/* Refuses a run whose k-points no group unfolds. The caller frees the kmap. */
int fs_find_symmetry(const fermisolve_dft_run *run, fs_symmetry *symmetry);

#endif
