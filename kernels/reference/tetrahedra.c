/* The reference's tetrahedron methods. A linear function on a simplex is distributed as a B-spline whose
 * knots are its corners' values, so the count, the density and the corners' weights all follow from one
 * recurrence. */
#include "reference/count.h"
#include "tetrahedra/mesh.h"

enum { NODES = 10, DEAREST_COUNT = 4000000 /* levels fetched */ };

typedef struct {
  const fs_system *system;
  const fs_mesh *mesh;
  int bands;
  fs_real kT, mu;
  fs_real cut;  /* states above it hold electrons, and those below it holes */
  fs_real flat; /* the filling of flat tetrahedra at mu for kT = 0, and else their neutral one at the cut */
  bool occupying;
  const bool *left_out; /* for each spin and band; or NULL */
  fs_real nodes[NODES], weights[NODES];
} evaluation;

/* At kT = 0: the states wholly below mu, the rest below it, and those flat at it. */
typedef struct {
  fs_real full, part, jump, below, above;
  fs_real n, p, energy, size, entropy, density, first, second;
  bool cuts;
} totals;

/* The share of a simplex with these rising knots that lies at or below E. */
static fs_real share_below(const fs_real *knots, int count, fs_real energy) {
  fs_real share[5];
  for (int i = 0; i < count; i++) share[i] = knots[i] <= energy;
  for (int span = 1; span < count; span++)
    for (int i = 0; i + span < count; i++)
      if (knots[i] <= energy && energy < knots[i + span])
        share[i] = ((energy - knots[i]) * share[i] + (knots[i + span] - energy) * share[i + 1]) /
                   (knots[i + span] - knots[i]);
  return share[0];
}

static fs_real density_at(const fs_real *e, fs_real energy) {
  const fs_real turned[4] = {-e[3], -e[2], -e[1], -e[0]};
  if (energy > e[2]) e = turned, energy = -energy; /* where shares near 1 would cancel */
  return 3 * (share_below(e, 3, energy) - share_below(e + 1, 3, energy)) / (e[3] - e[0]);
}

static fs_real corner_weight(const fs_real *e, int corner, fs_real energy) {
  fs_real knots[5];
  for (int i = 0; i < 5; i++) knots[i] = e[i - (i > corner)];
  return share_below(knots, 5, energy) / 4;
}

static void find_nodes(evaluation *v) {
  for (int i = 0; i < NODES; i++) {
    fs_real x = cosl(M_PI * (i + 0.75L) / (NODES + 0.5L)), slope = 1;
    for (int round = 0; round < 6; round++) {
      fs_real p = 1, before = 0;
      for (int k = 0; k < NODES; k++) {
        fs_real next = ((2 * k + 1) * x * p - k * before) / (k + 1);
        before = p, p = next;
      }
      slope = NODES * (x * p - before) / (x * x - 1);
      x -= p / slope;
    }
    v->nodes[i] = (1 + x) / 2;
    v->weights[i] = 1 / ((1 - x * x) * slope * slope);
  }
}

static void add_state(const evaluation *v, fs_real energy, fs_real states, fs_real neutral, totals *t) {
  fs_real x = (energy - v->mu) / v->kT;
  fs_values f = fs_reference_smearing(FERMISOLVE_FERMI_DIRAC, 1, x, 0);
  t->n += states * (1 - neutral) * f.filled, t->p += states * neutral * f.vacant;
  t->full += states * f.filled, t->energy += states * f.filled * energy,
      t->size += states * f.filled * fabsl(energy);
  t->entropy += states * f.entropy, t->density += states * f.density, t->first += states * f.density * x,
      t->second += states * f.density * x * x;
}

/* Pieces are 3 kT long near mu and near the band edges at the cut. Further from both, nothing varies that
 * counts. */
