#include "common.h"
#include "io/report.h"
#include "io/units.h"

int fs_list_fields(fs_field fields[FS_MOST_FIELDS]) {
  int count = 0;
  for (int per_volume = 0; per_volume < 2; per_volume++)
    for (int c = 0; fermisolve_describe_column(c); c++) {
      const fermisolve_column_info *column = fermisolve_describe_column(c);
      if (!column->unit || (per_volume && strcmp(column->unit, "1/cell") != 0)) continue;
      fields[count] = (fs_field){"", c, per_volume, 0};
      snprintf(fields[count++].name, sizeof fields->name, "%s%s", column->name, per_volume ? "_cm3" : "");
    }
  return count;
}

uint32_t fs_report_columns(const fs_input *input) {
  uint32_t columns = 0;
  for (int c = 0; fermisolve_describe_column(c); c++) {
    int kind = fermisolve_describe_column(c)->kind;
    columns |= (uint32_t)(kind == FERMISOLVE_COLUMN_BASIC ||
                          (kind == FERMISOLVE_COLUMN_PROPERTY && input->problem.properties))
               << c;
  }
  return columns;
}

void fs_report_choose_fields(fs_report *report) {
  uint32_t columns = fs_report_columns(report->input);
  int known = fs_list_fields(report->fields);
  for (const fs_field *field = report->fields; field < report->fields + known; field++)
    if (columns >> field->column & 1 && (!field->per_volume || report->input->has_volume))
      report->fields[report->field_count++] = *field;
}

static const char *energy_unit(const fs_input *input) {
  return fs_unit_name((int)input->config->of[FS_KEY_UNIT].integer);
}

static int lay_out_results(hid_t file, const fs_report *report) {
  const fs_input *input = report->input;
  hsize_t shape[] = {(hsize_t)input->problem.systems, (hsize_t)input->problem.kT_axis.count,
                     (hsize_t)input->problem.excess_axis.count};
  int rank = input->swept ? 3 : 1;
  for (const fs_field *field = report->fields; field < report->fields + report->field_count; field++) {
    const char *unit = field->per_volume ? "1/cm^3" : fermisolve_describe_column(field->column)->unit;
    const char *energy = strstr(unit, "energy");
    char named[32];
    snprintf(named, sizeof named, "%.*s%s", energy ? (int)(energy - unit) : 16, unit,
             energy ? energy_unit(input) : "");
    FS_TRY(fs_hdf5_reserve(file, field->name, H5T_NATIVE_DOUBLE, rank, shape));
    FS_TRY(fs_hdf5_set_text(file, field->name, "unit", named));
  }
  hid_t statuses = H5Tenum_create(H5T_NATIVE_UINT8);
  for (int status = 0; status < FS_STATUS_LIMIT; status++)
    if (fermisolve_status_name(status))
      H5Tenum_insert(statuses, fermisolve_status_name(status), &(uint8_t){(uint8_t)status});
  int error = fs_hdf5_reserve(file, "status", statuses, rank, shape);
  fs_hdf5_close(statuses);
  if (!error && input->config->of[FS_KEY_OCCUPATIONS].integer)
    error = fs_hdf5_reserve(file, "occupations", H5T_NATIVE_DOUBLE, input->levels.rank, input->levels.shape);
  return error;
}

static int write_axis(hid_t file, const char *path, int64_t count, const double *values, const char *unit) {
  if (!values) return 0;
  FS_TRY(fs_hdf5_write_doubles(file, path, count, values));
  return fs_hdf5_set_text(file, path, "unit", unit);
}

static int write_sweep(hid_t file, const fs_input *input) {
  const fermisolve_axis *kT = &input->problem.kT_axis, *excess = &input->problem.excess_axis;
  FS_TRY(write_axis(file, "sweep/temperature", kT->count,
                    input->config->of[FS_KEY_SWEEP_TEMPERATURE].list.values, "K"));
  FS_TRY(write_axis(file, "sweep/kT", kT->count, kT->values, energy_unit(input)));
  return write_axis(file, input->per_volume ? "sweep/excess_cm3" : "sweep/excess", excess->count,
                    excess->values, input->per_volume ? "1/cm^3" : "1/cell");
}

static int copy_names(hid_t file, const fs_input *input) {
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  fs_strings names = {0};
  if (!path) return 0;
  int error = fs_hdf5_read_strings(input->file, path, &names);
  if (!error && names.count != input->problem.systems)
    error = fs_refuse("names %s has %lld entries for %lld systems", path, (long long)names.count,
                      (long long)input->problem.systems);
  if (error)
    error = fs_fail(error, "%s: %s", input->config->of[FS_KEY_FILE].text, fermisolve_last_error());
  else
    error = fs_hdf5_write_strings(file, "names", names.count, names.items);
  fs_strings_free(&names);
  return error;
}

/* The Fermi levels that `import` found in the DFT program's own files. */
static int copy_native_mu(hid_t file, const fs_input *input) {
  fs_dataset native;
  double *values;
  if (!fs_hdf5_has(input->file, "/native_mu")) return 0;
  int error = fs_dataset_load(&native, input->file, "/native_mu", &values);
  if (!error && native.count == input->problem.systems)
    error = write_axis(file, "native_mu", native.count, values, energy_unit(input));
  free(values);
  return error;
}

int fs_report_lay_out(hid_t file, const fs_report *report, const char *fingerprint) {
  const fs_input *input = report->input;
  FS_TRY(fs_hdf5_set_integer(file, "/", "format_version", FS_FORMAT_VERSION));
  FS_TRY(copy_names(file, input));
  FS_TRY(copy_native_mu(file, input));
  FS_TRY(write_sweep(file, input));
  FS_TRY(lay_out_results(file, report));
  FS_TRY(fs_hdf5_reserve(file, "checkpoint", H5T_NATIVE_UINT8, 1,
                         &(hsize_t){(hsize_t)fs_divide_up(fs_input_items(input), 8)}));
  return fs_hdf5_set_text(file, "checkpoint", "fingerprint", fingerprint);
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
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing", fermisolve_smearing_name(problem->smearing)));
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
  if (!error) error = write_attributes(file, report, config_text);
  if (!error && H5Ldelete(file, "checkpoint", H5P_DEFAULT) < 0)
    error = fs_fail(FERMISOLVE_ERROR_IO, "cannot finish the report: %s", fs_hdf5_reason());
  free(column);
  free(config_text);
  return error;
}
