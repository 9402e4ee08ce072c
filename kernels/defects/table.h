/* A checked table of defects, with its rows sorted into the groups that share a total. */
#ifndef FS_DEFECT_TABLE_H
#define FS_DEFECT_TABLE_H

#include "numerics/portable.h"

/* A row, or with row = -1 the empty state of a site. Members of one group stand together. */
typedef struct {
  int row, defect, site, charge;
  double energy, log_factor; /* of the degeneracy, and in a free group of the sites too */
} fs_member;

/* A *held* group's members share a total, and a free one's are independent. */
typedef struct {
  int first, end;
  bool held;
  double cells, density[2]; /* the total is cells + volume * (the sum of the two), before any quench */
} fs_group;

typedef struct {
  double sites, fixed_density;
} fs_site;

typedef struct {
  int64_t at; /* in the block, or 0 for no values */
  uint32_t count, repeat;
} fs_stored_axis;

typedef struct {
  int element;
  double density;
} fs_held_element;

/* The table's axes. Each element has one, from FS_POTENTIALS on. */
enum { FS_ANNEAL_KT, FS_GAP_CHANGE, FS_POTENTIALS };

/* A *stage* is one equilibrium. Any anneal comes first, and is quenched to the final one. */
enum { FS_FINAL_STAGE, FS_ANNEAL_STAGE, FS_STAGES };

/* Its arrays are in one block, so that one copy takes them to a GPU. The block starts with the members. A
 * quench splits the first groups into the second ones. */
typedef struct {
  int rows, defects, elements, members, sites;
  int groups[2]; /* how many there are before a quench, and after it */
  bool vbm_given, dilute, excess_is_density, annealed;
  const double *block;
  int64_t size, groups_at[2], sites_at, atoms_at, axes_at; /* counted in doubles */
  int held;                                                /* elements; see fermisolve_growth */
  int64_t held_at, lines, first_points_at, starts_at, ends_at;
  const fermisolve_defects *given;
  const fermisolve_growth *growth; /* or NULL */
} fs_defects;

/* What a table's error is about. */
typedef struct {
  int64_t row; /* or -1 */
  bool fixed;  /* that row's fixed value or its defect's */
} fs_culprit;

/* The result starts zeroed, is to be freed after an error too, and keeps pointing at `given` and `growth`. */
int fs_defects_prepare(fs_defects *table, const fermisolve_defects *given, const fermisolve_growth *growth,
                       fs_culprit *culprit);
void fs_defects_free(fs_defects *table);

/* While a table is prepared: returns where in the block that many things of that size will start. */
static inline int64_t fs_take_room(fs_defects *table, int64_t count, size_t size) {
  const int64_t at = table->size;
  table->size += fs_divide_up(count * (int64_t)size, sizeof(double));
  return at;
}

FS_INLINE const fs_member *fs_members(const fs_defects *table) {
  return (const fs_member *)table->block;
}

FS_INLINE const fs_group *fs_groups(const fs_defects *table, bool quenched) {
  return (const fs_group *)(table->block + table->groups_at[quenched]);
}

FS_INLINE const fs_site *fs_sites(const fs_defects *table) {
  return (const fs_site *)(table->block + table->sites_at);
}

FS_INLINE const fs_held_element *fs_held_elements(const fs_defects *table) {
  return (const fs_held_element *)(table->block + table->held_at);
}

FS_INLINE double fs_atoms_added(const fs_defects *table, int row, int element) {
  return table->block[table->atoms_at + (int64_t)row * table->elements + element];
}

/* The value of one of the table's axes at a point, or 0 if it has none. */
FS_INLINE double fs_stored_value(const fs_defects *table, int number, uint32_t point) {
  const fs_stored_axis axis = ((const fs_stored_axis *)(table->block + table->axes_at))[number];
  return axis.at ? table->block[axis.at + point / axis.repeat % axis.count] : 0.0;
}

/* Adds to a *pair*: a sum of two doubles, whose second gathers the first's rounding errors by Knuth's
 * two-sum. */
FS_INLINE void fs_accumulate(double *pair, double term) {
  const double next = pair[0] + term;
  const double added = next - pair[0];
  pair[1] += (pair[0] - (next - added)) + (term - added);
  pair[0] = next;
}

#endif
