#include "targets/pipeline/engine/packet_queue.hpp"

#include <utility>

namespace funnel {

namespace {

void hand_over(QueuedPacket& from, QueuedPacket& to) {
  to.packet = from.packet;
  to.lease = std::exchange(from.lease, nullptr);
  if (from.packet.block != nullptr) {
    std::swap(*from.packet.block, to.block);
    to.packet.block = &to.block;
  }
}

}  // namespace

bool PacketQueue::push(QueuedPacket& parcel, Waiter& waiter) {
  std::unique_lock lock(mutex_);
  if (!waiter.wait(lock, fits_with_, [this] { return size_ < ring_.size(); })) {
    return false;
  }
  hand_over(parcel, ring_[(head_ + size_++) % ring_.size()]);
  lock.unlock();
  has_item_.notify_one();
  return true;
}

bool PacketQueue::pop(QueuedPacket& parcel, Waiter& waiter) {
  std::unique_lock lock(mutex_);
  if (!waiter.wait(lock, has_item_, [this] { return size_ > 0; })) {
    return false;
  }
  hand_over(ring_[head_], parcel);
  head_ = (head_ + 1) % ring_.size();
  --size_;
  lock.unlock();
  fits_with_.notify_one();
  return true;
}

void PacketQueue::wake_all() {
  const std::scoped_lock lock(mutex_);
  fits_with_.notify_all();
  has_item_.notify_all();
}

}  // namespace funnel
