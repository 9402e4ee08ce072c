/* The self-consistent Fermi level of a host with defects. Each thread solves a point of its own, and a team
 * reads the host for whichever of them needs it, so all of a team's threads take every step together. Include
 * it after defining fs_team as tetrahedra/passes.h asks, with a `kind`, a `side` and `sums` for
 * fs_team_take_node, and: fs_team_any(team, truth)                        whether it holds for any thread
 *   fs_team_serve(team, kind, wanted, side, sums)   runs fs_sum_host for each thread that wants it */
#ifndef FS_DEFECTS_SOLVE_H
#define FS_DEFECTS_SOLVE_H

#include "defects/charge.h"
#include "numerics/publish.h"
#include "numerics/step.h"
#include "tetrahedra/passes.h"

/* The whole team, with the same arguments. A mesh's levels are the nodes of a quadrature. */
FS_ANY_TEAM
FS_INLINE void fs_sum_host(fs_team *team, fs_host_sum kind, const fs_side *side, double *sums) {
  fs_mesh_part *part = &team->part;
  for (int k = 0; k < fs_host_sums(kind); k++) sums[k] = 0;
  for (int64_t i = part->first; !part->mesh && i < part->system.length; i += part->stride)
    fs_add_host_level(kind, side, fs_level_at(&part->system, i), fs_weight_at(&part->system, i), sums);
  if (part->mesh) {
    const double kT = kind == FS_SUM_FILLING ? FS_INFINITY : 1 / side->beta,
                 mu = side->edge + side->side * (side->eta > 0 ? side->eta * kT : 0.0);
    const fs_quadrature above = {{side->edge, mu + 50 * kT}, {side->edge, mu - 50 * kT}, 3 * kT, side->edge};
    const fs_quadrature below = {{mu - 50 * kT, side->edge}, {mu + 50 * kT, side->edge}, 3 * kT, side->edge};
    part->rule = side->side > 0 ? above : below;
    team->kind = kind, team->side = side, team->sums = sums;
    fs_pass_over_mesh(team, FS_PASS_SELECT, (fs_method *)NULL, (fs_request *)NULL, part->rule.window,
                      (double *)NULL);
  }
  fs_team_join(team, sums, fs_host_sums(kind), 0);
}

/* What a thread knows of one system: its neutral filling, and the series of the last kT of each stage. */
typedef struct {
  fs_results neutral;
  fs_side sides[2]; /* electrons, holes */
  double kT[2], series[2][2][FS_SERIES_SUMS];
} fs_host;

FS_ANY_TEAM
FS_STEP void fs_meet_host(fs_team *team, const fs_batch *batch, int64_t system, fs_host *host) {
  const double vbm = host->neutral.of[FS_RESULT_VBM], cbm = host->neutral.of[FS_RESULT_CBM];
  const fs_side electrons = {1, cbm, 1}, holes = {-1, vbm, 1};
  double sums[FS_SERIES_SUMS] = {0};
  team->part.system = fs_batch_system(batch, system);
  host->sides[0] = electrons, host->sides[1] = holes;
  host->kT[0] = host->kT[1] = FS_NAN;
  if (team->part.mesh && !isnan(vbm)) fs_survey_bands(team);
  fs_team_serve(team, FS_SUM_FILLING, vbm == cbm, &holes, sums);
  if (vbm != cbm || sums[2] == 0) return;
  const double filled = ((fs_value_at(&batch->inputs[FS_ELECTRONS], system) - sums[0]) - sums[1]) / sums[2];
  host->sides[1].share = fs_min(fs_max(filled, 0), 1);
  host->sides[0].share = 1 - host->sides[1].share;
}

/* One equilibrium. Energies count from the defects' vbm. */
typedef struct {
  bool anneal;
  double kT, edges[2]; /* of the electrons and of the holes */
  double fermi_level, carriers[2];
} fs_stage;

