#include "base/interpreter.hpp"

#include <unistd.h>

#include <cstdlib>

#include "base/files.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

bool can_be_run(const std::filesystem::path& path) {
  std::error_code ignored;
  return is_regular_file(path, ignored) && access(path.c_str(), X_OK) == 0;
}

std::optional<std::string> on_path(const std::string& name) {
  const char* folders = std::getenv("PATH");
  for (const std::filesystem::path folder : split(folders == nullptr ? "" : folders, ':')) {
    if (!folder.empty() && can_be_run(folder / name)) {
      return absolute(folder / name);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> find_interpreter(const std::optional<std::string>& given,
                                            const std::filesystem::path& base) {
  if (!given) {
    const std::optional<std::string> found = on_path("python3");
    return found ? found : on_path("python");
  }
  if (given->find('/') == std::string::npos && on_path(*given)) {
    return on_path(*given);
  }
  // Links stay as they are: a virtual environment is known by the name that it is started under.
  const std::filesystem::path path = absolute_from(base, *given);
  if (can_be_run(path / "bin/python")) {
    return path / "bin/python";
  }
  return can_be_run(path) ? std::optional(path.string()) : std::nullopt;
}

std::string no_interpreter_text(const std::optional<std::string>& given) {
  return given ? "the interpreter " + *given + " is neither a program nor an environment's folder"
               : "there is no python3 on the PATH. Activate your environment, or give --python";
}

std::vector<std::string> python_command(const std::string& interpreter, const std::string& code) {
  // -B, since Funnel leaves nothing among the user's files.
  return {interpreter, "-B", "-c",
          "import sys\nif sys.path[0] == '':\n    del sys.path[0]\n" + code};
}

}  // namespace funnel
