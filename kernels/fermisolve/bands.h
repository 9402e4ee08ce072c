/* Band models, which give levels at any k-point, and solving them on a dense mesh. Include fermisolve.h.
 * fermisolve_fit in fermisolve_io.h makes a model from a DFT run.
 *
 * k-points are in the reciprocal basis, and lattice vectors in the direct one. */
#ifndef FERMISOLVE_BANDS_H
#define FERMISOLVE_BANDS_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FERMISOLVE_MAX_MESH_POINTS 68719476736 /* 4096^3 */
#define FERMISOLVE_MAX_STORED_POINTS 134217728 /* 512^3, for a mesh whose levels cannot be streamed */
#define FERMISOLVE_MAX_MESH_DIVISIONS 32768    /* along one axis */
#define FERMISOLVE_MAX_HAMILTONIAN_BANDS 512

/* A model is of one of two kinds. Start from zeros.
 *
 * In a *fit*, each band is the Fourier series e(k) = sum over R of c(R) exp(2 pi i k . R). The vectors R of
 * one *star* share their c. With each R there must be -R, and c(-R) is the conjugate of c(R).
 *
 * In a *Hamiltonian*, the levels are the eigenvalues of H(k) = sum over R of H(R) exp(2 pi i k . R). It needs
 * only the members up to `vector_count`, `vectors` and `hamiltonian`. */
typedef struct {
  double lattice[9]; /* the basis vectors, as rows, in angstroms */
  int64_t spins, bands;
  double degeneracy; /* the electrons in a full band of one spin */

  int64_t vector_count, star_count;
  const int32_t *vectors;     /* [vector_count][3] */
  const int32_t *stars;       /* [vector_count]: each vector's, from 0 */
  const double *coefficients; /* [star_count][spins][bands][2]: the real part and the imaginary one */

  /* NULL, or a second series in the same layout. Its magnitude estimates how far each level is off. */
  const double *doubts;

  /* A group of matrices M, [rotation_count][3][3], for which the row vector k M has the levels of k. */
  int64_t rotation_count;
  const int32_t *rotations;

  int64_t run_mesh[3]; /* of the run that it fits. Along an axis with 1, the levels do not vary */

  /* NULL for a fit. Else H(R), as [spins][vector_count][bands][bands][2]. A vector may be listed twice, and
   * its matrices then add. The Hermitian part of H(k) is used, and the rest must be under 1% of the largest
   * element. */
  const double *hamiltonian;
} fermisolve_bands;

/* Refuses a model that is not whole, or a Hamiltonian that is far from Hermitian. */
FERMISOLVE_API int fermisolve_check_bands(const fermisolve_bands *model);

/* It takes the place of a problem's levels and weights: each system is a model on the mesh k = (i / n1,
 * j / n2, l / n3). The columns "mesh_error" and "mesh" [3] then exist, and both hold doubles. It rules out
 * occupations, channels, observables, device arrays and resident batches. Start from zeros. */
typedef struct {
  int64_t mesh[3];  /* or zeros: each system's mesh then grows until mu moves by under the tolerance */
  double tolerance; /* in eV; 0 means 1e-3 */

  const fermisolve_bands *const *models; /* [systems], or NULL */

  /* Without `models`, these make each one when it is needed, and release it. Many threads call them at once.
   * A nonzero return ends the run with that code. */
  int (*make)(void *state, int64_t system, fermisolve_bands **model);
  void (*release)(fermisolve_bands *model);
  void *state;
} fermisolve_interpolation;

/* Sets levels[count][spins][bands] at kpoints[count][3], and unless it is NULL,
 * slopes[count][spins][bands][3]. A slope is de/dk in Cartesian axes, as an energy times the lattice's unit
 * of length. A Hamiltonian's levels rise with the band. */
FERMISOLVE_API int fermisolve_bands_at(const fermisolve_bands *model, int64_t count, const double *kpoints,
                                       double *levels, double *slopes);

/* A model on the irreducible points of a mesh. */
typedef struct {
  int64_t count;
  double *kpoints; /* [count][3] */
  double *levels;  /* [spins][count][bands] */
  double *weights; /* of each level, in the same layout */
  double *doubts;  /* in the same layout; 0 if the model has none */
} fermisolve_sampled_bands;

/* `sampled` is to be freed after an error too. */
FERMISOLVE_API int fermisolve_bands_on_mesh(const fermisolve_bands *model, const int64_t mesh[3],
                                            fermisolve_sampled_bands *sampled);
FERMISOLVE_API void fermisolve_sampled_bands_free(fermisolve_sampled_bands *sampled);

#ifdef __cplusplus
}
#endif
#endif
