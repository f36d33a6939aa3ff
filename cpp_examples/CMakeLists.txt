# Builds every example in this folder, and runs each on an ORC file as a test:
#   cmake -S cpp_examples -B build -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build && ctest --test-dir build
cmake_minimum_required(VERSION 3.16)
project(orcmeta_examples CXX)

set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(ORC_FILE "${PROJECT_SOURCE_DIR}/../tests/data/codec_zstd.orc" CACHE FILEPATH "The file that the tests use")
set(ORCMETA_LIBRARY "" CACHE FILEPATH "A liborcmeta.so built in this checkout, in place of an installed one")

if(ORCMETA_LIBRARY)
  add_library(orcmeta::orcmeta SHARED IMPORTED)
  set_target_properties(orcmeta::orcmeta PROPERTIES
    IMPORTED_LOCATION "${ORCMETA_LIBRARY}"
    INTERFACE_INCLUDE_DIRECTORIES "${PROJECT_SOURCE_DIR}/../include")
  # Warnings in the headers are ours to see.
  set(CMAKE_NO_SYSTEM_FROM_IMPORTED ON)
else()
  find_package(orcmeta 1 REQUIRED)
endif()

enable_testing()
file(GLOB examples CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS examples)
  get_filename_component(name "${source}" NAME_WE)
  add_executable(${name} "${source}")
  target_link_libraries(${name} PRIVATE orcmeta::orcmeta)
  if(NOT name STREQUAL savings)
    add_test(NAME ${name} COMMAND ${name} "${ORC_FILE}")
  endif()
endforeach()
# The rows that each level leaves follow from how make_orders.py lays the table out.
add_test(NAME savings COMMAND savings "${PROJECT_SOURCE_DIR}/orders")
set_tests_properties(savings PROPERTIES PASS_REGULAR_EXPRESSION
  "table +32000 .*partitions +8000 .*files +4000 .*stripes +2000 .*groups +500 .*columns +500 "
  FAIL_REGULAR_EXPRESSION "Sanitizer")
target_compile_options(caller_io PRIVATE -fno-exceptions)
find_package(Threads REQUIRED)
target_link_libraries(table_io PRIVATE Threads::Threads)
