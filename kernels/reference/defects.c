/* The reference's solve of one point with defects: its stages, its results and their allowances. */
#include "numerics/publish.h"
#include "reference/crystal.h"
#include "tetrahedra/mesh.h"

static fs_real value_at(fermisolve_axis axis, int64_t point) {
  return axis.values ? axis.values[point / axis.repeat % axis.count] : 0;
}

static potentials potentials_at(const fs_defects *table, int64_t point) {
  const fermisolve_growth *growth = table->growth;
  potentials found = {.totals = table->held ? growth->totals : NULL};
  for (int e = 0; e < table->elements; e++) found.given[e] = value_at(table->given->potentials[e], point);
  if (growth && growth->lines) {
    const int64_t own = point % growth->first_points[growth->lines];
    int64_t line = 0;
    while (growth->first_points[line + 1] <= own) line++;
    const fs_real steps = fmaxl(1, growth->first_points[line + 1] - growth->first_points[line] - 1);
    const fs_real fraction = (own - growth->first_points[line]) / steps;
    for (int e = 0; e < table->elements; e++)
      found.given[e] += (1 - fraction) * growth->starts[line * table->elements + e] +
                        fraction * growth->ends[line * table->elements + e];
  }
  memcpy(found.present, found.given, sizeof found.given);
  return found;
}

static bool is_crowded(const crystal *c, const state *all) {
  for (int i = 0; c->given->dilute && i < c->count; i++) {
    fs_real sum = 0;
    for (const state *r = all; r < all + c->count; r++) sum += r->site == all[i].site ? expl(r->amount) : 0;
    if (sum > c->given->sites[i]) return true;
  }
  return false;
}

static int meet_host(crystal *c) {
  fs_method method = *c->method;
  fs_real below = 0;
  fs_real at = 0;
  method.properties = true;
  FS_TRY(fs_reference_solve(c->system, &(fs_point){.electrons = (double)c->electrons}, &method, &c->neutral,
                            NULL));
  const double edge = c->neutral.of[FS_RESULT_VBM];
  for (int64_t i = 0; !method.mesh && i < c->system->length; i++) {
    if (fs_level_at(c->system, i) < edge) below += fs_weight_at(c->system, i);
    if (fs_level_at(c->system, i) == edge) at += fs_weight_at(c->system, i);
  }
  c->filled = edge == c->neutral.of[FS_RESULT_CBM] ? (c->electrons - below) / at : NAN;
  return 0;
}

