/* The reference's defects, from the caller's own table. Amounts are logarithms in long double, and each knows
 * how far rounding the inputs would move it.
 *
 * A *state* is a row of the table, or an empty site. A *group* is some states whose total is set: by the
 * number of their sites, by a fixed value or by an anneal. A *stage* is the anneal, or the temperature of the
 * results. */
#include "numerics/publish.h"
#include "reference/count.h"
#include "tetrahedra/mesh.h"

#define NOTHING (-(fs_real)INFINITY)

enum { DILUTE = -1 };
enum { ELECTRONS, HOLES };

typedef struct {
  int group; /* the number of its first state, or DILUTE */
  int charge, defect, site;
  int base;               /* the charge of its group's fullest state, from which the others' count */
  bool fixed;             /* the user has set its defect's total, or its own amount */
  bool fixed_alone;       /* the latter */
  bool frozen;            /* a quench keeps it */
  fs_real energy, size;   /* of formation, and the magnitude of that sum's terms */
  fs_real factor;         /* the logarithm of its degeneracy, and if it is dilute of its sites too */
  fs_real cells, density; /* at a group's first state: its total is cells + volume * density */
  fs_real total, amount;  /* logarithms: the group's, and its own */
  fs_real mean;           /* the group's charge */
} state;

/* The chemical potentials of one point. */
typedef struct {
  fs_real given[FERMISOLVE_MAX_ELEMENTS];   /* a held element's limit */
  fs_real present[FERMISOLVE_MAX_ELEMENTS]; /* which the states' energies are for */

  const double *totals; /* or NULL if no element is held */
} potentials;

typedef struct {
  const fs_system *system;
  const fs_method *method;
  const fermisolve_defects *given;
  potentials *potentials;
  fs_results neutral;
  fs_real filled; /* a metal's level at the edge */
  fs_real electrons, vbm, volume, excess;
  int count;
} crystal;

typedef struct stage {
  state *states;
  const struct stage *anneal;
  fs_real kT;
  fs_real widening;                 /* of the gap, on each side */
  fs_real fermi_level, uncertainty; /* above the vbm, and how far rounding the inputs would move it */
  fs_real carriers[2], slopes[2];   /* the logarithms of electrons and holes, and their slopes in mu / kT */
} stage;

/* Logarithms of the two signs' sums, of the error that rounding could cause, and of the slope in mu / kT. */
typedef struct {
  fs_real positive, negative, noise, slope;
} balance;

static fs_real log_sum(fs_real a, fs_real b) {
  if (a < b) return b + log1pl(expl(a - b));
  return b == NOTHING ? a : a + log1pl(expl(b - a));
}

static void add_term(balance *sum, fs_real factor, fs_real amount, fs_real rounding_error) {
  fs_real *side = factor > 0 ? &sum->positive : &sum->negative;
  if (factor == 0 || amount == NOTHING) return;
  *side = log_sum(*side, amount + logl(fabsl(factor)));
  sum->noise = log_sum(sum->noise, amount + logl(fabsl(factor) * rounding_error));
}

static fs_real value_at(fermisolve_axis axis, int64_t point) {
  return axis.values ? axis.values[point / axis.repeat % axis.count] : 0;
}

static fs_real edge_of(const crystal *c, int side) {
  return c->neutral.of[side == HOLES ? FS_RESULT_VBM : FS_RESULT_CBM];
}

/* The carriers of one side, and their derivative in eta, which is mu's depth in the band in kT. */
typedef struct {
  fs_real count, slope;
} carrier_sums;

static carrier_sums carriers_on_mesh(const crystal *c, fs_real kT, int side, fs_real eta) {
  fs_method method = *c->method;
  method.mu_given = true;
  method.properties = true;
  const fs_real mu = edge_of(c, side) + (side == HOLES ? -eta : eta) * kT;
  const fs_point point = {.electrons = (double)c->electrons, .kT = (double)kT, .mu = (double)mu};
  fs_results at;
  fs_allowance unused;
  fs_reference_tetrahedra(c->system, &point, &method, &at, &unused);
  const fs_real count = at.of[side == HOLES ? FS_RESULT_P : FS_RESULT_N];
  return (carrier_sums){.count = count, .slope = fminl(count, at.of[FS_RESULT_DN_DMU] * kT)};
}

