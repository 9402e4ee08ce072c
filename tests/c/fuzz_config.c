#include "fuzz.h"
#include "io/config.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  fs_config config = {0};
  FILE *sink = fopen("/dev/null", "w");
  if (fs_config_load(&config, fuzz_file(data, size), 0, NULL) == 0) {
    fs_config_print(&config, sink);
    fs_config_fingerprint(&config, sink);
  }
  fs_config_free(&config);
  fclose(sink);
  return 0;
}
