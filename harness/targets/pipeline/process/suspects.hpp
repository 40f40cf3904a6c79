// Works out, from the child's activity board, which stage to blame.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "targets/pipeline/plugin_host/activity.hpp"

namespace funnel {

class Suspects {
 public:
  Suspects(const ActivityBoard& board, double now);

  // Call now and then, to learn which threads have stopped moving.
  void look(double now);

  // Set if one call has outlasted the timeout, or none has been made for long.
  [[nodiscard]] std::optional<Error> find_hang(double now, double timeout_seconds) const;
  // status is from waitpid.
  [[nodiscard]] Error explain_death(int status, bool oom_killer_ran) const;

 private:
  struct Sighting {
    std::uint32_t calls = 0;
    double since = 0;
  };

  [[nodiscard]] std::string name_of(std::uint32_t stage) const;

  const ActivityBoard* board_;
  std::vector<Sighting> sightings_;
};

}  // namespace funnel
