#ifndef FS_CHECK_H
#define FS_CHECK_H

#include <fermisolve.h>
#include <stdio.h>
#include <stdlib.h>

static inline void check_at(int line, const char *text, int holds) {
  if (holds) return;
  fprintf(stderr, "line %d: %s (%s)\n", line, text, fermisolve_last_error());
  _Exit(1);
}

#define CHECK(condition) check_at(__LINE__, #condition, (condition))

#endif
