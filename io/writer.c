#include "io/writer.h"

enum { BLOCK = 1 << 16, WAITING_CELLS = 1 << 18 };

static int entries_of_column(const fs_writer *writer, int column) {
  return column < FS_FIELD_COLUMNS ? 1 : writer->places.fields[column - FS_FIELD_COLUMNS].entries;
}

static void choose_columns(fs_writer *writer) {
  const char **names = writer->column_names;
  names[FS_STATUS_COLUMN] = "status";
  names[FS_WARNINGS_COLUMN] = "warnings";
  /* Only defects need vbm. Asking for it would make other runs compute the properties. */
  names[FS_VBM_COLUMN] = writer->input->defects ? "vbm" : "status";
  for (int f = 0; f < writer->places.field_count; f++)
    names[FS_FIELD_COLUMNS + f] = writer->places.fields[f].column;
  writer->column_count = FS_FIELD_COLUMNS + writer->places.field_count;
}

int fs_writer_init(fs_writer *writer, const fs_input *input, fs_sink sink) {
  *writer = (fs_writer){.input = input,
                        .places = fs_choose_fields(input),
                        .sink = sink,
                        .cells = fs_allocate(WAITING_CELLS, sizeof(double)),
                        .block = fs_allocate(BLOCK, sizeof(double))};
  if (!writer->cells || !writer->block) return fs_out_of_memory("results");
  choose_columns(writer);

  int64_t width = 0;
  for (int c = 0; c < writer->column_count; c++) width += entries_of_column(writer, c);
  writer->waiting = (fermisolve_delivery){.columns = writer->waiting_columns,
                                          .entry_stride = WAITING_CELLS / fs_larger(1, width)};
  double *cells = writer->cells;
  for (int c = 0; c < writer->column_count; c++) {
    writer->waiting_columns[c].data = cells;
    cells += entries_of_column(writer, c) * writer->waiting.entry_stride;
  }
  return 0;
}

void fs_writer_free(fs_writer *writer) {
  free(writer->cells);
  free(writer->block);
}

/* Writes values[range.count] to that range of a field's values. */
static int write_values(const fs_writer *writer, const fs_field *field, const double *values,
                        fs_range range) {
  return writer->sink.write(writer->sink.target, values, range.count * 8, field->at + range.first * 8);
}

/* A field has an item's entries together, and a column has each entry's items together. */
static int write_converted(const fs_writer *writer, const fs_field *field,
                           const fermisolve_delivery *delivery, const double *column) {
  const double factor = field->kind == FS_IN_EV ? writer->input->problem.unit_in_ev : 1;
  const int64_t rows_in_block = BLOCK / field->entries;
  for (int64_t first = 0; first < delivery->items.count; first += rows_in_block) {
    const int64_t rows = fs_smaller(rows_in_block, delivery->items.count - first);
    for (int entry = 0; entry < field->entries; entry++) {
      const double *values = column + entry * delivery->entry_stride + first;
      for (int64_t row = 0; row < rows; row++)
        writer->block[row * field->entries + entry] = values[row] * factor;
    }
    const fs_range range = {.first = (delivery->items.first + first) * field->entries,
                            .count = rows * field->entries};
    FS_TRY(write_values(writer, field, writer->block, range));
  }
  return 0;
}

/* Each system's value is taken at its first point. */
static int write_above_vbm(const fs_writer *writer, const fs_field *field,
                           const fermisolve_delivery *delivery, const double *column) {
  const fermisolve_problem *problem = &writer->input->problem;
  const fermisolve_defects *defects = problem->defects;
  const double *highest_filled = delivery->columns[FS_VBM_COLUMN].data;
  const fs_range items = delivery->items;
  const int64_t end = fs_divide_up(items.first + items.count, problem->points);
  for (int64_t first = fs_divide_up(items.first, problem->points); first < end; first += BLOCK) {
    const fs_range systems = {.first = first, .count = fs_smaller(BLOCK, end - first)};
    for (int64_t system = first; system < first + systems.count; system++) {
      const int64_t row = system * problem->points - items.first;
      const double given = defects->vbm_given ? fs_value_at(&defects->vbm, system) : FS_NAN;
      const double vbm = isnan(given) ? highest_filled[row] : given;
      writer->block[system - first] = (column[row] - vbm) * problem->unit_in_ev;
    }
    FS_TRY(write_values(writer, field, writer->block, systems));
  }
  return 0;
}

