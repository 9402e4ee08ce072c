#include "defects/table.h"

/* What sets a member's total before a quench. */
enum { BY_STATE, BY_TOTAL, BY_SITE, BY_NOTHING };

typedef struct {
  int kind, owner; /* a row, a defect or a site */
  int frozen;      /* what it is frozen with, or -1 */
  fs_member member;
} sorted_member;

static int64_t site_of(const fermisolve_defects *given, int64_t row) {
  return (given->site ? given->site : given->defect)[row];
}

static double fixed_total(const fermisolve_defects *given, int64_t row) {
  return given->fixed_totals ? given->fixed_totals[given->defect[row]] : FS_NAN;
}

/* The first row of this one's defect and charge that has a fixed value, or -1. */
static int fixing_row(const fermisolve_defects *given, int64_t row) {
  for (int other = 0; given->fixed_states && other < given->rows; other++)
    if (given->defect[other] == given->defect[row] && given->charge[other] == given->charge[row] &&
        !isnan(given->fixed_states[other]))
      return other;
  return -1;
}

static int check_row(const fermisolve_defects *given, int64_t row) {
  const double *atoms = given->atoms + row * given->elements;
  if (given->defect[row] < 0 || given->defect[row] >= given->defects || site_of(given, row) < 0 ||
      site_of(given, row) >= given->rows)
    return fs_refuse("the number of its defect or site is out of range");
  if (given->charge[row] < -16 || given->charge[row] > 16)
    return fs_refuse("the charge must be from -16 to 16");
  if (!(fabs(given->energy[row]) < 1e100)) return fs_refuse("the energy is %g", given->energy[row]);
  if (!(given->sites[row] > 0 && given->sites[row] < 1e100)) return fs_refuse("sites must be positive");
  if (given->degeneracy && !(given->degeneracy[row] > 0 && isfinite(given->degeneracy[row])))
    return fs_refuse("the degeneracy must be positive");
  for (int64_t e = 0; e < given->elements; e++)
    if (!(fabs(atoms[e]) < 1e100)) return fs_refuse("it adds %g atoms", atoms[e]);
  for (int64_t other = 0; other < row; other++) {
    const bool same_defect = given->defect[other] == given->defect[row],
               same_site = site_of(given, other) == site_of(given, row);
    if (same_defect && !same_site)
      return fs_refuse("its site differs from that of the defect's earlier rows");
    if (same_site && given->sites[other] != given->sites[row])
      return fs_refuse("sites is %g, and in earlier rows of the same site %g", given->sites[row],
                       given->sites[other]);
    for (int64_t e = 0; same_defect && e < given->elements; e++)
      if (given->atoms[other * given->elements + e] != atoms[e])
        return fs_refuse("its atoms differ from those of the defect's earlier rows");
  }
  return 0;
}

/* Adds `sign` times the fixed states of a row's defect. Returns whether it has other states. */
static bool add_fixed_states(const fermisolve_defects *given, int64_t row, double sign, double *sum) {
  bool others = false;
  for (int other = 0; other < given->rows; other++) {
    if (given->defect[other] != given->defect[row]) continue;
    const int fixing = fixing_row(given, other);
    if (fixing == other) fs_accumulate(sum, sign * given->fixed_states[other]);
    others |= fixing < 0;
  }
  return others;
}

static bool starts_defect(const fermisolve_defects *given, int64_t row) {
  for (int64_t other = 0; other < row; other++)
    if (given->defect[other] == given->defect[row]) return false;
  return true;
}

/* What a fixed total leaves for the states that are not fixed. Typed decimals that add up leave nothing. */
static bool leave_of_total(const fermisolve_defects *given, int64_t row, double *left) {
  left[0] = fixed_total(given, row), left[1] = 0;
  const bool others = add_fixed_states(given, row, -1, left);
  if (fabs(left[0] + left[1]) <= 2 * DBL_EPSILON * fixed_total(given, row)) left[0] = left[1] = 0;
  return others;
}

static int check_fixed(const fermisolve_defects *given, int64_t row) {
  const double total = fixed_total(given, row),
               state = given->fixed_states ? given->fixed_states[row] : FS_NAN;
  double left[2];
  if (total < 0 || state < 0 || total > 1e100 || state > 1e100)
    return fs_refuse("a fixed value must be from 0 to 1e100");
  if (given->fixed_states && !isnan(state) && state != given->fixed_states[fixing_row(given, row)])
    return fs_refuse("rows of one charge are fixed together, and their values differ");
  if (isnan(total) || !starts_defect(given, row)) return 0;
  const bool others = leave_of_total(given, row, left);
  if (left[0] + left[1] < 0)
    return fs_refuse("the fixed total %g is below the sum of its fixed states", total);
  return others || left[0] + left[1] == 0
             ? 0
             : fs_refuse("every state is fixed, so none is left for the rest of the fixed total");
}

