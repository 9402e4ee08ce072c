/* Wannier90's Hamiltonians, in eV.
 *
 * NAME_hr.dat has a comment, the numbers of functions and of vectors, each vector's degeneracy, and then a
 * line for each element: R, its row and column from 1, and its two parts. NAME_tb.dat has the lattice after
 * its comment and each R on a line of its own, and goes on with the positions. NAME_wsvec.dat spreads each
 * element equally over R plus some shifts. */
#include "io/import/native.h"
#include "io/import/wannier_win.h"
#include <limits.h>
#include <search.h>
#include <unistd.h>

enum { MOST_ELEMENTS = 1 << 27, LONGEST_VECTOR = 1 << 14 };

typedef struct {
  double coordinates[3];
  int64_t place;
} known_vector;

/* H(R) for the vectors that have been met. It starts with its first member. */
typedef struct {
  int64_t functions;
  fs_list vectors, matrices;
  void *tree; /* of known_vector, for tsearch */
} hamiltonian;

static void free_hamiltonian(hamiltonian *own) {
  free(own->vectors.values);
  free(own->matrices.values);
  tdestroy(own->tree, free);
}

static int by_coordinates(const void *first, const void *second) {
  const double *a = ((const known_vector *)first)->coordinates;
  const double *b = ((const known_vector *)second)->coordinates;
  for (int axis = 0; axis < 3; axis++)
    if (a[axis] != b[axis]) return a[axis] < b[axis] ? -1 : 1;
  return 0;
}

/* -1 for a vector that has not been met. */
static int64_t place_of(const hamiltonian *own, const double *vector) {
  const known_vector wanted = {.coordinates = {vector[0], vector[1], vector[2]}};
  known_vector *const *found = tfind(&wanted, &own->tree, by_coordinates);
  return found ? (*found)->place : -1;
}

static int check_size(double functions, double vectors) {
  if (functions > FERMISOLVE_MAX_HAMILTONIAN_BANDS)
    return fs_refuse("it has %.0f functions; the limit is %d", functions, FERMISOLVE_MAX_HAMILTONIAN_BANDS);
  if (functions * functions * vectors <= MOST_ELEMENTS) return 0;
  return fs_refuse("it has %.3g matrix elements; the limit is %d", functions * functions * vectors,
                   MOST_ELEMENTS);
}

static int add_vector(hamiltonian *own, const double *vector) {
  const int64_t place = own->vectors.count / 3;
  FS_TRY(check_size((double)own->functions, (double)place + 1));
  for (int axis = 0; axis < 3; axis++) {
    if (vector[axis] != floor(vector[axis]) || fabs(vector[axis]) > LONGEST_VECTOR)
      return fs_refuse("a lattice vector must be three whole numbers of up to %d", LONGEST_VECTOR);
    FS_TRY(fs_list_append(&own->vectors, vector[axis]));
  }
  for (int64_t i = 0; i < 2 * own->functions * own->functions; i++) FS_TRY(fs_list_append(&own->matrices, 0));
  known_vector *known = malloc(sizeof *known);
  if (!known) return fs_out_of_memory("the Hamiltonian");
  *known = (known_vector){.coordinates = {vector[0], vector[1], vector[2]}, .place = place};
  if (tsearch(known, &own->tree, by_coordinates)) return 0;
  free(known);
  return fs_out_of_memory("the Hamiltonian");
}

/* `indices` are the row and the column, from 1. */
static int find_element(const hamiltonian *own, int64_t place, const double *indices, double **element) {
  for (int i = 0; i < 2; i++)
    if (!(indices[i] >= 1 && indices[i] <= (double)own->functions) || indices[i] != floor(indices[i]))
      return fs_refuse("%g is not the number of one of its %lld functions", indices[i],
                       (long long)own->functions);
  const int64_t row = place * own->functions + (int64_t)indices[0] - 1;
  *element = own->matrices.values + 2 * (row * own->functions + (int64_t)indices[1] - 1);
  return 0;
}

