// A process function with state and timers. Thieves try a card with a tiny payment before they spend, so it raises an
// alert when a tiny payment is followed directly, and within a minute, by a large one.
//
//   weir run fraud_alerts.so -- --input examples/data/payments.csv [--output DIR]
#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct Payment {
  std::string card;
  weir::Timestamp at;
  double amount;
};
WEIR_RECORD(Payment, card, at, amount)

struct Alert {
  std::string card;
  weir::Timestamp at;
  double trial;
  double amount;
};
WEIR_RECORD(Alert, card, at, trial, amount)

const weir::SideOutput<Payment> late_payments{"late"};

/// Records arrive in any order, but timers fire in the order of time. So each payment waits for a timer of its own.
struct FraudDetector {
  weir::MapState<weir::Timestamp, std::vector<Payment>> waiting{"waiting"};
  weir::ValueState<Payment> trial{"trial"};

  void on_record(const Payment& payment, weir::Context<Alert>& context) {
    if (payment.at <= context.watermark()) return context.emit(late_payments, payment);
    waiting.update(payment.at, [&](std::vector<Payment>& payments) { payments.push_back(payment); });
    context.set_timer(payment.at);
  }

  void on_timer(weir::Timestamp time, weir::Context<Alert>& context) {
    if (const auto before = trial.get(); before && time >= before->at + 1min) trial.clear();
    for (const Payment& payment : waiting.get(time).value_or(std::vector<Payment>{})) judge(payment, context);
    waiting.erase(time);
  }

  void judge(const Payment& payment, weir::Context<Alert>& context) {
    if (const auto before = trial.take(); before && payment.amount >= 500)
      context.emit(Alert{payment.card, payment.at, before->amount, payment.amount});
    if (payment.amount < 1) {
      trial.set(payment);
      context.set_timer(payment.at + 1min);
    }
  }
};

WEIR_JOB(job) {
  const auto alerts = job.read(weir::csv_files<Payment>(job.arg("input")))
                          .event_time(&Payment::at, /*out_of_order=*/30s)
                          .key_by(&Payment::card)
                          .process(FraudDetector{});
  alerts.side_output(late_payments).write(weir::print("too late to judge"));

  const auto output = job.optional_arg("output");
  output ? alerts.write(weir::json_files(*output)) : alerts.write(weir::print());
}
