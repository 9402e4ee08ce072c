/* A report's axes. netCDF, and so xarray, looks for dimension scales in the results' own group, so each has a
 * second name there. */
#include "io/report.h"
#include "io/units.h"
#include <hdf5_hl.h>

int fs_write_values(hid_t file, const char *path, int64_t count, const double *values, const char *unit) {
  if (!values) return 0;
  FS_TRY(fs_hdf5_write_doubles(file, path, count, values));
  return unit ? fs_hdf5_set_text(file, path, "unit", unit) : 0;
}

/* netCDF takes a scale of this title for an axis with no values. */
static int make_scale(hid_t file, const char *swept, const char *name, int64_t length, hid_t *scale) {
  char title[80];
  snprintf(title, sizeof title, "This is a netCDF dimension but not a netCDF variable.%10lld",
           (long long)length);
  hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)length}, NULL);
  if (swept) H5Lcreate_hard(file, swept, file, name, H5P_DEFAULT, H5P_DEFAULT);
  *scale = swept ? H5Dopen2(file, name, H5P_DEFAULT)
                 : H5Dcreate2(file, name, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  fs_hdf5_close(space);
  return H5DSset_scale(*scale, swept ? name : title) < 0
             ? fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", name, fs_hdf5_reason())
             : 0;
}

void fs_attach_scales(hid_t file, const char *path, const fs_axes *axes, int rank, int list) {
  hid_t dataset = axes->scales[0] > 0 && fs_hdf5_has(file, path) ? H5Dopen2(file, path, H5P_DEFAULT) : -1;
  for (int axis = 0; dataset >= 0 && axis < rank + (list >= 0); axis++)
    H5DSattach_scale(dataset, axes->scales[axis < rank ? axis : FS_MOST_AXES + list], (unsigned)axis);
  fs_hdf5_close(dataset);
}

static int write_sweep(hid_t file, const fs_input *input, fs_axes *axes) {
  const fs_config *config = input->config;
  const fermisolve_axis *kT = &input->problem.kT_axis;
  const double *kelvin = config->of[FS_KEY_SWEEP_TEMPERATURE].list.values;
  const fs_key filling = fs_config_chosen(config, FS_SWEPT_FILLINGS);
  const int64_t fillings = input->problem.excess_axis.count;
  char path[32];
  FS_TRY(fs_write_values(file, "sweep/temperature", kT->count, kelvin, "K"));
  FS_TRY(fs_write_values(file, "sweep/kT", kT->count, kT->values, fs_unit_name(fs_input_unit(input))));
  FS_TRY(make_scale(file, NULL, "system", input->problem.systems, &axes->scales[0]));
  FS_TRY(make_scale(file,
                    kelvin       ? "sweep/temperature"
                    : kT->values ? "sweep/kT"
                                 : NULL,
                    kT->values && !kelvin ? "kT" : "temperature", kT->count, &axes->scales[1]));
  if (filling == FS_KEYS) return make_scale(file, NULL, "doping", 1, &axes->scales[2]);
  snprintf(path, sizeof path, "sweep/%s", fs_key_name(filling));
  FS_TRY(fs_write_values(file, path, fillings, config->of[filling].list.values,
                         filling == FS_KEY_SWEEP_MU          ? fs_unit_name(fs_input_unit(input))
                         : !input->measure                   ? "1/cell"
                         : input->measure == FS_INPUT_VOLUME ? "1/cm^3"
                                                             : "1/cm^2"));
  if (filling != FS_KEY_SWEEP_MU)
    return make_scale(file, path, fs_key_name(filling), fillings, &axes->scales[2]);
  FS_TRY(fs_write_values(file, "sweep/given_mu", fillings, config->of[filling].list.values,
                         fs_unit_name(fs_input_unit(input)))); /* /mu is taken */
  return make_scale(file, "sweep/given_mu", "given_mu", fillings, &axes->scales[2]);
}

