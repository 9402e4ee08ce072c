/* Checks a sample of a run's results against the reference solver. */
#ifndef FS_VALIDATE_H
#define FS_VALIDATE_H

#include "engine/engine.h"
#include "io/report.h"

typedef struct {
  int64_t item;
  fs_results results;
} fs_sampled;

typedef struct {
  fs_sampled *sample; /* this rank's part, by rising item */
  int64_t count, kept;
} fs_validator;

/* Spreads the sample evenly over the `total` items of all ranks, of which `before` precede this rank's
 * ranges. */
int fs_validator_plan(fs_validator *validator, const fs_job *job, int64_t wanted, int64_t total,
                      int64_t before);

/* Keeps those of the delivered results that are in the sample. */
void fs_validator_keep(fs_validator *validator, const fs_delivery *delivery);

/* Reads the sample's levels again and compares. Calls the job's poll between systems. */
int fs_validator_check(const fs_validator *validator, const fs_job *job, fs_pool *pool, int threads,
                       fs_validation *validation);

/* Compares one result with the reference's and adds it to the validation. Returns FS_INVALID if it is off. */
int fs_validate_result(const fs_system *system, const fs_point *point, const fs_method *method,
                       const fs_results *got, fs_validation *validation);

void fs_validation_merge(fs_validation *into, const fs_validation *other);

#endif
