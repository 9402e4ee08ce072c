/* The defects' charge at a Fermi level, kept as the logarithms of its positive and its negative terms.
 *
 * A held group's charge is k * total + sum (q - k) c, where its *base* k is the charge of its fullest member.
 * The excess and all the k * total make one *constant* charge. That is summed exactly, so what is left is
 * small terms that each keep their digits. */
#ifndef FS_CHARGE_H
#define FS_CHARGE_H

#include "defects/carriers.h"

/* A term under e^-45 of a sum, or 3e-20, changes none of its bits even 4,096 times over. */
#define FS_LOG_INVISIBLE (-45)

/* What a thread keeps for each member. */
enum {
  FS_MEMBER_ENERGY,   /* of formation, at the point's potentials */
  FS_MEMBER_LOG,      /* of its concentration */
  FS_MEMBER_ANNEALED, /* the same at the anneal */
  FS_MEMBER_BASE,     /* of its group */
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
  double annealed_carriers[FS_SIDES]; /* the logarithms of n and p */
} fs_crystal;

FS_INLINE double *fs_member_number(const fs_crystal *crystal, int number, int member) {
  return crystal->memory + (int64_t)(number * crystal->table->members + member) * crystal->stride;
}

FS_INLINE double fs_log_at_anneal(const fs_crystal *crystal, int member) {
  return *fs_member_number(crystal, FS_MEMBER_ANNEALED, member);
}

/* A sum of positive terms of any size. It is e^scale * sum, and its slope in mu / kT is e^scale * slope. */
typedef struct {
  double scale, sum, slope;
} fs_scaled_sum;

typedef struct {
  fs_scaled_sum positive, negative;
} fs_charge;

FS_INLINE fs_scaled_sum fs_empty_sum(void) {
  const fs_scaled_sum empty = {.scale = -FS_INFINITY, .sum = 0, .slope = 0};
  return empty;
}

FS_INLINE fs_charge fs_no_charge(void) {
  const fs_charge none = {.positive = fs_empty_sum(), .negative = fs_empty_sum()};
  return none;
}

/* Adds factor * e^amount.log. The largest term so far sets the scale. */
FS_INLINE void fs_add_scaled(fs_scaled_sum *sum, double factor, fs_amount amount) {
  if (!(amount.log > sum->scale + FS_LOG_INVISIBLE)) return;
  const bool is_largest = amount.log > sum->scale;
  const double ratio = exp(-fabs(amount.log - sum->scale));
  const double rescaling = is_largest ? ratio : 1.0;
  factor *= is_largest ? 1.0 : ratio;
  sum->sum = sum->sum * rescaling + factor;
  sum->slope = sum->slope * rescaling + factor * amount.slope;
  sum->scale = fs_max(sum->scale, amount.log);
}

/* Adds an amount that has a small whole number of charges. */
FS_INLINE void fs_add_charge(fs_charge *charge, double charges, double log, double slope) {
  if (charges > 0) fs_add_scaled(&charge->positive, charges, fs_amount_of(log, slope));
  if (charges < 0) fs_add_scaled(&charge->negative, -charges, fs_amount_of(log, slope));
}

/* Adds e^scale * value, which may have either sign and does not change with mu. */
FS_INLINE void fs_add_signed(fs_charge *charge, double scale, double value) {
  fs_add_charge(charge, (value > 0) - (value < 0), scale + log(fabs(value)), 0);
}

/* Adds a small whole multiple to a pair; see fs_accumulate. The value is split in two, whose multiples are
 * exact. So it does not matter whether a compiler fuses them with the sums. */
FS_INLINE void fs_add_multiple(double *pair, int factor, double value) {
  const double high = fs_from_bits(fs_bits(value) >> 26 << 26);
  fs_accumulate(pair, factor * high);
  fs_accumulate(pair, factor * (value - high));
}

/* Before the quench, this is the group's first member. */
FS_INLINE int fs_fullest_at_anneal(const fs_crystal *crystal, const fs_group *group) {
  int fullest = group->first;
  for (int m = fullest + 1; crystal->quenched && m < group->end; m++)
    if (fs_log_at_anneal(crystal, m) > fs_log_at_anneal(crystal, fullest)) fullest = m;
  return fullest;
}

