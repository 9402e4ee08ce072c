/* The reference's transport, from the definitions in long double, with moments about the mean energy. */
#include "reference/count.h"
#include "transport/results.h"

typedef struct {
  fs_real of[3][3];
} tensor;

typedef struct {
  fs_system system;
  const double *slopes;
  int width;
  fs_real mu, kT;
  fs_real nearest; /* the least distance from mu of a level with a slope, in kT */
} sloped_levels;

static tensor outer_product(const sloped_levels *levels, int64_t index) {
  static const int place_among_six[3][3] = {{0, 5, 4}, {5, 1, 3}, {4, 3, 2}};
  const double *given = levels->slopes + index * levels->width;
  tensor product;
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      product.of[i][j] = levels->width == 3 ? (fs_real)given[i] * given[j] : given[place_among_six[i][j]];
  return product;
}

static fs_real trace(tensor a) {
  return a.of[0][0] + a.of[1][1] + a.of[2][2];
}

static tensor times(tensor a, tensor b) {
  tensor product = {{{0}}};
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++)
      for (int k = 0; k < 3; k++) product.of[i][j] += a.of[i][k] * b.of[k][j];
  return product;
}

static fs_real x_of(const sloped_levels *levels, int64_t index) {
  return (fs_level_at(&levels->system, index) - levels->mu) / levels->kT;
}

static bool takes_part(const sloped_levels *levels, int64_t index) {
  return fs_weight_at(&levels->system, index) != 0 && trace(outer_product(levels, index)) != 0;
}

/* Of (x - centre)^power, over e^-nearest. */
static tensor moment(const sloped_levels *levels, fs_real centre, int power) {
  tensor sum = {{{0}}};
  for (int64_t i = 0; i < levels->system.length; i++) {
    if (!takes_part(levels, i)) continue;
    const fs_real x = x_of(levels, i);
    const fs_real denominator = 1 + expl(-fabsl(x));
    fs_real term =
        fs_weight_at(&levels->system, i) * expl(levels->nearest - fabsl(x)) / (denominator * denominator);
    for (int k = 0; k < power; k++) term *= x - centre;
    const tensor product = outer_product(levels, i);
    for (int entry = 0; entry < 9; entry++)
      sum.of[entry / 3][entry % 3] += term * product.of[entry / 3][entry % 3];
  }
  return sum;
}

/* Turns the basis in one plane at a time, until the tensor is diagonal in it. Sets *rank too. */
static tensor pseudo_inverse(tensor a, int *rank) {
  tensor basis = {{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}};
  for (int step = 0; step < 36; step++) {
    const int i = step % 3;
    const int j = (i + 1) % 3;
    if (a.of[i][j] == 0) continue;
    const fs_real angle = atanl(2 * a.of[i][j] / (a.of[i][i] - a.of[j][j])) / 2;
    tensor turn = {{{0}}};
    turn.of[3 - i - j][3 - i - j] = 1;
    turn.of[i][i] = cosl(angle);
    turn.of[j][j] = cosl(angle);
    tensor back = turn;
    turn.of[j][i] = sinl(angle);
    turn.of[i][j] = -sinl(angle);
    back.of[i][j] = sinl(angle);
    back.of[j][i] = -sinl(angle);
    a = times(back, times(a, turn));
    basis = times(basis, turn);
  }
  const fs_real largest = fmaxl(a.of[0][0], fmaxl(a.of[1][1], a.of[2][2]));
  tensor inverse = {{{0}}};
  for (int k = 0; k < 3; k++) {
    if (!(a.of[k][k] > FS_LEAST_CONDUCTION * largest)) continue;
    ++*rank;
    for (int entry = 0; entry < 9; entry++)
      inverse.of[entry / 3][entry % 3] += basis.of[entry / 3][k] * basis.of[entry % 3][k] / a.of[k][k];
  }
  return inverse;
}

static void sum_tensors(sloped_levels *levels, fs_transport_sums *sums) {
  for (int64_t i = 0; i < levels->system.length; i++)
    if (takes_part(levels, i)) levels->nearest = fminl(levels->nearest, fabsl(x_of(levels, i)));
  const tensor zeroth = moment(levels, 0, 0);
  if (!isfinite(trace(zeroth))) return;
  const tensor about_mu = moment(levels, 0, 1);
  const fs_real mean = trace(zeroth) > 0 ? trace(about_mu) / trace(zeroth) : 0;
  const tensor first = moment(levels, mean, 1);
  const tensor second = moment(levels, mean, 2);
  const tensor inverse = pseudo_inverse(zeroth, &sums->directions);
  const tensor drift = times(inverse, about_mu);
  const tensor carried = times(first, times(inverse, first));
  for (int i = 0; i < 3; i++)
    for (int j = 0; j < 3; j++) {
      sums->conduction[i][j] = (double)zeroth.of[i][j];
      sums->drift[i][j] = (double)drift.of[i][j];
      sums->heat[i][j] = (double)(second.of[i][j] - carried.of[i][j]);
    }
  sums->scale = (double)expl(-levels->nearest);
}

void fs_reference_transport(const fs_batch *batch, int64_t row) {
  const int64_t item = batch->first_item + row;
  const int64_t system = item / batch->points;
  const double kT = fs_batch_point(batch, system, (uint32_t)(item % batch->points)).kT;
  const fs_channel *channel = &batch->channels[batch->transport.channel];
  sloped_levels levels = {.system = fs_batch_system(batch, system),
                          .slopes = channel->values + fs_first_level(batch, system) * channel->width,
                          .width = channel->width,
                          .mu = batch->outputs.columns[FS_RESULT_MU][row],
                          .kT = kT,
                          .nearest = INFINITY};
  fs_transport_sums sums = {.scale = FS_NAN};
  if (isfinite(levels.mu) && kT > 0) sum_tensors(&levels, &sums);
  fs_store_transport(batch, row, system, kT, &sums);
}
