#include "values/operations.hpp"

#include <algorithm>

#include "support/sized.hpp"
#include "values/matching.hpp"
#include "values/result.hpp"

namespace cohort::values {
namespace {

// ---- What the operations share ----

enum Operation : uint64_t { scattering = 1, gathering, replicating, summing };

// The first step, which also compares the ranks' calls. Any axis that an array can have fits 16 bits.
template <class Step>
void begin(Members &members, Operation operation, int root, int axis, Step step) {
  const auto checked_step = [&] {
    members.prepare();
    if ((root < 0 || static_cast<size_t>(root) >= members.size()) &&
        (operation != gathering || root != COHORT_EVERYONE)) {
      fail(COHORT_ERR_ARGUMENT, "root is ", root, ", but the members are 0 to ", members.size() - 1);
    }
    step();
  };
  members.agree(checked_step,
                operation << 48 | uint64_t{static_cast<uint16_t>(axis)} << 32 | static_cast<uint32_t>(root));
}

Options checked(const Options *given) {
  const Options options = read_options(given);
  const int cut = enum_value(options.cut);
  const int memory = enum_value(options.memory);
  if (cut < 0 || cut > COHORT_CUT_SIZES)
    fail(COHORT_ERR_ARGUMENT, "the option \"cut\" is ", cut, ", which is no cohort_cut_t");
  if (memory < 0 || memory > COHORT_MEMORY_DEVICE) {
    fail(COHORT_ERR_ARGUMENT, "the option \"memory\" is ", memory, ", which is no cohort_memory_t");
  }
  return options;
}

// The program gets all of them or none. Its variables are written last, since they may also hold the inputs.
class Results {
 public:
  Results(Members &members, cohort_value_t **outputs) : members_(members), outputs_(outputs) {}
  Results(const Results &) = delete;
  ~Results() {
    for (size_t i = 0; outputs_ != nullptr && i < members_.locals(); ++i)
      outputs_[i] = is_done_ ? made_[i].release() : nullptr;
  }

  void prepare(const char *name) {
    required(outputs_, name);
    made_.resize(members_.locals());
    payloads.resize(members_.locals());
  }
  template <class... Arguments>
  const Result &make(size_t local, Arguments &&...arguments) {
    made_[local] = std::make_unique<Result>(std::forward<Arguments>(arguments)...);
    payloads[local] = made_[local]->payload();
    return *made_[local];
  }
  void hand_over() {
    members_.agree([] {});
    is_done_ = true;
  }

  std::vector<gpu::Pointer> payloads;

