# Builds the examples against an installed fermisolve, with -DCMAKE_PREFIX_PATH=PREFIX; or with its sources inside this
# project, with -DFERMISOLVE_GIT=URL.
cmake_minimum_required(VERSION 3.25)
project(examples C)
if(FERMISOLVE_GIT)
  include(FetchContent)
  FetchContent_Declare(fermisolve GIT_REPOSITORY ${FERMISOLVE_GIT} GIT_TAG main)
  FetchContent_MakeAvailable(fermisolve)
else()
  find_package(fermisolve 1 REQUIRED)
endif()

add_executable(example_c example.c)
target_link_libraries(example_c fermisolve::fermisolve)

add_executable(projected_charge projected_charge.c)
target_link_libraries(projected_charge fermisolve::fermisolve m)

find_package(MPI COMPONENTS C)
if(MPI_FOUND)
  add_executable(kpoints kpoints.c)
  target_link_libraries(kpoints fermisolve::fermisolve MPI::MPI_C m)
endif()

if(TARGET fermisolve::fortran)
  enable_language(Fortran)
  add_executable(example_fortran example.f90)
  add_executable(bands bands.f90)
  target_link_libraries(example_fortran fermisolve::fortran)
  target_link_libraries(bands fermisolve::fortran)
endif()
