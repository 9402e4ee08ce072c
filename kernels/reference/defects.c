/* The reference's defects, from the caller's own table. Amounts are logarithms in long double, and each knows
 * how far rounding the inputs would move it. */
#include "numerics/publish.h"
#include "reference/count.h"
#include "tetrahedra/mesh.h"

#define NOTHING (-(fs_real)INFINITY)

typedef struct {
  int group; /* the first row of those that share its total, or -1 for a dilute one. Rows past the table's are
                empty sites */
  int charge, base, defect, site;
  bool fixed, frozen;
  fs_real energy, size, factor; /* `size` is the magnitude of the energy's terms */
  fs_real cells, density;       /* of the group's total, at its first row, where that is exact */
  fs_real total, amount;        /* logarithms: the group's, and its own */
  fs_real mean;                 /* the group's charge */
} state;

typedef struct {
  const fs_system *system;
  const fs_method *method;
  const fermisolve_defects *given;
  fs_results neutral;
  fs_real filled; /* a metal's level at the edge */
  fs_real electrons, vbm, volume, excess;
  int count;
} crystal;

typedef struct stage {
  state *states;
  const struct stage *anneal;
  fs_real kT, widening, fermi_level, doubt;
  fs_real carriers[2], slopes[2];
} stage;

/* Logarithms of the two signs' sums, of the error that rounding could cause, and of the slope in mu / kT. */
typedef struct {
  fs_real positive, negative, noise, slope;
} balance;

static fs_real log_sum(fs_real a, fs_real b) {
  return a < b ? b + log1pl(expl(a - b)) : b == NOTHING ? a : a + log1pl(expl(b - a));
}

static void add_term(balance *sum, fs_real factor, fs_real amount, fs_real wobble) {
  fs_real *side = factor > 0 ? &sum->positive : &sum->negative;
  if (factor == 0 || amount == NOTHING) return;
  *side = log_sum(*side, amount + logl(fabsl(factor)));
  sum->noise = log_sum(sum->noise, amount + logl(fabsl(factor) * wobble));
}

static fs_real value_at(fermisolve_axis axis, int64_t point) {
  return axis.values ? axis.values[point / axis.repeat % axis.count] : 0;
}

/* Side 0 is the electrons. Far from a mesh's band edge they follow Boltzmann's law to rounding. */
static void count_carriers(const crystal *c, stage *s, int side) {
  const fs_real sign = side ? -1 : 1, edge = c->neutral.of[side ? FS_RESULT_VBM : FS_RESULT_CBM];
  const fs_real eta = (sign * (s->fermi_level - (edge - c->vbm)) - s->widening) / s->kT,
                lift = fmaxl(0, -45 - eta);
  fs_real sum = 0, slope = 0;
  if (c->method->mesh && isfinite(edge)) {
    fs_method method = *c->method;
    fs_results at;
    method.mu_given = method.properties = true;
    fs_reference_tetrahedra(
        c->system,
        &(fs_point){(double)c->electrons, 0, (double)s->kT, (double)(edge + sign * (eta + lift) * s->kT)},
        &method, &at, &(fs_allowance){{0}});
    sum = at.of[side ? FS_RESULT_P : FS_RESULT_N];
    slope = fminl(sum, at.of[FS_RESULT_DN_DMU] * s->kT);
  }
  for (int64_t i = 0; !c->method->mesh && isfinite(edge) && i < c->system->length; i++) {
    const fs_real distance = sign * (fs_level_at(c->system, i) - edge), x = distance / s->kT - (eta + lift);
    const fs_real weight = fs_weight_at(c->system, i) * (distance > 0 || isnan(c->filled) ? 1
                                                         : side                           ? c->filled
                                                                                          : 1 - c->filled);
    if (weight == 0 || distance < 0 || x > 1600) continue;
    const fs_real f = 1 / (1 + expl(x));
    sum += weight * f, slope += weight * f * (1 - f);
  }
  s->carriers[side] = sum > 0 ? logl(sum) - lift : NOTHING;
  s->slopes[side] = sum > 0 ? slope / sum : 0;
}