/* Likewise. */
static int write_divisions(const fs_writer *writer, const fs_field *field,
                           const fermisolve_delivery *delivery, const double *column) {
  const int64_t points = writer->input->problem.points;
  const fs_range items = delivery->items;
  for (int64_t system = fs_divide_up(items.first, points); system * points < items.first + items.count;
       system++) {
    int64_t divisions[3];
    for (int axis = 0; axis < 3; axis++)
      divisions[axis] = (int64_t)column[axis * delivery->entry_stride + system * points - items.first];
    FS_TRY(writer->sink.write(writer->sink.target, divisions, sizeof divisions,
                              field->at + system * (int64_t)sizeof divisions));
  }
  return 0;
}

static int write_field(const fs_writer *writer, int number, const fermisolve_delivery *delivery) {
  const fs_field *field = &writer->places.fields[number];
  const double *column = delivery->columns[FS_FIELD_COLUMNS + number].data;
  if (field->kind == FS_ABOVE_VBM) return write_above_vbm(writer, field, delivery, column);
  if (field->kind == FS_DIVISIONS) return write_divisions(writer, field, delivery, column);
  if (field->kind == FS_IN_EV || field->entries > 1) return write_converted(writer, field, delivery, column);
  return write_values(writer, field, column, delivery->items);
}

static int write_statuses(const fs_writer *writer, fs_range items, const int64_t *statuses) {
  uint8_t *bytes = (uint8_t *)writer->block;
  for (int64_t first = 0; first < items.count; first += BLOCK) {
    const int64_t count = fs_smaller(BLOCK, items.count - first);
    for (int64_t i = 0; i < count; i++) bytes[i] = (uint8_t)statuses[first + i];
    FS_TRY(writer->sink.write(writer->sink.target, bytes, count,
                              writer->places.status_at + items.first + first));
  }
  return 0;
}

/* The statuses go last, so that none says "ok" before its results are there. */
static int write_results(fs_writer *writer, const fermisolve_delivery *delivery) {
  const int64_t *statuses = delivery->columns[FS_STATUS_COLUMN].data;
  for (int f = 0; f < writer->places.field_count; f++) FS_TRY(write_field(writer, f, delivery));
  FS_TRY(write_statuses(writer, delivery->items, statuses));
  fs_tally_add(&writer->tally, delivery->items, statuses, delivery->columns[FS_WARNINGS_COLUMN].data);
  return writer->sink.done(writer->sink.target, delivery->items);
}

int fs_writer_flush(fs_writer *writer, double patience) {
  const fermisolve_delivery waiting = writer->waiting;
  if (!waiting.items.count || fs_seconds() - writer->waiting_since < patience) return 0;
  writer->waiting.items.count = 0;
  return write_results(writer, &waiting);
}

static void keep_waiting(fs_writer *writer, const fermisolve_delivery *delivery) {
  fermisolve_delivery *waiting = &writer->waiting;
  if (!waiting->items.count) {
    waiting->items.first = delivery->items.first;
    writer->waiting_since = fs_seconds();
  }
  for (int c = 0; c < writer->column_count; c++) {
    const double *from = delivery->columns[c].data;
    double *to = (double *)waiting->columns[c].data + waiting->items.count;
    for (int entry = 0; entry < entries_of_column(writer, c); entry++)
      memcpy(to + entry * waiting->entry_stride, from + entry * delivery->entry_stride,
             (size_t)delivery->items.count * 8);
  }
  waiting->items.count += delivery->items.count;
}

int fs_writer_put(fs_writer *writer, const fermisolve_delivery *delivery) {
  const fs_range items = delivery->items;
  const fs_range waiting = writer->waiting.items;
  const int64_t room = writer->waiting.entry_stride;
  if (delivery->occupations)
    FS_TRY(writer->sink.write(writer->sink.target, delivery->occupations, delivery->levels.count * 8,
                              writer->places.occupations_at + delivery->levels.first * 8));
  const bool can_join = waiting.first + waiting.count == items.first && waiting.count + items.count <= room;
  if (!can_join) FS_TRY(fs_writer_flush(writer, 0));
  if (items.count > room / 2) return write_results(writer, delivery);
  keep_waiting(writer, delivery);
  return 0;
}
