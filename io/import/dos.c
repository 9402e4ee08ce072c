#include "io/import/dos.h"

/* A bin is named by its index, and centred on its energy. */

/* Printed energies are rounded, to 1 meV in a DOSCAR. A grid that is even within that has one width for all
 * its bins. */
static void multiply_by_bin_widths(fs_native *run) {
  const double *energy = run->levels.values;
  const int64_t last = run->levels.count - 1;
  const double step = (energy[last] - energy[0]) / (double)last;
  bool even = true;
  for (int64_t i = 0; i < last; i++)
    if (fabs(energy[i] - energy[0] - step * (double)i) > fmax(0.02 * step, 6e-4)) even = false;
  for (int64_t i = 0; i <= last; i++) {
    const int64_t before = fs_larger(i - 1, 0);
    const int64_t after = fs_smaller(i + 1, last);
    run->weights.values[i] *= even ? step : (energy[after] - energy[before]) / (double)(after - before);
  }
}

static long double weight_of_first(const fs_native *run, int64_t bins) {
  long double sum = 0;
  for (int64_t i = 0; i < bins; i++) sum += run->weights.values[i];
  return sum;
}

static bool starts_gap(const fs_native *run, int64_t bin) {
  return bin + 1 < run->weights.count && run->weights.values[bin] == 0 && run->weights.values[bin + 1] == 0;
}

/* A program puts an insulator's Fermi level at the top of the valence band, which leaves a little of that
 * band above it: a smearing's tail, or the one bin whose average takes in the band's top. Returns the number
 * of bins up to the gap if that is so, and else `filled`. */
static int64_t fill_up_to_gap(const fs_native *run, int64_t filled) {
  const long double tail_limit = 1e-6L * weight_of_first(run, filled);
  long double above = 0;
  for (int64_t bin = filled; bin < run->weights.count; bin++) {
    if (starts_gap(run, bin)) return bin;
    if (bin > filled || !run->bins_hold_averages) above += run->weights.values[bin];
    if (above > tail_limit) break;
  }
  return filled;
}

/* In a metal, the bin at the Fermi level and both of its neighbours hold at least a hundredth of an average
 * filled one. At a band edge, broadened or not, one of the three holds far less. */
static bool is_metallic_at(const fs_native *run, int64_t bin) {
  int64_t with_states = 0;
  for (int64_t i = 0; i < bin; i++)
    if (run->weights.values[i] > 0) with_states++;
  if (!with_states || bin + 1 >= run->weights.count) return false;
  const double *weight = &run->weights.values[bin];
  const double mean = (double)weight_of_first(run, bin) / (double)with_states;
  return fmin(weight[0], fmin(weight[-1], weight[1])) > 0.01 * mean;
}

/* The weight below the Fermi level in a metal, where the bin that holds it counts in part. */
static long double weight_below(const fs_native *run, int64_t bin, double fermi) {
  const double *energy = &run->levels.values[bin];
  const double bottom = 0.5 * (energy[-1] + energy[0]);
  const double top = 0.5 * (energy[0] + energy[1]);
  return weight_of_first(run, bin) + run->weights.values[bin] * (fermi - bottom) / (top - bottom);
}

/* How far a band's tail reaches into the gap, in eV. The band's outermost bin is `edge`, and the others
 * follow in `direction`. The tail is where the density is under 1e-4 of its height within 1 eV. A true edge,
 * which rises at least as the square of the energy, passes that within 10 meV. */
static double tail_length(const fs_native *run, int64_t edge, int direction) {
  const double *energy = run->levels.values;
  const double *weight = run->weights.values;
  double height = 0;
  for (int64_t i = edge; i >= 0 && i < run->levels.count && fabs(energy[i] - energy[edge]) <= 1;
       i += direction)
    height = fmax(height, weight[i]);
  int64_t inside = edge;
  while (weight[inside] < 1e-4 * height) inside += direction;
  return fabs(energy[inside] - energy[edge]);
}

/* The longer of the two tails in the gap above the first `filled` bins. If they meet, it is at least a bin.
 */
static double edge_tail(const fs_native *run, int64_t filled) {
  int64_t top = filled - 1;
  int64_t bottom = filled;
  while (run->weights.values[top] == 0) top--;
  while (bottom < run->weights.count && run->weights.values[bottom] == 0) bottom++;
  if (bottom == run->weights.count) return tail_length(run, top, -1);
  const double longer = fmax(tail_length(run, top, -1), tail_length(run, bottom, 1));
  const bool tails_meet = bottom == top + 1;
  return tails_meet ? fmax(longer, run->levels.values[bottom] - run->levels.values[top]) : longer;
}

/* The middle of a gap of 0.1 eV or more that starts or ends within 0.3 eV of the last filled bin without
 * following it, or NaN. */
static double gap_beside(const fs_native *run, int64_t filled) {
  const double *energy = run->levels.values;
  const double fermi = run->fermi[0];
  double found = FS_NAN;
  int64_t previous = -1; /* the last bin with states */
  for (int64_t i = 0; i < run->levels.count; i++) {
    if (run->weights.values[i] == 0) continue;
    const bool gap = previous >= 0 && i > previous + 1 && energy[i] - energy[previous] >= 0.1;
    if (gap && filled > previous && filled <= i) return FS_NAN;
    if (gap && fermi > energy[previous] - 0.3 && fermi < energy[i] + 0.3)
      found = 0.5 * (energy[previous] + energy[i]);
    previous = i;
  }
  return found;
}

int fs_fill_dos(const fs_reading *reading, const char *name, fs_native *run) {
  const fs_import_options *options = reading->options;
  const double *energy = run->levels.values;
  const int64_t bins = run->levels.count;
  const bool own_fermi = isnan(options->fermi);
  if (!own_fermi) run->fermi[0] = options->fermi;
  const double fermi = run->fermi[0];
  if (isnan(fermi)) return fs_refuse("a DOS is filled up to its Fermi level; give that in eV with --fermi");
  multiply_by_bin_widths(run);

  int64_t filled = 0;
  while (filled < bins && energy[filled] <= fermi) filled++;
  long double below = weight_of_first(run, filled);
  if (!(below > 0 && isfinite((double)below)) || filled == bins)
    return fs_refuse(
        "it needs states on both sides of the Fermi level, %g eV, and its energies run from %g to %g", fermi,
        energy[0], energy[bins - 1]);
  const int64_t nearest = fermi - energy[filled - 1] < energy[filled] - fermi ? filled - 1 : filled;
  const int64_t up_to_gap = own_fermi ? fill_up_to_gap(run, filled) : filled;
  if (up_to_gap == filled && is_metallic_at(run, nearest)) {
    below = weight_below(run, nearest, fermi);
  } else {
    filled = up_to_gap;
    below = weight_of_first(run, filled);
    run->edge_tail = edge_tail(run, filled);
  }

  run->electrons = isnan(options->electrons) ? (double)below : options->electrons;
  if (!isnan(options->electrons))
    for (int64_t i = 0; i < bins; i++) run->weights.values[i] *= (double)(run->electrons / below);
  if (own_fermi && !isnan(gap_beside(run, filled)))
    fs_warn(
        reading->warnings, name,
        "its Fermi level lies just outside a gap, which dopes the DOS; for an insulator, give --fermi %.3g",
        gap_beside(run, filled));
  return 0;
}
