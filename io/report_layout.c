/* The report's HDF5 structure, and all that is written through that library. */
#include "io/report.h"
#include "io/units.h"
#include <hdf5_hl.h>

static bool is_reported(const fs_input *input, const fermisolve_column_info *column) {
  if (column->kind == FERMISOLVE_COLUMN_AT_MU)
    return input->problem.mu_given &&
           (strcmp(column->name, "excess") != 0 || input->columns[FS_INPUT_ELECTRONS].present);
  return column->kind == FERMISOLVE_COLUMN_BASIC ||
         (column->kind == FERMISOLVE_COLUMN_PROPERTY && input->problem.properties);
}

uint32_t fs_report_columns(const fs_input *input) {
  uint32_t columns = 1U << fs_column_number("missed_gap");
  for (int c = 0; fermisolve_describe_column(c); c++)
    columns |= (uint32_t)is_reported(input, fermisolve_describe_column(c)) << c;
  return columns;
}

static void add_field(fs_report *report, fs_field field, const char *name, const char *suffix) {
  snprintf(field.name, sizeof field.name, "%s%s", name, suffix);
  report->fields[report->field_count++] = field;
}

void fs_report_choose_fields(fs_report *report) {
  const fs_input *input = report->input;
  for (int c = 0; fermisolve_describe_column(c); c++) {
    const fermisolve_column_info *column = fermisolve_describe_column(c);
    if (!column->unit || !is_reported(input, column)) continue;
    add_field(report, (fs_field){.column = c}, column->name, "");
    for (fs_input_number per = FS_INPUT_VOLUME; per <= FS_INPUT_AREA && strcmp(column->unit, "1/cell") == 0;
         per++)
      if (input->columns[per].present)
        add_field(report, (fs_field){.column = c, .per = per}, column->name,
                  per == FS_INPUT_VOLUME ? "_cm3" : "_cm2");
    if (strcmp(column->name, "cbm") == 0) add_field(report, (fs_field){.column = c, .gap = true}, "gap", "");
  }
}

static const char *energy_unit(const fs_input *input) {
  return fs_unit_name(fs_input_unit(input));
}

static int write_axis(hid_t file, const char *path, int64_t count, const double *values, const char *unit) {
  if (!values) return 0;
  FS_TRY(fs_hdf5_write_doubles(file, path, count, values));
  return unit ? fs_hdf5_set_text(file, path, "unit", unit) : 0;
}

/* A sweep's axes as dimension scales. netCDF, and so xarray, looks for those in the results' own group, so
 * each has a second name there. It takes a scale of this title for an axis with no values. */
typedef struct {
  hid_t of[3];
} scales;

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

static void attach_scales(hid_t file, const char *path, const scales *axes, int rank) {
  hid_t dataset = axes->of[0] > 0 && fs_hdf5_has(file, path) ? H5Dopen2(file, path, H5P_DEFAULT) : -1;
  for (int axis = 0; dataset >= 0 && axis < rank; axis++)
    H5DSattach_scale(dataset, axes->of[axis], (unsigned)axis);
  fs_hdf5_close(dataset);
}

static int write_sweep(hid_t file, const fs_input *input, scales *axes) {
  const fs_config *config = input->config;
  const fermisolve_axis *kT = &input->problem.kT_axis;
  const double *kelvin = config->of[FS_KEY_SWEEP_TEMPERATURE].list.values;
  const fs_key filling = fs_config_chosen(config, FS_SWEPT_FILLINGS);
  const int64_t fillings = input->problem.excess_axis.count;
  char path[32];
  FS_TRY(write_axis(file, "sweep/temperature", kT->count, kelvin, "K"));
  FS_TRY(write_axis(file, "sweep/kT", kT->count, kT->values, energy_unit(input)));
  FS_TRY(make_scale(file, NULL, "system", input->problem.systems, &axes->of[0]));
  FS_TRY(make_scale(file,
                    kelvin       ? "sweep/temperature"
                    : kT->values ? "sweep/kT"
                                 : NULL,
                    kT->values && !kelvin ? "kT" : "temperature", kT->count, &axes->of[1]));
  if (filling == FS_KEYS) return make_scale(file, NULL, "doping", 1, &axes->of[2]);
  snprintf(path, sizeof path, "sweep/%s", fs_key_name(filling));
  FS_TRY(write_axis(file, path, fillings, config->of[filling].list.values,
                    filling == FS_KEY_SWEEP_MU          ? energy_unit(input)
                    : !input->measure                   ? "1/cell"
                    : input->measure == FS_INPUT_VOLUME ? "1/cm^3"
                                                        : "1/cm^2"));
  if (filling != FS_KEY_SWEEP_MU) return make_scale(file, path, fs_key_name(filling), fillings, &axes->of[2]);
  FS_TRY(write_axis(file, "sweep/given_mu", fillings, config->of[filling].list.values,
                    energy_unit(input))); /* /mu is taken */
  return make_scale(file, "sweep/given_mu", "given_mu", fillings, &axes->of[2]);
}

