// The logarithm of the power in mel bands, for each window of a waveform.
#include <kissfft/kiss_fftr.h>

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <funnel/plugin.hpp>
#include <memory>
#include <numbers>
#include <numeric>
#include <vector>

namespace {

// A triangle over the bins from `first` on.
struct Band {
  std::size_t first = 0;
  std::vector<float> weights;
};

// Evenly spaced on HTK's mel scale, from zero to half the sample rate.
std::vector<Band> mel_bands(std::int64_t count, std::int64_t window, double sample_rate) {
  const auto corner = [=](std::int64_t index) {
    const double hertz =
        700 * std::expm1(std::log1p(sample_rate / 2 / 700) * static_cast<double>(index) /
                         static_cast<double>(count + 1));
    return hertz / sample_rate * static_cast<double>(window);
  };
  std::vector<Band> bands;
  for (std::int64_t index = 0; index < count; ++index) {
    const double low = corner(index);
    const double peak = corner(index + 1);
    const double high = std::min(corner(index + 2), static_cast<double>(window) / 2);
    Band& band = bands.emplace_back(Band{static_cast<std::size_t>(std::ceil(low))});
    for (std::size_t bin = band.first; static_cast<double>(bin) < high; ++bin) {
      const auto place = static_cast<double>(bin);
      band.weights.push_back(static_cast<float>(
          std::min((place - low) / (peak - low), (high - place) / (high - peak))));
    }
  }
  return bands;
}

class Spectrogram {
 public:
  static funnel::Declaration declare() {
    using funnel::Param;
    return {
        .stage = "spectrogram",
        .backend = "kissfft",
        .help = "Makes log-mel features of a waveform: one row for each hop.",
        .takes = FUNNEL_KIND_TENSOR,
        .gives = FUNNEL_KIND_TENSOR,
        .params = {
            Param::integer("window", "400", "Samples in a Hann window. It must be even.")
                .range(2, 65536),
            Param::integer("hop", "160", "Samples from one window to the next.").range(1, 65536),
            Param::integer("bands", "80", "Mel bands.").range(1, 4096),
            Param::integer("sample_rate", "16000", "It only places the bands.").range(1, 1e6)}};
  }

  static void describe_input(const funnel::Setup& setup, funnel_buffer& input) {
    input = funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {setup.integer("sample_rate")});
  }

  static void configure(const funnel::Setup& setup, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    if (setup.integer("window") % 2 != 0) {
      throw funnel::BadInput("window must be even");
    }
    output = funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {funnel::kVaries, setup.integer("bands")});
  }

  explicit Spectrogram(const funnel::Setup& setup)
      : hop_(setup.integer("hop")),
        bands_(mel_bands(setup.integer("bands"), setup.integer("window"),
                         static_cast<double>(setup.integer("sample_rate")))),
        hann_(setup.integer("window")),
        frame_(hann_.size()),
        spectrum_((hann_.size() / 2) + 1),
        power_(spectrum_.size()),
        fft_(kiss_fftr_alloc(static_cast<int>(hann_.size()), 0, nullptr, nullptr), std::free) {
    for (std::size_t index = 0; index < hann_.size(); ++index) {
      hann_[index] = static_cast<float>(
          0.5 - (0.5 * std::cos(2 * std::numbers::pi * static_cast<double>(index) /
                                static_cast<double>(hann_.size()))));
    }
  }

  void process(const funnel::Call& call) {
    if (call.input().raw().dtype != FUNNEL_DTYPE_FLOAT32 || call.input().shape().size() != 1) {
      throw funnel::BadInput("it takes one channel of float32 samples");
    }
    const std::span<const float> wave = call.input().as<float>();
    const std::int64_t rows = (std::ssize(wave) + hop_ - 1) / hop_;
    auto feature =
        call.output(funnel::tensor_format(FUNNEL_DTYPE_FLOAT32, {rows, std::ssize(bands_)}))
            .as<float>()
            .begin();
    for (std::int64_t row = 0; row < rows; ++row) {
      // The last windows run past the end, into zeros.
      const auto filled = std::ranges::transform(wave.subspan(row * hop_), hann_, frame_.begin(),
                                                 std::multiplies{});
      std::fill(filled.out, frame_.end(), 0.0F);
      kiss_fftr(fft_.get(), frame_.data(), spectrum_.data());
      std::ranges::transform(spectrum_, power_.begin(),
                             [](kiss_fft_cpx bin) { return (bin.r * bin.r) + (bin.i * bin.i); });
      for (const Band& band : bands_) {
        *feature++ = std::log(std::inner_product(band.weights.begin(), band.weights.end(),
                                                 &power_[band.first], 1e-10F));
      }
    }
  }

 private:
  std::int64_t hop_;
  std::vector<Band> bands_;
  std::vector<float> hann_;
  std::vector<float> frame_;
  std::vector<kiss_fft_cpx> spectrum_;
  std::vector<float> power_;
  std::unique_ptr<kiss_fftr_state, void (*)(void*)> fft_;
};

}  // namespace

FUNNEL_PLUGIN(Spectrogram)
