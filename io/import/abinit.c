/* ABINIT's GSR.nc, where it is netCDF-4 and therefore HDF5. */
#include "io/import/arrays.h"
#include <math.h>
#include <stdlib.h>

/* ABINIT's own constants, so that energies match what it prints. */
static const double hartree = 27.21138386, bohr = 0.52917720859;

static int set_smearing(hid_t file, double occopt, fs_native *run) {
  double physical = 0;
  FS_TRY(fs_read_scalar(file, "tsmear", true, &run->width));
  FS_TRY(fs_read_scalar(file, "tphysel", false, &physical));
  run->width = occopt >= 3 ? run->width * hartree : NAN;
  snprintf(run->foreign, sizeof run->foreign, "occopt %g (%s)", occopt,
           occopt < 3      ? "fixed occupations"
           : physical != 0 ? "smeared again by tphysel"
                           : "one of ABINIT's own functions");
  if (physical != 0) return 0;
  if (occopt == 3 || occopt == 9) run->smearing = FERMISOLVE_FERMI_DIRAC;
  if (occopt == 6) run->smearing = FERMISOLVE_METHFESSEL_PAXTON;
  if (occopt == 7) run->smearing = FERMISOLVE_GAUSSIAN;
  return 0;
}

/* netCDF keeps a dimension as the length of a dataset that holds nothing. */
static int count_spinors(hid_t file, fs_native *run) {
  hid_t dataset = H5Dopen2(file, "number_of_spinor_components", H5P_DEFAULT), space = H5Dget_space(dataset);
  run->spinors = H5Sget_simple_extent_npoints(space);
  fs_hdf5_close(space);
  fs_hdf5_close(dataset);
  return dataset >= 0 ? 0 : fs_refuse("it lacks number_of_spinor_components");
}

static int drop_padding(hid_t file, fs_native *run) {
  fs_list states = {0};
  int error = fs_read_array(file, "number_of_states", &states);
  if (!error && states.count * run->bands != run->levels.count)
    error = fs_refuse("number_of_states does not match the eigenvalues");
  for (int64_t i = 0; !error && i < run->levels.count; i++) {
    int64_t row = i / run->bands, band = i % run->bands;
    if ((double)band >= states.values[row]) run->levels.values[i] = NAN;
  }
  free(states.values);
  return error;
}

/* Only the stored input file tells that the moment was fixed. */
static int sets_moment(hid_t file, bool *fixed) {
  if (!fs_hdf5_has(file, "input_string")) return 0;
  hid_t dataset = H5Dopen2(file, "input_string", H5P_DEFAULT), space = H5Dget_space(dataset),
        type = H5Dget_type(dataset);
  hssize_t length = H5Sget_simple_extent_npoints(space);
  char *text =
      length >= 0 && length < 1 << 28 && H5Tget_size(type) == 1 ? calloc((size_t)length + 1, 1) : NULL;
  int error = text && H5Dread(dataset, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, text) >= 0
                  ? 0
                  : fs_refuse("cannot read input_string");
  for (char *line, *rest = error ? NULL : text; (line = strsep(&rest, "\n"));) {
    line[strcspn(line, "#!")] = 0;
    const char *word = strcasestr(line, "spinmagntarget");
    if (word) *fixed |= strtod(word + strcspn(word, " \t"), NULL) > -99; /* -99.99 leaves it free */
  }
  free(text);
  fs_hdf5_close(type);
  fs_hdf5_close(space);
  fs_hdf5_close(dataset);
  return error;
}

/* The input may hold several datasets, so the moment itself comes from this one's occupations. */
static int read_moment(hid_t file, fs_native *run) {
  fs_list occupations = {0};
  double moment = 0, weight = 0;
  int error = fs_read_array(file, "occupations", &occupations);
  if (!error &&
      (occupations.count != run->levels.count || occupations.count != 2 * run->weights.count * run->bands))
    error = fs_refuse("its occupations do not match the eigenvalues");
  for (int64_t i = 0; !error && i < occupations.count; i++) {
    int64_t row = i / run->bands;
    if (!isnan(run->levels.values[i]))
      moment += (row < run->weights.count ? 1 : -1) * run->weights.values[row % run->weights.count] *
                occupations.values[i];
  }
  for (int64_t k = 0; k < run->weights.count; k++) weight += run->weights.values[k];
  free(occupations.values);
  run->split = FS_FIXED_MOMENT;
  run->moment = round(moment / weight * 1e8) / 1e8; /* ABINIT meets its target to about 1e-11 */
  run->fermi[1] = run->fermi[0];                    /* it keeps the level that it found last */
  run->fermi[0] = NAN;
  return error;
}

static int read_quasi_fermi(hid_t file, fs_native *run) {
  double valence, holes_level = 0;
  FS_TRY(fs_read_scalar(file, "ivalence", true, &valence));
  FS_TRY(fs_read_scalar(file, "ne_qFD", true, &run->excited));
  FS_TRY(fs_read_scalar(file, "nh_qFD", true, &run->holes));
  FS_TRY(fs_read_scalar(file, "fermih", false, &holes_level));
  run->split = FS_QUASI_FERMI;
  run->valence_bands = valence >= 1 && valence < (double)run->bands ? (int64_t)valence : 0;
  run->conduction_width = run->width;
  run->fermi[1] = run->fermi[0];
  run->fermi[0] = holes_level != 0 ? holes_level * hartree : NAN;
  return 0;
}

int fs_read_abinit(hid_t file, fs_native *run) {
  double occopt;
  bool fixed = false;
  FS_TRY(fs_read_bands(file, "eigenvalues", "kpoint_weights", hartree, run));
  FS_TRY(drop_padding(file, run));
  FS_TRY(count_spinors(file, run));
  FS_TRY(fs_read_scalar(file, "nelect", true, &run->electrons));
  FS_TRY(fs_read_scalar(file, "occopt", true, &occopt));
  FS_TRY(fs_read_scalar(file, "fermi_energy", false, &run->fermi[0]));
  FS_TRY(fs_read_cell(file, "primitive_vectors", bohr, run));
  FS_TRY(set_smearing(file, occopt, run));
  run->fermi[0] *= hartree;
  if (occopt == 9) return read_quasi_fermi(file, run);
  if (run->spins == 2) FS_TRY(sets_moment(file, &fixed));
  return fixed ? read_moment(file, run) : 0;
}
