// Cuts a sequence into clips, along its first dimension.
#include <algorithm>
#include <funnel/plugin.hpp>

namespace {

class Clips {
 public:
  static funnel::Declaration declare() {
    using funnel::Param;
    return {
        .stage = "clips",
        .backend = "native",
        .help = "Cuts a recording, or any tensor, into clips along its first dimension.",
        .flags = FUNNEL_TRAIT_FANS_OUT,
        .takes = FUNNEL_KIND_TENSOR,
        .gives = FUNNEL_KIND_TENSOR,
        .params = {
            Param::integer("length", "64000", "Samples in a clip: 4 s at 16 kHz.").range(1, 1e9),
            Param::integer("shortest", "8000", "A last clip that is shorter than this is left out.")
                .range(1, 1e9)}};
  }

  static void configure(const funnel::Setup& setup, funnel_traits& /*traits*/,
                        funnel_buffer& output) {
    output = *setup->input;
    output.shape[0] = funnel::kVaries;
  }

  explicit Clips(const funnel::Setup& setup)
      : length_(setup.integer("length")), shortest_(std::min(setup.integer("shortest"), length_)) {
    setup.fact(FUNNEL_FACT_ITEM, "clip");
  }

  void process(const funnel::Call& call) const {
    const funnel_buffer& whole = call.input().raw();
    for (std::int64_t start = 0; whole.shape[0] - start >= shortest_; start += length_) {
      funnel_buffer format = whole;
      format.shape[0] = std::min(length_, whole.shape[0] - start);
      const std::span<std::uint8_t> clip = call.add_output(format).bytes();
      std::ranges::copy(call.input().bytes().subspan(start * whole.strides[0], clip.size()),
                        clip.begin());
    }
  }

 private:
  std::int64_t length_;
  std::int64_t shortest_;
};

}  // namespace

FUNNEL_PLUGIN(Clips)
