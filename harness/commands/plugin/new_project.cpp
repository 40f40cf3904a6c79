#include "commands/plugin/new_project.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <string_view>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

namespace fs = std::filesystem;

// A real name, so that the templates can be compiled and linted as they are.
constexpr std::string_view kTemplateStage = "my_stage";

// Its bare name, if a shell would find this very program by it from any folder.
std::string command_for(const fs::path& program) {
  const char* path = std::getenv("PATH");
  for (const std::string& folder : split(path == nullptr ? "" : path, ':')) {
    const fs::path candidate = fs::path(folder) / program.filename();
    if (access(candidate.c_str(), X_OK) == 0) {
      std::error_code ignored;
      const bool same = candidate.is_absolute() && fs::equivalent(candidate, program, ignored);
      return shell_word(same ? program.filename() : program);
    }
  }
  return shell_word(program);
}

void require_free_folder(const Project& project, const fs::path& folder) {
  std::error_code ignored;
  if (fs::exists(folder, ignored) && !fs::is_directory(folder, ignored)) {
    reject(folder.string() + " exists, and is not a folder. Choose another place with --dir.");
  }
  std::vector<std::string> taken;
  for (const auto& file : project.files) {
    if (fs::exists(fs::symlink_status(folder / file.first, ignored))) {
      taken.push_back(file.first);
    }
  }
  if (!taken.empty()) {
    reject(
        fmt::format("{} already has {}, so nothing was written. Choose another folder with --dir.",
                    folder.string(), listed(taken)));
  }
}

}  // namespace

Project make_project(const std::string& stage, const std::string& backend,
                     const fs::path& program) {
  const fs::path prefix = program.parent_path().parent_path();
  const std::string funnel = command_for(program);
  Project project{.library = fmt::format("build/{}.{}.so", stage, backend)};
  project.commands = {"cmake -S . -B build -DCMAKE_PREFIX_PATH=" + shell_word(prefix),
                      "cmake --build build",
                      fmt::format("{} plugin check {}", funnel, project.library),
                      fmt::format("{} run {}.json", funnel, stage)};

  const fs::path templates = prefix / "share/funnel/templates/plugin" / backend;
  std::error_code ignored;
  for (const fs::directory_entry& file : fs::directory_iterator(templates, ignored)) {
    const std::optional<std::string> content = read_file(file);
    if (!content) {
      throw Error(ErrorKind::failed,
                  fmt::format("cannot read {}: {}", file.path().string(), errno_text()));
    }
    project.files[replaced(file.path().filename(), kTemplateStage, stage)] = replaced(
        replaced(*content, kTemplateStage, stage), "@COMMANDS@", join(project.commands, "\n"));
  }
  if (project.files.empty()) {
    throw Error(
        ErrorKind::failed,
        fmt::format("there is no template in {}. The program needs the rest of its install.",
                    templates.string()));
  }
  return project;
}

void write_project(const Project& project, const fs::path& folder) {
  require_free_folder(project, folder);
  std::error_code error;
  fs::create_directories(folder, error);
  if (error) {
    reject(fmt::format("cannot make the folder {}: {}", folder.string(), error.message()));
  }
  std::vector<fs::path> made;
  for (const auto& [name, content] : project.files) {
    const fs::path path = folder / name;
    const FileDescriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
    if (file) {
      made.push_back(path);
    }
    if (!file || !write_all(file.get(), content)) {
      const std::string cause = errno_text();
      for (const fs::path& own : made) {
        fs::remove(own, error);
      }
      reject(fmt::format("cannot write {}: {}", path.string(), cause));
    }
  }
}

}  // namespace funnel
