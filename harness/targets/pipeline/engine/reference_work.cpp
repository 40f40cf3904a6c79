#include "targets/pipeline/engine/reference_work.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/clock.hpp"
#include "base/random.hpp"

namespace funnel {

namespace {

// A neighbour on the same physical core slows code that keeps the core's units busy, and hardly
// touches one long chain of dependent steps. So this mixes what image code does: table look-ups
// that do not wait for each other, and vector arithmetic.
std::uint32_t reference_work() {
  constexpr std::size_t kValues = 2048;
  constexpr int kPasses = 40;
  std::array<std::uint32_t, kValues> values{};
  std::array<float, kValues> blended{};
  for (std::size_t index = 0; index < kValues; ++index) {
    values[index] = static_cast<std::uint32_t>(mix(1, index));
  }
  std::uint32_t sum = 0;
  for (int pass = 0; pass < kPasses; ++pass) {
    for (std::size_t index = 0; index < kValues; ++index) {
      const std::uint32_t bits = values[index] + static_cast<std::uint32_t>(pass);
      sum += values[bits % kValues] >> (bits >> 29U);
    }
    for (std::size_t index = 0; index < kValues; ++index) {
      blended[index] = (0.5F * blended[index]) + static_cast<float>(values[index] & 0xffU);
    }
  }
  return sum + static_cast<std::uint32_t>(blended[sum % kValues]);
}

}  // namespace

// For a set time, so that all threads are at work together, as they are in the pipeline. The median
// passes over waits for a core: a stage's own busy threads must not pass for a slower machine.
double time_reference_work() {
  constexpr double kSeconds = 0.003;
  constexpr std::size_t kLeastPieces = 9;
  std::vector<double> pieces;
  const double start = wall_seconds();
  for (double last = start; last < start + kSeconds || pieces.size() < kLeastPieces;) {
    [[maybe_unused]] const volatile std::uint32_t kept = reference_work();
    const double now = wall_seconds();
    pieces.push_back(now - std::exchange(last, now));
  }
  std::ranges::sort(pieces);
  return pieces[pieces.size() / 2];
}

}  // namespace funnel
