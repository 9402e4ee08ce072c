/* The smoothest series through given values: the one with the least sum of size times roughness times |c|^2
 * over its vectors. It is linear in the values, so one preparation serves all bands. */
#ifndef FS_FIT_SMOOTHEST_H
#define FS_FIT_SMOOTHEST_H

#include "io/fit/stars.h"

/* A series must pass this near every level, in eV. */
#define FS_FIT_TOLERANCE 1e-7

/* Each array has a number for each of the run's k-points, or two for each star. */
typedef struct {
  const double *values;
  double *coefficients;
  double *misses; /* NULL, or gets how far each value is from the series through all the others */
} fs_row_to_fit;

/* A way to find it. `fit` returns how far the series is from the furthest value. */
typedef struct {
  int (*prepare)(const fermisolve_dft_run *run, const fs_symmetry *symmetry, const fs_stars *stars,
                 void **state);
  double (*fit)(void *state, const fs_row_to_fit *row);
  void (*release)(void *state); /* after an error too; NULL is allowed */
} fs_fit_form;

/* The first needs a group that keeps the mesh. The second needs LAPACK. */
extern const fs_fit_form fs_closed_form, fs_general_form;

#endif
