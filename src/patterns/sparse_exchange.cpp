#include "patterns/sparse_exchange.hpp"

#include "exchange/exchanger.hpp"

namespace cohort::patterns {

SparseExchange::SparseExchange(SetUp &set_up, std::span<const Share> outgoing)
    : set_up_(set_up), incoming_(set_up.notify(outgoing)) {
  set_up.attempt([&] {
    pool::Vector<exchange::Partner> partners;
    add_partners(partners, outgoing, [&](exchange::Partner &partner, const Share &share) {
      partner.has.add_run(static_cast<ptrdiff_t>(share.first), share.count);
      outgoing_count_ = std::max(outgoing_count_, share.end());
    });
    add_partners(partners, incoming_, [](exchange::Partner &partner, const Share &share) {
      partner.wants.add_run(static_cast<ptrdiff_t>(share.first), share.count);
    });
    graph_ = make_graph(set_up, std::move(partners), {.may_overwrite = false, .may_fan_out = false});
  });
}

void SparseExchange::move_bytes(exchange::Direction direction, const void *from, void *to, size_t item_bytes) {
  set_up_.exchanger().move(*graph_, direction, from, to, item_bytes);
}

}  // namespace cohort::patterns
