#include "io/report.h"
#include "io/fingerprint.h"
#include "io/units.h"
#include <unistd.h>

enum { BLOCK = 8192 };

static int64_t done_bytes(const fs_report *report) {
  return fs_divide_up(fs_input_items(report->input), 8);
}

static int find_places(fs_report *report, hid_t file) {
  for (int f = 0; f < report->field_count; f++)
    FS_TRY(fs_hdf5_offset(file, report->fields[f].name, &report->fields[f].at));
  if (report->input->config->of[FS_KEY_OCCUPATIONS].integer)
    FS_TRY(fs_hdf5_offset(file, "occupations", &report->occupations_at));
  FS_TRY(fs_hdf5_offset(file, "status", &report->status_at));
  return fs_hdf5_offset(file, "checkpoint", &report->done_at);
}

/* A file that cannot be read might hold some. */
static bool holds_results(const char *path) {
  hid_t file = -1;
  fs_dataset bits = {0};
  int64_t values[BLOCK];
  bool found =
      fs_hdf5_open(path, "checkpoint", false, &file) || fs_dataset_open(&bits, file, "checkpoint", NULL);
  for (int64_t first = 0; !found && first < bits.count; first += BLOCK) {
    int64_t count = fs_smaller(BLOCK, bits.count - first);
    found = fs_dataset_read(&bits, (fs_range){first, count}, FS_AS_INT64, values);
    for (int64_t i = 0; !found && i < count; i++) found = values[i];
  }
  fs_dataset_close(&bits);
  fs_hdf5_close(file);
  return found;
}

static int keep_earlier_checkpoint(const fs_report *report) {
  const fs_draft *draft = &report->draft;
  char name[FS_DRAFT_NAME];
  FS_TRY(fs_draft_undo(draft));
  if (access(draft->partial, F_OK) || !holds_results(draft->partial)) return 0;
  FS_TRY(fs_draft_set_aside(draft, name));
  fs_warn(&report->input->config->warnings, NULL,
          "starting afresh, and keeping an earlier run's checkpoint as %s; to continue that run, take the "
          "number off the name and set run.resume=true",
          name);
  return 0;
}

static int start_afresh(fs_report *report) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  FS_TRY(fs_draft_open(draft, draft->fresh));
  int error = fs_hdf5_create(draft->fresh, &file);
  if (!error) error = fs_report_lay_out(file, report);
  if (!error) error = find_places(report, file);
  FS_TRY(fs_hdf5_finish(file, error));
  FS_TRY(fs_draft_claim_space(draft));
  FS_TRY(fs_write_at(draft->descriptor, report->done, done_bytes(report), report->done_at, draft->path));
  FS_TRY(keep_earlier_checkpoint(report));
  return fs_draft_move(draft, draft->partial);
}

static int take_up(fs_report *report) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  char *earlier = NULL;
  FS_TRY(fs_draft_open(draft, draft->partial));
  int error = fs_draft_undo(draft);
  if (!error) error = fs_hdf5_open(draft->partial, "checkpoint", false, &file);
  if (!error) error = fs_hdf5_text_attribute(file, "checkpoint", "fingerprint", &earlier);
  if (!error && !earlier) error = fs_refuse("cannot resume %s: it holds no checkpoint", draft->partial);
  if (!error && fs_compare_fingerprints(earlier, report->fingerprint, "has changed from", "to"))
    error = fs_refuse("cannot resume %s: %s; restore it, or set run.resume = false to start afresh",
                      draft->partial, fermisolve_last_error());
  if (!error) error = find_places(report, file);
  if (!error)
    error = fs_read_at(draft->descriptor, report->done, done_bytes(report), report->done_at, draft->partial);
  for (int64_t i = 0; !error && i < done_bytes(report); i++)
    report->resumed += __builtin_popcount(report->done[i]);
  report->finished = report->resumed;
  free(earlier);
  fs_hdf5_close(file);
  if (error) fs_draft_close(draft, true);
  return error;
}

int fs_report_open(fs_report *report, const fs_input *input, const char *config_path, const char *hardware) {
  const fs_setting *of = input->config->of;
  fs_draft *draft = &report->draft;
  report->input = input;
  fs_report_choose_fields(report);
  FS_TRY(fs_draft_plan(draft, of[FS_KEY_OUTPUT_FILE].text));
  if (fs_draft_threatens(draft, config_path))
    return fs_refuse("output.file %s is the config file", draft->path);
  for (int64_t i = 0; i < input->files.count; i++)
    if (fs_draft_threatens(draft, input->files.items[i]))
      return fs_refuse("output.file %s is the input file, or holds part of the input", draft->path);
  report->dirty_first = INT64_MAX;
  report->done = calloc((size_t)done_bytes(report), 1);
  report->fingerprint = fs_fingerprint(input, report->hardware = hardware);
  if (!report->done || !report->fingerprint) return fs_out_of_memory("the checkpoint");
  return of[FS_KEY_RESUME].integer && access(draft->partial, F_OK) == 0 ? take_up(report)
                                                                        : start_afresh(report);
}