static void add_warm(const evaluation *v, const fs_real *e, fs_real states, const totals *edges, totals *t,
                     fs_real *w) {
  if (e[0] == e[3]) add_state(v, e[0], states, e[0] == v->cut ? v->flat : e[0] < v->cut, t);
  for (int i = 0; v->occupying && i < 4; i++)
    w[i] = fs_reference_smearing(FERMISOLVE_FERMI_DIRAC, 1, (e[3] - v->mu) / v->kT, 0).filled / 4;
  fs_real to = e[0];
  while (to < e[3]) {
    const fs_real from = to;
    fs_real distance =
        fminl(fabsl(from - v->mu), fminl(fabsl(from - edges->below), fabsl(from - edges->above)));
    to = fminl(from + fmaxl(3 * v->kT, distance - 60 * v->kT), from < e[1]   ? e[1]
                                                               : from < e[2] ? e[2]
                                                                             : e[3]);
    to = fmaxl(from < v->cut ? fminl(to, v->cut) : to, nextafterl(from, INFINITY));
    for (int node = 0; node < NODES; node++) {
      fs_real energy = from + (to - from) * v->nodes[node], width = (to - from) * v->weights[node];
      add_state(v, energy, states * width * density_at(e, energy), from < v->cut, t);
      for (int i = 0; v->occupying && i < 4; i++)
        w[i] += width / v->kT * corner_weight(e, i, energy) *
                fs_reference_smearing(FERMISOLVE_FERMI_DIRAC, 1, (energy - v->mu) / v->kT, 0).density;
    }
  }
}

static void add_cold(const evaluation *v, const fs_real *e, fs_real states, totals *t, fs_real *w) {
  const bool flat = e[0] == v->mu && e[3] == v->mu, cut = e[0] < v->mu && v->mu < e[3];
  const fs_real density = cut ? density_at(e, v->mu) : 0, turned[4] = {-e[3], -e[2], -e[1], -e[0]};
  if (flat) t->jump += states;
  if (!flat && e[3] <= v->mu) t->full += states, t->below = fmaxl(t->below, e[3]);
  if (!flat && e[0] >= v->mu) t->above = fminl(t->above, e[0]);
  if (cut && v->mu > e[2]) t->full += states;
  if (cut) t->part += states * (v->mu > e[2] ? -share_below(turned, 4, -v->mu) : share_below(e, 4, v->mu));
  t->cuts |= cut;
  t->density += states * density;
  for (int i = 0; i < 4; i++) {
    w[i] = flat ? v->flat / 4 : cut ? corner_weight(e, i, v->mu) : (e[3] <= v->mu) / 4.0L;
    if (v->mesh->bloechl && v->kT == 0) w[i] += density * (e[0] + e[1] + e[2] + e[3] - 4 * e[i]) / 40;
    t->energy += states * w[i] * e[i], t->size += states * fabsl(w[i] * e[i]);
  }
}

static fs_real fit_factor(const fs_mesh *mesh, int point, int corner) {
  static const int table[5][4] = {
      {1440, 0, 30, 0}, {-38, -28, 17, 7}, {-56, 9, -46, 9}, {-38, 7, 17, -28}, {-18, -18, 12, -18}};
  const int factor = table[point / 4][(corner + 4 - point % 4) % 4];
  return mesh->points == 4 ? point == corner : factor / 1260.0L;
}

