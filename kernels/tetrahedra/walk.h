/* A system on a mesh as a spectrum, and the walk over its tetrahedra that every pass over it takes. A *row*
 * is one band of one spin. */
#ifndef FS_TETRAHEDRA_WALK_H
#define FS_TETRAHEDRA_WALK_H

#include "numerics/spectrum.h"
#include "tetrahedra/corners.h"

typedef struct {
  fs_spectrum spectrum;
  const fs_mesh *mesh;
  fs_band *rows; /* [spins][bands], which the team shares */
  int bands;
} fs_mesh_spectrum;

FS_INLINE int fs_row_count(const fs_mesh_spectrum *on_mesh) {
  return on_mesh->mesh->spins * on_mesh->bands;
}

FS_INLINE int64_t fs_level_index(const fs_mesh_spectrum *on_mesh, int row, int kpoint) {
  const int spin = row >= on_mesh->bands;
  const int band = row - spin * on_mesh->bands;
  return ((int64_t)spin * on_mesh->mesh->kpoints + kpoint) * on_mesh->bands + band;
}

FS_INLINE double fs_level_of_row(const fs_mesh_spectrum *on_mesh, int row, int kpoint) {
  return fs_level_at(&on_mesh->spectrum.system, fs_level_index(on_mesh, row, kpoint));
}

/* How many neighbouring rows are surveyed together, since memory delivers their levels together. */
enum { FS_SURVEYED_ROWS = 4 };

/* Fills in the rows, and returns whether every level is finite. It comes before any walk. */
FS_STEP bool fs_survey_rows(const fs_mesh_spectrum *on_mesh) {
  enum {
    LEAST = 0,
    MINUS_MOST = FS_SURVEYED_ROWS,
    MINIMA = 2 * FS_SURVEYED_ROWS,
    SUM = MINIMA,
    SUMS = 3 * FS_SURVEYED_ROWS
  };
  const fs_team *team = &on_mesh->spectrum.team;
  const fs_mesh *mesh = on_mesh->mesh;
  const int last_row = fs_row_count(on_mesh) - 1;
  bool finite = true;
  for (int first = 0; first <= last_row; first += FS_SURVEYED_ROWS) {
    double sums[SUMS];
    fs_start_sums(sums, SUMS, MINIMA);
    for (int kpoint = team->rank; kpoint < mesh->kpoints; kpoint += team->size) {
      FS_UNROLL
      for (int k = 0; k < FS_SURVEYED_ROWS; k++) {
        const double level = fs_level_of_row(on_mesh, first + k < last_row ? first + k : last_row, kpoint);
        sums[LEAST + k] = fs_min(sums[LEAST + k], level);
        sums[MINUS_MOST + k] = fs_min(sums[MINUS_MOST + k], -level);
        sums[SUM + k] += mesh->sizes[kpoint] * level;
      }
    }
    fs_team_join(team, sums, SUMS, MINIMA);
    FS_UNROLL
    for (int k = 0; k < FS_SURVEYED_ROWS; k++) {
      finite &= fs_is_finite(sums[SUM + k]);
      const fs_band band = {.least = sums[LEAST + k], .most = -sums[MINUS_MOST + k], .sum = sums[SUM + k]};
      if (first + k <= last_row && fs_team_writes(team)) on_mesh->rows[first + k] = band;
    }
  }
  fs_team_wait(team);
  return finite;
}

/* The energies that a row's corners can have. */
FS_INLINE fs_interval fs_row_bounds(const fs_mesh_spectrum *on_mesh, int row) {
  const fs_band band = on_mesh->rows[row];
  const double overshoot = fs_is_fitted(on_mesh->mesh) ? FS_OVERSHOOT * (band.most - band.least) : 0.0;
  return fs_between(band.least - overshoot, band.most + overshoot);
}

/* From the first to the last of a spin's rows that may reach into the energies. */
FS_INLINE fs_range fs_rows_reaching(const fs_mesh_spectrum *on_mesh, int spin, fs_interval energies) {
  fs_range rows = {.first = 0, .count = 0};
  for (int row = spin * on_mesh->bands; row < (spin + 1) * on_mesh->bands; row++) {
    const fs_interval bounds = fs_row_bounds(on_mesh, row);
    if (bounds.most < energies.least || bounds.least > energies.most) continue;
    if (!rows.count) rows.first = row;
    rows.count = row + 1 - rows.first;
  }
  return rows;
}

