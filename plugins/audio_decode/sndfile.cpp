// Decodes a recording to one channel of floats.
#include <sndfile.h>

#include <algorithm>
#include <cstdio>
#include <funnel/plugin.hpp>
#include <memory>
#include <numeric>
#include <vector>

namespace {

// Over four hours at 16 kHz. A damaged header may claim anything.
constexpr sf_count_t kMostSamples = sf_count_t{1} << 28U;
constexpr const char* kUnit = "seconds of audio";

struct MemoryFile {
  std::span<const char> bytes;
  sf_count_t position = 0;

  static MemoryFile& of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).position; }
  static sf_count_t seek(sf_count_t offset, int from, void* self) {
    const sf_count_t base = from == SEEK_SET ? 0 : (from == SEEK_CUR ? tell(self) : size(self));
    return of(self).position = base + std::clamp(offset, -base, size(self) - base);
  }
  static sf_count_t read(void* target, sf_count_t wanted, void* self) {
    const sf_count_t count = std::clamp<sf_count_t>(wanted, 0, size(self) - tell(self));
    std::ranges::copy(of(self).bytes.subspan(tell(self), count), static_cast<char*>(target));
    of(self).position += count;
    return count;
  }
};

class AudioDecode {
 public:
  static funnel::Declaration declare() {
    return {.stage = "audio_decode",
            .backend = "sndfile",
            .help = "Decodes WAV, FLAC, Ogg or MP3 to one channel of floats. It does not resample.",
            .takes = FUNNEL_KIND_BYTES,
            .gives = FUNNEL_KIND_TENSOR};
  }

  static void configure(const funnel::Setup& /*setup*/, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    output = funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {funnel::kVaries});
  }

  explicit AudioDecode(const funnel::Setup& setup) {
    setup.fact(FUNNEL_FACT_ITEM, "recording");
    setup.fact(FUNNEL_FACT_UNIT, kUnit);
    setup.fact(FUNNEL_FACT_LIBRARY, sf_version_string());
  }

  void process(const funnel::Call& call) {
    MemoryFile memory{call.input().as<char>()};
    SF_VIRTUAL_IO functions{MemoryFile::size, MemoryFile::seek, MemoryFile::read, nullptr,
                            MemoryFile::tell};
    SF_INFO info{};
    const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
        sf_open_virtual(&functions, SFM_READ, &info, &memory), sf_close);
    if (!file) {
      throw funnel::Skip("libsndfile cannot open it as audio");
    }
    if (info.frames < 1 || info.frames > kMostSamples / info.channels) {
      throw funnel::Skip(info.frames < 1
                             ? "it has no samples"
                             : "it has over 268 million samples, or does not say how many");
    }
    interleaved_.resize(info.frames * info.channels);
    const sf_count_t frames = sf_readf_float(file.get(), interleaved_.data(), info.frames);
    if (frames < 1 || sf_error(file.get()) != SF_ERR_NO_ERROR) {
      throw funnel::Skip(std::string("it is damaged: ") + sf_strerror(file.get()));
    }
    auto frame = interleaved_.begin();
    for (float& sample :
         call.output(funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {frames})).as<float>()) {
      sample =
          std::accumulate(frame, frame + info.channels, 0.0F) / static_cast<float>(info.channels);
      frame += info.channels;
    }
    call.add_counter(kUnit, static_cast<double>(frames) / info.samplerate);
  }

 private:
  std::vector<float> interleaved_;
};

}  // namespace

FUNNEL_PLUGIN(AudioDecode)