/* In blocks, since a grid is far larger than its lists. */
static int write_potentials(hid_t file, const fs_input_defects *d) {
  enum { BLOCK = 8192 };
  const hsize_t elements = (hsize_t)d->table.elements.count, rows = BLOCK / (elements + 1);
  double values[BLOCK];
  FS_TRY(fs_hdf5_reserve(file, "sweep/potentials", H5T_NATIVE_DOUBLE, 2,
                         (hsize_t[]){(hsize_t)d->points, elements}));
  hid_t dataset = H5Dopen2(file, "sweep/potentials", H5P_DEFAULT), space = H5Dget_space(dataset);
  bool written = true;
  for (hsize_t first = 0; elements && first < (hsize_t)d->points && written; first += rows) {
    const hsize_t shape[2] = {(hsize_t)fs_smaller((int64_t)rows, d->points - (int64_t)first), elements};
    for (hsize_t i = 0; i < shape[0] * elements; i++) {
      const fermisolve_axis *axis = &d->potentials[i % elements];
      values[i] = axis->values[(int64_t)(first + i / elements) / axis->repeat % axis->count];
    }
    hid_t memory = H5Screate_simple(2, shape, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){first, 0}, NULL, shape, NULL);
    written = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, memory, space, H5P_DEFAULT, values) >= 0;
    fs_hdf5_close(memory);
  }
  fs_hdf5_close(space);
  fs_hdf5_close(dataset);
  if (!written) return fs_fail(FERMISOLVE_ERROR_IO, "cannot write the potentials: %s", fs_hdf5_reason());
  FS_TRY(fs_hdf5_set_text(file, "sweep/potentials", "unit", "eV"));
  return fs_hdf5_write_strings(file, "sweep/elements", d->table.elements.count, d->table.elements.items);
}

/* The table goes along, so that a report alone can draw its formation energies. */
static int write_table(hid_t file, const fs_defect_table *table) {
  char *names[FERMISOLVE_MAX_DEFECT_ROWS];
  const hsize_t shape[2] = {(hsize_t)table->rows, (hsize_t)table->elements.count};
  for (int64_t row = 0; row < table->rows; row++) names[row] = table->names.items[table->defect[row]];
  FS_TRY(fs_hdf5_write_strings(file, "defects/names", table->names.count, table->names.items));
  FS_TRY(fs_hdf5_write_strings(file, "defects/state_names", table->rows, names));
  FS_TRY(fs_hdf5_write(file, "defects/charges", H5T_NATIVE_INT64, 1, shape, table->charge));
  FS_TRY(fs_write_values(file, "defects/energies", table->rows, table->energy, "eV"));
  return fs_hdf5_write(file, "defects/atoms", H5T_NATIVE_DOUBLE, 2, shape, table->atoms.values);
}

static int write_defect_axes(hid_t file, const fs_input *input, fs_axes *axes) {
  const fs_input_defects *d = input->defects;
  const fs_list kelvin = input->config->of[FS_KEY_ANNEAL_TEMPERATURE].list,
                given = input->config->of[FS_KEY_ANNEAL_GAP_CHANGE].list;
  double *changes = fs_allocate(d->anneals, sizeof *changes);
  for (int64_t a = 0; changes && a < d->anneals; a++)
    changes[a] = given.count ? given.values[a % given.count] : 0;
  int error = changes ? fs_write_values(file, "sweep/anneal_gap_change", d->anneals,
                                        kelvin.count ? changes : NULL, "eV")
                      : fs_out_of_memory("the anneals");
  free(changes);
  FS_TRY(error);
  FS_TRY(fs_write_values(file, "sweep/anneal_temperature", kelvin.count, kelvin.values, "K"));
  FS_TRY(make_scale(file, kelvin.count ? "sweep/anneal_temperature" : NULL, "anneal_temperature", d->anneals,
                    &axes->scales[3]));
  FS_TRY(make_scale(file, NULL, "point", d->points, &axes->scales[4]));
  FS_TRY(make_scale(file, NULL, "defect", d->table.names.count, &axes->scales[FS_MOST_AXES + FS_TOTALS]));
  FS_TRY(make_scale(file, NULL, "state", d->table.rows, &axes->scales[FS_MOST_AXES + FS_STATES]));
  FS_TRY(write_potentials(file, d));
  return write_table(file, &d->table);
}

int fs_write_axes(hid_t file, const fs_input *input, fs_axes *axes) {
  const fs_input_defects *d = input->defects;
  *axes = (fs_axes){d              ? 5
                    : input->swept ? 3
                                   : 1,
                    {(hsize_t)input->problem.systems, (hsize_t)input->problem.kT_axis.count,
                     (hsize_t)input->problem.excess_axis.count, d ? (hsize_t)d->anneals : 1,
                     d ? (hsize_t)d->points : 1}};
  if (input->swept) FS_TRY(write_sweep(file, input, axes));
  return d ? write_defect_axes(file, input, axes) : 0;
}
