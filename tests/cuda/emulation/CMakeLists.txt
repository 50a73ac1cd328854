# The emulation's fibers switch stacks with GCC's built-in jumps, under glibc.
if(NOT CMAKE_CXX_COMPILER_ID STREQUAL "GNU" OR NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(STATUS "The CUDA emulation is left out: it needs GCC on Linux")
  return()
endif()

# All of cuda/ as one translation unit, with this folder standing in for the toolkit.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/cuda/*.cpp ${PROJECT_SOURCE_DIR}/cuda/*.cu)
list(TRANSFORM sources REPLACE "(.+)" "#include \"\\1\"")
list(JOIN sources "\n" includes)
file(CONFIGURE OUTPUT cuda_sources.cpp CONTENT "${includes}\n")
add_library(flashsom_emulated_cuda STATIC ${CMAKE_CURRENT_BINARY_DIR}/cuda_sources.cpp
  fiber.cpp runtime.cpp threads.cpp)
target_include_directories(flashsom_emulated_cuda PUBLIC . ${PROJECT_SOURCE_DIR}/cuda)
target_link_libraries(flashsom_emulated_cuda PUBLIC flashsom_core)
target_compile_options(flashsom_emulated_cuda PRIVATE -O1 -Wno-subobject-linkage)
target_compile_definitions(flashsom_emulated_cuda PRIVATE
  "FLASHSOM_CUDA_BUILD=\"a host emulation, for tests\"")
if(FLASHSOM_SANITIZE MATCHES "address")
  target_compile_definitions(flashsom_emulated_cuda PRIVATE EMULATION_ASAN)
elseif(FLASHSOM_SANITIZE MATCHES "thread")
  target_compile_definitions(flashsom_emulated_cuda PRIVATE EMULATION_TSAN)
endif()
set_source_files_properties(fiber.cpp threads.cpp PROPERTIES
  COMPILE_OPTIONS "-fno-sanitize=all;-O2")

# The Python module on the emulation, from the object files of the real one.
if(TARGET _core AND TARGET flashsom_cuda AND NOT FLASHSOM_SANITIZE)
  pybind11_add_module(emulated_core NO_EXTRAS $<TARGET_OBJECTS:_core>)
  target_link_libraries(emulated_core PRIVATE flashsom_emulated_cuda)
endif()
