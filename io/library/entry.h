/* What the entry points of libfermisolve_io share. */
#ifndef FS_IO_ENTRY_H
#define FS_IO_ENTRY_H

#include "io/fermisolve_io.h"
#include "io/input.h"

struct fermisolve_input {
  fs_config config;
  fs_input input;
  fermisolve_source source;
  fs_strings warnings;

  /* The data of the last array that was asked for. */
  void *numbers;
  fs_strings texts;
};

/* The first step of a call that uses HDF5. It returns the caller's locale for the last step, which returns
 * `code`. */
static inline locale_t fs_enter_io(void) {
  fs_hdf5_lock();
  return fs_use_c_locale();
}

static inline int fs_leave_io(locale_t callers, int code) {
  uselocale(callers);
  fs_hdf5_unlock();
  return code;
}

#endif
