/* The reference solver: sorted levels, long double and the C library's functions. It shares no numerics with
 * the other backends, so that it can check them. */
#ifndef FS_REFERENCE_H
#define FS_REFERENCE_H

#include "numerics/batch.h"

/* How far a right answer may lie from the reference's: the promised accuracy, plus what rounding the inputs
 * would move it. */
typedef fs_results fs_allowance;

/* `allowance` may be NULL. It is NaN for a column that promises nothing. Fails only for lack of memory. */
int fs_reference_solve(const fs_system *system, const fs_point *point, const fs_method *method,
                       fs_results *results, fs_allowance *allowance);

/* The same for a method with a mesh, through fs_reference_solve. */
void fs_reference_tetrahedra(const fs_system *system, const fs_point *point, const fs_method *method,
                             fs_results *results, fs_allowance *allowance);

#endif
