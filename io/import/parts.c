#include "io/import/parts.h"

int fs_part_of(const fs_native *run, int64_t level) {
  if (isnan(run->levels.values[level])) return -1;
  if (run->split == FS_FIXED_MOMENT) return level >= run->levels.count / 2;
  return run->split == FS_QUASI_FERMI && level % run->bands >= run->valence_bands;
}

double fs_electrons_of(const fs_native *run, int part) {
  if (run->split == FS_FIXED_MOMENT) return (run->electrons + (part ? -run->moment : run->moment)) / 2;
  if (run->split == FS_ONE_LEVEL) return run->electrons;
  return part ? run->excited : run->electrons - run->holes;
}

double fs_width_of(const fs_native *run, int part) {
  if (run->smearing == FS_FIXED || run->width_unused) return 0;
  return run->split == FS_QUASI_FERMI && part ? run->conduction_width : run->width;
}

/* As printed, to 8 digits, the weights would dope an insulator. They become multiples of 2^-52 that add up to
 * exactly 1, so that a band is full without any tolerance. That matters where the shell closes only with the
 * excess. */
double *fs_weights_of(const fs_native *run, int part) {
  const int64_t kpoints = run->weights.count;
  double *weights = fs_allocate(run->levels.count, sizeof *weights);
  long double total = 0;
  long double passed = 0;
  long double before = 0;
  for (int64_t k = 0; k < kpoints; k++) total += run->weights.values[k];
  for (int64_t k = 0; weights && k < kpoints; k++) {
    passed += run->weights.values[k];
    long double after = rintl(passed / total * 0x1p52L);
    double weight = (double)(after - before) * 0x1p-51 / (double)(run->spins * run->spinors);
    before = after;
    for (int64_t row = k; row < run->spins * kpoints; row += kpoints)
      for (int64_t i = row * run->bands; i < (row + 1) * run->bands; i++)
        weights[i] = fs_part_of(run, i) == part ? weight : 0;
  }
  return weights;
}
