#include "targets/pipeline/plugin_host/code_digests.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>

#include "targets/pipeline/plugin_host/library.hpp"

namespace funnel {

namespace {

constexpr std::string_view kFileFact = "file:";
constexpr const char* kPluginFact = "plugin_digest";

// Empty for what is no file. Of a large one, such as a model's weights, it reads 64 even samples.
std::string digest_of_file(const std::string& path) {
  constexpr std::uintmax_t kBlockBytes = std::uintmax_t{1} << 20U;
  constexpr std::uintmax_t kMostBlocks = 64;
  std::error_code error;
  const std::uintmax_t bytes = std::filesystem::file_size(path, error);
  if (error) {
    return "";
  }
  const std::uintmax_t last = bytes - std::min(bytes, kBlockBytes);
  const std::uintmax_t blocks = std::min(2 + (last / kBlockBytes), kMostBlocks);
  std::ifstream file(path, std::ios::binary);
  std::string block(bytes - last, '\0');
  std::string hashes = std::to_string(bytes);
  for (std::uintmax_t index = 0; index < blocks; ++index) {
    file.seekg(static_cast<std::streamoff>(last * index / (blocks - 1)));
    file.read(block.data(), std::ssize(block));
    hashes += fmt::format(" {}", std::hash<std::string>()(block));
  }
  return fmt::format("{:016x}", std::hash<std::string>()(hashes));
}

const std::string& first_digest_of(const std::string& path) {
  static std::map<std::string, std::string> known;
  const auto found = known.find(path);
  return found != known.end() ? found->second : known[path] = digest_of_file(path);
}

}  // namespace

Facts with_digests(Facts facts, const StageSpec& stage) {
  const Library& library = load_library(stage.library);
  std::vector<std::string> files = library.own_libraries;
  for (const ParamSpec& param : library.descriptor.params) {
    if (const auto value = stage.params.find(param.name);
        param.type == FUNNEL_PARAM_PATH && value != stage.params.end()) {
      files.push_back(to_text(value->second));
    }
  }
  for (const std::string& file : files) {
    facts.try_emplace(std::string(kFileFact) + file);
  }
  for (auto& [key, value] : facts) {
    if (key.starts_with(kFileFact)) {
      value = first_digest_of(key.substr(kFileFact.size()));
    }
  }
  std::erase_if(facts, [](const auto& fact) {
    return fact.first.starts_with(kFileFact) && fact.second.empty();
  });
  facts[kPluginFact] = first_digest_of(stage.library);
  return facts;
}

std::string change_of_code(const Facts& stored, const StageSpec& stage,
                           const std::filesystem::path& result) {
  for (const auto& [key, digest] : stored) {
    if (key == kPluginFact && digest != first_digest_of(stage.library)) {
      return "its plugin " + stage.library + " has changed";
    }
    if (key.starts_with(kFileFact)) {
      const std::string path = key.substr(kFileFact.size());
      std::error_code ignored;
      if (const std::string& now = first_digest_of(path);
          now != digest && !std::filesystem::equivalent(path, result, ignored)) {
        return path + (now.empty() ? " is gone" : " has changed");
      }
    }
  }
  return "";
}

}  // namespace funnel
