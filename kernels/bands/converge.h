/* Solves one system's items from its band model: chooses the mesh, and estimates the error that is left. */
#ifndef FS_BANDS_CONVERGE_H
#define FS_BANDS_CONVERGE_H

#include "bands/dense.h"

/* Which of a system's items to check against the reference. */
typedef struct {
  bool (*wants)(const void *state, int64_t row);
  const void *state;
  bool briefly;
  fermisolve_validation validation;
} fs_checks;

/* Adds the columns that fs_converge needs to those that the caller wants. */
fs_columns fs_columns_to_converge(const fs_batch *whole, fs_columns wanted);

/* `system` is a batch of one system's items, and `results` has a row for each, in host memory. */
int fs_converge(const fs_workplace *place, const fermisolve_interpolation *how, const fs_series *series,
                const fs_batch *system, const fs_table *results, fs_checks *checks);

#endif
