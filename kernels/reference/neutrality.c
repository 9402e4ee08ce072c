/* The reference's search for the Fermi level at which one stage is neutral. */
#include "reference/crystal.h"

/* Logarithms of the two signs' sums, of the error that rounding could cause, and of the slope in mu / kT. */
typedef struct {
  fs_real positive, negative, noise, slope;
} balance;

static void add_term(balance *sum, fs_real factor, fs_real amount, fs_real rounding_error) {
  fs_real *side = factor > 0 ? &sum->positive : &sum->negative;
  if (factor == 0 || amount == NOTHING) return;
  *side = log_sum(*side, amount + logl(fabsl(factor)));
  sum->noise = log_sum(sum->noise, amount + logl(fabsl(factor) * rounding_error));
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

int fs_reference_settle(const crystal *c, stage *s) {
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