static carrier_sums carriers_in_list(const crystal *c, fs_real kT, int side, fs_real eta) {
  const fs_real open_at_edge = side == HOLES ? c->filled : 1 - c->filled;
  carrier_sums sums = {0};
  for (int64_t i = 0; i < c->system->length; i++) {
    const fs_real depth = (side == HOLES ? -1 : 1) * (fs_level_at(c->system, i) - edge_of(c, side));
    const fs_real x = depth / kT - eta;
    fs_real weight = fs_weight_at(c->system, i);
    if (weight == 0 || depth < 0 || x > 1600) continue;
    if (depth == 0 && !isnan(c->filled)) weight *= open_at_edge;
    const fs_real f = 1 / (1 + expl(x));
    sums.count += weight * f;
    sums.slope += weight * f * (1 - f);
  }
  return sums;
}

/* More than 45 kT from the band edge, carriers follow Boltzmann's law to rounding. */
static void count_carriers(const crystal *c, stage *s, int side) {
  const fs_real sign = side == HOLES ? -1 : 1;
  const fs_real eta = (sign * (s->fermi_level - (edge_of(c, side) - c->vbm)) - s->widening) / s->kT;
  const fs_real lift = fmaxl(0, -45 - eta);
  carrier_sums sums = {0};
  if (isfinite(edge_of(c, side)))
    sums = c->method->mesh ? carriers_on_mesh(c, s->kT, side, eta + lift)
                           : carriers_in_list(c, s->kT, side, eta + lift);
  s->carriers[side] = sums.count > 0 ? logl(sums.count) - lift : NOTHING;
  s->slopes[side] = sums.count > 0 ? sums.slope / sums.count : 0;
}

/* The number of the state with the largest amount in a group. */
static int fullest_of(const crystal *c, const state *all, int group) {
  int fullest = group;
  for (int i = group; i < c->count; i++)
    if (all[i].group == group && all[i].amount > all[fullest].amount) fullest = i;
  return fullest;
}

/* Scales a group's amounts to its total. */
static void fill_group(const crystal *c, state *all, int group) {
  const state fullest = all[fullest_of(c, all, group)];
  fs_real sum = 0;
  fs_real charge = 0;
  for (const state *r = all + group; r < all + c->count; r++) {
    if (r->group != group) continue;
    sum += expl(r->amount - fullest.amount);
    charge += (r->charge - fullest.charge) * expl(r->amount - fullest.amount);
  }
  for (state *r = all + group; r < all + c->count; r++) {
    if (r->group != group) continue;
    r->amount = (r->amount - fullest.amount) - logl(sum) + all[group].total;
    r->base = fullest.charge;
    r->mean = fullest.charge + charge / sum;
  }
}

static void fill_states(const crystal *c, const stage *s) {
  for (state *r = s->states; r < s->states + c->count; r++) {
    r->amount = r->factor - (r->energy + r->charge * s->fermi_level) / s->kT;
    r->base = 0;
    r->mean = 0;
  }
  for (int i = 0; i < c->count; i++)
    if (s->states[i].group == i) fill_group(c, s->states, i);
}

static bool is_held(const crystal *c, int element) {
  return c->potentials->totals && !isnan(c->potentials->totals[element]);
}

static void move_potential(const crystal *c, const stage *s, int element, fs_real by) {
  c->potentials->present[element] += by;
  for (int i = 0; i < c->given->rows; i++) {
    const double *atoms = c->given->atoms + i * c->given->elements;
    if (atoms[element] == 0) continue;
    s->states[i].energy = c->given->energy[i];
    for (int e = 0; e < c->given->elements; e++) s->states[i].energy -= atoms[e] * c->potentials->present[e];
  }
}

/* The logarithm of the atoms added over those removed, among which is the total that is asked for. */
static fs_real surplus_of(const crystal *c, const stage *s, int element) {
  balance sum = {.positive = NOTHING, .negative = NOTHING, .noise = NOTHING};
  fill_states(c, s);
  add_term(&sum, -c->potentials->totals[element] * c->volume, 0, 1);
  for (int i = 0; i < c->given->rows; i++)
    add_term(&sum, c->given->atoms[i * c->given->elements + element], s->states[i].amount, 1);
  return sum.positive - sum.negative;
}

/* A root that false position closes in on, by the Illinois rule and with every fourth step a halving. */
typedef struct {
  fs_real ends[2], errors[2];
  fs_real stride; /* of the next step toward an end that is not found yet */
  int last_moved, round;
} bracket;

static bracket open_bracket(fs_real stride) {
  return (bracket){
      .ends = {-INFINITY, INFINITY}, .errors = {-INFINITY, INFINITY}, .stride = stride, .last_moved = -1};
}