static int add_element(hamiltonian *own, const double *vector, const double *indices, const double *parts,
                       double divisor) {
  double *element;
  if (!isfinite(parts[0] + parts[1] + vector[0] + vector[1] + vector[2]))
    return fs_refuse("a number is not finite");
  if (place_of(own, vector) < 0) FS_TRY(add_vector(own, vector));
  FS_TRY(find_element(own, place_of(own, vector), indices, &element));
  element[0] += parts[0] / divisor;
  element[1] += parts[1] / divisor;
  return 0;
}

static int read_numbers(fs_source *source, double *values, int count) {
  char *line;
  FS_TRY(fs_source_needed_line(source, &line));
  return fs_line_numbers(line, values, count);
}

/* Sets *line to the next one that is not blank, or to NULL. */
static int skip_blank_lines(fs_source *source, char **line) {
  do FS_TRY(fs_source_line(source, line));
  while (*line && !*fs_trim(*line));
  return 0;
}

static int read_degeneracies(fs_source *source, double count, fs_list *degeneracies) {
  while ((double)degeneracies->count < count) {
    char *line;
    FS_TRY(fs_source_needed_line(source, &line));
    const char *rest = line;
    double value;
    while (fs_scan_numbers(&rest, &value, 1) == 1) {
      if (!(value >= 1) || (double)degeneracies->count == count)
        return fs_refuse("there must be %.0f degeneracies of 1 or more", count);
      FS_TRY(fs_list_append(degeneracies, value));
    }
  }
  return 0;
}

/* A file whose lines are all of one length has been cut short if its last is not. */
typedef struct {
  size_t usual, last;
  bool differed; /* before the last */
} line_lengths;

static void note_length(line_lengths *lengths, const char *line) {
  lengths->differed |= lengths->last != lengths->usual;
  lengths->last = strlen(line);
  if (!lengths->usual) lengths->usual = lengths->last;
}

static int read_matrix(fs_source *source, bool is_tb, double degeneracy, line_lengths *lengths,
                       hamiltonian *own) {
  double numbers[7];
  double vector[3];
  if (is_tb) FS_TRY(read_numbers(source, numbers, 3));
  for (int64_t element = 0; element < own->functions * own->functions; element++) {
    char *line;
    FS_TRY(fs_source_needed_line(source, &line));
    if (fs_line_numbers(line, is_tb ? numbers + 3 : numbers, is_tb ? 4 : 7))
      return fs_refuse("the file is cut short or damaged: %s", fermisolve_last_error());
    note_length(lengths, line);
    if (!element) memcpy(vector, numbers, sizeof vector);
    if (vector[0] != numbers[0] || vector[1] != numbers[1] || vector[2] != numbers[2])
      return fs_refuse("a vector ends after %lld of its %lld elements", (long long)element,
                       (long long)(own->functions * own->functions));
    FS_TRY(add_element(own, vector, numbers + 3, numbers + 5, degeneracy));
  }
  return 0;
}

/* The positions are not needed, but a part of them shows that the file is damaged. */
static int check_rest(fs_source *source, bool is_tb, int64_t lines_of_positions) {
  char *line;
  int64_t count = 0;
  for (;; count++) {
    FS_TRY(skip_blank_lines(source, &line));
    if (!line) break;
    if (!is_tb) return fs_refuse("there is more after the vectors that its heading counts");
  }
  return count && count < lines_of_positions ? fs_refuse("the file is cut short in its positions") : 0;
}

