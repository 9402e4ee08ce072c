#include "io/tally.h"

static void note_warning(fs_tally *tally, int warning, int64_t count, int64_t first_item) {
  if (!count) return;
  if (!tally->warnings[warning].count || first_item < tally->warnings[warning].first_item)
    tally->warnings[warning].first_item = first_item;
  tally->warnings[warning].count += count;
}

void fs_tally_add(fs_tally *tally, fs_range items, const int64_t *statuses, const int64_t *warnings) {
  int64_t ok = items.count; /* counted apart, since adding to one cell again and again is slow */
  for (int64_t i = 0; i < items.count; i++) {
    if (statuses[i] != FERMISOLVE_STATUS_OK) {
      assert(statuses[i] > 0 && statuses[i] < FS_STATUS_LIMIT);
      tally->statuses[statuses[i]]++;
      ok--;
    }
    for (int warning = 0; warnings[i] >> warning; warning++)
      note_warning(tally, warning, warnings[i] >> warning & 1, items.first + i);
  }
  tally->statuses[FERMISOLVE_STATUS_OK] += ok;
}

void fs_tally_merge(fs_tally *into, const fs_tally *other) {
  for (int status = 0; status < FS_STATUS_LIMIT; status++) into->statuses[status] += other->statuses[status];
  for (int warning = 0; warning < FS_WARNING_LIMIT; warning++)
    note_warning(into, warning, other->warnings[warning].count, other->warnings[warning].first_item);
}

int64_t fs_tally_refused(const fs_tally *tally) {
  int64_t refused = 0;
  for (int status = FERMISOLVE_STATUS_BAD_ELECTRONS; status < FS_STATUS_LIMIT; status++)
    refused += tally->statuses[status];
  return refused;
}

void fs_tally_warn(const fs_tally *tally, const fs_input *input) {
  const char *path = input->config->of[FS_KEY_NAMES].dataset;
  fs_strings names = {0};
  for (int warning = 0; fermisolve_warning_text(warning); warning++) {
    if (!tally->warnings[warning].count) continue;
    if (path && !names.count) fs_hdf5_read_strings(input->file, path, &names);
    const int64_t system = tally->warnings[warning].first_item / input->problem.points;
    char number[32];
    snprintf(number, sizeof number, "number %lld", (long long)system);
    const bool is_named = names.items && system < names.count;
    fs_warn_of_items(&input->config->warnings, is_named ? names.items[system] : number,
                     tally->warnings[warning].count, input->problem.points > 1,
                     fermisolve_warning_text(warning));
  }
  fs_strings_free(&names);
}
