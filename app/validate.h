/* Checks a sample of a run's results against the reference solver, on a thread beside the solve. */
#ifndef FS_VALIDATE_H
#define FS_VALIDATE_H

#include "engine/engine.h"
#include "io/report.h"
#include <pthread.h>

typedef struct {
  const fs_job *job;
  bool automatic;
  int64_t *items; /* this rank's part of the sample, rising */
  double *cells;  /* a row of the job's columns for each */
  int64_t count;

  bool running;
  pthread_t thread;
  pthread_mutex_t lock; /* of all below */
  pthread_cond_t arrival;
  int64_t kept, taken;
  bool closed;
  fs_validation validation;
  int error;
  char message[FS_MESSAGE_SIZE];
} fs_validator;

/* Spreads the sample evenly over the `total` items of all ranks, of which the lower ranks have `before`. The
 * validator starts zeroed, and is to be finished after an error too. */
int fs_validator_start(fs_validator *validator, const fs_job *job, int64_t wanted, int64_t total,
                       int64_t before);

/* Keeps those of the delivered results that are in the sample. */
void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery);

/* The first check that has failed so far, if any. */
int fs_validator_poll(fs_validator *validator);

/* Unless `code` is an error, checks what is left on the pool's threads, and calls the job's poll meanwhile.
 * An automatic sample is cut short after `seconds`, once it has checked something. Returns the first error.
 */
int fs_validator_finish(fs_validator *validator, int code, fs_pool *pool, double seconds,
                        fs_validation *validation);

/* Compares one item's results with the reference's and adds it to the validation. `got` is a table of one
 * row. Returns FS_INVALID if they are off. */
int fs_validate_item(const fs_batch *batch, const fs_method *method, const fs_system *system, int64_t item,
                     const fs_table *got, fs_validation *validation);

void fs_validation_merge(fs_validation *into, const fs_validation *other);

#endif
