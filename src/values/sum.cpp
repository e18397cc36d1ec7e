// Adds the members' arrays into the root's.
#include <algorithm>

#include "values/matching.hpp"
#include "values/steps.hpp"

namespace cohort::values {
namespace {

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
