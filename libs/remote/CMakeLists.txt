# Lists and reads datasets in buckets and on the web. libcurl is the machine's own, and is loaded when needed:
# it knows where that machine keeps its certificates.
find_path(CURL_HEADER_DIR curl/curl.h)
find_path(NETTLE_INCLUDE_DIR nettle/hmac.h)
find_library(NETTLE_LIBRARY nettle)
if(NOT CURL_HEADER_DIR OR NOT NETTLE_INCLUDE_DIR OR NOT NETTLE_LIBRARY)
  return()
endif()
find_package(Boost 1.74 CONFIG REQUIRED)
funnel_add_library(remote COLD funnel_dataset Boost::headers "${NETTLE_LIBRARY}")
target_include_directories(funnel_remote SYSTEM PRIVATE "${CURL_HEADER_DIR}" "${NETTLE_INCLUDE_DIR}")
