/* A report's datasets, as they are laid out before the run. */
#include "io/report.h"
#include "io/units.h"

static int lay_out_field(hid_t file, const fs_input *input, const fs_field *field, const fs_axes *axes) {
  const char *unit = field->entries || field->per == FS_INPUT_VOLUME ? "1/cm^3"
                     : field->per                                    ? "1/cm^2"
                     : field->kind >= FS_IN_EV                       ? "eV"
                                               : fermisolve_describe_column(field->column)->unit;
  const char *energy = strstr(unit, "energy");
  const int rank = field->kind == FS_EDGE ? 1 : axes->rank;
  hsize_t shape[FS_MOST_AXES + 1];
  char named[32];
  snprintf(named, sizeof named, "%.*s%s", energy ? (int)(energy - unit) : 16, unit,
           energy ? fs_unit_name(fs_input_unit(input)) : "");
  memcpy(shape, axes->shape, sizeof axes->shape);
  shape[rank] = (hsize_t)field->entries;
  FS_TRY(fs_hdf5_reserve(file, field->name, H5T_NATIVE_DOUBLE, rank + (field->entries > 0), shape));
  fs_attach_scales(file, field->name, axes, rank, field->entries ? field->column : -1);
  return fs_hdf5_set_text(file, field->name, "unit", named);
}

static int lay_out_results(hid_t file, const fs_report *report, const fs_axes *axes) {
  const fs_input *input = report->input;
  for (int f = 0; f < report->places.field_count; f++)
    FS_TRY(lay_out_field(file, input, &report->places.fields[f], axes));
  hid_t statuses = H5Tenum_create(H5T_NATIVE_UINT8);
  for (int status = 0; status < FS_STATUS_LIMIT; status++)
    if (fermisolve_status_name(status))
      H5Tenum_insert(statuses, fermisolve_status_name(status), &(uint8_t){(uint8_t)status});
  int error = fs_hdf5_reserve(file, "status", statuses, axes->rank, axes->shape);
  fs_hdf5_close(statuses);
  if (!error) fs_attach_scales(file, "status", axes, axes->rank, -1);
  if (!error && input->config->of[FS_KEY_OCCUPATIONS].integer)
    error = fs_hdf5_reserve(file, "occupations", H5T_NATIVE_DOUBLE, input->levels.rank, input->levels.shape);
  return error;
}

/* These copy a dataset only if it has an entry for each system. */
static int copy_strings(hid_t file, const fs_input *input, const char *from, const char *to) {
  fs_strings strings = {0};
  int error = fs_hdf5_read_strings(input->file, from, &strings);
  if (error)
    error = fs_fail(error, "%s: %s", input->files.items[0], fermisolve_last_error());
  else if (strings.count == input->problem.systems)
    error = fs_hdf5_write_strings(file, to, strings.count, strings.items);
  fs_strings_free(&strings);
  return error;
}

static int copy_numbers(hid_t file, const fs_input *input, const char *path, const char *unit) {
  fs_dataset dataset;
  double *values;
  int error = fs_dataset_load(&dataset, input->file, path, &values) || !fs_input_fits_systems(input, &dataset)
                  ? 0
                  : fs_write_values(file, path, dataset.count, values, unit);
  free(values);
  return error;
}

static int copy_column(hid_t file, const fs_input *input, fs_input_number number, const char *path,
                       const char *unit) {
  double *values = NULL;
  if (!input->columns[number].present) return 0;
  int error = fs_input_copy(input, number, &values);
  if (!error) error = fs_write_values(file, path, input->problem.systems, values, unit);
  free(values);
  return error;
}

/* What import knows of each run. Other inputs may hold a billion systems, and get no such copies. */
static int describe_systems(hid_t file, const fs_input *input, const fs_axes *axes) {
  static const char *const described[] = {"native_mu", "formula", "total_energy", "converged"};
  static const char *const others[] = {"names", "volume", "area", "smearing", "order"};
  const char *names = input->config->of[FS_KEY_NAMES].dataset;
  bool any = false;
  if (names) FS_TRY(copy_strings(file, input, names, "names"));
  for (int i = 0; i < FS_COUNT_OF(described); i++) {
    if (!fs_hdf5_has(input->file, described[i])) continue;
    any = true;
    int error =
        i == 1 ? copy_strings(file, input, described[i], described[i])
               : copy_numbers(file, input, described[i], i == 3 ? NULL : fs_unit_name(fs_input_unit(input)));
    if (error != FERMISOLVE_ERROR_ARGUMENT) FS_TRY(error);
    fs_attach_scales(file, described[i], axes, 1, -1);
  }
  if (any) FS_TRY(copy_column(file, input, FS_INPUT_VOLUME, "volume", "angstrom^3"));
  if (any) FS_TRY(copy_column(file, input, FS_INPUT_AREA, "area", "angstrom^2"));
  if (any && !input->problem.mu_given) {
    FS_TRY(copy_column(file, input, FS_INPUT_ELECTRONS, "electrons", "electrons"));
    if (!input->measure) FS_TRY(copy_column(file, input, FS_INPUT_EXCESS, "excess", "1/cell"));
    fs_attach_scales(file, "electrons", axes, 1, -1);
    if (input->columns[FS_INPUT_EXCESS].present) fs_attach_scales(file, "excess", axes, 1, -1);
  }
  if (input->own_smearings) FS_TRY(copy_strings(file, input, "smearing", "smearing"));
  if (input->own_smearings) FS_TRY(copy_numbers(file, input, "order", NULL));
  for (int i = 0; i < FS_COUNT_OF(others); i++) fs_attach_scales(file, others[i], axes, 1, -1);
  return 0;
}

int fs_report_lay_out(hid_t file, const fs_report *report) {
  const fs_input *input = report->input;
  fs_axes axes = {0};
  int error = fs_hdf5_set_integer(file, "/", "format_version", FS_REPORT_VERSION);
  if (!error) error = fs_write_axes(file, input, &axes);
  if (!error) error = describe_systems(file, input, &axes);
  if (!error) error = lay_out_results(file, report, &axes);
  for (int axis = 0; axis < FS_COUNT_OF(axes.scales); axis++) fs_hdf5_close(axes.scales[axis]);
  FS_TRY(error);
  FS_TRY(fs_hdf5_reserve(file, "token", H5T_NATIVE_UINT8, 1, &(hsize_t){FS_TOKEN_BYTES}));
  return fs_hdf5_reserve(file, "checkpoint", H5T_NATIVE_UINT8, 1,
                         &(hsize_t){(hsize_t)fs_divide_up(fs_input_items(input), 8)});
}