int fs_report_check_input(const fs_report *report) {
  char *now = fs_fingerprint(report->input, report->hardware);
  bool changed = now && strcmp(now, report->fingerprint) != 0;
  free(now);
  return changed ? fs_refuse("%s changed during the run, so the results could be a mixture; run again",
                             report->input->files.items[0])
                 : 0;
}

/* The first item from `at` on whose bit is `wanted`, or the number of items. */
static int64_t find_bit(const fs_report *report, int64_t at, int wanted) {
  int64_t items = fs_input_items(report->input);
  while (at < items && (report->done[at / 8] >> at % 8 & 1) != wanted)
    at += at % 8 == 0 && report->done[at / 8] == (wanted ? 0 : 255) ? 8 : 1;
  return fs_smaller(at, items);
}

int fs_report_unfinished(const fs_report *report, fs_range **ranges, int64_t *count) {
  int64_t items = fs_input_items(report->input), room = 0;
  for (int64_t first = find_bit(report, 0, 0), end; first < items; first = find_bit(report, end, 0)) {
    end = find_bit(report, first, 1);
    if (*count == room) {
      room = 2 * room + 16;
      fs_range *more = realloc(*ranges, (size_t)room * sizeof *more);
      if (!more) return fs_out_of_memory("the unfinished work");
      *ranges = more;
    }
    (*ranges)[(*count)++] = (fs_range){first, end - first};
  }
  return 0;
}

int fs_report_put_occupations(fs_report *report, fs_range levels, const double *occupations) {
  return fs_write_at(report->draft.descriptor, occupations, levels.count * 8,
                     report->occupations_at + levels.first * 8, report->draft.path);
}

static int put_derived(const fs_report *report, const fs_field *field, fs_range items,
                       const fs_table *results) {
  const fs_input *input = report->input;
  const double *own = fs_table_column(results, field->column),
               *vbm = fs_table_column(results, fs_column_number("vbm"));
  double values[BLOCK];
  for (int64_t done = 0; done < items.count; done += BLOCK) {
    int64_t count = fs_smaller(BLOCK, items.count - done), first = items.first + done;
    for (int64_t i = 0; i < count; i++) {
      double of_system = fs_input_value(input, field->gap ? FS_INPUT_METAL : field->per,
                                        (first + i) / input->problem.points);
      values[i] = field->gap ? (own[done + i] - vbm[done + i]) * (of_system == 0) : own[done + i] / of_system;
    }
    FS_TRY(
        fs_write_at(report->draft.descriptor, values, count * 8, field->at + first * 8, report->draft.path));
  }
  return 0;
}

/* Gaps under 0.05 eV are the spacing of a metal's levels. A system counts at its first point. */
static void count_missed_gaps(fs_report *report, fs_range items, const double *gaps) {
  const int64_t points = report->input->problem.points;
  const double least = 0.05 / fs_unit_in_ev(fs_input_unit(report->input));
  for (int64_t item = fs_divide_up(items.first, points) * points; item < items.first + items.count;
       item += points)
    if (gaps[item - items.first] > least &&
        (!report->missed_gaps++ || item / points < report->first_missed_gap))
      report->first_missed_gap = item / points;
}

static void warn_of_missed_gaps(const fs_report *report) {
  const char *path = report->input->config->of[FS_KEY_NAMES].dataset;
  fs_strings names = {0};
  char number[32];
  if (!report->missed_gaps) return;
  snprintf(number, sizeof number, "number %lld", (long long)report->first_missed_gap);
  bool named = path && fs_hdf5_read_strings(report->input->file, path, &names) == 0;
  for (int64_t i = 0; i < report->missed_gaps; i++)
    fs_warn(&report->input->config->warnings, named ? names.items[report->first_missed_gap] : number,
            "the count misses a closed shell at a gap by under 1e-6 of itself, which dopes the system; if "
            "rounded weights are the cause, set solver.closed_shell_tolerance = 1e-6, and if it is meant, "
            "give it as input.excess");
  fs_strings_free(&names);
}

