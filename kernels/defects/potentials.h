/* One point's chemical potentials, and the search for those that give the held elements their totals.
 *
 * In a neutral crystal an element's total rises with its potential, also while other totals are kept. So the
 * searches nest: the first held element's runs to its end for each step of the second's, and so on. */
#ifndef FS_DEFECTS_POTENTIALS_H
#define FS_DEFECTS_POTENTIALS_H

#include "defects/neutrality.h"

/* A secant search for one held element's potential. */
typedef struct {
  double potential, limit;
  double earlier_potential, earlier_error; /* of the step before, or NaN */
  double slope;                            /* of the error in potential / kT */
  fs_root_search search;
} fs_held_search;

typedef struct {
  uint32_t point;
  fs_place_on_line place;
  fs_held_search held[FERMISOLVE_MAX_HELD_ELEMENTS];
} fs_potentials;

/* What the axes and the lines give. */
FS_INLINE double fs_given_potential(const fs_defects *table, const fs_potentials *potentials, int element) {
  const double of_axis = fs_stored_value(table, FS_POTENTIALS + element, potentials->point);
  if (!table->lines) return of_axis;
  const double *of_line = table->block + potentials->place.line * table->elements + element;
  return of_axis +
         fs_along_line(of_line[table->starts_at], of_line[table->ends_at], potentials->place.fraction);
}

FS_INLINE double fs_potential_of(const fs_defects *table, const fs_potentials *potentials, int element) {
  for (int h = 0; h < table->held; h++)
    if (fs_held_elements(table)[h].element == element) return potentials->held[h].potential;
  return fs_given_potential(table, potentials, element);
}

/* It goes on from the present potential and slope. */
FS_INLINE void fs_restart_held_search(fs_held_search *held, double kT) {
  held->search = fs_search_between(-FS_INFINITY, FS_INFINITY);
  held->search.stride = 40 * kT;
  held->earlier_potential = FS_NAN;
  held->earlier_error = FS_NAN;
}

/* Each held element starts at its limit. */
FS_INLINE void fs_start_potentials(const fs_defects *table, uint32_t point, double kT,
                                   fs_potentials *potentials) {
  const int64_t *first_points = (const int64_t *)(table->block + table->first_points_at);
  potentials->point = point;
  if (table->lines) potentials->place = fs_find_line(first_points, table->lines, point);
  for (int h = 0; h < table->held; h++) {
    fs_held_search *held = &potentials->held[h];
    held->limit = fs_given_potential(table, potentials, fs_held_elements(table)[h].element);
    held->potential = held->limit;
    held->slope = 1;
    fs_restart_held_search(held, kT);
  }
}

/* Sets the formation energies at the present potentials. */
FS_INLINE void fs_set_energies(const fs_crystal *crystal, const fs_potentials *potentials) {
  const fs_defects *table = crystal->table;
  const fs_member *members = fs_members(table);
  for (int m = 0; m < table->members; m++)
    *fs_member_number(crystal, FS_MEMBER_ENERGY, m) = members[m].energy;
  for (int element = 0; element < table->elements; element++) {
    const double potential = fs_potential_of(table, potentials, element);
    for (int m = 0; m < table->members; m++)
      if (members[m].row >= 0)
        *fs_member_number(crystal, FS_MEMBER_ENERGY, m) -=
            fs_atoms_added(table, members[m].row, element) * potential;
  }
}

/* ln(atoms added / atoms removed), where the total that is asked for counts as removed. It is 0 at the root.
 */
FS_INLINE double fs_error_of_total(const fs_crystal *crystal, const fs_held_element *held) {
  const fs_member *members = fs_members(crystal->table);
  fs_charge atoms = fs_no_charge();
  fs_add_signed(&atoms, log(crystal->volume), -held->density);
  for (int m = 0; m < crystal->table->members; m++)
    if (members[m].row >= 0)
      fs_add_charge(&atoms, fs_atoms_added(crystal->table, members[m].row, held->element),
                    *fs_member_number(crystal, FS_MEMBER_LOG, m), 0);
  return (atoms.positive.scale - atoms.negative.scale) + log(atoms.positive.sum / atoms.negative.sum);
}

/* Returns false if the search has arrived, and leaves the potential as it is then. */
FS_INLINE bool fs_move_held_potential(fs_held_search *held, double error, const fs_stage *stage) {
  const double at = held->potential;
  /* What rounding the exponents leaves in a logarithm of a concentration. */
  const double rounding = 4 * DBL_EPSILON * (64 + (fabs(at) + fabs(stage->fermi_level)) / stage->kT);
  if (fabs(error) <= rounding) return false;

  const double slope = stage->kT * (error - held->earlier_error) / (at - held->earlier_potential);
  if (slope > 1e-30 && slope < FS_INFINITY) held->slope = slope;
  const bool is_flat = slope <= 1e-30;
  held->earlier_potential = at;
  held->earlier_error = error;
  fs_narrow_search(&held->search, at, error < 0);
  const double next =
      fs_safeguarded_open_step(&held->search, is_flat ? FS_NAN : at - stage->kT * error / held->slope);
  if (!fs_is_bracketed(&held->search, next) ||
      held->search.high - held->search.low < rounding * stage->kT / 8)
    return false;
  held->potential = next;
  return true;
}

/* For a neutral crystal. Moves the potential of the first held element that lacks its total, and returns
 * whether there is one. */
FS_INLINE bool fs_step_toward_totals(const fs_crystal *crystal, const fs_stage *stage,
                                     fs_potentials *potentials) {
  for (int h = 0; h < crystal->table->held; h++) {
    const double error = fs_error_of_total(crystal, &fs_held_elements(crystal->table)[h]);
    if (fs_move_held_potential(&potentials->held[h], error, stage)) return true;
    fs_restart_held_search(&potentials->held[h], stage->kT);
  }
  return false;
}

/* Whether a potential has gone so far that no total can be in reach. */
FS_INLINE bool fs_has_run_away(const fs_defects *table, const fs_potentials *potentials, double kT) {
  bool ran_away = false;
  for (int h = 0; h < table->held; h++)
    ran_away |= !(fabs(potentials->held[h].potential - potentials->held[h].limit) < 1e5 * (kT + 1));
  return ran_away;
}

FS_INLINE bool fs_is_over_limit(const fs_defects *table, const fs_potentials *potentials, double kT) {
  bool over = false;
  for (int h = 0; h < table->held; h++)
    over |= potentials->held[h].potential > potentials->held[h].limit + 1e-6 * kT;
  return over;
}

/* Leaves the crystal neutral, and before a quench with its held elements' totals. Returns its status. A
 * thread whose `status` is a refusal already only helps. */
FS_STEP int fs_find_equilibrium(fs_host *host, const fs_crystal *crystal, fs_potentials *potentials,
                                fs_stage *stage, int status) {
  bool busy = fs_is_solved(status);
  while (fs_team_first_with(&host->levels.spectrum.team, busy) >= 0) {
    if (busy && !crystal->quenched) fs_set_energies(crystal, potentials);
    const int found =
        fs_find_neutrality(host, crystal, stage, busy ? status : FERMISOLVE_STATUS_BAD_ELECTRONS);
    if (!busy) continue;
    status = found;
    busy = fs_is_solved(status) && !crystal->quenched && fs_step_toward_totals(crystal, stage, potentials);
    if (busy && fs_has_run_away(crystal->table, potentials, stage->kT)) {
      status = FERMISOLVE_STATUS_BAD_CONCENTRATION;
      busy = false;
    }
  }
  return status;
}

#endif
