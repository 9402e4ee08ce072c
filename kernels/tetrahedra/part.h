/* A thread's part in a system on a mesh, and what one tetrahedron adds to a pass. */
#ifndef FS_PART_H
#define FS_PART_H

#include "numerics/levels.h"
#include "tetrahedra/corners.h"

/* How the density of states is turned into weighted levels for kT > 0. */
typedef struct {
  fs_interval window; /* what lies outside is dropped */
  fs_interval
      calm; /* where the occupation is 0 or 1 to rounding, so that pieces need not be short; or empty */
  double step, cut; /* the longest other piece, and an energy that none straddles */
} fs_quadrature;

typedef struct {
  fs_system system;
  const fs_mesh *mesh;
  fs_band *ranges; /* [spins][bands], which the team shares */
  int bands, first, stride;
  fs_quadrature rule;
} fs_mesh_part;

FS_INLINE int64_t fs_level_index(const fs_mesh_part *part, int row, int k) {
  int spin = row >= part->bands;
  return ((int64_t)spin * part->mesh->kpoints + k) * part->bands + (row - spin * part->bands);
}

FS_INLINE fs_interval fs_row_bounds(const fs_mesh_part *part, int row) {
  const fs_band band = part->ranges[row];
  double overshoot = part->mesh->points == 4 ? 0 : FS_OVERSHOOT * (band.most - band.least);
  fs_interval bounds = {band.least - overshoot, band.most + overshoot};
  return bounds;
}

/* From the first to the last of a spin's rows that may reach into the energies. */
FS_INLINE fs_range fs_rows_reaching(const fs_mesh_part *part, int spin, fs_interval energies) {
  fs_range rows = {0, 0};
  for (int row = spin * part->bands; row < (spin + 1) * part->bands; row++) {
    if (fs_row_bounds(part, row).most < energies.least || fs_row_bounds(part, row).least > energies.most)
      continue;
    if (!rows.count) rows.first = row;
    rows.count = row + 1 - rows.first;
  }
  return rows;
}

/* The count at an energy, in multiplicities. *Flat* tetrahedra, whose corners are equal, make it jump. */
enum {
  FS_MESH_BELOW,
  FS_MESH_ABOVE, /* the nearest corner of a tetrahedron that lies wholly on that side */
  FS_MESH_FLAT_BELOW,
  FS_MESH_FLAT_ABOVE, /* the same of a flat one */
  FS_MESH_BOTTOM,
  FS_MESH_TOP, /* the furthest corners of those that the energy cuts */
  FS_MESH_MINIMA,
  FS_MESH_WHOLE = FS_MESH_MINIMA,
  FS_MESH_PART,
  FS_MESH_DENSITY,
  FS_MESH_FULL,
  FS_MESH_CUT,
  FS_MESH_JUMP, /* how many lie below it, are cut by it, and lie flat at it */
  FS_MESH_ENERGY,
  FS_MESH_BLOECHL,
  FS_MESH_SUMS
};

FS_INLINE void fs_lower(double *least, double value) {
  *least = fs_min(*least, value);
}

FS_INLINE void fs_count_tetrahedron(bool bloechl, double energy, const double *e, double size, double *sums) {
  if (e[0] == e[3] && e[0] == energy) {
    sums[FS_MESH_JUMP] += size;
  } else if (e[0] >= energy) {
    fs_lower(&sums[FS_MESH_ABOVE], e[0]);
    if (e[0] == e[3]) fs_lower(&sums[FS_MESH_FLAT_ABOVE], e[0]);
  } else if (e[3] <= energy) {
    fs_lower(&sums[FS_MESH_BELOW], -e[3]);
    if (e[0] == e[3]) fs_lower(&sums[FS_MESH_FLAT_BELOW], -e[0]);
    sums[FS_MESH_FULL] += size;
    sums[FS_MESH_ENERGY] += size * 0.25 * ((e[0] + e[1]) + (e[2] + e[3]));
  } else {
    const fs_cut cut = fs_cut_at(e, energy);
    double mean = 0.25 * ((e[0] + e[1]) + (e[2] + e[3])), spread = 0;
    fs_lower(&sums[FS_MESH_BOTTOM], e[0]);
    fs_lower(&sums[FS_MESH_TOP], -e[3]);
    sums[FS_MESH_CUT] += size;
    sums[FS_MESH_WHOLE] += size * cut.whole;
    sums[FS_MESH_PART] += size * cut.part;
    sums[FS_MESH_DENSITY] += size * cut.density;
    FS_UNROLL
    for (int i = 0; i < 4; i++) {
      sums[FS_MESH_ENERGY] += size * cut.weights[i] * e[i];
      spread += (e[i] - mean) * (e[i] - mean);
    }
    if (bloechl) sums[FS_MESH_BLOECHL] -= size * cut.density * spread / 10;
  }
}

/* A level of FS_PASS_TAILS or FS_PASS_OBSERVE. */
FS_INLINE void fs_smear_node(fs_pass pass, const fs_method *method, const fs_request *request, double e,
                             double w, double *sums) {
  double d = fs_level_distance(pass, request, e, w), decay = fs_level_decay(pass, FS_FERMI, request, d);
  fs_add_level(pass, FS_FERMI, true, method, request, e, w, d, decay,
               fs_level_ratio(pass, FS_FERMI, request, d, decay), sums);
}

#endif
