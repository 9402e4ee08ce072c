#include "io/import/source.h"
#include <archive.h>
#include <ctype.h>
#include <errno.h>
#include <zlib.h>

enum { BLOCK = 1 << 15, LONGEST_LINE = 1 << 20 };

/* libarchive does not check gzip's checksum, so the bytes pass through zlib first, which leaves others as
 * they are. */
struct fs_unpacker {
  gzFile file;
  struct archive *archive;
  char block[BLOCK];
};

static la_ssize_t read_block(struct archive *archive, void *context, const void **block) {
  struct fs_unpacker *unpacker = context;
  int count = gzread(unpacker->file, unpacker->block, BLOCK);
  int trouble;
  (void)archive;
  gzerror(unpacker->file, &trouble);
  *block = unpacker->block;
  return trouble ? -1 : count;
}

static int cannot_unpack(const fs_source *source) {
  int trouble;
  gzerror(source->unpacker->file, &trouble);
  return trouble == Z_ERRNO ? fs_refuse("cannot read it: %s", strerror(errno))
                            : fs_refuse("the file is cut short or damaged: it does not unpack");
}

int fs_source_open(fs_source *source, const char *path) {
  struct fs_unpacker *unpacker = calloc(1, sizeof *unpacker);
  struct archive_entry *entry;
  *source = (fs_source){.path = path, .hdf5 = -1, .unpacker = unpacker};
  if (unpacker) unpacker->archive = archive_read_new();
  if (!unpacker || !unpacker->archive) return fs_out_of_memory("reading a file");
  unpacker->file = gzopen(path, "rbe");
  if (!unpacker->file) return fs_refuse("cannot read it: %s", strerror(errno));
  archive_read_support_filter_xz(unpacker->archive);
  archive_read_support_filter_bzip2(unpacker->archive);
  archive_read_support_format_raw(unpacker->archive);
  archive_read_support_format_empty(unpacker->archive);
  int opened = archive_read_open(unpacker->archive, unpacker, NULL, read_block, NULL);
  if (!opened) opened = archive_read_next_header(unpacker->archive, &entry);
  if (opened) return opened == ARCHIVE_EOF ? fs_refuse("the file is empty") : cannot_unpack(source);
  source->packed = !gzdirect(unpacker->file) || archive_filter_count(unpacker->archive) > 1;
  while (source->end < BLOCK && !source->ended) FS_TRY(fs_source_more(source));
  return 0;
}

void fs_source_close(fs_source *source) {
  if (source->unpacker) archive_read_free(source->unpacker->archive);
  if (source->unpacker && source->unpacker->file) gzclose(source->unpacker->file);
  if (source->hdf5 >= 0) {
    fs_hdf5_lock();
    fs_hdf5_close(source->hdf5);
    fs_hdf5_unlock();
  }
  free(source->unpacker);
  free(source->data);
}

static int make_room(fs_source *source, size_t more) {
  if (source->start) memmove(source->data, source->data + source->start, source->end - source->start + 1);
  source->end -= source->start;
  source->start = 0;
  if (source->end + more < source->room) return 0;
  char *data = realloc(source->data, 2 * source->end + more + 1);
  if (!data) return fs_out_of_memory("reading a file");
  source->data = data;
  source->room = 2 * source->end + more + 1;
  return 0;
}

int fs_source_more(fs_source *source) {
  FS_TRY(make_room(source, BLOCK));
  la_ssize_t count = archive_read_data(source->unpacker->archive, source->data + source->end, BLOCK);
  if (count < 0) return cannot_unpack(source);
  source->end += (size_t)count;
  source->data[source->end] = 0;
  source->ended = count == 0;
  return 0;
}

int fs_source_whole(fs_source *source, size_t most, size_t spare) {
  const bool unpacking_limits = source->packed && most > FS_MOST_UNPACKED_BYTES;
  if (unpacking_limits) most = FS_MOST_UNPACKED_BYTES;
  while (!source->ended && source->end <= most) FS_TRY(fs_source_more(source));
  if (source->ended) return make_room(source, spare);
  if (unpacking_limits)
    return fs_refuse("a packed file of this kind may unpack to at most %zu MiB; unpack it first", most >> 20);
  return fs_refuse("a file of this kind may have at most %zu MiB", most >> 20);
}

