// The numbers are offsetof() in each version's own headers, on 64-bit Linux.
#include "sampler/layout.hpp"

#include <algorithm>
#include <array>

namespace funnel::sampling {
namespace {

constexpr int kOldestVersion = 8;

// clang-format off
constexpr std::array<Layout, 5> kFixedLayouts{{
    {8,  false, 32, {0, 8, 544},  {8, 176, 24},    {24, 32, 104, 116}, {40, 104, 112, 120}},
    {9,  false, 32, {0, 8, 816},  {8, 176, 24},    {24, 32, 104, 116}, {40, 104, 112, 120}},
    {10, false, 32, {0, 8, 816},  {8, 176, 24},    {24, 32, 96, 108},  {40, 104, 112, 120}},
    {11, false, 40, {0, 16, 848}, {8, 152, 56, 8}, {48, 32, 56, 69},   {72, 112, 120, 136, 184}},
    {12, false, 40, {0, 72, 312}, {8, 136, 56, 0}, {8, 0, 56, 70},     {68, 112, 120, 136, 192},
     16, 40},
}};
// clang-format on

// From 3.13 on, _PyRuntime starts with _Py_DebugOffsets, a table of words in groups. This is the
// index of each word that is needed. Zero is none.
struct PublishedWords {
  std::size_t interpreter_next, threads, gc;
  std::size_t thread_next, frame, pthread;
  std::size_t previous, code, instruction, owner, bytecode_copy;
  std::size_t file, name, line_table, first_line, bytecode, bytecode_copies;
  std::size_t object_header, ascii_letters, collecting;
};

constexpr std::array<PublishedWords, 3> kPublishedWords{{
    {8, 9, 10, 21, 23, 24, 29, 30, 31, 33, 0, 35, 36, 38, 39, 43, 0, 44, 70, 72},    // 3.13
    {8, 9, 11, 24, 26, 27, 32, 33, 34, 36, 38, 40, 41, 43, 44, 48, 49, 50, 80, 82},  // 3.14
    {8, 9, 11, 24, 26, 30, 40, 41, 42, 44, 46, 48, 49, 51, 52, 56, 57, 58, 92, 95},  // 3.15
}};

std::optional<Layout> published_layout(int minor_version, ProcFile& memory, Address runtime) {
  const auto table = memory.value_at<std::array<std::uint64_t, 160>>(runtime);
  if (!table || !is_published(memory, runtime)) {
    return std::nullopt;
  }
  const PublishedWords& words = kPublishedWords.at(minor_version - 13);
  const auto at = [&table](std::size_t index) { return index == 0 ? 0 : table->at(index); };
  const Layout layout{.minor_version = minor_version,
                      .is_free_threaded = at(2) != 0,
                      .interpreters = at(5),
                      .interpreter = {at(words.interpreter_next), at(words.threads),
                                      at(words.gc) + at(words.collecting)},
                      .thread = {at(words.thread_next), at(words.pthread), at(words.frame)},
                      .frame = {at(words.previous), at(words.code), at(words.instruction),
                                at(words.owner), at(words.bytecode_copy)},
                      .code = {at(words.first_line), at(words.file), at(words.name),
                               at(words.line_table), at(words.bytecode), at(words.bytecode_copies)},
                      .object_header = at(words.object_header),
                      .ascii_letters = at(words.ascii_letters)};
  // A preview of a version may have its words in other places.
  const bool is_sound = layout.object_header == (layout.is_free_threaded ? 32 : 16) &&
                        layout.code.first_line < layout.code.line_table &&
                        layout.code.line_table < Record::kBytes;
  return is_sound ? std::optional(layout) : std::nullopt;
}

}  // namespace

bool is_known_version(int minor_version) {
  return minor_version >= kOldestVersion &&
         minor_version < kOldestVersion + std::ssize(kFixedLayouts) + std::ssize(kPublishedWords);
}

bool is_published(ProcFile& memory, Address runtime) {
  return Record(memory, runtime).bytes().starts_with("xdebugpy");
}

std::optional<Layout> read_layout(int minor_version, ProcFile& memory, Address runtime) {
  const auto* fixed = std::ranges::find(kFixedLayouts, minor_version, &Layout::minor_version);
  return fixed != kFixedLayouts.end() ? *fixed : published_layout(minor_version, memory, runtime);
}

}  // namespace funnel::sampling
