/* Reads chunked datasets on many threads. HDF5 only fetches the stored bytes, under its lock; inflating and
 * unshuffling happen outside it. Decoded chunks sit in a ring, since neighbouring reads share them, and a
 * thread that would wait for another's chunk decodes a later one meanwhile. */
#include "common.h"
#include "io/dataset.h"
#include <pthread.h>
#include <zlib.h>

#define RING_BYTES (2048 * FS_MIB)

typedef struct {
  int64_t index; /* of the chunk it holds, or -1 */
  bool decoding;
  int readers;
  unsigned char *data;
} entry;

struct fs_chunk_cache {
  const fs_dataset *dataset;
  int64_t chunk[H5S_MAX_RANK], grid[H5S_MAX_RANK], stride[H5S_MAX_RANK];
  int64_t chunk_bytes, chunks, slab; /* a slab is the chunks that share a place along the first axis */
  int shuffle, deflate;              /* their places in the filter pipeline, or -1 */
  int ahead;
  pthread_mutex_t lock;
  pthread_cond_t changed;
  int64_t capacity;
  entry *ring;
};

static bool read_layout(fs_chunk_cache *cache, hid_t creation) {
  const fs_dataset *dataset = cache->dataset;
  hsize_t chunk[H5S_MAX_RANK];
  hsize_t stored = 0;
  unsigned options = 0;
  if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, dataset->rank, chunk) < 0 ||
      H5Pget_chunk_opts(creation, &options) < 0 || options)
    return false;
  cache->shuffle = -1;
  cache->deflate = -1;
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    H5Z_filter_t filter = H5Pget_filter2(creation, (unsigned)i, NULL, &(size_t){0}, NULL, 0, NULL, NULL);
    if (filter == H5Z_FILTER_SHUFFLE && i == 0)
      cache->shuffle = i;
    else if (filter == H5Z_FILTER_DEFLATE && cache->deflate < 0)
      cache->deflate = i;
    else
      return false;
  }
  cache->chunk_bytes = dataset->plain_size;
  cache->chunks = 1;
  for (int axis = dataset->rank - 1; axis >= 0; axis--) {
    cache->chunk[axis] = (int64_t)chunk[axis];
    cache->grid[axis] = fs_divide_up((int64_t)dataset->shape[axis], cache->chunk[axis]);
    cache->stride[axis] =
        axis == dataset->rank - 1 ? 1 : cache->stride[axis + 1] * (int64_t)dataset->shape[axis + 1];
    cache->chunk_bytes *= cache->chunk[axis];
    cache->slab = cache->chunks;
    cache->chunks *= cache->grid[axis];
  }
  hid_t space = H5Dget_space(dataset->id);
  H5Dget_num_chunks(dataset->id, space, &stored);
  fs_hdf5_close(space);
  return (int64_t)stored >= cache->chunks;
}

int fs_chunks_create(const fs_dataset *dataset, int threads, fs_chunk_cache **created) {
  fs_chunk_cache layout = {.dataset = dataset,
                           .ahead = threads,
                           .lock = PTHREAD_MUTEX_INITIALIZER,
                           .changed = PTHREAD_COND_INITIALIZER};
  hid_t creation = H5Dget_create_plist(dataset->id);
  bool ours = read_layout(&layout, creation);
  fs_hdf5_close(creation);
  if (!ours) return 0;
  layout.capacity = fs_smaller(layout.chunks, fs_larger(1, fs_smaller(2 * layout.slab + (int64_t)3 * threads,
                                                                      RING_BYTES / layout.chunk_bytes)));
  fs_chunk_cache *cache = malloc(sizeof *cache);
  *created = cache;
  if (!cache) return fs_out_of_memory("the chunk cache");
  *cache = layout;
  cache->ring = calloc((size_t)cache->capacity, sizeof *cache->ring);
  if (!cache->ring) return fs_out_of_memory("the chunk cache");
  for (int64_t i = 0; i < cache->capacity; i++) cache->ring[i].index = -1;
  return 0;
}

void fs_chunks_destroy(fs_chunk_cache *cache) {
  if (!cache) return;
  for (int64_t i = 0; cache->ring && i < cache->capacity; i++) free(cache->ring[i].data);
  free(cache->ring);
  free(cache);
}

static void locate(const fs_chunk_cache *cache, int64_t index, hsize_t *corner) {
  for (int axis = cache->dataset->rank - 1; axis >= 0; axis--) {
    corner[axis] = (hsize_t)(index % cache->grid[axis]) * (hsize_t)cache->chunk[axis];
    index /= cache->grid[axis];
  }
}

static int fetch(const fs_chunk_cache *cache, int64_t index, unsigned char **stored, hsize_t *size,
                 uint32_t *skipped) {
  const fs_dataset *dataset = cache->dataset;
  hsize_t corner[H5S_MAX_RANK];
  locate(cache, index, corner);
  fs_hdf5_lock();
  if (H5Dget_chunk_storage_size(dataset->id, corner, size) >= 0) *stored = malloc(*size + 1);
  const bool read = *stored && H5Dread_chunk(dataset->id, H5P_DEFAULT, corner, skipped, *stored) >= 0;
  fs_hdf5_unlock();
  return read ? 0
              : fs_fail(FERMISOLVE_ERROR_IO, "cannot read dataset %s of %s: %s", dataset->name, dataset->file,
                        fs_hdf5_reason());
}

static inline void unshuffle(unsigned char *restrict to, const unsigned char *restrict from, int64_t count,
                             int size) {
  for (int64_t i = 0; i < count; i++)
    for (int byte = 0; byte < size; byte++) to[i * size + byte] = from[byte * count + i];
}

