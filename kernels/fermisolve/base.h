/* The types that all of libfermisolve's headers use. Include fermisolve.h. */
#ifndef FERMISOLVE_BASE_H
#define FERMISOLVE_BASE_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define FERMISOLVE_API __attribute__((visibility("default")))

typedef enum {
  FERMISOLVE_SUCCESS = 0,
  FERMISOLVE_ERROR_ARGUMENT = 1,
  FERMISOLVE_ERROR_MEMORY = 2,      /* out of host or device memory, or of threads */
  FERMISOLVE_ERROR_UNAVAILABLE = 3, /* no GPU, or a build without CUDA */
  FERMISOLVE_ERROR_DEVICE = 4,
  FERMISOLVE_ERROR_IO = 5,
  FERMISOLVE_STOPPED = 6,         /* a poll function asked for it */
  FERMISOLVE_ERROR_VALIDATION = 7 /* a result differs from the reference's */
} fermisolve_code;

/* One number for each system. Make one with fermisolve_each or fermisolve_all, and not with braces: those
 * leave the stride 0, which gives every system the first number. */
typedef struct {
  const double *data; /* system s has data[s * stride] */
  int64_t stride;
  double value; /* that of every system, where data is NULL */
} fermisolve_values;

/* System s has numbers[s]. */
static inline fermisolve_values fermisolve_each(const double *numbers) {
  const fermisolve_values values = {numbers, 1, 0};
  return values;
}

/* Every system has this number. */
static inline fermisolve_values fermisolve_all(double number) {
  const fermisolve_values values = {NULL, 1, number};
  return values;
}

/* One number per sweep point: point p takes values[p / repeat % count]. With NULL values, each system keeps
 * its own. The values are always in host memory. */
typedef struct {
  const double *values;
  int64_t count, repeat;
} fermisolve_axis;

typedef struct {
  int64_t first, count;
} fermisolve_range;

#ifdef __cplusplus
}
#endif
#endif
