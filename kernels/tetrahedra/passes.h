/* Passes over a mesh's tetrahedra. Include it after defining fs_team, with a `part`, a count of `passes`,
 * and: fs_team_join(team, sums, count, minima)   gives every thread the team's sums, and is a barrier
 *   fs_team_add(team, address, amount)        adds to an integer that other threads add to as well
 *   fs_team_keep(team, corners, size)         may keep a tetrahedron that later counts will cut, and says
 * whether fs_team_take_node(team, level, weight)    takes a node of FS_PASS_SELECT */
#ifndef FS_TETRAHEDRA_PASSES_H
#define FS_TETRAHEDRA_PASSES_H

#include "tetrahedra/part.h"

/* Finds each band's range and mean, and whether every level is finite. */
FS_ANY_TEAM
FS_STEP bool fs_survey_bands(fs_team *team) {
  const fs_mesh_part *part = &team->part;
  const fs_mesh *mesh = part->mesh;
  bool finite = true;
  for (int row = 0; row < mesh->spins * part->bands; row++) {
    double sums[3] = {FS_INFINITY, FS_INFINITY, 0};
    for (int k = part->first; k < mesh->kpoints; k += part->stride) {
      double e = fs_level_at(&part->system, fs_level_index(part, row, k));
      sums[0] = fs_min(sums[0], e), sums[1] = fs_min(sums[1], -e), sums[2] += mesh->sizes[k] * e;
    }
    fs_team_join(team, sums, 3, 2);
    finite &= fs_is_finite(sums[2]);
    const fs_band band = {sums[0], -sums[1], sums[2]};
    if (part->first == 0) part->ranges[row] = band;
  }
  fs_team_join(team, (double *)NULL, 0, 0);
  return finite;
}

/* Eight-point Gauss-Legendre on a piece of 3 kT is good to 1e-10 of the Fermi function. */
FS_CONSTANT double fs_legendre(int node, bool weight) {
  const double places[4] = {0.1834346424956498, 0.525532409916329, 0.7966664774136267, 0.9602898564975363};
  const double weights[4] = {0.362683783378362, 0.31370664587788727, 0.22238103445337448,
                             0.10122853629037626};
  return weight ? weights[node / 2] / 2 : (1 + (node % 2 ? places[node / 2] : -places[node / 2])) / 2;
}

/* Where a piece that starts at `from` ends: at the next corner, the neutral Fermi level, or after a step. */
FS_INLINE double fs_piece_end(const fs_quadrature *rule, const double *e, double from) {
  double end = from >= rule->calm.least && from < rule->calm.most
                   ? rule->calm.most
                   : fs_max(from + rule->step, fs_just_above(from));
  end = fs_min(end, from < e[1] ? e[1] : from < e[2] ? e[2] : e[3]);
  return fs_min(from < rule->cut ? fs_min(end, rule->cut) : end, rule->window.most);
}

FS_ANY_TEAM
FS_INLINE void fs_take_node(fs_team *team, fs_pass pass, const fs_method *method, const fs_request *request,
                            double e, double w, double *sums) {
  if (pass == FS_PASS_SELECT)
    fs_team_take_node(team, e, w);
  else
    fs_smear_node(pass, method, request, e, w, sums);
}

/* Fermi-Dirac sees a tetrahedron as weighted levels: the nodes of a quadrature of its density of states. */
FS_ANY_TEAM
FS_INLINE void fs_smear_tetrahedron(fs_team *team, fs_pass pass, const fs_method *method,
                                    const fs_request *request, const double *e, double size, double *sums) {
  const fs_quadrature *rule = &team->part.rule;
  if (e[0] == e[3] && e[0] >= rule->window.least && e[0] <= rule->window.most)
    fs_take_node(team, pass, method, request, e[0], size, sums);
  double to = fs_max(e[0], rule->window.least);
  while (to < fs_min(e[3], rule->window.most)) {
    const double from = to;
    to = fs_piece_end(rule, e, from);
    /* Distances from the piece's start keep their digits where corners nearly coincide. */
    const double near[4] = {e[0] - from, e[1] - from, e[2] - from, e[3] - from};
    for (int node = 0; node < 8; node++) {
      double x = (to - from) * fs_legendre(node, false);
      fs_take_node(team, pass, method, request, from + x,
                   size * (to - from) * fs_legendre(node, true) * fs_cut_at(near, x).density, sums);
    }
  }
}

