/* The show command: a report as a table or as CSV, one row for each system and sweep point. */
#include "app/show.h"
#include "app/commands.h"
#include <ctype.h>

static const char usage[] =
    "usage: fermisolve show REPORT [--csv | --fe-v]\n"
    "Prints a report as a table.\n\n"
    "  --csv    as CSV, with every digit\n"
    "  --fe-v   as phonopy's fe-v.dat: E0 + F(T) - F(0) for each temperature and volume\n";

enum { ROWS = 1024, NUMBER_WIDTH = 17 };

/* After the first, the results' axes in order. */
typedef enum {
  PER_ITEM,
  PER_SYSTEM,
  PER_TEMPERATURE,
  PER_EXCESS,
  PER_ANNEAL,
  PER_POINT,
  VARIATIONS
} variation;

/* Those that the report has are shown, in this order. Scripts count on it, so new ones go last. A column that
 * is `less` another is mu's difference from that. */
static const struct {
  const char *path;
  variation varies; /* PER_SYSTEM allows PER_ITEM too */
  const char *less;
  bool text;
  const char *titles, *prefix, *suffix; /* a dataset with a last axis gives a column for each title */
} layout[] = {{"sweep/temperature", PER_TEMPERATURE},
              {"sweep/kT", PER_TEMPERATURE},
              {"sweep/excess_cm3", PER_EXCESS},
              {"sweep/excess", PER_EXCESS},
              {"sweep/anneal_temperature", PER_ANNEAL},
              {"sweep/anneal_gap_change", PER_ANNEAL},
              {"sweep/potentials", PER_POINT, .titles = "sweep/elements", "potential_", ""},
              {"defects/anneal_fermi_level"},
              {"defects/fermi_level"},
              {"mu"},
              {"energy"},
              {"entropy"},
              {"free_energy"},
              {"residual"},
              {"dn_dmu"},
              {"heat_capacity"},
              {"vbm"},
              {"cbm"},
              {"n"},
              {"p"},
              {"n_cm3"},
              {"p_cm3"},
              {"native_mu", PER_SYSTEM},
              {"native_mu", PER_SYSTEM, "mu_minus_native"},
              {"sweep/excess_cm2", PER_EXCESS},
              {"formula", PER_SYSTEM, .text = true},
              {"volume", PER_SYSTEM},
              {"electrons", PER_SYSTEM},
              {"gap"},
              {"converged", PER_SYSTEM},
              {"vbm", PER_ITEM, "mu_minus_vbm"},
              {"excess", PER_SYSTEM},
              {"grand_potential"},
              {"total_energy", PER_SYSTEM},
              {"area", PER_SYSTEM},
              {"n_cm2"},
              {"p_cm2"},
              {"smearing", PER_SYSTEM, .text = true},
              {"defects/total_cm3", .titles = "defects/names", "", "_cm3"},
              {"defects/state_cm3", .titles = "defects/state_names", "", "_cm3"},
              {"mesh_error"}};

typedef struct {
  const char *name;
  variation varies;
  bool from_mu;
  fs_dataset dataset;
  double *values; /* a block of rows if it varies per item, or else all */
  fs_strings texts;
  int width; /* of the texts */
  char *unit;
  fs_strings titles; /* of a dataset with a last axis */
  int64_t entries;
} column;

typedef struct {
  bool csv, fe_v;
  hid_t file;
  int64_t shape[VARIATIONS - PER_SYSTEM];
  fs_dataset status;
  column names, columns[FS_COUNT_OF(layout)];
  int count;
  const column *mu;
} viewer;

static int characters_in(const char *text) {
  int count = 0;
  for (; *text; text++) count += (*text & 0xc0) != 0x80;
  return count;
}

static int open_texts(const viewer *v, const char *path, column *c) {
  FS_TRY(fs_hdf5_read_strings(v->file, path, &c->texts));
  if (c->texts.count != v->shape[0]) return fs_refuse("%s does not match status in shape", path);
  c->width = (int)strlen(c->name);
  for (int64_t s = 0; s < c->texts.count; s++)
    c->width = (int)fs_larger(c->width, fs_smaller(80, characters_in(c->texts.items[s])));
  return 0;
}

/* A state's title has its charge, and a number if an earlier row has the same. */
static int open_titles(const viewer *v, int number, column *c) {
  fs_strings names = {0};
  fs_dataset shape = {0};
  double *charges = NULL;
  int error = fs_hdf5_read_strings(v->file, layout[number].titles, &names);
  if (!error && strstr(layout[number].path, "state"))
    error = fs_dataset_load(&shape, v->file, "defects/charges", &charges);
  if (!error && charges && shape.count != names.count)
    error = fs_refuse("defects/charges does not match the states in shape");
  for (int64_t i = 0; i < names.count && !error; i++) {
    char title[320];
    char state[48] = "";
    int earlier = 0;
    for (int64_t j = 0; charges && j < i; j++)
      earlier += charges[j] == charges[i] && strcmp(names.items[j], names.items[i]) == 0;
    if (charges)
      snprintf(state, sizeof state, "%s%g%s%.0d", charges[i] > 0 ? ":+" : ":", charges[i], earlier ? ":" : "",
               earlier ? earlier + 1 : 0);
    snprintf(title, sizeof title, "%s%s%s%s", layout[number].prefix, names.items[i], state,
             layout[number].suffix);
    error = fs_strings_add(&c->titles, title);
  }
  c->entries = names.count;
  fs_strings_free(&names);
  free(charges);
  return error;
}

