/* The record of a run, which is added to its report last. */
#include "io/report.h"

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
                 {"timing/sent", RECORD(sent), INTEGER},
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
      FS_TRY(fs_hdf5_write_values(file, columns[c].path, count, column, "s"));
    else
      FS_TRY(fs_hdf5_write(file, columns[c].path, H5T_NATIVE_INT64, 1, &(hsize_t){(hsize_t)count}, column));
  }
  return 0;
}

static int write_validation(hid_t file, const fermisolve_validation *validation) {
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
                          fermisolve_backend_name((int)report->input->config->of[FS_KEY_BACKEND].integer)));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing",
                          report->input->own_smearings ? FS_PER_SYSTEM
                                                       : fermisolve_smearing_name(problem->smearing)));
  FS_TRY(fs_hdf5_set_integer(file, "/", "order", problem->order));
  FS_TRY(fs_hdf5_set_text(file, "/", "writers", report->shared ? "all" : "root"));
  FS_TRY(fs_hdf5_set_integer(file, "/", "resumed", report->resumed));
  return fs_hdf5_set_text(file, "/", "config", config_text);
}

int fs_report_add_record(hid_t file, const fs_report *report, const fs_rank_record *ranks, int count,
                         const fermisolve_validation *validation) {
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
  if (!error && (H5Ldelete(file, "checkpoint", H5P_DEFAULT) < 0 || H5Ldelete(file, "token", H5P_DEFAULT) < 0))
    error = fs_fail(FERMISOLVE_ERROR_IO, "cannot finish the report: %s", fs_hdf5_reason());
  free(column);
  free(config_text);
  return error;
}