/* At kT = 0 without `edges`, and else at v->kT. States are counted in multiplicities. */
static totals evaluate(const evaluation *v, const totals *edges) {
  const fs_mesh *mesh = v->mesh;
  totals t = {.below = -INFINITY, .above = INFINITY};
  for (int tetrahedron = 0; tetrahedron < mesh->tetrahedra; tetrahedron++) {
    int k[FS_STENCIL] = {0};
    fs_real states = fs_tetrahedron_points(mesh, mesh->points, tetrahedron, k);
    for (int row = 0; row < mesh->spins * v->bands; row++) {
      if (v->left_out && v->left_out[row]) continue;
      const int64_t first = (int64_t)(row / v->bands) * mesh->kpoints * v->bands + row % v->bands;
      const fs_real origin = fs_level_at(v->system, first + (int64_t)k[0] * v->bands);
      fs_real e[4], w[4];
      int order[4];
      for (int corner = 0; corner < 4; corner++) {
        fs_real level = mesh->points == 4 ? fs_level_at(v->system, first + (int64_t)k[corner] * v->bands) : 0;
        for (int i = 0; mesh->points > 4 && i < FS_STENCIL; i++)
          level += fit_factor(mesh, i, corner) *
                   (fs_level_at(v->system, first + (int64_t)k[i] * v->bands) - origin);
        if (mesh->points > 4) level += origin;
        int place = corner;
        for (; place > 0 && e[place - 1] > level; place--)
          e[place] = e[place - 1], order[place] = order[place - 1];
        e[place] = level, order[place] = corner;
      }
      edges ? add_warm(v, e, states, edges, &t, w) : add_cold(v, e, states, &t, w);
      for (int i = 0; v->occupying && i < mesh->points; i++)
        for (int place = 0; place < 4; place++)
          v->system->occupations[first + (int64_t)k[i] * v->bands] +=
              (double)(fit_factor(mesh, i, order[place]) * w[place] * states / mesh->sizes[k[i]]);
    }
  }
  return t;
}

/* Halves down to neighbouring long doubles, with a Newton step where that stays inside. Returns whether mu is
 * in a gap whose count is within `slack` of *base + extra, which then becomes *base. */
static bool fill(evaluation *v, fs_real *base, fs_real extra, fs_real slack, fs_real low, fs_real high,
                 totals *t) {
  v->mu = (low + high) / 2;
  for (int round = 1;; round++) {
    *t = evaluate(v, NULL);
    /* Where whole bands hold the count, only the part says on which side their gap lies. */
    const fs_real of_full = (t->full - *base) - extra;
    const bool closes = t->cuts && fabsl(of_full) <= slack &&
                        fabsl(remainderl(t->full, v->mesh->total)) <= slack && fabsl(t->part) <= 1e3L * slack;
    fs_real error = (closes ? 0 : of_full) + t->part;
    if (!t->cuts && t->jump == 0 && fabsl(error) <= slack)
      return *base = t->full, v->mu = (t->below + t->above) / 2, true;
    if (t->jump > 0 && error < -slack * !t->cuts && error + t->jump > slack * !t->cuts)
      return v->flat = -error / t->jump, false;
    bool up = error + t->jump / 2 < 0;
    *(up ? &low : &high) = v->mu;
    fs_real newton = v->mu - error / t->density,
            next = round % 3 && newton > low && newton < high ? newton : (low + high) / 2;
    bool near_gap =
        fabsl(error) <= 1e3L * slack && fabsl(fmodl(t->full + t->part + v->mesh->total / 2, v->mesh->total) -
                                              v->mesh->total / 2) <= 2e3L * slack;
    if (near_gap) next = (low + high) / 2;
    if (round % 3 == 0 && (double)next > low && (double)next < high)
      next = (double)next; /* flat tetrahedra lie at doubles */
    if ((!near_gap && fabsl(newton - v->mu) <= 1e-17L * fabsl(v->mu) + 1e-19L) ||
        !(next > low && next < high) || round > 4000)
      return v->flat = up, false;
    v->mu = next;
  }
}

/* Newton's method on the logarithms of electrons and holes, inside a bracket. */
static void balance(evaluation *v, const totals *edges, fs_real excess) {
  fs_real low = v->mu - 2000 * v->kT, high = v->mu + 2000 * v->kT;
  for (int round = 0; round < 300; round++) {
    totals t = evaluate(v, edges);
    fs_real more = t.n + fmaxl(-excess, 0), fewer = t.p + fmaxl(excess, 0),
            step = -logl(more / fewer) * fmaxl(more, fewer) / t.density * v->kT;
    if (round < 3 || fabsl(logl(more / fewer)) > 1)
      step = fmaxl(fminl(step, 0.5L * fabsl(logl(more / fewer)) * v->kT * (1 + round)),
                   -0.5L * fabsl(logl(more / fewer)) * v->kT * (1 + round));
    if (more == fewer) return;
    *(more < fewer ? &low : &high) = v->mu;
    if (!(v->mu + step >= low && v->mu + step <= high)) step = (low + high) / 2 - v->mu;
    v->mu += step;
    if (fabsl(step) < 1e-11L * v->kT) return;
  }
}

