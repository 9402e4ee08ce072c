#include "io/import/hamiltonians.h"

static int find_levels_at_origin(fs_native *run) {
  int32_t *vectors = fs_allocate(run->vectors.count, sizeof *vectors);
  run->levels = (fs_list){.values = fs_allocate(run->bands, sizeof(double)), .count = run->bands};
  fermisolve_bands model = {.spins = 1,
                            .bands = run->bands,
                            .degeneracy = 1,
                            .vector_count = run->vectors.count / 3,
                            .vectors = vectors,
                            .hamiltonian = run->hamiltonian.values};
  int error = vectors && run->levels.values ? 0 : fs_out_of_memory("the Hamiltonian");
  for (int64_t i = 0; i < run->vectors.count && !error; i++) vectors[i] = (int32_t)run->vectors.values[i];
  if (!error) error = fermisolve_bands_at(&model, 1, (const double[3]){0}, run->levels.values, NULL);
  free(vectors);
  return error;
}

int fs_complete_hamiltonian(const fs_import_options *options, fs_native *run) {
  const double degeneracy = 2.0 / (double)run->spinors;
  const double electrons =
      isnan(options->electrons) ? options->electrons_of_hamiltonians : options->electrons;
  if (electrons == 0)
    return fs_refuse(
        "a Hamiltonian does not say how many electrons its bands hold; give that with --electrons N");
  if (electrons > degeneracy * (double)run->bands)
    return fs_refuse(
        "its %lld bands hold %g electrons, and --electrons is %g; count only those in these bands",
        (long long)run->bands, degeneracy * (double)run->bands, electrons);
  if (!(run->volume > 1e-9 && isfinite(run->volume)))
    return fs_refuse("its lattice has a volume of %g", run->volume);
  if (fs_is_tetrahedral(options->smearing))
    return fs_refuse(
        "a Hamiltonian has no mesh yet; set solver.smearing to a tetrahedron method when you solve it");
  run->electrons = electrons;
  run->smearing = options->smearing == FS_FOREIGN ? FERMISOLVE_FERMI_DIRAC : options->smearing;
  run->order = options->order;
  run->width = options->width;
  for (int64_t band = 0; band < run->bands; band++) FS_TRY(fs_list_append(&run->weights, degeneracy));
  return find_levels_at_origin(run);
}

/* To 1e-4 angstroms. */
static bool have_one_lattice(const fs_run_record *a, const fs_run_record *b) {
  for (int i = 0; i < 9; i++)
    if (fabs(a->lists[FS_RUN_LATTICE].values[i] - b->lists[FS_RUN_LATTICE].values[i]) > 1e-4) return false;
  return true;
}

static int append_values(fs_list *list, const double *values, int64_t count) {
  for (int64_t i = 0; i < count; i++) FS_TRY(fs_list_append(list, values ? values[i] : 0.0));
  return 0;
}

/* Where the two differ in their vectors, both lists are kept, and each spin has zeros for the other's. */
static int append_spin(fs_run_record *record, const fs_run_record *other) {
  fs_list *vectors = &record->lists[FS_RUN_VECTORS];
  fs_list *matrices = &record->lists[FS_RUN_HAMILTONIAN];
  const fs_list *other_vectors = &other->lists[FS_RUN_VECTORS];
  const fs_list *other_matrices = &other->lists[FS_RUN_HAMILTONIAN];
  bool are_same = vectors->count == other_vectors->count;
  for (int64_t i = 0; are_same && i < vectors->count; i++)
    are_same = vectors->values[i] == other_vectors->values[i];
  if (!are_same) {
    FS_TRY(append_values(vectors, other_vectors->values, other_vectors->count));
    FS_TRY(append_values(matrices, NULL, other_matrices->count + matrices->count));
  }
  record->lists[FS_RUN_FACTS].values[FS_FACT_SPINS] = 2;
  record->lists[FS_RUN_FACTS].values[FS_FACT_DEGENERACY] = 1;
  record->lists[FS_RUN_FACTS].values[FS_FACT_MESH + 2] *= other->lists[FS_RUN_FACTS].values[FS_FACT_MESH + 2];
  return append_values(matrices, other_matrices->values, other_matrices->count);
}

static int join(fs_imported_system *first, const fs_imported_system *second) {
  const int64_t bands = first->length;
  if (!have_one_lattice(&first->record, &second->record) || second->length != bands)
    return fs_refuse(
        "%s and %s differ in their lattice or their number of functions, so they cannot be two spins",
        first->name, second->name);
  if (first->weights[0] != 2 || second->weights[0] != 2) return fs_refuse("spinors hold both spins already");
  double *levels = fs_allocate(4 * bands, sizeof *levels);
  if (!levels) return fs_out_of_memory("levels");
  for (int64_t i = 0; i < 2 * bands; i++) {
    levels[i] = i < bands ? first->levels[i] : second->levels[i - bands];
    levels[2 * bands + i] = 1;
  }
  free(first->levels);
  first->levels = levels;
  first->weights = levels + 2 * bands;
  first->length = 2 * bands;
  return append_spin(&first->record, &second->record);
}

int fs_join_spins(fs_imported_file *first, const fs_imported_file *second, bool asked, bool *joined) {
  const bool are_hamiltonians = first->count == 1 && second->count == 1 &&
                                fs_is_hamiltonian(&first->systems->record) &&
                                fs_is_hamiltonian(&second->systems->record);
  if (!are_hamiltonians) return asked ? fs_refuse("--two-spins needs two Hamiltonians") : 0;
  const bool is_one_crystal = have_one_lattice(&first->systems->record, &second->systems->record);
  const bool one_is_down = (first->systems->spin < 0) != (second->systems->spin < 0);
  *joined = asked || (is_one_crystal && one_is_down);
  if (*joined) return join(first->systems, second->systems);
  if (is_one_crystal)
    fs_warn(&first->warnings, NULL,
            "the two Hamiltonians have one lattice, and are taken as two systems; if they are its two spins, "
            "give "
            "--two-spins");
  return 0;
}