static int lay_out_results(hid_t file, const fs_report *report, const scales *axes) {
  const fs_input *input = report->input;
  hsize_t shape[] = {(hsize_t)input->problem.systems, (hsize_t)input->problem.kT_axis.count,
                     (hsize_t)input->problem.excess_axis.count};
  int rank = input->swept ? 3 : 1;
  for (const fs_field *field = report->fields; field < report->fields + report->field_count; field++) {
    const char *unit = !field->per                     ? fermisolve_describe_column(field->column)->unit
                       : field->per == FS_INPUT_VOLUME ? "1/cm^3"
                                                       : "1/cm^2";
    const char *energy = strstr(unit, "energy");
    char named[32];
    snprintf(named, sizeof named, "%.*s%s", energy ? (int)(energy - unit) : 16, unit,
             energy ? energy_unit(input) : "");
    FS_TRY(fs_hdf5_reserve(file, field->name, H5T_NATIVE_DOUBLE, rank, shape));
    FS_TRY(fs_hdf5_set_text(file, field->name, "unit", named));
    attach_scales(file, field->name, axes, rank);
  }
  hid_t statuses = H5Tenum_create(H5T_NATIVE_UINT8);
  for (int status = 0; status < FS_STATUS_LIMIT; status++)
    if (fermisolve_status_name(status))
      H5Tenum_insert(statuses, fermisolve_status_name(status), &(uint8_t){(uint8_t)status});
  int error = fs_hdf5_reserve(file, "status", statuses, rank, shape);
  fs_hdf5_close(statuses);
  if (!error) attach_scales(file, "status", axes, rank);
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
                  : write_axis(file, path, dataset.count, values, unit);
  free(values);
  return error;
}

static int copy_column(hid_t file, const fs_input *input, fs_input_number number, const char *path,
                       const char *unit) {
  double *values = NULL;
  if (!input->columns[number].present) return 0;
  int error = fs_input_copy(input, number, &values);
  if (!error) error = write_axis(file, path, input->problem.systems, values, unit);
  free(values);
  return error;
}

/* What import knows of each run. Other inputs may hold a billion systems, and get no such copies. */
static int describe_systems(hid_t file, const fs_input *input, const scales *axes) {
  static const char *const described[] = {"native_mu", "formula", "total_energy", "converged"};
  static const char *const others[] = {"names", "volume", "area", "smearing", "order"};
  const char *names = input->config->of[FS_KEY_NAMES].dataset;
  bool any = false;
  if (names) FS_TRY(copy_strings(file, input, names, "names"));
  for (int i = 0; i < FS_COUNT_OF(described); i++) {
    if (!fs_hdf5_has(input->file, described[i])) continue;
    any = true;
    int error = i == 1 ? copy_strings(file, input, described[i], described[i])
                       : copy_numbers(file, input, described[i], i == 3 ? NULL : energy_unit(input));
    if (error != FERMISOLVE_ERROR_ARGUMENT) FS_TRY(error);
    attach_scales(file, described[i], axes, 1);
  }
  if (any) FS_TRY(copy_column(file, input, FS_INPUT_VOLUME, "volume", "angstrom^3"));
  if (any) FS_TRY(copy_column(file, input, FS_INPUT_AREA, "area", "angstrom^2"));
  if (any && !input->problem.mu_given) {
    FS_TRY(copy_column(file, input, FS_INPUT_ELECTRONS, "electrons", "electrons"));
    if (!input->measure) FS_TRY(copy_column(file, input, FS_INPUT_EXCESS, "excess", "1/cell"));
    attach_scales(file, "electrons", axes, 1);
    if (input->columns[FS_INPUT_EXCESS].present) attach_scales(file, "excess", axes, 1);
  }
  if (input->own_smearings) FS_TRY(copy_strings(file, input, "smearing", "smearing"));
  if (input->own_smearings) FS_TRY(copy_numbers(file, input, "order", NULL));
  for (int i = 0; i < FS_COUNT_OF(others); i++) attach_scales(file, others[i], axes, 1);
  return 0;
}

int fs_report_lay_out(hid_t file, const fs_report *report) {
  const fs_input *input = report->input;
  scales axes = {{0}};
  int error = fs_hdf5_set_integer(file, "/", "format_version", FS_REPORT_VERSION);
  if (!error && input->swept) error = write_sweep(file, input, &axes);
  if (!error) error = describe_systems(file, input, &axes);
  if (!error) error = lay_out_results(file, report, &axes);
  for (int axis = 0; axis < FS_COUNT_OF(axes.of); axis++) fs_hdf5_close(axes.of[axis]);
  FS_TRY(error);
  FS_TRY(fs_hdf5_reserve(file, "checkpoint", H5T_NATIVE_UINT8, 1,
                         &(hsize_t){(hsize_t)fs_divide_up(fs_input_items(input), 8)}));
  return fs_hdf5_set_text(file, "checkpoint", "fingerprint", report->fingerprint);
}

