/* The pass that counts a mesh's states below an energy, at kT = 0. Its unit is a tetrahedron of
 * multiplicity 1. *Flat* tetrahedra, whose corners are equal, make the count jump. */
#ifndef FS_TETRAHEDRA_COUNT_H
#define FS_TETRAHEDRA_COUNT_H

#include "tetrahedra/walk.h"

enum {
  FS_MESH_MINUS_BELOW, /* the nearest corners of tetrahedra that lie wholly below, and wholly above */
  FS_MESH_ABOVE,
  FS_MESH_MINUS_FLAT_BELOW, /* the same of flat ones */
  FS_MESH_FLAT_ABOVE,
  FS_MESH_BOTTOM, /* the furthest corners of those that the energy cuts */
  FS_MESH_MINUS_TOP,
  FS_MESH_MINIMA,
  FS_MESH_WHOLE = FS_MESH_MINIMA, /* these three are the sums of their cuts */
  FS_MESH_PART,
  FS_MESH_DENSITY,
  FS_MESH_FULL, /* how many lie below the energy, are cut by it, and lie flat at it */
  FS_MESH_CUT,
  FS_MESH_JUMP,
  FS_MESH_ENERGY,
  FS_MESH_BLOECHL, /* what his term adds to the energy */
  FS_MESH_SUMS
};

typedef struct {
  double corners[4]; /* sorted */
  double size;
} fs_kept_tetrahedron;

/* The tetrahedra that reach into a range of energies, which is all that later counts in that range need. A
 * CPU keeps them. A GPU does not, since generating one costs less than reading it back. */
typedef struct {
  fs_kept_tetrahedron *list;
  int64_t count, room;
  bool overflowed;
  fs_interval range;           /* or an empty one, if nothing is kept */
  double others[FS_MESH_SUMS]; /* the sums of the tetrahedra that were walked with them */
} fs_kept_tetrahedra;

/* `kept` may be NULL, here and below. */
FS_INLINE void fs_forget_tetrahedra(fs_kept_tetrahedra *kept) {
  if (kept) kept->range = fs_nowhere();
}

FS_INLINE void fs_lower(double *least, double value) {
  *least = fs_min(*least, value);
}

FS_INLINE double fs_mean_corner(const double *e) {
  return 0.25 * ((e[0] + e[1]) + (e[2] + e[3]));
}

FS_INLINE void fs_count_cut_tetrahedron(bool bloechl, double energy, const double *e, double size,
                                        double *sums) {
  const fs_cut cut = fs_cut_at(e, energy);
  const double mean = fs_mean_corner(e);
  fs_lower(&sums[FS_MESH_BOTTOM], e[0]);
  fs_lower(&sums[FS_MESH_MINUS_TOP], -e[3]);
  sums[FS_MESH_CUT] += size;
  sums[FS_MESH_WHOLE] += size * cut.whole;
  sums[FS_MESH_PART] += size * cut.part;
  sums[FS_MESH_DENSITY] += size * cut.density;
  double squares = 0;
  FS_UNROLL
  for (int i = 0; i < 4; i++) {
    sums[FS_MESH_ENERGY] += size * cut.weights[i] * e[i];
    squares += (e[i] - mean) * (e[i] - mean);
  }
  if (bloechl) sums[FS_MESH_BLOECHL] -= size * cut.density * squares / 10;
}

/* Adds a tetrahedron with the sorted corners e[4]. */
FS_INLINE void fs_count_tetrahedron(bool bloechl, double energy, const double *e, double size, double *sums) {
  const bool flat = e[0] == e[3];
  if (flat && e[0] == energy) {
    sums[FS_MESH_JUMP] += size;
  } else if (e[0] >= energy) {
    fs_lower(&sums[FS_MESH_ABOVE], e[0]);
    if (flat) fs_lower(&sums[FS_MESH_FLAT_ABOVE], e[0]);
  } else if (e[3] <= energy) {
    fs_lower(&sums[FS_MESH_MINUS_BELOW], -e[3]);
    if (flat) fs_lower(&sums[FS_MESH_MINUS_FLAT_BELOW], -e[0]);
    sums[FS_MESH_FULL] += size;
    sums[FS_MESH_ENERGY] += size * 0.25 * ((e[0] + e[1]) + (e[2] + e[3]));
  } else {
    fs_count_cut_tetrahedron(bloechl, energy, e, size, sums);
  }
}

/* Returns whether the tetrahedron reaches into the range, and there was room for it. */
FS_INLINE bool fs_keep_tetrahedron(fs_kept_tetrahedra *kept, const double *e, double size) {
  if (!kept || e[3] < kept->range.least || e[0] > kept->range.most) return false;
  kept->overflowed |= kept->count == kept->room;
  if (kept->overflowed) return false;
  const fs_kept_tetrahedron tetrahedron = {.corners = {e[0], e[1], e[2], e[3]}, .size = size};
  kept->list[kept->count++] = tetrahedron;
  return true;
}

