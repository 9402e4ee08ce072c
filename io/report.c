#include "io/report.h"
#include "io/fingerprint.h"
#include <fcntl.h>
#include <sys/random.h>
#include <unistd.h>

enum { BLOCK = 8192 };

static int64_t done_bytes(const fs_report *report) {
  return fs_divide_up(fs_input_items(report->input), 8);
}

static int find_places(fs_report *report, hid_t file) {
  fs_places *places = &report->places;
  for (int f = 0; f < places->field_count; f++)
    FS_TRY(fs_hdf5_offset(file, places->fields[f].name, &places->fields[f].at));
  if (report->input->config->of[FS_KEY_OCCUPATIONS].integer)
    FS_TRY(fs_hdf5_offset(file, "occupations", &places->occupations_at));
  FS_TRY(fs_hdf5_offset(file, "status", &places->status_at));
  FS_TRY(fs_hdf5_offset(file, "token", &report->token_at));
  return fs_hdf5_offset(file, "checkpoint", &report->done_at);
}

int64_t fs_report_bytes(const fs_report *report) {
  const fs_input *input = report->input;
  int64_t bytes =
      fs_input_items(input) + 8 * input->levels.count * input->config->of[FS_KEY_OCCUPATIONS].integer;
  for (int f = 0; f < report->places.field_count; f++)
    bytes += fs_field_bytes(input, &report->places.fields[f]);
  return bytes;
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
    found = fs_dataset_read(&bits, (fs_range){.first = first, .count = count}, FS_AS_INT64, values);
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

/* Large datasets start at a page, so that ranks seldom write to the same one. */
static int lay_out(fs_report *report) {
  fs_draft *draft = &report->draft;
  const bool paged = fs_report_bytes(report) >= FS_MIB ||
                     report->input->config->of[FS_KEY_WRITERS].integer == FS_WRITERS_ALL;
  hid_t file = -1;
  FS_TRY(fs_draft_open(draft, draft->fresh));
  int error = fs_hdf5_create(draft->fresh, paged ? 4096 : 1, &file);
  if (!error) error = fs_report_lay_out(file, report);
  if (!error) error = find_places(report, file);
  FS_TRY(fs_hdf5_finish(file, error));
  return fs_draft_claim_space(draft);
}

static int mark_all_unsolved(const fs_report *report) {
  const int64_t items = fs_input_items(report->input);
  const int64_t block = fs_smaller(items, FS_MIB);
  void *statuses = fs_allocate(block, 1);
  if (!statuses) return fs_out_of_memory("the statuses");
  memset(statuses, FERMISOLVE_STATUS_NOT_CONVERGED, (size_t)block);
  int error = 0;
  for (int64_t first = 0; first < items && !error; first += block)
    error =
        fs_report_write(report, statuses, fs_smaller(block, items - first), report->places.status_at + first);
  free(statuses);
  return error;
}

/* HDF5 opens the file by its name, which must still be this run's. */
static int reopen(const fs_draft *draft, hid_t *file) {
  FS_TRY(fs_draft_check(draft));
  return fs_hdf5_open(draft->present, "report", true, file) ? FERMISOLVE_ERROR_IO : 0;
}

static int start_afresh(fs_report *report) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  int error = reopen(draft, &file);
  if (!error) error = fs_hdf5_set_text(file, "checkpoint", "fingerprint", report->fingerprint);
  FS_TRY(fs_hdf5_finish(file, error));
  FS_TRY(fs_report_write(report, report->done, done_bytes(report), report->done_at));
  FS_TRY(mark_all_unsolved(report));
  FS_TRY(keep_earlier_checkpoint(report));
  return fs_draft_move(draft, draft->partial);
}

