#include "io/results.h"
#include "io/units.h"

enum { BLOCK = 1 << 16, WAITING_CELLS = 1 << 18 };

static bool is_reported(const fs_input *input, const fermisolve_column_info *column) {
  if (input->defects) return false;
  if (column->kind == FERMISOLVE_COLUMN_AT_MU)
    return input->problem.mu_given &&
           (strcmp(column->name, "excess") != 0 || input->columns[FS_INPUT_ELECTRONS].present);
  return column->kind == FERMISOLVE_COLUMN_BASIC ||
         (column->kind == FERMISOLVE_COLUMN_PROPERTY && input->problem.properties);
}

static void add_field(fs_places *places, fs_field field, const char *name, const char *suffix) {
  snprintf(field.name, sizeof field.name, "%s%s", name, suffix);
  places->fields[places->field_count++] = field;
}

static void add_defect_fields(fs_places *places, const fs_input *input) {
  const fermisolve_defects *defects = &input->defects->problem;
  add_field(places, (fs_field){.column = fs_column_number("mu")}, "mu", "");
  add_field(places, (fs_field){.column = fs_column_number("n"), .per = FS_INPUT_VOLUME}, "n", "_cm3");
  add_field(places, (fs_field){.column = fs_column_number("p"), .per = FS_INPUT_VOLUME}, "p", "_cm3");
  add_field(places, (fs_field){.column = fs_column_number("fermi_level"), .kind = FS_IN_EV}, "defects/",
            "fermi_level");
  if (defects->anneal_kT_axis.values)
    add_field(places, (fs_field){.column = fs_column_number("anneal_fermi_level"), .kind = FS_IN_EV},
              "defects/", "anneal_fermi_level");
  add_field(places, (fs_field){.column = fs_column_number("cbm"), .kind = FS_EDGE}, "defects/",
            "conduction_edge");
  add_field(places, (fs_field){.column = FS_TOTALS, .entries = (int)defects->defects}, "defects/",
            "total_cm3");
  if (input->config->of[FS_KEY_CHARGE_STATES].integer)
    add_field(places, (fs_field){.column = FS_STATES, .entries = (int)defects->rows}, "defects/",
              "state_cm3");
}

fs_places fs_choose_fields(const fs_input *input) {
  fs_places places = {0};
  if (input->defects) add_defect_fields(&places, input);
  for (int c = 0; fermisolve_describe_column(c); c++) {
    const fermisolve_column_info *column = fermisolve_describe_column(c);
    if (!column->unit || !is_reported(input, column)) continue;
    add_field(&places, (fs_field){.column = c}, column->name, "");
    for (fs_input_number per = FS_INPUT_VOLUME; per <= FS_INPUT_AREA && strcmp(column->unit, "1/cell") == 0;
         per++)
      if (input->columns[per].present)
        add_field(&places, (fs_field){.column = c, .per = per}, column->name,
                  per == FS_INPUT_VOLUME ? "_cm3" : "_cm2");
    if (strcmp(column->name, "cbm") == 0)
      add_field(&places, (fs_field){.column = c, .kind = FS_GAP}, "gap", "");
  }
  return places;
}

fs_columns fs_report_columns(const fs_input *input) {
  const fs_places places = fs_choose_fields(input);
  fs_columns columns = {1U << fs_column_number("missed_gap") | 1U << fs_column_number("status")};
  if (input->defects) columns.present |= 1U << fs_column_number("vbm");
  for (const fs_field *field = places.fields; field < places.fields + places.field_count; field++)
    if (field->entries)
      columns.entries[field->column] = field->entries;
    else
      columns.present |= 1U << field->column;
  return columns;
}

int64_t fs_field_bytes(const fs_input *input, const fs_field *field) {
  return 8 * (field->kind == FS_EDGE ? input->problem.systems
                                     : fs_input_items(input) * fs_larger(1, field->entries));
}

static void note_doubt(fs_tally *tally, int doubt, int64_t count, int64_t first) {
  if (count && (!tally->doubts[doubt].count || first < tally->doubts[doubt].first))
    tally->doubts[doubt].first = first;
  tally->doubts[doubt].count += count;
}