/* The corners' weights at kT > 0: those at kT = 0, averaged over -df/dE. */
FS_INLINE void fs_smear_weights(const fs_quadrature *rule, const fs_request *request, const double *e,
                                double *weights) {
  FS_UNROLL
  for (int i = 0; i < 4; i++)
    weights[i] = 0.25 / (1 + exp(((e[3] - request->anchor) - request->offset) * request->beta));
  double to = fs_max(e[0], rule->window.least);
  while (to < fs_min(e[3], rule->window.most)) {
    const double from = to;
    to = fs_piece_end(rule, e, from);
    const double near[4] = {e[0] - from, e[1] - from, e[2] - from, e[3] - from};
    for (int node = 0; node < 8; node++) {
      double x = (to - from) * fs_legendre(node, false),
             y = exp(-fabs(((from - request->anchor) - request->offset) + x) * request->beta);
      const fs_cut cut = fs_cut_at(near, x);
      FS_UNROLL
      for (int i = 0; i < 4; i++)
        weights[i] +=
            cut.weights[i] * (to - from) * request->beta * fs_legendre(node, true) * y / ((1 + y) * (1 + y));
    }
  }
}

/* Occupations are summed as integers, whose sums do not depend on their order. */
#define FS_FULL_LEVEL 0x1p59

/* Fills w[4], which are `stride` apart, unless the tetrahedron is empty. Returns whether it did. */
FS_INLINE bool fs_corner_weights(const fs_mesh_part *part, const fs_request *request, const double *corners,
                                 const double *e, double *w, ptrdiff_t stride) {
  if (e[0] > request->high) return false;
  fs_cut cut;
  FS_UNROLL
  for (int i = 0; i < 4; i++)
    w[i * stride] = cut.weights[i] =
        e[0] == request->low && e[3] == e[0] && request->beta == 0 ? request->step.fill / 4 : 0.25;
  if (e[3] < request->low || (e[3] == request->low && request->beta == 0)) return true;
  if (request->beta > 0) fs_smear_weights(&part->rule, request, e, cut.weights);
  if (request->beta == 0) cut = fs_cut_at(e, request->low);
  if (request->beta == 0 && part->mesh->bloechl) fs_add_bloechl_term(e, &cut);
  FS_UNROLL
  for (int i = 0; i < 4; i++) w[i * stride] = fs_weight_of_corner(e, cut.weights, corners[i]);
  return true;
}

/* Adds the corners' weights w[4][width] to the tetrahedron's points, in that many neighbouring bands from
 * `first`. */
FS_ANY_TEAM
FS_INLINE void fs_spread_weights(fs_team *team, int points, int width, const int *k, int64_t first,
                                 const double *w, double size) {
  const fs_mesh_part *part = &team->part;
  FS_UNROLL
  for (int i = 0; i < points; i++) {
    int64_t *sums = (int64_t *)part->system.occupations + first + (int64_t)k[i] * part->bands;
    const double scale = size * FS_FULL_LEVEL / part->mesh->sizes[k[i]];
    FS_SIMD
    for (int lane = 0; lane < width; lane++) {
      double weight = points == 4 ? w[i * width + lane]
                                  : fs_fit_factor(i, 0) * w[lane] + fs_fit_factor(i, 1) * w[width + lane] +
                                        fs_fit_factor(i, 2) * w[2 * width + lane] +
                                        fs_fit_factor(i, 3) * w[3 * width + lane];
      fs_team_add(team, sums + lane, (int64_t)(weight * scale));
    }
  }
}