static void share_occupations(const evaluation *v) {
  for (int64_t first = 0; first < v->system->length; first += v->bands)
    for (int band = 0, end; band < v->bands; band++) {
      double *f = v->system->occupations + first, sum = f[band];
      for (end = band + 1; end < v->bands &&
                           fabs(fs_level_at(v->system, first + end) - fs_level_at(v->system, first + band)) <
                               v->mesh->share_within;
           end++)
        sum += f[end];
      for (int i = band; end < v->bands && i < end; i++) f[i] = sum / (end - band);
    }
}

static int classify(const fs_point *point, const fs_method *method, fs_real room) {
  fs_real count = (fs_real)point->electrons + point->excess;
  if (!(point->kT >= 0 && isfinite(point->kT))) return FERMISOLVE_STATUS_BAD_TEMPERATURE;
  if (method->mu_given && !isfinite(point->mu)) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  if (method->mu_given && isnan(point->electrons)) return FERMISOLVE_STATUS_OK;
  if (!(point->electrons >= 0 && count >= 0 && isfinite(count))) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  fs_real left = fabsl(room - point->electrons) <= method->tolerance * point->electrons ? -point->excess
                 : fabsl(room - count) <= method->tolerance * count                     ? 0
                                                                                        : room - count;
  if (left < 0) return FERMISOLVE_STATUS_BAD_ELECTRONS;
  return method->mu_given ? FERMISOLVE_STATUS_OK
         : count == 0     ? FERMISOLVE_STATUS_EMPTY
         : left == 0      ? FERMISOLVE_STATUS_FULL
                          : FERMISOLVE_STATUS_OK;
}

static void report(const evaluation *v, const fs_method *method, const totals *t, const totals *edges,
                   fs_real excess, double *of, double *allowed) {
  const fs_real unit = v->mesh->unit, kT = v->kT, electrons = unit * (t->full + t->part + t->jump * v->flat);
  const double values[][3] = {
      {FS_RESULT_MU, (double)v->mu,
       kT > 0 ? 1e-9
              : (double)(1e-12L * fmaxl(fabsl(v->mu), 1) +
                         (t->cuts ? 8 * DBL_EPSILON * t->full * (edges->below == edges->above) / t->density
                                  : 0))},
      {FS_RESULT_ENERGY, (double)(unit * t->energy),
       (double)((kT > 0 ? 1e-9L : 1e-11L) * unit * (t->size + (t->cuts ? t->density : 0)) + 1e-280L)},
      {FS_RESULT_ENTROPY, (double)(unit * t->entropy), (double)(1e-7L * unit * t->entropy + 1e-280L)},
      {FS_RESULT_FREE_ENERGY, (double)(unit * (t->energy - kT * t->entropy)), NAN},
      {FS_RESULT_RESIDUAL, 0, NAN},
      {FS_RESULT_ELECTRONS, (double)electrons, (double)(1e-9L * electrons + 1e-280L)},
      {FS_RESULT_EXCESS, (double)excess, NAN},
      {FS_RESULT_GRAND_POTENTIAL, (double)(unit * (t->energy - kT * t->entropy) - v->mu * electrons), NAN},
      {FS_RESULT_DN_DMU,
       kT == 0 && t->jump * v->flat * (1 - v->flat) > 0 ? FS_INFINITY
                                                        : (double)(unit * t->density / (kT > 0 ? kT : 1)),
       kT > 0 ? (double)(1e-7L * unit * t->density / kT + 1e-270L) : FS_NAN},
      {FS_RESULT_HEAT_CAPACITY,
       t->second > 0 ? (double)(unit * (t->second - t->first * t->first / t->density)) : 0,
       (double)(1e-7L * unit * t->second + 1e-270L)},
      {FS_RESULT_VBM, (double)edges->below, 1e-9},
      {FS_RESULT_CBM, (double)edges->above, 1e-9},
      {FS_RESULT_N, (double)(kT > 0 ? unit * t->n : fmaxl(excess, 0)),
       (double)(1e-7L * (unit * t->n + fabsl(excess) * (kT == 0)) + 1e-280L +
                1e-13L * electrons * (edges->below == edges->above))},
      {FS_RESULT_P, (double)(kT > 0 ? unit * t->p : fmaxl(-excess, 0)),
       (double)(1e-7L * (unit * t->p + fabsl(excess) * (kT == 0)) + 1e-280L +
                1e-13L * electrons * (edges->below == edges->above))}};
  for (int i = 0; i < FS_COUNT_OF(values); i++) {
    int column = (int)values[i][0], kind = fermisolve_describe_column(column)->kind;
    if ((kind == FERMISOLVE_COLUMN_AT_MU && !method->mu_given) ||
        (kind == FERMISOLVE_COLUMN_PROPERTY && !method->properties))
      continue;
    if (isnan(excess) && column >= FS_RESULT_VBM && column <= FS_RESULT_P) continue;
    of[column] = values[i][1], allowed[column] = values[i][2];
  }
}

