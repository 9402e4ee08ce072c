/* The show command: a report as a table or as CSV, one row for each system and sweep point. */
#include "app/show.h"
#include "app/commands.h"
#include <ctype.h>

static const char usage[] =
    "usage: fermisolve show REPORT [--csv] [--components] [--highest NAME | --lowest NAME]\n"
    "       fermisolve show REPORT [--fe-v | --trace | --condtens]\n"
    "Prints a report as a table.\n\n"
    "  --csv          as CSV, with every digit\n"
    "  --components   with the nine components of each tensor, after its mean\n"
    "  --highest NAME only each system's row in which that column is highest, such as n_cm3, a defect or\n"
    "                 power_factor_tau\n"
    "  --lowest NAME  the same for the lowest\n"
    "  --fe-v           as phonopy's fe-v.dat: E0 + F(T) - F(0) for each temperature and volume\n"
    "  --trace        as BoltzTraP2's .trace\n"
    "  --condtens     as BoltzTraP2's .condtens\n";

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
  bool text, tensor;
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
              {"mesh_error"},
              {"seebeck", .tensor = true},
              {"sigma_tau", .tensor = true},
              {"kappa_tau", .tensor = true},
              {"power_factor_tau", .tensor = true},
              {"lorenz"},
              {"conductivity_mass"},
              {"sigma", .tensor = true},
              {"zT"},
              {"sheet_sigma_tau", .tensor = true},
              {"sheet_kappa_tau", .tensor = true},
              {"seebeck_error"},
              {"sigma_error"}};

typedef struct {
  const char *name;
  variation varies;
  bool from_mu;
  bool tensor; /* it shows its mean, and then any components that have titles */
  fs_dataset dataset;
  double *values; /* a block of rows if it varies per item, or else all */
  fs_strings texts;
  int width; /* of the texts */
  char *unit;
  fs_strings titles; /* of a dataset with a last axis */
  int64_t entries;
} column;