static int read_matrices(fs_source *source, bool is_tb, hamiltonian *own) {
  double functions;
  double vectors;
  FS_TRY(read_numbers(source, &functions, 1));
  FS_TRY(read_numbers(source, &vectors, 1));
  if (!(functions >= 1 && vectors >= 1))
    return fs_refuse("it has %g functions and %g vectors", functions, vectors);
  FS_TRY(check_size(functions, vectors));
  own->functions = (int64_t)functions;

  fs_list degeneracies = {0};
  line_lengths lengths = {0};
  int error = read_degeneracies(source, vectors, &degeneracies);
  for (int64_t v = 0; v < degeneracies.count && !error; v++)
    error = read_matrix(source, is_tb, degeneracies.values[v], &lengths, own);
  free(degeneracies.values);
  FS_TRY(error);
  if (!lengths.differed && lengths.last + 1 < lengths.usual && functions * functions * vectors > 16)
    return fs_refuse("the file is cut short in its last number");
  return check_rest(source, is_tb, degeneracies.count * (1 + own->functions * own->functions));
}

static int spread_element(fs_source *source, const char *line, const hamiltonian *given,
                          hamiltonian *spread) {
  double heading[5];
  double count;
  double *element;
  FS_TRY(fs_line_numbers(line, heading, 5));
  const int64_t place = place_of(given, heading);
  if (place < 0)
    return fs_refuse("the Hamiltonian has no such vector, so the two files are of different runs");
  FS_TRY(find_element(given, place, heading + 3, &element));
  FS_TRY(read_numbers(source, &count, 1));
  if (!(count >= 1 && count <= 1000)) return fs_refuse("an element has %g shifts", count);
  for (int shift = 0; shift < count; shift++) {
    double vector[3];
    FS_TRY(read_numbers(source, vector, 3));
    for (int axis = 0; axis < 3; axis++) vector[axis] += heading[axis];
    FS_TRY(add_element(spread, vector, heading + 3, element, count));
  }
  return 0;
}

static int spread_elements(fs_source *source, const hamiltonian *given, hamiltonian *spread) {
  for (int64_t count = 0;; count++) {
    char *line;
    FS_TRY(skip_blank_lines(source, &line));
    if (!line && count == given->matrices.count / 2) return 0;
    if (!line)
      return fs_refuse("it lists %lld of the Hamiltonian's %lld elements; it is cut short, or of another run",
                       (long long)count, (long long)given->matrices.count / 2);
    FS_TRY(spread_element(source, line, given, spread));
  }
}

/* With write_ndegen_applied, later versions have spread the elements already, and say so in the comment. */
static int read_shifts(fs_source *source, void *state) {
  hamiltonian *given = state;
  char *comment;
  FS_TRY(fs_source_line(source, &comment));
  if (comment && strstr(comment, "ndegen_applied=.true.")) return 0;
  hamiltonian spread = {.functions = given->functions};
  const int error = spread_elements(source, given, &spread);
  free_hamiltonian(given);
  *given = spread;
  return error;
}

static int read_input(fs_source *source, void *input) {
  return fs_read_wannier_input(source, input);
}

/* Reads NAME plus that ending, packed or not, if there is such a file. */
static int read_companion(const char *own_path, const char *ending, int (*read)(fs_source *, void *),
                          void *state, bool *found) {
  static const char *const packings[] = {"", ".gz", ".xz", ".bz2"};
  const char *name = strrchr(own_path, '/') ? strrchr(own_path, '/') : own_path;
  const char *end = strstr(name, "_hr.dat") ? strstr(name, "_hr.dat") : strstr(name, "_tb.dat");
  char path[PATH_MAX + 32];
  *found = false;
  for (int i = 0; end && i < FS_COUNT_OF(packings) && !*found; i++) {
    snprintf(path, sizeof path, "%.*s%s%s", (int)(end - own_path), own_path, ending, packings[i]);
    *found = access(path, F_OK) == 0;
  }
  if (!*found) return 0;
  fs_source source;
  int error = fs_source_open(&source, path);
  if (!error) error = read(&source, state);
  if (error) fs_set_error("%s: line %ld: %s", path, source.line, fermisolve_last_error());
  fs_source_close(&source);
  return error;
}

