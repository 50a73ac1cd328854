# The tests that any GPU, real or emulated, must pass beside the conformance suite.
add_library(cuda_device_tests OBJECT cases.cpp edges_test.cpp seams_test.cpp)
target_include_directories(cuda_device_tests PUBLIC ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(cuda_device_tests PUBLIC flashsom_conformance)
target_compile_options(cuda_device_tests PRIVATE -O1)

if(TARGET flashsom_cuda)
  # It has no tests to run on a machine without a GPU.
  add_executable(flashsom_gpu_tests)
  target_link_libraries(flashsom_gpu_tests PRIVATE
    cuda_device_tests flashsom_conformance flashsom_cuda)
  add_test(NAME gpu COMMAND flashsom_gpu_tests)
  set_tests_properties(gpu PROPERTIES SKIP_REGULAR_EXPRESSION "Running 0 tests")
endif()

# The emulation's fibers switch stacks with GCC's built-in jumps, under glibc.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "The CUDA emulation is left out: it needs GCC on Linux")
  return()
endif()

# All of cuda/ as one translation unit, with emulation/ standing in for the toolkit.
file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cpp ${PROJECT_SOURCE_DIR}/cuda/*.cu)
list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"")
list(JOIN sources "\n" includes)
file(CONFIGURE OUTPUT cuda_sources.cpp CONTENT "${includes}\n")
add_library(flashsom_emulated_cuda STATIC ${CMAKE_CURRENT_BINARY_DIR}/cuda_sources.cpp
  emulation/fiber.cpp emulation/runtime.cpp emulation/threads.cpp)
target_include_directories(flashsom_emulated_cuda PUBLIC emulation ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(flashsom_emulated_cuda PUBLIC flashsom_core)
target_compile_options(flashsom_emulated_cuda PRIVATE -O1 -Wno-subobject-linkage)
target_compile_definitions(flashsom_emulated_cuda PRIVATE
  "FLASHSOM_CUDA_BUILD=\"a host emulation, for tests\"")
if(FLASHSOM_SANITIZE MATCHES "address")
  target_compile_definitions(flashsom_emulated_cuda PRIVATE EMULATION_ASAN)
elseif(FLASHSOM_SANITIZE MATCHES "thread")
  target_compile_definitions(flashsom_emulated_cuda PRIVATE EMULATION_TSAN)
endif()
set_source_files_properties(emulation/fiber.cpp emulation/threads.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-O2")

add_executable(flashsom_emulated_tests machine_test.cpp)
target_compile_options(flashsom_emulated_tests PRIVATE -O1)
target_link_libraries(flashsom_emulated_tests PRIVATE
  cuda_device_tests flashsom_conformance flashsom_emulated_cuda)
# A few processes, since each begins with the known-answer check.
foreach(shard RANGE 3)
  add_test(NAME emulated_gpu_${shard} COMMAND flashsom_emulated_tests --gtest_brief=1)
  set_tests_properties(emulated_gpu_${shard} PROPERTIES
    ENVIRONMENT "GTEST_TOTAL_SHARDS=4;GTEST_SHARD_INDEX=${shard}")
endforeach()

# The Python module on the emulation, from the object files of the real one.
if(TARGET _core AND TARGET flashsom_cuda AND NOT FLASHSOM_SANITIZE)
  pybind11_add_module(emulated_core NO_EXTRAS $<TARGET_OBJECTS:_core>)
  target_link_libraries(emulated_core PRIVATE flashsom_emulated_cuda)
  set(emulated_python_environment PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/python
    FLASHSOM_EMULATED_CORE=$<TARGET_FILE:emulated_core>)
  add_test(NAME emulated_gpu_python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${Python_EXECUTABLE} -m pytest -q -p emulated_gpu tests/python/test_cuda.py)
  set_tests_properties(emulated_gpu_python PROPERTIES ENVIRONMENT "${emulated_python_environment}")
endif()
