# The helper programs that the pytest suite runs.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

foreach(test library_test environment_test)
  add_executable(${test} c/${test}.c)
  target_link_libraries(${test} PRIVATE fermisolve Threads::Threads m)
endforeach()

if(FERMISOLVE_PROGRAM)
  add_executable(fermisolve_faulty c/faults.c ${PROJECT_SOURCE_DIR}/app/main.c)
  target_link_libraries(fermisolve_faulty PRIVATE fermisolve_app)
  target_link_options(fermisolve_faulty PRIVATE LINKER:--wrap=pread,--wrap=pwrite,--wrap=fs_validator_keep,--wrap=fs_hdf5_finish)
  if(FERMISOLVE_CUDA)
    target_compile_definitions(fermisolve_faulty PRIVATE FS_TEST_GPU)
    target_link_options(fermisolve_faulty PRIVATE LINKER:--wrap=cudaMalloc,--wrap=cudaGetDeviceCount,--wrap=fs_launch_lanes)
  endif()

  # The fuzzers link only in the build that tests/fuzz makes. Other builds still compile them.
  foreach(parser config import)
    if(CMAKE_C_FLAGS MATCHES "fuzzer")
      add_executable(fuzz_${parser} c/fuzz_${parser}.c)
      target_link_options(fuzz_${parser} PRIVATE -fsanitize=fuzzer)
    else()
      add_library(fuzz_${parser} OBJECT c/fuzz_${parser}.c)
    endif()
    target_link_libraries(fuzz_${parser} PRIVATE fermisolve_io_objects fermisolve_core)
  endforeach()
endif()
