/* Errors are codes that callers pass up, with a message kept for each thread. */
#ifndef FS_ERROR_H
#define FS_ERROR_H

#include "fermisolve.h"

/* FS_STOPPED ends a run early without being a fault. The library never returns it. */
enum { FS_STOPPED = 100, FS_MESSAGE_SIZE = 1024 };

/* Sets the thread's message. An argument may be the present message. */
void fs_set_error(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define fs_fail(code, ...) (fs_set_error(__VA_ARGS__), (int)(code))
#define fs_refuse(...) fs_fail(FERMISOLVE_ERROR_ARGUMENT, __VA_ARGS__)
#define fs_out_of_memory(what) fs_fail(FERMISOLVE_ERROR_MEMORY, "out of memory for %s", what)

#define FS_TRY(call)                                                                                         \
  do {                                                                                                       \
    int fs_try_code = (call);                                                                                \
    if (fs_try_code) return fs_try_code;                                                                     \
  } while (0)

#endif
