// Drives one built plugin through the harness's own host code.
#pragma once

#include <cstdint>
#include <cstring>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "funnel/cpp/buffer.hpp"
#include "targets/pipeline/plugin_host/instance.hpp"
#include "targets/pipeline/plugin_host/stage.hpp"

namespace funnel::test {

// A buffer that owns its content.
struct Data {
  funnel_buffer format = no_data();
  std::vector<std::uint8_t> bytes;

  static Data encoded(std::string_view file_content);
  static Data image(std::int64_t height, std::int64_t width, std::vector<std::uint8_t> rgb);

  [[nodiscard]] std::vector<std::int64_t> shape() const {
    return {format.shape, format.shape + format.rank};
  }
  template <typename Element>
  [[nodiscard]] std::vector<Element> as() const {
    std::vector<Element> elements(bytes.size() / sizeof(Element));
    std::memcpy(elements.data(), bytes.data(), bytes.size());
    return elements;
  }
};

struct Outcome {
  std::optional<std::string> skipped;  // the reason
  Data output;
  std::int64_t label = -1;
  std::map<std::string, double> counters;
  std::map<std::string, double> part_seconds;
};

struct StageOptions {
  // As typed on a command line. The rest take their defaults.
  std::map<std::string, std::string> params;
  int image_size = 224;
  int batch_size = 1;
  std::string dataset_path;
  std::uint64_t cache_bytes = std::uint64_t{1} << 40U;
  // What configure is told. By default, the first kind that the stage takes, of any shape.
  std::optional<funnel_buffer> input;
};

// The path of a built plugin, such as "decode.opencv", whether the program's or the tests'.
std::string plugin_path(const std::string& name);

// A configured spec for one worker.
StageSpec make_stage_spec(const std::string& plugin, const StageOptions& options);
Environment make_environment(const StageOptions& options);

// One worker. Make more on the same stage, each on its own thread, to test them together.
class Worker {
 public:
  explicit Worker(Stage& stage, int index = 0) : instance_(stage, index) {}

  Instance& instance() { return instance_; }
  Outcome run(const Data& input, std::uint64_t seed = 0, std::uint32_t flags = 0);
  Outcome fetch(std::uint64_t id);

 private:
  Outcome call(Packet packet, std::uint32_t flags);

  Instance instance_;
  Scratch scratch_;
};

// Failures throw funnel::Error.
class StageFixture {
 public:
  explicit StageFixture(const std::string& plugin, const StageOptions& options = {});

  Stage& stage() { return stage_; }
  Worker& worker() { return *worker_; }
  [[nodiscard]] const DatasetInfo& dataset() const { return dataset_; }
  [[nodiscard]] const Facts& facts() const { return stage_.notes().facts; }
  Outcome run(const Data& input, std::uint64_t seed = 0) { return worker_->run(input, seed); }
  Outcome fetch(std::uint64_t id) { return worker_->fetch(id); }

 private:
  Stage stage_;
  DatasetInfo dataset_;
  std::unique_ptr<Worker> worker_;
};

}  // namespace funnel::test
