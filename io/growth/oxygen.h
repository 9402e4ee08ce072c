/* Oxygen's chemical potential in an ideal gas of O2. */
#ifndef FS_OXYGEN_H
#define FS_OXYGEN_H

enum { FS_COLDEST_OXYGEN = 100, FS_HOTTEST_OXYGEN = 6000 }; /* kelvin */

/* Half of G(T, p) - H(0 K), in eV, for a temperature in that range. */
double fs_oxygen_potential(double kelvin, double bar);

#endif