typedef struct {
  bool csv, components;
  const char *extreme; /* the column whose highest or lowest rows are wanted, or NULL */
  double sign;         /* 1 for the highest */
  const char *layout;  /* the option that names another program's, or NULL */
  hid_t file;
  int64_t shape[VARIATIONS - PER_SYSTEM];
  fs_dataset status;
  column names, columns[FS_COUNT_OF(layout)];
  int count;
  const column *mu;
  column directions; /* that a tensor's mean is over */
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

static int open_tensor(viewer *v, column *c) {
  c->entries = 9;
  for (int entry = 0; v->components && entry < 9; entry++) {
    char title[64];
    snprintf(title, sizeof title, "%s_%c%c", c->name, "xyz"[entry / 3], "xyz"[entry % 3]);
    FS_TRY(fs_strings_add(&c->titles, title));
  }
  return v->directions.values ? 0 : open_numbers(v, "transport/directions", &v->directions);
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
                  .tensor = layout[i].tensor,
                  .entries = 1};
    if (c->tensor) FS_TRY(open_tensor(v, c));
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

/* An entry of -1 stands for a column without titles, or for a tensor's mean. */
static int width_of(const column *c, int64_t entry) {
  return (int)fs_larger(NUMBER_WIDTH + 1, entry >= 0 ? characters_in(c->titles.items[entry]) + 1 : c->width);
}

static bool has_plain_label(const column *c) {
  return c->entries && (c->tensor || !c->titles.items);
}

static void print_plain_label(const viewer *v, column *c) {
  char label[64];
  bool has_unit = c->unit && strcmp(c->unit, "1") != 0 && strcmp(c->unit, "electrons") != 0 && !c->from_mu;
  snprintf(label, sizeof label, "%s%s%.12s%s", c->name, has_unit ? "[" : "", has_unit ? c->unit : "",
           has_unit ? "]" : "");
  fs_make_printable(label);
  for (char *blank = strchr(label, ' '); blank; blank = strchr(blank, ' ')) *blank = '*';
  if (v->csv) {
    printf(",%s", c->name);
  } else if (c->texts.items) {
    print_text(v, c, c->name);
  } else {
    printf(" %*s", NUMBER_WIDTH + 1, label);
    c->width = (int)strlen(label);
  }
}

static void print_label(const viewer *v, column *c) {
  if (has_plain_label(c)) print_plain_label(v, c);
  for (int64_t i = 0; i < c->titles.count; i++) {
    if (!v->csv) printf("%*s", width_of(c, i) - 1 - characters_in(c->titles.items[i]), "");
    print_text(v, &(column){.width = 0}, c->titles.items[i]);
  }
}

static void print_number(const viewer *v, int width, double value) {
  if (v->csv)
    printf(",%s", fs_exact_digits(value).text);
  else
    printf(" %*.10g", width, isnan(value) ? FS_NAN : value);
}

/* One of a column's entries in that row of the block, or with -1 its plain value. */
static double value_of(const viewer *v, const column *c, const int64_t *places, int64_t entry) {
  const int64_t row = places[PER_ITEM];
  const double *values = c->values + places[c->varies] * c->entries;
  if (entry >= 0) return values[entry];
  if (c->tensor) return (values[0] + values[4] + values[8]) / fmax(1, v->directions.values[row]);
  return c->from_mu ? v->mu->values[row] - values[0] : values[0];
}

static void print_numbers(const viewer *v, const column *c, const int64_t *places) {
  for (int64_t entry = has_plain_label(c) ? -1 : 0; entry < c->titles.count; entry++)
    print_number(v, width_of(c, entry), value_of(v, c, places, entry));
}

static void print_heading(viewer *v) {
  printf("%*s", v->csv ? 0 : 8, "system");
  if (v->names.texts.items) print_label(v, &v->names);
  printf("%s%-*s", v->csv ? "," : "  ", v->csv ? 0 : 15, "status");
  for (column *c = v->columns; c < v->columns + v->count; c++) print_label(v, c);
  putchar('\n');
}

/* An item's place along each axis, given its row of the block. */
static void find_places(const viewer *v, int64_t item, int64_t row, int64_t places[VARIATIONS]) {
  places[PER_ITEM] = row;
  for (int axis = VARIATIONS - 1; axis >= PER_SYSTEM; axis--) {
    places[axis] = item % v->shape[axis - PER_SYSTEM];
    item /= v->shape[axis - PER_SYSTEM];
  }
}

static void print_row(const viewer *v, int64_t item, int64_t row, int64_t status) {
  int64_t places[VARIATIONS];
  find_places(v, item, row, places);
  const int64_t system = places[PER_SYSTEM];
  const char *name = fermisolve_status_name((int)status);
  printf("%*lld", v->csv ? 0 : 8, (long long)system);
  if (v->names.texts.items) print_text(v, &v->names, v->names.texts.items[system]);
  printf("%s%-*s", v->csv ? "," : "  ", v->csv ? 0 : 15, name ? name : "unknown");
  for (const column *c = v->columns; c < v->columns + v->count; c++) {
    if (c->texts.items) print_text(v, c, c->texts.items[system]);
    if (c->values) print_numbers(v, c, places);
  }
  putchar('\n');
}

static int read_block(const viewer *v, fs_range rows) {
  if (v->directions.values)
    FS_TRY(fs_dataset_read(&v->directions.dataset, rows, FS_AS_DOUBLE, v->directions.values));
  for (const column *c = v->columns; c < v->columns + v->count; c++) {
    const fs_range entries = {.first = rows.first * c->entries, .count = rows.count * c->entries};
    if (c->varies == PER_ITEM) FS_TRY(fs_dataset_read(&c->dataset, entries, FS_AS_DOUBLE, c->values));
  }
  return 0;
}

static int print_rows(const viewer *v, fs_range items) {
  int64_t statuses[ROWS];
  for (int64_t done = 0; done < items.count && !ferror(stdout); done += ROWS) {
    const fs_range rows = {.first = items.first + done, .count = fs_smaller(ROWS, items.count - done)};
    FS_TRY(fs_dataset_read(&v->status, rows, FS_AS_INT64, statuses));
    FS_TRY(read_block(v, rows));
    for (int64_t row = 0; row < rows.count; row++) print_row(v, rows.first + row, row, statuses[row]);
  }
  return 0;
}

/* A density's name may leave out its _cm3. */
static bool has_name(const char *title, const char *name, const char *ending) {
  return strncmp(title, name, strlen(name)) == 0 && strcmp(title + strlen(name), ending) == 0;
}

static int find_column(const viewer *v, const char *name, const column **found, int64_t *entry) {
  static const char *const endings[] = {"", "_cm3"};
  for (int e = 0; e < FS_COUNT_OF(endings); e++)
    for (const column *c = v->columns; c < v->columns + v->count; c++)
      for (*entry = has_plain_label(c) ? -1 : 0; c->values && *entry < c->titles.count; ++*entry) {
        *found = c;
        if (has_name(*entry < 0 ? c->name : c->titles.items[*entry], name, endings[e])) return 0;
      }
  return fs_refuse("it has no column of numbers \"%.60s\"; the first line of --csv lists them", name);
}

/* The first of a system's items in which the value is most extreme. NaN never is. */
static int find_extreme(const viewer *v, const column *c, int64_t entry, fs_range items, int64_t *best) {
  double most = -FS_INFINITY;
  *best = items.first;
  for (int64_t done = 0; done < items.count; done += ROWS) {
    const fs_range rows = {.first = items.first + done, .count = fs_smaller(ROWS, items.count - done)};
    FS_TRY(read_block(v, rows));
    for (int64_t row = 0; row < rows.count; row++) {
      int64_t places[VARIATIONS];
      find_places(v, rows.first + row, row, places);
      const double value = v->sign * value_of(v, c, places, entry);
      if (value > most) *best = rows.first + row;
      most = fmax(most, value);
    }
  }
  return 0;
}

static int print_table(viewer *v) {
  const column *compared = NULL;
  int64_t entry = -1;
  FS_TRY(open_columns(v));
  if (v->extreme) FS_TRY(find_column(v, v->extreme, &compared, &entry));
  print_heading(v);
  if (!compared) return print_rows(v, (fs_range){.first = 0, .count = v->status.count});
  for (int64_t system = 0; system < v->shape[0]; system++) {
    const int64_t points = v->status.count / v->shape[0];
    fs_range best = {.count = 1};
    FS_TRY(
        find_extreme(v, compared, entry, (fs_range){.first = system * points, .count = points}, &best.first));
    FS_TRY(print_rows(v, best));
  }
  return 0;
}

static const char *const other_layouts[] = {"fe-v", "trace", "condtens"};

static int take(void *context, const char *name, const char *value) {
  viewer *v = context;
  if (value && v->extreme) return fs_refuse("give only one of --highest and --lowest");
  if (value) {
    v->extreme = value;
    v->sign = strcmp(name, "highest") == 0 ? 1 : -1;
  }
  const char *earlier = v->layout;
  if (strcmp(name, "csv") == 0 || strcmp(name, "c") == 0) v->csv = true; /* --c is a released abbreviation */
  if (strcmp(name, "components") == 0) v->components = true;
  for (int i = 0; i < FS_COUNT_OF(other_layouts); i++)
    if (strcmp(name, other_layouts[i]) == 0) v->layout = other_layouts[i];
  const bool conflicts = ((v->csv || v->extreme) && v->layout) || (earlier && earlier != v->layout);
  return conflicts ? fs_refuse("--fe-v, --trace and --condtens each print a whole table of their own; give "
                               "only one of these options")
                   : 0;
}

static int print_report(viewer *v) {
  FS_TRY(open_report(v));
  if (!v->layout) return print_table(v);
  if (strcmp(v->layout, "fe-v") != 0)
    return fs_print_boltztrap(v->file, v->shape, strcmp(v->layout, "condtens") == 0);
  return v->status.rank == 5 ? fs_refuse("a report with defects has no free energy")
                             : fs_print_fe_v(v->file, v->shape);
}

static void close_column(column *c) {
  fs_dataset_close(&c->dataset);
  fs_strings_free(&c->texts);
  fs_strings_free(&c->titles);
  free(c->values);
  free(c->unit);
}

int fs_show_command(int argc, char **argv) {
  static const char *const options[] = {"csv",   "components", "highest=", "lowest=", "fe-v",
                                        "trace", "condtens",   "c",        NULL};
  viewer v = {.names = {.name = "name", .entries = 1}, .directions = {.entries = 1}};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &v));
  if (optind != argc - 1) return fs_refuse("show needs one report; see fermisolve show --help");
  const char *path = argv[optind];
  FS_TRY(fs_hdf5_open(path, "report", false, &v.file));
  const int error = print_report(&v);
  for (column *c = v.columns; c < v.columns + v.count; c++) close_column(c);
  close_column(&v.names);
  close_column(&v.directions);
  fs_dataset_close(&v.status);
  fs_hdf5_close(v.file);
  return error ? fs_fail(error, "%s: %s", path, fermisolve_last_error()) : 0;
}