/* After a quench the totals are the anneal's concentrations c, which are rounded. The constant charge is then
 *
 *     C = excess + sum k c,    and the anneal was neutral:    A = excess + sum q c + p - n = 0.
 *
 * Large terms of C may cancel just because A is 0, and leave only their rounding. So C is found from
 *
 *     a C - b A = (a - b) excess + sum (a k - b q) c + b (n - p),
 *
 * with whole numbers a and b that eliminate the largest of the rounded terms. */
typedef struct {
  int of_constant, of_anneal; /* a and b */
} fs_elimination;

FS_INLINE int fs_base_of(const fs_crystal *crystal, int member) {
  return (int)*fs_member_number(crystal, FS_MEMBER_BASE, member);
}

/* A member's a k - b q. */
FS_INLINE int fs_factor_after(const fs_crystal *crystal, fs_elimination elimination, int member) {
  return elimination.of_constant * fs_base_of(crystal, member) -
         elimination.of_anneal * fs_members(crystal->table)[member].charge;
}

/* In a group that was held at the anneal, the total is exact, so the factors count from the fullest member's.
 */
FS_INLINE fs_elimination fs_choose_elimination(const fs_crystal *crystal) {
  const fs_member *members = fs_members(crystal->table);
  const fs_group *groups = fs_groups(crystal->table, false);
  fs_elimination elimination = {.of_constant = 1, .of_anneal = 0};
  if (!crystal->quenched) return elimination;

  double largest =
      fs_max(crystal->annealed_carriers[FS_ELECTRON_SIDE], crystal->annealed_carriers[FS_HOLE_SIDE]);
  for (const fs_group *group = groups; group < groups + crystal->table->groups[false]; group++) {
    const int fullest = fs_fullest_at_anneal(crystal, group);
    for (int m = group->first; m < group->end; m++) {
      const int charge = members[m].charge - (group->held ? members[fullest].charge : 0);
      const int base = fs_base_of(crystal, m) - (group->held ? fs_base_of(crystal, fullest) : 0);
      if (charge == 0 || !(fs_log_at_anneal(crystal, m) > largest)) continue;
      largest = fs_log_at_anneal(crystal, m);
      elimination.of_constant = charge;
      elimination.of_anneal = base;
    }
  }
  return elimination;
}

/* The terms of a C - b A that are known exactly: those of the excess and of the totals that the table holds.
 * The parts per cell and per volume are summed apart, each as a pair. */
FS_INLINE double fs_exact_terms(const fs_crystal *crystal, fs_elimination elimination) {
  const fs_group *groups = fs_groups(crystal->table, false);
  double of_cells[2] = {0};
  double of_volume[2] = {0};
  for (const fs_group *group = groups; group < groups + crystal->table->groups[false]; group++) {
    if (!group->held) continue;
    const int factor = fs_factor_after(crystal, elimination, fs_fullest_at_anneal(crystal, group));
    fs_add_multiple(of_cells, factor, group->cells);
    for (int part = 0; part < 2; part++) fs_add_multiple(of_volume, factor, group->density[part]);
  }

  /* The pairs start afresh, so that an excess of any size survives what has cancelled. */
  double per_cell[2] = {0};
  double per_volume[2] = {0};
  for (int part = 0; part < 2; part++) {
    fs_accumulate(per_cell, of_cells[part]);
    fs_accumulate(per_volume, of_volume[part]);
  }
  fs_add_multiple(crystal->table->excess_is_density ? per_volume : per_cell,
                  elimination.of_constant - elimination.of_anneal, crystal->excess);
  return (per_cell[0] + per_cell[1]) + crystal->volume * (per_volume[0] + per_volume[1]);
}

/* C, as one term. */
FS_INLINE fs_charge fs_constant_charge(const fs_crystal *crystal) {
  const fs_group *groups = fs_groups(crystal->table, false);
  const fs_elimination elimination = fs_choose_elimination(crystal);
  fs_charge terms = fs_no_charge();
  for (const fs_group *group = groups; crystal->quenched && group < groups + crystal->table->groups[false];
       group++) {
    const int in_total =
        group->held ? fs_factor_after(crystal, elimination, fs_fullest_at_anneal(crystal, group)) : 0;
    for (int m = group->first; m < group->end; m++)
      fs_add_charge(&terms, fs_factor_after(crystal, elimination, m) - in_total, fs_log_at_anneal(crystal, m),
                    0);
  }
  fs_add_signed(&terms, 0, fs_exact_terms(crystal, elimination));
  fs_add_charge(&terms, elimination.of_anneal, crystal->annealed_carriers[FS_ELECTRON_SIDE], 0);
  fs_add_charge(&terms, -elimination.of_anneal, crystal->annealed_carriers[FS_HOLE_SIDE], 0);

  fs_charge constant = fs_no_charge();
  const double scale = fs_max(terms.positive.scale, terms.negative.scale);
  if (scale == -FS_INFINITY) return constant;
  const double net = terms.positive.sum * exp(terms.positive.scale - scale) -
                     terms.negative.sum * exp(terms.negative.scale - scale);
  fs_add_signed(&constant, scale, net / elimination.of_constant);
  return constant;
}

