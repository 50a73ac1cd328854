if(TARGET emulated_core)
  add_test(NAME emulated_gpu_python WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}
    COMMAND ${Python_EXECUTABLE} -m pytest -q -p emulated_gpu -k cuda)
  set_tests_properties(emulated_gpu_python PROPERTIES ENVIRONMENT
    "PYTHONPATH=${CMAKE_CURRENT_SOURCE_DIR}/python;FLASHSOM_EMULATED_CORE=$<TARGET_FILE:emulated_core>")
endif()

if(NOT TARGET flashsom_conformance)
  return()
endif()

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

if(NOT TARGET flashsom_emulated_cuda)
  return()
endif()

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
