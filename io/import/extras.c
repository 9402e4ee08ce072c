#include "io/import/extras.h"
#include "io/fit/fit.h"
#include "io/import/formats.h"

/* In angstroms, and as a fraction of the cell. They allow for the digits that programs print. */
#define SAME_LATTICE 1e-3
#define SAME_POSITION 1e-3

static int run_of_system(const fs_imported_system *system, fermisolve_dft_run *run) {
  return fs_run_of_record(&system->record, system->levels, system->length, run);
}

/* A file without a structure, as an EIGENVAL is, can be checked only by its volume. */
static int check_same_structure(const fermisolve_dft_run *base, const fs_native *extra) {
  if (fabs(extra->volume / fabs(fs_determinant(base->lattice)) - 1) > 1e-3)
    return fs_refuse("its cell has another volume than the run's");
  for (int i = 0; i < 9 && !isnan(extra->cell[0]); i++)
    if (fabs(extra->cell[i] - base->lattice[i]) > SAME_LATTICE)
      return fs_refuse("its lattice is not the run's");
  if (!extra->positions.count) return 0;
  if (extra->positions.count != 3 * base->atoms)
    return fs_refuse("it has another number of atoms than the run");
  for (int64_t i = 0; i < 3 * base->atoms; i++)
    if (fabs(remainder(extra->positions.values[i] - base->positions[i], 1)) > SAME_POSITION)
      return fs_refuse("its atom %lld lies elsewhere than the run's", (long long)i / 3 + 1);
  return 0;
}

/* With a fixed moment, each system has one spin. Bands that the extra run lacks stay unknown. */
static int add_levels(const fs_native *extra, int64_t first_spin, const fermisolve_dft_run *base,
                      fs_run_record *record) {
  const int64_t kpoints = extra->weights.count;
  for (int64_t i = 0; i < 3 * kpoints; i++)
    FS_TRY(fs_list_append(&record->lists[FS_RUN_EXTRA_KPOINTS], extra->kpoints.values[i]));
  for (int64_t k = 0; k < kpoints; k++)
    for (int64_t spin = first_spin; spin < first_spin + base->spins; spin++)
      for (int64_t band = 0; band < base->bands; band++) {
        const double *levels = extra->levels.values + (spin * kpoints + k) * extra->bands;
        FS_TRY(
            fs_list_append(&record->lists[FS_RUN_EXTRA_LEVELS], band < extra->bands ? levels[band] : FS_NAN));
      }
  return 0;
}

static int take_extra(fs_reading *reading) {
  const fs_native *extra = &reading->run;
  fs_imported_file *file = reading->taker;
  if (extra->is_dos || extra->kpoints.count != 3 * extra->weights.count ||
      extra->levels.count != extra->spins * extra->weights.count * extra->bands)
    return fs_refuse("it has no levels at k-points");
  for (int64_t s = 0; s < file->count; s++) {
    fermisolve_dft_run base;
    FS_TRY(run_of_system(&file->systems[s], &base));
    if (extra->spins != base.spins * file->count || extra->spinors != base.spinors)
      return fs_refuse("its spins are not the run's, or the run has two chemical potentials");
    FS_TRY(check_same_structure(&base, extra));
    FS_TRY(add_levels(extra, s, &base, &file->systems[s].record));
  }
  return 0;
}

/* The fit checks the mesh and the energy zero. */
static int try_fits(const fs_imported_file *file) {
  for (int64_t s = 0; s < file->count; s++) {
    fermisolve_dft_run run;
    fermisolve_bands *model;
    FS_TRY(run_of_system(&file->systems[s], &run));
    FS_TRY(fs_fit(&run, 0, &model));
    fs_fit_free(model);
  }
  return 0;
}

int fs_add_extra_runs(const fs_strings *paths, const fs_import_options *options, fs_imported_file *file) {
  fermisolve_dft_run base;
  FS_TRY(fs_blame(run_of_system(&file->systems[0], &base), file->systems[0].name));
  for (int64_t i = 0; i < paths->count; i++) {
    fs_warnings unused = {0}; /* they are about its count and its weights, which do not matter */
    fs_reading reading = {
        .options = options, .warnings = &unused, .notes = &unused, .take = take_extra, .taker = file};
    const int error = fs_read_native(&reading, paths->items[i]);
    fs_warnings_free(&unused);
    FS_TRY(error);
    FS_TRY(fs_blame(try_fits(file), paths->items[i]));
  }
  return 0;
}
