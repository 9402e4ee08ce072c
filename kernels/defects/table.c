#include "defects/table.h"
#include "defects/growth.h"

/* What sets a member's total before a quench: a fixed value of its charge state or of its defect, or the
 * sites that it competes for. With dilute statistics, nothing does. */
enum { BY_STATE, BY_TOTAL, BY_SITE, BY_NOTHING };

typedef struct {
  int kind;
  int owner;  /* of that total: a row, a defect or a site */
  int frozen; /* the row or defect whose total a quench freezes it with, or -1 */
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
    const bool same_defect = given->defect[other] == given->defect[row];
    const bool same_site = site_of(given, other) == site_of(given, row);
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

/* Sets the pair `left` to what a fixed total leaves for the states that are not fixed, and returns whether
 * there are any. Typed decimals that add up leave nothing. */
static bool leave_of_total(const fermisolve_defects *given, int64_t row, double *left) {
  left[0] = fixed_total(given, row);
  left[1] = 0;
  const bool others = add_fixed_states(given, row, -1, left);
  if (fabs(left[0] + left[1]) <= 2 * DBL_EPSILON * fixed_total(given, row)) memset(left, 0, 2 * sizeof *left);
  return others;
}

static int check_fixed(const fermisolve_defects *given, int64_t row) {
  const double total = fixed_total(given, row);
  const double state = given->fixed_states ? given->fixed_states[row] : FS_NAN;
  double left[2];
  if (total < 0 || state < 0 || total > 1e100 || state > 1e100)
    return fs_refuse("a fixed value must be from 0 to 1e100");
  if (given->fixed_states && !isnan(state) && state != given->fixed_states[fixing_row(given, row)])
    return fs_refuse("rows of one charge are fixed together, and their values differ");
  if (isnan(total) || !starts_defect(given, row)) return 0;
  const bool others = leave_of_total(given, row, left);
  if (left[0] + left[1] < 0)
    return fs_refuse("the fixed total %g is below the sum of its fixed states", total);
  if (!others && left[0] + left[1] != 0)
    return fs_refuse("every state is fixed, so none is left for the rest of the fixed total");
  return 0;
}

static fermisolve_axis axis_of(const fermisolve_defects *given, int64_t number) {
  if (number == FS_ANNEAL_KT) return given->anneal_kT_axis;
  if (number == FS_GAP_CHANGE) return given->anneal_gap_change_axis;
  return given->potentials[number - FS_POTENTIALS];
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
  *culprit = (fs_culprit){.row = -1};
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
  *culprit = (fs_culprit){.row = -1};
  return 0;
}

static sorted_member member_of(const fermisolve_defects *given, int row) {
  sorted_member sorted = {.member = {.row = row,
                                     .defect = (int)given->defect[row],
                                     .site = (int)site_of(given, row),
                                     .charge = (int)given->charge[row],
                                     .energy = given->energy[row],
                                     .log_factor = given->degeneracy ? log(given->degeneracy[row]) : 0}};
  if (fixing_row(given, row) >= 0) {
    sorted.kind = BY_STATE;
    sorted.owner = fixing_row(given, row);
  } else if (!isnan(fixed_total(given, row))) {
    sorted.kind = BY_TOTAL;
    sorted.owner = sorted.member.defect;
  } else if (!given->dilute) {
    sorted.kind = BY_SITE;
    sorted.owner = sorted.member.site;
  } else {
    sorted.kind = BY_NOTHING;
    sorted.member.log_factor += log(given->sites[row]);
  }
  sorted.frozen = given->freeze_states ? row : sorted.member.defect;
  if (given->mobile && given->mobile[sorted.member.defect]) sorted.frozen = -1;
  return sorted;
}

static sorted_member empty_state_of(int site) {
  return (sorted_member){
      .kind = BY_SITE, .owner = site, .frozen = -1, .member = {.row = -1, .defect = -1, .site = site}};
}

static int by_group(const void *left, const void *right) {
  const sorted_member *a = left;
  const sorted_member *b = right;
  if (a->kind != b->kind) return a->kind - b->kind;
  if (a->owner != b->owner) return a->owner - b->owner;
  if (a->frozen != b->frozen) return a->frozen - b->frozen;
  return a->member.row - b->member.row;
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

/* The group, before a quench, that starts with this member. */
static fs_group group_from(const fermisolve_defects *given, const fs_site *sites, const sorted_member *sorted,
                           int first) {
  fs_group group = {.first = first, .held = sorted->kind != BY_NOTHING};
  if (sorted->kind == BY_STATE) group.density[0] = given->fixed_states[sorted->owner];
  if (sorted->kind == BY_TOTAL) leave_of_total(given, sorted->member.row, group.density);
  if (sorted->kind == BY_SITE) {
    group.cells = sites[sorted->owner].sites;
    add_fixed_on_site(given, sorted->owner, -1, group.density);
  }
  return group;
}

/* Fills in the sites, and lists a member for each row and, with exclusion, for each site. */
static void list_members(fs_defects *table, fs_site *sites, sorted_member *sorted) {
  const fermisolve_defects *given = table->given;
  for (int row = 0; row < table->rows; row++) {
    sorted[table->members++] = member_of(given, row);
    const int site = (int)site_of(given, row);
    if (sites[site].sites > 0) continue;
    double fixed[2] = {0};
    add_fixed_on_site(given, site, 1, fixed);
    sites[site] = (fs_site){.sites = given->sites[row], .fixed_density = fixed[0] + fixed[1]};
    table->sites = (int)fs_larger(table->sites, site + 1);
    if (!given->dilute) sorted[table->members++] = empty_state_of(site);
  }
}

static void lay_groups(fs_defects *table, double *block, sorted_member *sorted) {
  fs_member *members = (fs_member *)block;
  fs_site *sites = (fs_site *)(block + table->sites_at);
  fs_group *before_quench = (fs_group *)(block + table->groups_at[false]);
  fs_group *after_quench = (fs_group *)(block + table->groups_at[true]);
  list_members(table, sites, sorted);
  qsort(sorted, (size_t)table->members, sizeof *sorted, by_group);
  for (int m = 0; m < table->members; m++) {
    const sorted_member *own = &sorted[m];
    const bool starts_group = m == 0 || own->kind != own[-1].kind || own->owner != own[-1].owner;
    members[m] = own->member;
    if (starts_group) before_quench[table->groups[false]++] = group_from(table->given, sites, own, m);
    if (starts_group || own->frozen != own[-1].frozen)
      after_quench[table->groups[true]++] =
          (fs_group){.first = m, .held = own->kind != BY_NOTHING || own->frozen >= 0};
    before_quench[table->groups[false] - 1].end = m + 1;
    after_quench[table->groups[true] - 1].end = m + 1;
  }
}

int fs_defects_prepare(fs_defects *table, const fermisolve_defects *given, const fermisolve_growth *growth,
                       fs_culprit *culprit) {
  FS_TRY(check(given, culprit));
  if (growth) FS_TRY(fs_check_growth(growth, given));
  *table = (fs_defects){.rows = (int)given->rows,
                        .defects = (int)given->defects,
                        .elements = (int)given->elements,
                        .vbm_given = given->vbm_given,
                        .dilute = given->dilute,
                        .excess_is_density = given->excess_is_density,
                        .annealed = given->anneal_kT_axis.values,
                        .given = given,
                        .growth = growth};
  fs_stored_axis axes[FS_POTENTIALS + FERMISOLVE_MAX_ELEMENTS] = {{0}};
  const int64_t most = 2 * given->rows; /* members, and so groups: one for each row and each site */
  fs_take_room(table, most, sizeof(fs_member));
  for (int stage = 0; stage < 2; stage++)
    table->groups_at[stage] = fs_take_room(table, most, sizeof(fs_group));
  table->sites_at = fs_take_room(table, given->rows, sizeof(fs_site));
  table->atoms_at = fs_take_room(table, given->rows * given->elements, sizeof(double));
  table->axes_at = fs_take_room(table, 1, sizeof axes);
  for (int a = 0; a < FS_POTENTIALS + table->elements; a++) {
    const fermisolve_axis axis = axis_of(given, a);
    if (axis.values)
      axes[a] = (fs_stored_axis){.at = fs_take_room(table, axis.count, sizeof(double)),
                                 .count = (uint32_t)axis.count,
                                 .repeat = (uint32_t)axis.repeat};
  }
  if (growth) fs_make_room_for_growth(table);
  double *block = calloc((size_t)table->size, sizeof *block);
  table->block = block;
  sorted_member *sorted = block ? fs_allocate(most, sizeof *sorted) : NULL;
  if (!sorted) return fs_out_of_memory("the defects");
  lay_groups(table, block, sorted);
  free(sorted);
  if (growth) fs_lay_growth(table, block);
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
