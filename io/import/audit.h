/* Checks our reading of a run against the occupations and the Fermi level that its program stored. */
#ifndef FS_AUDIT_H
#define FS_AUDIT_H

#include "io/import/native.h"

/* Settles what only the occupations can tell: a width or a count that the file rounds, and a fixed moment.
 * Then warns if they, or the count, still disagree. A file without a smearing is tried with the user's. */
int fs_audit(const fs_reading *reading, fermisolve_context *solver, const char *name, fs_native *run);

/* The run's levels at kT = 0. */
typedef struct {
  double gap; /* between the highest filled level and the lowest empty one */
  bool metal; /* a band crosses the Fermi level, which it can do between two k-points */
} fs_band_filling;

int fs_fill_bands(fermisolve_context *solver, const fs_native *run, const double *weights, double electrons,
                  fs_band_filling *filling);

#endif
