/* What host code in every folder shares beside the public header: errors, ranges, tables and the clock. */
#ifndef FS_COMMON_H
#define FS_COMMON_H

#include "fermisolve.h"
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

/* A narrower gap is taken for the spacing of a metal's levels. */
#define FS_LEAST_GAP_EV 0.05

/* Errors are codes that callers pass up, with a message kept for each thread. FS_STOPPED ends a run early
 * without being a fault. The library never returns it. */
enum { FS_STOPPED = 100, FS_MESSAGE_SIZE = 1024, FS_MAX_THREADS = 1024 };

/* Sets the thread's message. An argument may be the present message. */
void fs_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Puts question marks for bytes that are no whole character, as where a message cuts a quotation short. */
void fs_mend_utf8(char *text);

#define fs_fail(code, ...) (fs_set_error(__VA_ARGS__), (int)(code))
#define fs_refuse(...) fs_fail(FERMISOLVE_ERROR_ARGUMENT, __VA_ARGS__)
#define fs_out_of_memory(what) fs_fail(FERMISOLVE_ERROR_MEMORY, "out of memory for %s", what)

#define FS_TRY(call)                                                                                         \
  do {                                                                                                       \
    int fs_try_code = (call);                                                                                \
    if (fs_try_code) return fs_try_code;                                                                     \
  } while (0)

typedef enum { FS_TRANSFER_AUTO, FS_TRANSFER_COPY, FS_TRANSFER_MAPPED } fs_transfer;

const char *fs_backend_name(int backend);

typedef struct {
  int64_t first, count;
} fs_range;

/* Seconds. A stage that several threads share reports their mean. */
typedef struct {
  double pipeline, read, upload, compute, download, write;
  int64_t items, bytes;
} fs_timing;

/* The results that have several numbers at each point: one for each defect, and one for each row of their
 * table. */
enum { FS_TOTALS, FS_STATES, FS_LISTS };

/* A choice of results. Bit c of `present` stands for column number c. */
typedef struct {
  uint32_t present;
  int entries[FS_LISTS];
} fs_columns;

/* The chosen columns and then the lists' entries, one after another and `stride` cells apart. */
typedef struct {
  double *cells;
  int64_t stride;
  fs_columns columns;
} fs_table;

static inline int64_t fs_table_width(fs_columns columns) {
  return __builtin_popcount(columns.present) + columns.entries[FS_TOTALS] + columns.entries[FS_STATES];
}

/* NULL if the table lacks the column. */
static inline double *fs_table_column(const fs_table *table, int column) {
  if (!(table->columns.present >> column & 1)) return NULL;
  return table->cells + __builtin_popcount(table->columns.present & ((1U << column) - 1)) * table->stride;
}

/* A list's first entry, or NULL. */
static inline double *fs_table_list(const fs_table *table, int list) {
  const fs_columns before = {table->columns.present, {list ? table->columns.entries[FS_TOTALS] : 0}};
  return table->columns.entries[list] ? table->cells + fs_table_width(before) * table->stride : NULL;
}

static inline bool fs_is_tetrahedral(int smearing) {
  return smearing >= FERMISOLVE_TETRAHEDRA && smearing <= FERMISOLVE_TETRAHEDRA_OPTIMIZED;
}

/* -1 if no column has that name. */
int fs_column_number(const char *name);

static inline int64_t fs_smaller(int64_t a, int64_t b) {
  return a < b ? a : b;
}
static inline int64_t fs_larger(int64_t a, int64_t b) {
  return a > b ? a : b;
}
static inline int64_t fs_divide_up(int64_t a, int64_t b) {
  return (a + b - 1) / b;
}

/* Uninitialised, aligned to a cache line, and not NULL for a count of 0. */
static inline void *fs_allocate(int64_t count, int64_t size) {
  return aligned_alloc(64, (size_t)(count * size / 64 + 1) * 64);
}

static inline double fs_seconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void fs_nap(long microseconds);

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
