/* The show command: a report as a table or as CSV, one row for each system and sweep point. */
#include "app/commands.h"
#include "common.h"
#include "io/report.h"
#include <ctype.h>

static const char usage[] = "usage: fermisolve show REPORT [--csv]\n"
                            "Prints a report as a table, or as CSV with every digit.\n";

enum { ROWS = 4096, MOST_COLUMNS = FS_MOST_FIELDS + 6, NUMBER_WIDTH = 17 };

typedef struct {
  const char *name;
  enum { PER_ITEM, PER_SYSTEM, PER_TEMPERATURE, PER_EXCESS, DIFFERENCE } varies;
  fs_dataset dataset;
  double *values; /* a block of rows if it varies per item, or else all */
  char *unit;
} column;

typedef struct {
  bool csv;
  hid_t file;
  int64_t shape[3];
  fs_dataset status;
  fs_strings names;
  int name_width, count;
  fs_field fields[FS_MOST_FIELDS];
  column columns[MOST_COLUMNS];
  const column *mu;
} viewer;

static int add_column(viewer *v, const char *path, int varies) {
  if (!fs_hdf5_has(v->file, path)) return 0;
  column *c = &v->columns[v->count++];
  *c = (column){.name = varies == DIFFERENCE ? "mu_minus_native"
                        : strchr(path, '/')  ? strchr(path, '/') + 1
                                             : path,
                .varies = varies};
  FS_TRY(fs_dataset_open(&c->dataset, v->file, path, NULL));
  int64_t expected =
      varies == PER_ITEM ? v->status.count : v->shape[varies == DIFFERENCE ? 0 : varies - PER_SYSTEM];
  if (c->dataset.count != expected) return fs_refuse("%s does not match status in shape", path);
  if (!(c->values = fs_allocate(varies == PER_ITEM ? ROWS : expected, sizeof(double))))
    return fs_out_of_memory(path);
  if (strcmp(path, "mu") == 0) v->mu = c;
  if (varies != PER_ITEM)
    FS_TRY(fs_dataset_read(&c->dataset, (fs_range){0, expected}, FS_AS_DOUBLE, c->values));
  return fs_hdf5_text_attribute(v->file, path, "unit", &c->unit);
}

static int open_columns(viewer *v) {
  if (fs_hdf5_has(v->file, "checkpoint"))
    return fs_refuse("it is the checkpoint of an unfinished run; finish that with run.resume=true");
  if (!fs_hdf5_has(v->file, "mu") || !fs_hdf5_has(v->file, "status"))
    return fs_refuse("it is not a fermisolve report: it lacks /mu or /status");
  FS_TRY(fs_dataset_open(&v->status, v->file, "status", NULL));
  if (v->status.rank != 1 && v->status.rank != 3)
    return fs_refuse("its results have shape %s", fs_shape_of(&v->status).text);
  for (int axis = 0; axis < 3; axis++)
    v->shape[axis] = axis < v->status.rank ? (int64_t)v->status.shape[axis] : 1;
  if (fs_hdf5_has(v->file, "names")) FS_TRY(fs_hdf5_read_strings(v->file, "names", &v->names));
  if (v->names.items && v->names.count != v->shape[0])
    return fs_refuse("names does not match status in shape");
  for (int64_t s = 0; v->names.items && s < v->names.count; s++)
    v->name_width = (int)fs_larger(v->name_width, fs_larger(4, (int64_t)strnlen(v->names.items[s], 80)));
  FS_TRY(add_column(v, "sweep/temperature", PER_TEMPERATURE));
  FS_TRY(add_column(v, "sweep/kT", PER_TEMPERATURE));
  FS_TRY(add_column(v, "sweep/excess_cm3", PER_EXCESS));
  FS_TRY(add_column(v, "sweep/excess", PER_EXCESS));
  for (int f = 0, count = fs_list_fields(v->fields); f < count; f++)
    FS_TRY(add_column(v, v->fields[f].name, PER_ITEM));
  if (v->status.rank == 3) return 0;
  FS_TRY(add_column(v, "native_mu", PER_SYSTEM));
  return add_column(v, "native_mu", DIFFERENCE);
}

/* In CSV, an apostrophe keeps a spreadsheet from taking a name for a formula. In a table, control characters
 * are hidden. */
