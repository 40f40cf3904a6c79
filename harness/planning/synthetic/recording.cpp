#include "planning/synthetic/recording.hpp"

#include <cmath>
#include <string_view>

#include "base/random.hpp"

namespace funnel::synthetic {

std::vector<std::uint8_t> synthetic_wav(int seconds, std::uint64_t seed) {
  const auto uniform = [seed](std::uint64_t draw) {
    return static_cast<double>(mix(seed, draw) >> 11U) * 0x1p-53;
  };
  const auto samples =
      static_cast<std::uint32_t>(seconds * (0.2 + (1.6 * uniform(0))) * kSampleRate);
  std::vector<std::uint8_t> file;
  const auto put = [&file](std::uint32_t number, unsigned bytes) {
    for (unsigned byte = 0; byte < bytes; ++byte) {
      file.push_back(static_cast<std::uint8_t>(number >> (8 * byte)));
    }
  };
  const auto put_chunk = [&](std::string_view name, std::uint32_t bytes) {
    for (const char letter : name) {
      put(static_cast<unsigned char>(letter), 1);
    }
    put(bytes, 4);
  };
  put_chunk("RIFF", 36 + (2 * samples));
  put_chunk("WAVEfmt ", 16);
  put(1, 2);  // PCM
  put(1, 2);  // channels
  put(kSampleRate, 4);
  put(2 * kSampleRate, 4);
  put(2, 2);   // bytes in a frame
  put(16, 2);  // bits
  put_chunk("data", 2 * samples);
  for (std::uint32_t sample = 0; sample < samples; ++sample) {
    const double phase = (0.05 * (1 + uniform(1)) * sample) + (40 * std::sin(sample * 5e-4));
    put(static_cast<std::uint32_t>(
            std::lround((8000 * std::sin(phase)) + (1000 * uniform(sample + 2)))),
        2);
  }
  return file;
}

}  // namespace funnel::synthetic
