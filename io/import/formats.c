#include "io/import/formats.h"
#include <sys/stat.h>

extern const fs_format fs_vasprun_format, fs_vaspout_format, fs_outcar_format, fs_eigenval_format,
    fs_doscar_format, fs_espresso_format, fs_pw_text_format, fs_abinit_format, fs_wannier_hr_format,
    fs_wannier_tb_format, fs_dos_table_format;

static const fs_format *const formats[] = {&fs_vasprun_format,    &fs_vaspout_format,  &fs_outcar_format,
                                           &fs_eigenval_format,   &fs_doscar_format,   &fs_espresso_format,
                                           &fs_pw_text_format,    &fs_abinit_format,   &fs_wannier_hr_format,
                                           &fs_wannier_tb_format, &fs_dos_table_format};
enum { FORMATS = sizeof formats / sizeof(void *) };

int fs_format_rank(const fs_format *format) {
  int rank = 0;
  while (rank < FORMATS && formats[rank] != format) rank++;
  return rank;
}

static int recognise(fs_source *source, const fs_format **format) {
  *format = NULL;
  FS_TRY(fs_source_hdf5(source));
  if (source->hdf5 >= 0) fs_hdf5_lock();
  for (int i = 0; i < FORMATS && !*format; i++)
    if (formats[i]->recognises(source)) *format = formats[i];
  if (source->hdf5 >= 0) fs_hdf5_unlock();
  return 0;
}

const fs_format *fs_format_named_like(const char *path) {
  const char *slash = strrchr(path, '/');
  for (int i = 0; i < FORMATS; i++)
    if (formats[i]->usual && strstr(slash ? slash + 1 : path, formats[i]->usual)) return formats[i];
  return NULL;
}

int fs_format_of(const char *path, const fs_format **format) {
  fs_source source;
  struct stat status;
  *format = NULL;
  if (stat(path, &status) || !S_ISREG(status.st_mode)) return 0;
  int error = fs_source_open(&source, path);
  if (!error) error = recognise(&source, format);
  fs_source_close(&source);
  return error;
}

const char *fs_native_kind(const char *path) {
  const fs_format *format;
  if (fs_format_of(path, &format)) format = fs_format_named_like(path);
  return format && format->program ? format->name : NULL;
}

int fs_read_native(fs_reading *reading, const char *path) {
  const fs_format *format = NULL;
  reading->run = fs_blank_native();
  int error = fs_source_open(&reading->source, path);
  if (!error) error = recognise(&reading->source, &format);
  if (!error && !format && fs_source_begins_with(&reading->source, "<Root>", 256))
    error = fs_refuse(
        "this XML of Quantum ESPRESSO before 6.2 keeps its levels in other files; import pw.x's text output");
  if (!error && !format)
    error = fs_refuse("the file is of no known kind; import takes vasprun.xml, vaspout.h5, OUTCAR, EIGENVAL, "
                      "DOSCAR, data-file-schema.xml, pw.x's output, GSR.nc, Wannier90's _hr.dat and _tb.dat, "
                      "and a DOS table in UTF-8");
  if (!error) reading->program = format->program;
  if (!error) error = format->read(reading);
  char line[32] = "";
  if (reading->source.line) snprintf(line, sizeof line, "line %ld: ", reading->source.line);
  fs_source_close(&reading->source);
  fs_native_free(&reading->run);
  if (!error) return 0;
  if (error != FERMISOLVE_ERROR_MEMORY && error != FERMISOLVE_ERROR_UNAVAILABLE)
    error = FERMISOLVE_ERROR_ARGUMENT;
  return fs_fail(error, "%s: %s%s", path, line, fermisolve_last_error());
}