static void print_name(const viewer *v, const char *name) {
  if (v->csv)
    printf(",\"%s", *name && strchr("=+-@\t\r", *name) ? "'" : "");
  else
    fputs("  ", stdout);
  for (const char *c = name; *c; c++) {
    if (v->csv && *c == '"') putchar('"');
    putchar(!v->csv && iscntrl((unsigned char)*c) ? '?' : *c);
  }
  if (v->csv)
    putchar('"');
  else
    printf("%*s", (int)fs_larger(0, v->name_width - (int64_t)strlen(name)), "");
}

static void print_heading(const viewer *v) {
  if (v->csv)
    printf("system%s,status", v->names.items ? ",name" : "");
  else
    printf("%8s%s%-*s  %-15s", "system", v->names.items ? "  " : "", v->name_width,
           v->names.items ? "name" : "", "status");
  for (const column *c = v->columns; c < v->columns + v->count; c++) {
    char label[64];
    bool has_unit =
        c->unit && strcmp(c->unit, "1") != 0 && strcmp(c->unit, "electrons") != 0 && c->varies != DIFFERENCE;
    snprintf(label, sizeof label, "%s%s%.12s%s", c->name, has_unit ? "[" : "", has_unit ? c->unit : "",
             has_unit ? "]" : "");
    if (v->csv)
      printf(",%s", c->name);
    else
      printf(" %*s", NUMBER_WIDTH + 1, label);
  }
  putchar('\n');
}

static void print_row(const viewer *v, int64_t item, int64_t row, int64_t status) {
  int64_t system = item / (v->shape[1] * v->shape[2]),
          places[] = {row, system, item / v->shape[2] % v->shape[1], item % v->shape[2], system};
  const char *name = fermisolve_status_name((int)status);
  printf("%*lld", v->csv ? 0 : 8, (long long)system);
  if (v->names.items) print_name(v, v->names.items[system]);
  printf("%s%-*s", v->csv ? "," : "  ", v->csv ? 0 : 15, name ? name : "unknown");
  for (const column *c = v->columns; c < v->columns + v->count; c++) {
    double value = c->values[places[c->varies]];
    if (c->varies == DIFFERENCE) value = v->mu->values[row] - value;
    if (v->csv)
      printf(",%s", fs_exact_digits(value).text);
    else
      printf(" %*.10g", NUMBER_WIDTH + 1, isnan(value) ? FS_NAN : value);
  }
  putchar('\n');
}

static int print_rows(const viewer *v) {
  int64_t statuses[ROWS];
  print_heading(v);
  for (int64_t first = 0; first < v->status.count && !ferror(stdout); first += ROWS) {
    fs_range rows = {first, fs_smaller(ROWS, v->status.count - first)};
    FS_TRY(fs_dataset_read(&v->status, rows, FS_AS_INT64, statuses));
    for (const column *c = v->columns; c < v->columns + v->count; c++)
      if (c->varies == PER_ITEM) FS_TRY(fs_dataset_read(&c->dataset, rows, FS_AS_DOUBLE, c->values));
    for (int64_t row = 0; row < rows.count; row++) print_row(v, first + row, row, statuses[row]);
  }
  return 0;
}

static int take(void *context, int option, const char *value) {
  (void)option, (void)value;
  ((viewer *)context)->csv = true;
  return 0;
}

int fs_show_command(int argc, char **argv) {
  static const struct option options[] = {{"csv", 0, NULL, 'c'}, {0}};
  viewer v = {0};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &v));
  if (optind != argc - 1) return fs_refuse("show needs one report; see fermisolve show --help");
  const char *path = argv[optind];
  FS_TRY(fs_hdf5_open(path, "report", false, &v.file));
  int error = fs_hdf5_check_version(v.file, "it");
  if (!error) error = open_columns(&v);
  if (!error) error = print_rows(&v);
  for (column *c = v.columns; c < v.columns + v.count; c++) {
    fs_dataset_close(&c->dataset);
    free(c->values);
    free(c->unit);
  }
  fs_dataset_close(&v.status);
  fs_strings_free(&v.names);
  fs_hdf5_close(v.file);
  return error ? fs_fail(error, "%s: %s", path, fermisolve_last_error()) : 0;
}
