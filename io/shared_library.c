#include "io/shared_library.h"
#include <dlfcn.h>
#include <sched.h>
#include <string.h>

/* A library may bring OpenMP, which under OMP_PROC_BIND pins the thread that loads it to one core. */
void *fs_open_shared_library(const char *path, int flags) {
  cpu_set_t cores;
  const int cores_unknown = sched_getaffinity(0, sizeof cores, &cores);
  void *library = dlopen(path, flags);
  if (!library) library = dlopen(strrchr(path, '/') + 1, flags);
  if (!cores_unknown) sched_setaffinity(0, sizeof cores, &cores);
  return library;
}