static fermisolve_axis axis_of(const fermisolve_defects *given, int64_t number) {
  return number == FS_ANNEAL_KT    ? given->anneal_kT_axis
         : number == FS_GAP_CHANGE ? given->anneal_gap_change_axis
                                   : given->potentials[number - FS_POTENTIALS];
}

static int check_axis(fermisolve_axis axis, int64_t number) {
  if (!axis.values)
    return number < FS_POTENTIALS ? 0 : fs_refuse("element %d has no potential", (int)number - FS_POTENTIALS);
  if (axis.count < 1 || axis.count > INT32_MAX || axis.repeat < 1 || axis.repeat > INT32_MAX)
    return fs_refuse("the count and the repeat of each axis of the defects must be from 1 to %d", INT32_MAX);
  for (int64_t i = 0; number != FS_ANNEAL_KT && i < axis.count; i++)
    if (!(fabs(axis.values[i]) < 1e100))
      return fs_refuse("a potential or a change of the gap is %g", axis.values[i]);
  return 0;
}

static int check(const fermisolve_defects *given, fs_culprit *culprit) {
  *culprit = (fs_culprit){-1, false};
  if (given->rows < 1 || given->rows > FERMISOLVE_MAX_DEFECT_ROWS || given->defects < 1 ||
      given->defects > given->rows)
    return fs_refuse("a table of defects has from 1 to %d rows, and no more defects than rows",
                     FERMISOLVE_MAX_DEFECT_ROWS);
  if (given->elements < 0 || given->elements > FERMISOLVE_MAX_ELEMENTS)
    return fs_refuse("a table of defects has up to %d elements", FERMISOLVE_MAX_ELEMENTS);
  if (!given->defect || !given->charge || !given->energy || !given->sites ||
      (given->elements && !(given->atoms && given->potentials)))
    return fs_refuse(
        "the defects need defect, charge, energy and sites, and with elements also atoms and potentials");
  if (!given->anneal_kT_axis.values &&
      (given->anneal_gap_change_axis.values || given->freeze_states || given->mobile))
    return fs_refuse("a change of the gap, frozen states and mobile defects need an anneal");
  for (int64_t a = 0; a < FS_POTENTIALS + given->elements; a++) FS_TRY(check_axis(axis_of(given, a), a));
  for (culprit->row = 0; culprit->row < given->rows; culprit->row++) FS_TRY(check_row(given, culprit->row));
  culprit->fixed = true;
  for (culprit->row = 0; culprit->row < given->rows; culprit->row++) FS_TRY(check_fixed(given, culprit->row));
  *culprit = (fs_culprit){-1, false};
  return 0;
}

static sorted_member member_of(const fermisolve_defects *given, int row) {
  const int defect = (int)given->defect[row], site = (int)site_of(given, row),
            fixing = fixing_row(given, row);
  const int kind = fixing >= 0                       ? BY_STATE
                   : !isnan(fixed_total(given, row)) ? BY_TOTAL
                   : given->dilute                   ? BY_NOTHING
                                                     : BY_SITE;
  const int owners[] = {fixing, defect, site, 0};
  const double factor =
      log(given->degeneracy ? given->degeneracy[row] : 1) + (kind == BY_NOTHING ? log(given->sites[row]) : 0);
  return (sorted_member){kind,
                         owners[kind],
                         given->mobile && given->mobile[defect] ? -1
                         : given->freeze_states                 ? row
                                                                : defect,
                         {row, defect, site, (int)given->charge[row], given->energy[row], factor}};
}

static int by_group(const void *a, const void *b) {
  const sorted_member *x = a, *y = b;
  return x->kind != y->kind       ? x->kind - y->kind
         : x->owner != y->owner   ? x->owner - y->owner
         : x->frozen != y->frozen ? x->frozen - y->frozen
                                  : x->member.row - y->member.row;
}

/* Adds `sign` times all that is fixed on a site. */
static void add_fixed_on_site(const fermisolve_defects *given, int site, double sign, double *sum) {
  for (int row = 0; row < given->rows; row++) {
    if (site_of(given, row) != site || !starts_defect(given, row)) continue;
    if (isnan(fixed_total(given, row)))
      add_fixed_states(given, row, sign, sum);
    else
      fs_accumulate(sum, sign * fixed_total(given, row));
  }
}

