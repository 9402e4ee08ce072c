/* The defects' charge at a Fermi level, kept as the logarithms of its positive and its negative terms.
 *
 * A held group's charge is k * total + sum (q - k) c, where k is the charge of its fullest member. All the k
 * * total make one constant with the excess. That is summed exactly, so what is left is small terms that each
 * keep their digits. */
#ifndef FS_CHARGE_H
#define FS_CHARGE_H

#include "defects/carriers.h"

/* What a thread keeps for each member. */
enum {
  FS_MEMBER_ENERGY,   /* of formation, at the point's potentials */
  FS_MEMBER_LOG,      /* of its concentration */
  FS_MEMBER_ANNEALED, /* the same at the anneal */
  FS_MEMBER_BASE,     /* its group's k */
  FS_MEMBER_TOTAL,    /* at a group's first member: the logarithm of its total */
  FS_MEMBER_NUMBERS
};

/* One point's defects. */
typedef struct {
  const fs_defects *table;
  double *memory; /* [FS_MEMBER_NUMBERS][members], `stride` apart */
  int64_t stride;
  double volume, excess;
  bool quenched;
  double annealed_carriers[2]; /* the logarithms of n and p */
} fs_crystal;

FS_INLINE double *fs_kept(const fs_crystal *crystal, int number, int member) {
  return crystal->memory + (int64_t)(number * crystal->table->members + member) * crystal->stride;
}

/* A sum of positive terms, which is e^scale * sum, and its slope on the same scale. */
typedef struct {
  double scale, sum, slope;
} fs_pile;

typedef struct {
  fs_pile positive, negative;
} fs_charge;

FS_INLINE fs_charge fs_no_charge(void) {
  const fs_charge none = {{-FS_INFINITY, 0, 0}, {-FS_INFINITY, 0, 0}};
  return none;
}

FS_INLINE void fs_pile_add(fs_pile *pile, double factor, fs_amount amount) {
  if (!(amount.log > pile->scale - 45)) return;
  const double small = exp(-fabs(amount.log - pile->scale)), old = amount.log > pile->scale ? small : 1.0;
  factor *= amount.log > pile->scale ? 1.0 : small;
  pile->sum = pile->sum * old + factor;
  pile->slope = pile->slope * old + factor * amount.slope;
  pile->scale = fs_max(pile->scale, amount.log);
}

/* The factor is a small whole number. */
FS_INLINE void fs_charge_add(fs_charge *charge, double factor, double log, double slope) {
  const fs_amount amount = {log, slope};
  if (factor > 0) fs_pile_add(&charge->positive, factor, amount);
  if (factor < 0) fs_pile_add(&charge->negative, -factor, amount);
}

/* Both parts of the split number times a small whole one are exact, so it does not matter whether a compiler
 * fuses them. */
FS_INLINE void fs_add_multiple(double *sum, int factor, double value) {
  const double high = fs_from_bits(fs_bits(value) >> 26 << 26);
  fs_accumulate(sum, factor * high);
  fs_accumulate(sum, factor * (value - high));
}

FS_INLINE int fs_fullest_at_anneal(const fs_crystal *crystal, const fs_group *group) {
  int fullest = group->first;
  for (int m = fullest + 1; crystal->quenched && m < group->end; m++)
    if (*fs_kept(crystal, FS_MEMBER_ANNEALED, m) > *fs_kept(crystal, FS_MEMBER_ANNEALED, fullest))
      fullest = m;
  return fullest;
}

/* So many times the constant, less so many times the anneal's charge, which is 0. */
typedef struct {
  int constant, anneal;
} fs_blend;

FS_INLINE int fs_blended_charge(const fs_crystal *crystal, fs_blend blend, int member) {
  return blend.constant * (int)*fs_kept(crystal, FS_MEMBER_BASE, member) -
         blend.anneal * fs_members(crystal->table)[member].charge;
}

/* Frozen totals are rounded. The blend that drops the largest rounded term of the anneal's charge from the
 * constant leaves no two terms that cancel because of that charge. */
FS_INLINE fs_blend fs_choose_blend(const fs_crystal *crystal) {
  const fs_group *groups = fs_groups(crystal->table, false);
  const fs_blend base = {1, 0}, charge = {0, -1};
  fs_blend blend = base;
  double largest = fs_max(crystal->annealed_carriers[0], crystal->annealed_carriers[1]);
  for (const fs_group *group = groups; crystal->quenched && group < groups + crystal->table->groups[0];
       group++) {
    const int fullest = fs_fullest_at_anneal(crystal, group);
    for (int m = group->first; m < group->end; m++) {
      const fs_blend own = {
          fs_blended_charge(crystal, charge, m) - group->held * fs_blended_charge(crystal, charge, fullest),
          fs_blended_charge(crystal, base, m) - group->held * fs_blended_charge(crystal, base, fullest)};
      if (own.constant == 0 || !(*fs_kept(crystal, FS_MEMBER_ANNEALED, m) > largest)) continue;
      largest = *fs_kept(crystal, FS_MEMBER_ANNEALED, m);
      blend = own;
    }
  }
  return blend;
}

