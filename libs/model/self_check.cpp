#include "model/self_check.hpp"

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>

#include "model/reference.hpp"

namespace funnel::model {

namespace {

// As a share of the largest value. fp32's is below what tf32 reaches, to catch one posing as it.
double tolerance_of(Precision precision) {
  if (precision == Precision::fp32) {
    return 1e-4;
  }
  return precision == Precision::bf16 ? 5e-2 : 1e-2;
}

std::string short_text(double number) {
  std::ostringstream text;
  text.precision(2);
  text << number;
  return text.str();
}

Values rounded(std::span<const float> values, std::uint32_t dtype) {
  const std::vector<float> stored = decoded(encoded(values, dtype), dtype);
  return {stored.begin(), stored.end()};
}

std::vector<float> converted(const std::vector<float>& batch, const Conversion& conversion) {
  std::vector<float> packed;
  for (std::int64_t index = 0; index < std::ssize(batch); ++index) {
    std::int64_t from = 0;
    for (std::size_t axis = 0; axis < conversion.sizes.size(); ++axis) {
      const std::int64_t place = index / conversion.packed_strides()[axis] % conversion.sizes[axis];
      from += place * conversion.strides[axis];
    }
    packed.push_back(batch[from]);
  }
  return packed;
}

class Judge {
 public:
  explicit Judge(Precision precision) : tolerance_(tolerance_of(precision)) {}

  void compare(const char* what, const std::vector<float>& got, std::span<const double> right) {
    const double largest =
        std::abs(std::ranges::max(right, {}, [](double one) { return one * one; }));
    for (std::size_t index = 0; index < right.size(); ++index) {
      const double error = std::abs(got.at(index) - right[index]) / largest;
      if (std::isnan(error) || error > tolerance_) {
        throw std::runtime_error(std::string("failed its self-check, so it was not timed: ") +
                                 what + " is off by " + short_text(error) +
                                 " of its largest value, and the most allowed is " +
                                 short_text(tolerance_));
      }
      worst_ = std::max(worst_, error);
    }
  }

  [[nodiscard]] std::string verdict() const {
    return "passed: error " + short_text(worst_) + ", at most " + short_text(tolerance_);
  }

 private:
  double tolerance_;
  double worst_ = 0;
};

void try_model(const Bench& bench, const Model& model, Judge& judge) {
  Stream& stream = *bench.stream;
  const std::uint32_t dtype = dtype_of(bench.precision);
  const Shape& shape = model.layers.front();
  const Sizes sizes = sizes_of(shape);
  const std::size_t outputs = model.batch * elements_of(model.output);

  const std::vector<float> batch =
      decoded(encoded(random_values(sizes.x, 1, 4), model.intake->dtype), model.intake->dtype);
  const Memory input = stream.allocate(sizes.x * bytes_of(model.intake->dtype));
  stream.write(input.get(), batch, model.intake->dtype);
  const Memory output = stream.allocate(outputs * bytes_of(dtype));
  Runner runner(bench, model);
  // Twice, so that state or gradients left over from a run would show.
  stream.complete([&] {
    runner.run(input.get(), output.get());
    runner.run(input.get(), output.get());
  });

  const Operands& operands = runner.operands();
  const std::vector<float> dy =
      bench.training ? stream.read(operands.dy, sizes.y, dtype) : std::vector<float>(sizes.y);
  const Given given{rounded(converted(batch, *model.intake), dtype),
                    rounded(weights_for(shape), dtype), rounded(dy, dtype)};
  const Solved right = std::visit([&given](const auto& one) { return solve(one, given); }, shape);
  judge.compare("the output", stream.read(output.get(), outputs, dtype),
                std::span(right.y).subspan(model.output_offset, outputs));
  if (model.output_offset > 0) {
    judge.compare("an earlier output", stream.read(operands.y, sizes.y, dtype), right.y);
  }
  if (bench.training) {
    judge.compare("the input's gradient", stream.read(operands.dx, sizes.x, dtype), right.dx);
    judge.compare("the weights' gradient", runner.layer().weight_gradients(), right.dw);
  }
}

}  // namespace

std::string self_check(const Bench& bench, std::span<const Model> trials) {
  Judge judge(bench.precision);
  for (const Model& trial : trials) {
    for (int way = 0; way < bench.engine->ways(); ++way) {
      Bench one = bench;
      one.way = way;
      try {
        try_model(one, trial, judge);
      } catch (const Unsupported&) {
        if (way == 0) {
          throw;
        }
      }
    }
  }
  return judge.verdict();
}

}  // namespace funnel::model
