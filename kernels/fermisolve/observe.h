/* Observing a solved system: sums over its levels of a pointwise function times data of the caller's. Include
 * fermisolve.h. */
#ifndef FERMISOLVE_OBSERVE_H
#define FERMISOLVE_OBSERVE_H

#include "base.h"

#ifdef __cplusplus
extern "C" {
#endif

#define FERMISOLVE_MAX_CHANNELS 4
#define FERMISOLVE_MAX_OBSERVABLES 8
#define FERMISOLVE_MAX_RANK 2
#define FERMISOLVE_MAX_WIDTH 4096 /* the product of a channel's shape */

/* The axes that each value of a channel or a column has. Rank 0 is one number, and the last axis runs
 * fastest.
 */
typedef struct {
  int64_t rank;
  int64_t lengths[FERMISOLVE_MAX_RANK];
} fermisolve_shape;

/* A *channel* is data for each level, such as its projections on orbitals. */
typedef struct {
  const char *name;
  fermisolve_shape shape;
  const double *values; /* [levels of all systems][shape], where the levels lie; not used with a source */
} fermisolve_channel;

/* The functions of one level's state, with f its occupation and e its energy. The last three are 0 at kT = 0.
 */
typedef enum {
  FERMISOLVE_POINTWISE_OCCUPATION = 0,   /* f */
  FERMISOLVE_POINTWISE_VACANCY = 1,      /* 1 - f */
  FERMISOLVE_POINTWISE_ENERGY = 2,       /* f e */
  FERMISOLVE_POINTWISE_RESPONSE = 3,     /* -df/de */
  FERMISOLVE_POINTWISE_FIRST_MOMENT = 4, /* -df/de (e - mu) */
  FERMISOLVE_POINTWISE_SECOND_MOMENT = 5 /* -df/de (e - mu)^2 */
} fermisolve_pointwise;

/* Defines a result column with the channel's shape: the sum over a system's levels of weight times function
 * times channel. A level of weight 0 takes no part. The tetrahedron methods have no observables. */
typedef struct {
  const char *name;
  const char *channel; /* or NULL for the number 1 */
  int64_t function;    /* fermisolve_pointwise */
} fermisolve_observable;

/* "occupation" and so on, or NULL past the last function. */
FERMISOLVE_API const char *fermisolve_pointwise_name(int function);

#ifdef __cplusplus
}
#endif
#endif