int fs_source_line(fs_source *source, char **line) {
  for (;;) {
    char *start = source->data + source->start;
    char *limit = source->data + source->end;
    char *end = start;
    for (end += strcspn(end, "\r\n"); end < limit && !*end; end += strcspn(end, "\r\n"))
      *end = ' '; /* a null byte */
    if (end + 1 < limit || source->ended) {
      source->start = (size_t)(end - source->data) + (end < limit) + (end[0] == '\r' && end[1] == '\n');
      const int byte_order_mark = source->line == 0 && strncmp(start, "\ufeff", 3) == 0 ? 3 : 0;
      *line = start < limit ? start + byte_order_mark : NULL;
      *end = 0;
      source->line += start < limit;
      return 0;
    }
    if (end - start > LONGEST_LINE) return fs_refuse("a line is over 1 MiB long");
    FS_TRY(fs_source_more(source));
  }
}

int fs_source_needed_line(fs_source *source, char **line) {
  do {
    FS_TRY(fs_source_line(source, line));
    if (!*line) return fs_refuse("the file is cut short; the run may not have finished");
  } while (!(*line)[strspn(*line, " \t")]);
  return 0;
}

bool fs_source_begins_with(const fs_source *source, const char *text, size_t within) {
  return memmem(source->data, (size_t)fs_smaller((int64_t)source->end, (int64_t)(within + strlen(text))),
                text, strlen(text));
}

/* HDF5 needs to seek, so a packed file is opened as an image in memory. Its name must not exist, or be open.
 */
static hid_t open_image(const fs_source *source) {
  char name[64];
  snprintf(name, sizeof name, "/dev/null/%p", (const void *)source);
  hid_t access = H5Pcreate(H5P_FILE_ACCESS);
  H5Pset_fapl_core(access, FS_MIB, false);
  hid_t file =
      H5Pset_file_image(access, source->data, source->end) < 0 ? -1 : H5Fopen(name, H5F_ACC_RDONLY, access);
  fs_hdf5_close(access);
  return file;
}

int fs_source_hdf5(fs_source *source) {
  if (source->hdf5 >= 0 || !fs_source_begins_with(source, "\211HDF", 0)) return 0;
  if (source->packed) FS_TRY(fs_source_whole(source, (size_t)64 << 30, 0));
  fs_hdf5_lock();
  source->hdf5 = source->packed ? open_image(source) : H5Fopen(source->path, H5F_ACC_RDONLY, H5P_DEFAULT);
  fs_hdf5_unlock();
  if (source->hdf5 >= 0) return 0;
  return strstr(fs_hdf5_reason(), "truncated") ? fs_refuse("the file is cut short")
                                               : fs_refuse("cannot open it as HDF5: %s", fs_hdf5_reason());
}

int fs_scan_numbers(const char **text, double *values, int most) {
  for (int count = 0;; count++) {
    *text += strspn(*text, " \t\r\n");
    const char *start = *text;
    char *end = NULL;
    if (count == most || !*start || !strchr("0123456789+-.", *start)) return count;
    double value = strtod(start, &end);
    /* An exponent of three digits takes the place of the E. */
    if (end > start && (*end == '-' || *end == '+') && strspn(end + 1, "0123456789") == 3 && end[4] != '.')
      value *= pow(10, (double)strtol(end, &end, 10));
    if (end == start || !isfinite(value) || !(isspace((unsigned char)*end) || strchr("-),;(", *end)))
      return count;
    values[count] = value;
    *text = end;
  }
}

int fs_count_numbers(const char *line) {
  double values[8];
  return fs_scan_numbers(&line, values, FS_COUNT_OF(values));
}

int fs_line_numbers(const char *line, double *values, int count) {
  if (fs_scan_numbers(&line, values, count) == count) return 0;
  return *line ? fs_refuse("\"%.*s\" is not a number", (int)fs_smaller(40, (int64_t)strcspn(line, " \t\r\n")),
                           line)
               : fs_refuse("it should have %d numbers, and is cut short", count);
}

const char *fs_starts_with(const char *line, const char *label) {
  while (*line == ' ' || *line == '\t') line++;
  return *line == *label && strncmp(line, label, strlen(label)) == 0 ? line + strlen(label) : NULL;
}

const char *fs_text_after(const char *line, const char *label) {
  const char *found = strstr(line, label);
  return found ? found + strlen(label) + strspn(found + strlen(label), " \t=:") : NULL;
}

bool fs_number_after(const char *line, const char *label, double *value) {
  const char *text = fs_text_after(line, label);
  return text && fs_scan_numbers(&text, value, 1);
}
