/* The solver of lists of levels on a CPU. This file is compiled once for each instruction set. */
#include "numerics/solve.h"
#include "cpu/compressed_sweep.h"
#include "cpu/cpu.h"
#include "cpu/spectrum.h"

static int solve_system(fs_cpu_spectrum *list, fs_notes *notes, fs_compressed_window *compressed,
                        const fs_batch *batch, int64_t system, fs_stop *stop) {
  FS_TRY(fs_set_cpu_system(list, &batch->method, fs_batch_system(batch, system)));
  const bool compresses = fs_compression_pays(batch, &list->spectrum.system);
  const fs_range points = fs_points_of(batch, system);
  bool follows_on = false;
  compressed->selection.kT_class = FS_NO_KT_CLASS;
  compressed->is_whole_system = false;
  for (int64_t index = points.first; index < points.first + points.count; index++) {
    if (fs_should_stop(stop)) return FERMISOLVE_STOPPED;
    const fs_point point = fs_batch_point(batch, system, (uint32_t)index);
    if (compresses && point.kT > 0) {
      if (compressed->selection.kT_class != fs_kT_class(point.kT)) {
        FS_TRY(fs_compress_class(list, batch, system, &point, compressed));
        follows_on = false;
      }
      if (fs_solve_compressed(compressed, batch, system, &point, fs_row_of(batch, system, index))) continue;
    }
    fs_solve_point(&list->spectrum, batch, system, (uint32_t)index, follows_on, notes);
    follows_on = true;
  }
  return 0;
}

static int solve_batch(const fs_batch *batch, fs_pool *pool, fs_stop *stop) {
  if (batch->defects.rows) return FS_CPU_DEFECTS(batch, pool, stop);
  if (batch->method.mesh) return FS_CPU_TETRAHEDRA(batch, stop);
  const fs_range systems = fs_systems_of(batch);
  fs_cpu_spectrum list = {.pool = pool};
  fs_notes notes = {0};
  fs_compressed_window compressed = {0};
  int error = 0;
  for (int64_t s = 0; s < systems.count && !error; s++)
    error = solve_system(&list, &notes, &compressed, batch, systems.first + s, stop);
  fs_free_cpu_spectrum(&list);
  fs_free_compressed_window(&compressed);
  return error;
}

const fs_cpu_solver FS_CPU_SOLVER = {.name = FS_VECTOR_NAME,
                                     .solve = solve_batch,
                                     .transport = FS_CPU_TRANSPORT,
                                     .pull_back = FS_CPU_PULL_BACK,
                                     .walker = &FS_CPU_WALKER};