static int open_numbers(viewer *v, const char *path, column *c) {
  FS_TRY(fs_dataset_open(&c->dataset, v->file, path, NULL));
  if (c->varies == PER_SYSTEM && c->dataset.rank == v->status.rank) c->varies = PER_ITEM;
  int64_t expected =
      c->entries * (c->varies == PER_ITEM ? v->status.count : v->shape[c->varies - PER_SYSTEM]);
  if (c->dataset.count != expected) return fs_refuse("%s does not match status in shape", path);
  c->values = fs_allocate(c->varies == PER_ITEM ? ROWS * c->entries : expected, sizeof(double));
  if (!c->values) return fs_out_of_memory(path);
  if (strcmp(path, "mu") == 0) v->mu = c;
  if (c->varies != PER_ITEM)
    FS_TRY(fs_dataset_read(&c->dataset, (fs_range){.first = 0, .count = expected}, FS_AS_DOUBLE, c->values));
  return fs_hdf5_text_attribute(v->file, path, "unit", &c->unit);
}

/* A sweep's own Fermi levels have nothing to do with the program's, and its excess axis has a second name at
 * the root. */
static bool is_shown(const viewer *v, const char *path, bool difference) {
  if (strcmp(path, "native_mu") == 0 && v->status.rank > 1) return false;
  if (strcmp(path, "excess") == 0 && fs_hdf5_has(v->file, "sweep/excess")) return false;
  return fs_hdf5_has(v->file, path) &&
         !(difference && strcmp(path, "vbm") == 0 && !fs_hdf5_has(v->file, "gap"));
}

static int open_report(viewer *v) {
  FS_TRY(fs_hdf5_check_version(v->file, FS_REPORT_VERSION, &(int){0}));
  if (fs_hdf5_has(v->file, "checkpoint"))
    return fs_refuse("it is the checkpoint of an unfinished run; finish that with run.resume=true");
  if (!fs_hdf5_has(v->file, "mu") || !fs_hdf5_has(v->file, "status"))
    return fs_refuse("it is not a fermisolve report: it lacks /mu or /status");
  FS_TRY(fs_dataset_open(&v->status, v->file, "status", NULL));
  if (v->status.rank != 1 && v->status.rank != 3 && v->status.rank != 5)
    return fs_refuse("its results have shape %s", fs_shape_of(&v->status).text);
  for (int axis = 0; axis < FS_COUNT_OF(v->shape); axis++)
    v->shape[axis] = axis < v->status.rank ? (int64_t)v->status.shape[axis] : 1;
  return 0;
}

static int open_columns(viewer *v) {
  if (fs_hdf5_has(v->file, "names")) FS_TRY(open_texts(v, "names", &v->names));
  for (int i = 0; i < FS_COUNT_OF(layout); i++) {
    const char *path = layout[i].path;
    const char *slash = strchr(path, '/');
    if (!is_shown(v, path, layout[i].less)) continue;
    column *c = &v->columns[v->count++];
    *c = (column){.name = slash ? slash + 1 : path,
                  .varies = layout[i].varies,
                  .from_mu = layout[i].less != NULL,
                  .entries = 1};
    if (c->from_mu) c->name = layout[i].less;
    if (layout[i].titles) FS_TRY(open_titles(v, i, c));
    if (!c->entries) continue;
    FS_TRY(layout[i].text ? open_texts(v, path, c) : open_numbers(v, path, c));
  }
  return 0;
}

/* In CSV, an apostrophe keeps a spreadsheet from taking a name for a formula. In a table, control characters
 * are hidden. */
static void print_text(const viewer *v, const column *c, const char *text) {
  if (v->csv)
    printf(",\"%s", *text && strchr("=+-@\t\r", *text) ? "'" : "");
  else
    fputs("  ", stdout);
  for (const char *at = text; *at; at++) {
    if (v->csv && *at == '"') putchar('"');
    putchar(!v->csv && iscntrl((unsigned char)*at) ? '?' : *at);
  }
  if (v->csv)
    putchar('"');
  else
    printf("%*s", (int)fs_larger(0, c->width - characters_in(text)), "");
}

static int width_of(const column *c, int64_t entry) {
  return (int)fs_larger(NUMBER_WIDTH + 1,
                        c->titles.items ? characters_in(c->titles.items[entry]) + 1 : c->width);
}

