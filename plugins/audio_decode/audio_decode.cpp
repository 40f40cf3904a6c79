// Decodes a recording to one channel of floats.
#include <algorithm>
#include <funnel/plugin.hpp>

#include "recording.hpp"

namespace funnel::audio {

namespace {

constexpr const char* kUnit = "seconds of audio";

class AudioDecode {
 public:
  static Declaration declare() {
    return {.stage = "audio_decode",
            .backend = "sndfile",
            .help =
                "Decodes WAV, FLAC, Ogg, Opus or MP3 to one channel of floats. It does not "
                "resample.",
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_TENSOR};
  }

  static void configure(const Setup& /*setup*/, funnel_traits& /*traits*/, funnel_buffer& output) {
    output = tensor_format(FUNNEL_DTYPE_FLOAT32, {kVaries});
  }

  explicit AudioDecode(const Setup& setup) {
    setup.fact(FUNNEL_FACT_ITEM, "recording");
    setup.fact(FUNNEL_FACT_UNIT, kUnit);
    setup.fact(FUNNEL_FACT_LIBRARY, sndfile_version());
  }

  void process(const Call& call) {
    recording_.samples.clear();
    recording_.seconds = 0;
    const std::span<const char> file = call.input().as<char>();
    decode_with_sndfile({file.data(), file.size()}, recording_);
    if (recording_.samples.empty()) {
      throw Skip("it has no samples");
    }
    const funnel_buffer format =
        tensor_format(FUNNEL_DTYPE_FLOAT32, {std::ssize(recording_.samples)});
    std::ranges::copy(recording_.samples, call.output(format).as<float>().begin());
    call.add_counter(kUnit, recording_.seconds);
  }

 private:
  Recording recording_;
};

}  // namespace

}  // namespace funnel::audio

FUNNEL_PLUGIN(funnel::audio::AudioDecode)
