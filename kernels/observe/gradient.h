/* The gradient of a loss through one solved system, for a smearing whose mu is a root. One pass over the
 * levels finds how mu responds, and a second writes each level's share.
 *
 * With x = (e - mu) / kT, g = -df/dx, and a bar for the loss's derivative with respect to a result:
 *
 *     c = f-bar + w (E-bar kT + S-bar) x      is the pull on a level's occupation
 *     a = sum(g c) / sum(w g)                 is the part of it that mu undoes, since the count is fixed
 *     e-bar = mu-bar w g / sum(w g) - (g / kT) (c - w a) + (E-bar + F-bar) w f
 */
#ifndef FS_OBSERVE_GRADIENT_H
#define FS_OBSERVE_GRADIENT_H

#include "numerics/batch.h"
#include "numerics/smearing.h"
#include "numerics/team.h"

enum { FS_PULLED_AT_ONCE = 8 };

/* The first pass's sums. The first is the least distance from mu. */
enum { FS_PULL_NEAREST, FS_PULL_G, FS_PULL_G_X, FS_PULL_G_C, FS_PULL_G_C_X, FS_PULL_SUMS };

/* Levels further from mu than this many kT count as that far. */
#define FS_FARTHEST_PULLED 1e7

/* Tails are scaled up once the nearest level's is under e to the minus this. */
#define FS_DEEPEST_UNSCALED 300.0

typedef struct {
  fs_system system;
  const fs_method *method;
  const double *on_occupations;
  double mu, kT, beta;
  double on_x; /* E-bar kT + S-bar */
  fs_tail_scale scale;
} fs_pull;

/* The levels first, first + stride and so on. Those past the system's end have a weight of 0. */
typedef struct {
  double distance[FS_PULLED_AT_ONCE], weight[FS_PULLED_AT_ONCE], on_occupation[FS_PULLED_AT_ONCE];
} fs_pulled_levels;

/* Sets own[k] to values[indices[k]], or to `otherwise` if there are no values. */
FS_INLINE void fs_gather_pulled(const double *values, const int *indices, double otherwise, double *own) {
  if (values) {
    FS_UNROLL
    for (int k = 0; k < FS_PULLED_AT_ONCE; k++) own[k] = values[indices[k]];
  } else {
    FS_UNROLL
    for (int k = 0; k < FS_PULLED_AT_ONCE; k++) own[k] = otherwise;
  }
}

/* Each array has its own loop without a branch, so that all of its loads are in flight at once. */
FS_INLINE void fs_load_pulled(const fs_pull *pull, int first, int stride, fs_pulled_levels *levels) {
  const fs_system *system = &pull->system;
  const int last = (int)system->length - 1;
  int indices[FS_PULLED_AT_ONCE];
  FS_UNROLL
  for (int k = 0; k < FS_PULLED_AT_ONCE; k++)
    indices[k] = first + k * stride < last ? first + k * stride : last;

  fs_gather_pulled(system->weights, indices, system->weight, levels->weight);
  fs_gather_pulled(pull->on_occupations, indices, 0, levels->on_occupation);
  if (system->single) {
    FS_UNROLL
    for (int k = 0; k < FS_PULLED_AT_ONCE; k++)
      levels->distance[k] = ((const float *)system->levels)[indices[k]];
  } else {
    fs_gather_pulled((const double *)system->levels, indices, 0, levels->distance);
  }

  const double farthest = FS_FARTHEST_PULLED * pull->kT;
  FS_SIMD
  for (int k = 0; k < FS_PULLED_AT_ONCE; k++)
    levels->distance[k] = fs_capped(levels->distance[k] - pull->mu, farthest);
  if (first + (FS_PULLED_AT_ONCE - 1) * stride <= last) return;
  FS_UNROLL
  for (int k = 0; k < FS_PULLED_AT_ONCE; k++) {
    if (first + k * stride <= last) continue;
    levels->weight[k] = 0;
    levels->on_occupation[k] = 0;
  }
}

/* Only a level of weight 0 can lie nearer than the scale's depth. */
FS_INLINE fs_smeared fs_smear_pulled(fs_family family, const fs_pull *pull, double distance) {
  const double away = fs_max(fabs(distance), pull->scale.depth);
  const double decay = fs_tail_decay(family, away, pull->beta, pull->scale);
  const double ratio = fs_tail_ratio(family, away, pull->beta, decay, pull->scale);
  return fs_smear(family, pull->method, away, pull->beta, decay, ratio);
}

FS_INLINE void fs_sum_response(fs_family family, const fs_team *team, const fs_pull *pull, double *sums) {
  double of_lane[FS_PULL_SUMS][FS_LANES] = {{0}};
  for (int lane = 0; lane < FS_LANES; lane++) of_lane[FS_PULL_NEAREST][lane] = FS_INFINITY;
  for (int first = team->rank; first < (int)pull->system.length; first += FS_PULLED_AT_ONCE * team->size) {
    fs_pulled_levels levels;
    fs_load_pulled(pull, first, team->size, &levels);
    FS_SIMD
    for (int k = 0; k < FS_PULLED_AT_ONCE; k++) {
      const int lane = k % FS_LANES;
      const double weight = levels.weight[k];
      const double x = levels.distance[k] * pull->beta;
      const double g = fs_smear_pulled(family, pull, levels.distance[k]).density;
      const double c = levels.on_occupation[k] + weight * pull->on_x * x;
      const double away = weight > 0 ? fabs(levels.distance[k]) : FS_INFINITY;
      of_lane[FS_PULL_NEAREST][lane] = fs_min(of_lane[FS_PULL_NEAREST][lane], away);
      of_lane[FS_PULL_G][lane] += weight * g;
      of_lane[FS_PULL_G_X][lane] += weight * g * x;
      of_lane[FS_PULL_G_C][lane] += g * c;
      of_lane[FS_PULL_G_C_X][lane] += g * c * x;
    }
  }
  fs_start_sums(sums, FS_PULL_SUMS, 1);
  FS_UNROLL
  for (int s = 0; s < FS_PULL_SUMS; s++)
    for (int lane = 0; lane < FS_LANES; lane++) sums[s] = fs_join_values(s, 1, sums[s], of_lane[s][lane]);
  fs_team_join(team, sums, FS_PULL_SUMS, 1);
}

