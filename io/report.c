#include "io/report.h"
#include "common.h"
#include <sys/stat.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK = 8192 };

static int64_t done_bytes(const fs_report *report) {
  return fs_divide_up(fs_input_items(report->input), 8);
}

/* Lines of "name: value" for everything that the results' bits depend on. Files count as changed if their
 * size or time of modification has, since hashing them would take as long as the run. */
static char *make_fingerprint(const fs_input *input, const char *hardware) {
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) return NULL;
  uLong stamp = 0;
  for (int64_t i = -1; i < input->files.count; i++) {
    struct stat status = {0};
    stat(i < 0 ? input->config->of[FS_KEY_FILE].text : input->files.items[i], &status);
    int64_t facts[] = {status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    stamp = crc32(stamp, (const Bytef *)facts, sizeof facts);
  }
  fs_config_fingerprint(input->config, out);
  fprintf(out, "input.file: size and time stamp %08lx\nthe hardware: %s\nthe program version: %s\n", stamp,
          hardware, FERMISOLVE_VERSION);
  fclose(out);
  return text;
}

static int compare_fingerprints(const fs_report *report, const char *then, const char *now) {
  while (*now) {
    int length = (int)strcspn(now, "\n"), earlier = (int)strcspn(then, "\n"), name = (int)strcspn(now, ":\n");
    if (length != earlier || strncmp(then, now, (size_t)length) != 0) {
      int skip = (int)fs_smaller(name + 2, fs_smaller(length, earlier));
      return fs_refuse("cannot resume %s: %.*s has changed from \"%.*s\" to \"%.*s\"; restore it, or set "
                       "run.resume = false to start afresh",
                       report->draft.partial, name, now, earlier - skip, then + skip, length - skip,
                       now + skip);
    }
    now += length + (now[length] != 0);
    then += earlier + (then[earlier] != 0);
  }
  return 0;
}

static int find_places(fs_report *report, hid_t file) {
  for (int f = 0; f < report->field_count; f++)
    FS_TRY(fs_hdf5_offset(file, report->fields[f].name, &report->fields[f].at));
  if (report->input->config->of[FS_KEY_OCCUPATIONS].integer)
    FS_TRY(fs_hdf5_offset(file, "occupations", &report->occupations_at));
  FS_TRY(fs_hdf5_offset(file, "status", &report->status_at));
  return fs_hdf5_offset(file, "checkpoint", &report->done_at);
}

static int start_afresh(fs_report *report, const char *fingerprint) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  FS_TRY(fs_draft_open(draft, draft->fresh));
  int error = fs_hdf5_create(draft->fresh, &file);
  if (!error) error = fs_report_lay_out(file, report, fingerprint);
  if (!error) error = find_places(report, file);
  FS_TRY(fs_hdf5_finish(file, error));
  FS_TRY(fs_draft_claim_space(draft));
  FS_TRY(fs_write_at(draft->descriptor, report->done, done_bytes(report), report->done_at, draft->path));
  return fs_draft_move(draft, draft->partial);
}

static int take_up(fs_report *report, const char *fingerprint) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  char *earlier = NULL;
  FS_TRY(fs_draft_open(draft, draft->partial));
  int error = fs_hdf5_open(draft->partial, "checkpoint", false, &file);
  if (!error) error = fs_hdf5_text_attribute(file, "checkpoint", "fingerprint", &earlier);
  if (!error)
    error = earlier ? compare_fingerprints(report, earlier, fingerprint)
                    : fs_refuse("cannot resume %s: it holds no checkpoint", draft->partial);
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
  for (int64_t i = -1; i < input->files.count; i++)
    if (fs_draft_threatens(draft, i < 0 ? of[FS_KEY_FILE].text : input->files.items[i]))
      return fs_refuse("output.file %s is the input file, or holds part of the input", draft->path);
  report->dirty_first = INT64_MAX;
  report->done = calloc((size_t)done_bytes(report), 1);
  char *fingerprint = make_fingerprint(input, hardware);
  bool resume = of[FS_KEY_RESUME].integer && access(draft->partial, F_OK) == 0;
  int error = !report->done || !fingerprint ? fs_out_of_memory("the checkpoint")
              : resume                      ? take_up(report, fingerprint)
                                            : start_afresh(report, fingerprint);
  free(fingerprint);
  return error;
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

static int put_per_volume(const fs_report *report, const fs_field *field, fs_range items,
                          const double *per_cell) {
  const fermisolve_values *volume = report->input->columns[FS_INPUT_VOLUME].member;
  double values[BLOCK];
  for (int64_t done = 0; done < items.count; done += BLOCK) {
    int64_t count = fs_smaller(BLOCK, items.count - done), first = items.first + done;
    for (int64_t i = 0; i < count; i++)
      values[i] = per_cell[done + i] /
                  (volume->data ? volume->data[(first + i) / report->input->problem.points] : volume->value);
    FS_TRY(
        fs_write_at(report->draft.descriptor, values, count * 8, field->at + first * 8, report->draft.path));
  }
  return 0;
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
    FS_TRY(field->per_volume ? put_per_volume(report, field, items, values)
                             : fs_write_at(report->draft.descriptor, values, items.count * 8,
                                           field->at + items.first * 8, report->draft.path));
  }
  FS_TRY(put_statuses(report, items, fs_table_column(results, fs_column_number("status"))));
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

int fs_report_publish(fs_report *report, const fs_rank_record *ranks, int count,
                      const fs_validation *validation) {
  fs_draft *draft = &report->draft;
  hid_t file = -1;
  if (report->finished != fs_input_items(report->input))
    return fs_fail(FERMISOLVE_ERROR_IO, "%lld results are missing",
                   (long long)(fs_input_items(report->input) - report->finished));
  /* HDF5's changes to its metadata are not atomic, so the file stops being a checkpoint while it makes them.
   */
  FS_TRY(fs_report_checkpoint(report));
  FS_TRY(fs_draft_move(draft, draft->fresh));
  int error = fs_hdf5_open(draft->fresh, "report", true, &file)
                  ? FERMISOLVE_ERROR_IO
                  : fs_report_add_record(file, report, ranks, count, validation);
  FS_TRY(fs_hdf5_finish(file, error));
  return fs_draft_move(draft, draft->path);
}

void fs_report_close(fs_report *report, bool keep_partial) {
  fs_draft_close(&report->draft, keep_partial);
  free(report->done);
  report->done = NULL;
}
