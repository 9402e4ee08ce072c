/* Units, with the constants of CODATA 2018. */
#ifndef FS_UNITS_H
#define FS_UNITS_H

#include "common.h"

#define FS_BOHR_ANGSTROM 0.529177210903

#define FS_CM3_PER_CUBIC_ANGSTROM 1e-24
#define FS_CM2_PER_SQUARE_ANGSTROM 1e-16

/* The size in eV of an energy unit or of a kelvin, by its symbol or its name. NaN if it is neither. */
double fs_parse_energy_unit(const char *text);

/* The size of a unit such as "bohr^3" or "square nm" in that power of the angstrom, or NaN. */
double fs_parse_length_unit(const char *text, int power);

#endif
