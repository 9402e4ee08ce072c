/* Which of a report's datasets are shown, and under what titles. */
#include "app/show/table.h"

typedef struct {
  const char *path;
  fs_variation varies; /* FS_EACH_SYSTEM allows FS_EACH_ITEM too */
  fs_column_kind kind;
  const char *title;                     /* by default the end of the path */
  const char *unless;                    /* a dataset that is shown in its place */
  const char *entries, *prefix, *suffix; /* a dataset with a last axis has a column for each of these names */
} listed_dataset;

#define OF_ELEMENTS .entries = "sweep/elements", .prefix = "potential_", .suffix = ""

/* Scripts count on this order, so new ones go last. */
static const listed_dataset listed[] = {
    {"sweep/temperature", FS_EACH_TEMPERATURE},
    {"sweep/kT", FS_EACH_TEMPERATURE},
    {"sweep/excess_cm3", FS_EACH_EXCESS},
    {"sweep/excess", FS_EACH_EXCESS},
    {"sweep/anneal_temperature", FS_EACH_ANNEAL},
    {"sweep/anneal_gap_change", FS_EACH_ANNEAL},
    {"sweep/potentials", FS_EACH_POINT, .unless = "defects/potentials", OF_ELEMENTS},
    {"defects/potentials", OF_ELEMENTS},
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
    {"native_mu", FS_EACH_SYSTEM},
    {"native_mu", FS_EACH_SYSTEM, FS_FROM_MU, .title = "mu_minus_native"},
    {"sweep/excess_cm2", FS_EACH_EXCESS},
    {"formula", FS_EACH_SYSTEM, FS_TEXT},
    {"volume", FS_EACH_SYSTEM},
    {"electrons", FS_EACH_SYSTEM},
    {"gap"},
    {"converged", FS_EACH_SYSTEM},
    {"vbm", FS_EACH_ITEM, FS_FROM_MU, .title = "mu_minus_vbm"},
    {"excess", FS_EACH_SYSTEM, .unless = "sweep/excess"},
    {"grand_potential"},
    {"total_energy", FS_EACH_SYSTEM},
    {"area", FS_EACH_SYSTEM},
    {"n_cm2"},
    {"p_cm2"},
    {"smearing", FS_EACH_SYSTEM, FS_TEXT},
    {"defects/total_cm3", .entries = "defects/names", .prefix = "", .suffix = "_cm3"},
    {"defects/state_cm3", .entries = "defects/state_names", .prefix = "", .suffix = "_cm3"},
    {"mesh_error"},
    {"seebeck", .kind = FS_MEAN},
    {"sigma_tau", .kind = FS_MEAN},
    {"kappa_tau", .kind = FS_MEAN},
    {"power_factor_tau", .kind = FS_MEAN},
    {"lorenz"},
    {"conductivity_mass"},
    {"sigma", .kind = FS_MEAN},
    {"zT"},
    {"sheet_sigma_tau", .kind = FS_MEAN},
    {"sheet_kappa_tau", .kind = FS_MEAN},
    {"seebeck_error"},
    {"sigma_error"},
    {"sweep/oxygen_pressure", FS_EACH_POINT},
    {"sweep/stable", FS_EACH_POINT},
    {"sweep/labels", FS_EACH_POINT, FS_TEXT, .title = "limit"}};

_Static_assert(sizeof listed / sizeof *listed + 3 <= FS_MOST_ARRAYS, "with the status, names and directions");

static int add_column(fs_table *table, fs_table_column column, const char *title) {
  fs_table_column *columns = fs_with_room(table->columns, table->column_count, sizeof *columns);
  if (!columns) return fs_out_of_memory("the columns");
  table->columns = columns;
  column.title = strdup(title);
  if (!column.title) return fs_out_of_memory("the columns");
  columns[table->column_count++] = column;
  return 0;
}

/* A charge state's title has its charge, and a number if an earlier row has the same. */
static void describe_state(const fs_strings *names, const double *charges, int64_t row, char text[48]) {
  int earlier = 0;
  for (int64_t other = 0; other < row; other++)
    if (charges[other] == charges[row] && strcmp(names->items[other], names->items[row]) == 0) earlier++;
  const int length = snprintf(text, 32, "%s%g", charges[row] > 0 ? ":+" : ":", charges[row]);
  if (earlier) snprintf(text + length, 16, ":%d", earlier + 1);
}

