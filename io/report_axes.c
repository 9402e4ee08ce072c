/* netCDF, and so xarray, looks for dimension scales in the results' own group, so each has a second name
 * there. */
#include "io/report_axes.h"
#include "io/growth/arrays.h"
#include "io/units.h"
#include <hdf5_hl.h>

static int set_scale(hid_t scale, const char *name, const char *title) {
  if (H5DSset_scale(scale, title) >= 0) return 0;
  return fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", name, fs_hdf5_reason());
}

/* Makes the values at `path` a scale of that name. */
static int make_scale(hid_t file, const char *path, const char *name, hid_t *scale) {
  H5Lcreate_hard(file, path, file, name, H5P_DEFAULT, H5P_DEFAULT);
  *scale = H5Dopen2(file, name, H5P_DEFAULT);
  return set_scale(*scale, name, name);
}

/* netCDF takes a scale of this title for an axis with no values. */
static int make_blank_scale(hid_t file, const char *name, int64_t length, hid_t *scale) {
  char title[80];
  snprintf(title, sizeof title, "This is a netCDF dimension but not a netCDF variable.%10lld",
           (long long)length);
  const hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)length}, NULL);
  *scale = H5Dcreate2(file, name, H5T_NATIVE_FLOAT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  fs_hdf5_close(space);
  return set_scale(*scale, name, title);
}

void fs_attach_scales(hid_t file, const char *path, const fs_axes *axes, int rank, fs_last_axis last) {
  if (axes->scales[FS_SYSTEM_AXIS] <= 0 || !fs_hdf5_has(file, path)) return;
  const hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
  for (int axis = 0; axis < rank; axis++) H5DSattach_scale(dataset, axes->scales[axis], (unsigned)axis);
  if (last != FS_NO_LAST_AXIS) H5DSattach_scale(dataset, axes->of_last[last], (unsigned)rank);
  if (last == FS_OF_ROWS) H5DSattach_scale(dataset, axes->of_last[FS_OF_COLUMNS], (unsigned)rank + 1);
  fs_hdf5_close(dataset);
}

static int write_width_axis(hid_t file, const fs_input *input, hid_t *scale) {
  const fermisolve_axis *kT = &input->problem.kT_axis;
  const double *kelvin = input->config->of[FS_KEY_SWEEP_TEMPERATURE].list.values;
  if (!kT->values) return make_blank_scale(file, "temperature", 1, scale);
  FS_TRY(fs_hdf5_write_values(file, "sweep/kT", kT->count, kT->values,
                              fermisolve_unit_name(fs_input_unit(input))));
  if (!kelvin) return make_scale(file, "sweep/kT", "kT", scale);
  FS_TRY(fs_hdf5_write_values(file, "sweep/temperature", kT->count, kelvin, "K"));
  return make_scale(file, "sweep/temperature", "temperature", scale);
}

static const char *unit_of_filling(const fs_input *input, fs_key key) {
  switch (key) {
  case FS_KEY_SWEEP_MU: return fermisolve_unit_name(fs_input_unit(input));
  case FS_KEY_SWEEP_EXCESS_CM3: return "1/cm^3";
  case FS_KEY_SWEEP_EXCESS_CM2: return "1/cm^2";
  default: return "1/cell";
  }
}

static int write_filling_axis(hid_t file, const fs_input *input, hid_t *scale) {
  const fs_key key = fs_config_chosen(input->config, FS_SWEPT_FILLINGS);
  if (key == FS_KEYS) return make_blank_scale(file, "doping", 1, scale);
  const fs_list list = input->config->of[key].list;
  char path[32];
  snprintf(path, sizeof path, "sweep/%s", fs_key_name(key));
  FS_TRY(fs_hdf5_write_values(file, path, list.count, list.values, unit_of_filling(input, key)));
  if (key != FS_KEY_SWEEP_MU) return make_scale(file, path, fs_key_name(key), scale);
  /* The name /mu is taken. */
  FS_TRY(fs_hdf5_write_values(file, "sweep/given_mu", list.count, list.values, unit_of_filling(input, key)));
  return make_scale(file, "sweep/given_mu", "given_mu", scale);
}

