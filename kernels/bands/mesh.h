/* A dense mesh. Its *planes* share the first coordinate, and the *lines* in a plane the second too. Lines are
 * numbered through the whole mesh. A point is *irreducible* if it is the first of its images.
 *
 * Nothing here grows with the number of points, but a numbering. */
#ifndef FS_BANDS_MESH_H
#define FS_BANDS_MESH_H

#include "bands/series.h"
#include "transport/products.h"

enum { FS_MOST_ROTATIONS = 48 };

/* All but `asked` follow the series' axes. */
typedef struct {
  int64_t asked[3]; /* the divisions along the model's axes */
  int64_t divisions[3];
  int64_t lines, points;
  double *phases[3]; /* [divisions][2]: the cosine and sine of 2 pi position / divisions */

  /* Those of the model's rotations that map the mesh onto itself. For each position along each axis, `steps`
   * has what that position adds to the three coordinates of each image, modulo the mesh. */
  int rotation_count;
  const int32_t *rotations[FS_MOST_ROTATIONS];
  int32_t *steps[3]; /* [divisions][3][rotation_count] */
} fs_dense_mesh;

/* An irreducible point of a line. */
typedef struct {
  uint16_t position;
  uint16_t images; /* the points that it stands for, itself included */
} fs_line_point;

#ifndef __CUDACC__
/* Refuses a mesh that is past the limits. */
int fs_check_divisions(const int64_t divisions[3]);

/* The mesh is to be freed after an error too. */
int fs_prepare_mesh(const fs_series *series, const int64_t divisions[3], fs_dense_mesh *mesh);
void fs_dense_mesh_free(fs_dense_mesh *mesh);

/* Lists a line's irreducible points, for which there must be room for the whole line. Returns how many. */
int fs_points_of_line(const fs_dense_mesh *mesh, int64_t line, fs_line_point *points);

/* A point in the reciprocal basis of the model. */
void fs_kpoint_of(const fs_series *series, const fs_dense_mesh *mesh, int64_t line, int position,
                  double k[3]);

/* Numbers the irreducible points of some lines from 0. first_points[lines.count + 1] receives each line's
 * first number, and the count. `kmap` is NULL, or for all lines receives that of fermisolve_mesh. */
int fs_number_points(const fs_dense_mesh *mesh, fs_range lines, int64_t *first_points, int64_t *kmap);

/* The matrix that turns the products of an irreducible point's slopes along the series' axes into the mean of
 * its images' Cartesian products. */
void fs_find_cartesian_map(const fs_series *series, const fs_dense_mesh *mesh,
                           double map[FS_PRODUCTS][FS_PRODUCTS]);
#endif

#endif
