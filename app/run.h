/* One run from config to report, across all ranks. */
#ifndef FS_RUN_H
#define FS_RUN_H

#include "io/report.h"
#include "mpi/world.h"
#include <signal.h>

typedef struct {
  fermisolve_timing timing; /* the slowest rank's pipeline, and all ranks' items and bytes */
  fermisolve_validation validation;
} fs_outcome;

typedef struct {
  const char *config_path; /* or NULL, if the overrides say all */
  int override_count;
  char *const *overrides;
  const volatile sig_atomic_t *stop; /* the run stops once this is nonzero; may be NULL */
  bool quiet;
  fs_outcome *outcome; /* filled in on rank 0 */
} fs_invocation;

/* Collective. Every rank returns the same code. */
int fs_run(const fs_world *world, const fs_invocation *invocation);

#endif
