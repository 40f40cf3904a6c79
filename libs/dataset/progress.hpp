#pragma once

#include <chrono>
#include <cstddef>
#include <functional>
#include <string>
#include <utility>

#include "base/text.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::disk {

inline std::string listing_text(std::size_t images) {
  return "listing: " + counted(static_cast<double>(images), "image");
}

// Reports a few times a second, so a short job says nothing.
class Progress {
 public:
  Progress() = default;  // says nothing
  explicit Progress(std::function<void(const std::string&)> say) : say_(std::move(say)) {}
  Progress(const Context& context)
      : say_([context](const std::string& text) { context.progress(text); }) {}

  template <typename MakeText>
  void show(const MakeText& make_text) {
    if (const auto now = Clock::now(); say_ && now - last_ >= std::chrono::milliseconds(200)) {
      last_ = now;
      say_(make_text());
    }
  }

 private:
  using Clock = std::chrono::steady_clock;

  std::function<void(const std::string&)> say_;
  Clock::time_point last_ = Clock::now();
};

}  // namespace funnel::disk
