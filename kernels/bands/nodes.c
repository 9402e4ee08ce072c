#include "bands/nodes.h"

enum { MOST_BINS = 1 << 22, PARTS_OF_DIVIDED_BIN = 1 << 18 };

/* The largest power of two that is no more than the value. */
static double power_of_two_below(double value) {
  return ldexp(1, ilogb(value));
}

/* The scale at which that many terms, each up to `bound`, cannot overflow a cell. */
static double scale_for(double terms, double bound) {
  return bound > 1e-100 ? power_of_two_below(0x1p62 / (fmax(terms, 1024) * bound)) : 1;
}

/* Four moments in a bin of width h leave a relative error of (h / kT)^4 / 2880 in a tail, as Simpson's rule
 * does, and kT times that in mu. The first limit makes the one 5e-9, and the second the other 1e-10 eV. */
static double width_for(double kT, double unit_in_ev) {
  return power_of_two_below(fmin(kT / 16, kT * pow(2880 * 1e-10 / (kT * unit_in_ev), 0.25)));
}

static void cover(fs_interval range, fs_bins *bins) {
  bins->first = (int64_t)floor(range.least * bins->per_width) - 1;
  bins->count = (int64_t)floor(range.most * bins->per_width) + 2 - bins->first;
}

bool fs_lay_level_bins(fs_interval bounds, double levels, double kT, double unit_in_ev, fs_bins *bins) {
  if (!(kT > 1e-100 && kT < 1e100)) return false;
  *bins = (fs_bins){.per_width = 1 / width_for(kT, unit_in_ev),
                    .sums_per_bin = FS_BIN_POWERS,
                    .scales = {scale_for(levels, 1)}};
  /* Even the parts of a divided bin must have bounds that a double holds. */
  const bool numbers_fit = fmax(-bounds.least, bounds.most) * bins->per_width * PARTS_OF_DIVIDED_BIN < 0x1p52;
  if (!numbers_fit || (bounds.most - bounds.least) * bins->per_width > MOST_BINS) return false;
  cover(bounds, bins);
  return true;
}

static double count_of(const fs_bins *bins, int64_t bin) {
  return (double)bins->sums[bin * bins->sums_per_bin];
}

static double value_of_ordinal(int64_t ordinal) {
  return copysign(fs_from_bits((uint64_t)llabs(ordinal)), (double)ordinal);
}

/* The least and the greatest level of a bin that has some. */
static fs_interval ends_of(const fs_bins *bins, int64_t bin) {
  const double lower_bound = (double)(bins->first + bin);
  const int64_t *ends = bins->ends + bin * FS_BIN_ENDS;
  const double least = value_of_ordinal(fs_ordinal_of(lower_bound + 1) - ends[0]);
  const double most = value_of_ordinal(fs_ordinal_of(lower_bound) + ends[1] - 1);
  return fs_between(least / bins->per_width, most / bins->per_width);
}

static double place_of(const fs_bins *bins, int64_t bin, double level) {
  return 2 * (level * bins->per_width - (double)(bins->first + bin)) - 1;
}

static double level_at(const fs_bins *bins, int64_t bin, double place) {
  return ((double)(bins->first + bin) + (place + 1) / 2) / bins->per_width;
}

int64_t fs_find_unresolved_bin(const fs_bins *bins, double count, double slack) {
  double below = 0;
  for (int64_t bin = 0; bin < bins->count && below < count - slack; bin++) {
    below += count_of(bins, bin);
    if (below <= count + slack) continue;
    const fs_interval ends = ends_of(bins, bin);
    return (ends.most - ends.least) * bins->per_width * PARTS_OF_DIVIDED_BIN > 1 ? bin : -1;
  }
  return -1;
}

fs_bins fs_divide_bin(const fs_bins *bins, int64_t bin) {
  return (fs_bins){.per_width = bins->per_width * PARTS_OF_DIVIDED_BIN,
                   .first = (bins->first + bin) * PARTS_OF_DIVIDED_BIN,
                   .count = PARTS_OF_DIVIDED_BIN,
                   .sums_per_bin = FS_BIN_POWERS,
                   .scales = {scale_for(count_of(bins, bin), 1)}};
}

fs_bins fs_lay_product_bins(const fs_bins *level_bins, fs_interval window, const double slope_bounds[3]) {
  fs_bins bins = {.per_width = level_bins->per_width, .sums_per_bin = 1 + FS_PRODUCTS * FS_BIN_POWERS};
  cover(window, &bins);
  double fullest = 0;
  for (int64_t bin = 0; bin < level_bins->count; bin++) fullest = fs_max(fullest, count_of(level_bins, bin));
  /* A bin can hold the levels of two that moved, and of two that did not. */
  for (int p = 0; p < FS_PRODUCTS; p++)
    bins.scales[p] =
        scale_for(4 * fullest, slope_bounds[fs_first_factor(p)] * slope_bounds[fs_second_factor(p)]);
  return bins;
}

static int64_t count_filled(const fs_bins *bins) {
  int64_t filled = 0;
  for (int64_t bin = 0; bins && bin < bins->count; bin++) filled += count_of(bins, bin) > 0;
  return filled;
}

static int allocate_nodes(int64_t room, bool with_products, fs_nodes *nodes) {
  fs_nodes_free(nodes);
  nodes->levels = fs_allocate(room, sizeof(double));
  nodes->weights = fs_allocate(room, sizeof(double));
  if (with_products) nodes->products = fs_allocate(room * FS_PRODUCTS, sizeof(double));
  const bool allocated = nodes->levels && nodes->weights && (nodes->products || !with_products);
  return allocated ? 0 : fs_out_of_memory("the reduced levels");
}

