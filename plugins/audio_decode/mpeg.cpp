// libsndfile decodes MP3 with mpg123 too, but stops at a length that it guesses from the first
// frame.
#include <mpg123.h>

#include <array>
#include <memory>
#include <new>
#include <string>

#include "recording.hpp"

namespace funnel::audio {

void decode_mpeg(std::string_view file, Recording& recording) {
  const std::unique_ptr<mpg123_handle, void (*)(mpg123_handle*)> owner(mpg123_new(nullptr, nullptr),
                                                                       mpg123_delete);
  mpg123_handle* decoder = owner.get();
  if (decoder == nullptr) {
    throw std::bad_alloc();
  }
  mpg123_param(decoder, MPG123_ADD_FLAGS, MPG123_QUIET | MPG123_FORCE_FLOAT | MPG123_GAPLESS, 0);
  // Tags with pictures may lie between files that were joined.
  mpg123_param(decoder, MPG123_RESYNC_LIMIT, -1, 0);
  mpg123_open_feed(decoder);
  int status =
      mpg123_feed(decoder, reinterpret_cast<const unsigned char*>(file.data()), file.size());
  long rate = 1;
  int channels = 1;
  std::array<float, 4608> chunk{};
  while (status == MPG123_OK || status == MPG123_NEW_FORMAT) {
    if (int encoding = 0; status == MPG123_NEW_FORMAT) {
      mpg123_getformat(decoder, &rate, &channels, &encoding);
    }
    std::size_t bytes = 0;
    status = mpg123_read(decoder, chunk.data(), sizeof chunk, &bytes);
    recording.append(std::span(chunk).first(bytes / sizeof(float)), channels,
                     static_cast<double>(rate));
  }
  if (status != MPG123_NEED_MORE && status != MPG123_DONE) {
    throw Skip(std::string("it is damaged: ") + mpg123_strerror(decoder));
  }
}

}  // namespace funnel::audio