/* Adds n and p, and keeps their logarithms. */
FS_ANY_TEAM
FS_STEP void fs_add_carriers(fs_team *team, bool wanted, fs_host *host, fs_stage *stage, fs_charge *charge) {
  const bool known = host->kT[stage->anneal] == stage->kT;
  for (int s = 0; s < 2; s++) {
    fs_side side = host->sides[s];
    const bool present = wanted && fs_is_finite(side.edge);
    double *series = host->series[stage->anneal][s], sums[FS_SERIES_SUMS];
    side.beta = 1 / stage->kT;
    fs_team_serve(team, FS_SUM_SERIES, present && !known, &side, series);
    side.eta = side.side * (stage->fermi_level - stage->edges[s]) * side.beta;
    fs_team_serve(team, FS_SUM_CARRIERS, present && side.eta > FS_SERIES_REACH, &side, sums);
    fs_amount amount = {-FS_INFINITY, 0};
    if (present && side.eta > FS_SERIES_REACH)
      amount.log = log(sums[0] + sums[1]), amount.slope = sums[2] / sums[0];
    if (present && side.eta <= FS_SERIES_REACH) amount = fs_carriers_from_series(series, side.eta);
    fs_charge_add(charge, -side.side, amount.log, side.side * amount.slope);
    if (wanted) stage->carriers[s] = amount.log;
  }
  if (wanted) host->kT[stage->anneal] = stage->kT;
}

typedef struct {
  fs_root_search root;
  bool last;
} fs_neutrality;

/* Newton's method on ln(negative / positive), which is nearly straight, inside a bracket. Leaves search->last
 * set once one more evaluation ends it. */
FS_INLINE double fs_next_fermi_level(fs_neutrality *search, const fs_stage *stage, const fs_charge *charge) {
  const fs_pile *plus = &charge->positive, *minus = &charge->negative;
  const double at = stage->fermi_level, error = (minus->scale - plus->scale) + log(minus->sum / plus->sum);
  const double slope = minus->slope / minus->sum - plus->slope / plus->sum;
  fs_narrow_search(&search->root, at, error < 0);
  double next = at - stage->kT * error / slope;
  search->last = slope > 0 && fabs(next - at) <= fs_max(1e-8 * stage->kT, 2 * DBL_EPSILON * fabs(at));
  if (search->last) return next;
  next = fs_safeguarded_open_step(&search->root, slope > 0 ? next : FS_NAN);
  for (int s = 0; s < 2;
       s++) { /* the series is so much cheaper that its end is tried before anything beyond */
    const double end = stage->edges[s] + (s ? -0.99 : 0.99) * FS_SERIES_REACH * stage->kT;
    if (s ? at > end && next < end : at < end && next > end) next = end;
  }
  search->last = !fs_is_bracketed(&search->root, next);
  return next;
}

/* Leaves the crystal at the stage's Fermi level, and returns a status. A thread whose status is a refusal
 * only helps. */
FS_ANY_TEAM
FS_STEP int fs_find_neutrality(fs_team *team, fs_host *host, const fs_crystal *crystal, fs_stage *stage,
                               int status) {
  const fs_defects *table = crystal->table;
  const fs_group *groups = fs_groups(table, crystal->quenched);
  const double gap = stage->edges[0] - stage->edges[1];
  fs_neutrality search = {fs_search_between(-FS_INFINITY, FS_INFINITY), false};
  search.root.stride = 40 * stage->kT + (fs_is_finite(gap) ? fabs(gap) : 0.0);
  fs_charge constant = fs_no_charge();
  bool busy = status < FERMISOLVE_STATUS_BAD_ELECTRONS;
  stage->fermi_level = fs_is_finite(gap) ? stage->edges[1] + 0.5 * gap : 0.0;
  if (busy) fs_set_totals(crystal);
  for (int round = 0; fs_team_any(team, busy); round++) {
    fs_charge charge = fs_no_charge();
    bool changed = round == 0;
    fs_add_carriers(team, busy, host, stage, &charge);
    if (!busy) continue;
    for (int g = 0; g < table->groups[crystal->quenched]; g++)
      changed |= fs_fill_group(crystal, groups + g, stage->fermi_level, 1 / stage->kT, &charge);
    busy = !search.last;
    if (!busy) continue;
    if (changed) constant = fs_constant_charge(crystal);
    fs_charge_add(&charge, 1, constant.positive.scale, 0);
    fs_charge_add(&charge, -1, constant.negative.scale, 0);
    stage->fermi_level = fs_next_fermi_level(&search, stage, &charge);
    if (!(fabs(stage->fermi_level) < 1e15 * (stage->kT + 1))) status = FERMISOLVE_STATUS_BAD_ELECTRONS;
    if (round == 2500) status = FERMISOLVE_STATUS_NOT_CONVERGED;
    busy = status < FERMISOLVE_STATUS_BAD_ELECTRONS;
  }
  return status;
}

