#include "prepare/memory_tiff.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "base/files.hpp"
#include "funnel/cpp/context.hpp"

namespace funnel::prepare {

MemoryTiff::MemoryTiff(std::string_view content, const char* mode) {
  TIFFSetErrorHandler(nullptr);
  TIFFSetWarningHandler(nullptr);
  const int memory = memfd_create("tiff", MFD_CLOEXEC);
  if (write_all(memory, content) && lseek(memory, 0, SEEK_SET) == 0) {
    tiff_.reset(TIFFFdOpen(memory, "image", mode));  // it will close the descriptor
  }
  if (!tiff_) {
    close(memory);
    throw Skip("libtiff cannot open it");
  }
}

std::string MemoryTiff::content() const {
  const int memory = TIFFFileno(get());
  std::string file(lseek(memory, 0, SEEK_END), '\0');
  if (pread(memory, file.data(), file.size(), 0) != std::ssize(file)) {
    throw Skip("cannot encode it as TIFF");
  }
  return file;
}

}  // namespace funnel::prepare
