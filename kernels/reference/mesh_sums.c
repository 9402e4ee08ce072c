#include "reference/mesh_sums.h"
#include "reference/simplex.h"

enum { NODES = 10 };

/* Gauss-Legendre quadrature on [0, 1]. */
typedef struct {
  fs_real nodes[NODES], weights[NODES];
} quadrature;

/* One tetrahedron in one row. */
typedef struct {
  fs_real states;
  fs_real e[4];       /* its corners' energies, rising */
  int corner[4];      /* which corner each of those is */
  fs_real weights[4]; /* their occupations, which add up to the filled fraction */
} tetrahedron;

/* The nodes are the zeros of a Legendre polynomial, which Newton's method finds. */
static quadrature gauss_legendre(void) {
  quadrature rule;
  for (int i = 0; i < NODES; i++) {
    fs_real x = cosl(M_PI * (i + 0.75L) / (NODES + 0.5L));
    fs_real slope = 1;
    for (int round = 0; round < 6; round++) {
      fs_real legendre = 1;
      fs_real previous = 0;
      for (int k = 0; k < NODES; k++) {
        const fs_real next = ((2 * k + 1) * x * legendre - k * previous) / (k + 1);
        previous = legendre;
        legendre = next;
      }
      slope = NODES * (x * legendre - previous) / (x * x - 1);
      x -= legendre / slope;
    }
    rule.nodes[i] = (1 + x) / 2;
    rule.weights[i] = 1 / ((1 - x * x) * slope * slope);
  }
  return rule;
}

static fs_values fermi_dirac(const fs_mesh_evaluation *at, fs_real energy) {
  return fs_reference_smearing(FERMISOLVE_FERMI_DIRAC, 1, (energy - at->mu) / at->kT, 0);
}

/* `neutral` is how full these states are in the neutral filling. */
static void add_warm_states(const fs_mesh_evaluation *at, fs_real energy, fs_real states, fs_real neutral,
                            fs_mesh_totals *totals) {
  const fs_real x = (energy - at->mu) / at->kT;
  const fs_values f = fermi_dirac(at, energy);
  totals->n += states * (1 - neutral) * f.filled;
  totals->p += states * neutral * f.vacant;
  totals->full += states * f.filled;
  totals->energy += states * f.filled * energy;
  totals->energy_magnitude += states * f.filled * fabsl(energy);
  totals->entropy += states * f.entropy;
  totals->density += states * f.density;
  totals->first_moment += states * f.density * x;
  totals->second_moment += states * f.density * x * x;
}

/* Where the piece of the integral that starts at `from` ends. No piece crosses a corner or the pivot. Pieces
 * are 3 kT long within 60 kT of mu or a band edge, and further from those nothing varies that counts. */
static fs_real end_of_piece(const fs_mesh_evaluation *at, const fs_real *e, fs_real from) {
  const fs_real distance = fminl(fabsl(from - at->mu), fminl(fabsl(from - at->vbm), fabsl(from - at->cbm)));
  int next_corner = 1;
  while (next_corner < 3 && e[next_corner] <= from) next_corner++;
  fs_real to = fminl(from + fmaxl(3 * at->kT, distance - 60 * at->kT), e[next_corner]);
  if (from < at->pivot) to = fminl(to, at->pivot);
  return fmaxl(to, nextafterl(from, INFINITY));
}

/* The corners' weights come of integrating by parts, which leaves f at the top corner. */
static void add_warm(const fs_mesh_evaluation *at, const quadrature *rule, tetrahedron *own,
                     fs_mesh_totals *totals) {
  const fs_real *e = own->e;
  if (e[0] == e[3]) {
    fs_real neutral = e[0] < at->pivot ? 1 : 0;
    if (e[0] == at->pivot) neutral = at->flat_filling;
    add_warm_states(at, e[0], own->states, neutral, totals);
  }
  for (int i = 0; at->occupying && i < 4; i++) own->weights[i] = fermi_dirac(at, e[3]).filled / 4;

  fs_real from = e[0];
  while (from < e[3]) {
    const fs_real to = end_of_piece(at, e, from);
    for (int node = 0; node < NODES; node++) {
      const fs_real energy = from + (to - from) * rule->nodes[node];
      const fs_real width = (to - from) * rule->weights[node];
      const fs_real states = own->states * width * fs_simplex_density(e, energy);
      add_warm_states(at, energy, states, from < at->pivot ? 1 : 0, totals);
      for (int i = 0; at->occupying && i < 4; i++)
        own->weights[i] += width / at->kT * fs_corner_weight(e, i, energy) * fermi_dirac(at, energy).density;
    }
    from = to;
  }
}

/* Sets the corners' weights, without Bloechl's term, and counts the states. Returns the density at mu. */
static fs_real count_cold(const fs_mesh_evaluation *at, tetrahedron *own, fs_mesh_totals *totals) {
  const fs_real *e = own->e;
  const fs_real mu = at->mu;
  if (e[0] < mu && mu < e[3]) {
    totals->cuts = true;
    if (mu > e[2]) { /* it is nearly full, so what it lacks is the more accurate */
      totals->full += own->states;
      totals->partial -= own->states * fs_fraction_above(e, mu);
    } else {
      totals->partial += own->states * fs_fraction_below(e, 4, mu);
    }
    for (int i = 0; i < 4; i++) own->weights[i] = fs_corner_weight(e, i, mu);
    return fs_simplex_density(e, mu);
  }

  fs_real filling = 0;
  if (e[0] == mu && e[3] == mu) {
    totals->flat += own->states;
    filling = at->flat_filling;
  } else if (e[3] <= mu) {
    totals->full += own->states;
    totals->below = fmaxl(totals->below, e[3]);
    filling = 1;
  } else {
    totals->above = fminl(totals->above, e[0]);
  }
  for (int i = 0; i < 4; i++) own->weights[i] = filling / 4;
  return 0;
}

