# The files: objects for the program, and a shared library for Python and other callers.
foreach(name NETCDF SPGLIB LAPACK)
  define_loaded_library(${name} loaded_libraries)
endforeach()

add_library(fermisolve_io_objects STATIC
  broadcast.c chunks.c config.c config_keys.c dataset.c defect_table.c defects.c draft.c fields.c files.c fingerprint.c
  hdf5_support.c input.c input_mesh.c input_methods.c input_models.c input_numbers.c input_settings.c input_units.c
  report.c report_axes.c report_layout.c report_record.c sheet.c storage.c tally.c text.c units.c warnings.c
  refine.c run_record.c saved_bins.c input_transport.c write_input.c writer.c
  titled_table.c growth/arrays.c growth/conditions.c growth/formula.c growth/hull.c growth/lines.c growth/lists.c
  growth/oxygen.c growth/phases.c growth/region.c
  fit/closed_form.c fit/fit.c fit/general_form.c fit/group.c fit/refit.c fit/stars.c fit/symmetry.c
  import/abinit.c import/audit.c import/collection.c import/dos.c import/dos_heading.c import/dos_table.c
  import/doscar.c import/eigenval.c import/espresso.c import/folder.c import/folder_walk.c import/formats.c
  import/importer.c import/kpoints.c import/mesh.c import/native.c import/netcdf.c import/options.c import/outcar.c
  import/parts.c import/pw_text.c import/source.c import/systems.c import/vasp.c import/vaspout.c import/vasprun.c
  import/extras.c import/record.c import/wannier.c import/wannier_win.c import/hamiltonians.c import/xml.c)
target_include_directories(fermisolve_io_objects PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/kernels)
target_include_directories(fermisolve_io_objects SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS} 
  PRIVATE ${NETCDF_INCLUDE_DIR} ${SPGLIB_INCLUDE_DIR})
target_compile_definitions(fermisolve_io_objects PRIVATE ${loaded_libraries} H5Dread_chunk_vers=1)

foreach(name INIH CSV ARCHIVE QHULL)
  target_include_directories(fermisolve_io_objects SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
  target_link_libraries(fermisolve_io_objects PRIVATE ${${name}_LIBRARY})
endforeach()
target_link_libraries(fermisolve_io_objects
  PUBLIC hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB Threads::Threads m
  PRIVATE EXPAT::EXPAT LibLZMA::LibLZMA BZip2::BZip2 ${CMAKE_DL_LIBS})
if(FERMISOLVE_LINK_ALL)
  target_link_libraries(fermisolve_io_objects PRIVATE
    "$<LINK_LIBRARY:even_if_unused,${NETCDF_LIBRARY},${SPGLIB_LIBRARY},${LAPACK_LIBRARY}>")
endif()
if(HDF5_IS_PARALLEL)
  target_link_libraries(fermisolve_io_objects PUBLIC MPI::MPI_C)
endif()

if(FERMISOLVE_STATIC)
  return()
endif()
add_library(fermisolve_io SHARED library/arrays.c library/fit.c library/formula.c library/open.c library/write.c
  ../kernels/common.c ../kernels/pool.c)
add_library(fermisolve::io ALIAS fermisolve_io)
target_link_libraries(fermisolve_io PUBLIC fermisolve PRIVATE fermisolve_io_objects)
target_link_options(fermisolve_io PRIVATE LINKER:--version-script=${PROJECT_SOURCE_DIR}/kernels/library/exports.map)
target_include_directories(fermisolve_io INTERFACE $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}>)
set_target_properties(fermisolve_io PROPERTIES
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH $ORIGIN INSTALL_RPATH_USE_LINK_PATH ON EXPORT_NAME io)
if(NOT SKBUILD) # a wheel cannot hold links
  set_target_properties(fermisolve_io PROPERTIES VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
endif()
install(TARGETS fermisolve_io EXPORT fermisolve)
install(FILES fermisolve_io.h TYPE INCLUDE)
