/* The mesh of an imported run, for the tetrahedron methods. */
#ifndef FS_IMPORT_MESH_H
#define FS_IMPORT_MESH_H

#include "io/import/native.h"

/* Fills a zeroed mesh, whose arrays the caller frees with fs_imported_mesh_free, after an error too. */
int fs_find_mesh(const fs_native *run, fermisolve_mesh *mesh);
void fs_imported_mesh_free(fermisolve_mesh *mesh);

/* In the layout of an input file's /meshes. */
int fs_write_mesh(hid_t file, int64_t system, const fermisolve_mesh *mesh);

#endif
