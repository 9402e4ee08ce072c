/* The reference's check in one pass. It tests that mu is a root, not that it is the one which the rules
 * choose. */
#include "reference/count.h"

/* What mu itself may be off by, in kT. */
static fs_real mu_allowance_in_kT(const fs_spot *spot) {
  return spot->point.kT > 0 ? 2e-12L * fmax(fabs(spot->claimed.of[FS_RESULT_MU]) / spot->point.kT, 1) : 0;
}

/* Whether a level's tail can count beside the slope so far. */
static bool is_in_reach(const fs_spot *spot, double distance, double weight, fs_real x) {
  const double reach = (spot->method->smearing == FERMISOLVE_FERMI_DIRAC ? 800 : 30) * spot->point.kT;
  if (!(fabs(distance) < reach)) return false;
  return fabsl(x) <= 30 || weight * exp(-fabs((double)x)) >= 1e-24L * fabsl(spot->slope);
}

static void add_level(fs_spot *spot, double e, double w) {
  const double mu = spot->claimed.of[FS_RESULT_MU];
  const double kT = spot->point.kT;
  const fs_real x = ((fs_real)e - mu) / kT;
  const bool smeared = is_in_reach(spot, e - mu, w, x);
  fs_values values = {.filled = e < mu ? 1 : 0};
  if (smeared) values = fs_reference_smearing(spot->method->smearing, spot->method->order, x, 0);
  spot->energy += w * values.filled * e;
  spot->energy_slack += 1e-12L * fabsl(w * values.filled * e);
  if (e == mu && kT == 0) { /* it may be filled to any degree */
    spot->noise += w;
    spot->energy_slack += fabs(w * e);
    spot->entropy_slack += w;
  }
  if (!smeared) return;

  const fs_real tail = w * (e < mu ? -values.vacant : values.filled);
  const fs_real x_error = mu_allowance_in_kT(spot) + 4 * DBL_EPSILON * (fabs(e) / kT + fabsl(x));
  const fs_real moved = w * fabsl(values.density) * x_error;
  spot->tails += tail;
  spot->slope += w * values.density;
  spot->noise += 1e-13L * fabsl(tail) + moved;
  spot->entropy += w * values.entropy;
  spot->energy_slack += moved * fabs(e);
  spot->entropy_slack += 1e-10L * fabsl(w * values.entropy) + moved * (1 + fabsl(x));
}

void fs_spot_add(fs_spot *spot, const fs_system *part) {
  fs_total below = {.sum = spot->below, .lost = spot->below_lost};
  for (int64_t i = 0; i < part->length; i++) {
    const double e = fs_level_at(part, i);
    const double w = fs_weight_at(part, i);
    if (w == 0) continue;
    if (!(w > 0 && isfinite(w) && isfinite(e))) spot->bad = true;
    if (w < spot->lightest || spot->lightest == 0) spot->lightest = w;
    if (e < spot->claimed.of[FS_RESULT_MU]) fs_total_add(&below, w);
    add_level(spot, e, w);
  }
  spot->below = below.sum;
  spot->below_lost = below.lost;
}

/* The count at mu less the count asked for. Where a shell may or may not count as closed, the slack covers
 * both. */
static fs_real count_error(const fs_spot *spot, fs_real *slack) {
  const fs_point *point = &spot->point;
  const fs_real shell = spot->method->tolerance * point->electrons;
  const fs_real surplus = (spot->below - point->electrons) + spot->below_lost;
  const fs_real closed = spot->tails - point->excess;
  const bool plainly_closed = fabsl(surplus) <= shell / 2 && spot->lightest > 4 * shell;
  *slack = spot->noise + 1e-280L + 1e-13L * fabs(point->excess) +
           (plainly_closed ? 0 : 2 * shell + 8 * DBL_EPSILON * point->electrons);
  return plainly_closed ? closed : closed + surplus;
}

void fs_spot_results(const fs_spot *spot, fs_results *right, fs_allowance *allowed) {
  const int status = fs_status_of(&spot->claimed);
  const int smearing = spot->method->smearing;
  const bool bad = status == FERMISOLVE_STATUS_BAD_LEVEL || status == FERMISOLVE_STATUS_BAD_WEIGHT;
  const bool monotone = smearing == FERMISOLVE_FERMI_DIRAC || smearing == FERMISOLVE_GAUSSIAN;
  fs_results results = spot->claimed;
  fs_allowance allowance = fs_blank_allowance();
  if (bad != spot->bad || status == FERMISOLVE_STATUS_NOT_CONVERGED)
    results = fs_blank_results(spot->bad ? FERMISOLVE_STATUS_BAD_LEVEL : FERMISOLVE_STATUS_OK);
  if (status < FERMISOLVE_STATUS_BAD_ELECTRONS && !spot->bad) {
    fs_real slack;
    fs_real error = count_error(spot, &slack);
    results.of[FS_RESULT_ENERGY] = (double)spot->energy;
    allowance.of[FS_RESULT_ENERGY] = (double)(spot->energy_slack + 1e-280L);
    results.of[FS_RESULT_ENTROPY] = (double)spot->entropy;
    allowance.of[FS_RESULT_ENTROPY] =
        (double)(spot->entropy_slack + 1e-280L + (monotone && spot->point.kT > 0 ? 0 : 1e-13L * spot->below));
    if (spot->method->mu_given) {
      results.of[FS_RESULT_ELECTRONS] = (double)(spot->below + spot->below_lost + spot->tails);
      allowance.of[FS_RESULT_ELECTRONS] =
          (double)(spot->noise + 1e-12L * fabs(results.of[FS_RESULT_ELECTRONS]));
    } else if (monotone && spot->slope > 0) {
      results.of[FS_RESULT_MU] -= (double)(spot->point.kT * error / spot->slope);
      allowance.of[FS_RESULT_MU] =
          (double)(spot->point.kT * (slack / spot->slope + mu_allowance_in_kT(spot)));
    } else {
      results.of[FS_RESULT_RESIDUAL] = (double)error;
      allowance.of[FS_RESULT_RESIDUAL] = (double)(slack + 1e-12L * spot->point.electrons);
    }
  }
  *right = results;
  *allowed = allowance;
}
