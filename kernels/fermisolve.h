/* libfermisolve: Fermi levels of many systems at once, on a CPU or an NVIDIA GPU.
 *
 * For each system, a list of levels e_i with weights w_i, it finds mu such that
 *
 *     sum w_i f((e_i - mu) / kT) = electrons + excess.
 *
 * Levels, kT and results share one energy unit, whichever the caller uses. The library never prints and
 * never ends the process. Functions that can fail return a fermisolve_code, and fermisolve_last_error()
 * gives the reason. A system with bad numbers fails no call: it gets a status of 16 or more and NaN results.
 *
 * A call works in the default floating-point environment, and gives the caller's back, flags included.
 *
 * Later releases add fields at the end of fermisolve_problem, and result columns. They move nothing, so a
 * caller built against this header keeps working. */
#ifndef FERMISOLVE_H
#define FERMISOLVE_H

#include "fermisolve/bands.h"
#include "fermisolve/base.h"
#include "fermisolve/defects.h"
#include "fermisolve/mesh.h"
#include "fermisolve/observe.h"
#include "fermisolve/transport.h"

#define FERMISOLVE_VERSION "1.2.0"
#define FERMISOLVE_MAX_LEVELS 1000000000 /* per system */
#define FERMISOLVE_MAX_ORDER 8

