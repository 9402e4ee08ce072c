/* One point of a host with defects: any anneal, then the final equilibrium, and the results. */
#ifndef FS_DEFECTS_SOLVE_H
#define FS_DEFECTS_SOLVE_H

#include "defects/potentials.h"
#include "numerics/publish.h"

/* Sums the rows' concentrations, times e^shift, for each site or each defect. The sums replace the groups'
 * totals. */
FS_INLINE void fs_sum_rows(const fs_crystal *crystal, bool by_site, double shift) {
  const fs_defects *table = crystal->table;
  const fs_member *members = fs_members(table);
  for (int i = 0; i < table->rows; i++) *fs_member_number(crystal, FS_MEMBER_TOTAL, i) = 0;
  for (int m = 0; m < table->members; m++) {
    if (members[m].row < 0) continue;
    const int owner = by_site ? members[m].site : members[m].defect;
    *fs_member_number(crystal, FS_MEMBER_TOTAL, owner) +=
        exp(*fs_member_number(crystal, FS_MEMBER_LOG, m) + shift);
  }
}

FS_INLINE bool fs_is_crowded(const fs_crystal *crystal) {
  bool crowded = false;
  fs_sum_rows(crystal, true, 0);
  for (int site = 0; site < crystal->table->sites; site++)
    crowded |= *fs_member_number(crystal, FS_MEMBER_TOTAL, site) > fs_sites(crystal->table)[site].sites;
  return crowded;
}

/* Stores the densities of each defect and each row, or NaN, in those shaped columns that are asked for. */
FS_INLINE void fs_store_densities(const fs_crystal *crystal, const fs_outputs *outputs, int64_t item,
                                  bool solved) {
  const fs_defects *table = crystal->table;
  const fs_shaped_output *totals = &outputs->shaped[FS_TOTALS];
  const fs_shaped_output *states = &outputs->shaped[FS_STATES];
  const double per_volume = -log(crystal->volume);
  if (solved) fs_sum_rows(crystal, false, per_volume);
  for (int defect = 0; totals->data && defect < table->defects; defect++)
    *fs_shaped_entry(totals, item, defect) =
        solved ? *fs_member_number(crystal, FS_MEMBER_TOTAL, defect) : FS_NAN;
  for (int m = 0; states->data && m < table->members; m++) {
    const int row = fs_members(table)[m].row;
    if (row < 0) continue;
    *fs_shaped_entry(states, item, row) =
        solved ? exp(*fs_member_number(crystal, FS_MEMBER_LOG, m) + per_volume) : FS_NAN;
  }
}

FS_INLINE void fs_store_potentials(const fs_defects *table, const fs_potentials *potentials,
                                   const fs_outputs *outputs, int64_t item, bool solved) {
  const fs_shaped_output *column = &outputs->shaped[FS_ELEMENT_POTENTIALS];
  for (int element = 0; column->data && element < table->elements; element++)
    *fs_shaped_entry(column, item, element) = solved ? fs_potential_of(table, potentials, element) : FS_NAN;
}

