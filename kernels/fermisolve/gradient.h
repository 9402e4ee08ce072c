/* Gradients of a loss through a solve. Include fermisolve.h. */
#ifndef FERMISOLVE_GRADIENT_H
#define FERMISOLVE_GRADIENT_H

#include "../fermisolve.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A field on_x holds the derivatives of the loss with respect to x. Start from zeros. The arrays lie with the
 * levels. */
typedef struct {
  /* Given: [systems], or NULL for 0. */
  const double *on_mu, *on_energy, *on_entropy, *on_free_energy;
  const double *on_occupations; /* laid out like the levels, or NULL */
  const double *entropy;        /* [systems]: the solve's own, which on_kT needs with on_free_energy */

  /* Found, unless NULL. */
  void *on_levels;          /* laid out like the levels, and of their type */
  double *on_count, *on_kT; /* [systems]; the count is electrons + excess */
} fermisolve_gradient;

/* Takes the derivatives from a solve's results back to its inputs. The problem is the one that was solved,
 * with the solution in `mu`. It needs Fermi-Dirac or Gaussian smearing at kT > 0, and can have no sweep,
 * defects or corrected gap. Host arrays are always taken on the CPU. */
FERMISOLVE_API int fermisolve_pull_back(fermisolve_context *context, const fermisolve_problem *problem,
                                        const fermisolve_gradient *gradient);

/* The same for arrays on the context's GPU. It queues the work on `stream` and returns without waiting. */
FERMISOLVE_API int fermisolve_pull_back_device(fermisolve_context *context, const fermisolve_problem *problem,
                                               const fermisolve_gradient *gradient, void *stream);

#ifdef __cplusplus
}
#endif
#endif
