/* Reading a chemical formula for a caller of the library. */
#include "io/growth/formula.h"
#include "io/library/entry.h"

int fermisolve_count_atoms(const char *formula, const char *element, double *atoms) {
  if (!formula || !element || !atoms)
    return fs_refuse("the formula, the element or the place for the count is NULL");
  fs_formula parsed = {0};
  const locale_t callers = fs_enter_io();
  const int error = fs_parse_formula(formula, &parsed);
  *atoms = 0;
  for (int i = 0; i < parsed.count && !error; i++)
    if (strcmp(parsed.symbols[i], element) == 0) *atoms = parsed.atoms[i];
  return fs_leave_io(callers, error);
}
