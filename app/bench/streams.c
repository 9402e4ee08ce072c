/* Real spectra as the frames of a trajectory, from a file to a report. */
#include "app/bench/spectra.h"
#include "app/generate.h"
#include <unistd.h>

#define STANDARD_FILE "stream, standard"

enum { BLOCK_LEVELS = 1 << 23, RESULT_BYTES = 41 }; /* five doubles and a status */

/* The file repeats one block of frames. */
typedef struct {
  const fs_bench *bench;
  const fermisolve_problem *spectrum;
  int64_t frames, in_block;
  double *block;
} stream;

static int make_frame(void *context, int64_t frame) {
  const stream *s = context;
  const double *levels = s->spectrum->levels;
  for (int64_t i = 0; i < s->spectrum->length; i++)
    s->block[frame * s->spectrum->length + i] = fs_frame_level(levels[i], frame, i);
  return 0;
}

static int fill(hid_t file, const fs_draft *draft, void *context) {
  stream *s = context;
  const fermisolve_problem *p = s->spectrum;
  int64_t offset;
  FS_TRY(fs_hdf5_write_doubles(file, "weights", p->length, p->weights));
  FS_TRY(fs_hdf5_write_doubles(file, "electrons", 1, &p->electrons.value));
  FS_TRY(fs_hdf5_write_doubles(file, "excess", 1, &p->excess.value));
  FS_TRY(fs_hdf5_write_doubles(file, "kT", 1, &p->kT.value));
  FS_TRY(fs_hdf5_set_text(file, "/", "smearing", fermisolve_smearing_name(p->smearing)));
  FS_TRY(fs_hdf5_set_integer(file, "/", "order", p->order));
  FS_TRY(fs_hdf5_reserve(file, "levels", H5T_NATIVE_DOUBLE, 2,
                         (hsize_t[]){(hsize_t)s->frames, (hsize_t)p->length}));
  FS_TRY(fs_hdf5_offset(file, "levels", &offset));
  FS_TRY(fs_pool_run(s->bench->pool, s->in_block, make_frame, s));
  for (int64_t first = 0; first < s->frames; first += s->in_block)
    FS_TRY(fs_write_at(draft->descriptor, s->block,
                       fs_smaller(s->in_block, s->frames - first) * p->length * 8,
                       offset + first * p->length * 8, draft->fresh));
  return 0;
}

static int write_stream(const fs_bench *bench, const fermisolve_problem *spectrum, int64_t frames) {
  fs_draft draft = {0};
  stream s = {bench, spectrum, frames, fs_smaller(frames, fs_divide_up(BLOCK_LEVELS, spectrum->length))};
  s.block = fs_allocate(s.in_block * spectrum->length, sizeof *s.block);
  unlink(bench->input);
  int error = s.block ? fs_draft_plan(&draft, bench->input) : fs_out_of_memory("frames");
  if (!error) error = fs_write_input(&draft, 1, fill, &s);
  free(s.block);
  return error;
}

static int measure_stream(fs_bench *bench, const fs_spectrum *spectrum, bool first, bool last) {
  const int64_t frames = fs_divide_up(bench->stream_bytes, spectrum->problem.length * 8);
  const double bytes = 8.0 * (double)(frames * spectrum->problem.length);
  char name[80];
  FS_TRY(write_stream(bench, &spectrum->problem, frames));
  for (int properties = 0; properties < 2; properties++) {
    snprintf(name, sizeof name, "stream, %s%s", spectrum->name, properties ? ", properties" : "");
    FS_TRY(fs_measure_run(bench, name, STANDARD_FILE, bytes, 0,
                          properties ? "output.properties=true" : "output.properties=false"));
  }
  if (first) FS_TRY(fs_measure_writing(bench, "results", frames * RESULT_BYTES, "output.properties=false"));
  return first || last ? fs_measure_validation(bench, spectrum->name, bytes, "output.properties=false") : 0;
}

int fs_bench_streams(fs_bench *bench) {
  const fs_recipe recipe =
      FS_STANDARD_RECIPE(fs_divide_up(bench->stream_bytes, (int64_t)FS_STANDARD_LEVELS * 8));
  FS_TRY(fs_generate(bench->input, &recipe));
  FS_TRY(fs_measure_run(bench, STANDARD_FILE, FS_PINNED_ROW, 8.0 * (double)(recipe.systems * recipe.levels),
                        0, "output.properties=false"));
  for (int number = 0; number < FS_SPECTRA; number++) {
    fs_spectrum spectrum;
    int error = fs_make_spectrum(bench, number, &spectrum);
    if (!error) error = measure_stream(bench, &spectrum, number == 0, number == FS_SPECTRA - 1);
    free((void *)spectrum.problem.levels);
    FS_TRY(error);
  }
  fs_summarise(bench, STANDARD_FILE);
  return 0;
}