/* One tetrahedron in `rows`, which are among the `width` from `start`. */
FS_ANY_TEAM
FS_INLINE void fs_visit_tetrahedron(fs_team *team, fs_pass pass, int points, int width,
                                    const fs_method *method, const fs_request *request, const int *k,
                                    double size, int start, fs_range rows, double *sums) {
  const fs_mesh_part *part = &team->part;
  const int64_t first = fs_level_index(part, start, 0);
  double levels[4 * FS_LANES], sorted[4 * FS_LANES], w[4 * FS_LANES];
  bool occupied = false;
  if (part->system.single)
    fs_corner_levels((const float *)part->system.levels + first, true, part->bands, points, width, k, levels);
  else
    fs_corner_levels((const double *)part->system.levels + first, false, part->bands, points, width, k,
                     levels);
  fs_sort_corners(levels, width, sorted);
  for (int i = 0; pass == FS_PASS_OCCUPY && i < 4 * width; i++) w[i] = 0;
  for (int lane = width == 1 ? 0 : (int)rows.first - start;
       lane < (width == 1 ? 1 : rows.first + rows.count - start); lane++) {
    const double corners[4] = {levels[lane], levels[width + lane], levels[2 * width + lane],
                               levels[3 * width + lane]};
    const double e[4] = {sorted[lane], sorted[width + lane], sorted[2 * width + lane],
                         sorted[3 * width + lane]};
    if (pass == FS_PASS_OCCUPY)
      occupied |= fs_corner_weights(part, request, corners, e, w + lane, width);
    else if (pass != FS_PASS_COUNT)
      fs_smear_tetrahedron(team, pass, method, request, e, size * part->mesh->unit, sums);
    else if (e[3] < request->low || e[0] > request->high || !fs_team_keep(team, e, size))
      fs_count_tetrahedron(part->mesh->bloechl, request->pivot, e, size, sums);
  }
  if (occupied) fs_spread_weights(team, points, width, k, first, w, size);
}

/* Each thread takes every stride-th tetrahedron, through the bands that reach into the energies, `width` at a
 * time. */
FS_ANY_TEAM
FS_INLINE void fs_walk_mesh(fs_team *team, fs_pass pass, int points, int width, const fs_method *method,
                            const fs_request *request, fs_interval energies, double *sums) {
  const fs_mesh_part *part = &team->part;
  for (int spin = 0; spin < part->mesh->spins; spin++) {
    const fs_range rows = fs_rows_reaching(part, spin, energies);
    const int end = (int)(rows.first + rows.count), last_start = (spin + 1) * part->bands - width;
    for (int t = part->first; rows.count && t < part->mesh->tetrahedra; t += part->stride) {
      int k[FS_STENCIL];
      const double size = fs_tetrahedron_points(part->mesh, points, t, k);
      for (int row = (int)rows.first; row < end; row += width) {
        const fs_range some = {row, end - row < width ? end - row : width};
        fs_visit_tetrahedron(team, pass, points, width, method, request, k, size,
                             row < last_start ? row : last_start, some, sums);
      }
    }
  }
}

FS_ANY_TEAM
FS_INLINE void fs_pass_over_mesh(fs_team *team, fs_pass pass, const fs_method *method,
                                 const fs_request *request, fs_interval energies, double *sums) {
  team->passes++;
  if (team->part.mesh->points == 4)
    fs_walk_mesh(team, pass, 4, 1, method, request, energies, sums);
  else if (FS_LANES > 1 && team->part.bands >= FS_LANES && (pass == FS_PASS_COUNT || pass == FS_PASS_OCCUPY))
    fs_walk_mesh(team, pass, FS_STENCIL, FS_LANES, method, request, energies, sums);
  else
    fs_walk_mesh(team, pass, FS_STENCIL, 1, method, request, energies, sums);
}

#endif
