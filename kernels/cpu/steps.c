/* The host as a processor, with the CPU's solver or the reference. */
#include "cpu/cpu.h"
#include "observe/sums.h"
#include "reference/bands.h"
#include "reference/reference.h"

const fs_cpu_solver *fs_best_cpu_solver(void) {
#ifdef FS_WITH_AVX512
  if (__builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512dq") &&
      __builtin_cpu_supports("avx512vl"))
    return &fs_cpu_avx512;
#endif
#ifdef FS_WITH_AVX2
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) return &fs_cpu_avx2;
#endif
  return &fs_cpu_generic;
}

static int allocate(const fs_processor *processor, int64_t doubles, double **memory) {
  (void)processor;
  *memory = fs_allocate(doubles, sizeof **memory);
  return *memory ? 0 : fs_out_of_memory("a copy of the levels");
}

static void release(const fs_processor *processor, double *memory) {
  (void)processor;
  free(memory);
}

static int copy(const fs_processor *processor, double *to, const double *from, int64_t doubles) {
  (void)processor;
  memcpy(to, from, (size_t)doubles * sizeof *to);
  return 0;
}

static int move_levels(const fs_processor *processor, const fs_batch *batch,
                       const fs_correction *correction) {
  (void)processor;
  for (int64_t system = 0; system < fs_systems_of(batch).count; system++)
    fs_move_levels(batch, correction, system, 0, 1);
  return 0;
}

static int solve_on_cpu(const fs_processor *processor, const fs_batch *batch) {
  return fs_best_cpu_solver()->solve(batch, processor->pool, processor->stop);
}

/* Sums run over blocks of levels and then over the blocks, so that rounding grows slowly with the length. */
static void observe_entries(const fs_batch *batch, int64_t row, int observable, int first_entry) {
  enum { BLOCK = 4096 };
  const fs_solved_item solved = fs_solved_item_at(batch, row);
  double sums[FS_ENTRIES_AT_ONCE] = {0};
  for (int64_t first = 0; first < solved.system.length; first += BLOCK) {
    double block[FS_ENTRIES_AT_ONCE] = {0};
    fs_add_observed_levels(batch, &solved, observable, first_entry, first,
                           fs_smaller(first + BLOCK, solved.system.length), 1, block);
    for (int k = 0; k < FS_ENTRIES_AT_ONCE; k++) sums[k] += block[k];
  }
  fs_store_observed(batch, &solved, row, observable, first_entry, sums);
}

static int observe_on_cpu(const fs_processor *processor, const fs_batch *batch) {
  for (int64_t row = 0; row < batch->items; row++) {
    if (fs_should_stop(processor->stop)) return FERMISOLVE_STOPPED;
    for (int observable = 0; observable < FERMISOLVE_MAX_OBSERVABLES; observable++) {
      if (!batch->outputs.shaped[FS_OBSERVED + observable].data) continue;
      for (int entry = 0; entry < fs_observable_width(batch, observable); entry += FS_ENTRIES_AT_ONCE)
        observe_entries(batch, row, observable, entry);
    }
  }
  return 0;
}

static int transport_on_cpu(const fs_processor *processor, const fs_batch *batch) {
  return fs_best_cpu_solver()->transport(batch, processor->stop);
}

static int process_on_cpu(const fs_processor *processor, const fs_batch *batch) {
  return fs_host_solve_batch(batch, NULL, FERMISOLVE_BACKEND_CPU, processor->pool, processor->stop);
}

static const fs_walker *walker_of_cpu(void) {
  return fs_best_cpu_solver()->walker;
}

static int solve_by_reference(const fs_processor *processor, const fs_batch *batch) {
  for (int64_t row = 0; row < batch->items; row++) {
    if (fs_should_stop(processor->stop)) return FERMISOLVE_STOPPED;
    FS_TRY(fs_reference_item(batch, row, NULL));
  }
  return 0;
}

static int observe_by_reference(const fs_processor *processor, const fs_batch *batch) {
  for (int64_t row = 0; row < batch->items; row++) {
    if (fs_should_stop(processor->stop)) return FERMISOLVE_STOPPED;
    fs_reference_observe(batch, row, NULL);
  }
  return 0;
}

static int transport_by_reference(const fs_processor *processor, const fs_batch *batch) {
  for (int64_t row = 0; row < batch->items; row++) {
    if (fs_should_stop(processor->stop)) return FERMISOLVE_STOPPED;
    fs_reference_transport(batch, row);
  }
  return 0;
}

static int process_by_reference(const fs_processor *processor, const fs_batch *batch) {
  return fs_host_solve_batch(batch, NULL, FERMISOLVE_BACKEND_REFERENCE, processor->pool, processor->stop);
}

static const fs_walker *walker_of_reference(void) {
  return &fs_reference_walker;
}

const fs_steps fs_cpu_steps = {.allocate = allocate,
                               .release = release,
                               .copy = copy,
                               .move_levels = move_levels,
                               .solve = solve_on_cpu,
                               .observe = observe_on_cpu,
                               .transport = transport_on_cpu,
                               .process = process_on_cpu,
                               .walker = walker_of_cpu};

const fs_steps fs_reference_steps = {.allocate = allocate,
                                     .release = release,
                                     .copy = copy,
                                     .move_levels = move_levels,
                                     .solve = solve_by_reference,
                                     .observe = observe_by_reference,
                                     .transport = transport_by_reference,
                                     .process = process_by_reference,
                                     .walker = walker_of_reference};
