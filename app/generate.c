/* The generate command. */
#include "app/generate.h"
#include "app/commands.h"
#include "common.h"
#include "io/input.h"
#include <zlib.h>

static const char usage[] =
    "usage: fermisolve generate -o FILE [OPTION...]\n"
    "Writes seeded systems with levels uniform on [0, 1] eV. The defaults give standard systems.\n\n"
    "  --systems N     how many (100)\n"
    "  --levels N      levels in each (64000)\n"
    "  --seed N        (1)\n"
    "  --kT X          in eV (0.025)\n"
    "  --filling X     the fraction of the weight that is filled (0.5)\n"
    "  --gap X         open a gap of X eV above the first half of the levels (0)\n"
    "  --arrange NAME  shuffled, sorted or bands (shuffled)\n"
    "  --weights       give the levels weights from 0.5 to 1.5, the same in all systems\n"
    "  --ragged        draw each system's length from 1 to --levels; not with --weights\n"
    "  --float32       store the levels in single precision\n"
    "  --gzip LEVEL    compress them, at level 1 to 9\n";

enum { BLOCK_LEVELS = 131072 };

/* The levels are written in blocks, which are the chunks if they are compressed. */
typedef struct {
  const fs_recipe *recipe;
  fermisolve_problem layout; /* of the systems among the levels */
  int64_t *offsets;
  double *weights, *electrons;
  const fs_draft *draft;
  hid_t dataset;
  int64_t at;          /* in the file, if not compressed */
  int64_t rows, width; /* of the dataset, with a ragged one as one row */
  int64_t block_rows, block_width;
} generator;

static void fill_levels(const generator *g, fs_range range, void *out) {
  int64_t system = 0;
  for (int64_t step = (int64_t)1 << 30; step; step /= 2)
    if (system + step < g->recipe->systems &&
        fs_problem_first_level(&g->layout, system + step) <= range.first)
      system += step;
  for (int64_t done = 0; done < range.count; system++) {
    const int64_t first = fs_problem_first_level(&g->layout, system);
    const fs_range own = {.first = first, .count = fs_problem_first_level(&g->layout, system + 1) - first};
    for (int64_t i = range.first + done - own.first; i < own.count && done < range.count; i++, done++) {
      double level = fs_synthetic_level(g->recipe, system, i, own.count);
      if (g->recipe->single)
        ((float *)out)[done] = (float)level;
      else
        ((double *)out)[done] = level;
    }
  }
}

static int write_chunk(const generator *g, const hsize_t *corner, const void *levels, uLong bytes) {
  uLongf size = compressBound(bytes);
  Bytef *packed = malloc(size);
  int error = packed && compress2(packed, &size, levels, bytes, (int)g->recipe->gzip) == Z_OK
                  ? 0
                  : fs_out_of_memory("compression");
  fs_hdf5_lock();
  if (!error && H5Dwrite_chunk(g->dataset, H5P_DEFAULT, 0, corner + g->recipe->ragged, size, packed) < 0)
    error = fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", g->draft->path, fs_hdf5_reason());
  fs_hdf5_unlock();
  free(packed);
  return error;
}

static int write_block(void *context, int64_t index) {
  const generator *g = context;
  int64_t across = fs_divide_up(g->width, g->block_width);
  int64_t row = index / across * g->block_rows;
  int64_t column = index % across * g->block_width;
  int64_t size = g->recipe->single ? 4 : 8;
  fs_range range = {row * g->width + column,
                    fs_smaller(g->block_rows, g->rows - row) * fs_smaller(g->block_width, g->width - column)};
  void *levels = calloc((size_t)(g->block_rows * g->block_width), (size_t)size);
  if (!levels) return fs_out_of_memory("levels");
  fill_levels(g, range, levels);
  int error = g->recipe->gzip ? write_chunk(g, (hsize_t[]){(hsize_t)row, (hsize_t)column}, levels,
                                            (uLong)(g->block_rows * g->block_width * size))
                              : fs_write_at(g->draft->descriptor, levels, range.count * size,
                                            g->at + range.first * size, g->draft->path);
  free(levels);
  return error;
}

