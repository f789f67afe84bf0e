#include "weir/node/site_to_site/batch_supply.hpp"

#include <utility>

namespace weir::site_to_site {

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
      supply_.bytes_ -= batch_.bytes.size();
      batch_.bytes.clear();
      batch_.ends.clear();
      std::swap(supply_.spare_, batch_);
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
    return batches_ == 0 || (batches_ < most_batches_ && bytes_ + batch.bytes.size() <= most_bytes);
  });
  const std::lock_guard lock(mutex_);
  ++batches_;
  packets_ += batch.ends.size();
  bytes_ += batch.bytes.size();
  waiting_.push_back(std::move(batch));
  has_more_.notify_one();
  return std::exchange(spare_, {});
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