void fs_tally_merge(fs_tally *into, const fs_tally *other) {
  for (int status = 0; status < FS_STATUS_LIMIT; status++) into->statuses[status] += other->statuses[status];
  for (int doubt = 0; doubt < FS_DOUBTS; doubt++)
    note_doubt(into, doubt, other->doubts[doubt].count, other->doubts[doubt].first);
}

void fs_warn_of_doubts(const fs_input *input, const fs_tally *tally) {
  fs_warnings *warnings = &input->config->warnings;
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  for (int doubt = 0; doubt < FS_DOUBTS; doubt++) {
    fs_strings names = {0};
    char number[32];
    snprintf(number, sizeof number, "number %lld", (long long)tally->doubts[doubt].first);
    const bool named =
        tally->doubts[doubt].count && path && fs_hdf5_read_strings(input->file, path, &names) == 0;
    const char *system = named ? names.items[tally->doubts[doubt].first] : number;
    for (int64_t i = 0; i < tally->doubts[doubt].count; i++)
      if (doubt == FS_MISSED_GAP)
        fs_warn(warnings, system,
                "the count misses a closed shell at a gap by under 1e-6 of itself, which dopes the system; "
                "if rounded weights are the cause, set solver.closed_shell_tolerance = 1e-6, and if it is "
                "meant, give it as input.excess");
      else if (doubt == FS_HOST_WITHOUT_GAP)
        fs_warn(warnings, system,
                "the host has no gap at its highest filled level, from which the formation energies count; "
                "for a broadened density of states, set defects.vbm");
      else
        fs_warn(warnings, system,
                "defects.vbm lies above the host's gap or over 1 eV below it; give it on the levels' own "
                "scale, or leave it out");
    fs_strings_free(&names);
  }
}

int fs_writer_init(fs_writer *writer, const fs_input *input, fs_sink sink) {
  const fs_columns columns = fs_report_columns(input);
  *writer = (fs_writer){
      input, .sink = sink,
      .waiting = {fs_allocate(WAITING_CELLS, 8), WAITING_CELLS / fs_table_width(columns), columns},
      .block = fs_allocate(BLOCK, 8)};
  return writer->waiting.cells && writer->block ? 0 : fs_out_of_memory("results");
}

void fs_writer_free(fs_writer *writer) {
  free(writer->waiting.cells);
  free(writer->block);
}

static const double *named_column(const fs_table *results, const char *name) {
  return fs_table_column(results, fs_column_number(name));
}

/* A system counts at its first point. Gaps under 0.05 eV are the spacing of a metal's levels. */
static void note_doubts(fs_writer *writer, fs_range items, const fs_table *results) {
  const fs_input *input = writer->input;
  const int64_t points = input->problem.points;
  const double ev = 1 / fs_unit_in_ev(fs_input_unit(input)), *missed = named_column(results, "missed_gap");
  const double *vbm = named_column(results, "vbm"), *cbm = named_column(results, "cbm");
  for (int64_t system = fs_divide_up(items.first, points), row;
       (row = system * points - items.first) < items.count; system++) {
    if (missed[row] > 0.05 * ev) note_doubt(&writer->tally, FS_MISSED_GAP, 1, system);
    if (!input->defects) continue;
    const double given = fs_input_value(input, FS_INPUT_VBM, system), gap = cbm[row] - vbm[row];
    note_doubt(&writer->tally, FS_HOST_WITHOUT_GAP, isnan(given) && gap < 0.05 * ev, system);
    note_doubt(&writer->tally, FS_VBM_ELSEWHERE,
               given > cbm[row] + 0.05 * ev || (given < vbm[row] - ev && gap > ev / 2), system);
  }
}

/* Fills the block with a field's values for some rows of the results. Returns which of the dataset's they
 * are. */
