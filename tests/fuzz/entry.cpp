#include <cstddef>
#include <cstdint>

#include "fuzz/targets.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  funnel::fuzz::FUNNEL_FUZZ_TARGET({reinterpret_cast<const char*>(data), size});
  return 0;
}

// Not compiled in, so that UBSAN_OPTIONS=halt_on_error=0 can list many faults in one run.
extern "C" const char* __ubsan_default_options() { return "halt_on_error=1:print_stacktrace=1"; }
