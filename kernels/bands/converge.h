/* Solves one system's items from its band model: chooses the mesh, and estimates the error that is left. */
#ifndef FS_BANDS_CONVERGE_H
#define FS_BANDS_CONVERGE_H

#include "bands/dense.h"

/* Adds the columns that fs_converge needs to those that the caller wants. */
fs_columns fs_columns_to_converge(const fs_batch *whole, fs_columns wanted);

/* `dense` has only its first three members, and `results` has a row for each item, in host memory. With
 * `exact_edges`, a metal's vbm, cbm, n and p are exact too. */
int fs_converge(fs_dense_spectrum *dense, const fermisolve_interpolation *how, bool exact_edges,
                const fs_table *results, fs_checks *checks);

#endif
