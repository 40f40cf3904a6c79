#include "targets/pipeline/process/channel.hpp"

#include <sys/socket.h>

#include <cerrno>
#include <cstddef>
#include <span>

namespace funnel {

namespace {

template <typename Byte, typename Transfer>
bool transfer_all(std::span<Byte> bytes, const Transfer& transfer) {
  while (!bytes.empty()) {
    const ssize_t done = transfer(bytes);
    if (done > 0) {
      bytes = bytes.subspan(static_cast<std::size_t>(done));
    } else if (done == 0 || errno != EINTR) {
      return false;
    }
  }
  return true;
}

}  // namespace

bool send_message(int socket, const Message& message) {
  const auto put = [socket](std::span<const std::byte> bytes) {
    return send(socket, bytes.data(), bytes.size(), MSG_NOSIGNAL);
  };
  const std::uint64_t size = message.size();
  return transfer_all(std::as_bytes(std::span(&size, 1)), put) &&
         transfer_all(std::as_bytes(std::span(message)), put);
}

std::optional<Message> receive_message(int socket) {
  // A plugin that writes to descriptors at random must not make the supervisor allocate at random.
  constexpr std::uint64_t kLargest = 1U << 30U;
  const auto get = [socket](std::span<std::byte> bytes) {
    return recv(socket, bytes.data(), bytes.size(), 0);
  };
  std::uint64_t size = 0;
  if (!transfer_all(std::as_writable_bytes(std::span(&size, 1)), get) || size > kLargest) {
    return std::nullopt;
  }
  Message message(size);
  if (!transfer_all(std::as_writable_bytes(std::span(message)), get)) {
    return std::nullopt;
  }
  return message;
}

}  // namespace funnel
