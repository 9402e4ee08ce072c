file(REAL_PATH ${NETCDF_LIBRARY} netcdf)
string(REGEX REPLACE "(\\.so\\.[0-9]+)\\..*" "\\1" netcdf ${netcdf})

add_library(fermisolve_io STATIC
  broadcast.c chunks.c config.c config_keys.c dataset.c defect_table.c defects.c draft.c files.c fingerprint.c
  hdf5_support.c input.c input_mesh.c input_settings.c report.c report_axes.c report_layout.c report_record.c results.c
  sheet.c storage.c text.c units.c warnings.c
  import/abinit.c import/audit.c import/collection.c import/dos.c import/dos_heading.c import/dos_table.c
  import/doscar.c import/eigenval.c import/espresso.c import/folder.c import/folder_walk.c import/formats.c
  import/importer.c import/kpoints.c import/mesh.c import/native.c import/netcdf.c import/outcar.c
  import/parts.c import/pw_text.c import/source.c import/systems.c import/vasp.c import/vaspout.c import/vasprun.c
  import/xml.c)
target_include_directories(fermisolve_io PUBLIC ${PROJECT_SOURCE_DIR})
target_include_directories(fermisolve_io SYSTEM PUBLIC ${HDF5_C_INCLUDE_DIRS} PRIVATE ${NETCDF_INCLUDE_DIR})
target_compile_definitions(fermisolve_io PRIVATE FS_NETCDF_PATH="${netcdf}" H5Dread_chunk_vers=1)
target_link_libraries(fermisolve_io PUBLIC fermisolve_core hdf5::hdf5_hl hdf5::hdf5 ZLIB::ZLIB PRIVATE EXPAT::EXPAT ${CMAKE_DL_LIBS})

foreach(name INIH CSV ARCHIVE)
  target_include_directories(fermisolve_io SYSTEM PRIVATE ${${name}_INCLUDE_DIR})
  target_link_libraries(fermisolve_io PRIVATE ${${name}_LIBRARY})
endforeach()
target_link_libraries(fermisolve_io PRIVATE LibLZMA::LibLZMA BZip2::BZip2)
if(HDF5_IS_PARALLEL)
  target_link_libraries(fermisolve_io PUBLIC MPI::MPI_C)
endif()
