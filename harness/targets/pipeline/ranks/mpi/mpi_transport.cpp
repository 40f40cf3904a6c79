// MPI's blocking calls spin, and cannot say who is late, so only non-blocking ones are used.
#include <mpi.h>

#include <list>
#include <set>
#include <utility>

#include "targets/pipeline/ranks/transport.hpp"

namespace funnel {

namespace {

class MpiTransport final : public Transport {
 public:
  MpiTransport() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  [[nodiscard]] int rank() const override { return rank_; }
  [[nodiscard]] int size() const override { return size_; }

  void send(Envelope envelope) override {
    Transfer& transfer = sending_.emplace_back(Transfer{std::move(envelope)});
    const Envelope& held = transfer.envelope;
    MPI_Isend(held.body.data(), static_cast<int>(held.body.size()), MPI_BYTE, held.rank, held.tag,
              MPI_COMM_WORLD, &transfer.request);
  }

  std::optional<Envelope> receive() override {
    sending_.remove_if([](Transfer& transfer) { return transfer.is_done(); });
    // The first probe may only make MPI fetch a message, without reporting it.
    start_receiving();
    start_receiving();
    std::set<int> behind;
    for (auto transfer = receiving_.begin(); transfer != receiving_.end(); ++transfer) {
      if (behind.insert(transfer->envelope.rank).second && transfer->is_done()) {
        Envelope envelope = std::move(transfer->envelope);
        receiving_.erase(transfer);
        return envelope;
      }
    }
    return std::nullopt;
  }

  void finish() override {
    for (Transfer& transfer : sending_) {
      MPI_Wait(&transfer.request, MPI_STATUS_IGNORE);
    }
    MPI_Finalize();
  }

  void abort(int status) override { MPI_Abort(MPI_COMM_WORLD, status); }

 private:
  struct Transfer {
    Envelope envelope;
    MPI_Request request = MPI_REQUEST_NULL;

    bool is_done() {
      int done = 0;
      MPI_Test(&request, &done, MPI_STATUS_IGNORE);
      return done != 0;
    }
  };

  void start_receiving() {
    int found = 0;
    MPI_Status status{};
    MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD, &found, &status);
    if (found == 0) {
      return;
    }
    int bytes = 0;
    MPI_Get_count(&status, MPI_BYTE, &bytes);
    Transfer& transfer = receiving_.emplace_back();
    transfer.envelope = {status.MPI_SOURCE, status.MPI_TAG, std::vector<std::uint8_t>(bytes)};
    MPI_Irecv(transfer.envelope.body.data(), bytes, MPI_BYTE, status.MPI_SOURCE, status.MPI_TAG,
              MPI_COMM_WORLD, &transfer.request);
  }

  int rank_ = 0;
  int size_ = 1;
  std::list<Transfer> sending_;
  std::list<Transfer> receiving_;
};

}  // namespace

extern "C" __attribute__((visibility("default"))) Transport* funnel_mpi_transport_1() {
  return new MpiTransport;
}

}  // namespace funnel
