/* The lattice vectors of a fit, in *stars*: the images of one vector under the group. */
#ifndef FS_FIT_STARS_H
#define FS_FIT_STARS_H

#include "io/fit/symmetry.h"

enum { FS_MOST_VECTORS = 20000000 };

/* Star 0 is the vector 0. It starts zeroed. */
typedef struct {
  int64_t vector_count, count;
  int32_t *vectors;  /* [vector_count][3], star after star */
  int32_t *star_of;  /* [vector_count] */
  int64_t *first;    /* [count + 1]: where each star's vectors start */
  double *roughness; /* [count]: what a coefficient's square costs; 0 for star 0 */
} fs_stars;

static inline int64_t fs_size_of_star(const fs_stars *stars, int64_t star) {
  return stars->first[star + 1] - stars->first[star];
}

/* All vectors in the sphere that holds about `wanted` stars. They have no part along an axis on which the
 * mesh has one point, and the group must keep it so. */
int fs_find_stars(const double *lattice, const fs_symmetry *symmetry, double wanted, fs_stars *stars);
void fs_stars_free(fs_stars *stars);

#endif
