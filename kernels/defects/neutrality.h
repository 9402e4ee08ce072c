/* Finds the Fermi level at which a host's carriers and its defects are neutral together. */
#ifndef FS_DEFECTS_NEUTRALITY_H
#define FS_DEFECTS_NEUTRALITY_H

#include "defects/charge.h"
#include "defects/host.h"
#include "numerics/step.h"

/* One equilibrium. Its energies count from the defects' vbm. */
typedef struct {
  int number; /* FS_FINAL_STAGE or FS_ANNEAL_STAGE */
  double kT, edges[FS_SIDES];
  double fermi_level;
  double carriers[FS_SIDES]; /* the logarithms of n and p there */
} fs_stage;

/* Adds n and p to the charge, and keeps them in the stage. A thread that has not `wanted` them only helps. */
FS_STEP void fs_add_carriers(fs_host *host, bool wanted, fs_stage *stage, fs_charge *charge) {
  for (int side = 0; side < FS_SIDES; side++) {
    const double sign = host->sides[side].sign;
    const double into_band = sign * (stage->fermi_level - stage->edges[side]);
    const fs_amount carriers = fs_host_carriers(host, stage->number, side, wanted, stage->kT, into_band);
    fs_add_charge(charge, -sign, carriers.log, sign * carriers.slope);
    if (wanted) stage->carriers[side] = carriers.log;
  }
  if (wanted) host->kT[stage->number] = stage->kT;
}

/* The series is so much cheaper than reading the host that a step stops at its end, before it goes beyond. */
FS_INLINE double fs_stop_at_end_of_series(const fs_stage *stage, double next) {
  const double reach = 0.99 * FS_SERIES_REACH * stage->kT;
  const double upper_end = stage->edges[FS_ELECTRON_SIDE] + reach;
  const double lower_end = stage->edges[FS_HOLE_SIDE] - reach;
  if (stage->fermi_level < upper_end && next > upper_end) next = upper_end;
  if (stage->fermi_level > lower_end && next < lower_end) next = lower_end;
  return next;
}

/* Moves the stage's Fermi level by Newton's method on ln(negative / positive), which is nearly straight.
 * Returns whether it has arrived. */
FS_INLINE bool fs_step_toward_neutrality(fs_root_search *search, const fs_charge *charge, fs_stage *stage) {
  const fs_scaled_sum *positive = &charge->positive;
  const fs_scaled_sum *negative = &charge->negative;
  const double error = (negative->scale - positive->scale) + log(negative->sum / positive->sum);
  const double slope = negative->slope / negative->sum - positive->slope / positive->sum;
  const double at = stage->fermi_level;
  fs_narrow_search(search, at, error < 0);

  /* Newton's step leaves about its square, and so this one 1e-16 kT. */
  const double newton = slope > 0 ? at - stage->kT * error / slope : FS_NAN;
  if (fabs(newton - at) <= fs_max(1e-8 * stage->kT, 2 * DBL_EPSILON * fabs(at))) {
    stage->fermi_level = newton;
    return true;
  }
  stage->fermi_level = fs_stop_at_end_of_series(stage, fs_safeguarded_open_step(search, newton));
  const bool bracket_is_spent = !fs_is_bracketed(search, stage->fermi_level);
  return bracket_is_spent;
}

/* Starts from the stage's Fermi level, leaves both at the neutral one, and returns the crystal's status. A
 * thread whose `status` is a refusal already only helps. */
FS_STEP int fs_find_neutrality(fs_host *host, const fs_crystal *crystal, fs_stage *stage, int status) {
  enum { MOST_ROUNDS = 2500 }; /* more than bisecting the range of all doubles takes */
  const fs_team *team = &host->levels.spectrum.team;
  const fs_defects *table = crystal->table;
  const fs_group *groups = fs_groups(table, crystal->quenched);
  const double gap = stage->edges[FS_ELECTRON_SIDE] - stage->edges[FS_HOLE_SIDE];
  fs_root_search search = fs_search_between(-FS_INFINITY, FS_INFINITY);
  search.stride = 40 * stage->kT + fs_finite_or(fabs(gap), 0);

  fs_charge constant = fs_no_charge();
  bool busy = fs_is_solved(status);
  bool arrived = false;
  if (busy) fs_set_totals(crystal);
  for (int round = 0; fs_team_first_with(team, busy) >= 0; round++) {
    fs_charge charge = fs_no_charge();
    fs_add_carriers(host, busy, stage, &charge);
    if (!busy) continue;
    bool bases_changed = round == 0;
    for (int g = 0; g < table->groups[crystal->quenched]; g++)
      bases_changed |= fs_fill_group(crystal, groups + g, stage->fermi_level, 1 / stage->kT, &charge);
    if (arrived) {
      busy = false;
      continue;
    }

    if (bases_changed) constant = fs_constant_charge(crystal);
    fs_add_charge(&charge, 1, constant.positive.scale, 0);
    fs_add_charge(&charge, -1, constant.negative.scale, 0);
    arrived = fs_step_toward_neutrality(&search, &charge, stage);
    const bool ran_away = !(fabs(stage->fermi_level) < 1e15 * (stage->kT + 1)); /* nothing makes it neutral */
    if (ran_away) status = FERMISOLVE_STATUS_BAD_ELECTRONS;
    if (round == MOST_ROUNDS) status = FERMISOLVE_STATUS_NOT_CONVERGED;
    busy = fs_is_solved(status);
  }
  return status;
}

#endif
