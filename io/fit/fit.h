/* Fitting a band model to a DFT run. */
#ifndef FS_FIT_H
#define FS_FIT_H

#include "io/fit/symmetry.h"

/* Of the finer mesh that extra k-points lie on. */
enum { FS_MOST_REFINED_POINTS = 128 * 128 * 128 };

/* As fermisolve_fit and fermisolve_fit_free. */
int fs_fit(const fermisolve_dft_run *given, double multiplier, fermisolve_bands **model);
void fs_fit_free(fermisolve_bands *model);

/* The fit to the run's own k-points, for a known symmetry. `least_doubts` is NULL, or is laid out like the
 * levels. */
int fs_fit_own_points(const fermisolve_dft_run *run, const fs_symmetry *symmetry, double multiplier,
                      const double *least_doubts, fermisolve_bands **model);

/* refit.c: the fit to the finer mesh of the run's extra k-points, where `first` stands in for unknown levels.
 */
int fs_refit(const fermisolve_dft_run *run, const fermisolve_bands *first, double multiplier,
             fermisolve_bands **model);

#endif
