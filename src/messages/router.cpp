#include "messages/router.hpp"

#include <list>

#include "progress/own_link.hpp"
#include "support/pool.hpp"

namespace cohort::messages {
namespace {

// The near link's ranks are not the group's, so it sees a copy of each transfer. A receive from any rank is posted on
// both links, and taken back from one as soon as it has met a message on the other.
class Router {
 public:
  Router(progress::Link &intra, progress::Link &inter, std::span<const int> neighbours, int group_size)
      : intra_(intra),
        inter_(inter),
        neighbours_(neighbours.begin(), neighbours.end()),
        near_ranks_(static_cast<size_t>(group_size), -1) {
    for (size_t i = 0; i < neighbours.size(); ++i)
      near_ranks_[static_cast<size_t>(neighbours[i])] = static_cast<int>(i);
  }

  void send(cohort_transfer_t &transfer) {
    Line &line = open(transfer);
    line.is_intra ? intra_.send(line.intra) : inter_.send(line.inter);
    report(transfer);
  }

  void recv(cohort_transfer_t &transfer) {
    Line &line = open(transfer);
    if (line.is_intra) intra_.recv(line.intra);
    if (line.is_undecided() && line.intra.peer != COHORT_ANY_RANK) line.is_inter = false;
    if (line.is_inter) inter_.recv(line.inter);
    if (line.is_undecided()) ++undecided_;
    report(transfer);
  }

  void test(cohort_transfer_t &transfer) {
    on_both(transfer, [](progress::Link &link, cohort_transfer_t &copy) { link.test(copy); });
  }

  void cancel(cohort_transfer_t &transfer) {
    on_both(transfer, [](progress::Link &link, cohort_transfer_t &copy) { link.cancel(copy); });
  }

  void abandon(cohort_transfer_t &transfer) noexcept {
    const Iterator place = iterator_of(transfer);
    if (place == lines_.end()) return void(transfer.state = COHORT_TRANSFER_CANCELLED);
    const bool near_is_free = !place->is_intra || intra_.abandon(place->intra);
    const bool far_is_free = !place->is_inter || inter_.abandon(place->inter);
    if (near_is_free && far_is_free) transfer.state = COHORT_TRANSFER_CANCELLED;
    if (place->is_undecided()) --undecided_;
    lines_.erase(place);
  }

 private:
  struct Line {
    cohort_transfer_t intra, inter;
    bool is_intra, is_inter;  // whether that link has it

    bool is_undecided() const { return is_intra && is_inter; }
  };
  using Lines = std::list<Line, pool::Allocator<Line>>;
  using Iterator = Lines::iterator;

  static Iterator &iterator_of(cohort_transfer_t &transfer) {
    return *std::launder(reinterpret_cast<Iterator *>(transfer.own));
  }

  Line &open(cohort_transfer_t &transfer) {
    new (transfer.own) Iterator(lines_.end());
    const bool is_any = transfer.peer == COHORT_ANY_RANK;
    const int near_rank = is_any ? COHORT_ANY_RANK : near_ranks_[static_cast<size_t>(transfer.peer)];
    const bool is_intra = is_any || near_rank >= 0;
    const bool is_inter = !is_intra || is_any;
    iterator_of(transfer) = lines_.insert(lines_.end(), Line{transfer, transfer, is_intra, is_inter});
    lines_.back().intra.peer = near_rank;
    return lines_.back();
  }

  template <class Action>
  void on_both(cohort_transfer_t &transfer, Action act) {
    Line &line = *iterator_of(transfer);
    if (line.is_intra) act(intra_, line.intra);
    decide();
    if (line.is_inter) act(inter_, line.inter);
    decide();
    report(transfer);
  }

  // A link may match any of its receives whenever it is asked about one.
  void decide() {
    for (auto line = lines_.begin(); undecided_ != 0 && line != lines_.end(); ++line) {
      if (!line->is_undecided()) continue;
      if (line->intra.peer != COHORT_ANY_RANK) {
        inter_.abandon(line->inter);
        line->is_inter = false;
      } else if (line->inter.peer != COHORT_ANY_RANK || line->intra.state == COHORT_TRANSFER_CANCELLED) {
        intra_.abandon(line->intra);
        line->is_intra = false;
      }
      if (!line->is_undecided()) --undecided_;
    }
  }

  void report(cohort_transfer_t &transfer) {
    const Iterator place = iterator_of(transfer);
    const cohort_transfer_t &copy = place->is_inter ? place->inter : place->intra;
    if (place->is_undecided() || copy.state == COHORT_TRANSFER_PENDING) return;
    transfer.state = copy.state;
    transfer.peer = place->is_inter || copy.peer < 0 ? copy.peer : neighbours_[static_cast<size_t>(copy.peer)];
    transfer.tag = copy.tag;
    transfer.message_bytes = copy.message_bytes;
    lines_.erase(place);
  }

  progress::Link &intra_;
  progress::Link &inter_;
  std::vector<int> neighbours_;
  std::vector<int> near_ranks_;  // by group rank; -1 for a rank elsewhere
  Lines lines_;
  size_t undecided_ = 0;
};

}  // namespace

std::unique_ptr<progress::Link> make_router(progress::Link &intra, progress::Link &inter,
                                            std::span<const int> neighbours, int group_size) {
  return progress::own_link(inter.name(), std::make_unique<Router>(intra, inter, neighbours, group_size));
}

}  // namespace cohort::messages
