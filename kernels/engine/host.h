/* Clock, cores and small helpers for host code. */
#ifndef FS_HOST_H
#define FS_HOST_H

#include <sched.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

#define FS_COUNT_OF(array) ((int)(sizeof(array) / sizeof *(array)))
#define FS_MIB ((int64_t)1 << 20)
enum { FS_MAX_THREADS = 1024 };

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

static inline void fs_nap(long microseconds) {
  nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

/* The cores this process may run on. */
static inline int fs_usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

#endif
