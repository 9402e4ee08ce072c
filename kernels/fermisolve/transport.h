/* Transport at the Fermi level that was found, for rigid bands and one relaxation time tau. It needs
 * Fermi-Dirac smearing and a volume, and a point with kT = 0 gets NaN. Include fermisolve.h.
 *
 * A problem with transport has these further columns, all of doubles in SI units. Tensors are [3][3], in the
 * Cartesian axes of the slopes. A *mean* is over the directions that conduct.
 *
 *     sigma_tau, seebeck, kappa_tau       the conductivity and the electrons' thermal one over tau, and S
 *     power_factor_tau                    the tensor S^T sigma S / tau
 *     lorenz                              mean kappa / (T mean sigma)
 *     conductivity_mass                   (n + p) e^2 tau / mean sigma, in electron masses; NaN in a metal
 *     sigma, zT                           a tensor and a mean; NaN without the numbers below
 *     sheet_sigma_tau, sheet_kappa_tau    the tensors times volume / area
 *     directions                          how many conduct: 3 in a crystal, and 2 in a slab
 *     temperature, net_electrons          the point's own: in kelvin, and as n - p per cell
 *
 * With a band model there are also seebeck_error, in V/K, and sigma_error, as a fraction of sigma. */
#ifndef FERMISOLVE_TRANSPORT_H
#define FERMISOLVE_TRANSPORT_H

#include "base.h"

/* Start from zeros. */
typedef struct {
  /* The name of the problem's channel that has each level's slope de/dk, as an energy times an angstrom. Its
   * shape is [3], or [6] for the products xx, yy, zz, yz, xz and xy. NULL with a band model. */
  const char *velocities;

  double length_in_angstroms;  /* of the unit that the problem's volume and area are in; 0 counts as 1 */
  double relaxation_time;      /* in seconds, or 0 if it is not known */
  double lattice_conductivity; /* of heat, in W / (m K), or 0 if it is not known */
} fermisolve_transport;

#endif
