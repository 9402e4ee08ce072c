/* Standard systems from a file, under each setting that bears on the pipeline's speed. */
#include "app/bench/bench.h"
#include "app/generate.h"
#include <fcntl.h>
#include <unistd.h>

/* Makes the scratch input, of standard systems up to that size. */
static int generate(const fs_bench *bench, int64_t bytes, fs_recipe *recipe) {
  recipe->systems = fs_divide_up(bytes, recipe->levels * 8);
  return fs_generate(bench->input, recipe);
}

static int measure(fs_bench *bench, const fs_recipe *recipe, const char *name, const char *baseline,
                   const char *settings) {
  return fs_measure_run(bench, name, baseline,
                        (double)(recipe->systems * recipe->levels * (recipe->single ? 4 : 8)),
                        (double)recipe->systems, settings);
}

typedef struct {
  const fs_bench *bench;
  int descriptor;
  int64_t pieces;
} plain_read;

static int read_pieces(void *context, int64_t thread) {
  const plain_read *r = context;
  char *piece = malloc(FS_MIB);
  int error = piece ? 0 : fs_out_of_memory("a piece");
  for (int64_t i = thread; i < r->pieces && !error; i += r->bench->threads)
    error = fs_read_at(r->descriptor, piece, FS_MIB, i * FS_MIB, r->bench->input);
  free(piece);
  return error;
}

/* Reads the file as the engine's workers do, and does nothing with it. */
static int read_alone(void *context, double *seconds, fermisolve_validation *check) {
  (void)check;
  const plain_read *r = context;
  double start = fs_seconds();
  FS_TRY(fs_pool_run(r->bench->pool, r->bench->threads, read_pieces, context));
  *seconds = fs_seconds() - start;
  return 0;
}

static int bench_page_cache(fs_bench *bench, const char *name) {
  plain_read r = {.bench = bench,
                  .descriptor = open(bench->input, O_RDONLY | O_CLOEXEC),
                  .pieces = bench->stream_bytes / FS_MIB};
  if (r.descriptor < 0) return fs_fail(FERMISOLVE_ERROR_IO, "cannot read %s", bench->input);
  int error = fs_measure(bench, name, NULL, (double)(r.pieces * FS_MIB), 0, read_alone, &r);
  close(r.descriptor);
  return error;
}

int fs_bench_files(fs_bench *bench) {
  const char *copy = "file, gpu, transfer copy";
  const char *small = "file, gpu, chunk_size 512KiB";
  const char *one_core = "file / 8, cpu, one thread";
  const char *cache = "ceiling: page cache, all threads";
  fs_recipe recipe = FS_STANDARD_RECIPE(0);
  FS_TRY(generate(bench, bench->stream_bytes, &recipe));
  FS_TRY(bench_page_cache(bench, cache));
  if (bench->gpu) {
    FS_TRY(measure(bench, &recipe, copy, FS_PINNED_ROW, "run.backend=gpu run.transfer=copy"));
    fs_compare(bench, copy, cache);
    fs_compare(bench, copy, FS_NAIVE_ROW);
    FS_TRY(measure(bench, &recipe, "file, gpu, transfer mapped", FS_PINNED_ROW,
                   "run.backend=gpu run.transfer=mapped"));
    FS_TRY(
        measure(bench, &recipe, "file, gpu, chunk_size 8MiB", copy, "run.backend=gpu run.chunk_size=8MiB"));
    FS_TRY(measure(bench, &recipe, "file, gpu, chunk_size 256MiB", copy,
                   "run.backend=gpu run.chunk_size=256MiB"));
    FS_TRY(measure(bench, &recipe, small, copy, "run.backend=gpu run.chunk_size=512KiB"));
  }
  FS_TRY(measure(bench, &recipe, "file, cpu, all threads", FS_MEMORY_ROW, "run.backend=cpu"));

  FS_TRY(generate(bench, bench->stream_bytes / 8, &recipe));
  if (bench->gpu)
    FS_TRY(measure(bench, &recipe, "file / 8, gpu, chunk_size 512KiB", small,
                   "run.backend=gpu run.chunk_size=512KiB"));
  FS_TRY(measure(bench, &recipe, one_core, NULL, "run.backend=cpu run.threads=1"));
  fs_compare(bench, "file, cpu, all threads", one_core);
  FS_TRY(fs_measure_writing(bench, "occupations", recipe.systems * recipe.levels * 8,
                            "output.occupations=true"));
  if (!bench->gpu) return 0;
  recipe.single = true;
  FS_TRY(generate(bench, bench->stream_bytes / 4, &recipe));
  return measure(bench, &recipe, "file / 4 in float32, gpu", copy, "run.backend=gpu");
}

int fs_bench_gzip(fs_bench *bench) {
  fs_recipe recipe = FS_STANDARD_RECIPE(0);
  recipe.gzip = 1;
  FS_TRY(generate(bench, fs_smaller(bench->stream_bytes, 256 * FS_MIB), &recipe));
  FS_TRY(measure(bench, &recipe, "gzip file, one thread", NULL, "run.threads=1"));
  return measure(bench, &recipe, "gzip file, all threads", "gzip file, one thread", "run.threads=auto");
}
