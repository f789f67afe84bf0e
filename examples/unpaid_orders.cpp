// A process function with state and timers: it reports each order that is not paid within 15 minutes.
//
//   weir run unpaid_orders.so -- --input examples/data/orders.csv [--output DIR]
#include <weir/weir.hpp>

using namespace std::chrono_literals;

struct Event {
  std::string order;
  weir::Timestamp at;
  bool paid;
};
WEIR_RECORD(Event, order, at, paid)

struct Alert {
  std::string order;
  weir::Timestamp placed;
};
WEIR_RECORD(Alert, order, placed)

struct UnpaidOrders {
  weir::ValueState<Event> open{"open"};

  void on_record(const Event& event, weir::Context<Alert>& context) {
    if (event.paid) return open.clear();
    open.set(event);
    context.set_timer(event.at + 15min);
  }

  void on_timer(weir::Timestamp /*time*/, weir::Context<Alert>& context) {
    if (const auto order = open.take()) context.emit(Alert{order->order, order->at});
  }
};

WEIR_JOB(job) {
  const auto alerts = job.read(weir::csv_files<Event>(job.arg("input")))
                          .event_time(&Event::at, /*out_of_order=*/1min)
                          .key_by(&Event::order)
                          .process(UnpaidOrders{});

  const auto output = job.optional_arg("output");
  output ? alerts.write(weir::json_files(*output)) : alerts.write(weir::print());
}
