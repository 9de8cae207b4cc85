# Each dependency comes from the system if it is there, else from a pinned download.
include(FetchContent)

# Plain variables set the options of a download, so that the cache of a parent project stays as it is.
set(CMAKE_POLICY_DEFAULT_CMP0077 NEW)
set(CMAKE_POLICY_DEFAULT_CMP0126 NEW)
set(BUILD_SHARED_LIBS OFF)

# Provides `target`, from the CMake package `package` or from `tag` of the GitHub repository `repository`.
macro(phalanx_require target package repository tag)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository}.git GIT_TAG ${tag} GIT_SHALLOW ON)
    FetchContent_MakeAvailable(${package})
  endif()
endmacro()

find_package(Threads REQUIRED)

set(FMT_INSTALL OFF)
# Its header-only form would double the time of the build.
phalanx_require(fmt::fmt fmt fmtlib/fmt 10.2.1)

foreach(part CONTRIB EXAMPLES INSTALL TESTS)
  set(HWY_ENABLE_${part} OFF)
endforeach()
phalanx_require(hwy::hwy hwy google/highway 1.2.0)
if(NOT TARGET hwy::hwy)
  add_library(hwy::hwy ALIAS hwy)
endif()

phalanx_require(nlohmann_json::nlohmann_json nlohmann_json nlohmann/json v3.11.3)

# Only the header of xxHash is used.
find_path(XXHASH_INCLUDE_DIR xxhash.h)
if(NOT XXHASH_INCLUDE_DIR)
  FetchContent_Declare(xxhash GIT_REPOSITORY https://github.com/Cyan4973/xxHash.git GIT_TAG v0.8.2 GIT_SHALLOW ON)
  FetchContent_MakeAvailable(xxhash)
  set(XXHASH_INCLUDE_DIR ${xxhash_SOURCE_DIR})
endif()

if(PHALANX_BUILD_CLI OR PHALANX_BUILD_EXAMPLES OR PHALANX_BUILD_TESTS)
  phalanx_require(CLI11::CLI11 CLI11 CLIUtils/CLI11 v2.4.2)
endif()

if(PHALANX_BUILD_TESTS)
  set(INSTALL_GTEST OFF)
  phalanx_require(GTest::gmock_main GTest google/googletest v1.14.0)
endif()
