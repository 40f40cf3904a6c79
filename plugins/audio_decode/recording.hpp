// The decoders. Each reads to the file's end, since a header may be missing or wrong.
#pragma once

#include <cstddef>
#include <funnel/plugin.hpp>
#include <numeric>
#include <span>
#include <string_view>
#include <vector>

namespace funnel::audio {

// One channel of floats.
struct Recording {
  // Averages the channels.
  void append(std::span<const float> interleaved, int channels, double rate) {
    // Over four hours at 16 kHz.
    constexpr std::size_t kMostSamples = std::size_t{1} << 28U;
    const std::size_t before = samples.size();
    const std::size_t frames = interleaved.size() / static_cast<std::size_t>(channels);
    if (before + frames > kMostSamples) {
      throw Skip("it has over 268 million samples");
    }
    samples.resize(before + frames);
    auto frame = interleaved.begin();
    for (float& sample : std::span(samples).subspan(before)) {
      sample = std::accumulate(frame, frame + channels, 0.0F) / static_cast<float>(channels);
      frame += channels;
    }
    seconds += static_cast<double>(frames) / rate;
  }

  std::vector<float> samples;
  double seconds = 0;
};

// Both throw Skip. The first passes MPEG audio on to the second.
void decode_with_sndfile(std::string_view file, Recording& recording);
void decode_mpeg(std::string_view file, Recording& recording);

const char* sndfile_version();

}  // namespace funnel::audio