/* Keeps a group's present concentrations as the anneal's, and returns the logarithm of their sum. */
FS_INLINE double fs_freeze_group(const fs_crystal *crystal, const fs_group *group) {
  fs_scaled_sum total = fs_empty_sum();
  for (int m = group->first; m < group->end; m++) {
    const double concentration = *fs_member_number(crystal, FS_MEMBER_LOG, m);
    *fs_member_number(crystal, FS_MEMBER_ANNEALED, m) = concentration;
    fs_add_scaled(&total, 1, fs_amount_of(concentration, 0));
  }
  return total.scale + log(total.sum);
}

/* Starts a stage: gives each group its total, and forgets its base. */
FS_INLINE void fs_set_totals(const fs_crystal *crystal) {
  const fs_group *groups = fs_groups(crystal->table, crystal->quenched);
  for (const fs_group *group = groups; group < groups + crystal->table->groups[crystal->quenched]; group++) {
    double *total = fs_member_number(crystal, FS_MEMBER_TOTAL, group->first);
    if (crystal->quenched)
      *total = fs_freeze_group(crystal, group);
    else
      *total = log(group->cells + crystal->volume * (group->density[0] + group->density[1]));
    for (int m = group->first; m < group->end; m++) *fs_member_number(crystal, FS_MEMBER_BASE, m) = 0;
  }
}

/* Sets each member's FS_MEMBER_LOG to the logarithm of its Boltzmann factor, and returns the fullest.
 * *largest gets that one's. */
FS_INLINE int fs_weigh_members(const fs_crystal *crystal, const fs_group *group, double fermi_level,
                               double beta, double *largest) {
  const fs_member *members = fs_members(crystal->table);
  int fullest = group->first;
  *largest = -FS_INFINITY;
  for (int m = group->first; m < group->end; m++) {
    const double formation =
        *fs_member_number(crystal, FS_MEMBER_ENERGY, m) + members[m].charge * fermi_level;
    const double log_factor = members[m].log_factor - formation * beta;
    *fs_member_number(crystal, FS_MEMBER_LOG, m) = log_factor;
    if (log_factor > *largest) {
      *largest = log_factor;
      fullest = m;
    }
  }
  return fullest;
}

/* Sets the members' concentrations, and adds their terms to the charge. Returns whether the group's base has
 * changed. In a free group, a member's Boltzmann factor is its concentration. */
FS_INLINE bool fs_fill_group(const fs_crystal *crystal, const fs_group *group, double fermi_level,
                             double beta, fs_charge *charge) {
  const fs_member *members = fs_members(crystal->table);
  double largest;
  const int fullest = fs_weigh_members(crystal, group, fermi_level, beta, &largest);
  const int base = group->held ? members[fullest].charge : 0;

  /* Both sums are over the other members, in units of the fullest one. */
  double others = 0;
  double their_charge = 0;
  for (int m = group->first; group->held && m < group->end; m++) {
    double *log_factor = fs_member_number(crystal, FS_MEMBER_LOG, m);
    *log_factor -= largest;
    const double factor = m != fullest && *log_factor > FS_LOG_INVISIBLE ? exp(*log_factor) : 0.0;
    others += factor;
    their_charge += factor * (members[m].charge - base);
  }
  const double log_of_fullest =
      group->held ? *fs_member_number(crystal, FS_MEMBER_TOTAL, group->first) - log1p(others) : 0.0;
  const double mean_charge = their_charge / (1 + others);

  const bool changed = fs_base_of(crystal, group->first) != base;
  for (int m = group->first; m < group->end; m++) {
    const int over_base = members[m].charge - base;
    double *concentration = fs_member_number(crystal, FS_MEMBER_LOG, m);
    *concentration += log_of_fullest;
    fs_add_charge(charge, over_base, *concentration, mean_charge - over_base);
    *fs_member_number(crystal, FS_MEMBER_BASE, m) = base;
  }
  return changed;
}

#endif
