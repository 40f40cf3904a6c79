// The onnx stage, apart from where it runs.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "base/files.hpp"
#include "session.hpp"

namespace funnel::onnx {

class Onnx {
 public:
  static void describe_input(const Setup& setup, funnel_buffer& input);
  static void configure(const Setup& setup, funnel_traits& traits, funnel_buffer& output);

  void process(const Call& call);

 protected:
  static Declaration declaration(const char* backend);
  // `place` names the processor in the description.
  Onnx(const Setup& setup, std::optional<int> gpu, const std::string& place);

 private:
  void report_placement(const Call& call) const;

  std::optional<int> gpu_;
  bool reads_batch_;
  // For the profile of the first run.
  std::optional<TemporaryFolder> scratch_;
  Session session_;
  std::vector<std::vector<std::byte>> made_up_;
  std::vector<Handle> values_;
};

}  // namespace funnel::onnx
