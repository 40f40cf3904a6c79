// The choice, at run time, between code that runs anywhere and code for AVX2.
#pragma once

namespace funnel::image {

// Both give the same pixels.
enum class Instructions { kPortable, kAvx2 };

inline Instructions best_instructions() {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2")) {
    return Instructions::kAvx2;
  }
#endif
  return Instructions::kPortable;
}

inline const char* name_of(Instructions instructions) {
  return instructions == Instructions::kAvx2 ? "AVX2" : "portable";
}

#ifdef __x86_64__
template <typename Body>
[[gnu::target("avx2,bmi,bmi2"), gnu::flatten]] auto compiled_for_avx2(const Body& body) {
  return body();
}
#endif

template <typename Body>
[[gnu::flatten]] auto compiled_portably(const Body& body) {
  return body();
}

// Runs body, which is compiled once for each choice, with all that it calls in its file.
template <typename Body>
auto run_with([[maybe_unused]] Instructions instructions, const Body& body) {
#ifdef __x86_64__
  if (instructions == Instructions::kAvx2) {
    return compiled_for_avx2(body);
  }
#endif
  return compiled_portably(body);
}

}  // namespace funnel::image
