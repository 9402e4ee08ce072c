/* Groups of rotations, and a crystal's from spglib. */
#ifndef FS_FIT_GROUP_H
#define FS_FIT_GROUP_H

#include "common.h"
#include "io/fermisolve_io.h"

enum { FS_MOST_ROTATIONS = 48 };

/* A lattice vector goes from the column R to M R, and a k-point from the row k to k M. It starts zeroed. */
typedef struct {
  int count;
  int32_t rotations[FS_MOST_ROTATIONS][9];
} fs_group;

/* Adds sign times the matrix, unless the group has that or is full. */
void fs_add_rotation(fs_group *group, const int32_t *matrix, int sign);

/* The identity, and with `reversal` its negative. */
fs_group fs_trivial_group(bool reversal);

/* Whether the levels at -k are those at k whatever the structure, as they are but for spinors with moments.
 */
bool fs_has_time_reversal(const fermisolve_dft_run *run);

/* The rotations that leave the levels as they are, for atoms that match to that many angstroms. */
int fs_crystal_group(const fermisolve_dft_run *run, double tolerance, fs_group *group);

static inline void fs_rotate_kpoint(const double *k, const int32_t *m, double *image) {
  for (int axis = 0; axis < 3; axis++) image[axis] = k[0] * m[axis] + k[1] * m[3 + axis] + k[2] * m[6 + axis];
}

static inline void fs_rotate_vector(const int32_t *m, const int32_t *vector, int32_t *image) {
  for (int axis = 0; axis < 3; axis++, m += 3)
    image[axis] = m[0] * vector[0] + m[1] * vector[1] + m[2] * vector[2];
}

#endif
