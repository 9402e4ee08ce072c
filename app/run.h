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

typedef enum {
  FS_RUN_ALOUD,   /* with a banner, progress and a summary */
  FS_RUN_QUIETLY, /* with warnings alone */

  /* Progress and notes go to stderr. A small job stays on the CPU, and nothing is kept to resume from. */
  FS_RUN_IN_ONE_STEP
} fs_manner;

typedef struct {
  const char *config_path; /* or NULL, if the overrides say all */
  int override_count;
  char *const *overrides;
  const volatile sig_atomic_t *stop; /* the run stops once this is nonzero; may be NULL */
  fs_manner manner;
  fs_outcome *outcome; /* filled in on rank 0 */
} fs_invocation;

/* Collective. Every rank returns the same code. */
int fs_run(const fs_world *world, const fs_invocation *invocation);

#endif
