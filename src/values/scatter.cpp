// Cuts a value's arrays, and gives each member its piece.
#include <algorithm>

#include "values/matching.hpp"
#include "values/steps.hpp"

namespace cohort::values {
namespace {

// The root's options, as numbers that can be spread.
class Cut {
 public:
  void set(const Options &options, size_t members, bool is_root) {
    numbers.assign(bounds + members + 1, 0);
    numbers[axis] = static_cast<size_t>(options.axis);
    numbers[rule] = options.cut;
    if (!is_root) return;
    if ((options.cut == COHORT_CUT_SIZES) != (options.sizes != nullptr)) {
      fail(COHORT_ERR_ARGUMENT, "the option \"sizes\" and COHORT_CUT_SIZES need each other");
    }
    for (size_t i = 0; options.sizes != nullptr && i < members; ++i) {
      if (__builtin_add_overflow(numbers[bounds + i], options.sizes[i], &numbers[bounds + i + 1])) {
        fail(COHORT_ERR_ARGUMENT, "the sum of the sizes overflows; is one negative?");
      }
    }
  }

  Slice slice(const Schema &schema, Index array, size_t member) const {
    const size_t along = resolve(static_cast<int>(numbers[axis]), schema, array);
    const size_t length = schema.shape(schema.nodes[array])[along];
    if (numbers[rule] == COHORT_CUT_SIZES && numbers.back() != length) {
      fail(COHORT_ERR_ARGUMENT, schema.place(array), " is ", length, " long on that axis, but the sizes add up to ",
           numbers.back());
    }
    const size_t begin = bound(length, member);
    return {along, begin, bound(length, member + 1) - begin};
  }

  std::vector<size_t> numbers;

 private:
  enum : size_t { axis, rule, bounds };

  size_t bound(size_t length, size_t member) const {
    const size_t members = numbers.size() - bounds - 1;
    if (numbers[rule] == COHORT_CUT_SIZES) return numbers[bounds + member];
    if (numbers[rule] == COHORT_CUT_BALANCED) return member * (length / members) + std::min(member, length % members);
    return std::min(length, member * ((length + members - 1) / members));
  }
};

void scatter_checked(Members &members, const cohort_value_t *value, const Options *given, int root,
                     cohort_value_t **pieces, int *filled, const std::function<void()> &check) {
  if (filled != nullptr) *filled = 0;
  Results results(members, pieces);
  Options options{};
  Tree tree;
  const Schema &schema = tree.schema;
  Cut cut;
  begin(members, scattering, root, 0, [&] {
    results.prepare("the result");
    options = checked(given);
    cut.set(options, members.size(), members.is_local(root));
    if (!members.is_local(root)) return;
    check();
    tree = members.read(value, root);
    for (const Index array : arrays_of(schema)) cut.slice(schema, array, 0);
  });
  members.spread(cut.numbers, root);
  members.spread(tree.schema, root);

  std::vector<Index> arrays;
  std::vector<size_t> lengths;
  std::vector<PackCursor> cursors;
  members.agree([&] {
    arrays = arrays_of(schema);
    lengths.resize(members.size());
    Schema piece = schema;
    for (size_t member = 0; member < members.size(); ++member) {
      for (const Index array : arrays) {
        const Slice slice = cut.slice(schema, array, member);
        piece.words[schema.nodes[array].first + slice.axis] = slice.extent;
      }
      lengths[member] = packed_length(piece);
      const auto number = static_cast<int>(member);
      if (members.is_local(number)) {
        results.make(static_cast<size_t>(number - members.local(0)), piece, members.device_for(number, options.memory));
      }
      if (!members.is_local(root)) continue;
      cursors.emplace_back(
          [&, member](size_t i) { return part_of(tree, arrays[i], cut.slice(schema, arrays[i], member)); });
    }
  });
  results.fill([&] { members.scatter(cursors, results.payloads, lengths, root); });
  results.hand_over();
  if (filled != nullptr)
    *filled = static_cast<int>(std::ranges::count_if(lengths, [](size_t length) { return length != 0; }));
}

}  // namespace

void scatter(Members &members, const cohort_value_t *value, const Options *options, int root, cohort_value_t **pieces,
             int *filled) {
  scatter_checked(members, value, options, root, pieces, filled, [] {});
}

void scatter_arguments(Members &members, const cohort_value_t *positional, const cohort_value_t *named,
                       const Options *options, int root, cohort_value_t **pieces, int *filled) {
  std::array<cohort_value_t, 3> own{};
  auto &[pair, no_positional, no_named] = own;
  no_positional.kind = pair.kind = COHORT_VALUE_TUPLE;
  no_named.kind = COHORT_VALUE_MAP;
  std::array items{&no_positional, &no_named};
  pair.count = items.size();
  pair.items = items.data();
  const auto take = [&](size_t i, const cohort_value_t *given, int kind, const char *complaint) {
    if (given == nullptr || enum_value(given->kind) == COHORT_VALUE_NULL) return;
    if (enum_value(given->kind) != kind && enum_value(given->kind) != kind + 1) fail(COHORT_ERR_ARGUMENT, complaint);
    items[i] = const_cast<cohort_value_t *>(given);
  };
  scatter_checked(members, &pair, options, root, pieces, filled, [&] {
    take(0, positional, COHORT_VALUE_LIST, "the positional arguments must be a list or a tuple");
    take(1, named, COHORT_VALUE_RECORD, "the named arguments must be a record or a map");
  });
}

}  // namespace cohort::values
