// The user's code, loaded, as a pipeline entry's workers share it.
#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "funnel/plugin.hpp"
#include "process.hpp"
#include "settings.hpp"

namespace funnel::python {

class Code {
 public:
  Code(const Setup& setup, Settings settings);

  [[nodiscard]] Role role() const { return role_; }
  [[nodiscard]] std::uint32_t kind() const { return kind_; }
  // "loader.py:make_dataset".
  [[nodiscard]] std::string label() const { return request_.at("label"); }
  [[nodiscard]] bool uses_root() const { return dataset_.value("uses_root", false); }

  [[nodiscard]] bool gives_batches() const noexcept { return gives_batches_; }
  // A process that has the code loaded.
  [[nodiscard]] std::unique_ptr<Process> new_worker(const Context& context) const;

  void describe_dataset(const Context& context, funnel_dataset& dataset) const;
  [[nodiscard]] std::string item_name(std::uint64_t id) const;

  struct Loaded;

 private:
  Role role_;
  std::uint32_t kind_;
  std::string interpreter_;
  Json request_;
  // Null for a model, which only its worker loads, so that it is on the GPU once.
  std::shared_ptr<const Loaded> loaded_;
  Json dataset_ = Json::object();
  bool gives_batches_ = false;
};

}  // namespace funnel::python
