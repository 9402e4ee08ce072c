# The benchmark's spectra are compiled in, so that an installed program needs no data files.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS bench/spectra.txt)
file(READ bench/spectra.txt spectra)
string(REPLACE "\n" "\\n\"\n\"" spectra "${spectra}")
file(CONFIGURE OUTPUT spectra_text.c CONTENT "const char fs_spectra_text[] = \"@spectra@\";\n" @ONLY)

add_library(fermisolve_app STATIC
  commands.c device.c generate.c import.c one_step.c refine.c run.c shared_mesh.c signals.c solve.c terminal.c
  show/boltztrap.c show/columns.c show/csv.c show/fe_v.c show/phases.c show/screen.c show/show.c show/table.c
  bench/bench.c bench/files.c bench/host.c bench/meshes.c bench/runs.c bench/spectra.c bench/streams.c bench/sweeps.c
  bench/growth.c bench/hamiltonians.c bench/trajectories.c
  ${CMAKE_CURRENT_BINARY_DIR}/spectra_text.c)
target_link_libraries(fermisolve_app PUBLIC fermisolve_io_objects fermisolve_mpi)
if(FERMISOLVE_CUDA)
  target_sources(fermisolve_app PRIVATE bench/baselines.cu bench/loops.c bench/resident.c bench/resident_meshes.c)
  target_compile_definitions(fermisolve_app PRIVATE FS_BENCH_GPU)
endif()

add_executable(fermisolve_program main.c)
target_link_libraries(fermisolve_program PRIVATE fermisolve_app)
set_target_properties(fermisolve_program PROPERTIES
  OUTPUT_NAME fermisolve RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR} INSTALL_RPATH_USE_LINK_PATH ON)
if(SKBUILD)
  install(TARGETS fermisolve_program DESTINATION ${SKBUILD_SCRIPTS_DIR})
else()
  install(TARGETS fermisolve_program)
endif()