static void fill_states(const crystal *c, const stage *s) {
  state *all = s->states;
  for (state *r = all; r < all + c->count; r++)
    r->amount = r->factor - (r->energy + r->charge * s->fermi_level) / s->kT, r->base = 0, r->mean = 0;
  for (int first = 0; first < c->count; first++) {
    fs_real top = NOTHING, sum = 0, mean = 0;
    int base = 0;
    if (all[first].group != first) continue;
    for (const state *r = all + first; r < all + c->count; r++)
      if (r->group == first && r->amount > top) top = r->amount, base = r->charge;
    for (const state *r = all + first; r < all + c->count; r++)
      if (r->group == first) sum += expl(r->amount - top), mean += (r->charge - base) * expl(r->amount - top);
    for (state *r = all + first; r < all + c->count; r++)
      if (r->group == first)
        r->amount = (r->amount - top) - logl(sum) + all[first].total, r->base = base,
        r->mean = base + mean / sum;
  }
}

/* How much of itself rounding would change a row's amount by. */
static fs_real wobble_of(const stage *s, const state *r) {
  fs_real size = r->size + 16 * fabsl(s->fermi_level);
  for (const state *other = s->states + r->group; r->group >= 0 && other < r; other++)
    size = fmaxl(size, other->size);
  return DBL_EPSILON * (64 + 4 * size / s->kT) + 32 * s->doubt / s->kT;
}

static fs_real carrier_wobble(const crystal *c, const stage *s, int side) {
  const fs_real size =
      fabsl(c->vbm) + fabsl(s->fermi_level) + fabs(c->neutral.of[side ? FS_RESULT_VBM : FS_RESULT_CBM]);
  return (c->method->mesh ? 1e-8L : 64 * DBL_EPSILON) +
         s->slopes[side] * (4 * DBL_EPSILON * size + s->doubt) / s->kT;
}

/* The excess and the sum of base * total over the groups, less `anneals` times the anneal's charge, which is
 * 0. */
static balance constant_charge(const crystal *c, const stage *s, int anneals) {
  const stage *first = s->anneal ? s->anneal : s;
  balance sum = {NOTHING, NOTHING, NOTHING, NOTHING};
  fs_total cells = {0, 0}, density = {0, 0};
  for (int g = 0; g < c->count; g++) {
    const state *r = &first->states[g];
    int fullest = g;
    for (int other = r->group; other >= 0 && other < c->count; other++)
      if (first->states[other].group == r->group &&
          (other == r->group || first->states[other].amount > first->states[fullest].amount))
        fullest = other;
    const int whole = r->group < 0 ? 0 : s->states[fullest].base - anneals * s->states[fullest].charge;
    add_term(&sum, s->states[g].base - anneals * r->charge - whole, r->amount, wobble_of(first, r));
    if (r->group == g) fs_total_add(&cells, whole * r->cells), fs_total_add(&density, whole * r->density);
  }
  fs_total_add(c->given->excess_is_density ? &density : &cells, (1 - anneals) * c->excess);
  const fs_real per_cell = cells.sum + cells.lost, spread = c->volume * (density.sum + density.lost);
  add_term(&sum, per_cell + spread, 0,
           4 * DBL_EPSILON * (fabsl(per_cell) + fabsl(spread)) / fabsl(per_cell + spread));
  for (int side = 0; side < 2; side++)
    add_term(&sum, side ? -anneals : anneals, first->carriers[side], carrier_wobble(c, first, side));
  return sum;
}

