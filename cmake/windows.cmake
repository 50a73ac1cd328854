# Builds for 64-bit Windows, on any system, with the Clang in PyPI's `ziglang`. That one brings its
# own headers and links its C++ library statically, so the module needs no DLL beyond Windows's own.
if(NOT CMAKE_HOST_WIN32)
  set(CMAKE_SYSTEM_NAME Windows)
  set(CMAKE_SYSTEM_PROCESSOR AMD64)
endif()

# pip puts the packages that a build requires on Python's path.
if(NOT FLASHSOM_ZIG)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -X utf8 -c "import ziglang; print(*ziglang.__path__, end='')"
    OUTPUT_VARIABLE ziglang ENCODING UTF8 COMMAND_ERROR_IS_FATAL ANY)
  find_program(FLASHSOM_ZIG zig PATHS "${ziglang}" NO_DEFAULT_PATH REQUIRED)
endif()
set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES FLASHSOM_ZIG)

set(CMAKE_CXX_COMPILER "${FLASHSOM_ZIG}" c++ -target x86_64-windows-gnu)
set(CMAKE_RC_COMPILER "${FLASHSOM_ZIG}") # CMake wants one, though there are no resources.
set(CMAKE_AR "${FLASHSOM_ZIG}" CACHE FILEPATH "")
set(CMAKE_CXX_CREATE_STATIC_LIBRARY "<CMAKE_AR> ar rcs <TARGET> <OBJECTS>")
# Left alone, Zig adds debugging information, keeps frame pointers and hands Clang -O2 for -O3.
set(CMAKE_CXX_FLAGS_INIT "-g0 -fomit-frame-pointer -O3 -Xclang -O3")
