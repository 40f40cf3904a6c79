// Runs a fuzz target on saved inputs, without libFuzzer. Usage: replay_inputs TARGET SEEDS FINDINGS
#include <cstdio>
#include <filesystem>
#include <map>
#include <string>
#include <vector>

#include "base/files.hpp"
#include "fuzz/targets.hpp"

namespace {

using Target = bool (*)(std::string_view);

bool replay(Target target, const std::filesystem::path& file) {
  std::fprintf(stderr, "%s\n", file.c_str());
  const std::string content = funnel::read_file(file).value();
  // Without a string's spare room, in which ASan would miss a read past the end.
  const std::vector<char> exact(content.begin(), content.end());
  return target({exact.data(), exact.size()});
}

}  // namespace

int main(int count, char** words) {
  using namespace funnel::fuzz;
  namespace fs = std::filesystem;
  const std::map<std::string, Target> targets{{"config", try_config},
                                              {"images", try_images},
                                              {"listing", try_listing},
                                              {"result", try_result}};
  require(count == 4 && targets.contains(words[1]), "the arguments are TARGET SEEDS FINDINGS");
  const Target target = targets.at(words[1]);
  require(!fs::is_empty(words[2]), "there are seeds");
  for (const fs::directory_entry& seed : fs::directory_iterator(words[2])) {
    require(replay(target, seed.path()), "this seed is accepted, and so leads past the checks");
  }
  std::error_code none_yet;
  for (const fs::directory_entry& finding : fs::directory_iterator(words[3], none_yet)) {
    replay(target, finding.path());
  }
  return 0;
}
