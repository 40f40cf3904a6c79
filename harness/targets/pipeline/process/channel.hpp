// Whole messages over a stream socket.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace funnel {

using Message = std::vector<std::uint8_t>;

// The descriptors that the child finds its socket and its activity board at.
inline constexpr int kChildSocket = 3;
inline constexpr int kChildBoard = 4;
// The argument that makes the program act as the child.
inline constexpr const char* kChildArgument = "--internal-run-plugins";

// Before its reply, a child may come to meetings with other ranks. Each is one message of this
// size, which no reply has, with the child's votes; the supervisor answers with those of all.
inline constexpr std::size_t kMeetingBytes = 1;

// False, or nothing, if the other end has gone.
bool send_message(int socket, const Message& message);
std::optional<Message> receive_message(int socket);

}  // namespace funnel
