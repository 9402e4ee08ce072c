/* Chemical formulas, such as SrTiO3, Ca3(PO4)2 or La0.5Sr0.5MnO3. */
#ifndef FS_FORMULA_H
#define FS_FORMULA_H

#include "common.h"

/* Its elements are in the order of their first mention. */
typedef struct {
  int count;
  char symbols[FERMISOLVE_MAX_ELEMENTS][3];
  double atoms[FERMISOLVE_MAX_ELEMENTS];
} fs_formula;

/* Takes blanks between the elements, square brackets and subscript digits too. */
int fs_parse_formula(const char *text, fs_formula *formula);

/* Divides whole numbers of atoms by their greatest common divisor, and returns that. */
int64_t fs_reduce_formula(fs_formula *formula);

#endif