static int count_earlier_results(fs_report *report) {
  uint8_t statuses[BLOCK];
  for (int64_t first = 0, items = fs_input_items(report->input); first < items; first += BLOCK) {
    const int64_t count = fs_smaller(BLOCK, items - first);
    FS_TRY(fs_read_at(report->draft.descriptor, statuses, count, report->places.status_at + first,
                      report->draft.partial));
    for (int64_t i = 0; i < count; i++) {
      const int done = report->done[(first + i) / 8] >> i % 8 & 1;
      report->tally.statuses[statuses[i] % FS_STATUS_LIMIT] += done;
      report->resumed += done;
    }
  }
  report->finished = report->resumed;
  return 0;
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
  if (!error) error = count_earlier_results(report);
  free(earlier);
  fs_hdf5_close(file);
  if (error) fs_draft_close(draft, true);
  return error;
}

int fs_report_begin(fs_report *report, const fs_input *input) {
  const fs_setting *of = input->config->of;
  fs_draft *draft = &report->draft;
  report->input = input;
  report->places = fs_choose_fields(input);
  FS_TRY(fs_draft_plan(draft, of[FS_KEY_OUTPUT_FILE].text));
  if (input->config->path && fs_draft_threatens(draft, input->config->path))
    return fs_refuse("output.file %s is the config file", draft->path);
  for (int64_t i = 0; i < input->files.count; i++)
    if (fs_draft_threatens(draft, input->files.items[i]))
      return fs_refuse("output.file %s is the input file, or holds part of the input", draft->path);
  for (fs_key key = FS_KEY_DEFECTS_FILE; key <= FS_KEY_PHASES; key++)
    if (fs_key_is_path(key) && of[key].text && fs_draft_threatens(draft, of[key].text))
      return fs_refuse("output.file %s is %s.%s", draft->path, fs_key_section(key), fs_key_name(key));
  return of[FS_KEY_RESUME].integer && access(draft->partial, F_OK) == 0 ? 0 : lay_out(report);
}

int fs_report_open(fs_report *report, const char *hardware) {
  report->dirty_first = INT64_MAX;
  report->done = calloc((size_t)done_bytes(report), 1);
  report->hardware = hardware;
  report->fingerprint = fs_fingerprint(report->input, hardware);
  if (!report->done || !report->fingerprint) return fs_out_of_memory("the checkpoint");
  return report->draft.open ? start_afresh(report) : take_up(report);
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
  while (at < items && (report->done[at / 8] >> at % 8 & 1) != wanted) {
    const int byte_without_any = wanted ? 0 : 255;
    at += at % 8 == 0 && report->done[at / 8] == byte_without_any ? 8 : 1;
  }
  return fs_smaller(at, items);
}

int fs_report_unfinished(const fs_report *report, fs_range **ranges, int64_t *count) {
  int64_t items = fs_input_items(report->input);
  int64_t room = 0;
  for (int64_t first = find_bit(report, 0, 0), end; first < items; first = find_bit(report, end, 0)) {
    end = find_bit(report, first, 1);
    if (*count == room) {
      room = 2 * room + 16;
      fs_range *more = realloc(*ranges, (size_t)room * sizeof *more);
      if (!more) return fs_out_of_memory("the unfinished work");
      *ranges = more;
    }
    (*ranges)[(*count)++] = (fs_range){.first = first, .count = end - first};
  }
  return 0;
}

int fs_report_write(const fs_report *report, const void *data, int64_t bytes, int64_t offset) {
  const fs_draft *draft = &report->draft;
  if (report->shared) return fs_write_shared(draft->descriptor, data, bytes, offset, draft->path);
  return fs_write_at(draft->descriptor, data, bytes, offset, draft->path);
}

int fs_report_leave_token(const fs_report *report, fs_token *token) {
  *token = (fs_token){.at = report->token_at};
  memcpy(token->path, report->draft.partial, sizeof token->path);
  if (getrandom(token->bytes, sizeof token->bytes, 0) < 0) return fs_cannot_write(token->path);
  FS_TRY(fs_write_at(report->draft.descriptor, token->bytes, sizeof token->bytes, token->at, token->path));
  return fs_draft_sync(&report->draft);
}