/* A level's share is w g on_response - g c beta + w f on_filling. This pass runs backwards, since the levels
 * that the first read last may still be in the cache. */
FS_INLINE void fs_write_shares(fs_family family, const fs_team *team, const fs_pull *pull, double on_response,
                               double on_filling, void *shares) {
  const int length = (int)pull->system.length;
  const int step = FS_PULLED_AT_ONCE * team->size;
  if (length == 0) return;
  for (int first = (length - 1) / step * step + team->rank; first >= 0; first -= step) {
    fs_pulled_levels levels;
    double own[FS_PULLED_AT_ONCE];
    fs_load_pulled(pull, first, team->size, &levels);
    FS_SIMD
    for (int k = 0; k < FS_PULLED_AT_ONCE; k++) {
      const double weight = levels.weight[k];
      const fs_smeared smeared = fs_smear_pulled(family, pull, levels.distance[k]);
      const double f = fs_occupancy_from_tail(levels.distance[k], smeared.tail * pull->scale.undo).filled;
      const double c = levels.on_occupation[k] + weight * pull->on_x * levels.distance[k] * pull->beta;
      own[k] = smeared.density * (weight * on_response - c * pull->beta * pull->scale.undo) +
               weight * f * on_filling;
    }
    if (pull->system.single) {
      FS_UNROLL
      for (int k = 0; k < FS_PULLED_AT_ONCE; k++)
        if (first + k * team->size < length) ((float *)shares)[first + k * team->size] = (float)own[k];
    } else {
      FS_UNROLL
      for (int k = 0; k < FS_PULLED_AT_ONCE; k++)
        if (first + k * team->size < length) ((double *)shares)[first + k * team->size] = own[k];
    }
  }
}

FS_INLINE double fs_entry_or_zero(const double *values, int64_t system) {
  return values ? values[system] : 0;
}

/* A refused system, whose mu is NaN, gets NaN. */
FS_INLINE void fs_pull_back_system(fs_family family, const fs_team *team, const fs_batch *batch,
                                   const fermisolve_gradient *gradient, int64_t system) {
  const int64_t first_level = fs_first_level(batch, system);
  const double on_mu = fs_entry_or_zero(gradient->on_mu, system);
  const double on_energy = fs_entry_or_zero(gradient->on_energy, system);
  const double on_free_energy = fs_entry_or_zero(gradient->on_free_energy, system);
  fs_pull pull;
  pull.system = fs_batch_system(batch, system);
  pull.method = &batch->method;
  pull.on_occupations = gradient->on_occupations ? gradient->on_occupations + first_level : NULL;
  pull.mu = fs_input_at(batch, FS_MU, system);
  pull.kT = fs_input_at(batch, FS_KT, system);
  pull.beta = 1 / pull.kT;
  pull.on_x = on_energy * pull.kT + fs_entry_or_zero(gradient->on_entropy, system);
  pull.scale = fs_unscaled();

  /* The free energy alone, which gives forces, does not depend on how mu responds. */
  double sums[FS_PULL_SUMS] = {0, 1, 0, 0, 0};
  for (int tries = 0; tries < 2 && (on_mu != 0 || pull.on_x != 0 || pull.on_occupations); tries++) {
    fs_sum_response(family, team, &pull, sums);
    const double exponent = fs_tail_exponent(family, sums[FS_PULL_NEAREST], 0, pull.beta);
    if (!(exponent > FS_DEEPEST_UNSCALED)) break;
    pull.scale.depth = sums[FS_PULL_NEAREST];
    pull.scale.undo = fs_decay(exponent, 0);
  }

  const double undo = pull.scale.undo;
  const double undone = sums[FS_PULL_G_C] / sums[FS_PULL_G];
  const double mean_x = sums[FS_PULL_G_X] / sums[FS_PULL_G];
  const double on_filling = isnan(pull.mu) ? FS_NAN : on_energy + on_free_energy;
  if (gradient->on_levels)
    fs_write_shares(family, team, &pull, on_mu / sums[FS_PULL_G] + undone * pull.beta * undo, on_filling,
                    (char *)gradient->on_levels + first_level * fs_level_size(batch));
  if (!fs_team_writes(team)) return;

  /* In a gap dmu/dN outgrows a double, and stops at 1e277 kT. */
  const double through_mu = on_mu * pull.kT / fs_max(sums[FS_PULL_G] * undo, 1e-277);
  if (gradient->on_count)
    gradient->on_count[system] = undone + (on_filling != 0 ? on_filling * pull.mu : 0) + through_mu;
  if (gradient->on_kT)
    gradient->on_kT[system] = (sums[FS_PULL_G_C_X] - sums[FS_PULL_G_C] * mean_x) * pull.beta * undo -
                              on_mu * mean_x - on_free_energy * fs_entry_or_zero(gradient->entropy, system);
}

#endif
