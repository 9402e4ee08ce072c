/* Fills a mesh at kT = 0, by a search on its piecewise cubic count. */
#ifndef FS_TETRAHEDRA_FILLING_H
#define FS_TETRAHEDRA_FILLING_H

#include "numerics/smearing.h"
#include "numerics/step.h"
#include "tetrahedra/count.h"

/* The filling up to mu. Its target is base + extra, in the count's unit, and the two are never added. */
typedef struct {
  double mu, base, extra;
  double below, above; /* the band edges, which are mu unless it lies in a gap */
  double sums[FS_MESH_SUMS];
} fs_filling;

/* The count just below mu, less the target. */
FS_INLINE double fs_filling_error(const fs_filling *filling) {
  const double whole = filling->sums[FS_MESH_FULL] + filling->sums[FS_MESH_WHOLE];
  return ((whole - filling->base) - filling->extra) + filling->sums[FS_MESH_PART];
}

/* How flat tetrahedra at mu are filled. */
FS_INLINE fs_occupancy fs_occupancy_at_jump(const fs_filling *filling) {
  const double jump = filling->sums[FS_MESH_JUMP];
  const double error = fs_filling_error(filling);
  if (!(jump > 0)) return fs_occupancy_of(0.5, 0.5);
  return fs_occupancy_of(fs_clamp(-error / jump, 0, 1), fs_clamp((error + jump) / jump, 0, 1));
}

/* The mean number of rows below an energy, over some thousands of the k-points. */
FS_STEP double fs_sampled_rows_below(const fs_mesh_spectrum *on_mesh, double energy) {
  enum { ROWS_BELOW, KPOINTS, SUMS };
  const fs_team *team = &on_mesh->spectrum.team;
  const fs_mesh *mesh = on_mesh->mesh;
  const int step = mesh->kpoints / 4096 | 1;
  double sums[SUMS] = {0};
  for (int kpoint = team->rank * step; kpoint < mesh->kpoints; kpoint += team->size * step) {
    int below = 0;
    for (int row = 0; row < fs_row_count(on_mesh); row++)
      below += fs_level_of_row(on_mesh, row, kpoint) < energy;
    sums[ROWS_BELOW] += mesh->sizes[kpoint] * below;
    sums[KPOINTS] += mesh->sizes[kpoint];
  }
  fs_team_join(team, sums, SUMS, 0);
  return sums[ROWS_BELOW] / sums[KPOINTS];
}

/* Where the levels of those k-points hold the count, which on a fine mesh is close to mu. It bisects to a
 * part in 8,000 of their range. */
FS_STEP double fs_first_guess(const fs_mesh_spectrum *on_mesh, double count) {
  fs_root_search search = fs_search_between(FS_INFINITY, -FS_INFINITY);
  for (int row = 0; row < fs_row_count(on_mesh); row++) {
    search.low = fs_min(search.low, on_mesh->rows[row].least);
    search.high = fs_max(search.high, on_mesh->rows[row].most);
  }
  for (int round = 0;; round++) {
    const double middle = fs_safeguarded_step(&search, FS_NAN, FS_NAN);
    const double error = fs_sampled_rows_below(on_mesh, middle) - count / on_mesh->mesh->total;
    if (round == 12 || fabs(error) < 1e-6) return middle;
    fs_narrow_search(&search, middle, error < 0);
  }
}

/* The next energy to try. The count has a triple root at a band edge, and jumps at flat tetrahedra, and
 * Newton's method is slow to find either. So those places are tried outright, on every other pass. */
FS_INLINE double fs_next_energy(const fs_filling *filling, double error, double slack,
                                const fs_root_search *search, int passes) {
  const double *sums = filling->sums;
  const bool upward = error < 0;
  const bool in_gap = sums[FS_MESH_CUT] == 0;
  double edge = upward ? -sums[FS_MESH_MINUS_TOP] : sums[FS_MESH_BOTTOM];
  if (in_gap) edge = upward ? sums[FS_MESH_ABOVE] : -sums[FS_MESH_MINUS_BELOW];
  const double count_at_edge = sums[FS_MESH_FULL] + (upward ? sums[FS_MESH_CUT] : 0.0);
  const bool edge_closes_shell = fabs((count_at_edge - filling->base) - filling->extra) <= slack;
  if ((edge_closes_shell || (in_gap && passes % 2 == 0)) && fs_is_bracketed(search, edge)) return edge;

  const double newton = filling->mu - error / sums[FS_MESH_DENSITY];
  const double flat = upward ? sums[FS_MESH_FLAT_ABOVE] : -sums[FS_MESH_MINUS_FLAT_BELOW];
  return fs_safeguarded_step(search, newton, passes % 2 ? flat : FS_NAN);
}