static fs_range derive(const fs_writer *writer, const fs_field *field, const fs_table *results, int64_t row,
                       fs_range items) {
  const fs_input *input = writer->input;
  const int64_t points = input->problem.points, first = fs_divide_up(items.first, points);
  const double *own = (field->entries ? fs_table_list : fs_table_column)(results, field->column) + row,
               in_ev = fs_unit_in_ev(fs_input_unit(input));
  const double *vbm =
      field->kind == FS_GAP || field->kind == FS_EDGE ? named_column(results, "vbm") + row : NULL;
  double *values = writer->block;
  for (int entry = 0; entry < field->entries; entry++)
    for (int64_t i = 0; i < items.count; i++)
      values[i * field->entries + entry] = own[entry * results->stride + i];
  if (field->entries) return (fs_range){items.first * field->entries, items.count * field->entries};
  for (int64_t system = items.first / points, i = 0; i < items.count; system++) {
    const double number = fs_input_value(input,
                                         field->kind == FS_GAP ? FS_INPUT_METAL
                                         : vbm                 ? FS_INPUT_VBM
                                         : field->per          ? field->per
                                                               : FS_INPUT_VOLUME,
                                         system);
    const int64_t end = fs_smaller(items.count, (system + 1) * points - items.first);
    if (field->kind == FS_EDGE && vbm && system >= first)
      values[system - first] = (own[i] - (isnan(number) ? vbm[i] : number)) * in_ev;
    for (; field->kind != FS_EDGE && i < end; i++)
      values[i] = vbm ? (own[i] - vbm[i]) * (number == 0) : field->per ? own[i] / number : own[i] * in_ev;
    i = end;
  }
  return field->kind == FS_EDGE ? (fs_range){first, fs_divide_up(items.first + items.count, points) - first}
                                : items;
}

static int write_field(const fs_writer *writer, const fs_field *field, fs_range items,
                       const fs_table *results) {
  const fs_sink *sink = &writer->sink;
  if (field->kind == FS_PLAIN && !field->per && !field->entries)
    return sink->write(sink->target, fs_table_column(results, field->column), items.count * 8,
                       field->at + items.first * 8);
  for (int64_t row = 0, most = BLOCK / fs_larger(1, field->entries); row < items.count; row += most) {
    const fs_range values = derive(writer, field, results, row,
                                   (fs_range){items.first + row, fs_smaller(most, items.count - row)});
    FS_TRY(sink->write(sink->target, writer->block, values.count * 8, field->at + values.first * 8));
  }
  return 0;
}

static int write_results(fs_writer *writer, fs_range items, const fs_table *results) {
  const fs_places *places = &writer->places;
  const double *cells = named_column(results, "status");
  uint8_t *statuses = (uint8_t *)writer->block;
  for (int f = 0; f < places->field_count; f++)
    FS_TRY(write_field(writer, &places->fields[f], items, results));
  for (int64_t row = 0; row < items.count; row += BLOCK) {
    int64_t count = fs_smaller(BLOCK, items.count - row), status, others = 0;
    for (int64_t i = 0; i < count; i++) {
      memcpy(&status, cells + row + i, sizeof status);
      statuses[i] = (uint8_t)status;
      if (status) writer->tally.statuses[status % FS_STATUS_LIMIT]++, others++;
    }
    writer->tally.statuses[FERMISOLVE_STATUS_OK] += count - others;
    FS_TRY(writer->sink.write(writer->sink.target, statuses, count, places->status_at + items.first + row));
  }
  note_doubts(writer, items, results);
  return writer->sink.done(writer->sink.target, items);
}

int fs_writer_flush(fs_writer *writer, double patience) {
  const fs_range items = writer->waiting_items;
  if (!items.count || fs_seconds() - writer->waiting_since < patience) return 0;
  writer->waiting_items.count = 0;
  return write_results(writer, items, &writer->waiting);
}

int fs_writer_put(fs_writer *writer, fs_range items, const fs_table *results, fs_range levels,
                  const double *occupations) {
  fs_range *held = &writer->waiting_items;
  const fs_table *waiting = &writer->waiting;
  if (occupations)
    FS_TRY(writer->sink.write(writer->sink.target, occupations, levels.count * 8,
                              writer->places.occupations_at + levels.first * 8));
  if (held->first + held->count != items.first || held->count + items.count > waiting->stride)
    FS_TRY(fs_writer_flush(writer, 0));
  if (items.count > waiting->stride / 2) return write_results(writer, items, results);
  if (!held->count) held->first = items.first, writer->waiting_since = fs_seconds();
  for (int64_t c = 0; c < fs_table_width(waiting->columns); c++)
    memcpy(waiting->cells + c * waiting->stride + held->count, results->cells + c * results->stride,
           (size_t)items.count * 8);
  held->count += items.count;
  return 0;
}
