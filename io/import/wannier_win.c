/* Wannier90 ignores letter case, starts a comment at ! or #, and takes =, : or blanks after a keyword. It
 * reads a truth as true if it has a t in it. */
#include "io/import/wannier_win.h"
#include "io/units.h"
#include <ctype.h>

/* The next line that says something, in lower case and with blanks for its separators; or NULL. */
static int next_line(fs_source *source, char **line) {
  do {
    FS_TRY(fs_source_line(source, line));
    if (!*line) return 0;
    (*line)[strcspn(*line, "!#")] = 0;
    for (char *at = *line; *at; at++) *at = (char)(strchr("=:,\t", *at) ? ' ' : tolower((unsigned char)*at));
    *line = fs_trim(*line);
  } while (!**line);
  return 0;
}

/* The text after a line's first word, if it is that one; or NULL. */
static const char *after_word(const char *line, const char *word) {
  const char *rest = fs_starts_with(line, word);
  return rest && (!*rest || *rest == ' ') ? rest + strspn(rest, " ") : NULL;
}

static int read_vector(char *line, double *vector) {
  char *rest;
  for (int x = 0; x < 3; x++) {
    const char *word = strtok_r(x ? NULL : line, " ", &rest);
    if (!word) return fs_refuse("unit_cell_cart needs three numbers on each of three lines");
    FS_TRY(fs_parse_number(word, &vector[x]));
  }
  return 0;
}

static int read_lattice(fs_source *source, fs_wannier_input *input) {
  char *line;
  double scale = 1;
  for (ptrdiff_t row = 0; row < 3;) {
    FS_TRY(next_line(source, &line));
    if (!line) return fs_refuse("the file is cut short in unit_cell_cart");
    if (row == 0 && fs_starts_with(line, "bohr"))
      scale = FS_BOHR_ANGSTROM;
    else if (row > 0 || !fs_starts_with(line, "ang"))
      FS_TRY(read_vector(line, input->lattice + 3 * row++));
  }
  for (int i = 0; i < 9; i++) input->lattice[i] *= scale;
  FS_TRY(next_line(source, &line));
  input->has_lattice = line && fs_starts_with(line, "end");
  return input->has_lattice ? 0 : fs_refuse("unit_cell_cart does not end after its three vectors");
}

static void take_keyword(const char *line, fs_wannier_input *input) {
  const char *spinors = after_word(line, "spinors");
  const char *functions = after_word(line, "num_wann");
  const char *spin = after_word(line, "spin");
  const char *shifts = after_word(line, "use_ws_distance");
  if (spinors) input->spinors = strchr(spinors, 't') != NULL;
  if (functions) input->functions = strtol(functions, NULL, 10);
  if (spin) input->spin = strstr(spin, "down") ? -1 : 1;
  if (shifts) input->uses_shifts = strchr(shifts, 't') ? 1 : -1;
  if (after_word(line, "mp_grid")) input->has_mesh = true;
}

int fs_read_wannier_input(fs_source *source, fs_wannier_input *input) {
  for (;;) {
    char *line;
    FS_TRY(next_line(source, &line));
    if (!line) return 0;
    if (fs_starts_with(line, "begin") && strstr(line, "unit_cell_cart"))
      FS_TRY(read_lattice(source, input));
    else
      take_keyword(line, input);
  }
}
