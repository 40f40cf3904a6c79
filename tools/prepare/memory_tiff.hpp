#pragma once

#include <tiffio.h>

#include <memory>
#include <string>
#include <string_view>

namespace funnel::prepare {

// A TIFF in a file without a name, since libtiff seeks. Failures throw Skip.
class MemoryTiff {
 public:
  // The mode is libtiff's.
  explicit MemoryTiff(std::string_view content, const char* mode = "r");

  [[nodiscard]] TIFF* get() const { return tiff_.get(); }
  // What was written.
  [[nodiscard]] std::string content() const;

 private:
  std::unique_ptr<TIFF, void (*)(TIFF*)> tiff_{nullptr, TIFFClose};
};

}  // namespace funnel::prepare
