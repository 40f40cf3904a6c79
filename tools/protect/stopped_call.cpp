#include "protect/stopped_call.hpp"

#include <sys/uio.h>

#include "protect/failure.hpp"

namespace funnel::protect {

namespace {

iovec remote_span(std::uint64_t address, std::size_t bytes) {
  return {reinterpret_cast<void*>(address), bytes};  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace

std::string StoppedCall::read(std::uint64_t address, std::size_t bytes) const {
  std::string content(bytes, '\0');
  const iovec here{content.data(), bytes};
  const iovec there = remote_span(address, bytes);
  require(checked(process_vm_readv(thread, &here, 1, &there, 1, 0)) == std::ssize(content), EFAULT);
  return content;
}

void StoppedCall::write(std::uint64_t address, std::string_view bytes) const {
  const iovec here{const_cast<char*>(bytes.data()), bytes.size()};
  const iovec there = remote_span(address, bytes.size());
  require(checked(process_vm_writev(thread, &here, 1, &there, 1, 0)) == std::ssize(bytes), EFAULT);
}

std::uint64_t StoppedCall::add_text(std::string_view text) {
  const std::uint64_t address = scratch + added.size();
  added.append(text).append(8 - (text.size() % 8), '\0');
  return address;
}

std::string StoppedCall::text_at(std::uint64_t address) const {
  // The page after its end may not be mapped.
  constexpr std::size_t kBlockBytes = 512;
  // The kernel's limit for a variable. That for a path is lower.
  constexpr std::size_t kMostBytes = 1U << 17U;
  std::string content;
  while (content.find('\0') == std::string::npos) {
    require(content.size() < kMostBytes, ENAMETOOLONG);
    const std::uint64_t next = address + content.size();
    content += read(next, kBlockBytes - (next % kBlockBytes));
  }
  content.resize(content.find('\0'));
  return content;
}

}  // namespace funnel::protect