/* Sums the rows' concentrations, times e^shift, for each site or defect. The sums replace the groups' totals.
 */
FS_INLINE void fs_sum_rows(const fs_crystal *crystal, bool by_site, double shift) {
  const fs_defects *table = crystal->table;
  const fs_member *members = fs_members(table);
  for (int i = 0; i < table->rows; i++) *fs_kept(crystal, FS_MEMBER_TOTAL, i) = 0;
  for (int m = 0; m < table->members; m++)
    if (members[m].row >= 0)
      *fs_kept(crystal, FS_MEMBER_TOTAL, by_site ? members[m].site : members[m].defect) +=
          exp(*fs_kept(crystal, FS_MEMBER_LOG, m) + shift);
}

FS_INLINE bool fs_is_crowded(const fs_crystal *crystal) {
  bool crowded = false;
  fs_sum_rows(crystal, true, 0);
  for (int s = 0; s < crystal->table->sites; s++)
    crowded |= *fs_kept(crystal, FS_MEMBER_TOTAL, s) > fs_sites(crystal->table)[s].sites;
  return crowded;
}

FS_INLINE void fs_store_densities(const fs_crystal *crystal, const fs_shaped_output *lists, int64_t item,
                                  bool solved) {
  const fs_defects *table = crystal->table;
  const double shift = -log(crystal->volume);
  if (solved) fs_sum_rows(crystal, false, shift);
  for (int d = 0; lists[FS_TOTALS].data && d < table->defects; d++)
    *fs_shaped_entry(&lists[FS_TOTALS], item, d) = solved ? *fs_kept(crystal, FS_MEMBER_TOTAL, d) : FS_NAN;
  for (int m = 0; lists[FS_STATES].data && m < table->members; m++)
    if (fs_members(table)[m].row >= 0)
      *fs_shaped_entry(&lists[FS_STATES], item, fs_members(table)[m].row) =
          solved ? exp(*fs_kept(crystal, FS_MEMBER_LOG, m) + shift) : FS_NAN;
}

FS_INLINE void fs_set_energies(const fs_crystal *crystal, uint32_t point) {
  const fs_defects *table = crystal->table;
  const fs_member *members = fs_members(table);
  for (int m = 0; m < table->members; m++) *fs_kept(crystal, FS_MEMBER_ENERGY, m) = members[m].energy;
  for (int e = 0; e < table->elements; e++) {
    const double potential = fs_stored_value(table, FS_POTENTIALS + e, point);
    for (int m = 0; m < table->members; m++)
      if (members[m].row >= 0)
        *fs_kept(crystal, FS_MEMBER_ENERGY, m) -=
            table->block[table->atoms_at + (int64_t)members[m].row * table->elements + e] * potential;
  }
}