/* The status that a point earns before any search. kT is that of each stage. */
FS_INLINE int fs_classify_crystal(const fs_host *host, const fs_crystal *crystal, double vbm,
                                  const double *kT) {
  const fs_defects *table = crystal->table;
  if (!fs_is_solved(fs_status_of(&host->neutral))) return fs_status_of(&host->neutral);
  for (int stage = 0; stage < FS_STAGES; stage++) {
    if (!(kT[stage] > 0 && kT[stage] <= DBL_MAX)) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
    if (host->levels.mesh && !fs_is_warm_at_edges(kT[stage], &host->neutral))
      return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  }
  if (!fs_is_finite(vbm) || !fs_is_finite(crystal->excess)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  bool has_room = crystal->volume > 0 && crystal->volume <= DBL_MAX;
  for (const fs_site *site = fs_sites(table); site < fs_sites(table) + table->sites; site++)
    has_room &= site->sites == 0 || site->sites - crystal->volume * site->fixed_density > 0;
  return has_room ? FERMISOLVE_STATUS_OK : FERMISOLVE_STATUS_BAD_CONCENTRATION;
}

/* Its Fermi level starts in the middle of the gap. A change of the gap moves each edge by half of it. No kT
 * is so small that an energy over it overflows. */
FS_INLINE fs_stage fs_stage_of(const fs_host *host, int number, double kT, double vbm, double gap_change) {
  fs_stage stage = {.number = number, .kT = fs_max(kT, 1e-200)};
  stage.edges[FS_ELECTRON_SIDE] = (host->sides[FS_ELECTRON_SIDE].edge - vbm) + 0.5 * gap_change;
  stage.edges[FS_HOLE_SIDE] = (host->sides[FS_HOLE_SIDE].edge - vbm) - 0.5 * gap_change;
  const double gap = stage.edges[FS_ELECTRON_SIDE] - stage.edges[FS_HOLE_SIDE];
  stage.fermi_level = fs_is_finite(gap) ? stage.edges[FS_HOLE_SIDE] + 0.5 * gap : 0.0;
  return stage;
}

FS_INLINE fs_results fs_defect_results(const fs_host *host, int status, double vbm,
                                       const fs_stage *final_stage, double anneal_fermi_level) {
  fs_results results = fs_blank_results(status);
  if (!fs_is_solved(status)) return results;
  double *of = results.of;
  of[FS_RESULT_MU] = vbm + final_stage->fermi_level;
  of[FS_RESULT_FERMI_LEVEL] = final_stage->fermi_level;
  of[FS_RESULT_ANNEAL_FERMI_LEVEL] = anneal_fermi_level;
  of[FS_RESULT_N] = exp(final_stage->carriers[FS_ELECTRON_SIDE]);
  of[FS_RESULT_P] = exp(final_stage->carriers[FS_HOLE_SIDE]);
  of[FS_RESULT_VBM] = host->neutral.of[FS_RESULT_VBM];
  of[FS_RESULT_CBM] = host->neutral.of[FS_RESULT_CBM];
  of[FS_RESULT_MISSED_GAP] = host->neutral.of[FS_RESULT_MISSED_GAP];
  of[FS_RESULT_EDGE_SHIFT] = host->neutral.of[FS_RESULT_EDGE_SHIFT];
  return results;
}

/* Solves and stores one point of the host, which is the batch's `system`. A thread with no point of its `own`
 * helps the others, and passes any point. `memory` is the team's, with FS_MEMBER_NUMBERS for each member and
 * thread. */
FS_STEP void fs_solve_defect_point(fs_host *host, const fs_batch *batch, int64_t system, uint32_t index,
                                   bool own, double *memory) {
  const fs_team *team = &host->levels.spectrum.team;
  const fs_defects *table = &batch->defects;
  const fs_point point = fs_batch_point(batch, system, index);
  const double vbm = table->vbm_given ? fs_input_at(batch, FS_VBM, system) : host->neutral.of[FS_RESULT_VBM];
  double kT[FS_STAGES];
  kT[FS_FINAL_STAGE] = point.kT;
  kT[FS_ANNEAL_STAGE] = table->annealed ? fs_stored_value(table, FS_ANNEAL_KT, index) : point.kT;
  fs_crystal crystal = {.table = table,
                        .memory = memory + team->rank,
                        .stride = team->size,
                        .volume = fs_input_at(batch, FS_VOLUME, system),
                        .excess = point.excess,
                        .quenched = false,
                        .annealed_carriers = {-FS_INFINITY, -FS_INFINITY}};
  int status = own ? fs_classify_crystal(host, &crystal, vbm, kT) : FERMISOLVE_STATUS_BAD_ELECTRONS;
  fs_potentials potentials;
  fs_start_potentials(table, index, kT[FS_ANNEAL_STAGE], &potentials);

  fs_stage stage;
  double anneal_fermi_level = FS_NAN;
  for (int number = table->annealed ? FS_ANNEAL_STAGE : FS_FINAL_STAGE;; number = FS_FINAL_STAGE) {
    const double gap_change = number == FS_ANNEAL_STAGE ? fs_stored_value(table, FS_GAP_CHANGE, index) : 0.0;
    stage = fs_stage_of(host, number, kT[number], vbm, gap_change);
    status = fs_find_equilibrium(host, &crystal, &potentials, &stage, status);
    if (status == FERMISOLVE_STATUS_OK && table->dilute && fs_is_crowded(&crystal))
      status = FERMISOLVE_STATUS_CROWDED;
    if (number == FS_FINAL_STAGE) break;
    anneal_fermi_level = stage.fermi_level;
    crystal.quenched = true;
    for (int side = 0; side < FS_SIDES; side++) crystal.annealed_carriers[side] = stage.carriers[side];
  }
  if (!own) return;

  const int64_t row = fs_row_of(batch, system, index);
  fs_publish(batch, &batch->outputs, row, system, &point,
             fs_defect_results(host, status, vbm, &stage, anneal_fermi_level));
  fs_store_densities(&crystal, &batch->outputs, row, fs_is_solved(status));
  fs_store_potentials(table, &potentials, &batch->outputs, row, fs_is_solved(status));
  if (fs_is_solved(status) && fs_is_over_limit(table, &potentials, kT[FS_ANNEAL_STAGE]))
    fs_add_warning(&batch->outputs, row, FERMISOLVE_WARNING_OVER_SOLUBILITY);
}

#endif