static int write_timing(hid_t file, const fs_rank_record *ranks, int count, void *column) {
#define RECORD(member) offsetof(fs_rank_record, member)
  static const struct {
    const char *path;
    size_t member;
    enum { SECONDS, INTEGER, TEXT } kind;
  } columns[] = {{"timing/wall", RECORD(wall), SECONDS},
                 {"timing/pipeline", RECORD(timing.pipeline), SECONDS},
                 {"timing/read", RECORD(timing.read), SECONDS},
                 {"timing/upload", RECORD(timing.upload), SECONDS},
                 {"timing/compute", RECORD(timing.compute), SECONDS},
                 {"timing/download", RECORD(timing.download), SECONDS},
                 {"timing/write", RECORD(timing.write), SECONDS},
                 {"timing/systems", RECORD(timing.items), INTEGER},
                 {"timing/bytes", RECORD(timing.bytes), INTEGER},
                 {"timing/host", RECORD(host), TEXT},
                 {"timing/device", RECORD(device), TEXT}};
  for (int c = 0; c < FS_COUNT_OF(columns); c++) {
    for (ptrdiff_t rank = 0; rank < count; rank++) {
      char *member = (char *)&ranks[rank] + columns[c].member;
      if (columns[c].kind == TEXT)
        ((char **)column)[rank] = member;
      else
        memcpy((char *)column + 8 * rank, member, 8);
    }
    if (columns[c].kind == TEXT)
      FS_TRY(fs_hdf5_write_strings(file, columns[c].path, count, column));
    else if (columns[c].kind == SECONDS)
      FS_TRY(write_axis(file, columns[c].path, count, column, "s"));
    else
      FS_TRY(fs_hdf5_write(file, columns[c].path, H5T_NATIVE_INT64, 1, &(hsize_t){(hsize_t)count}, column));
  }
  return 0;
}

static int write_validation(hid_t file, const fs_validation *validation) {
  FS_TRY(fs_hdf5_write(file, "validation/systems", H5T_NATIVE_INT64, 0, NULL, &validation->checked));
  FS_TRY(fs_hdf5_write(file, "validation/mu", H5T_NATIVE_DOUBLE, 0, NULL, &validation->mu));
  FS_TRY(fs_hdf5_write(file, "validation/energy", H5T_NATIVE_DOUBLE, 0, NULL, &validation->energy));
  FS_TRY(fs_hdf5_write(file, "validation/entropy", H5T_NATIVE_DOUBLE, 0, NULL, &validation->entropy));
  return fs_hdf5_write(file, "validation/share_of_allowance", H5T_NATIVE_DOUBLE, 0, NULL, &validation->share);
}

static int write_attributes(hid_t file, const fs_report *report, const char *config_text) {
  const fermisolve_problem *problem = &report->input->problem;
  FS_TRY(fs_hdf5_set_text(file, "/", "version", FERMISOLVE_VERSION));
  FS_TRY(fs_hdf5_set_text(file, "/", "backend",
                          fs_backend_name((int)report->input->config->of[FS_KEY_BACKEND].integer)));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing",
                          report->input->own_smearings ? FS_PER_SYSTEM
                                                       : fermisolve_smearing_name(problem->smearing)));
  FS_TRY(fs_hdf5_set_integer(file, "/", "order", problem->order));
  FS_TRY(fs_hdf5_set_integer(file, "/", "resumed", report->resumed));
  return fs_hdf5_set_text(file, "/", "config", config_text);
}

int fs_report_add_record(hid_t file, const fs_report *report, const fs_rank_record *ranks, int count,
                         const fs_validation *validation) {
  char *config_text = NULL;
  size_t size;
  FILE *text = open_memstream(&config_text, &size);
  if (text) fs_config_print(report->input->config, text);
  void *column = fs_allocate(count, 8);
  int error = text && fclose(text) == 0 && column ? write_timing(file, ranks, count, column)
                                                  : fs_out_of_memory("the report");
  if (!error) error = write_validation(file, validation);
  if (!error) error = fs_warnings_write(file, &report->input->config->warnings);
  if (!error) error = write_attributes(file, report, config_text);
  if (!error && H5Ldelete(file, "checkpoint", H5P_DEFAULT) < 0)
    error = fs_fail(FERMISOLVE_ERROR_IO, "cannot finish the report: %s", fs_hdf5_reason());
  free(column);
  free(config_text);
  return error;
}
