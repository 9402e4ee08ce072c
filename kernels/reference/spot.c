/* The reference's check in one pass. It tests that mu is a root, not that it is the one which the rules
 * choose. */
#include "reference/count.h"

/* What mu itself may be off by, in kT. */
static fs_real doubt_of(const fs_spot *spot) {
  return spot->point.kT > 0 ? 2e-12L * fmax(fabs(spot->claimed.of[FS_RESULT_MU]) / spot->point.kT, 1) : 0;
}

void fs_spot_add(fs_spot *spot, const fs_system *part) {
  const double mu = spot->claimed.of[FS_RESULT_MU], kT = spot->point.kT,
               reach = (spot->method->smearing == FERMISOLVE_FERMI_DIRAC ? 800 : 30) * kT;
  const fs_real doubt = doubt_of(spot);
  fs_total below = {spot->below[0], spot->below[1]};
  for (int64_t i = 0; i < part->length; i++) {
    const double e = fs_level_at(part, i), w = fs_weight_at(part, i);
    if (w == 0) continue;
    spot->bad |= !(w > 0 && isfinite(w) && isfinite(e));
    if (w < spot->lightest || spot->lightest == 0) spot->lightest = w;
    const fs_real x = ((fs_real)e - mu) / kT;
    const bool smeared =
        fabs(e - mu) < reach && w * exp(-fabs((double)x)) >= 1e-24L * fabsl(spot->slope) * (fabsl(x) > 30);
    const fs_values values = smeared
                                 ? fs_reference_smearing(spot->method->smearing, spot->method->order, x, 0)
                                 : (fs_values){e < mu};
    if (e < mu) fs_total_add(&below, w);
    spot->energy += w * values.filled * e;
    spot->energy_slack += 1e-12L * fabsl(w * values.filled * e);
    if (e == mu && kT == 0) spot->noise += w, spot->energy_slack += fabs(w * e), spot->entropy_slack += w;
    if (!smeared) continue;
    const fs_real tail = w * (e < mu ? -values.vacant : values.filled),
                  moved = w * fabsl(values.density) * (doubt + 4 * DBL_EPSILON * (fabs(e) / kT + fabsl(x)));
    spot->tails += tail;
    spot->slope += w * values.density;
    spot->noise += 1e-13L * fabsl(tail) + moved;
    spot->entropy += w * values.entropy;
    spot->energy_slack += moved * fabs(e);
    spot->entropy_slack += 1e-10L * fabsl(w * values.entropy) + moved * (1 + fabsl(x));
  }
  spot->below[0] = below.sum, spot->below[1] = below.lost;
}

/* The count at mu less the count asked for. Where a shell may or may not count as closed, the slack covers
 * both. */
static fs_real count_error(const fs_spot *spot, fs_real *slack) {
  const fs_point *point = &spot->point;
  const fs_real shell = spot->method->tolerance * point->electrons,
                surplus = (spot->below[0] - point->electrons) + spot->below[1];
  const fs_real closed = spot->tails - point->excess;
  const bool plainly_closed = fabsl(surplus) <= shell / 2 && spot->lightest > 4 * shell;
  *slack = spot->noise + 1e-280L + 1e-13L * fabs(point->excess) +
           (plainly_closed ? 0 : 2 * shell + 8 * DBL_EPSILON * point->electrons);
  return plainly_closed ? closed : closed + surplus;
}

void fs_spot_results(const fs_spot *spot, fs_results *right, fs_allowance *allowed) {
  const int status = fs_status_of(&spot->claimed), smearing = spot->method->smearing;
  const bool bad = status == FERMISOLVE_STATUS_BAD_LEVEL || status == FERMISOLVE_STATUS_BAD_WEIGHT;
  const bool monotone = smearing == FERMISOLVE_FERMI_DIRAC || smearing == FERMISOLVE_GAUSSIAN;
  fs_results results = spot->claimed;
  fs_allowance allowance = fs_blank_results(0);
  for (int c = 0; c < FS_RESULTS; c++) allowance.of[c] = FS_NAN;
  if (bad != spot->bad || status == FERMISOLVE_STATUS_NOT_CONVERGED)
    results = fs_blank_results(spot->bad ? FERMISOLVE_STATUS_BAD_LEVEL : FERMISOLVE_STATUS_OK);
  if (status < FERMISOLVE_STATUS_BAD_ELECTRONS && !spot->bad) {
    fs_real slack, error = count_error(spot, &slack);
    results.of[FS_RESULT_ENERGY] = (double)spot->energy,
    allowance.of[FS_RESULT_ENERGY] = (double)(spot->energy_slack + 1e-280L);
    results.of[FS_RESULT_ENTROPY] = (double)spot->entropy;
    allowance.of[FS_RESULT_ENTROPY] =
        (double)(spot->entropy_slack + 1e-280L +
                 (monotone && spot->point.kT > 0 ? 0 : 1e-13L * spot->below[0]));
    if (spot->method->mu_given) {
      results.of[FS_RESULT_ELECTRONS] = (double)(spot->below[0] + spot->below[1] + spot->tails);
      allowance.of[FS_RESULT_ELECTRONS] =
          (double)(spot->noise + 1e-12L * fabs(results.of[FS_RESULT_ELECTRONS]));
    } else if (monotone && spot->slope > 0) {
      results.of[FS_RESULT_MU] -= (double)(spot->point.kT * error / spot->slope);
      allowance.of[FS_RESULT_MU] = (double)(spot->point.kT * (slack / spot->slope + doubt_of(spot)));
    } else {
      results.of[FS_RESULT_RESIDUAL] = (double)error;
      allowance.of[FS_RESULT_RESIDUAL] = (double)(slack + 1e-12L * spot->point.electrons);
    }
  }
  *right = results;
  *allowed = allowance;
}