/* Takes the error of a rising function at a place, and returns the next place. */
static fs_real close_in(bracket *b, fs_real at, fs_real error) {
  const int moved = error < 0 ? 0 : 1;
  if (moved == b->last_moved) b->errors[1 - moved] /= 2;
  b->ends[moved] = at;
  b->errors[moved] = error;
  b->last_moved = moved;
  const fs_real width = b->ends[1] - b->ends[0];
  const bool halves = b->round++ % 4 == 3 || !isfinite(b->errors[1] - b->errors[0]);
  if (isfinite(width))
    return b->ends[0] + width * (halves ? 0.5L : -b->errors[0] / (b->errors[1] - b->errors[0]));
  const fs_real next = moved ? at - b->stride : at + b->stride;
  b->stride *= 4;
  return next;
}

/* Gives the held elements from `element` on their totals at the stage's Fermi level. Returns whether that can
 * be done. */
static bool hold_elements(const crystal *c, const stage *s, int element) { // NOLINT(misc-no-recursion)
  while (element < c->given->elements && !is_held(c, element)) element++;
  if (element == c->given->elements) return true;
  for (bracket b = open_bracket(s->kT); b.stride < 1e6L * (1 + s->kT);) {
    if (!hold_elements(c, s, element + 1)) return false;
    const fs_real at = c->potentials->present[element];
    const fs_real error = surplus_of(c, s, element);
    const fs_real next = close_in(&b, at, error);
    if (fabsl(next - at) <= 1e-18L * (fabsl(at) + s->kT) || fabsl(error) < 1e-17L || b.round > 600)
      return true;
    move_potential(c, s, element, next - at);
  }
  return false;
}

/* How much of itself rounding would change a row's amount by. */
static fs_real rounding_of(const stage *s, const state *r) {
  fs_real size = r->size + 16 * fabsl(s->fermi_level);
  for (const state *other = s->states + r->group; r->group >= 0 && other < r; other++)
    size = fmaxl(size, other->size);
  return DBL_EPSILON * (64 + 4 * size / s->kT) + 32 * s->uncertainty / s->kT;
}

static fs_real carrier_rounding(const crystal *c, const stage *s, int side) {
  const fs_real size = fabsl(c->vbm) + fabsl(s->fermi_level) + fabsl(edge_of(c, side));
  return (c->method->mesh ? 1e-8L : 64 * DBL_EPSILON) +
         s->slopes[side] * (4 * DBL_EPSILON * size + s->uncertainty) / s->kT;
}

/* The part of the charge that does not depend on mu: the sum of base * total over the groups, and the excess.
 *
 * The anneal's whole charge is 0, so subtracting it changes only the rounding. With `anneals` = 1 that is
 * done, which cancels what a quench leaves as it was. */
static balance constant_charge(const crystal *c, const stage *s, int anneals) {
  const stage *first = s->anneal ? s->anneal : s;
  balance sum = {.positive = NOTHING, .negative = NOTHING, .noise = NOTHING, .slope = NOTHING};
  fs_total cells = {0, 0};
  fs_total density = {0, 0};
  for (int g = 0; g < c->count; g++) {
    const state *r = &first->states[g];
    const int fullest = r->group == DILUTE ? g : fullest_of(c, first->states, r->group);
    const int whole = r->group < 0 ? 0 : s->states[fullest].base - anneals * s->states[fullest].charge;
    add_term(&sum, s->states[g].base - anneals * r->charge - whole, r->amount, rounding_of(first, r));
    if (r->group != g) continue;
    fs_total_add(&cells, whole * r->cells);
    fs_total_add(&density, whole * r->density);
  }
  fs_total_add(c->given->excess_is_density ? &density : &cells, (1 - anneals) * c->excess);
  const fs_real per_cell = cells.sum + cells.lost;
  const fs_real spread = c->volume * (density.sum + density.lost);
  add_term(&sum, per_cell + spread, 0,
           4 * DBL_EPSILON * (fabsl(per_cell) + fabsl(spread)) / fabsl(per_cell + spread));
  for (int side = 0; side < 2; side++)
    add_term(&sum, side ? -anneals : anneals, first->carriers[side], carrier_rounding(c, first, side));
  return sum;
}

