/* The occupations on a mesh: each level's weight over its k-point's full weight. */
#ifndef FS_TETRAHEDRA_OCCUPATIONS_H
#define FS_TETRAHEDRA_OCCUPATIONS_H

#include "numerics/smearing.h"
#include "tetrahedra/nodes.h"

/* Occupations are summed as integers, whose sums do not depend on their order. This one stands for 1. */
#define FS_FULL_LEVEL 0x1p59

/* Beyond this many kT from mu, f is within one of those integers of 0 or 1. */
#define FS_OCCUPATION_REACH 42

typedef struct {
  fs_centre centre;   /* a NaN anchor gives NaN occupations, and a beta of 0 stands for kT = 0 */
  double flat_at_mu;  /* at kT = 0, the occupation of flat tetrahedra there */
  fs_quadrature rule; /* at kT = 0, its window is mu alone */
} fs_mesh_occupy_pass;

/* The sorted corners' weights at kT > 0: those at kT = 0, averaged over -df/dE. The energies above the
 * highest corner add f there, equally to all. */
FS_INLINE void fs_warm_weights(const fs_mesh_occupy_pass *pass, const double *e, double *weights) {
  const fs_centre *centre = &pass->centre;
  FS_UNROLL
  for (int i = 0; i < 4; i++) weights[i] = 0.25 / (1 + exp(fs_distance_from(centre, e[3]) * centre->beta));
  fs_piece piece = fs_before_first_piece(&pass->rule, e);
  while (fs_next_piece(&pass->rule, e, &piece)) {
    const double length = piece.end - piece.start;
    for (int node = 0; node < FS_NODES_PER_PIECE; node++) {
      const double place = length * fs_legendre_place(node);
      const double decay = exp(-fabs(fs_distance_from(centre, piece.start) + place) * centre->beta);
      const fs_cut cut = fs_cut_at(piece.corners, place);
      FS_UNROLL
      for (int i = 0; i < 4; i++)
        weights[i] += cut.weights[i] * length * centre->beta * fs_legendre_weight(node) * decay /
                      ((1 + decay) * (1 + decay));
    }
  }
}

/* Sets one lane of weights[4][width], for the unsorted corners. Returns false, and sets none, if all are 0.
 */
FS_INLINE bool fs_corner_weights(const fs_mesh_occupy_pass *pass, bool bloechl,
                                 const fs_tetrahedron *tetrahedron, int lane, double *weights) {
  const fs_interval window = pass->rule.window;
  const bool cold = pass->centre.beta == 0;
  double e[4];
  double corners[4];
  fs_lane_of(tetrahedron, tetrahedron->sorted, lane, e);
  fs_lane_of(tetrahedron, tetrahedron->corners, lane, corners);
  if (e[0] > window.most) return false;

  if (e[3] < window.least || (cold && e[3] == window.least)) {
    const bool flat_at_mu = e[0] == window.least;
    FS_UNROLL
    for (int i = 0; i < 4; i++)
      weights[i * tetrahedron->width + lane] = flat_at_mu ? pass->flat_at_mu / 4 : 0.25;
    return true;
  }
  fs_cut cut;
  if (cold) {
    cut = fs_cut_at(e, window.least);
    if (bloechl) fs_add_bloechl_term(e, &cut);
  } else {
    fs_warm_weights(pass, e, cut.weights);
  }
  FS_UNROLL
  for (int i = 0; i < 4; i++)
    weights[i * tetrahedron->width + lane] = fs_weight_of_corner(e, cut.weights, corners[i]);
  return true;
}

/* What the corners' weights[4][width] give one of the tetrahedron's points: the fit, transposed. */
FS_INLINE double fs_weight_of_point(int points, int width, const double *weights, int point, int lane) {
  if (points == 4) return weights[point * width + lane];
  return fs_fit_factor(point, 0) * weights[lane] + fs_fit_factor(point, 1) * weights[width + lane] +
         fs_fit_factor(point, 2) * weights[2 * width + lane] +
         fs_fit_factor(point, 3) * weights[3 * width + lane];
}