FS_INLINE bool fs_is_among(fs_range rows, int row) {
  return row >= rows.first && row < rows.first + rows.count;
}

/* One tetrahedron in `width` neighbouring rows, each in a lane of a vector. */
typedef struct {
  int points, width;              /* constants, once the walk is inlined */
  const int *kpoints;             /* [points] */
  double size;                    /* its multiplicity */
  int64_t first_level;            /* the index of lane 0's level at k-point 0 */
  int first_lane, end_lane;       /* those whose rows are to be visited */
  const double *corners, *sorted; /* [4][width] */
} fs_tetrahedron;

/* Copies one lane of a tetrahedron's `corners` or `sorted` to four[4]. */
FS_INLINE void fs_lane_of(const fs_tetrahedron *tetrahedron, const double *levels, int lane, double *four) {
  FS_UNROLL
  for (int i = 0; i < 4; i++) four[i] = levels[i * tetrahedron->width + lane];
}

/* What a pass does with each tetrahedron. The walk is inlined with it, so the call costs nothing. */
typedef void (*fs_tetrahedron_visitor)(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron,
                                       void *pass);

/* Each thread takes its own tetrahedra through those of one spin's rows. */
FS_INLINE void fs_walk_rows(const fs_mesh_spectrum *on_mesh, int points, int width, int spin, fs_range rows,
                            fs_tetrahedron_visitor visit, void *pass) {
  const fs_team *team = &on_mesh->spectrum.team;
  const fs_system *system = &on_mesh->spectrum.system;
  const int end = (int)(rows.first + rows.count);
  const int last_start = (spin + 1) * on_mesh->bands - width; /* of a vector that stays among the bands */
  for (int t = team->rank; t < on_mesh->mesh->tetrahedra; t += team->size) {
    int kpoints[FS_STENCIL];
    double corners[4 * FS_LANES];
    double sorted[4 * FS_LANES];
    const double size = fs_tetrahedron_points(on_mesh->mesh, points, t, kpoints);
    for (int row = (int)rows.first; row < end; row += width) {
      const int start = row < last_start ? row : last_start;
      const int64_t first = fs_level_index(on_mesh, start, 0);
      if (system->single)
        fs_corner_levels((const float *)system->levels + first, true, on_mesh->bands, points, width, kpoints,
                         corners);
      else
        fs_corner_levels((const double *)system->levels + first, false, on_mesh->bands, points, width,
                         kpoints, corners);
      fs_sort_corners(corners, width, sorted);
      const fs_tetrahedron tetrahedron = {.points = points,
                                          .width = width,
                                          .kpoints = kpoints,
                                          .size = size,
                                          .first_level = first,
                                          .first_lane = width == 1 ? 0 : row - start,
                                          .end_lane = width == 1 || end - start > width ? width : end - start,
                                          .corners = corners,
                                          .sorted = sorted};
      visit(on_mesh, &tetrahedron, pass);
    }
  }
}

/* Visits every tetrahedron in the rows that reach into the energies. A visitor that is `light` beside the fit
 * gets several rows at a time. */
FS_INLINE void fs_walk_mesh(const fs_mesh_spectrum *on_mesh, fs_interval energies, bool light,
                            fs_tetrahedron_visitor visit, void *pass) {
  for (int spin = 0; spin < on_mesh->mesh->spins; spin++) {
    const fs_range rows = fs_rows_reaching(on_mesh, spin, energies);
    if (!rows.count) continue;
    if (!fs_is_fitted(on_mesh->mesh))
      fs_walk_rows(on_mesh, 4, 1, spin, rows, visit, pass);
    else if (FS_LANES > 1 && light && on_mesh->bands >= FS_LANES)
      fs_walk_rows(on_mesh, FS_STENCIL, FS_LANES, spin, rows, visit, pass);
    else
      fs_walk_rows(on_mesh, FS_STENCIL, 1, spin, rows, visit, pass);
  }
}

#endif
