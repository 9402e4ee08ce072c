#include "fuzz.h"
#include "io/import/systems.h"

/* The input's size picks the options. HDF5 and netCDF files are parsed by those libraries, and are left out.
 */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  static fermisolve_context *solver;
  const fs_import_options options = {size % 2 ? FS_FOREIGN : FERMISOLVE_GAUSSIAN,
                                     1,
                                     size % 2 ? NAN : 0.1,
                                     size % 3 ? 0.1 : NAN,
                                     NAN,
                                     NAN,
                                     NAN,
                                     .steps = size % 5 == 0};
  fs_imported_file file = {0};
  if (!solver && fermisolve_open(FERMISOLVE_BACKEND_CPU, 0, 1, &solver)) abort();
  if (size >= 4 && (memcmp(data, "CDF", 3) == 0 || memcmp(data + 1, "HDF", 3) == 0)) return 0;
  fs_import_file(fuzz_file(data, size), &options, solver, &file);
  fs_imported_file_free(&file);
  return 0;
}