static bool has_token(int descriptor, const fs_token *token) {
  unsigned char found[sizeof token->bytes];
  if (fs_read_at(descriptor, found, sizeof found, token->at, token->path)) return false;
  return memcmp(found, token->bytes, sizeof found) == 0;
}

int fs_open_by_token(const fs_token *token, int *descriptor) {
  *descriptor = open(token->path, O_RDWR | O_CLOEXEC | O_NOFOLLOW);
  if (*descriptor >= 0 && has_token(*descriptor, token)) return 0;
  if (*descriptor >= 0) close(*descriptor);
  *descriptor = -1;
  return fs_refuse(
      "output.writers = all, but this rank does not share rank 0's %s; use a folder that all ranks can "
      "write to, or output.writers = root",
      token->path);
}

void fs_report_mark(fs_report *report, fs_range items) {
  const int64_t end = items.first + items.count;
  for (int64_t item = items.first; item < end;) {
    const int64_t bytes = item % 8 ? 0 : (end - item) / 8;
    memset(report->done + item / 8, 255, (size_t)bytes);
    if (!bytes) report->done[item / 8] |= (unsigned char)(1 << item % 8);
    item += bytes ? 8 * bytes : 1;
  }
  report->finished += items.count;
  report->dirty_first = fs_smaller(report->dirty_first, items.first / 8);
  report->dirty_end = fs_larger(report->dirty_end, fs_divide_up(end, 8));
}

int fs_report_checkpoint(fs_report *report) {
  const int64_t first = report->dirty_first;
  const int64_t bytes = report->dirty_end - first;
  FS_TRY(fs_draft_check(&report->draft));
  if (bytes <= 0) return 0;
  report->dirty_first = INT64_MAX;
  report->dirty_end = 0;
  FS_TRY(fs_draft_sync(&report->draft));
  FS_TRY(fs_report_write(report, report->done + first, bytes, report->done_at + first));
  return fs_draft_sync(&report->draft);
}

/* HDF5's changes to its metadata are not atomic, so all but the results is saved first. */
static int prepare_undo(const fs_report *report) {
  const fs_input *input = report->input;
  const fs_places *places = &report->places;
  fs_range fixed[FS_MOST_FIELDS + 2] = {
      {places->status_at, fs_input_items(input)},
      {places->occupations_at, places->occupations_at > 0 ? input->levels.count * 8 : 0}};
  for (int f = 0; f < places->field_count; f++)
    fixed[2 + f] = (fs_range){places->fields[f].at, fs_field_bytes(input, &places->fields[f])};
  return fs_draft_prepare_undo(&report->draft, fixed, 2 + places->field_count);
}

int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fermisolve_validation *validation) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  if (report->finished != fs_input_items(report->input))
    return fs_fail(FERMISOLVE_ERROR_IO, "%lld results are missing",
                   (long long)(fs_input_items(report->input) - report->finished));
  fs_tally_warn(&report->tally, report->input);
  FS_TRY(fs_report_checkpoint(report));
  if (report->shared) fs_refresh_shared(draft->descriptor);
  FS_TRY(prepare_undo(report));
  int error = reopen(draft, &file);
  if (!error) error = fs_report_add_record(file, report, ranks, count, validation);
  error = fs_hdf5_finish(file, error);
  if (!error) error = fs_draft_move(draft, draft->path);
  if (!error) return 0;
  fs_kept_error cause = {0};
  fs_keep_error(&cause, error);
  FS_TRY(fs_draft_check(draft));
  fs_draft_undo(draft);
  return fs_fail(error, "%s; every result is kept in %s, and run.resume=true finishes it", cause.message,
                 draft->partial);
}

void fs_report_close(fs_report *report, bool keep_partial) {
  fs_draft_close(&report->draft, keep_partial);
  free(report->done);
  free(report->fingerprint);
  report->done = NULL;
  report->fingerprint = NULL;
}