static balance weigh(const crystal *c, stage *s) {
  fill_states(c, s);
  balance sum = constant_charge(c, s, 0), other = s->anneal ? constant_charge(c, s, 1) : sum;
  if (other.noise < sum.noise) sum = other;
  const fs_real larger = fmaxl(sum.positive, sum.negative),
                net = larger == NOTHING ? 0 : expl(sum.positive - larger) - expl(sum.negative - larger);
  sum.positive = net > 0 ? larger + logl(net) : NOTHING;
  sum.negative = net < 0 ? larger + logl(-net) : NOTHING;
  for (const state *r = s->states; r < s->states + c->count; r++) {
    add_term(&sum, r->charge - r->base, r->amount,
             wobble_of(s, r) + (s->anneal ? wobble_of(s->anneal, s->anneal->states + (r - s->states)) : 0));
    if (r->charge != r->base)
      sum.slope = log_sum(sum.slope, r->amount + 2 * logl(fabsl(r->charge - r->mean)));
  }
  for (int side = 0; side < 2; side++) {
    count_carriers(c, s, side);
    add_term(&sum, side ? 1 : -1, s->carriers[side], carrier_wobble(c, s, side));
    sum.slope = log_sum(sum.slope, s->carriers[side] + logl(s->slopes[side]));
  }
  return sum;
}

/* Widens a bracket, and closes it by false position with every fourth step a halving. Returns whether there
 * is a root. */
static bool settle(const crystal *c, stage *s) {
  fs_real ends[2] = {NOTHING, INFINITY}, errors[2] = {NOTHING, INFINITY}, stride = 1;
  for (int round = 0, last = -1;; round++) {
    const balance sum = weigh(c, s);
    const fs_real error = sum.negative - sum.positive,
                  reach = s->kT * expl(fmaxl(sum.positive, sum.negative) - sum.slope);
    const int end = !(error < 0);
    if (end == last) errors[!end] /= 2;
    ends[end] = s->fermi_level, errors[end] = error, last = end;
    const fs_real width = ends[1] - ends[0],
                  precision = (c->method->mesh ? 1e-13L : 1e-18L) * (fabsl(s->fermi_level) + s->kT);
    if (width <= precision || fabsl(error) * reach <= precision || round > 600)
      return s->doubt = s->kT * expl(sum.noise - sum.slope) + precision, true;
    const fs_real share =
        round % 4 == 3 || !isfinite(errors[1] - errors[0]) ? 0.5L : -errors[0] / (errors[1] - errors[0]);
    s->fermi_level = isfinite(width) ? ends[0] + share * width : s->fermi_level + (end ? -stride : stride);
    if (!isfinite(width) && (stride *= 4) > 1e16L * (1 + s->kT)) return false;
  }
}

static double fixed_state(const fermisolve_defects *given, const state *all, int row) {
  for (int other = 0; given->fixed_states && other < given->rows; other++)
    if (all[other].defect == all[row].defect && all[other].charge == all[row].charge &&
        !isnan(given->fixed_states[other]))
      return given->fixed_states[other];
  return FS_NAN;
}

static void read_table(const crystal *c, int64_t point, state *all) {
  const fermisolve_defects *given = c->given;
  for (int i = 0; i < given->rows; i++) {
    state *r = &all[i];
    *r = (state){-1,
                 (int)given->charge[i],
                 0,
                 (int)given->defect[i],
                 (int)(given->site ? given->site : given->defect)[i],
                 .energy = given->energy[i],
                 .size = fabs(given->energy[i])};
    r->factor =
        logl((given->degeneracy ? given->degeneracy[i] : 1) * (given->dilute ? (fs_real)given->sites[i] : 1));
    for (int64_t e = 0; e < given->elements; e++) {
      const fs_real term = given->atoms[i * given->elements + e] * value_at(given->potentials[e], point);
      r->energy -= term, r->size += fabsl(term);
    }
    if (!given->dilute)
      all[given->rows + r->site] = (state){-1, .defect = -1, .site = r->site, .cells = given->sites[i]};
  }
}