static void add_node(fs_nodes *nodes, double level, double weight) {
  nodes->levels[nodes->count] = level;
  nodes->weights[nodes->count] = weight;
  nodes->count++;
}

/* Lobatto's rule: nodes at the least level a, the greatest b and one place c between them. They keep the band
 * edges exact, and their weights are positive. The weighting (t - a)(b - t) hides the ends, so its sum and
 * its mean give the inner node. Where the moments are mostly rounding, that node gives way, since each end
 * must keep a weight: by rights at least that of its own level. */
static void add_lobatto_nodes(const fs_bins *bins, int64_t bin, double weight, fs_nodes *nodes) {
  const double count = count_of(bins, bin);
  if (count == 0) return;
  const fs_interval ends = ends_of(bins, bin);
  const double a = place_of(bins, bin, ends.least);
  const double b = place_of(bins, bin, ends.most);
  if (ends.least == ends.most) {
    add_node(nodes, ends.least, count * weight);
    return;
  }
  double moments[FS_BIN_POWERS] = {count};
  for (int power = 1; power < FS_BIN_POWERS; power++)
    moments[power] = (double)bins->sums[bin * bins->sums_per_bin + power] / bins->scales[0];
  const double hidden = (a + b) * moments[1] - moments[2] - a * b * moments[0];
  const double hidden_mean = ((a + b) * moments[2] - moments[3] - a * b * moments[1]) / hidden;

  /* From here on, places run from 0 at a to 1 at b. */
  const double at_upper_end = fs_clamp((moments[1] - a * count) / (b - a), 1, count - 1);
  const double inner = (hidden_mean - a) / (b - a);
  double inner_count = 0;
  if (hidden > 0 && inner > 0 && inner < 1) {
    const double most = fmin((at_upper_end - 0.5) / inner, (count - at_upper_end - 0.5) / (1 - inner));
    inner_count = fmin(hidden / ((b - a) * (b - a) * inner * (1 - inner)), most);
  }
  const double upper_count = inner_count > 0 ? at_upper_end - inner * inner_count : at_upper_end;
  add_node(nodes, ends.least, (count - inner_count - upper_count) * weight);
  if (inner_count > 0)
    add_node(nodes, fs_min(ends.least + inner * (ends.most - ends.least), ends.most), inner_count * weight);
  add_node(nodes, ends.most, upper_count * weight);
}

int fs_nodes_of_levels(const fs_bins *bins, const fs_bins *divided, double weight, fs_nodes *nodes) {
  FS_TRY(allocate_nodes(3 * (count_filled(bins) + count_filled(divided)), false, nodes));
  for (int64_t bin = 0; bin < bins->count; bin++) {
    if (divided && divided->first == (bins->first + bin) * PARTS_OF_DIVIDED_BIN)
      for (int64_t part = 0; part < divided->count; part++) add_lobatto_nodes(divided, part, weight, nodes);
    else
      add_lobatto_nodes(bins, bin, weight, nodes);
  }
  return 0;
}

/* The sum over a bin's levels of one product times the cubic that is 1 at one node and 0 at the others. */
static double share_of_node(const int64_t *moments, const double *places, int node) {
  double cubic[FS_BIN_POWERS] = {1};
  for (int other = 0; other < FS_BIN_POWERS; other++) {
    if (other == node) continue;
    for (int power = FS_BIN_POWERS - 1; power >= 0; power--) {
      const double shifted = power ? cubic[power - 1] : 0.0;
      cubic[power] = (shifted - places[other] * cubic[power]) / (places[node] - places[other]);
    }
  }
  double share = 0;
  for (int power = 0; power < FS_BIN_POWERS; power++) share += cubic[power] * (double)moments[power];
  return share;
}

/* Products have either sign, so their nodes are Chebyshev's over the span of the bin's levels. A span of
 * under 2^-6 would magnify the moments' rounding. One of under 1e-8 is under 1e-9 kT, and gets a single node.
 */
static void add_product_nodes(const fs_bins *bins, int64_t bin, double weight, const double *map,
                              bool roughly, fs_nodes *nodes) {
  const fs_interval ends = ends_of(bins, bin);
  const double middle = place_of(bins, bin, fs_midpoint(ends.least, ends.most));
  const double half_span = (ends.most - ends.least) * bins->per_width;
  const int count = roughly || half_span < 1e-8 ? 1 : FS_BIN_POWERS;
  double places[FS_BIN_POWERS] = {middle};
  for (int node = 0; count > 1 && node < count; node++)
    places[node] = middle - fmax(half_span, 0x1p-7) * cos(M_PI * (node + 0.5) / count);

  for (int node = 0; node < count; node++) {
    double products[FS_PRODUCTS];
    for (int64_t p = 0; p < FS_PRODUCTS; p++) {
      const int64_t *moments = bins->sums + bin * bins->sums_per_bin + 1 + p * FS_BIN_POWERS;
      products[p] = (count > 1 ? share_of_node(moments, places, node) : (double)moments[0]) / bins->scales[p];
    }
    fs_map_products(map, products, nodes->products + nodes->count * FS_PRODUCTS);
    add_node(nodes, level_at(bins, bin, places[node]), weight);
  }
}

int fs_nodes_of_products(const fs_bins *bins, double weight, const double *map, bool roughly,
                         fs_nodes *nodes) {
  FS_TRY(allocate_nodes(FS_BIN_POWERS * count_filled(bins), true, nodes));
  for (int64_t bin = 0; bin < bins->count; bin++)
    if (count_of(bins, bin) > 0) add_product_nodes(bins, bin, weight, map, roughly, nodes);
  return 0;
}

void fs_nodes_free(fs_nodes *nodes) {
  free(nodes->levels);
  free(nodes->weights);
  free(nodes->products);
  *nodes = (fs_nodes){0};
}