int fs_reference_mesh_status(const fs_system *system, const fs_point *point, const fs_method *method) {
  const fs_mesh *mesh = method->mesh;
  const int64_t rows = system->length / mesh->kpoints;
  for (int64_t i = 0; i < system->length; i++)
    if (!isfinite(fs_level_at(system, i))) return FERMISOLVE_STATUS_BAD_LEVEL;
  return classify(point, method, (fs_real)mesh->unit * mesh->total * rows);
}

static fs_band range_of_row(const evaluation *v, int row) {
  const int64_t first = (int64_t)(row / v->bands) * v->mesh->kpoints * v->bands + row % v->bands;
  fs_band band = {.least = INFINITY, .most = -INFINITY};
  for (int64_t k = 0; k < v->mesh->kpoints; k++) {
    band.least = fmin(band.least, fs_level_at(v->system, first + k * v->bands));
    band.most = fmax(band.most, fs_level_at(v->system, first + k * v->bands));
  }
  return band;
}

/* It only serves a warning, so it is 0 if memory is short. */
static double edge_shift(const evaluation *v, fs_real filled_states, const totals *edges) {
  const int count = v->mesh->spins * v->bands;
  fs_band *rows = v->mesh->points == FS_STENCIL ? fs_allocate(count, sizeof *rows) : NULL;
  if (!rows) return 0;
  for (int row = 0; row < count; row++) rows[row] = range_of_row(v, row);
  const double shift =
      fs_edge_shift_of_fit(rows, v->mesh->spins, v->bands, (double)(filled_states / v->mesh->total),
                           (double)edges->below, (double)edges->above);
  free(rows);
  return shift;
}