/* Puts each row in its group. Returns false if fixed values use up a site. */
static bool hold_rows(const crystal *c, state *all) {
  const fermisolve_defects *given = c->given;
  bool room = c->volume > 0 && isfinite(c->volume);
  for (int i = 0; i < c->count; i++) {
    state *r = &all[i];
    const double own = i < given->rows ? fixed_state(given, all, i) : FS_NAN,
                 total = i < given->rows && given->fixed_totals ? given->fixed_totals[r->defect] : FS_NAN;
    r->fixed = !isnan(own) || !isnan(total);
    r->frozen = !isnan(own); /* for now: whether its state is fixed */
    r->density = r->frozen ? own : r->fixed ? total : 0;
    if (!r->fixed && (given->dilute || (i >= given->rows && r->cells == 0))) continue;
    const state *first = all;
    while (first->fixed != r->fixed || first->frozen != r->frozen || first->site != r->site ||
           (r->fixed && first->defect != r->defect) || (r->frozen && first->charge != r->charge))
      first++;
    r->group = (int)(first - all);
    if (i >= given->rows) all[r->group].cells = r->cells;
  }
  for (int i = 0; i < given->rows; i++)
    for (int other = 0; all[i].group == i && all[i].fixed && !all[i].frozen && other < given->rows; other++)
      if (all[other].group == other && all[other].frozen && all[other].defect == all[i].defect)
        all[i].density -= all[other].density;
  for (int i = 0; i < given->rows; i++)
    if (all[i].fixed && !all[i].frozen &&
        all[i].density <= 2 * DBL_EPSILON * given->fixed_totals[all[i].defect])
      all[i].density = 0;
  for (int i = 0; i < c->count; i++) {
    fs_real fixed = 0;
    for (int other = 0; other < given->rows; other++)
      if (all[other].group == other && all[other].fixed && all[other].site == all[i].site)
        fixed += all[other].density;
    if (i < given->rows) room &= fixed * c->volume < given->sites[i];
    if (all[i].group == i && !all[i].fixed) all[i].density = -fixed;
    all[i].total = logl(all[i].cells + c->volume * all[i].density);
  }
  return room;
}

static void quench(const crystal *c, const state *annealed, state *all) {
  for (int i = 0; i < c->count; i++) {
    state *r = memcpy(&all[i], &annealed[i], sizeof *r);
    int first = 0;
    r->frozen = i < c->given->rows && !(c->given->mobile && c->given->mobile[r->defect]);
    r->total = NOTHING;
    if (!r->frozen && r->group < 0) continue;
    while (annealed[first].group != annealed[i].group || all[first].frozen != r->frozen ||
           (r->frozen && (c->given->freeze_states ? first != i : all[first].defect != r->defect)))
      first++;
    r->group = first;
    all[first].total = log_sum(all[first].total, annealed[i].amount);
  }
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
  fs_real below = 0, at = 0;
  method.properties = true;
  FS_TRY(fs_reference_solve(c->system, &(fs_point){(double)c->electrons}, &method, &c->neutral, NULL));
  const double edge = c->neutral.of[FS_RESULT_VBM];
  for (int64_t i = 0; !method.mesh && i < c->system->length; i++)
    if (fs_level_at(c->system, i) <= edge)
      *(fs_level_at(c->system, i) < edge ? &below : &at) += fs_weight_at(c->system, i);
  c->filled = edge == c->neutral.of[FS_RESULT_CBM] ? (c->electrons - below) / at : NAN;
  return 0;
}

