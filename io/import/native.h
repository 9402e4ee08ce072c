/* One DFT run as its program stored it, in eV. */
#ifndef FS_NATIVE_H
#define FS_NATIVE_H

#include "io/hdf5_support.h"
#include "io/text.h"

enum { FS_FOREIGN = -1 };

typedef struct {
  fs_list levels;  /* [spin][k][band]; NaN where a k-point has fewer bands */
  fs_list weights; /* [k], on any scale */
  int64_t spins, spinors, bands;
  double electrons, volume;
  double width; /* NaN if the file has none */
  int smearing; /* or FS_FOREIGN */
  int order;
  char foreign[96]; /* what the run used instead */
  /* A run with two Fermi levels. The second system is spin down, or the conduction bands. */
  enum { FS_ONE_LEVEL, FS_FIXED_MOMENT, FS_QUASI_FERMI } split;
  double moment;
  int64_t valence_bands;
  double excited, holes, conduction_width;
  double fermi[2]; /* the program's own, or NaN */
} fs_native;

/* Tells the kind of file from its content. The run is to be freed after an error too. */
int fs_native_read(const char *path, fs_native *run);
void fs_native_free(fs_native *run);

/* For the readers. */
int fs_list_append(fs_list *list, double value);
double fs_cell_volume(const double *vectors);
void fs_set_vasp_smearing(fs_native *run, double ismear);
int fs_read_vaspout(hid_t file, fs_native *run);
int fs_read_abinit(hid_t file, fs_native *run);

#endif