static int create_levels(generator *g, hid_t file) {
  const fs_recipe *recipe = g->recipe;
  hsize_t shape[] = {(hsize_t)g->rows, (hsize_t)g->width};
  hsize_t chunk[] = {(hsize_t)g->block_rows, (hsize_t)g->block_width};
  hid_t type = recipe->single ? H5T_NATIVE_FLOAT : H5T_NATIVE_DOUBLE;
  int rank = 2 - recipe->ragged;
  if (!recipe->gzip) {
    FS_TRY(fs_hdf5_reserve(file, "levels", type, rank, shape + recipe->ragged));
    return fs_hdf5_offset(file, "levels", &g->at);
  }
  hid_t space = H5Screate_simple(rank, shape + recipe->ragged, NULL);
  hid_t creation = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_chunk(creation, rank, chunk + recipe->ragged);
  H5Pset_deflate(creation, (unsigned)recipe->gzip);
  g->dataset = H5Dcreate2(file, "levels", type, space, H5P_DEFAULT, creation, H5P_DEFAULT);
  fs_hdf5_close(creation);
  fs_hdf5_close(space);
  return g->dataset >= 0
             ? 0
             : fs_fail(FERMISOLVE_ERROR_IO, "cannot write %s: %s", g->draft->path, fs_hdf5_reason());
}

static int write_scalars(generator *g, hid_t file) {
  const fs_recipe *recipe = g->recipe;
  int64_t counts = recipe->ragged ? recipe->systems : 1;
  g->electrons = fs_allocate(counts, sizeof(double));
  g->offsets = fs_allocate(counts + 1, sizeof(int64_t));
  g->weights = fs_allocate(recipe->weights ? recipe->levels : 0, sizeof(double));
  if (!g->electrons || !g->offsets || !g->weights) return fs_out_of_memory("the systems");
  g->offsets[0] = 0;
  for (int64_t s = 0; s < counts; s++) {
    int64_t length = recipe->ragged ? 1 + (int64_t)(fs_random(recipe->seed, -2, s) * (double)recipe->levels)
                                    : recipe->levels;
    int64_t filled = recipe->gap > 0 ? length / 2 : length;
    long double weight = recipe->weights ? 0 : filled;
    for (int64_t i = 0; recipe->weights && i < length; i++) {
      g->weights[i] = fs_synthetic_weight(recipe, i);
      if (i < filled) weight += g->weights[i];
    }
    g->offsets[s + 1] = g->offsets[s] + length;
    g->electrons[s] = (double)(weight * recipe->filling * (recipe->gap > 0 ? 2 : 1));
  }
  g->layout = (fermisolve_problem){.offsets = recipe->ragged ? g->offsets : NULL, .length = recipe->levels};
  if (recipe->ragged)
    FS_TRY(fs_hdf5_write(file, "offsets", H5T_NATIVE_INT64, 1, &(hsize_t){(hsize_t)counts + 1}, g->offsets));
  if (recipe->weights) FS_TRY(fs_hdf5_write_doubles(file, "weights", recipe->levels, g->weights));
  FS_TRY(fs_hdf5_write_doubles(file, "electrons", counts, g->electrons));
  return fs_hdf5_write_doubles(file, "kT", 1, &recipe->kT);
}

static int fill(hid_t file, const fs_draft *draft, void *context) {
  generator *g = context;
  g->draft = draft;
  FS_TRY(write_scalars(g, file));
  g->rows = g->recipe->ragged ? 1 : g->recipe->systems;
  g->width = fs_problem_first_level(&g->layout, g->recipe->systems) / g->rows;
  g->block_width = fs_smaller(g->width, BLOCK_LEVELS);
  g->block_rows = fs_smaller(g->rows, BLOCK_LEVELS / g->block_width);
  FS_TRY(create_levels(g, file));
  fs_pool *pool = fs_pool_create(fs_usable_cores());
  int error = fs_pool_run(pool, fs_divide_up(g->rows, g->block_rows) * fs_divide_up(g->width, g->block_width),
                          write_block, g);
  fs_pool_destroy(pool);
  fs_hdf5_close(g->dataset);
  return error ? error : fs_hdf5_set_text(file, "levels", "unit", "eV");
}

