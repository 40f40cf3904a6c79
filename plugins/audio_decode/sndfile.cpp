#include <sndfile.h>

#include <algorithm>
#include <array>
#include <cstdio>
#include <memory>
#include <string>

#include "recording.hpp"

namespace funnel::audio {

namespace {

struct MemoryFile {
  std::span<const char> bytes;
  sf_count_t position = 0;

  static MemoryFile& of(void* self) { return *static_cast<MemoryFile*>(self); }
  static sf_count_t size(void* self) { return std::ssize(of(self).bytes); }
  static sf_count_t tell(void* self) { return of(self).position; }
  static sf_count_t seek(sf_count_t offset, int from, void* self) {
    const sf_count_t base = from == SEEK_SET ? 0 : (from == SEEK_CUR ? tell(self) : size(self));
    return of(self).position = base + std::clamp(offset, -base, size(self) - base);
  }
  static sf_count_t read(void* target, sf_count_t wanted, void* self) {
    const sf_count_t count = std::clamp<sf_count_t>(wanted, 0, size(self) - tell(self));
    std::ranges::copy(of(self).bytes.subspan(tell(self), count), static_cast<char*>(target));
    of(self).position += count;
    return count;
  }
};

// SF_FORMAT_MPEG_LAYER_I to III, which older headers lack.
bool is_mpeg(const SF_INFO& info) {
  const int subtype = info.format & SF_FORMAT_SUBMASK;
  return subtype >= 0x80 && subtype <= 0x82;
}

void decode_stream(std::string_view bytes, Recording& recording) {
  MemoryFile memory{bytes};
  SF_VIRTUAL_IO functions{MemoryFile::size, MemoryFile::seek, MemoryFile::read, nullptr,
                          MemoryFile::tell};
  SF_INFO info{};
  const std::unique_ptr<SNDFILE, int (*)(SNDFILE*)> file(
      sf_open_virtual(&functions, SFM_READ, &info, &memory), sf_close);
  if (!file) {
    throw Skip(std::string(bytes.substr(0, 8).ends_with("ftyp")
                               ? "it is an MP4 file, such as .m4a, which libsndfile cannot decode"
                               : "libsndfile cannot open it as audio") +
               ". Convert it to FLAC, or give the Python dataset that reads it");
  }
  if (is_mpeg(info)) {
    decode_mpeg(bytes, recording);
    return;
  }
  std::array<float, 8192> chunk{};
  while (const sf_count_t frames =
             sf_readf_float(file.get(), chunk.data(), std::ssize(chunk) / info.channels)) {
    if (frames < 0 || sf_error(file.get()) != SF_ERR_NO_ERROR) {
      break;
    }
    recording.append(std::span(chunk).first(frames * info.channels), info.channels,
                     info.samplerate);
  }
  if (sf_error(file.get()) != SF_ERR_NO_ERROR) {
    throw Skip(std::string("it is damaged: ") + sf_strerror(file.get()));
  }
}

// Ogg files may be chained, and libsndfile reads only the first.
std::size_t first_stream_bytes(std::string_view file) {
  using namespace std::string_view_literals;
  constexpr std::string_view kFirstPage = "OggS\0\2"sv;
  // The first pages of streams that play together follow each other.
  const std::size_t later_page =
      file.starts_with(kFirstPage) ? file.find("OggS\0\0"sv) : std::string_view::npos;
  return std::min(file.find(kFirstPage, later_page), file.size());
}

}  // namespace

void decode_with_sndfile(std::string_view file, Recording& recording) {
  do {
    const std::size_t bytes = first_stream_bytes(file);
    decode_stream(file.substr(0, bytes), recording);
    file.remove_prefix(bytes);
  } while (!file.empty());
}

const char* sndfile_version() { return sf_version_string(); }

}  // namespace funnel::audio