static int put_statuses(const fs_report *report, fs_range items, const double *cells) {
  uint8_t statuses[BLOCK];
  for (int64_t done = 0; done < items.count; done += BLOCK) {
    int64_t count = fs_smaller(BLOCK, items.count - done), status;
    for (int64_t i = 0; i < count; i++)
      statuses[i] = (uint8_t) * (int64_t *)memcpy(&status, cells + done + i, sizeof status);
    FS_TRY(fs_write_at(report->draft.descriptor, statuses, count, report->status_at + items.first + done,
                       report->draft.path));
  }
  return 0;
}

int fs_report_put_results(fs_report *report, fs_range items, const fs_table *results) {
  int64_t end = items.first + items.count;
  for (const fs_field *field = report->fields; field < report->fields + report->field_count; field++) {
    const double *values = fs_table_column(results, field->column);
    FS_TRY(field->per || field->gap ? put_derived(report, field, items, results)
                                    : fs_write_at(report->draft.descriptor, values, items.count * 8,
                                                  field->at + items.first * 8, report->draft.path));
  }
  FS_TRY(put_statuses(report, items, fs_table_column(results, fs_column_number("status"))));
  count_missed_gaps(report, items, fs_table_column(results, fs_column_number("missed_gap")));
  for (int64_t item = items.first; item < end; item++)
    report->done[item / 8] |= (unsigned char)(1 << item % 8);
  report->finished += items.count;
  report->dirty_first = fs_smaller(report->dirty_first, items.first / 8);
  report->dirty_end = fs_larger(report->dirty_end, fs_divide_up(end, 8));
  return 0;
}

int fs_report_checkpoint(fs_report *report) {
  int64_t first = report->dirty_first, bytes = report->dirty_end - first;
  if (bytes <= 0) return 0;
  report->dirty_first = INT64_MAX;
  report->dirty_end = 0;
  FS_TRY(fs_draft_sync(&report->draft));
  FS_TRY(fs_write_at(report->draft.descriptor, report->done + first, bytes, report->done_at + first,
                     report->draft.path));
  return fs_draft_sync(&report->draft);
}

int fs_report_count_statuses(const fs_report *report, int64_t counts[FS_STATUS_LIMIT]) {
  uint8_t statuses[BLOCK];
  for (int64_t first = 0, items = fs_input_items(report->input); first < items; first += BLOCK) {
    int64_t count = fs_smaller(BLOCK, items - first);
    FS_TRY(fs_read_at(report->draft.descriptor, statuses, count, report->status_at + first,
                      report->draft.partial));
    for (int64_t i = 0; i < count; i++) counts[statuses[i] % FS_STATUS_LIMIT]++;
  }
  return 0;
}

/* HDF5's changes to its metadata are not atomic, so all but the results is saved first. */
static int prepare_undo(const fs_report *report) {
  const fs_input *input = report->input;
  fs_range fixed[FS_MOST_FIELDS + 2] = {
      {report->status_at, fs_input_items(input)},
      {report->occupations_at, report->occupations_at > 0 ? input->levels.count * 8 : 0}};
  for (int f = 0; f < report->field_count; f++)
    fixed[2 + f] = (fs_range){report->fields[f].at, fs_input_items(input) * 8};
  return fs_draft_prepare_undo(&report->draft, fixed, 2 + report->field_count);
}

int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fs_validation *validation) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  if (report->finished != fs_input_items(report->input))
    return fs_fail(FERMISOLVE_ERROR_IO, "%lld results are missing",
                   (long long)(fs_input_items(report->input) - report->finished));
  warn_of_missed_gaps(report);
  FS_TRY(fs_report_checkpoint(report));
  FS_TRY(prepare_undo(report));
  int error = fs_hdf5_open(draft->partial, "report", true, &file)
                  ? FERMISOLVE_ERROR_IO
                  : fs_report_add_record(file, report, ranks, count, validation);
  error = fs_hdf5_finish(file, error);
  if (!error) error = fs_draft_move(draft, draft->path);
  if (!error) return 0;
  char cause[FS_MESSAGE_SIZE];
  snprintf(cause, sizeof cause, "%s", fermisolve_last_error());
  fs_draft_undo(draft);
  return fs_fail(error, "%s; every result is kept in %s, and run.resume=true finishes it", cause,
                 draft->partial);
}

void fs_report_close(fs_report *report, bool keep_partial) {
  fs_draft_close(&report->draft, keep_partial);
  free(report->done);
  free(report->fingerprint);
  report->done = NULL;
  report->fingerprint = NULL;
}
