#include "io/growth/oxygen.h"
#include "common.h"

#define KJ_PER_MOL_IN_EV 96.48533212
#define ENTHALPY_AT_298_K 8.683 /* H(298.15 K) - H(0 K), in kJ/mol */

/* The Shomate coefficients of the NIST Chemistry WebBook, which are fitted to the NIST-JANAF table of O2
 * (Chase, 1998). They are for 1 bar. */
static const struct {
  double up_to; /* kelvin */
  double a, b, c, d, e, f, g;
} ranges[] = {
    {700, 31.32234, -20.23531, 57.86644, -36.50624, -0.007374, -8.903471, 246.7945},
    {2000, 30.03235, 8.772972, -3.988133, 0.788313, -0.741599, -11.32468, 236.1663},
    {FS_HOTTEST_OXYGEN, 20.91111, 10.72071, -2.020498, 0.146449, 9.245722, 5.337651, 237.6185},
};

double fs_oxygen_potential(double kelvin, double bar) {
  int r = 0;
  while (r < FS_COUNT_OF(ranges) - 1 && kelvin > ranges[r].up_to) r++;
  const double t = kelvin / 1000;
  const double enthalpy = ENTHALPY_AT_298_K + ranges[r].a * t + ranges[r].b * t * t / 2 +
                          ranges[r].c * t * t * t / 3 + ranges[r].d * t * t * t * t / 4 - ranges[r].e / t +
                          ranges[r].f; /* kJ/mol */
  const double entropy = ranges[r].a * log(t) + ranges[r].b * t + ranges[r].c * t * t / 2 +
                         ranges[r].d * t * t * t / 3 - ranges[r].e / (2 * t * t) +
                         ranges[r].g; /* J/(mol K) */
  return 0.5 * ((enthalpy - t * entropy) / KJ_PER_MOL_IN_EV + FS_BOLTZMANN_EV * kelvin * log(bar));
}
