#include "app/scissor.h"

/* A system without a gap is left as it is, and marked by its scissor. */
typedef struct {
  const fs_input *input;
  const fs_job *job;
  double *cuts, *scissors;
} edges;

static int take_edges(void *sink, const fs_delivery *delivery) {
  const edges *found = sink;
  const bool to_gap = found->input->config->of[FS_KEY_GAP].text;
  for (int64_t row = 0; row < delivery->items.count; row++) {
    const fs_results results = fs_table_row(&delivery->results, row);
    int64_t system = delivery->items.first + row;
    double gap = results.of[FS_RESULT_CBM] - results.of[FS_RESULT_VBM];
    double scissor = fs_input_value(found->input, FS_INPUT_CORRECTION, system) - (to_gap ? gap : 0);
    bool opens = gap > 0 && isfinite(gap + scissor) &&
                 results.of[FS_RESULT_CBM] + scissor > results.of[FS_RESULT_VBM] && gap + scissor > 0;
    found->cuts[system] = opens ? results.of[FS_RESULT_VBM] : FS_INFINITY;
    found->scissors[system] = opens ? scissor : FS_NAN;
  }
  return 0;
}

static int poll_job(void *sink) {
  const fs_job *job = ((edges *)sink)->job;
  return job->poll(job->sink);
}

int fs_find_scissors(fs_engine *engine, const fs_job *job, fs_input *input) {
  const int64_t systems = input->problem.systems, points = job->whole.points;
  edges found = {input, job, fs_allocate(systems, sizeof(double)), fs_allocate(systems, sizeof(double))};
  fs_range *ranges = fs_allocate(job->range_count, sizeof *ranges);
  fs_job cold = {fs_neutral_batch(&job->whole),
                 job->level_weights,
                 false,
                 {fs_columns_of_kind(FERMISOLVE_COLUMN_PROPERTY)},
                 ranges,
                 0,
                 job->read,
                 job->source,
                 take_edges,
                 poll_job,
                 &found,
                 job->method_of,
                 job->methods};
  for (int64_t r = 0, done = 0; ranges && r < job->range_count; r++) {
    int64_t first = fs_larger(done, job->ranges[r].first / points);
    done = fs_divide_up(job->ranges[r].first + job->ranges[r].count, points);
    ranges[cold.range_count++] = (fs_range){first, done - first};
  }
  int error = ranges && found.cuts && found.scissors ? fs_engine_run(engine, &cold, &(fs_timing){0})
                                                     : fs_out_of_memory("the band edges");
  input->cuts = found.cuts;
  input->scissors = found.scissors;
  free(ranges);
  return error;
}

void fs_mark_gapless(const fs_input *input, const fs_job *job, const fs_delivery *delivery) {
  const fs_outputs outputs = fs_outputs_to(&delivery->results);
  const fs_results refused = fs_blank_results(FERMISOLVE_STATUS_NO_GAP);
  for (int64_t row = 0; input->scissors && row < delivery->items.count; row++) {
    int64_t system = (delivery->items.first + row) / job->whole.points;
    if (!isnan(input->scissors[system]) ||
        fs_bits(outputs.columns[FS_RESULT_STATUS][row]) >= FERMISOLVE_STATUS_BAD_ELECTRONS)
      continue;
    fs_store_results(&outputs, row, &refused);
    for (int list = 0; list < FS_LISTS; list++)
      for (int entry = 0; entry < delivery->results.columns.entries[list]; entry++)
        *fs_list_entry(&outputs.lists[list], row, entry) = FS_NAN;
    fs_range levels = fs_levels_of(&job->whole, system);
    for (int64_t i = 0; delivery->occupations && i < levels.count; i++)
      delivery->occupations[levels.first - delivery->levels.first + i] = FS_NAN;
  }
}
