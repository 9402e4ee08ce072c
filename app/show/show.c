/* The show command: its options, and the choice of rows and columns. */
#include "app/show/show.h"
#include "app/commands.h"
#include "app/show/layouts.h"

static const char usage[] =
    "usage: fermisolve show REPORT [OPTION...]\n"
    "Prints a report as a table, with the most useful columns that fit the terminal.\n\n"
    "  --all           every column\n"
    "  --only LIST     these columns, such as temperature,mu,n_cm3\n"
    "  --csv           every column as CSV, with every digit\n"
    "  --components    every column, with each tensor's nine components after its mean\n"
    "  --highest NAME  only each system's row in which that column is highest, such as\n"
    "                  n_cm3, a defect or power_factor_tau\n"
    "  --lowest NAME   the same for the lowest\n"
    "Or a table of another kind:\n"
    "  --phases        the runs' formation energies, for potentials.phases\n"
    "  --fe-v          phonopy's fe-v.dat: E0 + F(T) - F(0) for each T and volume\n"
    "  --trace         BoltzTraP2's .trace\n"
    "  --condtens      BoltzTraP2's .condtens\n";

static const char *const other_layouts[] = {"fe-v", "trace", "condtens", "phases"};

int fs_take_show_option(void *settings, const char *name, const char *value) {
  fs_show_request *request = settings;
  const char *earlier = request->layout;
  if (strcmp(name, "highest") == 0 || strcmp(name, "lowest") == 0) {
    if (request->extreme) return fs_refuse("give only one of --highest and --lowest");
    request->extreme = value;
    request->sign = strcmp(name, "highest") == 0 ? 1 : -1;
  }
  if (strcmp(name, "csv") == 0 || strcmp(name, "c") == 0) request->csv = true; /* a released abbreviation */
  if (strcmp(name, "all") == 0) request->all = true;
  if (strcmp(name, "only") == 0) request->only = value;
  if (strcmp(name, "components") == 0) request->components = true;
  for (int i = 0; i < FS_COUNT_OF(other_layouts); i++)
    if (strcmp(name, other_layouts[i]) == 0) request->layout = other_layouts[i];
  const bool shapes_table = request->csv || request->extreme || request->only;
  if (request->layout && (shapes_table || (earlier && earlier != request->layout)))
    return fs_refuse("--phases, --fe-v, --trace and --condtens each print a whole table of their own; give "
                     "only one of these options");
  return 0;
}

static int find_column(const fs_table *table, const char *title, const fs_table_column **column) {
  *column = fs_table_column_named(table, title);
  return *column ? 0 : fs_refuse("it has no column \"%.60s\"; the first line of --csv lists them", title);
}

static int choose_listed_columns(fs_view *view, const char *list) {
  while (*list) {
    char title[320];
    const size_t length = strcspn(list, ",");
    snprintf(title, sizeof title, "%.*s", (int)length, list);
    list += length + (list[length] == ',');
    if (view->column_count == view->table->column_count) return fs_refuse("--only repeats a column");
    FS_TRY(find_column(view->table, fs_trim(title), &view->columns[view->column_count++].column));
  }
  return view->column_count ? 0 : fs_refuse("--only names no column");
}

static int choose_extreme_rows(fs_view *view, const fs_table_column *compared, double sign) {
  if (fs_holds_text(compared)) return fs_refuse("%s is no column of numbers", compared->title);
  view->row_count = view->table->shape[0];
  view->items = fs_allocate(view->row_count, sizeof *view->items);
  if (!view->items) return fs_out_of_memory("the rows");
  for (int64_t system = 0; system < view->row_count; system++)
    FS_TRY(fs_table_find_highest(view->table, compared, sign, system, &view->items[system]));
  return 0;
}

static int print_view(fs_view *view, const fs_show_request *request) {
  const fs_table *table = view->table;
  const fs_table_column *compared = NULL;
  view->columns = calloc((size_t)table->column_count, sizeof *view->columns);
  if (!view->columns) return fs_out_of_memory("the columns");
  if (request->extreme) {
    FS_TRY(find_column(table, request->extreme, &compared));
    FS_TRY(choose_extreme_rows(view, compared, request->sign));
  }
  if (request->only)
    FS_TRY(choose_listed_columns(view, request->only));
  else if (request->csv || request->all || request->components)
    for (int64_t c = 0; c < table->column_count; c++)
      view->columns[view->column_count++].column = &table->columns[c];
  else
    return fs_print_fitted(view, compared);
  return request->csv ? fs_print_csv(view) : fs_print_aligned(view);
}

static int print_other_layout(fs_table *table, const char *layout) {
  if (strcmp(layout, "phases") == 0) return fs_print_phases(table);
  if (strcmp(layout, "fe-v") != 0)
    return fs_print_boltztrap(table->report, table->shape, strcmp(layout, "condtens") == 0);
  if (table->status->dataset.rank == 5) return fs_refuse("a report with defects has no free energy");
  return fs_print_fe_v(table->report, table->shape);
}

int fs_show(hid_t report, const fs_show_request *request) {
  fs_table table = {0};
  int error = fs_table_open(&table, report);
  if (!error) error = fs_table_list_columns(&table, request->components || request->only);
  fs_view view = {.table = &table, .row_count = table.items};
  if (!error)
    error = request->layout ? print_other_layout(&table, request->layout) : print_view(&view, request);
  free(view.columns);
  free(view.items);
  fs_table_close(&table);
  return error;
}

int fs_show_command(int argc, char **argv) {
  static const char *const options[] = {FS_SHOW_OPTIONS, "c", NULL};
  fs_show_request request = {0};
  hid_t report;
  FS_TRY(fs_parse_options(argc, argv, options, usage, fs_take_show_option, &request));
  if (optind != argc - 1) return fs_refuse("show needs one report; see fermisolve show --help");
  const char *path = argv[optind];
  FS_TRY(fs_hdf5_open(path, "report", false, &report));
  const int error = fs_show(report, &request);
  fs_hdf5_close(report);
  return error ? fs_blame(error, path) : 0;
}
