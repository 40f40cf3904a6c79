#pragma once

#include <cstddef>
#include <optional>

#include "sampler/proc_file.hpp"

namespace funnel::sampling {

// Where the fields that the sampler reads lie in CPython's structs.
struct Layout {
  int minor_version = 0;
  bool is_free_threaded = false;
  // In _PyRuntimeState.
  std::size_t interpreters = 0;
  struct Interpreter {
    // In 3.8, `collecting` is in _PyRuntimeState.
    std::size_t next, threads, collecting;
  } interpreter{};
  struct Thread {
    std::size_t next, pthread, frame;
    // In 3.11 and 3.12, `frame` leads to a _PyCFrame, which has the frame here.
    std::optional<std::size_t> in_cframe;
  } thread{};
  struct Frame {
    // Before 3.11, `owner` is the byte that says whether it is executing.
    std::size_t previous, code, instruction, owner, bytecode_copy;
  } frame{};
  struct Code {
    std::size_t first_line, file, name, line_table, bytecode, bytecode_copies;
  } code{};
  // The size of PyObject. Its last word is the type, and the next is the length of what has one.
  std::size_t object_header = 16;
  // Where the letters of a string start if all are ASCII.
  std::size_t ascii_letters = 48;
};

bool is_known_version(int minor_version);

// Whether the process has a table of offsets, as from 3.13 on.
bool is_published(ProcFile& memory, Address runtime);

// Of a known version. Nullopt if the process does not hold what that version should.
std::optional<Layout> read_layout(int minor_version, ProcFile& memory, Address runtime);

}  // namespace funnel::sampling
