/* The total density of states in VASP's DOSCAR, and in LOBSTER's file of the same layout. The projected ones
 * after it are not read.
 *
 * Each row has an energy, the density of each spin, and the integral of each up to that energy. */
#include "io/import/vasp.h"

/* The sixth line's numbers. */
enum { HIGHEST_ENERGY, LOWEST_ENERGY, ROW_COUNT, FERMI_LEVEL, HEADING_NUMBERS = 5 };

/* Rounding to four digits and sampling the tetrahedra's density at points explain up to about 1%. */
#define COLUMNS_DISAGREE 0.02

static int read_rows(fs_reading *reading, int64_t count, fs_list *integral) {
  fs_native *run = &reading->run;
  int spins = 0;
  for (int64_t row = 0; row < count; row++) {
    char *line;
    double values[6];
    FS_TRY(fs_source_needed_line(&reading->source, &line));
    if (!spins) spins = fs_count_numbers(line) > 3 ? 2 : 1;
    FS_TRY(fs_line_numbers(line, values, 1 + 2 * spins));
    if (row && values[0] < run->levels.values[row - 1]) return fs_refuse("the energies fall here");
    double density = 0;
    double states_below = 0;
    for (int spin = 0; spin < spins; spin++) {
      density += fmax(values[1 + spin], 0);
      states_below += values[1 + spins + spin];
    }
    FS_TRY(fs_list_append(&run->levels, values[0]));
    FS_TRY(fs_list_append(&run->weights, density));
    FS_TRY(fs_list_append(integral, states_below));
  }
  return 0;
}

/* LOBSTER subtracts the Fermi level from each row's energy, and leaves the heading as it was. */
static bool is_shifted(const fs_native *run, const double *heading) {
  const double first = run->levels.values[0];
  return fabs(first - (heading[LOWEST_ENERGY] - heading[FERMI_LEVEL])) <
         0.1 * fabs(first - heading[LOWEST_ENERGY]);
}

static double bin_width(const fs_native *run) {
  return (run->levels.values[run->levels.count - 1] - run->levels.values[0]) /
         (double)(run->levels.count - 1);
}

/* Whether the densities up to a row miss the integral's rise. One bin either way depends on the rule of
 * integration. */
static bool disagree_at(const fs_native *run, const fs_list *integral, int64_t row) {
  double sum = 0;
  for (int64_t i = 1; i <= row; i++) sum += run->weights.values[i] * bin_width(run);
  const double rise = integral->values[row] - integral->values[0];
  const double one_bin = (run->weights.values[0] + run->weights.values[row]) * bin_width(run);
  return fabs(sum - rise) > COLUMNS_DISAGREE * rise + one_bin;
}

/* Each rise of the integral becomes a density midway between its two rows. The first bin also takes the
 * states below it. An overshoot, as Methfessel-Paxton smearing makes, counts once. */
static void take_densities_from(const fs_list *integral, fs_native *run) {
  const double width = bin_width(run);
  double counted = 0;
  for (int64_t i = 0; i < integral->count; i++) {
    run->levels.values[i] -= width / 2;
    run->weights.values[i] = fmax(integral->values[i] - counted, 0) / width;
    counted = fmax(counted, integral->values[i]);
  }
}

/* VASP divides the DOS of a relaxation by KBLOCK, which is NSW by default. It shows where the count falls
 * under one electron an ion, or where all bands together do not hold a whole number. */
static bool seems_divided(const fs_list *integral, int64_t fermi_row, double ions) {
  const double all = integral->values[integral->count - 1];
  const bool holds_every_band = all == integral->values[integral->count - 2];
  const double rounding = 1e-3 * all; /* of two numbers with four digits */
  return integral->values[fermi_row] < 0.9 * ions || (holds_every_band && fabs(all - round(all)) > rounding);
}

static void compare_columns(fs_reading *reading, const fs_vasp_heading *heading, const fs_list *integral) {
  fs_native *run = &reading->run;
  const int64_t last = integral->count - 1;
  if (!(integral->values[last] > integral->values[0])) return;
  int64_t fermi_row = 0;
  while (fermi_row < last && run->levels.values[fermi_row] < run->fermi[0]) fermi_row++;
  run->bins_hold_averages = true;
  if (!heading->by_lobster && isnan(reading->options->electrons) &&
      seems_divided(integral, fermi_row, heading->ions))
    fs_warn(reading->warnings, reading->source.path,
            "it holds %.4g electrons up to its Fermi level, so VASP has probably divided it by a "
            "relaxation's steps; give the run's NELECT with --electrons",
            integral->values[fermi_row]);
  if (!disagree_at(run, integral, fermi_row) && !disagree_at(run, integral, last)) return;
  take_densities_from(integral, run);
  fs_warn(reading->notes, reading->source.path,
          "its densities do not add up to its integrated column, as when SIGMA is narrower than a bin, so "
          "that column gives the weights");
}

static int read_doscar(fs_reading *reading) {
  fs_native *run = &reading->run;
  fs_vasp_heading heading;
  FS_TRY(fs_read_vasp_heading(reading, HEADING_NUMBERS, &heading));
  const double rows = heading.sixth_line[ROW_COUNT];
  if (!(rows >= 2 && rows <= FERMISOLVE_MAX_LEVELS)) return fs_refuse("it has %g energies", rows);

  fs_list integral = {0};
  const int error = read_rows(reading, (int64_t)rows, &integral);
  if (!error) {
    run->is_dos = true;
    run->fermi[0] = is_shifted(run, heading.sixth_line) ? 0 : heading.sixth_line[FERMI_LEVEL];
    compare_columns(reading, &heading, &integral);
  }
  free(integral.values);
  return error ? error : fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  return fs_vasp_heading_numbers(source) == HEADING_NUMBERS;
}

const fs_format fs_doscar_format = {
    .name = "a DOSCAR", .program = "VASP", .usual = "DOSCAR", .recognises = recognises, .read = read_doscar};