#ifdef __cplusplus
extern "C" {
#endif

typedef enum {
  FERMISOLVE_STATUS_OK = 0,
  FERMISOLVE_STATUS_EMPTY = 1,   /* no electrons: mu = -inf */
  FERMISOLVE_STATUS_FULL = 2,    /* every level full: mu = +inf */
  FERMISOLVE_STATUS_INEXACT = 3, /* the gap holds no root: mu is where the count is closest */
  FERMISOLVE_STATUS_CROWDED = 4, /* solved, but dilute statistics put more defects on a site than it has */
  FERMISOLVE_STATUS_BAD_ELECTRONS = 16,
  FERMISOLVE_STATUS_BAD_LEVEL = 17,
  FERMISOLVE_STATUS_BAD_WEIGHT = 18,
  FERMISOLVE_STATUS_BAD_TEMPERATURE = 19,
  FERMISOLVE_STATUS_NOT_CONVERGED = 20,
  FERMISOLVE_STATUS_BAD_CONCENTRATION = 21, /* fixed values use up a site, or a total is out of reach */
  FERMISOLVE_STATUS_NO_GAP = 22             /* a corrected gap was asked for, and there is none */
} fermisolve_status;

typedef enum {
  FERMISOLVE_FERMI_DIRAC = 0,
  FERMISOLVE_GAUSSIAN = 1,
  FERMISOLVE_METHFESSEL_PAXTON = 2,
  FERMISOLVE_COLD = 3,
  FERMISOLVE_ABINIT_OCCOPT4 = 4, /* Marzari's first cold smearing, with a = -0.5634 */
  FERMISOLVE_ABINIT_OCCOPT5 = 5, /* the same with a = -0.8165 */
  FERMISOLVE_TETRAHEDRA = 6,     /* linear, with Bloechl's term. These three need a mesh */
  FERMISOLVE_TETRAHEDRA_LINEAR = 7,
  FERMISOLVE_TETRAHEDRA_OPTIMIZED = 8
} fermisolve_smearing;

typedef enum {
  FERMISOLVE_BACKEND_AUTO = 0, /* the GPU if it can be used, else the CPU */
  FERMISOLVE_BACKEND_GPU = 1,
  FERMISOLVE_BACKEND_CPU = 2,
  FERMISOLVE_BACKEND_REFERENCE = 3 /* slow, in extended precision */
} fermisolve_backend;

/* What fixes mu, and so its derivatives: the column "condition". Only the smearings whose count is not
 * monotone give any but the first. */
typedef enum {
  FERMISOLVE_CONDITION_ROOT = 0,    /* the count is met */
  FERMISOLVE_CONDITION_MINIMUM = 1, /* the count is as close as it comes */
  FERMISOLVE_CONDITION_GAUSSIAN = 2 /* the Gaussian count is met, and the smearing's own is near enough */
} fermisolve_condition;

typedef enum { FERMISOLVE_FLOAT64 = 0, FERMISOLVE_FLOAT32 = 1 } fermisolve_type;

typedef enum {
  FERMISOLVE_UNCORRECTED = 0,
  FERMISOLVE_CORRECT_TO_GAP = 1, /* the levels above the closed shell move until cbm - vbm is `correction` */
  FERMISOLVE_CORRECT_BY_SCISSOR = 2 /* they rise by `correction` */
} fermisolve_correction;

typedef enum { FERMISOLVE_EV = 0, FERMISOLVE_RYDBERG = 1, FERMISOLVE_HARTREE = 2 } fermisolve_unit;

typedef enum {
  FERMISOLVE_PER_CELL = 0,
  FERMISOLVE_PER_VOLUME = 1,
  FERMISOLVE_PER_AREA = 2
} fermisolve_measure;

/* One of several ways of filling levels that a problem's systems have. */
typedef struct {
  int32_t smearing, order;
  const fermisolve_mesh *mesh; /* for a tetrahedron method */
} fermisolve_method;

/* What is known of the DFT runs or densities of states that the levels come from. It changes no result but
 * the columns "warnings" and "gap". */
typedef struct {
  fermisolve_values kpoint_weight; /* of a level at one k-point of the whole mesh; default 0, for not known */
  fermisolve_values excess;        /* the run's own */
  fermisolve_values edge_tail;     /* how far a broadening's tails reach into the gap */
  fermisolve_values metal;         /* nonzero if a band crosses the Fermi level between k-points */
} fermisolve_origin;

/* Signs that a result, though computed as asked, is not what was meant. The column "warnings" has bit number
 * w set for warning w. */
typedef enum {
  FERMISOLVE_WARNING_MISSED_SHELL = 0,
  FERMISOLVE_WARNING_HOST_WITHOUT_GAP = 1,
  FERMISOLVE_WARNING_VBM_ELSEWHERE = 2,
  FERMISOLVE_WARNING_BROADENED_GAP = 3,
  FERMISOLVE_WARNING_FITTED_EDGE = 4,
  FERMISOLVE_WARNING_COARSE_MESH = 5,
  FERMISOLVE_WARNING_MESH_ERROR = 6,
  FERMISOLVE_WARNING_MESH_LIMIT = 7,
  FERMISOLVE_WARNING_TRANSPORT_ERROR = 8,
  FERMISOLVE_WARNING_OVER_SOLUBILITY = 9
} fermisolve_warning;

/* A batch of systems. Start from FERMISOLVE_PROBLEM_INIT. The caller owns every array. */
typedef struct {
  size_t size; /* sizeof(fermisolve_problem) as the caller knows it */
  int64_t systems;
  int64_t length;         /* levels per system; with offsets, see fermisolve_solve_device */
  const int64_t *offsets; /* NULL, or [systems + 1] from 0: system s is levels[offsets[s] : offsets[s+1]] */
  const void *levels;
  const double *weights;         /* NULL, or one per level, or [length] with shared_weights */
  double weight;                 /* of every level where weights is NULL; default 1 */
  fermisolve_values electrons;   /* required */
  fermisolve_values excess;      /* added to electrons without rounding; default 0 */
  fermisolve_values kT;          /* required; 0 is allowed */
  fermisolve_values guess;       /* of mu: saves time, and a wild one is harmless; default NaN */
  double closed_shell_tolerance; /* a shell within this fraction of electrons is closed; default 1e-12 */
  int32_t level_type;            /* fermisolve_type */
  int32_t shared_weights;        /* nonzero: all systems use the same weights. Not with offsets */
  int32_t smearing;              /* fermisolve_smearing */
  int32_t order;                 /* of Methfessel-Paxton smearing; default 1 */
  int32_t properties;            /* nonzero: also fill dn_dmu to p of each result */
  int32_t reserved;

  /* A sweep solves each system at several points, into results[system * points + point]. For a map of T
   * temperatures by X excesses: points = T * X, kT_axis = {kT, T, X} and excess_axis = {excess, X, 1}. */
  int64_t points; /* 0 counts as 1. More rules out occupations and resident batches */
  fermisolve_axis kT_axis, excess_axis, mu_axis;
  fermisolve_values excess_scale; /* multiplies excess_axis, as a cell's volume does a density; default 1 */

  /* With mu_given or a mu_axis there is no search, and `electrons` may be left NaN. */
  fermisolve_values mu;
  int64_t mu_given;

  const fermisolve_mesh *mesh; /* for the tetrahedron methods. It rules out offsets and resident batches */
  const fermisolve_defects *defects; /* or NULL. They rule out a given mu, occupations and resident batches */

  /* A corrected gap. Results belong to the moved levels. It needs `electrons`. */
  int64_t corrected; /* fermisolve_correction */
  fermisolve_values correction;

  /* The cell, in any unit, for the columns "n_per_volume" to "p_per_area". With excess_per, the excess and
   * its axis are densities, and excess_scale is not used. */
  fermisolve_values volume, area; /* default NaN */
  int64_t excess_per;             /* fermisolve_measure */

  /* NULL, or each system's place among `methods`, which then replace smearing, order and mesh. Both are in
   * host memory, and so must the levels be. They rule out resident batches. */
  const int32_t *method_of;
  const fermisolve_method *methods;
  int64_t method_count;

  /* Further result columns. Both lists are in host memory. They rule out resident batches. */
  const fermisolve_channel *channels;
  int64_t channel_count;
  const fermisolve_observable *observables;
  int64_t observable_count;

  /* For the warnings. */
  double unit_in_ev;         /* the size of the energy unit; 0 counts as 1 */
  int64_t kT_is_temperature; /* nonzero: kT is a physical temperature, and no mere width */
  fermisolve_origin origin;

  /* NULL, or a function that the calling thread runs now and then: about every millisecond in a job, and
   * every 50 in other calls. A nonzero return ends the call with that code, such as FERMISOLVE_STOPPED,
   * between two systems or points. */
  int (*poll)(void *state);
  void *poll_state;

  const fermisolve_interpolation *interpolation; /* or NULL */
  const fermisolve_transport *transport;         /* or NULL */
  const fermisolve_growth *growth;               /* or NULL. It needs defects */
} fermisolve_problem;

/* A column of results, with one value for each system and point. Those without a unit hold int64_t, and the
 * others double. Some have a shape, which follows those two axes: each of the problem's observables, and with
 * defects "total_densities" [defects], "state_densities" [rows] and "potentials" [elements]. */
typedef struct {
  const char *name;
  void *data;
} fermisolve_column;

typedef enum {
  FERMISOLVE_COLUMN_BASIC = 0,
  FERMISOLVE_COLUMN_PROPERTY = 1,   /* asking for one implies `properties` */
  FERMISOLVE_COLUMN_AT_MU = 2,      /* NaN unless mu is given */
  FERMISOLVE_COLUMN_DIAGNOSTIC = 3, /* about the input or the work, and no part of the answer */
  FERMISOLVE_COLUMN_DEFECT = 4,     /* NaN without defects. With them, the others are mu, vbm, cbm, n and p */
  FERMISOLVE_COLUMN_DERIVED = 5     /* from the properties, which asking for one implies, and the cell */
} fermisolve_column_kind;

typedef struct {
  const char *name;
  const char *unit; /* "energy" and "1/energy" stand for the caller's unit; NULL for integers */
  int32_t kind;     /* fermisolve_column_kind */
} fermisolve_column_info;

/* The basic and property columns of one system at one point. */
typedef struct {
  double mu;
  double energy;        /* sum w f e */
  double entropy;       /* dimensionless */
  double free_energy;   /* energy - kT * entropy */
  double residual;      /* the count at mu minus the count asked for */
  int64_t status;       /* fermisolve_status */
  double dn_dmu;        /* from here on NaN unless the problem asks for properties */
  double heat_capacity; /* d energy / d kT at fixed count */
  double vbm, cbm;      /* band edges of `electrons` alone at kT = 0; -inf or +inf where there is none */
  double n, p;          /* electrons above and holes below that filling */
  double reserved[4];
} fermisolve_result;

/* A backend with its threads and buffers. Any number of threads may call on one context at once. */
typedef struct fermisolve_context fermisolve_context;

/* A batch whose levels stay in the backend's memory. One thread may use it at a time. */
typedef struct fermisolve_resident fermisolve_resident;

FERMISOLVE_API const char *fermisolve_version(void);

/* Why the calling thread's last failed call failed. Valid until that thread's next call. */
FERMISOLVE_API const char *fermisolve_last_error(void);

/* "ok", "bad_level" and so on, or NULL for a number that is no status. */
FERMISOLVE_API const char *fermisolve_status_name(int status);

/* "fermi-dirac" and so on, or NULL past the last smearing. */
FERMISOLVE_API const char *fermisolve_smearing_name(int smearing);

/* The energy units that files and bindings know: "eV", "Ry" and "Ha", or NULL past the last. Then a unit's
 * size in eV, and Boltzmann's constant in that unit per kelvin, by CODATA 2018; or NaN for a number that is
 * no unit. */
FERMISOLVE_API const char *fermisolve_unit_name(int unit);
FERMISOLVE_API double fermisolve_unit_in_ev(int unit);
FERMISOLVE_API double fermisolve_boltzmann(int unit);

/* The columns that this library has, by number from 0, or NULL past the last. */
FERMISOLVE_API const fermisolve_column_info *fermisolve_describe_column(int number);

/* The shape of one of the problem's columns. Fails if it has none of that name. */
FERMISOLVE_API int fermisolve_column_shape(const fermisolve_problem *problem, const char *name,
                                           fermisolve_shape *shape);

/* A sentence that names the cause and the cure, or NULL past the last fermisolve_warning. It calls settings
 * by their keys in a config. */
FERMISOLVE_API const char *fermisolve_warning_text(int warning);

/* Solves one system on the calling thread, with Fermi-Dirac smearing. `weights` may be NULL for 1. Bad
 * arguments give NaN results and the status FERMISOLVE_STATUS_BAD_LEVEL. */
FERMISOLVE_API fermisolve_result fermisolve_solve_one(int64_t length, const double *levels,
                                                      const double *weights, double electrons, double kT);

/* Sets the defaults, for one system. */
FERMISOLVE_API void fermisolve_problem_init(fermisolve_problem *problem, size_t size);
#define FERMISOLVE_PROBLEM_INIT(problem) fermisolve_problem_init((problem), sizeof(fermisolve_problem))

/* `device` is a CUDA device number. threads = 0 means one for each core that the process may use. */
FERMISOLVE_API int fermisolve_open(int backend, int device, int threads, fermisolve_context **context);

/* The backend in use, which is never FERMISOLVE_BACKEND_AUTO; or -1 for NULL. */
FERMISOLVE_API int fermisolve_backend_of(const fermisolve_context *context);

/* Call it last, after the context's resident batches are destroyed. NULL is allowed. */
FERMISOLVE_API void fermisolve_close(fermisolve_context *context);

/* Solves a batch in host memory into results[systems]. `occupations` is NULL or receives f for each level.
 * On the GPU, concurrent calls for one system each share their launches and readbacks. */
FERMISOLVE_API int fermisolve_solve(fermisolve_context *context, const fermisolve_problem *problem,
                                    fermisolve_result *results, double *occupations);

/* The same with every array, results included, in the memory of the context's GPU. It queues the work on
 * `stream` (a cudaStream_t) and returns without waiting. With offsets, problem->length must be at least the
 * longest system's length; a longer system gets FERMISOLVE_STATUS_BAD_LEVEL. */
FERMISOLVE_API int fermisolve_solve_device(fermisolve_context *context, const fermisolve_problem *problem,
                                           fermisolve_result *results, double *occupations, void *stream);

/* The same two, into the named columns. The list itself is always in host memory. */
FERMISOLVE_API int fermisolve_solve_columns(fermisolve_context *context, const fermisolve_problem *problem,
                                            const fermisolve_column *columns, int count, double *occupations);
FERMISOLVE_API int fermisolve_solve_columns_device(fermisolve_context *context,
                                                   const fermisolve_problem *problem,
                                                   const fermisolve_column *columns, int count,
                                                   double *occupations, void *stream);

/* Copies a problem in host memory to the backend. */
FERMISOLVE_API int fermisolve_resident_create(fermisolve_context *context, const fermisolve_problem *problem,
                                              fermisolve_resident **resident);

/* Replaces `count` levels from index `first` of the whole batch with host values of the batch's type. */
FERMISOLVE_API int fermisolve_resident_update(fermisolve_resident *resident, int64_t first, int64_t count,
                                              const void *levels);

/* The same from the GPU's memory, after the work on `stream`. It waits for the copy. */
FERMISOLVE_API int fermisolve_resident_update_device(fermisolve_resident *resident, int64_t first,
                                                     int64_t count, const void *levels, void *stream);

/* Replaces per-system numbers with host values. NULL keeps the present ones. */
FERMISOLVE_API int fermisolve_resident_set(fermisolve_resident *resident, const fermisolve_values *electrons,
                                           const fermisolve_values *excess, const fermisolve_values *kT);

/* Solves into results[systems] in host memory. Each system starts from its own last mu. */
FERMISOLVE_API int fermisolve_resident_solve(fermisolve_resident *resident, fermisolve_result *results);

/* The same, and `occupations` receives f for each level. It is host memory for the first call, and the GPU's
 * for the second, which starts after the work on `stream`. Both wait for the results. */
FERMISOLVE_API int fermisolve_resident_occupy(fermisolve_resident *resident, fermisolve_result *results,
                                              double *occupations);
FERMISOLVE_API int fermisolve_resident_occupy_device(fermisolve_resident *resident,
                                                     fermisolve_result *results, double *occupations,
                                                     void *stream);

/* NULL is allowed. */
FERMISOLVE_API void fermisolve_resident_destroy(fermisolve_resident *resident);

#ifdef __cplusplus
}
#endif

#include "fermisolve/gradient.h"
#include "fermisolve/job.h"

#endif
