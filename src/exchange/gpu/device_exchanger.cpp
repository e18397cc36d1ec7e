#include "exchange/gpu/device_exchanger.hpp"

#include "progress/waiting.hpp"

namespace cohort::exchange {

using Kind = progress::Engine::Kind;

void DeviceExchanger::locate(std::span<const Field> fields) {
  placement_.find(fields, route_.facts().takes_any_memory ? gpu::none : route_.device());
}

void DeviceExchanger::admit(std::span<const Field> fields) {
  locate(fields);
  if (!placement_.devices().empty() && gpu::table().pack == nullptr) {
    fail(
        COHORT_ERR_UNSUPPORTED,
        "the module cuda is older than patterns, and can't pack device memory; use the one that came with this Cohort");
  }
  const gpu::Stream &given = route_.given_stream();
  bool is_captured = false;
  placement_.for_each_stream(given,
                             [&](const gpu::Stream &stream) { is_captured = is_captured || stream.is_capturing(); });
  // NCCL's work follows the default stream of the group's GPU, wherever the arrays lie.
  if (uses_nccl() && given.handle == nullptr && !placement_.is_used_by(given.device))
    is_captured = is_captured || given.is_capturing();
  if (is_captured) admit_to_capture(fields);
}

void DeviceExchanger::admit_to_capture(std::span<const Field> fields) {
  if (route_.given_stream().handle == nullptr)
    gpu::refuse_capture("the group has no stream; see cohort_group_set_stream");
  if (!uses_nccl()) gpu::refuse_capture(concat("that needs NCCL, and ", route_.facts().against_nccl));
  if (std::ranges::any_of(fields, has_host_operator)) gpu::refuse_capture("the operator is a function on the host");
  if (!placement_.is_all_on(route_.device())) gpu::refuse_capture("a buffer is not on the group's GPU");
}

void DeviceExchanger::prepare(std::span<const Field> fields) {
  if (!uses_nccl() || gpu::table().pack == nullptr) return;
  locate(fields);
  if (!placement_.is_all_on(route_.device())) return;
  const auto exchange = on_nccl_.lease(route_);
  exchange->begin(fields, placement_, Caller::waits);
  progress::run_blocking(engine_, Kind::collective, exchange->warm_up());
}

std::unique_ptr<progress::Request> DeviceExchanger::start(std::span<const Field> fields, Caller caller) {
  admit(fields);
  const gpu::Stream &given = route_.given_stream();
  const bool must_wait = !placement_.users().empty() || given.handle != nullptr || turns_.ended != turns_.taken;
  if (!uses_nccl() && !must_wait) return nullptr;

  std::unique_ptr<progress::Request> request;
  try {
    request = std::make_unique<progress::Request>();
    request->message.tag = progress::MessageNote::exchange_tag;
    if (uses_nccl()) {
      auto exchange = on_nccl_.lease(route_);
      exchange->begin(fields, placement_, caller);
      // It takes no number of its own, so that ranks which aren't partners needn't put the same exchanges in a batch.
      const uint64_t sequence = engine_.history().sequence();
      request->task = run(std::move(exchange), sequence, std::make_unique<gpu::LaunchOrder>(&route_, sequence, true));
    } else {
      auto exchange = routed_.lease(endpoint_.router(), endpoint_.gpu_port(), addressing_, turns_);
      exchange->begin(fields, placement_, given, caller);
      request->task = run(std::move(exchange), *request);
    }
  } catch (...) {
    throw Error(engine_.break_with(current_error()));  // The partners have started.
  }
  engine_.history().note(request->message);
  engine_.submit(*request, uses_nccl() ? Kind::collective : Kind::message);
  // A timeout is to speak of the exchange, and not of the collective before it.
  request->sequence = 0;
  return request;
}

progress::Task DeviceExchanger::run(Spares<NcclExchange>::Lease exchange, uint64_t sequence,
                                    [[maybe_unused]] std::unique_ptr<gpu::LaunchOrder> launch_order) {
  co_await exchange->run(checker_, sequence);
}

progress::Task DeviceExchanger::run(Spares<RoutedExchange>::Lease exchange, progress::Request &request) {
  co_await exchange->run(request);
}

}  // namespace cohort::exchange
