#include "fuzz.h"
#include "io/import/collection.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fs_native run;
  fs_collection collection = {0};
  fs_hdf5_start();
  if (fs_native_read(fuzz_file(data, size), &run) == 0) fs_collection_add(&collection, "input", &run);
  fs_collection_free(&collection);
  fs_native_free(&run);
  return 0;
}
