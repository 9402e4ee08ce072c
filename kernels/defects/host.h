/* Reading the host of defects. Each thread solves a point of its own, and the whole team reads the host for
 * whichever of them needs it. So all of a team's threads take every step together. */
#ifndef FS_DEFECTS_HOST_H
#define FS_DEFECTS_HOST_H

#include "defects/carriers.h"
#include "tetrahedra/nodes.h"

/* What a thread knows of one system. */
typedef struct {
  fs_mesh_spectrum levels; /* with a NULL mesh for a list of levels */
  fs_results neutral;      /* of its fs_neutral_batch */
  fs_side sides[FS_SIDES];
  double kT[FS_STAGES]; /* of each stage's series, or NaN */
  double series[FS_STAGES][FS_SIDES][FS_SERIES_SUMS];
} fs_host;

typedef struct {
  fs_host_sum kind;
  fs_side side;
  fs_quadrature rule;
  double *sums;
} fs_host_pass;

/* A call, since the series' terms are too many to inline for each node. */
FS_COLD void fs_add_host_node(double level, double weight, void *context) {
  const fs_host_pass *pass = (const fs_host_pass *)context;
  fs_add_host_level(pass->kind, &pass->side, level, weight, pass->sums);
}

FS_INLINE void fs_visit_host(const fs_mesh_spectrum *on_mesh, const fs_tetrahedron *tetrahedron, void *pass) {
  fs_visit_nodes(on_mesh, tetrahedron, &((fs_host_pass *)pass)->rule, fs_add_host_node, pass);
}

/* From the side's edge to 50 kT beyond that edge or mu, whichever is further in. A filling takes the whole
 * side, whose density of states is a polynomial between corners. */
FS_INLINE fs_quadrature fs_quadrature_of_side(fs_host_sum kind, const fs_side *side) {
  const double kT = kind == FS_SUM_FILLING ? FS_INFINITY : 1 / side->beta;
  const double mu = side->edge + side->sign * (side->eta > 0 ? side->eta * kT : 0.0);
  const double above = mu + 50 * kT;
  const double below = mu - 50 * kT;
  fs_quadrature rule;
  rule.window = side->sign > 0 ? fs_between(side->edge, above) : fs_between(below, side->edge);
  rule.saturated = side->sign > 0 ? fs_between(side->edge, below) : fs_between(above, side->edge);
  rule.longest = FS_PIECE_KT * kT;
  rule.pivot = side->edge;
  return rule;
}

/* The whole team calls this with the same arguments, and each thread gets the sums. */
FS_INLINE void fs_sum_host(const fs_mesh_spectrum *levels, fs_host_sum kind, const fs_side *side,
                           double *sums) {
  const fs_team *team = &levels->spectrum.team;
  const fs_system *system = &levels->spectrum.system;
  for (int k = 0; k < fs_host_sums(kind); k++) sums[k] = 0;
  if (levels->mesh) {
    fs_host_pass pass = {
        .kind = kind, .side = *side, .rule = fs_quadrature_of_side(kind, side), .sums = sums};
    fs_walk_mesh(levels, pass.rule.window, false, fs_visit_host, &pass);
  } else {
    for (int64_t i = team->rank; i < system->length; i += team->size)
      fs_add_host_level(kind, side, fs_level_at(system, i), fs_weight_at(system, i), sums);
  }
  fs_team_join(team, sums, fs_host_sums(kind), 0);
}

/* Sets the sums of each thread that has `wanted` them, at its own beta and eta. Threads that ask the same get
 * one answer. */
FS_COLD void fs_serve_threads(const fs_mesh_spectrum *levels, fs_host_sum kind, bool wanted,
                              const fs_side *side, double *sums) {
  const fs_team *team = &levels->spectrum.team;
  for (int rank = fs_team_first_with(team, wanted); rank >= 0; rank = fs_team_first_with(team, wanted)) {
    fs_side asked = *side;
    asked.beta = fs_team_value_of(team, rank, side->beta);
    asked.eta = fs_team_value_of(team, rank, side->eta);
    double answer[FS_SERIES_SUMS] = {0};
    fs_sum_host(levels, kind, &asked, answer);
    if (wanted && fs_bits(asked.beta) == fs_bits(side->beta) && fs_bits(asked.eta) == fs_bits(side->eta)) {
      for (int k = 0; k < fs_host_sums(kind); k++) sums[k] = answer[k];
      wanted = false;
    }
  }
}

/* Makes it the host of that system, once host->neutral is set. In a metal, the level at the Fermi level is
 * split between the sides as the count fills it. */
FS_STEP void fs_meet_host(const fs_batch *batch, int64_t system, fs_host *host) {
  const double vbm = host->neutral.of[FS_RESULT_VBM];
  const double cbm = host->neutral.of[FS_RESULT_CBM];
  const fs_side electrons = {.sign = 1, .edge = cbm, .part_at_edge = 1};
  const fs_side holes = {.sign = -1, .edge = vbm, .part_at_edge = 1};
  host->levels.spectrum.system = fs_batch_system(batch, system);
  host->sides[FS_ELECTRON_SIDE] = electrons;
  host->sides[FS_HOLE_SIDE] = holes;
  for (int stage = 0; stage < FS_STAGES; stage++) host->kT[stage] = FS_NAN;
  if (host->levels.mesh && !isnan(vbm)) fs_survey_rows(&host->levels);
  if (vbm != cbm) return;

  double sums[FS_SERIES_SUMS] = {0};
  fs_serve_threads(&host->levels, FS_SUM_FILLING, true, &holes, sums);
  if (sums[FS_FILLING_AT_EDGE] == 0) return;
  const double left =
      (fs_input_at(batch, FS_ELECTRONS, system) - sums[FS_FILLING_PAIR]) - sums[FS_FILLING_PAIR + 1];
  const double filled = fs_clamp(left / sums[FS_FILLING_AT_EDGE], 0, 1);
  host->sides[FS_HOLE_SIDE].part_at_edge = filled;
  host->sides[FS_ELECTRON_SIDE].part_at_edge = 1 - filled;
}

/* The carriers on one side at that kT, with mu `into_band` beyond the edge. The slope is in eta. A thread
 * that has not `wanted` them only helps, and gets none. The caller notes the kT once both sides are done. */
FS_STEP fs_amount fs_host_carriers(fs_host *host, int stage, int side_number, bool wanted, double kT,
                                   double into_band) {
  fs_side side = host->sides[side_number];
  const bool present = wanted && fs_is_finite(side.edge);
  double *series = host->series[stage][side_number];
  side.beta = 1 / kT;
  fs_serve_threads(&host->levels, FS_SUM_SERIES, present && host->kT[stage] != kT, &side, series);

  double sums[FS_SERIES_SUMS];
  side.eta = into_band * side.beta;
  fs_serve_threads(&host->levels, FS_SUM_CARRIERS, present && side.eta > FS_SERIES_REACH, &side, sums);
  if (present && side.eta > FS_SERIES_REACH)
    return fs_amount_of(log(sums[FS_CARRIERS_PAIR] + sums[FS_CARRIERS_PAIR + 1]),
                        sums[FS_CARRIERS_SLOPE] / sums[FS_CARRIERS_PAIR]);
  if (present && side.eta <= FS_SERIES_REACH) return fs_carriers_from_series(series, side.eta);
  return fs_amount_of(-FS_INFINITY, 0);
}

#endif
