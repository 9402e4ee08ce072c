/* The stability region: the potentials of the host's elements at which it is in equilibrium, and no other
 * phase forms. It is a convex polytope, which is known by its corners. An *axis* is one of the host's
 * elements, by its place in the host's formula. */
#ifndef FS_REGION_H
#define FS_REGION_H

#include "io/growth/phases.h"

enum { FS_MOST_BOUNDING_PHASES = 256, FS_LONGEST_LABEL = 512 };

/* Potentials that differ by less are the same. */
#define FS_SAME_POTENTIAL 1e-9

typedef struct {
  double potentials[FS_MOST_HOST_ELEMENTS];
  uint64_t
      meeting[FS_MOST_BOUNDING_PHASES / 64]; /* a bit for each bounding phase that meets the host there */
} fs_corner;

/* The region, or a cut through it. It starts zeroed, and its owner frees `corners`. */
typedef struct {
  fs_corner *corners;
  int64_t count;
} fs_polytope;

typedef struct {
  const fs_phases *phases;
  const fs_phase *bounding[FS_MOST_BOUNDING_PHASES]; /* those that touch it, in the table's order */
  int bounding_count;
  fs_polytope whole;
} fs_region;

/* hull.c. If the region is empty, the error names the phases that the host decomposes into. */
int fs_find_region(const fs_phases *phases, fs_region *region);

int fs_add_corner(fs_polytope *polytope, const fs_corner *corner);

/* Whether all the phases that meet at `fewer` meet at `more` too. */
bool fs_meets_all_of(const fs_corner *more, const fs_corner *fewer);

/* The least and the greatest potential along an axis. */
void fs_extent_of(const fs_polytope *polytope, int axis, double extent[2]);

/* Appends to `cut` the corners of the part where an axis has that potential, or has the nearest that it can.
 */
int fs_cut_polytope(const fs_polytope *polytope, int axis, double potential, fs_polytope *cut);

/* The host and the phases that meet it there, such as SrTiO3-TiO2-O2. */
void fs_label_corner(const fs_region *region, const fs_corner *corner, char label[FS_LONGEST_LABEL]);

/* Finds a corner by its phases, in any order and with or without the host, or by a name such as O-rich. Of
 * corners that are equally rich or poor, it takes the one that is richest in the host's earliest other
 * element, and then sets *tied. */
int fs_find_corner(const fs_region *region, const fs_polytope *polytope, const fs_strings *elements,
                   const char *name, const fs_corner **corner, bool *tied);

#endif