static void print_label(const viewer *v, column *c) {
  for (int64_t i = 0; i < c->titles.count; i++) {
    if (!v->csv) printf("%*s", width_of(c, i) - 1 - characters_in(c->titles.items[i]), "");
    print_text(v, c, c->titles.items[i]);
  }
  if (c->titles.items || !c->entries) return;
  char label[64];
  bool has_unit = c->unit && strcmp(c->unit, "1") != 0 && strcmp(c->unit, "electrons") != 0 && !c->from_mu;
  snprintf(label, sizeof label, "%s%s%.12s%s", c->name, has_unit ? "[" : "", has_unit ? c->unit : "",
           has_unit ? "]" : "");
  fs_make_printable(label);
  if (v->csv) {
    printf(",%s", c->name);
  } else if (c->texts.items) {
    print_text(v, c, c->name);
  } else {
    printf(" %*s", NUMBER_WIDTH + 1, label);
    c->width = (int)strlen(label);
  }
}

static void print_heading(viewer *v) {
  printf("%*s", v->csv ? 0 : 8, "system");
  if (v->names.texts.items) print_label(v, &v->names);
  printf("%s%-*s", v->csv ? "," : "  ", v->csv ? 0 : 15, "status");
  for (column *c = v->columns; c < v->columns + v->count; c++) print_label(v, c);
  putchar('\n');
}

static void print_row(const viewer *v, int64_t item, int64_t row, int64_t status) {
  int64_t places[VARIATIONS] = {row};
  for (int axis = VARIATIONS - 1; axis >= PER_SYSTEM; axis--) {
    places[axis] = item % v->shape[axis - PER_SYSTEM];
    item /= v->shape[axis - PER_SYSTEM];
  }
  const int64_t system = places[PER_SYSTEM];
  const char *name = fermisolve_status_name((int)status);
  printf("%*lld", v->csv ? 0 : 8, (long long)system);
  if (v->names.texts.items) print_text(v, &v->names, v->names.texts.items[system]);
  printf("%s%-*s", v->csv ? "," : "  ", v->csv ? 0 : 15, name ? name : "unknown");
  for (const column *c = v->columns; c < v->columns + v->count; c++)
    for (int64_t entry = 0; entry < c->entries; entry++) {
      double value = c->values ? c->values[places[c->varies] * c->entries + entry] : 0;
      if (c->from_mu) value = v->mu->values[row] - value;
      if (c->texts.items)
        print_text(v, c, c->texts.items[system]);
      else if (v->csv)
        printf(",%s", fs_exact_digits(value).text);
      else
        printf(" %*.10g", width_of(c, entry), isnan(value) ? FS_NAN : value);
    }
  putchar('\n');
}

static int print_rows(viewer *v) {
  int64_t statuses[ROWS];
  FS_TRY(open_columns(v));
  print_heading(v);
  for (int64_t first = 0; first < v->status.count && !ferror(stdout); first += ROWS) {
    fs_range rows = {.first = first, .count = fs_smaller(ROWS, v->status.count - first)};
    FS_TRY(fs_dataset_read(&v->status, rows, FS_AS_INT64, statuses));
    for (const column *c = v->columns; c < v->columns + v->count; c++)
      if (c->varies == PER_ITEM)
        FS_TRY(fs_dataset_read(&c->dataset,
                               (fs_range){.first = first * c->entries, .count = rows.count * c->entries},
                               FS_AS_DOUBLE, c->values));
    for (int64_t row = 0; row < rows.count; row++) print_row(v, first + row, row, statuses[row]);
  }
  return 0;
}

static int take(void *context, const char *name, const char *value) {
  viewer *v = context;
  (void)value;
  if (strcmp(name, "csv") == 0) v->csv = true;
  if (strcmp(name, "fe-v") == 0) v->fe_v = true;
  return v->csv && v->fe_v ? fs_refuse("give only one of --csv and --fe-v") : 0;
}

int fs_show_command(int argc, char **argv) {
  static const char *const options[] = {"csv", "fe-v", NULL};
  viewer v = {.names.name = "name", .names.entries = 1};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &v));
  if (optind != argc - 1) return fs_refuse("show needs one report; see fermisolve show --help");
  const char *path = argv[optind];
  FS_TRY(fs_hdf5_open(path, "report", false, &v.file));
  int error = open_report(&v);
  if (!error && v.fe_v && v.status.rank == 5) error = fs_refuse("a report with defects has no free energy");
  if (!error) error = v.fe_v ? fs_print_fe_v(v.file, v.shape) : print_rows(&v);
  for (column *c = v.columns; c < v.columns + v.count; c++) {
    fs_dataset_close(&c->dataset);
    fs_strings_free(&c->texts);
    fs_strings_free(&c->titles);
    free(c->values);
    free(c->unit);
  }
  fs_dataset_close(&v.status);
  fs_strings_free(&v.names.texts);
  fs_hdf5_close(v.file);
  return error ? fs_fail(error, "%s: %s", path, fermisolve_last_error()) : 0;
}
