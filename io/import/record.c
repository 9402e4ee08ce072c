#include "io/import/record.h"
#include "io/import/kpoints.h"

static bool is_finite_list(const fs_list *list) {
  for (int64_t i = 0; i < list->count; i++)
    if (!isfinite(list->values[i])) return false;
  return true;
}

static fs_obstacle find_obstacle(const fs_native *run) {
  if (run->is_dos) return FS_IS_DOS;
  if (run->hamiltonian.count) return FS_IS_HAMILTONIAN;
  if (run->weights.count == 1) return FS_HAS_ONE_KPOINT;
  const bool has_atoms =
      run->kinds.count && run->positions.count == 3 * run->kinds.count && is_finite_list(&run->positions);
  if (!has_atoms || isnan(run->cell[0]) || run->kpoints.count != 3 * run->weights.count)
    return FS_LACKS_STRUCTURE;
  if (fs_find_path_sign(run)) return FS_IS_PATH;
  return is_finite_list(&run->levels) ? FS_NO_OBSTACLE : FS_HAS_RAGGED_BANDS;
}

static int append_all(fs_list *list, const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) FS_TRY(fs_list_append(list, values[i]));
  return 0;
}

/* VASP lists moments for a run without spin too. */
static int add_moments(const fs_native *run, fs_list *moments) {
  if (run->spinors == 2 && run->moments.count == run->positions.count)
    return fs_copy_list(moments, &run->moments);
  if (run->spins != 2 || run->moments.count != run->kinds.count) return 0;
  for (int64_t atom = 0; atom < run->kinds.count; atom++)
    FS_TRY(append_all(moments, (const double[]){0, 0, run->moments.values[atom]}, 3));
  return 0;
}

static int add_rotations(const fs_native_mesh *mesh, fs_list *rotations) {
  FS_TRY(fs_copy_list(rotations, &mesh->rotations));
  for (int64_t i = 0; mesh->time_reversal && i < mesh->rotations.count; i++)
    FS_TRY(fs_list_append(rotations, -mesh->rotations.values[i]));
  return 0;
}

static fs_program number_of_program(const char *program) {
  if (!program || strcmp(program, "Wannier90") == 0) return FS_NO_PROGRAM;
  if (strcmp(program, "VASP") == 0) return FS_VASP;
  return strcmp(program, "ABINIT") == 0 ? FS_ABINIT : FS_ESPRESSO;
}

static bool is_flat_hamiltonian(const fs_native *run) {
  for (int64_t i = 2; i < run->vectors.count; i += 3)
    if (run->vectors.values[i] != 0) return false;
  return run->vectors.count > 0;
}

int fs_make_run_record(const fs_native *run, const char *program, fs_run_record *record) {
  fs_list *lists = record->lists;
  const fs_obstacle obstacle = find_obstacle(run);
  if (obstacle && obstacle != FS_IS_HAMILTONIAN) return fs_list_append(&lists[FS_RUN_FACTS], obstacle);
  double facts[FS_FACTS] = {[FS_FACT_OBSTACLE] = obstacle,
                            [FS_FACT_SPINS] = run->split == FS_FIXED_MOMENT ? 1.0 : (double)run->spins,
                            [FS_FACT_SPINORS] = (double)run->spinors,
                            [FS_FACT_DEGENERACY] = 2.0 / (double)(run->spins * run->spinors),
                            [FS_FACT_MAGNETIC] = run->magnetic,
                            [FS_FACT_PROGRAM] = number_of_program(program)};
  memcpy(facts + FS_FACT_MESH, run->mesh.divisions, sizeof run->mesh.divisions);
  if (is_flat_hamiltonian(run)) facts[FS_FACT_MESH + 2] = 1;
  FS_TRY(append_all(&lists[FS_RUN_FACTS], facts, FS_FACTS));
  FS_TRY(append_all(&lists[FS_RUN_LATTICE], run->cell, 9));
  FS_TRY(fs_copy_list(&lists[FS_RUN_VECTORS], &run->vectors));
  FS_TRY(fs_copy_list(&lists[FS_RUN_HAMILTONIAN], &run->hamiltonian));
  FS_TRY(fs_copy_list(&lists[FS_RUN_POSITIONS], &run->positions));
  FS_TRY(fs_copy_list(&lists[FS_RUN_KINDS], &run->kinds));
  FS_TRY(add_moments(run, &lists[FS_RUN_MOMENTS]));
  FS_TRY(fs_copy_list(&lists[FS_RUN_KPOINTS], &run->kpoints));
  FS_TRY(fs_copy_list(&lists[FS_RUN_WEIGHTS], &run->weights));
  return add_rotations(&run->mesh, &lists[FS_RUN_ROTATIONS]);
}