/* The excess and every held group's k * total, as one term. */
FS_INLINE fs_charge fs_constant_charge(const fs_crystal *crystal) {
  const fs_group *groups = fs_groups(crystal->table, false);
  const fs_blend blend = fs_choose_blend(crystal);
  double cells[2] = {0, 0}, density[2] = {0, 0};
  fs_charge terms = fs_no_charge(), constant = terms;
  for (const fs_group *group = groups; group < groups + crystal->table->groups[0]; group++) {
    const int whole =
        group->held ? fs_blended_charge(crystal, blend, fs_fullest_at_anneal(crystal, group)) : 0;
    fs_add_multiple(cells, whole, group->cells);
    for (int part = 0; part < 2; part++) fs_add_multiple(density, whole, group->density[part]);
    for (int m = group->first; crystal->quenched && m < group->end; m++)
      fs_charge_add(&terms, fs_blended_charge(crystal, blend, m) - whole,
                    *fs_kept(crystal, FS_MEMBER_ANNEALED, m), 0);
  }
  double rest[2][2] = {{0, 0},
                       {0, 0}}; /* started afresh, so that an excess of any size survives what cancelled */
  for (int part = 0; part < 2; part++)
    fs_accumulate(rest[0], cells[part]), fs_accumulate(rest[1], density[part]);
  fs_add_multiple(rest[crystal->table->excess_is_density], blend.constant - blend.anneal, crystal->excess);
  const double exact = (rest[0][0] + rest[0][1]) + crystal->volume * (rest[1][0] + rest[1][1]);
  fs_charge_add(&terms, exact > 0 ? 1 : exact < 0 ? -1 : 0, log(fabs(exact)), 0);
  fs_charge_add(&terms, blend.anneal, crystal->annealed_carriers[0], 0);
  fs_charge_add(&terms, -blend.anneal, crystal->annealed_carriers[1], 0);
  const double scale = fs_max(terms.positive.scale, terms.negative.scale);
  if (scale == -FS_INFINITY) return constant;
  const double net = (terms.positive.sum * exp(terms.positive.scale - scale) -
                      terms.negative.sum * exp(terms.negative.scale - scale)) /
                     blend.constant;
  fs_charge_add(&constant, net > 0 ? 1 : net < 0 ? -1 : 0, scale + log(fabs(net)), 0);
  return constant;
}

/* Starts a stage: gives each held group its total, and forgets its k. */
FS_INLINE void fs_set_totals(const fs_crystal *crystal) {
  const fs_group *groups = fs_groups(crystal->table, crystal->quenched);
  for (const fs_group *group = groups; group < groups + crystal->table->groups[crystal->quenched]; group++) {
    fs_charge frozen = fs_no_charge();
    for (int m = group->first; m < group->end; m++) {
      if (crystal->quenched)
        fs_charge_add(&frozen, 1,
                      *fs_kept(crystal, FS_MEMBER_ANNEALED, m) = *fs_kept(crystal, FS_MEMBER_LOG, m), 0);
      *fs_kept(crystal, FS_MEMBER_BASE, m) = 0;
    }
    *fs_kept(crystal, FS_MEMBER_TOTAL, group->first) =
        crystal->quenched ? frozen.positive.scale + log(frozen.positive.sum)
                          : log(group->cells + crystal->volume * (group->density[0] + group->density[1]));
  }
}

/* Sets the members' concentrations and adds their terms. Returns whether the group's k has changed. */
FS_INLINE bool fs_fill_group(const fs_crystal *crystal, const fs_group *group, double fermi_level,
                             double beta, fs_charge *charge) {
  const fs_member *members = fs_members(crystal->table);
  double top = -FS_INFINITY, others = 0, mean = 0;
  int fullest = group->first;
  for (int m = group->first; m < group->end; m++) {
    const double x = members[m].log_factor -
                     (*fs_kept(crystal, FS_MEMBER_ENERGY, m) + members[m].charge * fermi_level) * beta;
    *fs_kept(crystal, FS_MEMBER_LOG, m) = x;
    if (x > top) top = x, fullest = m;
  }
  const int base = group->held ? members[fullest].charge : 0;
  for (int m = group->first; group->held && m < group->end; m++) {
    const double x = *fs_kept(crystal, FS_MEMBER_LOG, m) -= top,
                 share = m != fullest && x > -45 ? exp(x) : 0.0;
    others += share;
    mean += share * (members[m].charge - base);
  }
  const double shift = group->held ? *fs_kept(crystal, FS_MEMBER_TOTAL, group->first) - log1p(others) : 0.0;
  const bool changed = *fs_kept(crystal, FS_MEMBER_BASE, group->first) != base;
  for (int m = group->first; m < group->end; m++) {
    const int more = members[m].charge - base;
    fs_charge_add(charge, more, *fs_kept(crystal, FS_MEMBER_LOG, m) += shift, mean / (1 + others) - more);
    *fs_kept(crystal, FS_MEMBER_BASE, m) = base;
  }
  return changed;
}

#endif
