#include "cpu/cpu.h"
#include "engine/error.h"
#include "engine/host.h"

enum { NODES = 20, LEAST_POINTS = 32, LEAST_GAIN = 4, MOST_PANELS = 1 << 16 };

typedef struct {
  long double weight;    /* extended, since the count below mu is the sum of these */
  double moments[NODES]; /* sum w T_k, from k = 1 */
  bool used;
} panel;

/* In units of kT: the widths at which 20 nodes interpolate each family to a few 1e-15. */
static double panel_width(fs_family family) {
  return family == FS_FERMI ? 2 : family == FS_MANY_TERMS ? 0.5 : 1;
}

static void add_moments(const fs_system *source, double lowest, double width, panel *panels, int64_t count) {
  for (int64_t i = 0; i < source->length; i++) {
    double w = source->weights ? source->weights[i] : source->weight;
    if (w == 0) continue;
    double position = (fs_level_at(source, i) - lowest) / width;
    int64_t index = fs_smaller((int64_t)position, count - 1);
    double x = 2 * (position - (double)index) - 1, previous = w, term = w * x;
    panels[index].used = true;
    panels[index].weight += w;
    for (int k = 1; k < NODES; k++) {
      panels[index].moments[k] += term;
      double next = 2 * x * term - previous;
      previous = term;
      term = next;
    }
  }
}

static int build_rung(struct fs_rung *rung, const fs_system *source, double lowest, double width,
                      int64_t count) {
  panel *panels = calloc((size_t)count, sizeof *panels);
  rung->nodes = fs_allocate(2 * count * NODES, sizeof(double));
  int error = panels && rung->nodes ? 0 : fs_out_of_memory("a sweep's quadrature");
  if (!error) {
    double chebyshev[NODES][NODES];
    for (int j = 0; j < NODES; j++)
      for (int k = 1; k < NODES; k++)
        chebyshev[j][k] = cos(M_PI * ((2 * j + 1) * k % (4 * NODES)) / (2 * NODES));
    add_moments(source, lowest, width, panels, count);
    rung->weights = rung->nodes + count * NODES;
    for (int64_t p = 0; p < count; p++)
      for (int j = 0; panels[p].used && j < NODES; j++) {
        double sum = 0;
        for (int k = 1; k < NODES; k++) sum += panels[p].moments[k] * chebyshev[j][k];
        rung->nodes[rung->count] = lowest + width * ((double)p + 0.5 * (1 + chebyshev[j][1]));
        rung->weights[rung->count++] = (double)((panels[p].weight + 2 * sum) / NODES);
      }
  }
  free(panels);
  return error;
}

static void use_rung(const struct fs_rung *rung, fs_system *system) {
  system->levels = rung->nodes;
  system->weights = rung->weights;
  system->length = rung->count;
  system->weight = 1;
  system->single = false;
}

int fs_ladder_build(fs_ladder *ladder, const fs_system *system, const fs_method *method,
                    const fs_sweep *sweep) {
  *ladder = (fs_ladder){0};
  if (sweep->temperatures * sweep->excesses < LEAST_POINTS || system->length < 1024 ||
      !fs_cpu_survey(system, method, &ladder->outline))
    return 0;
  double coldest = FS_INFINITY, hottest = 0;
  for (int64_t t = 0; t < sweep->temperatures; t++) {
    double kT = sweep->kT ? sweep->kT[t] : system->kT;
    if (kT > 0) coldest = fs_min(coldest, kT);
    if (kT <= DBL_MAX) hottest = fs_max(hottest, kT);
  }
  fs_system source = *system;
  for (int doublings = 0; doublings < 64 && ladder->rungs < FS_MAX_RUNGS; doublings++) {
    double kT = ldexp(coldest, doublings), width = kT * panel_width(method->family);
    double panels = floor((ladder->outline.highest - ladder->outline.lowest) / width) + 1;
    if (!(kT <= hottest)) break;
    if (panels > MOST_PANELS || panels * NODES * LEAST_GAIN > (double)system->length) continue;
    struct fs_rung *rung = &ladder->rung[ladder->rungs++];
    rung->kT = kT;
    FS_TRY(build_rung(rung, &source, ladder->outline.lowest, width, (int64_t)panels));
    use_rung(rung, &source);
  }
  return 0;
}

void fs_ladder_free(fs_ladder *ladder) {
  while (ladder->rungs) free(ladder->rung[--ladder->rungs].nodes);
}

bool fs_ladder_stand_in(const fs_ladder *ladder, fs_system *system) {
  for (int r = ladder->rungs - 1; r >= 0; r--)
    if (ladder->rung[r].kT <= system->kT) {
      use_rung(&ladder->rung[r], system);
      return true;
    }
  return false;
}
