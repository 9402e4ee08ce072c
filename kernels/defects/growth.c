#include "defects/growth.h"

static bool is_held(const fermisolve_growth *growth, int64_t element) {
  return growth->totals && !isnan(growth->totals[element]);
}

static int check_totals(const fermisolve_growth *growth, const fermisolve_defects *defects) {
  int held = 0;
  for (int64_t e = 0; e < defects->elements; e++) {
    if (!is_held(growth, e)) continue;
    if (!(fabs(growth->totals[e]) < 1e100))
      return fs_refuse("the total of element %d is %g", (int)e, growth->totals[e]);
    held++;
  }
  if (held <= FERMISOLVE_MAX_HELD_ELEMENTS) return 0;
  return fs_refuse("up to %d elements may have a fixed total", FERMISOLVE_MAX_HELD_ELEMENTS);
}

static int check_lines(const fermisolve_growth *growth, int64_t elements) {
  if (growth->lines < 0 || !growth->first_points || !growth->starts || !growth->ends)
    return fs_refuse("lines of potentials need a positive count, first_points, starts and ends");
  for (int64_t line = 0; line < growth->lines; line++)
    if (growth->first_points[0] != 0 || growth->first_points[line + 1] <= growth->first_points[line] ||
        growth->first_points[line + 1] > INT32_MAX)
      return fs_refuse("the lines' first_points must rise from 0, to at most %d", INT32_MAX);
  for (int64_t i = 0; i < growth->lines * elements; i++)
    if (!(fabs(growth->starts[i]) < 1e100 && fabs(growth->ends[i]) < 1e100))
      return fs_refuse("line %lld of the potentials runs from %g to %g", (long long)(i / elements),
                       growth->starts[i], growth->ends[i]);
  return 0;
}

int fs_check_growth(const fermisolve_growth *growth, const fermisolve_defects *defects) {
  FS_TRY(check_totals(growth, defects));
  return growth->lines ? check_lines(growth, defects->elements) : 0;
}

void fs_make_room_for_growth(fs_defects *table) {
  for (int e = 0; e < table->elements; e++) table->held += is_held(table->growth, e);
  table->lines = table->growth->lines;
  table->held_at = fs_take_room(table, table->held, sizeof(fs_held_element));
  table->first_points_at = fs_take_room(table, table->lines + 1, sizeof(int64_t));
  table->starts_at = fs_take_room(table, table->lines * table->elements, sizeof(double));
  table->ends_at = fs_take_room(table, table->lines * table->elements, sizeof(double));
}

void fs_lay_growth(const fs_defects *table, double *block) {
  const fermisolve_growth *growth = table->growth;
  fs_held_element *held = (fs_held_element *)(block + table->held_at);
  for (int e = 0; e < table->elements; e++)
    if (is_held(growth, e)) *held++ = (fs_held_element){.element = e, .density = growth->totals[e]};
  if (!table->lines) return;
  memcpy(block + table->first_points_at, growth->first_points, (size_t)(table->lines + 1) * sizeof(int64_t));
  const size_t bytes = (size_t)(table->lines * table->elements) * sizeof *block;
  memcpy(block + table->starts_at, growth->starts, bytes);
  memcpy(block + table->ends_at, growth->ends, bytes);
}