/* The status that a point earns before any search. */
FS_INLINE int fs_classify_crystal(const fs_host *host, const fs_crystal *crystal, double vbm,
                                  const double *kT, bool on_mesh) {
  const fs_defects *table = crystal->table;
  const int status = fs_status_of(&host->neutral);
  if (status >= FERMISOLVE_STATUS_BAD_ELECTRONS) return status;
  if (!(kT[0] > 0 && kT[0] <= DBL_MAX && kT[1] > 0 && kT[1] <= DBL_MAX))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (on_mesh && !fs_is_warm_at_edges(fs_min(kT[0], kT[1]), &host->neutral))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (!fs_is_finite(vbm) || !fs_is_finite(crystal->excess)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  bool room = crystal->volume > 0 && crystal->volume <= DBL_MAX;
  for (const fs_site *site = fs_sites(table); site < fs_sites(table) + table->sites; site++)
    room &= site->sites == 0 || site->sites - crystal->volume * site->fixed_density > 0;
  return room ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_CONCENTRATION;
}

/* A thread with no point of its own passes `own` = false and any point. */
FS_ANY_TEAM
FS_STEP void fs_solve_defect_point(fs_team *team, const fs_batch *batch, int64_t system, uint32_t point,
                                   bool own, fs_host *host, double *memory, int64_t stride) {
  const fs_defects *table = &batch->defects;
  const fs_point at = fs_batch_point(batch, system, point);
  const double vbm = table->vbm_given ? fs_value_at(&batch->inputs[FS_VBM], system) : host->sides[1].edge;
  const double kT[2] = {at.kT, table->annealed ? fs_stored_value(table, FS_ANNEAL_KT, point) : at.kT};
  fs_crystal crystal = {table,
                        memory,
                        stride,
                        fs_value_at(&batch->inputs[FS_VOLUME], system),
                        at.excess,
                        false,
                        {-FS_INFINITY, -FS_INFINITY}};
  int status = own ? fs_classify_crystal(host, &crystal, vbm, kT, team->part.mesh != NULL)
                   : FERMISOLVE_STATUS_BAD_ELECTRONS;
  double fermi_levels[2] = {FS_NAN, FS_NAN};
  fs_stage stage = {false};
  fs_set_energies(&crystal, point);
  for (int anneal = table->annealed; anneal >= 0; anneal--) {
    const double widening = anneal ? 0.5 * fs_stored_value(table, FS_GAP_CHANGE, point) : 0.0;
    stage.anneal = anneal, stage.kT = fs_max(kT[anneal], 1e-200);
    stage.edges[0] = (host->sides[0].edge - vbm) + widening,
    stage.edges[1] = (host->sides[1].edge - vbm) - widening;
    status = fs_find_neutrality(team, host, &crystal, &stage, status);
    if (status == FERMISOLVE_STATUS_OK && table->dilute && fs_is_crowded(&crystal))
      status = FERMISOLVE_STATUS_CROWDED;
    fermi_levels[anneal] = stage.fermi_level;
    crystal.quenched = true;
    crystal.annealed_carriers[0] = stage.carriers[0], crystal.annealed_carriers[1] = stage.carriers[1];
  }
  if (!own) return;
  const bool solved = status < FERMISOLVE_STATUS_BAD_ELECTRONS;
  const int64_t item = system * batch->points + point - batch->first_item;
  fs_results results = fs_blank_results(status);
  if (solved) {
    results.of[FS_RESULT_MU] = vbm + fermi_levels[0];
    results.of[FS_RESULT_FERMI_LEVEL] = fermi_levels[0],
    results.of[FS_RESULT_ANNEAL_FERMI_LEVEL] = fermi_levels[1];
    results.of[FS_RESULT_N] = exp(stage.carriers[0]), results.of[FS_RESULT_P] = exp(stage.carriers[1]);
    results.of[FS_RESULT_VBM] = host->sides[1].edge, results.of[FS_RESULT_CBM] = host->sides[0].edge;
    results.of[FS_RESULT_MISSED_GAP] = host->neutral.of[FS_RESULT_MISSED_GAP];
    results.of[FS_RESULT_EDGE_SHIFT] = host->neutral.of[FS_RESULT_EDGE_SHIFT];
  }
  fs_publish(batch, &batch->outputs, item, system, &at, results);
  fs_store_densities(&crystal, batch->outputs.shaped, item, solved);
}

#endif
