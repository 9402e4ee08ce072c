/* Defects on a CPU, one point after another. This file is compiled once for each instruction set. */
#include "cpu/cpu.h"
#include "defects/solve.h"

/* Sets host->neutral. */
static int solve_neutral(fs_host *host, const fs_batch *batch, int64_t system, fs_pool *pool, fs_stop *stop) {
  const fs_table table = {.cells = host->neutral.of, .stride = 1, .columns = FS_ALL_RESULTS};
  fs_batch neutral = fs_neutral_batch(batch);
  neutral.first_item = system;
  neutral.items = 1;
  neutral.outputs = fs_outputs_to(&table);
  return FS_CPU_SOLVER.solve(&neutral, pool, stop);
}

static int solve_system(fs_host *host, const fs_batch *batch, int64_t system, double *memory, fs_pool *pool,
                        fs_stop *stop) {
  FS_TRY(solve_neutral(host, batch, system, pool, stop));
  fs_meet_host(batch, system, host);
  const fs_range points = fs_points_of(batch, system);
  for (int64_t point = points.first; point < points.first + points.count; point++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    fs_solve_defect_point(host, batch, system, (uint32_t)point, true, memory);
  }
  return 0;
}

int FS_CPU_DEFECTS(const fs_batch *batch, fs_pool *pool, fs_stop *stop) {
  const fs_mesh *mesh = batch->method.mesh;
  const fs_range systems = fs_systems_of(batch);
  const int64_t rows = mesh ? fs_levels_of(batch, systems.first).count / mesh->kpoints : 0;
  fs_host host;
  host.levels = (fs_mesh_spectrum){.spectrum = {.team = fs_team_of_one(), .method = &batch->method},
                                   .mesh = mesh,
                                   .rows = fs_allocate(rows, sizeof(fs_band)),
                                   .bands = mesh ? (int)rows / mesh->spins : 0};
  double *memory = calloc((size_t)FS_MEMBER_NUMBERS * (size_t)batch->defects.members, sizeof *memory);
  int error = memory && host.levels.rows ? 0 : fs_out_of_memory("the defects");
  for (int64_t s = 0; s < systems.count && !error; s++)
    error = solve_system(&host, batch, systems.first + s, memory, pool, stop);
  free(memory);
  free(host.levels.rows);
  return error;
}