 private:
  Members &members_;
  cohort_value_t **outputs_;
  std::vector<std::unique_ptr<Result>> made_;
  bool is_done_ = false;
};

std::vector<Index> arrays_of(const Schema &schema) {
  std::vector<Index> arrays;
  for (Index index = 0; index < schema.nodes.size(); ++index) {
    if (schema.nodes[index].is_array()) arrays.push_back(index);
  }
  return arrays;
}

std::vector<Tree> read_all(Members &members, const cohort_value_t *const *values, const char *name) {
  required(values, name);
  std::vector<Tree> trees(members.locals());
  for (size_t i = 0; i < trees.size(); ++i) trees[i] = members.read(values[i], members.local(i));
  return trees;
}

// ---- Scatter ----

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
  members.scatter(cursors, results.payloads, lengths, root);
  results.hand_over();
  if (filled != nullptr)
    *filled = static_cast<int>(std::ranges::count_if(lengths, [](size_t length) { return length != 0; }));
}

// ---- The sum ----

[[noreturn]] void refuse_array(const Schema &schema, Index array, const std::string &complaint) {
  fail(COHORT_ERR_ARGUMENT, schema.place(array), " ", complaint);
}

// The root's arrays are written, so no element may occur twice. Strided ones may interleave, and aren't compared.
void check_writable(const Tree &tree, std::span<const Index> arrays) {
  std::vector<std::pair<uintptr_t, Index>> dense;
  for (const Index array : arrays) {
    const Part part = part_of(tree, array);
    std::vector<std::pair<size_t, size_t>> axes;
    for (size_t axis = 0; part.elements.strides != nullptr && axis < part.shape.size(); ++axis) {
      if (part.shape[axis] > 1) axes.emplace_back(std::abs(part.elements.strides[axis]), part.shape[axis]);
    }
    std::ranges::sort(axes);
    size_t reach = 0;
    for (const auto &[stride, extent] : axes) {
      if (stride <= reach)
        refuse_array(tree.schema, array, "has strides that overlap, so it can't take a sum; mark it detached");
      reach += stride * (extent - 1);
    }
    if (axes.empty()) dense.emplace_back(reinterpret_cast<uintptr_t>(part.elements.pointer.data), array);
  }
  std::ranges::sort(dense);
  for (size_t i = 1; i < dense.size(); ++i) {
    const auto [address, before] = dense[i - 1];
    if (dense[i].first - address < tree.schema.bytes(tree.schema.nodes[before])) {
      refuse_array(tree.schema, dense[i].second,
                   "overlaps " + tree.schema.place(before) + "; mark one of them detached");
    }
  }
}

// The arrays that take part, by type.
std::vector<Index> summands_of(const Schema &schema) {
  std::vector<Index> arrays = arrays_of(schema);
  std::erase_if(
      arrays, [&](Index array) { return schema.nodes[array].is_detached() || schema.bytes(schema.nodes[array]) == 0; });
  std::ranges::stable_sort(arrays, {}, [&](Index array) { return schema.nodes[array].dtype; });
  for (const Index array : arrays) {
    if (reduce::best_kernels->find(schema.nodes[array].dtype, COHORT_SUM) != nullptr) continue;
    refuse_array(schema, array,
                 concat("is ", schema.describe(schema.nodes[array]), ", which has no sum; mark it detached"));
  }
  return arrays;
}

// For each of the root's arrays, the member's.
std::vector<Index> partners_of(const Schema &roots, int root, const Schema &own, int member) {
  const Match pairs = match(std::array{Candidate{&roots, root}, Candidate{&own, member}}, std::nullopt);
  std::vector<Index> partners(roots.nodes.size());
  std::array is_taken{std::vector<bool>(roots.nodes.size()), std::vector<bool>(own.nodes.size())};
  for (size_t i = 0; i < pairs.arrays.size(); ++i) {
    const Index array = pairs.partner(i, 0);
    const Index partner = partners[array] = pairs.partner(i, 1);
    if (roots.nodes[array].is_detached() || roots.bytes(roots.nodes[array]) == 0) continue;
    if (is_taken[0][array] || (is_taken[1][partner] && !own.nodes[partner].is_detached())) {
      refuse_array(roots, array, concat("is shared on only one of members ", root, " and ", member));
    }
    is_taken[0][array] = is_taken[1][partner] = true;
  }
  return partners;
}

Part summand(const Tree &tree, Index array) {
  alignas(pack_alignment) static std::array<std::byte, pack_alignment> zero{};
  static constexpr std::array<ptrdiff_t, COHORT_MAX_AXES> no_strides{};
  Part part = part_of(tree, array);
  if (tree.schema.nodes[array].is_detached()) part.elements = {{zero.data()}, no_strides.data()};
  return part;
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
  members.broadcast(cursor, results.payloads, length, root);
  results.hand_over();
}

void sum(Members &members, const cohort_value_t *const *copies, int root) {
  std::vector<Tree> trees;
  Schema roots;
  const Tree *target = nullptr;
  begin(members, summing, root, 0, [&] {
    trees = read_all(members, copies, "copies");
    if (!members.is_local(root)) return;
    target = &trees[static_cast<size_t>(root - members.local(0))];
    roots = target->schema;
    check_writable(*target, summands_of(roots));
  });
  members.spread(roots, root);

  std::vector<Index> arrays;
  std::array<size_t, reduce::builtin_type_count + 1> lengths{};  // by type
  std::vector<std::vector<Index>> partners;
  std::vector<PackCursor> from;
  members.agree([&] {
    arrays = summands_of(roots);
    for (const Index array : arrays) {
      size_t &length = lengths[roots.nodes[array].dtype];
      length = extended(length, roots.bytes(roots.nodes[array]));
    }
    for (size_t local = 0; local < members.locals(); ++local) {
      partners.push_back(partners_of(roots, root, trees[local].schema, members.local(local)));
      from.emplace_back([&, local](size_t i) { return summand(trees[local], partners[local][arrays[i]]); });
    }
  });
  PackCursor to([&target, &arrays](size_t i) { return part_of(*target, arrays[i]); });
  for (size_t dtype = 0; dtype < lengths.size(); ++dtype) {
    if (lengths[dtype] != 0) members.sum(from, to, lengths[dtype], static_cast<cohort_dtype_t>(dtype), root);
  }
  members.agree([] {});
}

}  // namespace cohort::values
