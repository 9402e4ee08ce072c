#include "io/write_input.h"

int fs_write_input(fs_draft *draft, int version, fs_input_filler fill, void *context) {
  hid_t file = -1;
  int error = fs_draft_open(draft, draft->fresh);
  if (!error) error = fs_hdf5_create(draft->fresh, 1, &file);
  if (!error) error = fs_hdf5_set_integer(file, "/", "format_version", version);
  if (!error) error = fill(file, draft, context);
  error = fs_hdf5_finish(file, error);
  if (!error) error = fs_draft_move(draft, draft->path);
  fs_draft_close(draft, false);
  return error;
}
