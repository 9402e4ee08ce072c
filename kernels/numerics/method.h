/* The settings that all systems of a batch share. */
#ifndef FS_METHOD_H
#define FS_METHOD_H

#include "common.h"

/* Smearings that one compiled loop serves. The last two differ only in how many Hermite terms they sum. No
 * method has the step function for its family; it stands in for any at kT = 0. */
typedef enum { FS_UNSMEARED, FS_FERMI, FS_GAUSS, FS_FEW_TERMS, FS_MANY_TERMS } fs_family;

/* Whether the count rises with mu for every spectrum. */
FS_CONSTANT bool fs_is_monotone(fs_family family) {
  return family != FS_FEW_TERMS && family != FS_MANY_TERMS;
}

enum { FS_MAX_TERMS = 2 * FERMISOLVE_MAX_ORDER };

/* Every smearing but Fermi-Dirac is a Hermite series in u = x + shift:
 *
 *     f = erfc(u) / 2 + e^(-u^2) / sqrt(pi) * sum occupation[j] H_j(u)
 *     h =               e^(-u^2) / sqrt(pi) * sum entropy[j] H_j(u)            */
typedef struct {
  int smearing, order;
  int degree; /* half the degree of the series, rounded up */
  fs_family family;
  bool properties, mu_given, kT_is_temperature;
  double unit_in_ev;
  double tolerance; /* of a closed shell, as a fraction of the electrons */
  double shift;
  const struct fs_mesh *mesh; /* for a tetrahedron method, in host memory; else NULL */
  double occupation[FS_MAX_TERMS];
  double entropy[FS_MAX_TERMS + 1];
} fs_method;

/* Checks the settings and fills in the series. */
int fs_method_init(fs_method *method, int smearing, int order, double tolerance);

#endif