static void add_cold(const fs_mesh_evaluation *at, tetrahedron *own, fs_mesh_totals *totals) {
  const fs_real *e = own->e;
  const fs_real density = count_cold(at, own, totals);
  totals->density += own->states * density;
  for (int i = 0; i < 4; i++) {
    if (at->mesh->bloechl) own->weights[i] += density * (e[0] + e[1] + e[2] + e[3] - 4 * e[i]) / 40;
    totals->energy += own->states * own->weights[i] * e[i];
    totals->energy_magnitude += own->states * fabsl(own->weights[i] * e[i]);
  }
}

/* How much one of a tetrahedron's points counts in a corner's energy. The table is Kawamura's. */
static fs_real fit_factor(const fs_mesh *mesh, int point, int corner) {
  static const int table[5][4] = {
      {1440, 0, 30, 0}, {-38, -28, 17, 7}, {-56, 9, -46, 9}, {-38, 7, 17, -28}, {-18, -18, 12, -18}};
  if (mesh->points == 4) return point == corner ? 1 : 0;
  const int numerator = table[point / 4][(corner + 4 - point % 4) % 4];
  return numerator / 1260.0L;
}

static int64_t index_of(const fs_mesh_evaluation *at, int row, int64_t kpoint) {
  const int64_t spin = row / at->bands;
  return (spin * at->mesh->kpoints + kpoint) * at->bands + row % at->bands;
}

static fs_real level_at(const fs_mesh_evaluation *at, int row, int64_t kpoint) {
  return fs_level_at(at->system, index_of(at, row, kpoint));
}

/* A fit counts from the first point's level, so that a flat band stays exactly flat. */
static fs_real corner_energy(const fs_mesh_evaluation *at, int row, const int *kpoints, int corner) {
  if (at->mesh->points == 4) return level_at(at, row, kpoints[corner]);
  const fs_real origin = level_at(at, row, kpoints[0]);
  fs_real rise = 0;
  for (int i = 0; i < FS_STENCIL; i++)
    rise += fit_factor(at->mesh, i, corner) * (level_at(at, row, kpoints[i]) - origin);
  return rise + origin;
}

static void sort_corners(const fs_mesh_evaluation *at, int row, const int *kpoints, tetrahedron *own) {
  for (int corner = 0; corner < 4; corner++) {
    const fs_real energy = corner_energy(at, row, kpoints, corner);
    int place = corner;
    for (; place > 0 && own->e[place - 1] > energy; place--) {
      own->e[place] = own->e[place - 1];
      own->corner[place] = own->corner[place - 1];
    }
    own->e[place] = energy;
    own->corner[place] = corner;
  }
}

static void add_occupations(const fs_mesh_evaluation *at, int row, const int *kpoints,
                            const tetrahedron *own) {
  for (int i = 0; i < at->mesh->points; i++)
    for (int place = 0; place < 4; place++) {
      const fs_real states = fit_factor(at->mesh, i, own->corner[place]) * own->weights[place] * own->states;
      at->system->occupations[index_of(at, row, kpoints[i])] +=
          (double)(states / at->mesh->sizes[kpoints[i]]);
    }
}

fs_mesh_totals fs_sum_over_mesh(const fs_mesh_evaluation *at) {
  const fs_mesh *mesh = at->mesh;
  const quadrature rule = gauss_legendre();
  fs_mesh_totals totals = {.below = -INFINITY, .above = INFINITY};
  for (int number = 0; number < mesh->tetrahedra; number++) {
    int kpoints[FS_STENCIL] = {0};
    tetrahedron own = {.states = fs_tetrahedron_points(mesh, mesh->points, number, kpoints)};
    for (int row = 0; row < mesh->spins * at->bands; row++) {
      if (at->left_out && at->left_out[row]) continue;
      sort_corners(at, row, kpoints, &own);
      if (at->kT > 0)
        add_warm(at, &rule, &own, &totals);
      else
        add_cold(at, &own, &totals);
      if (at->occupying) add_occupations(at, row, kpoints, &own);
    }
  }
  return totals;
}

fs_mesh_evaluation fs_mesh_evaluation_of(const fs_system *system, const fs_mesh *mesh) {
  return (fs_mesh_evaluation){.system = system,
                              .mesh = mesh,
                              .bands = (int)(system->length / mesh->spins / mesh->kpoints),
                              .flat_filling = 0.5L};
}

fs_band fs_range_of_row(const fs_mesh_evaluation *at, int row) {
  fs_band band = {.least = INFINITY, .most = -INFINITY};
  for (int64_t k = 0; k < at->mesh->kpoints; k++) {
    band.least = fmin(band.least, (double)level_at(at, row, k));
    band.most = fmax(band.most, (double)level_at(at, row, k));
  }
  return band;
}
