#ifndef FS_CHECK_H
#define FS_CHECK_H

#include <fermisolve.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                                     \
  ((condition)                                                                                               \
       ? (void)0                                                                                             \
       : (fprintf(stderr, "line %d: %s (%s)\n", __LINE__, #condition, fermisolve_last_error()), _Exit(1)))

#endif
