#include "views/document/flame_graph.hpp"

#include <algorithm>

namespace funnel::reporting {

namespace {

constexpr double kFlameRow = kLine + 4;
constexpr std::size_t kMostFlameRows = 16;

bool share_frames(const std::vector<std::string>& one, const std::vector<std::string>& other,
                  std::size_t count) {
  return other.size() >= count && std::equal(one.data(), one.data() + count, other.data());
}

}  // namespace

double FlameGraph::operator()(Canvas& canvas) const {
  double total = 0;
  for (const auto& [stack, time] : seconds) {
    total += time;
  }
  std::size_t rows = 0;
  for (std::size_t depth = 0; total > 0 && depth < kMostFlameRows; ++depth) {
    double left = 0;
    // The map's order keeps the stacks that start alike together.
    for (auto next = seconds.begin(); next != seconds.end();) {
      const std::vector<std::string>& stack = next->first;
      const bool is_deep_enough = stack.size() > depth;
      double width = 0;
      do {
        width += next->second / total * canvas.width();
        ++next;
      } while (next != seconds.end() && is_deep_enough &&
               share_frames(stack, next->first, depth + 1));
      if (is_deep_enough && width >= 2) {
        const double top = static_cast<double>(depth) * kFlameRow;
        canvas.box({left, top}, width - 1, kFlameRow - 1, "flame");
        if (width > 24) {
          canvas.text({left + 3, top + (kFlameRow / 2)}, stack[depth], width - 7);
        }
        rows = depth + 1;
      }
      left += width;
    }
  }
  return static_cast<double>(rows) * kFlameRow;
}

}  // namespace funnel::reporting
