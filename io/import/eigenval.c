/* VASP's EIGENVAL. It has no smearing, rounds the count to a whole number, and does not say whether its
 * levels are spinors. Since VASP 5.4 it has the occupations, which settle the last two. */
#include "io/import/vasp.h"

static int read_kpoint(fs_reading *reading, int *columns) {
  fs_native *run = &reading->run;
  char *line;
  double values[6];
  FS_TRY(fs_source_needed_line(&reading->source, &line));
  FS_TRY(fs_line_numbers(line, values, 4));
  for (int i = 0; i < 4; i++) FS_TRY(fs_list_append(i < 3 ? &run->kpoints : &run->weights, values[i]));
  for (int64_t band = 1; band <= run->bands; band++) {
    FS_TRY(fs_source_needed_line(&reading->source, &line));
    if (!*columns) *columns = 1 + (int)run->spins * (fs_count_numbers(line) > 1 + run->spins ? 2 : 1);
    FS_TRY(fs_line_numbers(line, values, *columns));
    if (values[0] != (double)band) return fs_refuse("band %lld should stand here", (long long)band);
    for (int i = 1; i < *columns; i++)
      FS_TRY(fs_list_append(i <= run->spins ? &run->levels : &run->occupations, values[i]));
  }
  return 0;
}

/* From [k][band][spin] to [k][spin][band]. */
static int put_bands_last(fs_list *list, int64_t bands) {
  double *row = fs_allocate(2 * bands, sizeof *row);
  if (!row) return fs_out_of_memory("levels");
  for (double *values = list->values; values && values < list->values + list->count; values += 2 * bands) {
    memcpy(row, values, (size_t)(2 * bands) * sizeof *row);
    for (int64_t i = 0; i < 2 * bands; i++) values[i % 2 * bands + i / 2] = row[i];
  }
  free(row);
  return 0;
}

static int settle_count(fs_reading *reading) {
  fs_native *run = &reading->run;
  double stored = fs_stored_count(run, 0) + (run->spins == 2 ? fs_stored_count(run, 1) : 0);
  bool smeared = false, paired = run->bands % 2 == 0;
  for (int64_t i = 0; i < run->occupations.count; i++)
    smeared |= fabs(run->occupations.values[i] - 0.5) < 0.4999;
  for (int64_t i = 0; paired && i < run->bands; i += 2)
    paired = run->levels.values[i + 1] - run->levels.values[i] < 0.01;
  if (run->spins == 1 && reading->options->spinors) {
    run->spinors = reading->options->spinors;
  } else if (run->spins == 1 && stored > 0) {
    run->spinors = fabs(stored - run->electrons) < fabs(2 * stored - run->electrons) ? 2 : 1;
  } else if (run->spins == 1 && (double)run->bands >= run->electrons) {
    if (paired)
      return fs_refuse("its bands come in pairs and it has no occupations, so they may be spinors; say so "
                       "with --spinors 2 or --spinors 1");
    fs_warn(reading->warnings, reading->source.path,
            "this EIGENVAL does not tell whether its bands are spinors, and they are taken to hold two "
            "electrons each; say so with --spinors 1 or --spinors 2");
  }
  stored *= 2.0 / (double)(run->spins * run->spinors);
  if (smeared && fabs(stored - run->electrons) > 1e-3 && fabs(stored - run->electrons) < 0.501)
    run->electrons = round(stored * 1e4) / 1e4;
  return 0;
}

static int read_eigenval(fs_reading *reading) {
  fs_native *run = &reading->run;
  fs_vasp_heading heading;
  const double *sizes = heading.sixth_line; /* electrons, k-points and bands */
  char *line;
  int columns = 0;
  FS_TRY(fs_read_vasp_heading(reading, 3, &heading));
  if ((heading.spins != 1 && heading.spins != 2) ||
      !(sizes[1] >= 1 && sizes[2] >= 1 && sizes[1] * sizes[2] <= FERMISOLVE_MAX_LEVELS))
    return fs_refuse("it has %g spins, %g k-points and %g bands", heading.spins, sizes[1], sizes[2]);
  run->spins = (int64_t)heading.spins;
  run->electrons = sizes[0];
  run->bands = (int64_t)sizes[2];
  run->resolution = 1e-4;
  run->moment_unstated = true;
  for (int64_t k = 0; k < (int64_t)sizes[1]; k++) FS_TRY(read_kpoint(reading, &columns));
  do FS_TRY(fs_source_line(&reading->source, &line));
  while (line && !*fs_trim(line));
  if (line) return fs_refuse("there is more after the %g k-points that the heading names", sizes[1]);
  reading->source.line = 0;
  if (run->spins == 2) FS_TRY(put_bands_last(&run->levels, run->bands));
  if (run->spins == 2) FS_TRY(put_bands_last(&run->occupations, run->bands));
  FS_TRY(fs_put_spins_first(run));
  FS_TRY(settle_count(reading));
  return fs_offer(reading, 0, true);
}

static bool recognises(const fs_source *source) {
  return fs_vasp_heading_numbers(source) == 3;
}

const fs_format fs_eigenval_format = {.name = "an EIGENVAL",
                                      .program = "VASP",
                                      .usual = "EIGENVAL",
                                      .recognises = recognises,
                                      .read = read_eigenval};
