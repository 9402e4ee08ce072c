/* The reference's levels of a band model: the whole series at each point, and for a Hamiltonian LAPACK. */
#ifndef FS_REFERENCE_BANDS_H
#define FS_REFERENCE_BANDS_H

#include "engine/steps.h"
#include <complex.h>

/* It only stores levels. */
extern const fs_walker fs_reference_walker;

/* Checks a few points of an order's one line, whose levels and products are in host memory. A Hamiltonian's
 * pass unchecked where LAPACK cannot be loaded. */
int fs_reference_check_line(const fs_levels_order *order, const fs_line_point *points);

/* hamiltonian.c: sets levels[bands] of one spin, in rising order, given the phase of each of the model's
 * vectors. Unless it is NULL, it sets products[bands][FS_PRODUCTS] along the model's axes. */
int fs_reference_eigenstates(const fermisolve_bands *model, int64_t spin, const double complex *phases,
                             double equal_within, double *levels, double *products);

#endif
