# For FetchContent and add_subdirectory: builds the library with Cargo, and defines the same targets
# as the installed package. To install, use `make install`.
cmake_minimum_required(VERSION 3.16)
file(STRINGS Cargo.toml version REGEX "^version = ")
string(REGEX MATCH "[0-9]+\\.[0-9]+\\.[0-9]+" version "${version}")
project(orcmeta VERSION ${version} LANGUAGES NONE)

find_program(ORCMETA_CARGO cargo HINTS "$ENV{HOME}/.cargo/bin")
if(NOT ORCMETA_CARGO)
  message(FATAL_ERROR "Building orcmeta from source needs Rust's cargo")
endif()
set(ORCMETA_TARGET_DIR "${PROJECT_BINARY_DIR}/cargo" CACHE PATH "Where Cargo builds orcmeta")

set(shared "${PROJECT_BINARY_DIR}/liborcmeta.so.${PROJECT_VERSION_MAJOR}")
set(static "${PROJECT_BINARY_DIR}/liborcmeta.a")
file(GLOB_RECURSE sources CONFIGURE_DEPENDS src/* proto/*)
add_custom_command(
  OUTPUT "${shared}" "${static}"
  COMMAND "${CMAKE_COMMAND}" -E env "CARGO=${ORCMETA_CARGO}" scripts/library "${ORCMETA_TARGET_DIR}"
  COMMAND "${CMAKE_COMMAND}" -E copy "${ORCMETA_TARGET_DIR}/release/liborcmeta.so" "${shared}"
  COMMAND scripts/static-archive "${ORCMETA_TARGET_DIR}/release/liborcmeta.a" "${static}"
  DEPENDS ${sources} build.rs Cargo.toml Cargo.lock scripts/library scripts/small.toml
  WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
  USES_TERMINAL VERBATIM)
add_custom_target(orcmeta_build DEPENDS "${shared}" "${static}")

include(cmake/orcmeta-targets.cmake)
orcmeta_define_targets("${PROJECT_SOURCE_DIR}/include" "${shared}" "${static}" GLOBAL)
add_dependencies(orcmeta::orcmeta orcmeta_build)
add_dependencies(orcmeta::static orcmeta_build)
