# Finds what the program needs, and lists the Debian packages that lack in missing_packages. A wheel is then built without
# the program, and gets a command that names them.
set(missing_packages "")

macro(need_package debian package)
  find_package(${package} ${ARGN})
  if(NOT ${package}_FOUND)
    list(APPEND missing_packages ${debian})
  endif()
endmacro()

macro(need_library debian name header)
  find_path(${name}_INCLUDE_DIR ${header})
  find_library(${name}_LIBRARY NAMES ${ARGN})
  if(NOT ${name}_INCLUDE_DIR OR NOT ${name}_LIBRARY)
    list(APPEND missing_packages ${debian})
  endif()
endmacro()

need_package(libhdf5-dev HDF5 1.10.7 COMPONENTS C HL) # only its serial API is used, so either build will do
need_package(libexpat1-dev EXPAT)
need_package(zlib1g-dev ZLIB)
need_package(liblzma-dev LibLZMA)
need_package(libbz2-dev BZip2)
need_library(libnetcdf-dev NETCDF netcdf_mem.h netcdf)
need_library(libsymspg-dev SPGLIB spglib.h symspg)
need_library(libqhull-dev QHULL libqhull_r/libqhull_r.h qhull_r)
if(NOT LAPACK_LIBRARY)
  list(APPEND missing_packages liblapack-dev)
endif()

# Static where possible, since few clusters have these.
need_library(libinih-dev INIH ini.h libinih.a inih)
need_library(libcsv-dev CSV csv.h libcsv.a csv)
need_library(libarchive-dev ARCHIVE archive.h libarchive.a archive)

# MPI is used where it is found. A parallel HDF5 needs it in any case.
if(FERMISOLVE_MPI OR HDF5_IS_PARALLEL)
  need_package(libopenmpi-dev MPI COMPONENTS C)
elseif(NOT DEFINED FERMISOLVE_MPI)
  find_package(MPI COMPONENTS C)
endif()
option(FERMISOLVE_MPI "Build the program for several ranks" ${MPI_FOUND})
if(NOT FERMISOLVE_MPI)
  message(STATUS "The program is built without MPI, and runs as one process")
endif()

list(JOIN missing_packages " " missing_packages)
if(missing_packages AND SKBUILD)
  message(WARNING "Building without the fermisolve program, which needs ${missing_packages}")
  configure_file(app/absent.sh.in absent/fermisolve @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/absent/fermisolve DESTINATION ${SKBUILD_SCRIPTS_DIR})
elseif(missing_packages)
  message(FATAL_ERROR "The program needs ${missing_packages} (as Debian names them). "
    "Install those, or build the library alone with -DFERMISOLVE_PROGRAM=OFF")
endif()