/* Moves a filling that cuts no tetrahedron to the middle of its gap, and takes the shell's count for its own.
 * Flat tetrahedra at mu are the gap's lower edge if they are `filled`, and else its upper one. */
FS_STEP void fs_close_shell(fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, bool filled,
                            fs_filling *filling) {
  const double *sums = filling->sums;
  const double jump = sums[FS_MESH_JUMP];
  filling->below = jump > 0 && filled ? filling->mu : -sums[FS_MESH_MINUS_BELOW];
  filling->above = jump > 0 && !filled ? filling->mu : sums[FS_MESH_ABOVE];
  filling->base = sums[FS_MESH_FULL] + (filled ? jump : 0.0);
  filling->extra = 0;
  if (filling->below < filling->above) filling->mu = fs_midpoint(filling->below, filling->above);
  if (jump > 0) fs_count_on_mesh(on_mesh, kept, filling->mu, 0, filling->sums);
}

/* Fills base + extra, starting from filling->mu. A gap whose count is within `slack` of that is a closed
 * shell. Returns whether the search converged. */
FS_STEP bool fs_fill_mesh(fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, double slack,
                          fs_filling *filling) {
  enum { MOST_PASSES = 400 };
  fs_root_search search = fs_search_between(FS_INFINITY, -FS_INFINITY);
  for (int row = 0; row < fs_row_count(on_mesh); row++) {
    search.low = fs_min(search.low, fs_just_below(fs_row_bounds(on_mesh, row).least));
    search.high = fs_max(search.high, fs_just_above(fs_row_bounds(on_mesh, row).most));
  }
  const double scale = 1e-3 * (search.high - search.low); /* about the error of a first guess */
  double next_within = 2 * scale;
  fs_forget_tetrahedra(kept);
  for (int passes = 0; passes < MOST_PASSES; passes++) {
    fs_count_on_mesh(on_mesh, kept, filling->mu, next_within, filling->sums);
    double error = fs_filling_error(filling);
    const double jump = filling->sums[FS_MESH_JUMP];
    filling->below = filling->mu;
    filling->above = filling->mu;
    if (filling->sums[FS_MESH_CUT] == 0 && (fabs(error) <= slack || fabs(error + jump) <= slack)) {
      fs_close_shell(on_mesh, kept, fabs(error) > slack, filling);
      return true;
    }
    const bool ends_in_jump = error <= 0 && error + jump >= 0;
    if (ends_in_jump) return true;

    fs_narrow_search(&search, filling->mu, error < 0);
    if (error < 0) error += jump;
    const double precision =
        2 * DBL_EPSILON * fabs(filling->mu) + 1e-14 * scale; /* the second is for mu near 0 */
    if (fabs(error) <= precision * filling->sums[FS_MESH_DENSITY]) return true;
    if (fs_just_above(search.low) >= search.high) return true;

    /* After a long step, too many tetrahedra would be near to be worth keeping. */
    const double next = fs_next_energy(filling, error, slack, &search, passes);
    const double step = fabs(next - filling->mu);
    next_within = step < 100 * scale ? step : 0;
    filling->mu = next;
  }
  return false;
}

/* Sets *doped to the neutral filling with `excess` more electrons. Returns whether the search converged. */
FS_STEP bool fs_dope_mesh(fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, const fs_filling *neutral,
                          double excess, fs_filling *doped) {
  *doped = *neutral;
  doped->extra += excess / on_mesh->mesh->unit;
  if (excess == 0) return true;
  doped->mu = excess > 0 ? neutral->above : neutral->below;
  return fs_fill_mesh(on_mesh, kept, 1e-13 * fabs(doped->extra), doped);
}

#endif
