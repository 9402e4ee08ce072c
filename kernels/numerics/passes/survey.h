/* The pass that counts bad weights and bad levels, and finds the exact total weight. */
#ifndef FS_PASSES_SURVEY_H
#define FS_PASSES_SURVEY_H

#include "numerics/spectrum.h"

typedef struct {
  double rounder; /* see fs_add_exactly */
} fs_survey_pass;

enum {
  FS_SURVEY_WEIGHT_HIGH,
  FS_SURVEY_WEIGHT_LOW,
  FS_SURVEY_BAD_WEIGHTS,
  FS_SURVEY_BAD_LEVELS,
  FS_SURVEY_SUMS
};

/* It reads every level. */
FS_STEP void fs_run_survey(fs_spectrum *spectrum, const fs_survey_pass *pass, double *sums);

FS_INLINE void fs_add_to_survey(const fs_survey_pass *pass, double level, double weight, double *sums) {
  FS_SUM(FS_SURVEY_BAD_WEIGHTS) += ((weight >= 0) & (weight <= DBL_MAX)) ? 0.0 : 1.0;
  FS_SUM(FS_SURVEY_BAD_LEVELS) += ((weight > 0) & !fs_is_finite(level)) ? 1.0 : 0.0;
  fs_add_exactly(weight, pass->rounder, &FS_SUM(FS_SURVEY_WEIGHT_HIGH));
}

#endif
