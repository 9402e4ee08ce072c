/* The reference's search for mu at kT > 0. */
#ifndef FS_REFERENCE_SEARCH_H
#define FS_REFERENCE_SEARCH_H

#include "reference/count.h"

typedef struct {
  int status;
  bool closed;
  fs_real offset;      /* from the spectrum's anchor */
  fs_real uncertainty; /* how far rounding the inputs would move it, in units of kT */
  int condition;
} fs_answer;

/* Sets the spectrum's anchor. */
fs_answer fs_reference_search(fs_spectrum *spectrum);

#endif
