// A trace's text, gzipped or not, as a stream for RapidJSON. It is read ahead on another thread.
#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <future>
#include <memory>
#include <string>
#include <vector>

#include "base/encoding.hpp"

struct gzFile_s;

namespace funnel {

// Whether it is gzipped, or starts as the files of PyTorch's profiler do.
bool is_trace_file(const std::filesystem::path& file);

// Rejects a file that cannot be read, or is past the limits.
class TraceText {
 public:
  explicit TraceText(const std::filesystem::path& file);

  [[nodiscard]] bool has_ended() const { return *next_ == '\0'; }
  // Of what has been read so far.
  [[nodiscard]] std::size_t line() const;
  // The parser holds a whole string in memory, so none may be of any length.
  void note_progress() { pieces_without_progress_ = 0; }

  // What RapidJSON asks of a stream.
  using Ch = char;
  [[nodiscard]] char Peek() const { return *next_; }
  char Take() {
    const char letter = *next_;
    if (++next_ >= end_) {
      move_on();
    }
    return letter;
  }
  [[nodiscard]] static std::size_t Tell() { return 0; }
  // For parsing in place, which is not done.
  static char* PutBegin() { return nullptr; }
  static void Put(char /*letter*/) {}
  static std::size_t PutEnd(char* /*begin*/) { return 0; }

 private:
  struct Piece {
    std::string text;
    std::vector<std::uint32_t> line_ends;
  };

  Piece read_piece();
  void move_on();

  std::string name_;
  std::unique_ptr<gzFile_s, int (*)(gzFile_s*)> file_;
  TextDecoder decoder_;
  double bytes_ = 0;
  Piece piece_;
  const char* next_ = nullptr;
  const char* end_ = nullptr;
  std::size_t lines_before_ = 0;
  int pieces_without_progress_ = 0;
  // Last, so that it ends before the rest does.
  std::future<Piece> ahead_;
};

}  // namespace funnel
