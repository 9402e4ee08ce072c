/* A level's *products* are the six different entries of the outer product of its slope with itself, in the
 * order xx, yy, zz, yz, xz, xy. Other symmetric tensors are kept in that order too. */
#ifndef FS_TRANSPORT_PRODUCTS_H
#define FS_TRANSPORT_PRODUCTS_H

#include "numerics/portable.h"

enum { FS_PRODUCTS = 6 };

FS_CONSTANT int fs_product_of(int first, int second) {
  return first == second ? first : 6 - first - second;
}

FS_CONSTANT int fs_first_factor(int product) {
  if (product < 3) return product;
  return product == 3 ? 1 : 0;
}

FS_CONSTANT int fs_second_factor(int product) {
  if (product < 3) return product;
  return product == 5 ? 1 : 2;
}

FS_INLINE void fs_products_of_slope(const double *slope, double *products) {
  FS_UNROLL
  for (int p = 0; p < FS_PRODUCTS; p++) products[p] = slope[fs_first_factor(p)] * slope[fs_second_factor(p)];
}

/* Sets `mapped` to the matrix map[FS_PRODUCTS][FS_PRODUCTS] times the products. */
FS_INLINE void fs_map_products(const double *map, const double *products, double *mapped) {
  for (int row = 0; row < FS_PRODUCTS; row++) {
    double sum = 0;
    FS_UNROLL
    for (int p = 0; p < FS_PRODUCTS; p++) sum += map[row * FS_PRODUCTS + p] * products[p];
    mapped[row] = sum;
  }
}

#endif
