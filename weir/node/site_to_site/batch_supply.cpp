#include "weir/node/site_to_site/batch_supply.hpp"

#include <utility>

namespace weir::site_to_site {

constexpr std::size_t usual_batch_bytes = std::size_t{16} << 20U;

char* EncodedBatch::room_for(std::size_t count) {
  constexpr std::size_t least_step = 4096;
  if (bytes.size() < size + count) {
    // What is reserved takes no memory until it is used, while growing there would touch twice as much.
    if (bytes.capacity() < usual_batch_bytes) bytes.reserve(usual_batch_bytes);
    bytes.resize(size + count + least_step);
  }
  return bytes.data() + size;
}

class BatchSupply::BatchLoan final : public Loan {
 public:
  BatchLoan(BatchSupply& supply, EncodedBatch batch) : supply_(supply), batch_(std::move(batch)) {
    packets.reserve(batch_.ends.size());
    std::size_t start = 0;
    for (const std::size_t end : batch_.ends) {
      packets.emplace_back(batch_.bytes.data() + start, end - start);
      start = end;
    }
  }
  BatchLoan(const BatchLoan&) = delete;
  BatchLoan& operator=(const BatchLoan&) = delete;

  ~BatchLoan() override {
    if (is_settled_) return;
    const std::lock_guard lock(supply_.mutex_);
    supply_.waiting_.push_front(std::move(batch_));
    supply_.has_more_.notify_one();
  }

  void settle() override {
    is_settled_ = true;
    supply_.supervisor_.note_progress();
    {
      const std::lock_guard lock(supply_.mutex_);
      --supply_.batches_;
      supply_.packets_ -= batch_.ends.size();
      supply_.bytes_ -= std::exchange(batch_.size, 0);
      batch_.ends.clear();
      // Of batches that a huge packet has grown, one is enough to keep.
      if (supply_.spares_.empty() || batch_.bytes.size() <= usual_batch_bytes)
        supply_.spares_.push_back(std::move(batch_));
    }
    supply_.supervisor_.wake();
  }

 private:
  BatchSupply& supply_;
  EncodedBatch batch_;
  bool is_settled_ = false;
};

EncodedBatch BatchSupply::add(EncodedBatch batch) {
  constexpr std::uint64_t most_bytes = std::uint64_t{256} << 20U;
  supervisor_.wait_until([&] {
    const std::lock_guard lock(mutex_);
    return batches_ == 0 || (batches_ < most_batches_ && bytes_ + batch.size <= most_bytes);
  });
  const std::lock_guard lock(mutex_);
  ++batches_;
  packets_ += batch.ends.size();
  bytes_ += batch.size;
  waiting_.push_back(std::move(batch));
  has_more_.notify_one();
  if (spares_.empty()) return {};
  EncodedBatch spare = std::move(spares_.back());
  spares_.pop_back();
  return spare;
}

std::uint64_t BatchSupply::backlog() const {
  const std::lock_guard lock(mutex_);
  return packets_;
}

std::unique_ptr<Loan> BatchSupply::borrow(const BatchLimits& /*limits*/, Duration patience,
                                          const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  if (!has_more_.wait_for(lock, stop, patience, [&] { return !waiting_.empty(); })) return nullptr;
  EncodedBatch batch = std::move(waiting_.front());
  waiting_.pop_front();
  lock.unlock();
  return std::make_unique<BatchLoan>(*this, std::move(batch));
}

}  // namespace weir::site_to_site
