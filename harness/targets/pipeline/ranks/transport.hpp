// What the MPI module gives the program. No call waits for another rank, except finish.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace funnel {

struct Envelope {
  // The rank that it is sent to, or received from.
  int rank = 0;
  int tag = 0;
  std::vector<std::uint8_t> body;
};

// Messages between two ranks keep their order. The library ends the job if it fails.
class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual int rank() const = 0;
  [[nodiscard]] virtual int size() const = 0;
  virtual void send(Envelope envelope) = 0;
  // It also moves on what is being sent.
  virtual std::optional<Envelope> receive() = 0;
  virtual void finish() = 0;
  // Has the launcher kill every rank.
  virtual void abort(int status) = 0;
};

// The module's one symbol, whose number changes whenever this file does. It starts MPI.
inline constexpr const char* kTransportEntry = "funnel_mpi_transport_1";
using TransportEntry = Transport* (*)();

}  // namespace funnel