FS_INLINE void fs_visit_to_occupy(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                  void *pass) {
  const int points = tetrahedron->points;
  const int width = tetrahedron->width;
  double weights[4 * FS_LANES];
  bool occupied = false;
  for (int i = 0; i < 4 * width; i++) weights[i] = 0;
  for (int lane = tetrahedron->first_lane; lane < tetrahedron->end_lane; lane++)
    occupied |= fs_corner_weights((const fs_mesh_occupy_pass *)pass, on_mesh->mesh->bloechl, tetrahedron,
                                  lane, weights);
  if (!occupied) return;

  FS_UNROLL
  for (int point = 0; point < points; point++) {
    const int kpoint = tetrahedron->kpoints[point];
    double *sums =
        on_mesh->spectrum.system.occupations + tetrahedron->first_level + (int64_t)kpoint * on_mesh->bands;
    const double scale = tetrahedron->size * FS_FULL_LEVEL * fs_reciprocal(on_mesh->mesh->sizes[kpoint]);
    FS_SIMD
    for (int lane = 0; lane < width; lane++)
      fs_team_add(sums + lane, (int64_t)(fs_weight_of_point(points, width, weights, point, lane) * scale));
  }
}

/* Quantum ESPRESSO's rule, for the bands from level `first` on: each band and the next ones within
 * share_within get their mean, unless that run reaches the last band. */
FS_INLINE void fs_average_degenerate_bands(const fs_mesh_spectrum *on_mesh, int64_t first) {
  const fs_system *system = &on_mesh->spectrum.system;
  double *occupations = system->occupations + first;
  for (int band = 0; band < on_mesh->bands; band++) {
    const double level = fs_level_at(system, first + band);
    double sum = occupations[band];
    int end = band + 1;
    while (end < on_mesh->bands &&
           fabs(fs_level_at(system, first + end) - level) < on_mesh->mesh->share_within)
      sum += occupations[end++];
    if (end == on_mesh->bands) continue;
    for (int other = band; other < end; other++) occupations[other] = sum / (end - band);
  }
}

/* Turns one spin's integers into occupations, and fills the rows that were not walked. Neighbouring threads
 * take neighbouring levels. */
FS_INLINE void fs_finish_occupations(const fs_mesh_spectrum *on_mesh, const fs_mesh_occupy_pass *pass,
                                     int spin) {
  const fs_team *team = &on_mesh->spectrum.team;
  const fs_range walked = fs_rows_reaching(on_mesh, spin, pass->rule.window);
  const int first_row = spin * on_mesh->bands;
  const int64_t end = fs_level_index(on_mesh, first_row, on_mesh->mesh->kpoints);
  const int band_step = team->size % on_mesh->bands;
  int band = team->rank % on_mesh->bands;
  for (int64_t i = fs_level_index(on_mesh, first_row, 0) + team->rank; i < end; i += team->size) {
    double *occupation = on_mesh->spectrum.system.occupations + i;
    if (isnan(pass->centre.anchor))
      *occupation = FS_NAN;
    else if (fs_is_among(walked, first_row + band))
      *occupation = (double)(int64_t)fs_bits(*occupation) / FS_FULL_LEVEL;
    else
      *occupation = on_mesh->rows[first_row + band].least < pass->rule.window.least;
    band += band_step;
    if (band >= on_mesh->bands) band -= on_mesh->bands;
  }
  if (!(on_mesh->mesh->share_within > 0)) return;

  fs_team_wait(team);
  for (int kpoint = team->rank; kpoint < on_mesh->mesh->kpoints; kpoint += team->size)
    fs_average_degenerate_bands(on_mesh, fs_level_index(on_mesh, first_row, kpoint));
}

/* Writes every level's occupation at mu = anchor + offset. See fs_mesh_occupy_pass for the rest. */
FS_STEP void fs_occupy_mesh(const fs_mesh_spectrum *on_mesh, double anchor, double offset, double kT,
                            double flat_at_mu) {
  const fs_team *team = &on_mesh->spectrum.team;
  const fs_system *system = &on_mesh->spectrum.system;
  const double mu = anchor + offset;
  fs_mesh_occupy_pass pass;
  pass.centre.anchor = anchor;
  pass.centre.offset = offset;
  pass.centre.beta = kT > 0 ? 1 / fs_max(kT, FS_LEAST_WIDTH) : 0.0;
  pass.flat_at_mu = flat_at_mu;
  pass.rule.window = fs_between(mu - FS_OCCUPATION_REACH * kT, mu + FS_OCCUPATION_REACH * kT);
  pass.rule.saturated = fs_nowhere();
  pass.rule.longest = FS_PIECE_KT * kT;
  pass.rule.pivot = -FS_INFINITY;

  for (int64_t i = team->rank; i < system->length; i += team->size) system->occupations[i] = 0;
  fs_team_wait(team);
  if (fs_is_finite(anchor)) fs_walk_mesh(on_mesh, pass.rule.window, true, fs_visit_to_occupy, &pass);
  fs_team_wait(team);
  for (int spin = 0; spin < on_mesh->mesh->spins; spin++) fs_finish_occupations(on_mesh, &pass, spin);
}

#endif
