#include "targets/trace/trace_text.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>

#include "base/error.hpp"
#include "base/files.hpp"
#include "base/output_file.hpp"
#include "base/text.hpp"

namespace funnel {

namespace {

constexpr unsigned kPieceBytes = 1U << 20U;
constexpr int kMostPiecesInOneValue = 64;
constexpr double kMostBytes = 4e9;

void reject_if_too_large(double bytes, const std::string& name) {
  if (bytes > kMostBytes) {
    reject(name + ": the trace is over the limit of 4 GB, unpacked. Record fewer steps.");
  }
}

}  // namespace

bool is_trace_file(const std::filesystem::path& file) {
  std::error_code ignored;
  return is_regular_file(file, ignored) &&
         (read_file(file, 2) == "\x1f\x8b" ||
          mentions_any(replaced(head_of(file, kPieceBytes), " ", ""),
                       {R"("traceEvents":)", R"("deviceProperties":)"}));
}

TraceText::TraceText(const std::filesystem::path& file)
    : name_(file.string()), file_(gzopen(file.c_str(), "rbe"), gzclose) {
  if (!file_) {
    reject(fmt::format("cannot read {}: {}", name_, errno_text()));
  }
  std::error_code unknown;
  const auto size = static_cast<double>(file_size(file, unknown));
  reject_if_too_large(unknown ? 0 : size, name_);
  gzbuffer(file_.get(), kPieceBytes / 4);
  ahead_ = std::async(std::launch::deferred, &TraceText::read_piece, this);
  move_on();
}

TraceText::Piece TraceText::read_piece() {
  std::string bytes(kPieceBytes, '\0');
  const int count = gzread(file_.get(), bytes.data(), kPieceBytes);
  if (count < 0) {
    int code = 0;
    gzerror(file_.get(), &code);
    reject(code == Z_ERRNO ? fmt::format("cannot read {}: {}", name_, errno_text())
                           : name_ + ": the file is damaged: it cannot be unpacked.");
  }
  reject_if_too_large(bytes_ += count, name_);
  bytes.resize(count);
  Piece piece{decoder_.decode(bytes, bytes.size() < kPieceBytes)};
  for (std::size_t at = piece.text.find('\n'); at != std::string::npos;
       at = piece.text.find('\n', at + 1)) {
    piece.line_ends.push_back(static_cast<std::uint32_t>(at));
  }
  // The profiler writes control characters into names as they are, which JSON does not allow.
  for (char& letter : piece.text) {
    letter = static_cast<unsigned char>(letter) < ' ' ? ' ' : letter;
  }
  return piece;
}

void TraceText::move_on() {
  if (++pieces_without_progress_ > kMostPiecesInOneValue) {
    reject(name_ + ": not a trace: it has a single value of over 64 MB.");
  }
  lines_before_ += piece_.line_ends.size();
  piece_ = ahead_.valid() ? ahead_.get() : Piece{};
  next_ = piece_.text.c_str();
  end_ = next_ + piece_.text.size();
  if (!piece_.text.empty()) {
    ahead_ = std::async(std::launch::async, &TraceText::read_piece, this);
  }
}

std::size_t TraceText::line() const {
  const auto ended = std::ranges::lower_bound(piece_.line_ends, next_ - piece_.text.c_str(),
                                              std::less<std::ptrdiff_t>{});
  return lines_before_ + (ended - piece_.line_ends.begin()) + 1;
}

}  // namespace funnel
