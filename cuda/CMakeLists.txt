set(FLASHSOM_CUDA_ARCHITECTURES "75-real;80-real;90" CACHE STRING
    "GPUs to compile for, as CMake's CUDA_ARCHITECTURES; one without -real also gets PTX")

# CMake learnt this flag in 3.25.2, and Debian 12 has 3.25.1.
set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)

# nvcc spends most of its time on headers, once for each architecture, so the kernels are one
# translation unit. The one with CUB's sort takes as long as all of them, and builds beside them.
file(GLOB_RECURSE host_sources CONFIGURE_DEPENDS *.cpp)
file(GLOB_RECURSE kernels CONFIGURE_DEPENDS *.cu)
list(FILTER kernels EXCLUDE REGEX "/sums\\.cu$")
list(TRANSFORM kernels REPLACE "(.+)" "#include \"\\1\"\n")
list(JOIN kernels "" includes)
file(CONFIGURE OUTPUT kernels.cu CONTENT "${includes}")

add_library(flashsom_cuda STATIC ${host_sources} batch/sums.cu ${CMAKE_CURRENT_BINARY_DIR}/kernels.cu)
set_target_properties(flashsom_cuda PROPERTIES
  CUDA_ARCHITECTURES "${FLASHSOM_CUDA_ARCHITECTURES}"
  CUDA_RUNTIME_LIBRARY Static
  CUDA_STANDARD 20
  CUDA_VISIBILITY_PRESET hidden)
target_include_directories(flashsom_cuda PUBLIC .)
target_include_directories(flashsom_cuda SYSTEM PRIVATE ${CMAKE_CUDA_TOOLKIT_INCLUDE_DIRECTORIES})
target_link_libraries(flashsom_cuda PUBLIC flashsom_core)

list(JOIN FLASHSOM_CUDA_ARCHITECTURES " " architectures)
set_source_files_properties(cuda_device.cpp PROPERTIES COMPILE_DEFINITIONS
  "FLASHSOM_CUDA_BUILD=\"CUDA ${CMAKE_CUDA_COMPILER_VERSION} for ${architectures}\"")

# Kernels call std::min. NVTX would look for a profiler's library on every sort.
target_compile_options(flashsom_cuda PRIVATE
  "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;-DNVTX_DISABLE;-Xptxas=--warn-on-spills>")
if(FLASHSOM_WERROR)
  # This makes a spilled register an error too.
  target_compile_options(flashsom_cuda PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:--Werror=all-warnings>")
endif()
