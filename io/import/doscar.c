/* The total density of states in VASP's DOSCAR. The projected ones after it are not read. */
#include "io/import/vasp.h"

static int read_doscar(fs_reading *reading) {
  fs_native *run = &reading->run;
  double first[4], heading[5], values[6];
  int columns = 0;
  FS_TRY(fs_read_vasp_heading(reading, first, heading, 5));
  if (!(heading[2] >= 2 && heading[2] <= FERMISOLVE_MAX_LEVELS))
    return fs_refuse("it has %g energies", heading[2]);
  run->is_dos = true;
  run->fermi[0] = heading[3];
  for (int64_t row = 0; row < (int64_t)heading[2]; row++) {
    char *line;
    FS_TRY(fs_source_needed_line(&reading->source, &line));
    if (!columns) columns = fs_scan_numbers(&(const char *){line}, values, 6) > 3 ? 5 : 3;
    FS_TRY(fs_line_numbers(line, values, columns));
    if (row && values[0] < run->levels.values[row - 1]) return fs_refuse("the energies fall here");
    FS_TRY(fs_list_append(&run->levels, values[0]));
    FS_TRY(fs_list_append(&run->weights, fmax(values[1], 0) + (columns == 5 ? fmax(values[2], 0) : 0)));
  }
  return fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  return fs_vasp_heading_numbers(source) == 5;
}

const fs_format fs_doscar_format = {"a DOSCAR", "VASP", "DOSCAR", recognises, read_doscar};
