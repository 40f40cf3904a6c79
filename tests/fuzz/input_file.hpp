#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <string>
#include <string_view>

#include "base/files.hpp"
#include "fuzz/targets.hpp"
#include "support/files.hpp"

namespace funnel::fuzz {

// For parsers that read a file. It stays open, since making it anew would take most of the time.
class InputFile {
 public:
  explicit InputFile(test::TempDir& folder)
      : path_(folder.write("input", "")), file_(open(path_.c_str(), O_WRONLY | O_CLOEXEC)) {}

  // Returns the path.
  const std::string& holding(std::string_view content) {
    const auto size = static_cast<off_t>(content.size());
    require(pwrite(file_.get(), content.data(), content.size(), 0) == size &&
                ftruncate(file_.get(), size) == 0,
            "the input can be written");
    return path_;
  }

 private:
  std::string path_;
  FileDescriptor file_;
};

}  // namespace funnel::fuzz