int fs_generate(const char *path, const fs_recipe *recipe) {
  fs_draft draft = {0};
  generator g = {.recipe = recipe};
  FS_TRY(fs_draft_plan(&draft, path));
  int error = fs_write_input(&draft, 1, fill, &g);
  free(g.offsets);
  free(g.weights);
  free(g.electrons);
  return error;
}

typedef struct {
  fs_recipe recipe;
  const char *output;
} settings;

static const char *arrangement_name(int number) {
  static const char *const names[] = {
      [FS_SHUFFLED] = "shuffled", [FS_SORTED] = "sorted", [FS_BAND_BY_BAND] = "bands"};
  return number < FS_COUNT_OF(names) ? names[number] : NULL;
}

static int parse_amount(const char *text, double most, double *value) {
  FS_TRY(fs_parse_number(text, value));
  return *value >= 0 && *value <= most ? 0 : fs_refuse("%s must be from 0 to %g", text, most);
}

static int take(void *context, const char *name, const char *value) {
  settings *s = context;
  fs_recipe *recipe = &s->recipe;
  if (strcmp(name, "systems") == 0) return fs_parse_integer(value, 1, FS_MAX_SYSTEMS, &recipe->systems);
  if (strcmp(name, "levels") == 0) return fs_parse_integer(value, 1, FERMISOLVE_MAX_LEVELS, &recipe->levels);
  if (strcmp(name, "seed") == 0) return fs_parse_integer(value, 0, (int64_t)1 << 53, &recipe->seed);
  if (strcmp(name, "kT") == 0) return parse_amount(value, 1e6, &recipe->kT);
  if (strcmp(name, "filling") == 0) return parse_amount(value, 1, &recipe->filling);
  if (strcmp(name, "gap") == 0) return parse_amount(value, 1e6, &recipe->gap);
  if (strcmp(name, "arrange") == 0) return fs_parse_name(value, arrangement_name, &recipe->arrangement);
  if (strcmp(name, "gzip") == 0) return fs_parse_integer(value, 1, 9, &recipe->gzip);
  if (strcmp(name, "output") == 0) s->output = value;
  if (strcmp(name, "weights") == 0) recipe->weights = true;
  if (strcmp(name, "ragged") == 0) recipe->ragged = true;
  if (strcmp(name, "float32") == 0) recipe->single = true;
  return 0;
}

int fs_generate_command(int argc, char **argv) {
  static const char *const options[] = {"output=",  "systems=", "levels=",  "seed=",   "kT=",
                                        "filling=", "gap=",     "arrange=", "weights", "ragged",
                                        "float32",  "gzip=",    NULL};
  settings s = {.recipe = FS_STANDARD_RECIPE(100)};
  FS_TRY(fs_parse_options(argc, argv, options, usage, take, &s));
  if (optind < argc) return fs_refuse("generate takes no operand, and got \"%s\"", argv[optind]);
  if (!s.output) return fs_refuse("generate needs -o FILE");
  if (s.recipe.ragged && s.recipe.weights) return fs_refuse("--ragged cannot be combined with --weights");
  if ((double)s.recipe.systems * (double)s.recipe.levels > 1e15)
    return fs_refuse("systems times levels is over the limit of 1e15");
  FS_TRY(fs_generate(s.output, &s.recipe));
  printf("wrote %s: %lld systems of %s%lld levels\n", s.output, (long long)s.recipe.systems,
         s.recipe.ragged ? "up to " : "", (long long)s.recipe.levels);
  return 0;
}
