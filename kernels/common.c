#include "common.h"
#include <stdarg.h>
#include <stdio.h>

static _Thread_local char message[FS_MESSAGE_SIZE];

void fs_mend_utf8(char *text) {
  for (unsigned char *at = (unsigned char *)text; *at;) {
    int length = *at < 0x80                 ? 1
                 : *at < 0xc2 || *at > 0xf4 ? 0
                 : *at < 0xe0               ? 2
                 : *at < 0xf0               ? 3
                                            : 4,
        whole = 1;
    while (whole < length && (at[whole] & 0xc0) == 0x80) whole++;
    if (whole != length) memset(at, '?', (size_t)whole);
    at += whole;
  }
}

void fs_set_error(const char *format, ...) {
  char text[FS_MESSAGE_SIZE] = "";
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fs_mend_utf8(text);
  memcpy(message, text, sizeof message);
}

const char *fermisolve_last_error(void) {
  return message;
}

const char *fermisolve_status_name(int status) {
  switch (status) {
  case FERMISOLVE_STATUS_OK: return "ok";
  case FERMISOLVE_STATUS_EMPTY: return "empty";
  case FERMISOLVE_STATUS_FULL: return "full";
  case FERMISOLVE_STATUS_INEXACT: return "inexact";
  case FERMISOLVE_STATUS_CROWDED: return "crowded";
  case FERMISOLVE_STATUS_BAD_ELECTRONS: return "bad_electrons";
  case FERMISOLVE_STATUS_BAD_LEVEL: return "bad_level";
  case FERMISOLVE_STATUS_BAD_WEIGHT: return "bad_weight";
  case FERMISOLVE_STATUS_BAD_TEMPERATURE: return "bad_temperature";
  case FERMISOLVE_STATUS_NOT_CONVERGED: return "not_converged";
  case FERMISOLVE_STATUS_BAD_CONCENTRATION: return "bad_concentration";
  case FERMISOLVE_STATUS_NO_GAP: return "no_gap";
  default: return NULL;
  }
}

const char *fs_backend_name(int backend) {
  static const char *const names[] = {"auto", "gpu", "cpu", "reference"};
  return backend >= 0 && backend < FS_COUNT_OF(names) ? names[backend] : NULL;
}

void fs_nap(long microseconds) {
  nanosleep(&(struct timespec){0, 1000 * microseconds}, NULL);
}

int fs_usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}
