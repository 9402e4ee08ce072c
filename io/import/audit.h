/* Checks our reading of a run against the occupations and the Fermi level that its program stored. */
#ifndef FS_AUDIT_H
#define FS_AUDIT_H

#include "io/import/native.h"

/* Settles what only the occupations can tell: a width that the file leaves in doubt, and a fixed moment. Then
 * warns if they, or the count, still disagree. A file without a smearing is tried with the user's. */
int fs_audit(const fs_reading *reading, fermisolve_context *solver, const char *name, fs_native *run);

/* Whether a band crosses the Fermi level of that many electrons. */
int fs_is_metal(fermisolve_context *solver, const fs_native *run, const double *weights, double electrons,
                bool *metal);

#endif
