/* A checked mesh, and the k-points of each of its tetrahedra. */
#ifndef FS_MESH_H
#define FS_MESH_H

#include "numerics/results.h"

enum { FS_STENCIL = 20, FS_MAX_MESH_POINTS = 1 << 28 };

/* Tetrahedra are generated from the cells, six to each, unless there is a list of them. */
typedef struct fs_mesh {
  int spins, kpoints, points; /* a tetrahedron has 4 points, or with the optimized fit FS_STENCIL */
  bool bloechl;
  double unit;  /* the electrons in a tetrahedron of multiplicity 1 */
  double total; /* of the multiplicities */
  double share_within;
  int tetrahedra, divisions[3];
  uint8_t stencil[6][FS_STENCIL][3]; /* each point's place from a cell's origin, plus 1 */
  int steps[6][FS_STENCIL]; /* the same as a step in the points' order, for a cell whose points do not wrap */

  /* One block of `bytes` holds these, from `sizes` on. */
  double *sizes;        /* [kpoints]: the multiplicity that belongs to each */
  double *multiplicity; /* [tetrahedra], or NULL for generated ones */
  int *indices;         /* [tetrahedra][4] with a list; else the map, or NULL */
  int64_t bytes;
} fs_mesh;

/* Checks a caller's mesh for systems of that length. The mesh starts zeroed, and is to be freed after an
 * error too. */
int fs_mesh_prepare(fs_mesh *mesh, const fermisolve_mesh *given, int smearing, int64_t length);
void fs_mesh_free(fs_mesh *mesh);

FS_CONSTANT bool fs_is_fitted(const fs_mesh *mesh) {
  return mesh->points == FS_STENCIL;
}

/* Of one band of one spin, which is a *row*. */
typedef struct {
  double least, most, sum; /* of its levels; the sum is weighted by the mesh's sizes */
} fs_band;

/* How far band edges lie from those of the unfitted levels, where `filled` rows have a gap above them; else
 * 0. `rows` is [spins][bands]. */
FS_INLINE double fs_edge_shift_of_fit(const fs_band *rows, int spins, int bands, double filled, double vbm,
                                      double cbm) {
  if (!(fabs(filled - rint(filled)) < 1e-9)) return 0;
  for (int first_spin = 0; first_spin <= bands; first_spin++) {
    const int of_spin[2] = {first_spin, (int)rint(filled) - first_spin};
    if (of_spin[1] < 0 || of_spin[1] > (spins == 2 ? bands : 0)) continue;
    double top = -FS_INFINITY;
    double bottom = FS_INFINITY;
    for (int spin = 0; spin < (spins == 2 ? 2 : 1); spin++) {
      if (of_spin[spin] > 0) top = fs_max(top, rows[spin * bands + of_spin[spin] - 1].most);
      if (of_spin[spin] < bands) bottom = fs_min(bottom, rows[spin * bands + of_spin[spin]].least);
    }
    if (top < bottom && fs_is_finite(bottom - top)) return fs_max(fabs(vbm - top), fabs(cbm - bottom));
  }
  return 0;
}

/* The quadrature's nodes are doubles, and cannot resolve a kT of under a thousand ulps of the largest level.
 * Such a kT moves mu by under 1e-9 eV even among levels of 1,000 eV, and counts as 0. */
FS_INLINE bool fs_is_warm(double kT, double largest_level) {
  return kT > 0x1p-42 * largest_level;
}

/* The same for a host of defects, whose carriers lie at the band edges of its neutral filling. */
FS_INLINE bool fs_is_warm_at_edges(double kT, const fs_results *neutral) {
  const double vbm = fabs(neutral->of[FS_RESULT_VBM]);
  const double cbm = fabs(neutral->of[FS_RESULT_CBM]);
  return fs_is_warm(kT, fs_max(fs_finite_or(vbm, 0), fs_finite_or(cbm, 0)));
}

/* The mesh points of tetrahedron number `kind` in a cell whose stencil may wrap around the zone. */
FS_INLINE void fs_wrapped_points(const fs_mesh *mesh, int points, int kind, const int *origin, int *kpoints) {
  const int *divisions = mesh->divisions;
  const int strides[3] = {divisions[1] * divisions[2], divisions[2], 1};

  /* What each place along an axis adds to a point's number, from one before the origin to two after it. */
  int offsets[3][4];
  FS_UNROLL
  for (int axis = 0; axis < 3; axis++) {
    int place = (origin[axis] ? origin[axis] : divisions[axis]) - 1;
    for (int j = 0; j < 4; j++) {
      offsets[axis][j] = place * strides[axis];
      place = place + 1 < divisions[axis] ? place + 1 : 0;
    }
  }
  FS_UNROLL
  for (int i = 0; i < points; i++) {
    const uint8_t *place = mesh->stencil[kind][i];
    kpoints[i] = offsets[0][place[0]] + offsets[1][place[1]] + offsets[2][place[2]];
  }
}

/* Fills kpoints[points] for a tetrahedron, and returns its multiplicity. `points` is the mesh's, as a
 * constant. */
FS_INLINE double fs_tetrahedron_points(const fs_mesh *mesh, int points, int tetrahedron, int *kpoints) {
  if (points == 4 && mesh->multiplicity) {
    FS_UNROLL
    for (int i = 0; i < 4; i++) kpoints[i] = mesh->indices[4 * (int64_t)tetrahedron + i];
    return mesh->multiplicity[tetrahedron];
  }
  const int *divisions = mesh->divisions;
  const int cell = tetrahedron / 6;
  const int kind = tetrahedron - 6 * cell;
  const int origin[3] = {cell / divisions[2] / divisions[1], cell / divisions[2] % divisions[1],
                         cell % divisions[2]};
  bool wraps = false;
  FS_UNROLL
  for (int axis = 0; axis < 3; axis++) wraps |= origin[axis] == 0 || origin[axis] >= divisions[axis] - 2;
  if (wraps) {
    fs_wrapped_points(mesh, points, kind, origin, kpoints);
  } else {
    FS_UNROLL
    for (int i = 0; i < points; i++) kpoints[i] = cell + mesh->steps[kind][i];
  }
  if (mesh->indices) {
    FS_UNROLL
    for (int i = 0; i < points; i++) kpoints[i] = mesh->indices[kpoints[i]];
  }
  return 1;
}

#endif
