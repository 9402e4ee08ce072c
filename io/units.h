/* Energy units, with the constants of CODATA 2018. */
#ifndef FS_UNITS_H
#define FS_UNITS_H

#include <stddef.h>

#define FS_HARTREE_EV 27.211386245988
#define FS_BOHR_ANGSTROM 0.529177210903
#define FS_BOLTZMANN_EV (1.380649e-23 / 1.602176634e-19)

enum { FS_UNIT_EV, FS_UNIT_RYDBERG, FS_UNIT_HARTREE };

static inline const char *fs_unit_name(int unit) {
  return unit == FS_UNIT_EV ? "eV" : unit == FS_UNIT_RYDBERG ? "Ry" : unit == FS_UNIT_HARTREE ? "Ha" : NULL;
}

/* k_B in that unit per kelvin. */
static inline double fs_boltzmann(int unit) {
  return FS_BOLTZMANN_EV / (unit == FS_UNIT_EV        ? 1
                            : unit == FS_UNIT_RYDBERG ? FS_HARTREE_EV / 2
                                                      : FS_HARTREE_EV);
}

#endif
