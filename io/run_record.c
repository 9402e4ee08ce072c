#include "io/run_record.h"

static const char *const paths[FS_RUN_LISTS] = {[FS_RUN_FACTS] = "/runs/facts",
                                                [FS_RUN_LATTICE] = "/runs/lattice",
                                                [FS_RUN_POSITIONS] = "/runs/positions",
                                                [FS_RUN_KINDS] = "/runs/kinds",
                                                [FS_RUN_MOMENTS] = "/runs/moments",
                                                [FS_RUN_KPOINTS] = "/runs/kpoints",
                                                [FS_RUN_WEIGHTS] = "/runs/kpoint_weights",
                                                [FS_RUN_ROTATIONS] = "/runs/rotations",
                                                [FS_RUN_EXTRA_KPOINTS] = "/runs/extra_kpoints",
                                                [FS_RUN_EXTRA_LEVELS] = "/runs/extra_levels",
                                                [FS_RUN_VECTORS] = "/runs/vectors",
                                                [FS_RUN_HAMILTONIAN] = "/runs/hamiltonian"};

#define OFFSETS "/runs/offsets"

void fs_run_record_free(fs_run_record *record) {
  for (int list = 0; list < FS_RUN_LISTS; list++) free(record->lists[list].values);
  *record = (fs_run_record){0};
}

int fs_refuse_obstacle(double obstacle) {
  if (obstacle == FS_NO_OBSTACLE) return 0;
  if (obstacle == FS_IS_DOS) return fs_refuse("a density of states has no k-points to interpolate between");
  if (obstacle == FS_IS_PATH) return fs_refuse("its k-points are a band path, and a fit needs a mesh");
  if (obstacle == FS_HAS_ONE_KPOINT) return fs_refuse("it has one k-point, which gives no bands");
  if (obstacle == FS_IS_HAMILTONIAN)
    return fs_refuse("a Hamiltonian is exact at every k-point, and has no run to refine");
  if (obstacle == FS_HAS_RAGGED_BANDS) return fs_refuse("its k-points differ in their number of bands");
  return fs_refuse("its file lacks the structure, which a fit needs; import the run's vasprun.xml, "
                   "data-file-schema.xml or GSR.nc");
}

/* A number from a file as a count. One out of range stays so, for the fit to refuse. */
static int64_t as_count(double value) {
  return (int64_t)fmin(fmax(value, -1), 1e9);
}

static const double *values_or_null(const fs_list *list) {
  return list->count ? list->values : NULL;
}

int fs_run_of_record(const fs_run_record *record, const double *levels, int64_t length,
                     fermisolve_dft_run *run) {
  const fs_list *lists = record->lists;
  const double *facts = lists[FS_RUN_FACTS].values;
  if (lists[FS_RUN_FACTS].count) FS_TRY(fs_refuse_obstacle(facts[FS_FACT_OBSTACLE]));
  if (lists[FS_RUN_FACTS].count < FS_FACTS || lists[FS_RUN_LATTICE].count != 9)
    return fs_refuse("its record under /runs is not whole; import it again");
  *run = (fermisolve_dft_run){.atoms = lists[FS_RUN_KINDS].count,
                              .positions = lists[FS_RUN_POSITIONS].values,
                              .kinds = lists[FS_RUN_KINDS].values,
                              .moments = values_or_null(&lists[FS_RUN_MOMENTS]),
                              .spins = as_count(facts[FS_FACT_SPINS]),
                              .spinors = as_count(facts[FS_FACT_SPINORS]),
                              .degeneracy = facts[FS_FACT_DEGENERACY],
                              .magnetic = facts[FS_FACT_MAGNETIC] != 0,
                              .kpoint_count = lists[FS_RUN_WEIGHTS].count,
                              .kpoints = lists[FS_RUN_KPOINTS].values,
                              .weights = lists[FS_RUN_WEIGHTS].values,
                              .levels = levels,
                              .rotation_count = lists[FS_RUN_ROTATIONS].count / 9,
                              .rotations = lists[FS_RUN_ROTATIONS].values,
                              .extra_count = lists[FS_RUN_EXTRA_KPOINTS].count / 3,
                              .extra_kpoints = lists[FS_RUN_EXTRA_KPOINTS].values,
                              .extra_levels = lists[FS_RUN_EXTRA_LEVELS].values};
  memcpy(run->lattice, lists[FS_RUN_LATTICE].values, sizeof run->lattice);
  for (int axis = 0; axis < 3; axis++) run->mesh[axis] = as_count(facts[FS_FACT_MESH + axis]);
  run->bands = length / fs_larger(1, run->spins * run->kpoint_count);
  const bool atoms_fit = lists[FS_RUN_POSITIONS].count == 3 * run->atoms &&
                         (!run->moments || lists[FS_RUN_MOMENTS].count == 3 * run->atoms);
  const bool levels_fit = lists[FS_RUN_KPOINTS].count == 3 * run->kpoint_count &&
                          run->spins * run->kpoint_count * run->bands == length &&
                          lists[FS_RUN_EXTRA_LEVELS].count == run->extra_count * run->spins * run->bands;
  return atoms_fit && levels_fit
             ? 0
             : fs_refuse("its record under /runs does not match its levels; import it again");
}