static int solve_stages(const crystal *c, int64_t point, stage *anneal, stage *last) {
  const bool annealed = c->given->anneal_kT_axis.values;
  stage *first = annealed ? anneal : last;
  if (fs_status_of(&c->neutral) >= FERMISOLVE_STATUS_BAD_ELECTRONS) return fs_status_of(&c->neutral);
  if (!(first->kT > 0 && last->kT > 0 && isfinite(first->kT + last->kT)))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (c->method->mesh && !fs_is_warm_at_edges((double)fminl(first->kT, last->kT), &c->neutral))
    return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (!isfinite(c->vbm + c->excess)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  read_table(c, point, first->states);
  if (!hold_rows(c, first->states)) return FERMISOLVE_STATUS_BAD_CONCENTRATION;
  if (!settle(c, first)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (annealed) quench(c, (last->anneal = anneal)->states, last->states);
  if (annealed && !settle(c, last)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  return is_crowded(c, first->states) || is_crowded(c, last->states) ? FERMISOLVE_STATUS_CROWDED
                                                                     : FERMISOLVE_STATUS_OK;
}

/* Stores the answers, or what they may be off by. */
static void store(const fs_batch *batch, const crystal *c, const stage *s, int status, bool allowance,
                  const fs_outputs *outputs, int64_t row) {
  const stage *first = s->anneal ? s->anneal : s;
  const bool solved = status < FERMISOLVE_STATUS_BAD_ELECTRONS;
  const fs_real scale = fmaxl(1, fmaxl(fabsl(c->vbm), fabsl(c->vbm + s->fermi_level))),
                slack = c->method->mesh ? 1e-9L : 1e-12L * scale;
  const fs_real share = allowance ? 10 * slack / fminl(s->kT, first->kT) +
                                        32 * (s->doubt / s->kT + first->doubt / first->kT)
                                  : 1,
                least = allowance ? 1e-280L : 0;
  fs_results results = fs_blank_results(status);
  double *of = results.of;
  if (solved) {
    of[FS_RESULT_MU] = (double)(allowance ? slack + s->doubt : c->vbm + s->fermi_level);
    of[FS_RESULT_FERMI_LEVEL] = (double)(allowance ? slack + s->doubt : s->fermi_level);
    if (s->anneal)
      of[FS_RESULT_ANNEAL_FERMI_LEVEL] = (double)(allowance ? slack + first->doubt : first->fermi_level);
    for (int side = 0; side < 2; side++)
      of[FS_RESULT_N + side] = (double)(share * expl(s->carriers[side]) + least);
    for (int k = FS_RESULT_VBM; !allowance && k <= FS_RESULT_CBM; k++) of[k] = c->neutral.of[k];
    of[FS_RESULT_MISSED_GAP] = c->neutral.of[FS_RESULT_MISSED_GAP];
    of[FS_RESULT_EDGE_SHIFT] = c->neutral.of[FS_RESULT_EDGE_SHIFT];
  }
  if (allowance) of[FS_RESULT_STATUS] = of[FS_RESULT_MISSED_GAP] = of[FS_RESULT_PASSES] = FS_NAN;
  if (allowance) {
    fs_store_results(outputs, row, &results);
  } else {
    const int64_t item = batch->first_item + row;
    const fs_point point = fs_batch_point(batch, item / batch->points, (uint32_t)(item % batch->points));
    fs_publish(batch, outputs, row, item / batch->points, &point, results);
  }
  for (int list = 0; list < FS_OBSERVED; list++)
    for (int entry = 0;
         outputs->shaped[list].data && entry < (list == FS_TOTALS ? c->given->defects : c->given->rows);
         entry++) {
      fs_real sum = 0;
      for (int i = 0; solved && i < c->given->rows; i++)
        sum += (list == FS_TOTALS ? s->states[i].defect : i) == entry ? expl(s->states[i].amount) : 0;
      *fs_shaped_entry(&outputs->shaped[list], row, entry) =
          solved ? (double)(share * sum / c->volume + least) : FS_NAN;
    }
}

int fs_reference_defects(const fs_batch *batch, int64_t row, const fs_outputs *allowed) {
  fermisolve_defects table = *batch->defects.given;
  table.excess_is_density = batch->defects.excess_is_density;
  const fermisolve_defects *given = &table;
  const int64_t index = (batch->first_item + row) / batch->points;
  const int64_t point = (batch->first_item + row) % batch->points;
  const fs_point at = fs_batch_point(batch, index, (uint32_t)point);
  const fs_system system = fs_batch_system(batch, index);
  crystal c = {.system = &system,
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
  for (int i = 0; i < 2 * c.count; i++) states[i] = (state){.group = -1, .site = -1, .factor = NOTHING};
  stage anneal = {states, NULL, value_at(given->anneal_kT_axis, point),
                  value_at(given->anneal_gap_change_axis, point) / 2},
        last = {states + c.count, NULL, at.kT};
  const int status = solve_stages(&c, point, &anneal, &last);
  store(batch, &c, &last, status, false, &batch->outputs, row);
  if (allowed) store(batch, &c, &last, status, true, allowed, row);
  free(states);
  return 0;
}
