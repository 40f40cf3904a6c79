#include "model/runner.hpp"

#include <algorithm>
#include <cmath>
#include <map>

namespace funnel::model {

std::vector<float> weights_for(const Shape& shape) {
  const Sizes sizes = sizes_of(shape);
  return random_values(sizes.w, std::sqrt(3 / static_cast<float>(sizes.fan_in)), 3);
}

namespace {

// NVIDIA's libraries do not convert between the two 16-bit types.
Converter converter_for(const Bench& bench, const Conversion& given) {
  const std::uint32_t wanted = dtype_of(bench.precision);
  if (given.dtype == wanted || given.dtype == FUNNEL_DTYPE_FLOAT32 ||
      wanted == FUNNEL_DTYPE_FLOAT32) {
    return bench.engine->make_converter(given, wanted);
  }
  const Conversion::Axes strides = given.packed_strides();
  return [widen = bench.engine->make_converter(given, FUNNEL_DTYPE_FLOAT32),
          narrow = bench.engine->make_converter({given.sizes, strides}, wanted),
          between = bench.stream->allocate(given.sizes[0] * strides[0] * sizeof(float))](
             const void* from, void* to) {
    widen(from, between.get());
    narrow(between.get(), to);
  };
}

// The first run loads kernels, so the shortest counts.
double seconds_for(Layer& layer, const Operands& operands, Stream& stream) {
  constexpr int kRuns = 4;
  double least = INFINITY;
  for (int run = 0; run < kRuns; ++run) {
    least = std::min(least, stream.complete([&] { layer.run(operands); }));
  }
  return least;
}

std::unique_ptr<Layer> fastest_layer(const Bench& bench, const Shape& shape,
                                     const Operands& operands) {
  const std::vector<float> weights = weights_for(shape);
  std::unique_ptr<Layer> best =
      bench.engine->make_layer(shape, weights, operands, bench.way.value_or(0));
  std::optional<double> least;
  for (int way = 1; !bench.way && way < bench.engine->ways(); ++way) {
    try {
      std::unique_ptr<Layer> other = bench.engine->make_layer(shape, weights, operands, way);
      const double seconds = seconds_for(*other, operands, *bench.stream);
      least = least ? *least : seconds_for(*best, operands, *bench.stream);
      if (seconds < *least) {
        least = seconds;
        best = std::move(other);
      }
    } catch (const Unsupported&) {  // NOLINT(bugprone-empty-catch): the first way stands
    } catch (const OutOfMemory&) {  // NOLINT(bugprone-empty-catch): likewise
    }
  }
  return best;
}

}  // namespace

Runner::Runner(const Bench& bench, const Model& model)
    : stream_(bench.stream), reads_input_(model.intake.has_value()) {
  const std::uint32_t dtype = dtype_of(bench.precision);
  const std::int64_t outputs = model.batch * elements_of(model.output);
  output_is_y_ = outputs == sizes_of(model.layers.back()).y && model.output_offset == 0;
  output_offset_ = model.output_offset * bytes_of(dtype);
  output_bytes_ = outputs * bytes_of(dtype);

  std::int64_t most_x = 0;
  std::int64_t most_y = outputs;
  for (const Shape& shape : model.layers) {
    most_x = std::max(most_x, sizes_of(shape).x);
    most_y = std::max(most_y, sizes_of(shape).y);
  }
  x_ = stream_->allocate_random(most_x, dtype, 1);
  y_ = stream_->allocate_random(most_y, dtype, 1);
  if (bench.training) {
    dy_ = stream_->allocate_random(most_y, dtype, 2);
    dx_ = stream_->allocate(most_x * bytes_of(dtype));
  }
  if (model.intake && (model.intake->dtype != dtype || !model.intake->is_packed())) {
    converter_ = converter_for(bench, *model.intake);
  }

  for (std::size_t index = 0; index < model.layers.size(); ++index) {
    const Shape& shape = model.layers[index];
    // What a layer makes of random data is random in any layout.
    const bool reads_batch = index == 0 && reads_input_;
    Step step{.operands = {x_.get(),
                           y_.get(),
                           dy_.get(),
                           model.needs_dx(index) ? dx_.get() : nullptr,
                           {reads_batch, reads_batch && model.layers.size() == 1,
                            model.gradients_are_checked}}};
    for (std::size_t earlier = 0; earlier < index; ++earlier) {
      if (model.layers[earlier] == shape && steps_[earlier].operands == step.operands) {
        step.layer = steps_[earlier].layer;
      }
    }
    if (!step.layer) {
      step.layer = fastest_layer(bench, shape, step.operands);
    }
    const int passes = 1 + (bench.training ? 1 : 0) + (step.operands.dx != nullptr ? 1 : 0);
    flops_ += sizes_of(shape).flops * passes;
    steps_.push_back(step);
  }
}

void Runner::run(const void* input, void* output) {
  if (converter_) {
    converter_(input, x_.get());
  }
  for (const Step& step : steps_) {
    Operands operands = step.operands;
    if (&step == &steps_.front() && reads_input_ && !converter_) {
      operands.x = static_cast<const std::byte*>(input);
    }
    if (&step == &steps_.back() && output_is_y_) {
      operands.y = static_cast<std::byte*>(output);
    }
    step.layer->run(operands);
  }
  if (!output_is_y_) {
    stream_->copy(output, y_.get() + output_offset_, output_bytes_, Direction::within_device);
  }
}

std::string Runner::algorithms() const {
  std::map<std::string, int> uses;
  std::vector<std::string> names;
  for (const Step& step : steps_) {
    for (const std::string& name : step.layer->algorithms()) {
      if (uses[name]++ == 0) {
        names.push_back(name);
      }
    }
  }
  std::ranges::stable_sort(names, {}, [&uses](const std::string& name) { return -uses[name]; });
  std::string text;
  for (const std::string& name : names) {
    text += (text.empty() ? "" : ", ") + name +
            (steps_.size() > 1 ? " ×" + std::to_string(uses[name]) : "");
  }
  return text;
}

}  // namespace funnel::model