static int read_companions(fs_reading *reading, bool is_tb, hamiltonian *own) {
  const char *path = reading->source.path;
  fs_native *run = &reading->run;
  fs_wannier_input input = {0};
  bool has_input;
  bool has_shifts;
  FS_TRY(read_companion(path, ".win", read_input, &input, &has_input));
  if (input.functions && input.functions != own->functions)
    return fs_refuse("it has %lld functions, and its .win file has num_wann = %lld",
                     (long long)own->functions, (long long)input.functions);
  if (!is_tb && !input.has_lattice)
    return fs_refuse(
        "the lattice is missing: NAME_hr.dat needs a NAME.win beside it, with a block unit_cell_cart");
  if (!is_tb) fs_set_cell(run, input.lattice, 1);
  run->spin = input.spin;
  run->spinors = input.spinors ? 2 : 1;
  if (reading->options->spinors)
    run->spinors = reading->options->spinors;
  else if (!has_input)
    fs_warn(reading->warnings, path,
            "no .win file tells whether the functions are spinors, and they are taken to hold two electrons "
            "each; "
            "say so with --spinors 1 or --spinors 2");

  FS_TRY(read_companion(path, "_wsvec.dat", read_shifts, own, &has_shifts));
  if (!has_shifts && (input.uses_shifts > 0 || (input.has_mesh && !input.uses_shifts)))
    fs_warn(
        reading->warnings, path,
        "there is no _wsvec.dat beside it, without which the levels can be tenths of an eV off; copy that "
        "there, or put use_ws_distance = false in the .win file if the run had none");
  return 0;
}

static int read_all(fs_reading *reading, bool is_tb, hamiltonian *own) {
  fs_native *run = &reading->run;
  char *comment;
  FS_TRY(fs_source_line(&reading->source, &comment));
  if (is_tb) {
    double lattice[9];
    for (ptrdiff_t row = 0; row < 3; row++) FS_TRY(read_numbers(&reading->source, lattice + 3 * row, 3));
    fs_set_cell(run, lattice, 1);
  }
  FS_TRY(read_matrices(&reading->source, is_tb, own));
  reading->source.line = 0;
  FS_TRY(read_companions(reading, is_tb, own));
  run->bands = own->functions;
  run->vectors = own->vectors;
  run->hamiltonian = own->matrices;
  own->vectors = (fs_list){0};
  own->matrices = (fs_list){0};
  return fs_offer(reading, 0, true);
}

/* Whether the lines after the comment start with these counts of numbers. A count of 1 is a whole number. */
static bool has_heading(const fs_source *source, const int *counts, int lines) {
  const char *line = source->data;
  for (int i = 0; i < lines; i++) {
    line += strcspn(line, "\r\n");
    if (!*line) return false;
    line += line[0] == '\r' && line[1] == '\n' ? 2 : 1;
    char own[128];
    snprintf(own, sizeof own, "%.*s", (int)strcspn(line, "\r\n"), line);
    if (fs_count_numbers(own) != counts[i] || (counts[i] == 1 && own[strspn(own, " \t0123456789")]))
      return false;
  }
  return true;
}

static bool recognises_hr(const fs_source *source) {
  return has_heading(source, (const int[]){1, 1}, 2);
}

static bool recognises_tb(const fs_source *source) {
  return has_heading(source, (const int[]){3, 3, 3, 1, 1}, 5);
}

static int read_wannier(fs_reading *reading) {
  hamiltonian own = {.functions = 0};
  const int error = read_all(reading, recognises_tb(&reading->source), &own);
  free_hamiltonian(&own);
  return error;
}

const fs_format fs_wannier_hr_format = {.name = "a Wannier90 _hr.dat",
                                        .program = "Wannier90",
                                        .usual = "_hr.dat",
                                        .recognises = recognises_hr,
                                        .read = read_wannier};

const fs_format fs_wannier_tb_format = {.name = "a Wannier90 _tb.dat",
                                        .program = "Wannier90",
                                        .usual = "_tb.dat",
                                        .recognises = recognises_tb,
                                        .read = read_wannier};
