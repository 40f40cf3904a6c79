#pragma once

#include <optional>
#include <string>
#include <unordered_map>

#include "sampler/layout.hpp"

namespace funnel::sampling {

struct Code {
  std::string name;
  std::string file;
  std::string line_table;
  int first_line = 0;

  // From 3.11 on.
  std::int64_t bytecode_bytes = 0;
  // Without the GIL, each thread may run its own copy.
  Address bytecode_copies = 0;
};

// Reads the code objects of one process, and remembers them.
class CodeReader {
 public:
  CodeReader(ProcFile& memory, const Layout& layout) : memory_(memory), layout_(layout) {}

  // Null if there is no code object at the address. Valid until the next call.
  const Code* read(Address address, double now);

 private:
  struct Entry {
    Code code;
    // The fields that never change.
    std::string header;

    double read_at = 0;
    double checked_at = 0;
  };

  bool is_code(const Record& object);
  std::optional<Code> decode(const Record& object);
  std::optional<std::string> text_at(Address address);
  std::optional<std::string> bytes_at(Address address, std::uint64_t count);

  ProcFile& memory_;
  const Layout& layout_;
  Address code_type_ = 0;
  std::unordered_map<Address, Entry> known_;
  std::size_t known_bytes_ = 0;
};

}  // namespace funnel::sampling
