/* Defects on a CPU, where a team is one thread. This file is compiled once for each instruction set. */
#include "cpu/cpu.h"
#include "defects/carriers.h"
#include "tetrahedra/part.h"

typedef struct {
  fs_mesh_part part;
  int passes;
  fs_host_sum kind;
  const fs_side *side;
  double *sums;
} fs_team;

static void fs_team_take_node(fs_team *team, double level, double weight) {
  fs_add_host_level(team->kind, team->side, level, weight, team->sums);
}

static void serve(fs_team *team, fs_host_sum kind, const fs_side *side, double *sums);

#define fs_team_join(team, sums, count, minima) ((void)(team))
#define fs_team_add(team, address, amount) ((void)(address), (void)(amount))
#define fs_team_keep(team, corners, size) false
#define fs_team_any(team, truth) (truth)
#define fs_team_serve(team, kind, wanted, side, sums) ((wanted) ? serve(team, kind, side, sums) : (void)0)
#include "defects/solve.h"

static void serve(fs_team *team, fs_host_sum kind, const fs_side *side, double *sums) {
  double own[FS_SERIES_SUMS];
  fs_sum_host(team, kind, side, own);
  memcpy(sums, own, (size_t)fs_host_sums(kind) * sizeof *own);
}

static int solve_system(fs_team *team, const fs_batch *batch, int64_t system, double *memory, fs_pool *pool,
                        fs_stop *stop) {
  fs_host host;
  fs_batch neutral = fs_neutral_batch(batch);
  neutral.first_item = system, neutral.items = 1;
  neutral.outputs =
      fs_outputs_to(&(fs_table){.cells = host.neutral.of, .stride = 1, .columns = FS_ALL_RESULTS});
  FS_TRY(FS_CPU_SOLVER.solve(&neutral, pool, stop));
  fs_meet_host(team, batch, system, &host);
  const int64_t start = system * batch->points,
                end = fs_smaller(batch->points, batch->first_item + batch->items - start);
  for (int64_t point = fs_larger(0, batch->first_item - start); point < end; point++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    fs_solve_defect_point(team, batch, system, (uint32_t)point, true, &host, memory, 1);
  }
  return 0;
}

int FS_CPU_DEFECTS(const fs_batch *batch, fs_pool *pool, fs_stop *stop) {
  const fs_mesh *mesh = batch->method.mesh;
  const fs_range systems = fs_systems_of(batch);
  const int64_t rows = mesh ? fs_levels_of(batch, systems.first).count / mesh->kpoints : 0;
  fs_team team = {{.mesh = mesh,
                   .ranges = fs_allocate(rows, sizeof(fs_band)),
                   .bands = mesh ? (int)rows / mesh->spins : 0,
                   .stride = 1}};
  double *memory = calloc((size_t)FS_MEMBER_NUMBERS * (size_t)batch->defects.members, sizeof *memory);
  int error = memory && team.part.ranges ? 0 : fs_out_of_memory("the defects");
  for (int64_t s = 0; s < systems.count && !error; s++)
    error = solve_system(&team, batch, systems.first + s, memory, pool, stop);
  free(memory);
  free(team.part.ranges);
  return error;
}
