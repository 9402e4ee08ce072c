/* The transport of one solved item, which a team sums in two passes over its levels.
 *
 * The first finds the *leading* level, whose term is largest. The second takes the terms over its decay, so
 * that none underflows in a gap, and their moments about its energy, so that kappa does not cancel. */
#ifndef FS_TRANSPORT_SUMS_H
#define FS_TRANSPORT_SUMS_H

#include "numerics/elementary.h"
#include "numerics/team.h"
#include "transport/products.h"
#include "transport/results.h"

typedef struct {
  fs_system system;
  const double *slopes; /* [levels][width] */
  int width;
  double mu, beta;
} fs_sloped_system;

FS_INLINE void fs_products_at(const fs_sloped_system *levels, int64_t index, double *products) {
  const double *given = levels->slopes + index * levels->width;
  if (levels->width == 3) {
    fs_products_of_slope(given, products);
    return;
  }
  FS_UNROLL
  for (int p = 0; p < FS_PRODUCTS; p++) products[p] = given[p];
}

/* Returns its energy, or infinity if no level has a slope. */
FS_INLINE double fs_find_leading_level(const fs_team *team, const fs_sloped_system *levels) {
  double least_exponent = FS_INFINITY;
  double leading = FS_INFINITY;
  for (int64_t i = team->rank; i < levels->system.length; i += team->size) {
    double products[FS_PRODUCTS];
    fs_products_at(levels, i, products);
    const double size = fs_weight_at(&levels->system, i) * fabs(products[0] + products[1] + products[2]);
    const double level = fs_level_at(&levels->system, i);
    const double exponent = fabs(level - levels->mu) * levels->beta - fs_rough_log(size);
    if (!(size > 0 && exponent < least_exponent)) continue;
    least_exponent = exponent;
    leading = level;
  }
  double of_team = least_exponent;
  fs_team_join(team, &of_team, 1, 1);
  if (least_exponent != of_team) leading = FS_INFINITY;
  fs_team_join(team, &leading, 1, 1);
  return leading;
}

/* A CPU takes so many levels at a time, so that it finds their exponentials a vector at a time. */
enum { FS_TERMS_AT_ONCE = FS_LANES * FS_LANES };

/* For the levels from `first` on, sets y and the weight times -df/dx over e^-depth. Here y is (e - leading) /
 * kT, and `depth` is the leading level's distance from mu in kT. */
FS_INLINE void fs_find_terms(const fs_sloped_system *levels, int64_t first, int count, double leading,
                             double *terms, double *y) {
  enum { LIFT = 256 }; /* a level with less slope or weight may be nearer to mu than the leading one */
  const double depth = fabs((leading - levels->mu) * levels->beta);
  const double decay_of_leading = fs_decay(depth, 0);
  for (int i = 0; i < count; i++) y[i] = fs_level_at(&levels->system, first + i);
  for (int i = 0; i < count; i++) terms[i] = fs_weight_at(&levels->system, first + i);
  FS_SIMD
  for (int i = 0; i < count; i++) {
    const double beyond = fabs(y[i] - levels->mu) * levels->beta - depth;
    const double decay = fs_decay(fs_max(beyond + LIFT * FS_LN2, 0), LIFT);
    const double denominator = 1 + decay * decay_of_leading;
    terms[i] *= decay / (denominator * denominator);
    y[i] = (y[i] - leading) * levels->beta;
  }
}

/* Sets moments[n][p] to the sums of the terms times y^n times each product. */
FS_INLINE void fs_sum_moments(const fs_team *team, const fs_sloped_system *levels, double leading,
                              double moments[3][FS_PRODUCTS]) {
  const int64_t length = levels->system.length;
  double sums[3][FS_PRODUCTS] = {{0}};
  for (int64_t first = (int64_t)team->rank * FS_TERMS_AT_ONCE; first < length;
       first += (int64_t)team->size * FS_TERMS_AT_ONCE) {
    const int count = FS_TERMS_AT_ONCE == 1 ? 1 : (int)fs_smaller(FS_TERMS_AT_ONCE, length - first);
    double terms[FS_TERMS_AT_ONCE];
    double y[FS_TERMS_AT_ONCE];
    fs_find_terms(levels, first, count, leading, terms, y);
    for (int i = 0; i < count; i++) {
      if (terms[i] == 0) continue; /* as for a weight of 0, whose level and slopes may be anything */
      const double factors[3] = {terms[i], terms[i] * y[i], terms[i] * y[i] * y[i]};
      double products[FS_PRODUCTS];
      fs_products_at(levels, first + i, products);
      FS_UNROLL
      for (int n = 0; n < 3; n++) {
        FS_UNROLL
        for (int p = 0; p < FS_PRODUCTS; p++) sums[n][p] += factors[n] * products[p];
      }
    }
  }
  for (int n = 0; n < 3; n++) {
    for (int p = 0; p < FS_PRODUCTS; p++) moments[n][p] = sums[n][p];
    fs_team_join(team, moments[n], FS_PRODUCTS, 0);
  }
}