static balance weigh(const crystal *c, stage *s) {
  fill_states(c, s);
  balance sum = constant_charge(c, s, 0);
  balance other = s->anneal ? constant_charge(c, s, 1) : sum;
  if (other.noise < sum.noise) sum = other;
  const fs_real larger = fmaxl(sum.positive, sum.negative);
  const fs_real net = larger == NOTHING ? 0 : expl(sum.positive - larger) - expl(sum.negative - larger);
  sum.positive = net > 0 ? larger + logl(net) : NOTHING;
  sum.negative = net < 0 ? larger + logl(-net) : NOTHING;
  for (const state *r = s->states; r < s->states + c->count; r++) {
    add_term(&sum, r->charge - r->base, r->amount,
             rounding_of(s, r) +
                 (s->anneal ? rounding_of(s->anneal, s->anneal->states + (r - s->states)) : 0));
    if (r->charge != r->base)
      sum.slope = log_sum(sum.slope, r->amount + 2 * logl(fabsl(r->charge - r->mean)));
  }
  for (int side = 0; side < 2; side++) {
    count_carriers(c, s, side);
    add_term(&sum, side ? 1 : -1, s->carriers[side], carrier_rounding(c, s, side));
    sum.slope = log_sum(sum.slope, s->carriers[side] + logl(s->slopes[side]));
  }
  return sum;
}

static bool holds_elements(const crystal *c, const stage *s) {
  return c->potentials->totals && !s->anneal;
}

/* Held totals take up much of a change of the Fermi level, and may depend little on their own potentials. So
 * both slopes are measured by differences, and the uncertainties follow from those. */
static void measure_held_slopes(const crystal *c, stage *s) {
  const fs_real step = 1e-4L;
  const stage settled = *s;
  s->uncertainty = 0;
  const balance here = weigh(c, s);
  const fs_real noise = expl(here.noise - here.positive);
  s->fermi_level += step * s->kT;
  hold_elements(c, s, 0);
  const balance above = weigh(c, s);
  *s = settled;
  hold_elements(c, s, 0);
  const fs_real rise = (above.negative - above.positive) - (here.negative - here.positive);
  s->uncertainty += 4 * s->kT * noise * step / fabsl(rise);

  for (int e = 0; e < c->given->elements; e++) {
    if (!is_held(c, e)) continue;
    const fs_real rounding =
        16 * DBL_EPSILON * (64 * s->kT + fabsl(c->potentials->present[e]) + fabsl(s->fermi_level));
    move_potential(c, s, e, step * s->kT);
    s->uncertainty += rounding * step / fabsl(surplus_of(c, s, e));
    move_potential(c, s, e, -step * s->kT);
  }
  weigh(c, s);
}

/* Finds the stage's Fermi level, and returns the status. */
static int settle(const crystal *c, stage *s) {
  for (bracket b = open_bracket(1); b.stride <= 1e16L * (1 + s->kT);) {
    if (holds_elements(c, s) && !hold_elements(c, s, 0))
      return b.round ? FERMISOLVE_STATUS_BAD_ELECTRONS : FERMISOLVE_STATUS_BAD_CONCENTRATION;
    const balance sum = weigh(c, s);
    const fs_real error = sum.negative - sum.positive;
    const fs_real next = close_in(&b, s->fermi_level, error);
    const fs_real newton_step = fabsl(error) * s->kT * expl(fmaxl(sum.positive, sum.negative) - sum.slope);
    const fs_real precision = (c->method->mesh ? 1e-13L : 1e-18L) * (fabsl(s->fermi_level) + s->kT);
    if (b.ends[1] - b.ends[0] <= precision || newton_step <= precision || b.round > 600) {
      s->uncertainty = s->kT * expl(sum.noise - sum.slope) + precision;
      if (holds_elements(c, s)) measure_held_slopes(c, s);
      return FERMISOLVE_STATUS_OK;
    }
    s->fermi_level = next;
  }
  return FERMISOLVE_STATUS_BAD_ELECTRONS;
}

static double fixed_state(const fermisolve_defects *given, const state *all, int row) {
  for (int other = 0; given->fixed_states && other < given->rows; other++)
    if (all[other].defect == all[row].defect && all[other].charge == all[row].charge &&
        !isnan(given->fixed_states[other]))
      return given->fixed_states[other];
  return FS_NAN;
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

/* Whether states a and b, which have been told whether they are frozen, share a total after the quench. */
static bool stay_together(const crystal *c, const state *annealed, const state *all, int a, int b) {
  if (annealed[a].group != annealed[b].group || all[a].frozen != all[b].frozen) return false;
  if (!all[a].frozen) return true;
  return c->given->freeze_states ? a == b : all[a].defect == all[b].defect;
}

static void quench(const crystal *c, const state *annealed, state *all) {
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
  read_table(c, first->states);
  form_groups(c, first->states);
  take_fixed_states_from_totals(c->given, first->states);
  if (!set_totals(c, first->states)) return FERMISOLVE_STATUS_BAD_CONCENTRATION;
  FS_TRY(settle(c, first));
  if (annealed) {
    last->anneal = anneal;
    quench(c, anneal->states, last->states);
    FS_TRY(settle(c, last));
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
