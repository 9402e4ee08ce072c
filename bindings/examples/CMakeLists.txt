# Builds the examples against an installed fermisolve: cmake -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.25)
project(examples C)
find_package(fermisolve 1 REQUIRED)

add_executable(example_c example.c)
target_link_libraries(example_c fermisolve::fermisolve)

if(TARGET fermisolve::fortran)
  enable_language(Fortran)
  add_executable(example_fortran example.f90)
  target_link_libraries(example_fortran fermisolve::fortran)
endif()