/* One of Jacobi's rotations, which clears element (i, j) of a symmetric matrix, and turns the rows of `axes`.
 */
FS_INLINE void fs_clear_element(double matrix[3][3], double axes[3][3], int i, int j) {
  if (matrix[i][j] == 0) return;
  const double cotangent = (matrix[j][j] - matrix[i][i]) / (2 * matrix[i][j]); /* of twice the angle */
  const double tangent = copysign(1 / (fabs(cotangent) + sqrt(1 + cotangent * cotangent)), cotangent);
  const double cosine = 1 / sqrt(1 + tangent * tangent);
  const double sine = tangent * cosine;
  const int k = 3 - i - j;
  const double with_i = matrix[k][i];
  const double with_j = matrix[k][j];
  matrix[i][i] -= tangent * matrix[i][j];
  matrix[j][j] += tangent * matrix[i][j];
  matrix[i][j] = 0;
  matrix[j][i] = 0;
  matrix[k][i] = cosine * with_i - sine * with_j;
  matrix[k][j] = sine * with_i + cosine * with_j;
  matrix[i][k] = matrix[k][i];
  matrix[j][k] = matrix[k][j];
  for (int x = 0; x < 3; x++) {
    const double first = axes[i][x];
    axes[i][x] = cosine * first - sine * axes[j][x];
    axes[j][x] = sine * first + cosine * axes[j][x];
  }
}

/* Both tensors of a direction a that conducts follow from v = M1 a, with M_n the moments. Since K1 = M1 +
 * offset M0, it adds a (v / eigenvalue + offset a)^T to the drift, and takes v v^T / eigenvalue from M2. */
FS_INLINE void fs_add_direction(const double *axis, double eigenvalue, const double *first_moment,
                                double offset, fs_transport_sums *sums) {
  double v[3] = {0};
  for (int pair = 0; pair < 9; pair++)
    v[pair / 3] += first_moment[fs_product_of(pair / 3, pair % 3)] * axis[pair % 3];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      sums->drift[i][j] += axis[i] * (v[j] / eigenvalue + offset * axis[j]);
      sums->heat[i][j] -= v[i] * (v[j] / eigenvalue);
    }
  sums->directions++;
}

/* `offset` is (leading - mu) / kT. */
FS_COLD void fs_solve_moments(double moments[3][FS_PRODUCTS], double offset, fs_transport_sums *sums) {
  enum { SWEEPS = 8 }; /* each squares what is left beside the diagonal */
  double matrix[3][3];
  double axes[3][3];
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      matrix[i][j] = moments[0][fs_product_of(i, j)];
      axes[i][j] = i == j ? 1 : 0;
      sums->conduction[i][j] = matrix[i][j];
      sums->heat[i][j] = moments[2][fs_product_of(i, j)];
    }
  for (int turn = 0; turn < 3 * SWEEPS; turn++) fs_clear_element(matrix, axes, turn % 3, (turn + 1) % 3);
  const double largest = fs_max(matrix[0][0], fs_max(matrix[1][1], matrix[2][2]));
  for (int a = 0; a < 3; a++)
    if (matrix[a][a] > FS_LEAST_CONDUCTION * largest)
      fs_add_direction(axes[a], matrix[a][a], moments[1], offset, sums);
}

/* The whole team calls it. The batch's outputs must hold mu, vbm, cbm, n and p. */
FS_INLINE void fs_find_transport(const fs_team *team, const fs_batch *batch, int64_t row) {
  const int64_t item = batch->first_item + row;
  const int64_t system = item / batch->points;
  const fs_point point = fs_batch_point(batch, system, (uint32_t)(item % batch->points));
  const fs_channel *channel = &batch->channels[batch->transport.channel];
  const fs_sloped_system levels = {.system = fs_batch_system(batch, system),
                                   .slopes = channel->values + fs_first_level(batch, system) * channel->width,
                                   .width = channel->width,
                                   .mu = batch->outputs.columns[FS_RESULT_MU][row],
                                   .beta = point.beta};
  fs_transport_sums sums = {
      .conduction = {{0}}, .drift = {{0}}, .heat = {{0}}, .scale = FS_NAN, .directions = 0};
  if (fs_is_finite(levels.mu) && point.kT > 0) {
    const double leading = fs_finite_or(fs_find_leading_level(team, &levels), levels.mu);
    const double offset = (leading - levels.mu) * levels.beta;
    double moments[3][FS_PRODUCTS];
    fs_sum_moments(team, &levels, leading, moments);
    if (fs_team_writes(team)) fs_solve_moments(moments, offset, &sums);
    sums.scale = fs_is_finite(fs_trace_of(sums.conduction)) ? exp(-fabs(offset)) : FS_NAN;
  }
  if (fs_team_writes(team)) fs_store_transport(batch, row, system, point.kT, &sums);
}

#endif
