#include "io/fingerprint.h"
#include <sys/stat.h>
#include <zlib.h>

/* Hashing a whole input would take as long as solving it. So files share a budget of blocks, spread evenly
 * from each one's first to its last. The per-system numbers, which such blocks could miss, are sampled apart.
 */
enum { BLOCK = 16384, BLOCKS = 128, LEAST_BLOCKS = 3, VALUES = 2048, RUNS = 32 };

static int64_t place_of(int64_t index, int64_t pieces, int64_t piece, int64_t total) {
  return total <= pieces * piece ? index * piece
                                 : (int64_t)((long double)(total - piece) * index / (pieces - 1));
}

static uLong sample_file(uLong checksum, const char *path, int64_t size, int64_t blocks) {
  unsigned char block[BLOCK];
  FILE *file = fopen(path, "rb");
  for (int64_t b = 0; file && b < blocks && b * BLOCK < size; b++)
    if (fseeko(file, place_of(b, blocks, BLOCK, size), SEEK_SET) == 0)
      checksum = crc32(checksum, block, (uInt)fread(block, 1, BLOCK, file));
  if (file) fclose(file);
  return crc32(checksum, (const Bytef *)&size, sizeof size);
}

static uLong sample_dataset(uLong checksum, const fs_dataset *dataset) {
  double values[VALUES];
  for (int64_t run = 0; dataset->name && run < RUNS && run * VALUES < dataset->count; run++) {
    int64_t first = place_of(run, RUNS, VALUES, dataset->count);
    int64_t count = fs_smaller(VALUES, dataset->count - first);
    if (!fs_dataset_read(dataset, (fs_range){.first = first, .count = count}, FS_AS_DOUBLE, values))
      checksum = crc32(checksum, (const Bytef *)values, (uInt)count * 8);
  }
  return checksum;
}

char *fs_fingerprint(const fs_input *input, const char *hardware) {
  const fs_strings *files = &input->files;
  char *text = NULL;
  size_t size;
  FILE *out = open_memstream(&text, &size);
  if (!out) return NULL;
  uLong content = 0;
  uLong stamps = 0;
  for (int64_t i = 0; i < files->count; i++) {
    struct stat status = {0};
    stat(files->items[i], &status);
    content =
        sample_file(content, files->items[i], status.st_size, fs_larger(LEAST_BLOCKS, BLOCKS / files->count));
    int64_t stamp[] = {status.st_mtim.tv_sec, status.st_mtim.tv_nsec};
    stamps = crc32(stamps, (const Bytef *)stamp, sizeof stamp);
  }
  for (int c = 0; c < FS_INPUT_COLUMNS; c++) content = sample_dataset(content, &input->columns[c].dataset);
  if (!input->level_weights) content = sample_dataset(content, &input->weights);
  fprintf(out, "the program version: %s\n", FERMISOLVE_VERSION);
  fs_config_fingerprint(input->config, out);
  if (input->defects)
    fprintf(out, "the defects and their potentials: checksum %08lx\n", input->defects->checksum);
  fprintf(out, "input.file: content %08lx\n", content);
  if (hardware) fprintf(out, "input.file: time stamp %08lx\nthe hardware: %s\n", stamps, hardware);
  fclose(out);
  return text;
}

int fs_compare_fingerprints(const char *first, const char *second, const char *before, const char *between) {
  while (*second) {
    int length = (int)strcspn(second, "\n");
    int other = (int)strcspn(first, "\n");
    int name = (int)strcspn(second, ":\n");
    if (length != other || strncmp(first, second, (size_t)length) != 0) {
      if (strncmp(first, second, (size_t)name) != 0) return fs_refuse("the program version differs");
      int skip = (int)fs_smaller(name + 2, fs_smaller(length, other));
      return fs_refuse("%.*s %s \"%.*s\" %s \"%.*s\"", name, second, before, other - skip, first + skip,
                       between, length - skip, second + skip);
    }
    second += length + (second[length] != 0);
    first += other + (first[other] != 0);
  }
  return 0;
}
