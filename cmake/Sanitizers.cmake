# For Clang, whose sanitizers cope with more address randomisation than those of GCC 12.
set(FUNNEL_SANITIZER "" CACHE STRING "address (which includes UBSan), thread or fuzzer")

if(NOT FUNNEL_SANITIZER)
  return()
elseif(FUNNEL_SANITIZER STREQUAL "address")
  set(flags -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_compile_options(-fsanitize-address-outline-instrumentation)  # less code to generate
elseif(FUNNEL_SANITIZER STREQUAL "thread")
  set(flags -fsanitize=thread)
elseif(FUNNEL_SANITIZER STREQUAL "fuzzer")
  set(flags -fsanitize=address,undefined,fuzzer-no-link)
else()
  message(FATAL_ERROR "FUNNEL_SANITIZER is address, thread or fuzzer, not '${FUNNEL_SANITIZER}'.")
endif()

add_compile_options(${flags} -gline-tables-only -fno-omit-frame-pointer)
add_link_options(${flags})
# An index past a container's size, but within its capacity, is no fault to ASan.
add_compile_definitions(_GLIBCXX_ASSERTIONS)
