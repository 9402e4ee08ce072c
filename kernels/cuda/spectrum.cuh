/* A list of levels on a GPU. lanes.cu and block.cu each have a kind of spectrum, for which they define
 * fs_run_on_gpu. This file joins that one function to the solver. */
#pragma once

#include "cuda/launch.h"
#include "cuda/passes.cuh"
#include "numerics/solve.h"

/* Runs a pass, and gives every thread of the team its results. */
template <class Pass>
FS_INLINE void fs_run_on_gpu(fs_spectrum *spectrum, int source, const Pass &pass, double *sums);

/* Makes the compiler read the team's notes anew after this, and so not hold them in registers across it. */
FS_INLINE void fs_forget_notes() {
  asm volatile("" ::: "memory");
}

template <class Pass>
FS_INLINE void fs_run_and_note(fs_spectrum *spectrum, int source, const Pass &pass, double *sums) {
  fs_note_pass(spectrum, source, std::is_same_v<Pass, fs_histogram_pass>);
  fs_forget_notes();
  fs_run_on_gpu(spectrum, source, pass, sums);
  fs_forget_notes();
}

FS_STEP void fs_run_range(fs_spectrum *spectrum, int source, const fs_range_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_histogram(fs_spectrum *spectrum, int source, const fs_histogram_pass *pass,
                              double *bins_short) {
  fs_run_and_note(spectrum, source, *pass, bins_short);
}
FS_STEP void fs_run_select(fs_spectrum *spectrum, int source, const fs_select_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_survey(fs_spectrum *spectrum, const fs_survey_pass *pass, double *sums) {
  fs_run_and_note(spectrum, FS_EVERY_LEVEL, *pass, sums);
}
FS_STEP void fs_run_count(fs_spectrum *spectrum, int source, const fs_count_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_tails(fs_spectrum *spectrum, int source, const fs_tails_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_observe(fs_spectrum *spectrum, int source, const fs_observe_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_occupy(fs_spectrum *spectrum, const fs_occupy_pass *pass) {
  fs_run_and_note(spectrum, FS_EVERY_LEVEL, *pass, nullptr);
}
FS_STEP void fs_run_estimate(fs_spectrum *spectrum, int source, const fs_estimate_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}
FS_STEP void fs_run_expand(fs_spectrum *spectrum, int source, const fs_expand_pass *pass, double *sums) {
  fs_run_and_note(spectrum, source, *pass, sums);
}

/* Solves one run of a system's points, if the launch takes systems of that length. `lanes` is how many share
 * its levels. The notes are the team's, in shared memory. A system that is longer than its batch says is
 * refused. */
FS_STEP void fs_solve_run(fs_spectrum *spectrum, const fs_batch &batch, const fs_launch &launch, int lanes,
                          int64_t system, int run, fs_notes *notes) {
  spectrum->system = fs_batch_system(&batch, system);
  const int64_t length = max(int64_t(0), min(spectrum->system.length, batch.length));
  if (length < launch.shortest || length > launch.longest) return;
  spectrum->terms_per_lane = int(length) / lanes;
  spectrum->capacity = fs_team_capacity(length, lanes);
  spectrum->keeps_no_weights = !fs_keeps_weights(spectrum->is_long, &spectrum->system);

  const fs_range points = fs_points_of_run(&batch, &launch, system, run);
  const int end = int(points.first + points.count);
  bool follows_on = false;
  for (int point = int(points.first); point < end; point++, follows_on = true) {
    if (length == spectrum->system.length) {
      fs_solve_point(spectrum, &batch, system, point, follows_on, notes);
    } else if (fs_stores_results(spectrum)) {
      const fs_results refused = fs_blank_results(FERMISOLVE_STATUS_BAD_LEVEL);
      fs_store_results(&batch.outputs, fs_row_of(&batch, system, point), &refused);
    }
  }
}
