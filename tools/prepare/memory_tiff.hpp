#pragma once

#include <tiffio.h>

#include <memory>
#include <string>
#include <string_view>

namespace funnel::prepare {

// A TIFF in a file without a name, since libtiff seeks. Failures throw Skip.
class MemoryTiff {
 public:
  // To write to, or to read that content from.
  MemoryTiff();
  explicit MemoryTiff(std::string_view content);

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  // What was written.
  [[nodiscard]] std::string content() const;

 private:
  MemoryTiff(std::string_view content, const char* mode);

  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace funnel::prepare
