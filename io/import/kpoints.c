#include "io/import/kpoints.h"

/* How the points of positive weight follow each other. A mesh that is listed in full has rows of equal steps
 * too, but all along one direction, and each row spans the zone. */
typedef struct {
  int64_t points;
  int64_t repeats; /* steps equal to the one before */
  int64_t turns;   /* repeats in another direction than the first */
  bool equal_weights, has_gamma;
  double first_repeated[3];
} walk;

/* In the zone, where a whole step is none. */
static bool is_zero(const double *a, const double *b, double times) {
  for (int i = 0; i < 3; i++)
    if (fabs(remainder(a[i] * times - (b ? b[i] : 0), 1)) > 2e-5 * fmax(1, fabs(times))) return false;
  return true;
}

static walk follow(const fs_native *run) {
  walk w = {.equal_weights = true};
  const double *last = NULL;
  double weight = 0;
  double step[3] = {0};
  for (int64_t k = 0; k < run->weights.count; k++) {
    const double *point = run->kpoints.values + 3 * k;
    const double own = run->weights.values[k];
    if (own == 0) continue;
    w.equal_weights &= !last || fabs(own - weight) <= 1e-4 * own;
    w.has_gamma |= is_zero(point, NULL, 1);
    double next[3] = {0};
    for (int i = 0; last && i < 3; i++) next[i] = point[i] - last[i];
    if (w.points++ > 1 && is_zero(next, step, 1) && !is_zero(next, NULL, 1)) {
      if (!w.repeats++) memcpy(w.first_repeated, next, sizeof next);
      w.turns += !is_zero(next, w.first_repeated, 1) && !is_zero(next, w.first_repeated, -1);
    }
    memcpy(step, next, sizeof step);
    last = point;
    weight = own;
  }
  return w;
}

/* Whether plane waves of the shortest periods average to 0, as on a whole mesh of at least two points each
 * way. */
static bool fills_zone(const fs_native *run) {
  static const int periods[][3] = {{1, 0, 0}, {0, 1, 0},  {0, 0, 1}, {1, 1, 0}, {1, -1, 0},
                                   {1, 0, 1}, {1, 0, -1}, {0, 1, 1}, {0, 1, -1}};
  int vanishing = 0;
  for (int p = 0; p < FS_COUNT_OF(periods); p++) {
    double real = 0;
    double imaginary = 0;
    double total = 0;
    for (int64_t k = 0; k < run->weights.count; k++) {
      const double *point = run->kpoints.values + 3 * k;
      const double weight = run->weights.values[k];
      double phase =
          2 * M_PI * (point[0] * periods[p][0] + point[1] * periods[p][1] + point[2] * periods[p][2]);
      real += weight * cos(phase);
      imaginary += weight * sin(phase);
      total += weight;
    }
    double mean = hypot(real, imaginary) / total;
    if (mean > 1e-4 && mean < 1 - 1e-4) return false;
    vanishing += mean <= 1e-4;
  }
  return vanishing >= 8;
}

const char *fs_find_path_sign(const fs_native *run) {
  if (run->on_mesh || run->kpoints.count != 3 * run->weights.count) return run->path_sign;
  if (fills_zone(run)) return NULL;
  const walk w = follow(run);
  bool one_line = w.repeats && w.repeats == w.points - 2;
  bool lines = one_line ? w.has_gamma && !is_zero(w.first_repeated, NULL, (double)w.points)
                        : w.turns >= 2 && 2 * w.repeats >= w.points - 2;
  if (run->path_sign) return run->path_sign;
  return w.equal_weights && lines ? "they have equal weights and lie along lines" : NULL;
}

double fs_kpoint_weight(const fs_native *run) {
  const double *divisions = run->mesh.divisions;
  double total = 0;
  double lightest = FS_INFINITY;
  for (int64_t k = 0; k < run->weights.count; k++) {
    total += run->weights.values[k];
    if (run->weights.values[k] > 0) lightest = fmin(lightest, run->weights.values[k]);
  }
  const double points = fmax(total / lightest, divisions[0] * divisions[1] * divisions[2]);
  return 2 / (double)(run->spins * run->spinors) / points;
}