static int decode(const fs_chunk_cache *cache, entry *into, int64_t index) {
  const fs_dataset *dataset = cache->dataset;
  unsigned char *stored = NULL;
  unsigned char *spare = NULL;
  hsize_t size = 0;
  uint32_t skipped = 0;
  int error = fetch(cache, index, &stored, &size, &skipped);
  bool deflated = cache->deflate >= 0 && !(skipped >> cache->deflate & 1);
  bool shuffled = cache->shuffle >= 0 && !(skipped & 1);
  if (!into->data) into->data = malloc((size_t)cache->chunk_bytes);
  if (deflated && shuffled) spare = malloc((size_t)cache->chunk_bytes);
  if (!error && (!into->data || (deflated && shuffled && !spare)))
    error = fs_out_of_memory("a chunk of the input");
  if (!error) {
    unsigned char *inflated = stored;
    if (deflated) inflated = shuffled ? spare : into->data;
    uLongf length = deflated ? (uLongf)cache->chunk_bytes : size;
    if ((deflated && uncompress(inflated, &length, stored, size) != Z_OK) ||
        length != (uLongf)cache->chunk_bytes)
      error = fs_refuse("dataset %s of %s is damaged: chunk %lld does not inflate", dataset->name,
                        dataset->file, (long long)index);
    else if (shuffled && dataset->plain_size == 8)
      unshuffle(into->data, inflated, cache->chunk_bytes / 8, 8);
    else if (shuffled)
      unshuffle(into->data, inflated, cache->chunk_bytes / 4, 4);
    else if (!deflated)
      memcpy(into->data, stored, length);
  }
  free(spare);
  free(stored);
  return error;
}

static bool is_idle(const entry *e) {
  return !e->decoding && !e->readers;
}

/* Holds the lock on entry and on return. */
static int load(fs_chunk_cache *cache, int64_t index) {
  entry *e = &cache->ring[index % cache->capacity];
  e->index = index;
  e->decoding = true;
  pthread_mutex_unlock(&cache->lock);
  int error = decode(cache, e, index);
  pthread_mutex_lock(&cache->lock);
  e->decoding = false;
  if (error) e->index = -1;
  pthread_cond_broadcast(&cache->changed);
  return error;
}

/* The chunk to decode while waiting for `index`, or -1. */
static int64_t next_to_decode(const fs_chunk_cache *cache, int64_t index) {
  for (int64_t next = index;
       next < cache->chunks && next <= index + fs_smaller(cache->ahead, cache->capacity / 2); next++) {
    const entry *e = &cache->ring[next % cache->capacity];
    if (is_idle(e) && (next == index ? e->index != next : e->index < next)) return next;
  }
  return -1;
}

static int acquire(fs_chunk_cache *cache, int64_t index, entry *e) {
  int error = 0;
  pthread_mutex_lock(&cache->lock);
  while (!error && (e->index != index || e->decoding)) {
    int64_t next = next_to_decode(cache, index);
    if (next >= 0)
      error = load(cache, next);
    else
      pthread_cond_wait(&cache->changed, &cache->lock);
  }
  e->readers += !error;
  pthread_mutex_unlock(&cache->lock);
  return error;
}

/* Copies the parts of the chunk's rows that lie in the range. */
static void copy_rows(const fs_chunk_cache *cache, const hsize_t *corner, const int64_t *extent,
                      const unsigned char *data, fs_range range, char *values) {
  int last = cache->dataset->rank - 1;
  int64_t size = cache->dataset->plain_size;
  int64_t at[H5S_MAX_RANK] = {0};
  if (last > 0) at[0] = fs_larger(0, range.first / cache->stride[0] - (int64_t)corner[0]);
  for (int axis = 0; axis >= 0;) {
    int64_t flat = 0;
    int64_t within = 0;
    for (axis = 0; axis <= last; axis++) {
      flat += ((int64_t)corner[axis] + at[axis]) * cache->stride[axis];
      within = within * cache->chunk[axis] + at[axis];
    }
    int64_t from = fs_larger(flat, range.first);
    int64_t to = fs_smaller(flat + extent[last], range.first + range.count);
    if (flat >= range.first + range.count) return;
    if (from < to)
      memcpy(values + (from - range.first) * size, data + (within + from - flat) * size,
             (size_t)((to - from) * size));
    for (axis = last - 1; axis >= 0 && ++at[axis] == extent[axis]; axis--) at[axis] = 0;
  }
}

int fs_chunks_read(fs_chunk_cache *cache, fs_range range, void *values) {
  const fs_dataset *dataset = cache->dataset;
  int64_t end = range.first + range.count;
  int64_t per_slab = cache->stride[0] * cache->chunk[0];
  for (int64_t index = range.first / per_slab * cache->slab;
       index < fs_divide_up(end, per_slab) * cache->slab; index++) {
    hsize_t corner[H5S_MAX_RANK] = {0};
    int64_t extent[H5S_MAX_RANK] = {0};
    int64_t lowest = 0;
    int64_t highest = 0;
    locate(cache, index, corner);
    for (int axis = 0; axis < dataset->rank; axis++) {
      extent[axis] = fs_smaller(cache->chunk[axis], (int64_t)(dataset->shape[axis] - corner[axis]));
      lowest += (int64_t)corner[axis] * cache->stride[axis];
      highest += ((int64_t)corner[axis] + extent[axis] - 1) * cache->stride[axis];
    }
    if (highest < range.first || lowest >= end) continue;
    entry *e = &cache->ring[index % cache->capacity];
    FS_TRY(acquire(cache, index, e));
    copy_rows(cache, corner, extent, e->data, range, values);
    pthread_mutex_lock(&cache->lock);
    if (--e->readers == 0) pthread_cond_broadcast(&cache->changed);
    pthread_mutex_unlock(&cache->lock);
  }
  return 0;
}
