/* What the fuzzers share. */
#ifndef FS_FUZZ_H
#define FS_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The path of a file in memory that holds the input. */
static inline const char *fuzz_file(const uint8_t *data, size_t size) {
  static char path[64];
  static int descriptor = -1;
  if (descriptor < 0) descriptor = memfd_create("input", 0);
  if (ftruncate(descriptor, 0) || pwrite(descriptor, data, size, 0) != (ssize_t)size) abort();
  snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
  return path;
}

#endif
