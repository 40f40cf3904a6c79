#pragma once

#include <cstdint>
#include <optional>

namespace funnel::sampling {

// What a program or a library says of the CPython in it.
struct PythonImage {
  // 6 stands for any older one too.
  int minor_version = 0;
  // Of _PyRuntime, from where the start of the file is mapped.
  std::uint64_t runtime_offset = 0;
};

// Nullopt unless the open file is a 64-bit ELF file that exports CPython.
std::optional<PythonImage> read_python_image(int file);

}  // namespace funnel::sampling