static int write_anneal_axis(hid_t file, const fs_input *input, hid_t *scale) {
  const fs_list kelvin = input->config->of[FS_KEY_ANNEAL_TEMPERATURE].list;
  const fs_list given = input->config->of[FS_KEY_ANNEAL_GAP_CHANGE].list;
  if (!kelvin.count) return make_blank_scale(file, "anneal_temperature", 1, scale);
  double *changes = fs_allocate(kelvin.count, sizeof *changes);
  if (!changes) return fs_out_of_memory("the anneals");
  for (int64_t a = 0; a < kelvin.count; a++) changes[a] = given.count ? given.values[a % given.count] : 0;
  const int error = fs_hdf5_write_values(file, "sweep/anneal_gap_change", kelvin.count, changes, "eV");
  free(changes);
  FS_TRY(error);
  FS_TRY(fs_hdf5_write_values(file, "sweep/anneal_temperature", kelvin.count, kelvin.values, "K"));
  return make_scale(file, "sweep/anneal_temperature", "anneal_temperature", scale);
}

/* The table goes along, so that a report alone can draw its formation energies. */
static int write_table(hid_t file, const fs_defect_table *table) {
  char *names[FERMISOLVE_MAX_DEFECT_ROWS];
  const hsize_t shape[2] = {(hsize_t)table->rows, (hsize_t)table->elements.count};
  for (int64_t row = 0; row < table->rows; row++) names[row] = table->names.items[table->defect[row]];
  FS_TRY(fs_hdf5_write_strings(file, "defects/names", table->names.count, table->names.items));
  FS_TRY(fs_hdf5_write_strings(file, "defects/state_names", table->rows, names));
  FS_TRY(fs_hdf5_write(file, "defects/charges", H5T_NATIVE_INT64, 1, shape, table->charge));
  FS_TRY(fs_hdf5_write_values(file, "defects/energies", table->rows, table->energy, "eV"));
  return fs_hdf5_write(file, "defects/atoms", H5T_NATIVE_DOUBLE, 2, shape, table->atoms.values);
}

static int write_defect_axes(hid_t file, const fs_input *input, fs_axes *axes) {
  const fs_input_defects *defects = input->defects;
  axes->rank = FS_MOST_AXES;
  axes->shape[FS_ANNEAL_AXIS] = (hsize_t)defects->anneals;
  axes->shape[FS_POINT_AXIS] = (hsize_t)defects->points;
  FS_TRY(write_anneal_axis(file, input, &axes->scales[FS_ANNEAL_AXIS]));
  FS_TRY(make_blank_scale(file, "point", defects->points, &axes->scales[FS_POINT_AXIS]));
  FS_TRY(make_blank_scale(file, "defect", defects->table.names.count, &axes->of_last[FS_OF_DEFECTS]));
  FS_TRY(make_blank_scale(file, "state", defects->table.rows, &axes->of_last[FS_OF_STATES]));
  if (fs_has_growth_keys(input->config))
    FS_TRY(make_blank_scale(file, "element", defects->table.elements.count, &axes->of_last[FS_OF_ELEMENTS]));
  FS_TRY(fs_write_conditions(file, &defects->conditions));
  return write_table(file, &defects->table);
}

int fs_write_axes(hid_t file, const fs_input *input, fs_axes *axes) {
  const fermisolve_problem *problem = &input->problem;
  *axes = (fs_axes){.rank = 1, .shape = {[FS_SYSTEM_AXIS] = (hsize_t)problem->systems}};
  if (!input->swept) return 0;
  axes->rank = FS_FILLING_AXIS + 1;
  axes->shape[FS_WIDTH_AXIS] = (hsize_t)problem->kT_axis.count;
  axes->shape[FS_FILLING_AXIS] = (hsize_t)problem->excess_axis.count;
  FS_TRY(make_blank_scale(file, "system", problem->systems, &axes->scales[FS_SYSTEM_AXIS]));
  FS_TRY(write_width_axis(file, input, &axes->scales[FS_WIDTH_AXIS]));
  FS_TRY(write_filling_axis(file, input, &axes->scales[FS_FILLING_AXIS]));
  if (problem->interpolation) FS_TRY(make_blank_scale(file, "axis", 3, &axes->of_last[FS_OF_AXES]));
  if (problem->transport) {
    FS_TRY(make_blank_scale(file, "row", 3, &axes->of_last[FS_OF_ROWS]));
    FS_TRY(make_blank_scale(file, "column", 3, &axes->of_last[FS_OF_COLUMNS]));
  }
  return input->defects ? write_defect_axes(file, input, axes) : 0;
}

void fs_close_axes(const fs_axes *axes) {
  for (int axis = 0; axis < FS_MOST_AXES; axis++) fs_hdf5_close(axes->scales[axis]);
  for (int last = 0; last < FS_LAST_AXES; last++) fs_hdf5_close(axes->of_last[last]);
}