/* `charges` is NULL unless the entries are charge states. */
static int add_named_entries(fs_table *table, const listed_dataset *own, const fs_strings *names,
                             const double *charges) {
  fs_table_column column = {.kind = FS_ENTRY, .is_one_of_many = true};
  if (names->count) FS_TRY(fs_table_open_numbers(table, own->path, own->varies, names->count, &column.array));
  for (column.entry = 0; column.entry < names->count; column.entry++) {
    char title[320];
    char state[48] = "";
    if (charges) describe_state(names, charges, column.entry, state);
    snprintf(title, sizeof title, "%s%s%s%s", own->prefix, names->items[column.entry], state, own->suffix);
    FS_TRY(add_column(table, column, title));
  }
  return 0;
}

static int add_entries(fs_table *table, const listed_dataset *own) {
  fs_strings names = {0};
  fs_dataset of_charges = {0};
  double *charges = NULL;
  int error = fs_hdf5_read_strings(table->report, own->entries, &names);
  if (!error && strcmp(own->path, "defects/state_cm3") == 0)
    error = fs_dataset_load(&of_charges, table->report, "defects/charges", &charges);
  if (!error && charges && of_charges.count != names.count)
    error = fs_refuse("defects/charges does not match the states in shape");
  if (!error) error = add_named_entries(table, own, &names, charges);
  fs_strings_free(&names);
  free(charges);
  return error;
}

static int add_tensor(fs_table *table, const char *path, bool components) {
  fs_table_column column = {.kind = FS_MEAN};
  if (!table->directions)
    FS_TRY(fs_table_open_numbers(table, "transport/directions", FS_EACH_ITEM, 1, &table->directions));
  FS_TRY(fs_table_open_numbers(table, path, FS_EACH_ITEM, 9, &column.array));
  FS_TRY(add_column(table, column, path));
  column = (fs_table_column){.kind = FS_ENTRY, .is_one_of_many = true, .array = column.array};
  for (column.entry = 0; components && column.entry < 9; column.entry++) {
    char title[64];
    snprintf(title, sizeof title, "%s_%c%c", path, "xyz"[column.entry / 3], "xyz"[column.entry % 3]);
    FS_TRY(add_column(table, column, title));
  }
  return 0;
}

static int add_dataset(fs_table *table, const listed_dataset *own, bool components) {
  if (own->entries) return add_entries(table, own);
  if (own->kind == FS_MEAN) return add_tensor(table, own->path, components);
  fs_table_column column = {.kind = own->kind};
  if (own->kind == FS_TEXT)
    FS_TRY(fs_table_open_texts(table, own->path, own->varies, &column.array));
  else
    FS_TRY(fs_table_open_numbers(table, own->path, own->varies, 1, &column.array));
  if (strcmp(own->path, "mu") == 0) table->mu = column.array;
  if (strcmp(own->path, "sweep/stable") == 0) table->stable = column.array;
  const char *slash = strchr(own->path, '/');
  const char *end_of_path = slash ? slash + 1 : own->path;
  return add_column(table, column, own->title ? own->title : end_of_path);
}

/* A sweep's Fermi levels have nothing to do with the DFT program's own. */
static bool is_shown(const fs_table *table, const listed_dataset *own) {
  if (strcmp(own->path, "native_mu") == 0 && table->status->dataset.rank > 1) return false;
  if (strcmp(own->path, "vbm") == 0 && own->kind == FS_FROM_MU && !fs_hdf5_has(table->report, "gap"))
    return false;
  if (own->unless && fs_hdf5_has(table->report, own->unless)) return false;
  return fs_hdf5_has(table->report, own->path);
}

int fs_table_list_columns(fs_table *table, bool components) {
  static const listed_dataset names = {"names", FS_EACH_SYSTEM, FS_TEXT, .title = "name"};
  FS_TRY(add_column(table, (fs_table_column){.kind = FS_SYSTEM_NUMBER, .array = table->status}, "system"));
  if (is_shown(table, &names)) FS_TRY(add_dataset(table, &names, components));
  FS_TRY(add_column(table, (fs_table_column){.kind = FS_STATUS_NAME, .array = table->status}, "status"));
  for (int i = 0; i < FS_COUNT_OF(listed); i++)
    if (is_shown(table, &listed[i])) FS_TRY(add_dataset(table, &listed[i], components));
  return 0;
}

const fs_table_column *fs_table_column_named(const fs_table *table, const char *title) {
  static const char *const endings[] = {"", "_cm3"};
  const size_t length = strlen(title);
  for (int e = 0; e < FS_COUNT_OF(endings); e++)
    for (const fs_table_column *own = table->columns; own < table->columns + table->column_count; own++)
      if (strncmp(own->title, title, length) == 0 && strcmp(own->title + length, endings[e]) == 0) return own;
  return NULL;
}
