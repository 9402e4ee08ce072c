#include "io/import/options.h"
#include "io/import/dos_heading.h"
#include "io/units.h"

static int parse_positive(const char *text, double *value) {
  FS_TRY(fs_parse_number(text, value));
  return *value > 0 && isfinite(*value) ? 0 : fs_refuse("%s is not positive and finite", text);
}

static int parse_count(const char *text, int most, int *value) {
  int64_t parsed;
  FS_TRY(fs_parse_integer(text, 1, most, &parsed));
  *value = (int)parsed;
  return 0;
}

static int parse_width(const char *text, bool kelvin, fs_import_options *options) {
  if (!isnan(options->width)) return fs_refuse("the width is given twice");
  FS_TRY(fs_parse_number(text, &options->width));
  options->kelvin = kelvin;
  if (kelvin) options->width *= FS_BOLTZMANN_EV;
  if (options->width >= 0 && isfinite(options->width)) return 0;
  return fs_refuse("%s is negative or not finite", text);
}

static int parse_columns(const char *text, int64_t columns[3]) {
  const char *rest = text;
  memset(columns, 0, 3 * sizeof *columns);
  for (int i = 0; i < 3 && *rest; i++) {
    char *end;
    columns[i] = strtol(rest, &end, 10);
    if (columns[i] < 1) break;
    rest = end + strspn(end, ", ");
  }
  if (*rest || columns[1] < 1 || columns[0] == columns[1] || columns[2] == columns[0] ||
      columns[2] == columns[1])
    return fs_refuse("\"%.60s\" must be two or three different columns, counted from 1, such as 1,2", text);
  return 0;
}

static int parse_finite(const char *text, double *value) {
  FS_TRY(fs_parse_number(text, value));
  return isfinite(*value) ? 0 : fs_refuse("%s is not finite", text);
}

static int parse_unit(const char *text, const char **unit) {
  *unit = fs_unit_in_title(text).name;
  return *unit ? 0 : fs_refuse("\"%.60s\" is not one of eV, meV, Ry, Ha", text);
}

static int set_switch(fs_importer *importer, const char *name) {
  if (strcmp(name, "skip-bad") == 0)
    importer->skip_bad = true;
  else if (strcmp(name, "two-spins") == 0)
    importer->two_spins = true;
  else if (strcmp(name, "steps") == 0)
    importer->options.steps = true;
  else if (strcmp(name, "any-kpoints") == 0)
    importer->options.any_kpoints = true;
  else
    return fs_refuse("import has no such option without a value");
  return 0;
}

int fs_set_import_option(fs_importer *importer, const char *name, const char *value) {
  fs_import_options *options = &importer->options;
  if (!value) return set_switch(importer, name);
  if (strcmp(name, "smearing") == 0)
    return fs_parse_name(value, fermisolve_smearing_name, &options->smearing);
  if (strcmp(name, "with") == 0) return fs_strings_add(&importer->extra_runs, value);
  if (strcmp(name, "order") == 0) return parse_count(value, FERMISOLVE_MAX_ORDER, &options->order);
  if (strcmp(name, "kT") == 0) return parse_width(value, false, options);
  if (strcmp(name, "temperature") == 0) return parse_width(value, true, options);
  if (strcmp(name, "spinors") == 0) return fs_parse_integer(value, 1, 2, &options->spinors);
  if (strcmp(name, "threads") == 0) return parse_count(value, FS_MAX_THREADS, &importer->threads);
  if (strcmp(name, "fermi") == 0) return parse_finite(value, &options->fermi);
  if (strcmp(name, "electrons") == 0) return parse_positive(value, &options->electrons);
  if (strcmp(name, "volume") == 0) return parse_positive(value, &options->volume);
  if (strcmp(name, "area") == 0) return parse_positive(value, &options->area);
  if (strcmp(name, "columns") == 0) return parse_columns(value, options->columns);
  if (strcmp(name, "unit") == 0) return parse_unit(value, &options->unit);
  return fs_refuse("import has no such option with a value");
}