static int solve_stages(const crystal *c, stage *anneal, stage *last) {
  const bool annealed = c->given->anneal_kT_axis.values;
  stage *first = annealed ? anneal : last;
  if (fs_status_of(&c->neutral) >= FERMISOLVE_STATUS_BAD_ELECTRONS) return fs_status_of(&c->neutral);
  if (!(first->kT > 0 && last->kT > 0 && isfinite(first->kT + last->kT)))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (c->method->mesh && !fs_is_warm_at_edges((double)fminl(first->kT, last->kT), &c->neutral))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (!isfinite(c->vbm + c->excess)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (!fs_reference_set_states(c, first->states)) return FERMISOLVE_STATUS_BAD_CONCENTRATION;
  FS_TRY(fs_reference_settle(c, first));
  if (annealed) {
    last->anneal = anneal;
    fs_reference_quench(c, anneal->states, last->states);
    FS_TRY(fs_reference_settle(c, last));
  }
  return is_crowded(c, first->states) || is_crowded(c, last->states) ? FERMISOLVE_STATUS_CROWDED
                                                                     : FERMISOLVE_STATUS_OK;
}

/* Sets the densities' columns to `factor` times each density, plus `least`. */
static void store_densities(const crystal *c, const stage *s, fs_real factor, fs_real least,
                            const fs_outputs *outputs, int64_t row) {
  const fs_shaped_output *totals = &outputs->shaped[FS_TOTALS];
  const fs_shaped_output *states = &outputs->shaped[FS_STATES];
  for (int defect = 0; totals->data && defect < c->given->defects; defect++) {
    fs_real sum = 0;
    for (int i = 0; i < c->given->rows; i++)
      if (s->states[i].defect == defect) sum += expl(s->states[i].amount);
    *fs_shaped_entry(totals, row, defect) = (double)(factor * sum / c->volume + least);
  }
  for (int i = 0; states->data && i < c->given->rows; i++)
    *fs_shaped_entry(states, row, i) = (double)(factor * expl(s->states[i].amount) / c->volume + least);
}

/* Also warns of a held element over its limit. */
static void store_potentials(const crystal *c, const stage *first, int status, const fs_outputs *outputs,
                             int64_t row) {
  const fs_shaped_output *column = &outputs->shaped[FS_ELEMENT_POTENTIALS];
  for (int e = 0; e < c->given->elements; e++) {
    const fs_real potential = fs_is_solved(status) ? c->potentials->present[e] : NAN;
    if (column->data) *fs_shaped_entry(column, row, e) = (double)potential;
    if (potential > c->potentials->given[e] + 1e-6L * first->kT)
      fs_add_warning(outputs, row, FERMISOLVE_WARNING_OVER_SOLUBILITY);
  }
}

static fs_results results_of(const crystal *c, const stage *s, int status) {
  fs_results results = fs_blank_results(status);
  if (!fs_is_solved(status)) return results;
  double *of = results.of;
  of[FS_RESULT_MU] = (double)(c->vbm + s->fermi_level);
  of[FS_RESULT_FERMI_LEVEL] = (double)s->fermi_level;
  if (s->anneal) of[FS_RESULT_ANNEAL_FERMI_LEVEL] = (double)s->anneal->fermi_level;
  of[FS_RESULT_N] = (double)expl(s->carriers[ELECTRONS]);
  of[FS_RESULT_P] = (double)expl(s->carriers[HOLES]);
  of[FS_RESULT_VBM] = c->neutral.of[FS_RESULT_VBM];
  of[FS_RESULT_CBM] = c->neutral.of[FS_RESULT_CBM];
  of[FS_RESULT_MISSED_GAP] = c->neutral.of[FS_RESULT_MISSED_GAP];
  of[FS_RESULT_EDGE_SHIFT] = c->neutral.of[FS_RESULT_EDGE_SHIFT];
  return results;
}

/* They are those of docs/defects.md, and what rounding the inputs would change. */
static void store_allowances(const crystal *c, const stage *s, int status, const fs_outputs *allowed,
                             int64_t row) {
  const stage *first = s->anneal ? s->anneal : s;
  const fs_real scale = fmaxl(1, fmaxl(fabsl(c->vbm), fabsl(c->vbm + s->fermi_level)));
  const fs_real slack = c->method->mesh ? 1e-9L : 1e-12L * scale;
  fs_real relative = NAN;
  fs_allowance allowance = fs_blank_allowance();
  if (fs_is_solved(status)) {
    relative =
        10 * slack / fminl(s->kT, first->kT) + 32 * (s->uncertainty / s->kT + first->uncertainty / first->kT);
    allowance.of[FS_RESULT_MU] = (double)(slack + s->uncertainty);
    allowance.of[FS_RESULT_FERMI_LEVEL] = (double)(slack + s->uncertainty);
    if (s->anneal) allowance.of[FS_RESULT_ANNEAL_FERMI_LEVEL] = (double)(slack + first->uncertainty);
    allowance.of[FS_RESULT_N] = (double)(relative * expl(s->carriers[ELECTRONS]) + 1e-280L);
    allowance.of[FS_RESULT_P] = (double)(relative * expl(s->carriers[HOLES]) + 1e-280L);
  }
  fs_store_results(allowed, row, &allowance);
  store_densities(c, s, relative, 1e-280L, allowed, row);
  const fs_shaped_output *of_potentials = &allowed->shaped[FS_ELEMENT_POTENTIALS];
  for (int e = 0; of_potentials->data && e < c->given->elements; e++)
    *fs_shaped_entry(of_potentials, row, e) =
        (double)(relative * first->kT + 1e-12L * fabsl(c->potentials->present[e]));
}

int fs_reference_defects(const fs_batch *batch, int64_t row, const fs_outputs *allowed) {
  fermisolve_defects table = *batch->defects.given;
  table.excess_is_density = batch->defects.excess_is_density;
  const fermisolve_defects *given = &table;
  const int64_t index = (batch->first_item + row) / batch->points;
  const int64_t point = (batch->first_item + row) % batch->points;
  const fs_point at = fs_batch_point(batch, index, (uint32_t)point);
  const fs_system system = fs_batch_system(batch, index);
  potentials chemical = potentials_at(&batch->defects, point);
  crystal c = {.system = &system,
               .potentials = &chemical,
               .method = &batch->method,
               .given = given,
               .electrons = at.electrons,
               .volume = fs_value_at(&batch->inputs[FS_VOLUME], index),
               .excess = at.excess,
               .count = (int)given->rows * (given->dilute ? 1 : 2)};
  FS_TRY(meet_host(&c));
  c.vbm = given->vbm_given ? fs_value_at(&batch->inputs[FS_VBM], index) : c.neutral.of[FS_RESULT_VBM];
  state *states = fs_allocate((int64_t)2 * c.count, sizeof *states);
  if (!states) return fs_out_of_memory("the reference's defects");
  for (int i = 0; i < 2 * c.count; i++) states[i] = (state){.group = DILUTE, .site = -1, .factor = NOTHING};
  stage anneal = {.states = states,
                  .kT = value_at(given->anneal_kT_axis, point),
                  .widening = value_at(given->anneal_gap_change_axis, point) / 2};
  stage last = {.states = states + c.count, .kT = at.kT};
  const int status = solve_stages(&c, &anneal, &last);
  fs_publish(batch, &batch->outputs, row, index, &at, results_of(&c, &last, status));
  store_densities(&c, &last, fs_is_solved(status) ? 1 : NAN, 0, &batch->outputs, row);
  store_potentials(&c, last.anneal ? &anneal : &last, status, &batch->outputs, row);
  if (allowed) store_allowances(&c, &last, status, allowed, row);
  free(states);
  return 0;
}
