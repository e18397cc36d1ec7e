// Gives every member a copy of the root's value.
#include "values/steps.hpp"

namespace cohort::values {

void replicate(Members &members, const cohort_value_t *value, const Options *given, int root, cohort_value_t **copies) {
  Results results(members, copies);
  Options options{};
  Tree tree;
  begin(members, replicating, root, 0, [&] {
    results.prepare("the result");
    options = checked(given);
    if (!members.is_local(root)) return;
    tree = members.read(value, root);
    for (size_t i = 0; options.detach != 0 && i < tree.schema.nodes.size(); ++i) {
      if (tree.schema.nodes[i].is_array()) tree.schema.nodes[i].flags |= COHORT_VALUE_DETACHED;
    }
  });
  members.spread(tree.schema, root);

  size_t length = 0;
  Index next = 0;
  PackCursor cursor([&tree, &next](size_t /*part*/) {
    while (!tree.schema.nodes[next].is_array()) ++next;
    return part_of(tree, next++);
  });
  members.agree([&] {
    length = packed_length(tree.schema);
    for (size_t local = 0; local < members.locals(); ++local) {
      const int member = members.local(local);
      if (member == root) {
        results.make(local, tree);
      } else {
        const int device = members.device_for(member, options.memory);
        members.is_local(root) ? results.make(local, tree.schema, device)
                               : results.make(local, std::move(tree.schema), device);
      }
    }
  });
  results.fill([&] { members.broadcast(cursor, results.payloads, length, root); });
  results.hand_over();
}

}  // namespace cohort::values
