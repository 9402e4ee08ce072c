/* A report's datasets, as they are laid out before the run. */
#include "io/report.h"
#include "io/report_axes.h"
#include "io/units.h"

static int lay_out_field(hid_t file, const fs_field *field, const fs_axes *axes) {
  const int rank = fs_is_per_system(field) ? 1 : axes->rank;
  hsize_t shape[FS_MOST_AXES + 2];
  memcpy(shape, axes->shape, sizeof axes->shape);
  int whole_rank = rank;
  if (field->last_axis == FS_OF_ROWS) {
    shape[whole_rank++] = 3;
    shape[whole_rank++] = 3;
  } else if (field->last_axis != FS_NO_LAST_AXIS) {
    shape[whole_rank++] = (hsize_t)field->entries;
  }
  FS_TRY(fs_hdf5_reserve(file, field->name,
                         field->kind == FS_DIVISIONS ? H5T_NATIVE_INT64 : H5T_NATIVE_DOUBLE, whole_rank,
                         shape));
  fs_attach_scales(file, field->name, axes, rank, field->last_axis);
  return fs_hdf5_set_text(file, field->name, "unit", field->unit);
}

static int lay_out_statuses(hid_t file, const fs_axes *axes) {
  const hid_t type = H5Tenum_create(H5T_NATIVE_UINT8);
  for (int status = 0; status < FS_STATUS_LIMIT; status++)
    if (fermisolve_status_name(status))
      H5Tenum_insert(type, fermisolve_status_name(status), &(uint8_t){(uint8_t)status});
  const int error = fs_hdf5_reserve(file, "status", type, axes->rank, axes->shape);
  fs_hdf5_close(type);
  if (!error) fs_attach_scales(file, "status", axes, axes->rank, FS_NO_LAST_AXIS);
  return error;
}

static int lay_out_results(hid_t file, const fs_report *report, const fs_axes *axes) {
  const fs_input *input = report->input;
  for (int f = 0; f < report->places.field_count; f++)
    FS_TRY(lay_out_field(file, &report->places.fields[f], axes));
  FS_TRY(lay_out_statuses(file, axes));
  if (!input->config->of[FS_KEY_OCCUPATIONS].integer) return 0;
  return fs_hdf5_reserve(file, "occupations", H5T_NATIVE_DOUBLE, input->levels.rank, input->levels.shape);
}

/* Copying what the input says of each system to the report. A dataset is copied only if it has an entry for
 * each. */
typedef struct {
  hid_t file;
  const fs_input *input;
  const fs_axes *axes;
} copier;

static int copy_strings(const copier *to, const char *from, const char *path) {
  fs_strings strings = {0};
  int error = fs_blame(fs_hdf5_read_strings(to->input->file, from, &strings), to->input->files.items[0]);
  if (!error && strings.count == to->input->problem.systems)
    error = fs_hdf5_write_strings(to->file, path, strings.count, strings.items);
  fs_strings_free(&strings);
  fs_attach_scales(to->file, path, to->axes, 1, FS_NO_LAST_AXIS);
  return error;
}

static int copy_numbers(const copier *to, const char *path, const char *unit) {
  if (!fs_hdf5_has(to->input->file, path)) return 0;
  fs_dataset dataset;
  double *values;
  int error = 0;
  if (fs_dataset_load(&dataset, to->input->file, path, &values) == 0 &&
      fs_input_fits_systems(to->input, &dataset))
    error = fs_hdf5_write_values(to->file, path, dataset.count, values, unit);
  free(values);
  fs_attach_scales(to->file, path, to->axes, 1, FS_NO_LAST_AXIS);
  return error;
}

static int copy_column(const copier *to, fs_input_number number, const char *path, const char *unit) {
  if (!to->input->columns[number].present) return 0;
  double *values = fs_allocate(to->input->problem.systems, sizeof *values);
  int error = values ? fs_input_copy(to->input, number, values) : fs_out_of_memory("per-system values");
  if (!error) error = fs_hdf5_write_values(to->file, path, to->input->problem.systems, values, unit);
  free(values);
  fs_attach_scales(to->file, path, to->axes, 1, FS_NO_LAST_AXIS);
  return error;
}

/* What import knows of each run. Other inputs may hold a billion systems, and get no such copies. */
static int describe_runs(const copier *to) {
  const fs_input *input = to->input;
  const char *unit = fermisolve_unit_name(fs_input_unit(input));
  const bool has_formula = fs_hdf5_has(input->file, "formula");
  if (!has_formula && !fs_input_is_imported(input) && !fs_hdf5_has(input->file, "total_energy") &&
      !fs_hdf5_has(input->file, "converged"))
    return 0;
  const int error = has_formula ? copy_strings(to, "formula", "formula") : 0;
  if (error != FERMISOLVE_ERROR_ARGUMENT) FS_TRY(error); /* a /formula that is no text is not ours */
  FS_TRY(copy_numbers(to, "native_mu", unit));
  FS_TRY(copy_numbers(to, "total_energy", unit));
  FS_TRY(copy_numbers(to, "converged", NULL));
  FS_TRY(copy_column(to, FS_INPUT_VOLUME, "volume", "angstrom^3"));
  FS_TRY(copy_column(to, FS_INPUT_AREA, "area", "angstrom^2"));
  if (input->problem.mu_given) return 0;
  FS_TRY(copy_column(to, FS_INPUT_ELECTRONS, "electrons", "electrons"));
  return input->problem.excess_per == FERMISOLVE_PER_CELL
             ? copy_column(to, FS_INPUT_EXCESS, "excess", "1/cell")
             : 0;
}

static int describe_systems(const copier *to) {
  const char *names = to->input->config->of[FS_KEY_NAMES].dataset;
  if (names) FS_TRY(copy_strings(to, names, "names"));
  FS_TRY(describe_runs(to));
  if (!to->input->own_smearings) return 0;
  FS_TRY(copy_strings(to, "smearing", "smearing"));
  return copy_numbers(to, "order", NULL);
}

int fs_report_lay_out(hid_t file, const fs_report *report) {
  const fs_input *input = report->input;
  fs_axes axes = {0};
  int error = fs_hdf5_set_integer(file, "/", "format_version", FS_REPORT_VERSION);
  if (!error) error = fs_write_axes(file, input, &axes);
  if (!error) error = describe_systems(&(copier){.file = file, .input = input, .axes = &axes});
  if (!error) error = lay_out_results(file, report, &axes);
  fs_close_axes(&axes);
  FS_TRY(error);
  FS_TRY(fs_hdf5_reserve(file, "token", H5T_NATIVE_UINT8, 1, &(hsize_t){FS_TOKEN_BYTES}));
  return fs_hdf5_reserve(file, "checkpoint", H5T_NATIVE_UINT8, 1,
                         &(hsize_t){(hsize_t)fs_divide_up(fs_input_items(input), 8)});
}