typedef struct {
  double energy;
  fs_kept_tetrahedra *kept;
  double sums[FS_MESH_SUMS];
} fs_mesh_count_pass;

FS_INLINE void fs_visit_to_count(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                 void *context) {
  fs_mesh_count_pass *pass = (fs_mesh_count_pass *)context;
  for (int lane = tetrahedron->first_lane; lane < tetrahedron->end_lane; lane++) {
    double e[4];
    fs_lane_of(tetrahedron, tetrahedron->sorted, lane, e);
    if (!fs_keep_tetrahedron(pass->kept, e, tetrahedron->size))
      fs_count_tetrahedron(on_mesh->mesh->bloechl, pass->energy, e, tetrahedron->size, pass->sums);
  }
}

/* Sums the rows that reach into `walked`, but for the tetrahedra that it keeps. */
FS_COLD void fs_walk_to_count(fs_mesh_spectrum *shared, double energy, fs_interval walked,
                              fs_kept_tetrahedra *kept, double *sums) {
  const fs_mesh_spectrum on_mesh = *shared; /* a copy stays in registers, as the pass does */
  fs_mesh_count_pass pass;
  pass.energy = energy;
  pass.kept = kept;
  fs_start_sums(pass.sums, FS_MESH_SUMS, FS_MESH_MINIMA);
  fs_walk_mesh(&on_mesh, walked, true, fs_visit_to_count, &pass);
  FS_UNROLL
  for (int k = 0; k < FS_MESH_SUMS; k++) sums[k] = pass.sums[k];
  fs_team_join(&on_mesh.spectrum.team, sums, FS_MESH_SUMS, FS_MESH_MINIMA);
  fs_note_pass(&shared->spectrum, FS_EVERY_LEVEL, false);
}

/* Adds the rows that do not reach into `walked`. With a fit, only a bound on their edges is known: it lies
 * further from the energy than the edge does. */
FS_INLINE void fs_count_other_rows(const fs_mesh_spectrum *on_mesh, fs_interval walked, double *sums) {
  const bool fitted = fs_is_fitted(on_mesh->mesh);
  for (int spin = 0; spin < on_mesh->mesh->spins; spin++) {
    const fs_range reaching = fs_rows_reaching(on_mesh, spin, walked);
    for (int row = spin * on_mesh->bands; row < (spin + 1) * on_mesh->bands; row++) {
      if (fs_is_among(reaching, row)) continue;
      const fs_band band = on_mesh->rows[row];
      if (band.least > walked.most) {
        fs_lower(&sums[FS_MESH_ABOVE], fitted ? band.most : band.least);
      } else {
        fs_lower(&sums[FS_MESH_MINUS_BELOW], fitted ? -band.least : -band.most);
        sums[FS_MESH_FULL] += on_mesh->mesh->total;
        sums[FS_MESH_ENERGY] += band.sum;
      }
    }
  }
}

/* The count, by a walk that keeps nothing. */
FS_STEP void fs_count_by_walking(fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, double energy,
                                 fs_interval walked, double *sums) {
  fs_forget_tetrahedra(kept);
  fs_walk_to_count(on_mesh, energy, walked, NULL, sums);
  fs_count_other_rows(on_mesh, walked, sums);
}

/* The count at an energy in the kept range. A list that overflowed serves only the count that made it. */
FS_STEP void fs_count_from_kept(const fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, double energy,
                                double *sums) {
  memcpy(sums, kept->others, sizeof kept->others);
  for (int64_t t = 0; t < kept->count; t++)
    fs_count_tetrahedron(on_mesh->mesh->bloechl, energy, kept->list[t].corners, kept->list[t].size, sums);
  fs_count_other_rows(on_mesh, kept->range, sums);
  if (kept->overflowed) fs_forget_tetrahedra(kept);
}

/* Sets sums[FS_MESH_SUMS] for that energy. The next counts will probably be within `next_within` of it. */
FS_STEP void fs_count_on_mesh(fs_mesh_spectrum *on_mesh, fs_kept_tetrahedra *kept, double energy,
                              double next_within, double *sums) {
  const fs_interval nearby = fs_between(energy - next_within, energy + next_within);
  if (kept && !fs_contains(kept->range, energy) && nearby.least < nearby.most) {
    kept->count = 0;
    kept->overflowed = false;
    kept->range = nearby;
    fs_walk_to_count(on_mesh, energy, nearby, kept, kept->others);
  }
  if (kept && fs_contains(kept->range, energy))
    fs_count_from_kept(on_mesh, kept, energy, sums);
  else
    fs_count_by_walking(on_mesh, kept, energy, fs_between(energy, energy), sums);

  /* In a gap the fitted band edges themselves are needed, so their rows are walked too. */
  if (fs_is_fitted(on_mesh->mesh) && !(sums[FS_MESH_CUT] > 0)) {
    const fs_interval gap =
        fs_between(fs_min(energy, -sums[FS_MESH_MINUS_BELOW]), fs_max(energy, sums[FS_MESH_ABOVE]));
    fs_count_by_walking(on_mesh, kept, energy, gap, sums);
  }
}

#endif
