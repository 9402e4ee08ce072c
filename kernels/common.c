#include "common.h"
#include <dlfcn.h>
#include <stdarg.h>
#include <stdio.h>

/* The bytes of the UTF-8 character that starts with this one, or 0 if none does. */
static int character_length(unsigned char first) {
  if (first < 0x80) return 1;
  if (first < 0xc2 || first > 0xf4) return 0;
  if (first < 0xe0) return 2;
  return first < 0xf0 ? 3 : 4;
}

void fs_mend_utf8(char *text) {
  for (unsigned char *at = (unsigned char *)text; *at;) {
    const int expected = character_length(*at);
    int length = 1;
    while (length < expected && (at[length] & 0xc0) == 0x80) length++;
    if (length != expected) memset(at, '?', (size_t)length);
    at += length;
  }
}

void fs_set_error(const char *format, ...) {
  char text[FS_MESSAGE_SIZE] = "";
  va_list arguments;
  va_start(arguments, format);
  /* NOLINTNEXTLINE(clang-analyzer-valist.Uninitialized): it misses va_start in all but a run's first file */
  vsnprintf(text, sizeof text, format, arguments);
  va_end(arguments);
  fermisolve_set_error(text);
}

int fs_blame(int code, const char *place) {
  if (code) fs_set_error("%s: %s", place, fermisolve_last_error());
  return code;
}

void fs_keep_error(fs_kept_error *kept, int code) {
  const bool replaces_stop = kept->code == FERMISOLVE_STOPPED && code != FERMISOLVE_STOPPED;
  if (!code || (kept->code && !replaces_stop)) return;
  kept->code = code;
  snprintf(kept->message, sizeof kept->message, "%s", fermisolve_last_error());
}

int fs_kept_code(const fs_kept_error *kept) {
  if (kept->code) fermisolve_set_error(kept->message);
  return kept->code;
}

void fs_nap(long microseconds) {
  nanosleep(&(struct timespec){.tv_nsec = 1000 * microseconds}, NULL);
}

/* The C library has one object for this locale, so there is nothing to free. */
locale_t fs_use_c_locale(void) {
  return uselocale(newlocale(LC_ALL_MASK, "C", (locale_t)0));
}

int fs_usable_cores(void) {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : 1;
}

/* The library or program that holds this code. A search of it covers all that it is linked with. */
static void *open_self(int flags) {
  static const char marker = 0;
  Dl_info place;
  void *library = dladdr(&marker, &place) ? dlopen(place.dli_fname, flags | RTLD_NOLOAD) : NULL;
  return library ? library : dlopen(NULL, flags);
}

/* A library may bring OpenMP, which under OMP_PROC_BIND pins the thread that loads it to one core. */
void *fs_open_shared_library(const char *path, int flags) {
  if (!*path) return open_self(flags);
  cpu_set_t cores;
  const int cores_unknown = sched_getaffinity(0, sizeof cores, &cores);
  void *library = dlopen(path, flags);
  if (!library && strchr(path, '/')) library = dlopen(strrchr(path, '/') + 1, flags);
  if (!cores_unknown) sched_setaffinity(0, sizeof cores, &cores);
  return library;
}
