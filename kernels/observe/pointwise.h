/* The pointwise functions that observables sum. A new one needs a number in fermisolve/observe.h, a row and a
 * case here, and a case in reference/observe.c. */
#ifndef FS_POINTWISE_H
#define FS_POINTWISE_H

#include "numerics/portable.h"

#define FS_POINTWISE_NAMES                                                                                   \
  [FERMISOLVE_POINTWISE_OCCUPATION] = "occupation", [FERMISOLVE_POINTWISE_VACANCY] = "vacancy",              \
  [FERMISOLVE_POINTWISE_ENERGY] = "energy", [FERMISOLVE_POINTWISE_RESPONSE] = "response",                    \
  [FERMISOLVE_POINTWISE_FIRST_MOMENT] = "first_moment",                                                      \
  [FERMISOLVE_POINTWISE_SECOND_MOMENT] = "second_moment"

/* One level of a solved system. */
typedef struct {
  double energy;
  double above_mu;            /* energy - mu */
  double occupation, vacancy; /* f and 1 - f, each accurate however small */
  double response;            /* -df/de */
} fs_level_state;

FS_INLINE double fs_pointwise_value(int function, const fs_level_state *level) {
  switch (function) {
  case FERMISOLVE_POINTWISE_OCCUPATION: return level->occupation;
  case FERMISOLVE_POINTWISE_VACANCY: return level->vacancy;
  case FERMISOLVE_POINTWISE_ENERGY: return level->occupation * level->energy;
  case FERMISOLVE_POINTWISE_RESPONSE: return level->response;
  case FERMISOLVE_POINTWISE_FIRST_MOMENT: return level->response * level->above_mu;
  case FERMISOLVE_POINTWISE_SECOND_MOMENT: return level->response * level->above_mu * level->above_mu;
  default: return FS_NAN;
  }
}

#endif