static fs_group first_group(const fermisolve_defects *given, const fs_site *sites,
                            const sorted_member *sorted, int first) {
  fs_group group = {first, first, sorted->kind != BY_NOTHING,
                    sorted->kind == BY_SITE ? sites[sorted->owner].sites : 0};
  if (sorted->kind == BY_STATE) group.density[0] = given->fixed_states[sorted->owner];
  if (sorted->kind == BY_TOTAL) leave_of_total(given, sorted->member.row, group.density);
  if (sorted->kind == BY_SITE) add_fixed_on_site(given, sorted->owner, -1, group.density);
  return group;
}

static void lay_groups(fs_defects *table, double *block, sorted_member *sorted) {
  const fermisolve_defects *given = table->given;
  fs_site *sites = (fs_site *)(block + table->sites_at);
  fs_group *groups[2] = {(fs_group *)(block + table->groups_at[0]),
                         (fs_group *)(block + table->groups_at[1])};
  for (int row = 0; row < table->rows; row++) {
    sorted[table->members++] = member_of(given, row);
    const int site = (int)site_of(given, row);
    double fixed[2] = {0, 0};
    if (sites[site].sites > 0) continue;
    add_fixed_on_site(given, site, 1, fixed);
    sites[site] = (fs_site){given->sites[row], fixed[0] + fixed[1]};
    table->sites = (int)fs_larger(table->sites, site + 1);
    if (!given->dilute) sorted[table->members++] = (sorted_member){BY_SITE, site, -1, {-1, -1, site}};
  }
  qsort(sorted, (size_t)table->members, sizeof *sorted, by_group);
  for (int m = 0; m < table->members; m++) {
    const bool starts = !m || sorted[m].kind != sorted[m - 1].kind || sorted[m].owner != sorted[m - 1].owner;
    ((fs_member *)block)[m] = sorted[m].member;
    if (starts) groups[0][table->groups[0]++] = first_group(given, sites, &sorted[m], m);
    if (starts || sorted[m].frozen != sorted[m - 1].frozen)
      groups[1][table->groups[1]++] = (fs_group){m, m, sorted[m].kind != BY_NOTHING || sorted[m].frozen >= 0};
    groups[0][table->groups[0] - 1].end = groups[1][table->groups[1] - 1].end = m + 1;
  }
}

static int64_t take_room(fs_defects *table, int64_t count, size_t size) {
  const int64_t at = table->size;
  table->size += fs_divide_up(count * (int64_t)size, sizeof(double));
  return at;
}

int fs_defects_prepare(fs_defects *table, const fermisolve_defects *given, fs_culprit *culprit) {
  FS_TRY(check(given, culprit));
  *table = (fs_defects){(int)given->rows,
                        (int)given->defects,
                        (int)given->elements,
                        .vbm_given = given->vbm_given,
                        .dilute = given->dilute,
                        .excess_is_density = given->excess_is_density,
                        .annealed = given->anneal_kT_axis.values,
                        .given = given};
  fs_stored_axis axes[FS_POTENTIALS + FERMISOLVE_MAX_ELEMENTS] = {{0}};
  const int64_t most = 2 * given->rows;
  take_room(table, most, sizeof(fs_member));
  for (int stage = 0; stage < 2; stage++) table->groups_at[stage] = take_room(table, most, sizeof(fs_group));
  table->sites_at = take_room(table, given->rows, sizeof(fs_site));
  table->atoms_at = take_room(table, given->rows * given->elements, sizeof(double));
  table->axes_at = take_room(table, 1, sizeof axes);
  for (int a = 0; a < FS_POTENTIALS + table->elements; a++) {
    const fermisolve_axis axis = axis_of(given, a);
    if (axis.values)
      axes[a] = (fs_stored_axis){take_room(table, axis.count, sizeof(double)), (uint32_t)axis.count,
                                 (uint32_t)axis.repeat};
  }
  double *block = calloc((size_t)table->size, sizeof *block);
  table->block = block;
  sorted_member *sorted = block ? fs_allocate(most, sizeof *sorted) : NULL;
  if (!sorted) return fs_out_of_memory("the defects");
  lay_groups(table, block, sorted);
  free(sorted);
  if (table->elements)
    memcpy(block + table->atoms_at, given->atoms, (size_t)(given->rows * given->elements) * sizeof *block);
  memcpy(block + table->axes_at, axes, sizeof axes);
  for (int a = 0; a < FS_POTENTIALS + table->elements; a++)
    if (axis_of(given, a).values)
      memcpy(block + axes[a].at, axis_of(given, a).values, axes[a].count * sizeof *block);
  return 0;
}

void fs_defects_free(fs_defects *table) {
  free((void *)table->block);
  table->block = NULL;
}
