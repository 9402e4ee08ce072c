/* Checks a sample of a run's results against the reference, on a thread beside the solve. */
#ifndef FS_VALIDATOR_H
#define FS_VALIDATOR_H

#include "engine/engine.h"
#include <pthread.h>

typedef struct {
  const fs_job *job;
  bool automatic;
  int64_t *items; /* this run's part of the sample, rising */
  double *cells;  /* a row of the job's columns for each */
  int64_t count;
  double started;

  bool has_thread;
  pthread_t thread;
  pthread_mutex_t lock; /* of all below */
  pthread_cond_t arrival;
  int64_t kept, taken; /* items whose results have arrived, and those whose check has begun */
  bool closed;         /* no more will arrive */
  fermisolve_validation validation;
  fs_kept_error error;
} fs_validator;

/* The columns that a job must have for its validation. */
uint64_t fs_columns_to_validate(const fs_batch *whole);

/* Chooses the sample that `run` asks for. The validator is to be finished after an error too. */
int fs_validator_start(fs_validator *validator, const fs_job *job, const fermisolve_run *run);

/* Keeps those of the delivered results that are in the sample. */
void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery);

/* The first check that has failed so far, if any. */
int fs_validator_poll(fs_validator *validator);

/* Unless `code` is an error, checks what is left on the pool's threads, and calls the job's poll meanwhile.
 * An automatic sample is cut short once it has added a tenth to the run, if it has checked something. Returns
 * the first error. */
int fs_validator_finish(fs_validator *validator, int code, fs_pool *pool);

#endif
