/* The reference's states of a table of defects, and their groups. */
#include "reference/crystal.h"

static double fixed_state(const fermisolve_defects *given, const state *all, int row) {
  for (int other = 0; given->fixed_states && other < given->rows; other++)
    if (all[other].defect == all[row].defect && all[other].charge == all[row].charge &&
        !isnan(given->fixed_states[other]))
      return given->fixed_states[other];
  return FS_NAN;
}

static void read_table(const crystal *c, state *all) {
  const fermisolve_defects *given = c->given;
  for (int i = 0; i < given->rows; i++) {
    state *r = &all[i];
    *r = (state){.group = DILUTE,
                 .charge = (int)given->charge[i],
                 .defect = (int)given->defect[i],
                 .site = (int)(given->site ? given->site[i] : given->defect[i]),
                 .energy = given->energy[i],
                 .size = fabs(given->energy[i])};
    r->factor =
        logl((given->degeneracy ? given->degeneracy[i] : 1) * (given->dilute ? (fs_real)given->sites[i] : 1));
    for (int64_t e = 0; e < given->elements; e++) {
      const fs_real term = given->atoms[i * given->elements + e] * c->potentials->given[e];
      r->energy -= term;
      r->size += fabsl(term);
    }
    if (!given->dilute)
      all[given->rows + r->site] =
          (state){.group = DILUTE, .defect = -1, .site = r->site, .cells = given->sites[i]};
  }
}

static bool belong_together(const state *a, const state *b) {
  if (a->fixed != b->fixed || a->fixed_alone != b->fixed_alone || a->site != b->site) return false;
  if (a->fixed && a->defect != b->defect) return false;
  return !a->fixed_alone || a->charge == b->charge;
}

static void form_groups(const crystal *c, state *all) {
  const fermisolve_defects *given = c->given;
  for (int i = 0; i < c->count; i++) {
    state *r = &all[i];
    const bool is_site = i >= given->rows;
    const double own = is_site ? FS_NAN : fixed_state(given, all, i);
    const double total = is_site || !given->fixed_totals ? FS_NAN : given->fixed_totals[r->defect];
    r->fixed_alone = !isnan(own);
    r->fixed = r->fixed_alone || !isnan(total);
    if (r->fixed) r->density = r->fixed_alone ? own : total;
    if (!r->fixed && (given->dilute || (is_site && r->cells == 0))) continue;
    r->group = 0;
    while (!belong_together(&all[r->group], r)) r->group++;
    if (is_site) all[r->group].cells = r->cells;
  }
}

/* A defect's fixed total includes its fixed states. What rounding leaves of it counts as nothing. */
static void take_fixed_states_from_totals(const fermisolve_defects *given, state *all) {
  for (int i = 0; i < given->rows; i++) {
    state *r = &all[i];
    if (!r->fixed || r->fixed_alone) continue;
    for (int other = 0; r->group == i && other < given->rows; other++)
      if (all[other].group == other && all[other].fixed_alone && all[other].defect == r->defect)
        r->density -= all[other].density;
    if (r->density <= 2 * DBL_EPSILON * given->fixed_totals[r->defect]) r->density = 0;
  }
}

/* Sets each group's total. Returns false if fixed values use up a site. */
static bool set_totals(const crystal *c, state *all) {
  bool has_room = c->volume > 0 && isfinite(c->volume);
  for (int i = 0; i < c->count; i++) {
    fs_real fixed_on_site = 0;
    for (int other = 0; other < c->given->rows; other++)
      if (all[other].group == other && all[other].fixed && all[other].site == all[i].site)
        fixed_on_site += all[other].density;
    if (i < c->given->rows && !(fixed_on_site * c->volume < c->given->sites[i])) has_room = false;
    if (all[i].group == i && !all[i].fixed) all[i].density = -fixed_on_site;
    all[i].total = logl(all[i].cells + c->volume * all[i].density);
  }
  return has_room;
}

bool fs_reference_set_states(const crystal *c, state *all) {
  read_table(c, all);
  form_groups(c, all);
  take_fixed_states_from_totals(c->given, all);
  return set_totals(c, all);
}

/* Whether states a and b, which have been told whether they are frozen, share a total after the quench. */
static bool stay_together(const crystal *c, const state *annealed, const state *all, int a, int b) {
  if (annealed[a].group != annealed[b].group || all[a].frozen != all[b].frozen) return false;
  if (!all[a].frozen) return true;
  return c->given->freeze_states ? a == b : all[a].defect == all[b].defect;
}

void fs_reference_quench(const crystal *c, const state *annealed, state *all) {
  for (int i = 0; i < c->count; i++) {
    state *r = &all[i];
    *r = annealed[i];
    r->frozen = i < c->given->rows && !(c->given->mobile && c->given->mobile[r->defect]);
    r->total = NOTHING;
    if (!r->frozen && r->group == DILUTE) continue;
    int first = 0;
    while (!stay_together(c, annealed, all, first, i)) first++;
    r->group = first;
    all[first].total = log_sum(all[first].total, annealed[i].amount);
  }
}