int fs_take_hamiltonian(fs_run_record *record, int64_t length, fermisolve_bands **model) {
  fs_list *lists = record->lists;
  const double *facts = lists[FS_RUN_FACTS].values;
  const int64_t spins = as_count(facts[FS_FACT_SPINS]);
  const int64_t bands = spins > 0 ? length / spins : 0;
  const int64_t vector_count = lists[FS_RUN_VECTORS].count / 3;
  const double expected = 2.0 * (double)(spins * vector_count) * (double)(bands * bands);
  if (lists[FS_RUN_LATTICE].count != 9 || !(expected > 0) ||
      (double)lists[FS_RUN_HAMILTONIAN].count != expected)
    return fs_refuse("its Hamiltonian under /runs is not whole; import it again");
  *model = malloc(sizeof **model);
  if (!*model) return fs_out_of_memory("a Hamiltonian");
  int32_t *vectors = fs_allocate(3 * vector_count, sizeof *vectors);
  **model = (fermisolve_bands){.spins = spins,
                               .bands = bands,
                               .degeneracy = facts[FS_FACT_DEGENERACY],
                               .vector_count = vector_count,
                               .vectors = vectors,
                               .hamiltonian = lists[FS_RUN_HAMILTONIAN].values};
  lists[FS_RUN_HAMILTONIAN] = (fs_list){0};
  if (!vectors) return fs_out_of_memory("a Hamiltonian");
  memcpy((*model)->lattice, lists[FS_RUN_LATTICE].values, sizeof(*model)->lattice);
  for (int64_t i = 0; i < 3 * vector_count; i++)
    vectors[i] = (int32_t)fmin(fmax(lists[FS_RUN_VECTORS].values[i], -1e9), 1e9);
  return 0;
}

static int write_list(hid_t file, const fs_run_record *const *records, int64_t count, int list,
                      int64_t *offsets) {
  int64_t total = 0;
  for (int64_t s = 0; s <= count; s++) {
    offsets[s * FS_RUN_LISTS + list] = total;
    if (s < count) total += records[s]->lists[list].count;
  }
  if (!total) return 0;
  double *values = fs_allocate(total, sizeof *values);
  if (!values) return fs_out_of_memory("the runs' structures");
  for (int64_t s = 0; s < count; s++) {
    const fs_list *own = &records[s]->lists[list];
    if (own->count)
      memcpy(values + offsets[s * FS_RUN_LISTS + list], own->values, (size_t)own->count * sizeof *values);
  }
  const int error = fs_hdf5_write_doubles(file, paths[list], total, values);
  free(values);
  return error;
}

int fs_write_run_records(hid_t file, const fs_run_record *const *records, int64_t count) {
  int64_t *offsets = fs_allocate((count + 1) * FS_RUN_LISTS, sizeof *offsets);
  int error = offsets ? 0 : fs_out_of_memory("the runs' structures");
  for (int list = 0; list < FS_RUN_LISTS && !error; list++)
    error = write_list(file, records, count, list, offsets);
  const hsize_t shape[2] = {(hsize_t)count + 1, FS_RUN_LISTS};
  if (!error) error = fs_hdf5_write(file, OFFSETS, H5T_NATIVE_INT64, 2, shape, offsets);
  free(offsets);
  return error;
}

int fs_open_run_records(hid_t file, int64_t systems, fs_strings *files, fs_stored_records *stored) {
  if (!fs_hdf5_has(file, "/runs") || !fs_hdf5_has(file, OFFSETS))
    return fs_refuse(
        "it lacks the structure and the k-points, which a fit needs; import the run again with this version");
  FS_TRY(fs_dataset_open(&stored->offsets, file, OFFSETS, files));
  if (stored->offsets.rank != 2 || stored->offsets.shape[0] != (hsize_t)systems + 1 ||
      stored->offsets.shape[1] < FS_RUN_VECTORS)
    return fs_refuse(OFFSETS " has shape %s for %lld systems", fs_shape_of(&stored->offsets).text,
                     (long long)systems);
  for (int list = 0; list < FS_RUN_LISTS; list++)
    if (fs_hdf5_has(file, paths[list]))
      FS_TRY(fs_dataset_open(&stored->lists[list], file, paths[list], files));
  return 0;
}

void fs_close_run_records(fs_stored_records *stored) {
  fs_dataset_close(&stored->offsets);
  for (int list = 0; list < FS_RUN_LISTS; list++) fs_dataset_close(&stored->lists[list]);
}

int fs_read_run_record(const fs_stored_records *stored, int64_t system, int lists, fs_run_record *record) {
  const int64_t width = (int64_t)stored->offsets.shape[1];
  lists = (int)fs_smaller(lists, width);
  int64_t starts[FS_RUN_LISTS];
  int64_t ends[FS_RUN_LISTS];
  FS_TRY(fs_dataset_read(&stored->offsets, (fs_range){.first = system * width, .count = lists}, FS_AS_INT64,
                         starts));
  FS_TRY(fs_dataset_read(&stored->offsets, (fs_range){.first = (system + 1) * width, .count = lists},
                         FS_AS_INT64, ends));
  for (int list = 0; list < lists; list++) {
    if (starts[list] < 0 || ends[list] < starts[list] || ends[list] > stored->lists[list].count)
      return fs_refuse(OFFSETS " lies outside %s", paths[list]);
    const fs_range range = {.first = starts[list], .count = ends[list] - starts[list]};
    if (!range.count) continue;
    record->lists[list] = (fs_list){.values = fs_allocate(range.count, sizeof(double)), .count = range.count};
    if (!record->lists[list].values) return fs_out_of_memory("a run's structure");
    FS_TRY(fs_dataset_read(&stored->lists[list], range, FS_AS_DOUBLE, record->lists[list].values));
  }
  return 0;
}
