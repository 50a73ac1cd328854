include(FetchContent)
set(INSTALL_GTEST OFF)
FetchContent_Declare(
  googletest
  URL https://github.com/google/googletest/archive/refs/tags/v1.14.0.tar.gz
  FIND_PACKAGE_ARGS NAMES GTest GLOBAL)
FetchContent_MakeAvailable(googletest)
include(GoogleTest)

# The tests spend their time in the core, and GoogleTest's macros are slow to optimise fully.
add_compile_options(-O1)

# What every device must pass. An executable that links it defines flashsom::device_cases().
file(GLOB conformance_sources CONFIGURE_DEPENDS reference/*.cpp conformance/*.cpp)
add_library(flashsom_conformance OBJECT ${conformance_sources})
target_include_directories(flashsom_conformance PUBLIC .)
target_link_libraries(flashsom_conformance PUBLIC flashsom_core GTest::gtest_main)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS map/*.cpp init/*.cpp cpu/*.cpp)
add_executable(flashsom_tests ${test_sources})
target_link_libraries(flashsom_tests PRIVATE flashsom_conformance)
gtest_discover_tests(flashsom_tests NO_PRETTY_VALUES DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60)
