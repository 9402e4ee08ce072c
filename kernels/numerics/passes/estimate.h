/* The pass that sums the Fermi-Dirac count and what gives five of its derivatives, in single precision. A
 * system without weights is summed with weight 1. */
#ifndef FS_PASSES_ESTIMATE_H
#define FS_PASSES_ESTIMATE_H

#include "numerics/elementary.h"
#include "numerics/spectrum.h"

typedef struct {
  double mu, beta;
  double padding; /* a level so far above mu that it adds nothing, whatever its weight */
} fs_estimate_pass;

/* With g = f (1 - f) and h = 1 - 2 f. */
enum {
  FS_ESTIMATE_F,
  FS_ESTIMATE_G,
  FS_ESTIMATE_GH,
  FS_ESTIMATE_GG,
  FS_ESTIMATE_GGH,
  FS_ESTIMATE_GGG,
  FS_ESTIMATE_SUMS
};

/* It reads every level. */
FS_STEP void fs_run_estimate(fs_spectrum *spectrum, const fs_estimate_pass *pass, double *sums);

/* The distance is capped before g^3 would underflow, and a NaN level counts as a far one. */
FS_INLINE void fs_add_to_estimate(const fs_estimate_pass *pass, double level, float weight, float *sums) {
  const float exponent = (float)(level - pass->mu) * (float)(pass->beta * FS_LOG2E);
  const float growth = fs_exp2_float(fs_capped_float(exponent, 36.0F));
  const float f = fs_reciprocal_float(1.0F + growth);
  const float vacancy = growth * f;
  const float g = f * vacancy;
  const float h = vacancy - f;
  const float weighted_g = weight * g;
  const float weighted_gg = weighted_g * g;
  FS_SUM(FS_ESTIMATE_F) += weight * f;
  FS_SUM(FS_ESTIMATE_G) += weighted_g;
  FS_SUM(FS_ESTIMATE_GH) += weighted_g * h;
  FS_SUM(FS_ESTIMATE_GG) += weighted_gg;
  FS_SUM(FS_ESTIMATE_GGH) += weighted_gg * h;
  FS_SUM(FS_ESTIMATE_GGG) += weighted_gg * g;
}

#endif
