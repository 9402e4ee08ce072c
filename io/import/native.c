/* Picks the reader for a file, and checks what it found. */
#include "common.h"
#include "io/import/xml.h"
#include <errno.h>

int fs_list_append(fs_list *list, double value) {
  if (list->count >= FERMISOLVE_MAX_LEVELS)
    return fs_refuse("it holds more than %d levels", FERMISOLVE_MAX_LEVELS);
  if ((list->count & (list->count - 1)) == 0) { /* at each power of two */
    double *values = realloc(list->values, (size_t)(2 * list->count + 1) * sizeof *values);
    if (!values) return fs_out_of_memory("levels");
    list->values = values;
  }
  list->values[list->count++] = value;
  return 0;
}

double fs_cell_volume(const double *v) {
  return fabs(v[0] * (v[4] * v[8] - v[5] * v[7]) - v[1] * (v[3] * v[8] - v[5] * v[6]) +
              v[2] * (v[3] * v[7] - v[4] * v[6]));
}

void fs_set_vasp_smearing(fs_native *run, double ismear) {
  snprintf(run->foreign, sizeof run->foreign, "ISMEAR = %g%s", ismear,
           ismear == -2   ? " (fixed occupations)"
           : ismear <= -4 ? " (tetrahedra)"
                          : "");
  if (ismear == -1) run->smearing = FERMISOLVE_FERMI_DIRAC;
  if (ismear == 0) run->smearing = FERMISOLVE_GAUSSIAN;
  if (ismear >= 1 && ismear <= FERMISOLVE_MAX_ORDER) {
    run->smearing = FERMISOLVE_METHFESSEL_PAXTON;
    run->order = (int)ismear;
  }
}

/* HDF5 needs to seek, so a gzipped file is opened as an image in memory. */
static int open_image(gzFile zipped, hid_t *file) {
  char *image = NULL, buffer[1 << 16];
  size_t size = 0;
  int count, trouble;
  FILE *memory = open_memstream(&image, &size);
  if (!memory) return fs_out_of_memory("the unzipped file");
  while ((count = gzread(zipped, buffer, sizeof buffer)) > 0) fwrite(buffer, 1, (size_t)count, memory);
  gzerror(zipped, &trouble);
  int error = ferror(memory) | fclose(memory) ? fs_out_of_memory("the unzipped file")
              : trouble ? fs_refuse("the file is cut short or damaged: it does not unzip")
                        : 0;
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  if (!error && (H5Pset_fapl_core(access, FS_MIB, false) < 0 || H5Pset_file_image(access, image, size) < 0 ||
                 (*file = H5Fopen("/dev/null/image", H5F_ACC_RDONLY, access)) < 0))
    error = fs_refuse("cannot open it as HDF5: %s", fs_hdf5_reason());
  fs_hdf5_close(access);
  free(image);
  return error;
}

static int read_hdf5(const char *path, gzFile zipped, fs_native *run) {
  hid_t file = -1;
  int error = gzdirect(zipped) ? fs_hdf5_open(path, "file", false, &file) : open_image(zipped, &file);
  if (error && strstr(fermisolve_last_error(), "truncated")) return fs_refuse("the file is cut short");
  if (error) return error;
  if (fs_hdf5_has(file, "/input/incar") || fs_hdf5_has(file, "/results"))
    error = fs_read_vaspout(file, run);
  else if (fs_hdf5_has(file, "/occopt"))
    error = fs_read_abinit(file, run);
  else
    error = fs_refuse("this HDF5 file is of no known kind: it is neither a vaspout.h5 nor a GSR.nc");
  fs_hdf5_close(file);
  return error;
}

static int check(const fs_native *run) {
  if (run->spins < 1 || run->spinors < 1 || run->spins * run->spinors > 2)
    return fs_refuse("it has %lld spins and %lld spinor components", (long long)run->spins,
                     (long long)run->spinors);
  if (!run->levels.count || run->levels.count != run->spins * run->weights.count * run->bands)
    return fs_refuse("its %lld eigenvalues do not match its %lld k-point weights",
                     (long long)run->levels.count, (long long)run->weights.count);
  double total = 0;
  for (int64_t k = 0; k < run->weights.count; k++)
    total += run->weights.values[k] >= 0 ? run->weights.values[k] : FS_NAN;
  if (!(total > 0 && isfinite(total)))
    return fs_refuse("its k-point weights are negative, not finite or all 0");
  if (!(run->electrons >= 0 && isfinite(run->electrons)))
    return fs_refuse("its electron count is %g", run->electrons);
  if (run->width < 0 || isinf(run->width) || (isnan(run->width) && run->smearing != FS_FOREIGN))
    return fs_refuse("its smearing width is %g", run->width);
  if (run->split == FS_FIXED_MOMENT && !(fabs(run->moment) <= run->electrons))
    return fs_refuse("its fixed moment is %g for %g electrons", run->moment, run->electrons);
  if (run->split == FS_QUASI_FERMI && !run->valence_bands)
    return fs_refuse("its bands do not divide into valence and conduction bands");
  return 0;
}

int fs_native_read(const char *path, fs_native *run) {
  *run = (fs_native){.volume = NAN, .width = NAN, .smearing = FS_FOREIGN, .order = 1, .fermi = {NAN, NAN}};
  gzFile file = gzopen(path, "rb");
  char magic[4] = "";
  int count = file ? gzread(file, magic, sizeof magic) : -1, trouble = Z_ERRNO, error;
  if (file) gzerror(file, &trouble);
  if (trouble == Z_ERRNO || (count > 0 && gzrewind(file) < 0))
    error = fs_refuse("cannot read it: %s", strerror(errno));
  else if (count <= 0)
    error = fs_refuse(trouble ? "the file is cut short or damaged: it does not unzip" : "the file is empty");
  else if (memcmp(magic, "CDF", 3) == 0)
    error = fs_refuse("it is a netCDF-3 file; convert it with: nccopy -k nc4 OLD.nc NEW.nc");
  else
    error = memcmp(magic, "\211HDF", 4) == 0 ? read_hdf5(path, file, run) : fs_read_xml(file, run);
  if (file) gzclose(file);
  if (!error) error = check(run);
  return error ? fs_fail(error == FERMISOLVE_ERROR_MEMORY ? error : FERMISOLVE_ERROR_ARGUMENT, "%s: %s", path,
                         fermisolve_last_error())
               : 0;
}

void fs_native_free(fs_native *run) {
  free(run->levels.values);
  free(run->weights.values);
}
