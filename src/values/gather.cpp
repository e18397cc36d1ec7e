// Joins the members' pieces into one value.
#include "values/matching.hpp"
#include "values/steps.hpp"

namespace cohort::values {

void gather(Members &members, const cohort_value_t *const *pieces, const Options *given, int root,
            cohort_value_t **wholes) {
  Results results(members, wholes);
  Options options{};
  std::vector<Tree> trees;
  begin(members, gathering, root, given != nullptr && has_valid_size(*given) ? given->axis : 0, [&] {
    results.prepare("the result");
    options = checked(given);
    trees = read_all(members, pieces, "pieces");
  });
  const std::vector<const Schema *> schemas = members.collect(trees);

  Match joined;
  std::vector<Slice> slices;  // for each array, each member's part of the whole
  std::vector<size_t> lengths;
  std::vector<PackCursor> from;
  std::vector<PackCursor> to;
  const size_t size = members.size();
  members.agree([&] {
    std::vector<Candidate> candidates(size);
    for (size_t member = 0; member < size; ++member) candidates[member] = {schemas[member], static_cast<int>(member)};
    joined = match(candidates, options.axis);
    lengths.resize(size);
    for (size_t i = 0; i < joined.arrays.size(); ++i) {
      for (size_t member = 0, begin = 0; member < size; begin += slices.back().extent, ++member) {
        const Schema &schema = *schemas[member];
        const Node &node = schema.nodes[joined.partner(i, member)];
        const size_t axis = node.count == 0 ? 0 : resolve(options.axis, schema, joined.partner(i, member));
        slices.push_back({axis, begin, node.count == 0 ? 1 : schema.shape(node)[axis]});
        lengths[member] = extended(lengths[member], schema.bytes(node));
      }
    }
    for (size_t local = 0; local < members.locals(); ++local) {
      const int number = members.local(local);
      from.emplace_back([&, local, number](size_t i) {
        return part_of(trees[local], joined.partner(i, static_cast<size_t>(number)));
      });
      if (root != number && root != COHORT_EVERYONE) continue;
      const Result *whole = &results.make(local, joined.whole, members.device_for(number, options.memory));
      for (size_t member = 0; member < size; ++member) {
        to.emplace_back(
            [&, whole, member](size_t i) { return whole->part(joined.arrays[i], slices[i * size + member]); });
      }
    }
  });
  members.gather(from, to, lengths, root);
  results.hand_over();
}

}  // namespace cohort::values
