/* Units, with the constants of CODATA 2018. */
#ifndef FS_UNITS_H
#define FS_UNITS_H

#include <stdbool.h>
#include <stddef.h>

#define FS_HARTREE_EV 27.211386245988
#define FS_BOHR_ANGSTROM 0.529177210903
#define FS_BOLTZMANN_EV (1.380649e-23 / 1.602176634e-19)

enum { FS_UNIT_EV, FS_UNIT_RYDBERG, FS_UNIT_HARTREE };

static inline const char *fs_unit_name(int unit) {
  return unit == FS_UNIT_EV ? "eV" : unit == FS_UNIT_RYDBERG ? "Ry" : unit == FS_UNIT_HARTREE ? "Ha" : NULL;
}

static inline double fs_unit_in_ev(int unit) {
  return unit == FS_UNIT_EV ? 1 : unit == FS_UNIT_RYDBERG ? FS_HARTREE_EV / 2 : FS_HARTREE_EV;
}

/* k_B in that unit per kelvin. */
static inline double fs_boltzmann(int unit) {
  return FS_BOLTZMANN_EV / fs_unit_in_ev(unit);
}

/* The size in eV of an energy unit or of a kelvin, by its symbol or its name. NaN if it is neither. */
double fs_parse_energy_unit(const char *text);

/* The size of a unit such as "bohr^3" or "square nm" in that power of the angstrom, or NaN. */
double fs_parse_length_unit(const char *text, int power);

#endif
