# Names all the packages that are missing at once, and not only the first that CMake comes to.
function(funnel_stop_without packages)
  if(packages)
    list(JOIN packages " " packages)
    message(FATAL_ERROR "Funnel cannot be built without these packages, by their names in Debian "
      "and Ubuntu:\n  apt-get install ${packages}\n")
  endif()
endfunction()

# The shared libarchive loads 15 MB of libraries for other formats. The static one gives the tar
# reader alone.
if(NOT CMAKE_PREFIX_PATH)
  find_library(LibArchive_LIBRARY NAMES libarchive.a archive)
endif()

set(missing "")
set(libraries fmt nlohmann_json CLI11 benchmark JPEG LibArchive "Boost CONFIG" RapidJSON ZLIB)
set(packages libfmt-dev nlohmann-json3-dev libcli11-dev libbenchmark-dev libjpeg-dev libarchive-dev
  libboost-dev rapidjson-dev zlib1g-dev)
foreach(library package IN ZIP_LISTS libraries packages)
  separate_arguments(library)
  find_package(${library} QUIET)
  list(GET library 0 name)
  if(NOT ${name}_FOUND)
    list(APPEND missing ${package})
  endif()
endforeach()
# The others would be found missing only in a second round.
if(missing AND SKBUILD)
  execute_process(OUTPUT_VARIABLE all ERROR_QUIET WORKING_DIRECTORY "${PROJECT_SOURCE_DIR}"
    COMMAND bash -c "source scripts/lib/packages.sh && missing_packages \"\${BUILD_PACKAGES[@]}\"")
  separate_arguments(all UNIX_COMMAND "${all}")
  list(APPEND missing ${all})
  list(REMOVE_DUPLICATES missing)
endif()
funnel_stop_without("${missing}")
