/* One run from config to report, across all ranks. */
#ifndef FS_RUN_H
#define FS_RUN_H

#include "io/report.h"
#include "mpi/world.h"
#include <signal.h>

typedef struct {
  const char *config_path;
  int override_count;
  char *const *overrides;
  const volatile sig_atomic_t *stop; /* the run stops once this is nonzero; may be NULL */
  bool quiet;
} fs_invocation;

/* Filled on rank 0. */
typedef struct {
  fs_timing timing; /* the slowest rank's pipeline, and all ranks' items and bytes */
  fs_validation validation;
  int64_t statuses[FS_STATUS_LIMIT];
} fs_outcome;

/* Collective. Every rank returns the same code. */
int fs_run(const fs_world *world, const fs_invocation *invocation, fs_outcome *outcome);

#endif
