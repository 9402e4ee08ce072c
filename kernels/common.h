/* What host code in every folder shares beside the public header: errors, small arithmetic, the clock and a
 * pool of threads. Each library and the program have their own copy. */
#ifndef FS_COMMON_H
#define FS_COMMON_H

#include "fermisolve.h"
#include <assert.h>
#include <locale.h>
#include <math.h>
#include <sched.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define FS_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define FS_MIB ((int64_t)1 << 20)
#define FS_INFINITY ((double)INFINITY)
#define FS_NAN ((double)NAN)

/* CODATA 2018. */
#define FS_HARTREE_EV 27.211386245988
#define FS_BOLTZMANN_EV (1.380649e-23 / 1.602176634e-19)

/* A small function that kernels may call too. */
#ifdef __CUDACC__
#define FS_CONSTANT static __host__ __device__ constexpr
#else
#define FS_CONSTANT static inline __attribute__((always_inline))
#endif

/* A narrower gap is taken for the spacing of a metal's levels. */
#define FS_LEAST_GAP_EV 0.05

enum { FS_MESSAGE_SIZE = 1024, FS_MAX_THREADS = 1024 };

/* Errors are fermisolve_codes that callers pass up, with a message that the library keeps for each thread.
 * This sets it. An argument may be the present message. */
void fs_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Each sets the message, and is the code to return. */
#define fs_fail(code, ...) (fs_set_error(__VA_ARGS__), (int)(code))
#define fs_refuse(...) fs_fail(FERMISOLVE_ERROR_ARGUMENT, __VA_ARGS__)
#define fs_out_of_memory(what) fs_fail(FERMISOLVE_ERROR_MEMORY, "out of memory for %s", what)

/* Returns from the calling function if the call gives an error. */
#define FS_TRY(call)                                                                                         \
  do {                                                                                                       \
    int fs_try_code = (call);                                                                                \
    if (fs_try_code) return fs_try_code;                                                                     \
  } while (0)

/* Puts "place: " before the present message, unless the code is 0. Returns the code. */
int fs_blame(int code, const char *place);

/* An error that is set aside, to be reported later or on another thread. It starts zeroed. */
typedef struct {
  int code;
  char message[FS_MESSAGE_SIZE];
} fs_kept_error;

/* Keeps the code and the thread's message, unless the code is 0 or an error is kept already. A fault replaces
 * a mere stop. */
void fs_keep_error(fs_kept_error *kept, int code);

/* Returns the kept code, and makes its message the thread's unless it is 0. */
int fs_kept_code(const fs_kept_error *kept);

/* Puts question marks for bytes that are no whole character, as where a message cuts a quotation short. */
void fs_mend_utf8(char *text);

typedef fermisolve_range fs_range;

static inline bool fs_is_tetrahedral(int smearing) {
  return smearing >= FERMISOLVE_TETRAHEDRA && smearing <= FERMISOLVE_TETRAHEDRA_OPTIMIZED;
}

/* Where a system's levels start among all of a problem's. Any offsets must be in host memory. */
static inline int64_t fs_problem_first_level(const fermisolve_problem *problem, int64_t system) {
  return problem->offsets ? problem->offsets[system] : system * problem->length;
}

FS_CONSTANT double fs_value_at(const fermisolve_values *values, int64_t system) {
  return values->data ? values->data[system * values->stride] : values->value;
}

/* Where a point lies among the lines of a fermisolve_growth. */
typedef struct {
  int64_t line;
  double fraction; /* of the way from its start to its end */
} fs_place_on_line;

FS_CONSTANT fs_place_on_line fs_find_line(const int64_t *first_points, int64_t lines, int64_t point) {
  const int64_t own = point % first_points[lines];
  int64_t line = 0;
  for (int64_t beyond = lines; beyond - line > 1;) {
    const int64_t middle = (line + beyond) / 2;
    if (first_points[middle] <= own)
      line = middle;
    else
      beyond = middle;
  }
  const int64_t steps = first_points[line + 1] - first_points[line] - 1;
  const fs_place_on_line place = {
      .line = line, .fraction = steps ? (double)(own - first_points[line]) / (double)steps : 0.0};
  return place;
}

/* It is exact at both ends. */
FS_CONSTANT double fs_along_line(double start, double end, double fraction) {
  return fraction == 1 ? end : start + fraction * (end - start);
}

static inline int64_t fs_smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}
static inline int64_t fs_larger(int64_t a, int64_t b) {
  return a > b ? a : b;
}
static inline int64_t fs_divide_up(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

static inline double fs_determinant(const double *m) {
  return m[0] * (m[4] * m[8] - m[5] * m[7]) - m[1] * (m[3] * m[8] - m[5] * m[6]) +
         m[2] * (m[3] * m[7] - m[4] * m[6]);
}

/* The basis whose rows have a product of 1 with the same row of `lattice`, and of 0 with the others. */
static inline void fs_reciprocal_basis(const double *lattice, double *reciprocal) {
  for (int axis = 0; axis < 3; axis++) {
    const double *u = lattice + (ptrdiff_t)3 * ((axis + 1) % 3);
    const double *v = lattice + (ptrdiff_t)3 * ((axis + 2) % 3);
    for (int x = 0; x < 3; x++)
      reciprocal[3 * axis + x] =
          (u[(x + 1) % 3] * v[(x + 2) % 3] - u[(x + 2) % 3] * v[(x + 1) % 3]) / fs_determinant(lattice);
  }
}

/* Uninitialised, aligned to a cache line, and not NULL for a count of 0. */
static inline void *fs_allocate(int64_t count, int64_t size) {
  return aligned_alloc(64, (size_t)(count * size / 64 + 1) * 64);
}

/* On a clock that never steps back. */
static inline double fs_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void fs_nap(long microseconds);

/* Makes the calling thread read and write numbers as C does, whatever the host program's locale. Returns the
 * one that it had, for uselocale. */
locale_t fs_use_c_locale(void);

/* For a library that only some work needs, so that no other run pays for starting it, and a cluster's compute
 * nodes need not have it. Opens it where the build found it, or else by its file name. An empty path stands
 * for one that is linked. Returns NULL, and dlerror() then says why. */
void *fs_open_shared_library(const char *path, int flags);

/* The cores this process may run on. */
int fs_usable_cores(void);

/* A parallel loop over threads that start at first use and then wait for more. */
typedef struct fs_pool fs_pool;
typedef int (*fs_loop_body)(void *context, int64_t index);

/* `threads` counts the caller. Returns NULL if memory is short, which is a valid pool of one thread. */
fs_pool *fs_pool_create(int threads);
void fs_pool_destroy(fs_pool *pool);
int fs_pool_threads(const fs_pool *pool);

/* Calls body for each index in [0, count) and returns the first error, with its message. While the pool is
 * busy, a further caller (a nested one too) runs its loop alone. */
int fs_pool_run(fs_pool *pool, int64_t count, fs_loop_body body, void *context);

#endif