void fs_reference_tetrahedra(const fs_system *system, const fs_point *point, const fs_method *method,
                             fs_results *results, fs_allowance *allowance) {
  const fs_mesh *mesh = method->mesh;
  evaluation v = {.system = system,
                  .mesh = mesh,
                  .bands = (int)(system->length / mesh->spins / mesh->kpoints),
                  .flat = 0.5L};
  fs_real low = INFINITY;
  fs_real high = -INFINITY;
  fs_real base = point->electrons / (fs_real)mesh->unit;
  fs_real excess = point->excess;
  const int status = fs_reference_mesh_status(system, point, method);
  for (int64_t i = 0; i < system->length; i++) {
    low = fminl(low, fs_level_at(system, i));
    high = fmaxl(high, fs_level_at(system, i));
  }
  *allowance = *results = fs_blank_results(status);
  allowance->of[FS_RESULT_STATUS] = allowance->of[FS_RESULT_MISSED_GAP] = allowance->of[FS_RESULT_PASSES] =
      FS_NAN;
  for (int64_t i = 0; system->occupations && i < system->length; i++)
    system->occupations[i] = status < FERMISOLVE_STATUS_BAD_ELECTRONS ? 0 : FS_NAN;
  if (status >= FERMISOLVE_STATUS_BAD_ELECTRONS) return;
  const fs_real margin = high - low + 1;
  totals edges = {.below = point->mu, .above = point->mu}, t;
  if (!isnan(base) && !fill(&v, &base, 0, fmaxl(method->tolerance, 2 * DBL_EPSILON) * base, low - margin,
                            high + margin, &edges))
    edges.below = edges.above = v.mu;
  const fs_real cut = isfinite(edges.above) ? edges.above : edges.below + margin,
                neutral = edges.below == edges.above ? v.flat : 0;
  if (status == FERMISOLVE_STATUS_OK && excess != 0)
    fill(&v, &(fs_real){base}, excess / mesh->unit, 1e-13L * fabsl(excess) / mesh->unit, low - margin,
         high + margin, &t);
  if (status != FERMISOLVE_STATUS_OK || method->mu_given)
    v.mu = method->mu_given                    ? point->mu
           : status == FERMISOLVE_STATUS_EMPTY ? -FS_INFINITY
                                               : FS_INFINITY,
    v.flat = 0.5L;
  if (status == FERMISOLVE_STATUS_OK && fs_is_warm(point->kT, (double)fmaxl(-low, high))) {
    find_nodes(&v);
    v.kT = point->kT, v.cut = cut, v.flat = neutral;
    if (!method->mu_given) balance(&v, &edges, excess / mesh->unit);
  }
  v.occupying = system->occupations;
  t = evaluate(&v, v.kT > 0 ? &edges : NULL);
  if (v.occupying && mesh->share_within > 0) share_occupations(&v);
  if (method->mu_given)
    excess =
        isnan(base) ? FS_NAN : mesh->unit * (v.kT > 0 ? t.n - t.p : ((t.full - base) + t.jump / 2) + t.part);
  report(&v, method, &t, &edges, excess, results->of, allowance->of);
  results->of[FS_RESULT_EDGE_SHIFT] = edge_shift(&v, base, &edges);
}

/* A bound on the states below v->mu, from above if `upper`. Bands that cross it are counted through unless
 * that is dear. */
static fs_real bound_count(evaluation *v, bool upper, bool *left_out) {
  const fs_mesh *mesh = v->mesh;
  fs_real full = 0;
  int64_t crossing = 0;
  for (int row = 0; row < mesh->spins * v->bands; row++) {
    const double least = range_of_row(v, row).least;
    const double most = range_of_row(v, row).most;
    const double overshoot = mesh->points > 4 ? (most - least) / 2 : 0; /* of the fitted corners */
    left_out[row] = most + overshoot < v->mu || least - overshoot > v->mu;
    full += most + overshoot < v->mu;
    crossing += !left_out[row];
  }
  if (!crossing || crossing * mesh->tetrahedra * mesh->points > DEAREST_COUNT)
    return mesh->unit * mesh->total * (full + upper * crossing);
  const totals t = evaluate(v, NULL);
  return mesh->unit * (full * mesh->total + t.full + t.part + upper * t.jump);
}

int fs_reference_bracket(const fs_system *system, const fs_point *point, const fs_method *method, double mu,
                         fs_interval *counts) {
  const fs_mesh *mesh = method->mesh;
  evaluation v = {system, mesh, (int)(system->length / mesh->spins / mesh->kpoints)};
  bool *left_out = fs_allocate((int64_t)mesh->spins * v.bands, sizeof *left_out);
  if (!(v.left_out = left_out)) return fs_out_of_memory("validation");
  const double energy_margin = 25 * point->kT + 1e-9 * fmax(fabs(mu), 1);
  const double count_margin = (1e-10 + method->tolerance) * mesh->unit * mesh->total * mesh->spins * v.bands;
  v.mu = mu - energy_margin;
  counts->least = (double)(bound_count(&v, false, left_out) - count_margin);
  v.mu = mu + energy_margin;
  counts->most = (double)(bound_count(&v, true, left_out) + count_margin);
  free(left_out);
  return 0;
}
