/* The reference's count of electrons, straight from the definitions. */
#ifndef FS_REFERENCE_COUNT_H
#define FS_REFERENCE_COUNT_H

#include "reference/reference.h"

typedef long double fs_real;

typedef struct {
  double energy, weight;
} fs_state;

typedef struct {
  fs_state *states; /* of positive weight, by rising energy */
  int64_t count;
  int smearing, order;
  fs_real kT, electrons, excess;
  fs_real horizon;  /* a tail this much further down in its exponent than the nearest one cannot count */
  bool has_shell;   /* whether the shell closes anywhere */
  fs_real from, to; /* where it does */
  int64_t middle;   /* the states below the middle of that range */
  fs_real anchor;   /* every mu is given as an offset from this */
} fs_spectrum;

typedef struct {
  fs_real filled, vacant, density, entropy;
} fs_values;

/* The error and its slope in mu / kT, and how much rounding the inputs would change the error. All three are
 * magnified by e^lift, so that they do not underflow in a wide gap. */
typedef struct {
  fs_real error, slope, noise, lift;
} fs_count;

/* f, 1 - f, -df/dx and h. Those that decay away from x are multiplied by e^lift. */
fs_values fs_reference_smearing(int smearing, int order, fs_real x, fs_real lift);

/* The weight of the first `below` states, less the count asked for. */
fs_real fs_reference_surplus(const fs_spectrum *spectrum, int64_t below, bool closed);

fs_count fs_reference_count(const fs_spectrum *spectrum, int smearing, bool closed, fs_real offset);

/* A sum that carries its rounding errors along. */
typedef struct {
  fs_real sum, lost;
} fs_total;

static inline void fs_total_add(fs_total *total, fs_real term) {
  fs_real sum = total->sum + term;
  total->lost += fabsl(total->sum) >= fabsl(term) ? (total->sum - sum) + term : (term - sum) + total->sum;
  total->sum = sum;
}

#endif
