# Only HDF5's serial API is used, so either build of that library will do.
find_package(HDF5 1.10.7 REQUIRED COMPONENTS C)
find_package(EXPAT REQUIRED)
find_package(ZLIB REQUIRED)
find_path(INIH_INCLUDE_DIR ini.h REQUIRED)
find_library(INIH_LIBRARY NAMES libinih.a inih REQUIRED) # static where possible: few clusters have inih

add_library(fermisolve_io STATIC
  broadcast.c chunks.c config.c config_keys.c dataset.c files.c hdf5_support.c input.c report.c report_layout.c
  storage.c text.c
  import/abinit.c import/arrays.c import/collection.c import/espresso.c import/native.c import/vaspout.c
  import/vasprun.c import/xml.c)
target_include_directories(fermisolve_io PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fermisolve_io SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS} PRIVATE ${INIH_INCLUDE_DIR})
target_link_libraries(fermisolve_io PUBLIC fermisolve_core hdf5::hdf5 ZLIB::ZLIB PRIVATE EXPAT::EXPAT ${INIH_LIBRARY})
if(HDF5_IS_PARALLEL)
  target_link_libraries(fermisolve_io PUBLIC MPI::MPI_C)
endif()
