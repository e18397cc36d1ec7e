#include "values/matching.hpp"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "support/error.hpp"

namespace cohort::values {
namespace {

// One node of each member.
using Row = std::vector<Index>;

class Matcher {
 public:
  Matcher(std::span<const Candidate> candidates, std::optional<int> axis)
      : candidates_(candidates), axis_(axis), ways_(schema(0).nodes.size()) {
    result.members = candidates.size();
    // Items come first, so going backward sees all ways to a node before those that lead on from it.
    for (size_t index = ways_.size(); index-- != 0;) {
      const Node &node = schema(0).nodes[index];
      for (size_t i = 0; node.has_items() && i < node.count; ++i) {
        uint8_t &ways = ways_[schema(0).item(node, i)];
        ways = ways != 0 || ways_[index] > 1 ? 2 : 1;
      }
    }
  }

  // A row that comes again stays one node, so shared subtrees are walked once.
  Index visit(const Row &row) {
    const bool may_recur = ways_[row[0]] > 1;
    if (may_recur) {
      if (const auto known = known_.find(row); known != known_.end()) return known->second;
    }
    Node made = node(row, 0);
    for (size_t k = 1; k < row.size(); ++k) {
      if (!is_alike(row, k)) refuse(k, schema(0).describe(made), schema(k).describe(node(row, k)));
    }
    if (made.is_array()) join_arrays(row, made);
    if (made.has_items()) join_items(row, made);
    if (made.has_text()) made.first = result.whole.add_text(schema(0).text_of(made));
    result.whole.nodes.push_back(made);
    if (may_recur) known_.emplace(row, result.whole.top());
    return result.whole.top();
  }

  Match result;

 private:
  const Schema &schema(size_t k) const { return *candidates_[k].schema; }
  const Node &node(const Row &row, size_t k) const { return schema(k).nodes[row[k]]; }

  [[noreturn]] void refuse(size_t k, const std::string &first, const std::string &other) const {
    std::string place;
    for (const auto &[container, i] : path_) {
      append_step(place, container->has_names() ? schema(0).name(*container, i) : nullptr, i);
    }
    fail(COHORT_ERR_ARGUMENT, "member ", candidates_[k].member, " differs from member ", candidates_[0].member, " at ",
         place.empty() ? "the top" : place, ": it has ", other, ", not ", first);
  }

  bool is_alike(const Row &row, size_t k) const {
    const Node &first = node(row, 0);
    const Node &other = node(row, k);
    if (first.kind != other.kind || first.count != other.count) return false;
    if (first.has_text()) return schema(0).text_of(first) == schema(k).text_of(other);
    if (!first.is_array()) return first.has_items() || first.first == other.first;
    const size_t free = axis_ && first.count != 0 ? resolve(*axis_, schema(0), row[0]) : SIZE_MAX;
    for (size_t axis = 0; axis < first.count; ++axis) {
      if (axis != free && schema(0).shape(first)[axis] != schema(k).shape(other)[axis]) return false;
    }
    return first.dtype == other.dtype;
  }

  void join_arrays(const Row &row, Node &made) {
    pool::Vector<size_t> &words = result.whole.words;
    const std::span shape = schema(0).shape(made);
    made.first = words.size();
    words.insert(words.end(), shape.begin(), shape.end());
    if (axis_ && shape.empty()) {
      made.count = 1;
      words.push_back(row.size());
    } else if (axis_) {
      const size_t axis = resolve(*axis_, schema(0), row[0]);
      size_t &extent = words[made.first + axis];
      for (size_t k = 1; k < row.size(); ++k) {
        if (__builtin_add_overflow(extent, schema(k).shape(node(row, k))[axis], &extent)) extent = SIZE_MAX;
      }
      if (!fits(result.whole.shape(made), reduce::element_size(made.dtype))) {
        fail(COHORT_ERR_ARGUMENT, schema(0).place(row[0]), " would be larger than any memory");
      }
    }
    result.arrays.push_back(static_cast<Index>(result.whole.nodes.size()));
    result.partners.insert(result.partners.end(), row.begin(), row.end());
  }

  // Where member k has each of the first member's items. Empty if in the same order.
  std::vector<Index> order_of(const Row &row, size_t k) const {
    const Node &first = node(row, 0);
    const Node &other = node(row, k);
    size_t same = 0;
    while (same < first.count && std::strcmp(schema(0).name(first, same), schema(k).name(other, same)) == 0) ++same;
    if (same == first.count) return {};
    if (first.kind == COHORT_VALUE_RECORD) {
      refuse(k, in_quotes(schema(0).name(first, same)), "the field " + in_quotes(schema(k).name(other, same)));
    }
    std::unordered_map<std::string_view, Index> positions;
    for (Index i = 0; i < other.count; ++i) positions.emplace(schema(k).name(other, i), i);
    std::vector<Index> order(first.count);
    for (size_t i = 0; i < order.size(); ++i) {
      const auto found = positions.find(schema(0).name(first, i));
      if (found == positions.end())
        refuse(k, "one with it", "a map without the key " + in_quotes(schema(0).name(first, i)));
      order[i] = found->second;
    }
    return order;
  }

  void join_items(const Row &row, Node &made) {
    const Node &first = node(row, 0);
    std::vector<std::vector<Index>> orders(row.size());
    for (size_t k = 1; first.has_names() && k < row.size(); ++k) orders[k] = order_of(row, k);
    std::vector<Index> items(first.count);
    Row below(row.size());
    for (size_t i = 0; i < items.size(); ++i) {
      for (size_t k = 0; k < row.size(); ++k)
        below[k] = schema(k).item(node(row, k), orders[k].empty() ? i : orders[k][i]);
      path_.emplace_back(&first, i);
      items[i] = visit(below);
      path_.pop_back();
    }
    Schema &whole = result.whole;
    made.first = whole.words.size();
    whole.words.insert(whole.words.end(), items.begin(), items.end());
    for (size_t i = 0; first.has_names() && i < items.size(); ++i)
      whole.words.push_back(whole.add_text(schema(0).name(first, i)));
  }

  std::span<const Candidate> candidates_;
  std::optional<int> axis_;
  std::vector<uint8_t> ways_;  // to each of the first member's nodes, counted up to 2
  std::map<Row, Index> known_;
  std::vector<std::pair<const Node *, size_t>> path_;
};

}  // namespace

size_t resolve(int axis, const Schema &schema, Index array) {
  const Node &node = schema.nodes[array];
  const int64_t counted = axis < 0 ? int64_t{axis} + node.count : axis;
  if (counted < 0 || counted >= node.count) {
    fail(COHORT_ERR_ARGUMENT, schema.place(array), " is ", schema.describe(node), ", which has no axis ", axis,
         node.count == 0 ? "; make it a constant to repeat it" : "");
  }
  return static_cast<size_t>(counted);
}

Match match(std::span<const Candidate> candidates, std::optional<int> axis) {
  Matcher matcher(candidates, axis);
  Row tops(candidates.size());
  std::ranges::transform(candidates, tops.begin(), [](const Candidate &candidate) { return candidate.schema->top(); });
  matcher.visit(tops);
  return std::move(matcher.result);
}

}  // namespace cohort::values
