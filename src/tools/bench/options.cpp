#include "tools/bench/options.hpp"

#include <algorithm>

#include "support/text.hpp"
#include "tools/bench/job.hpp"
#include "tools/bench/values.hpp"

namespace cohort::bench {
namespace {

using Text = std::string_view;

void use_grid(Options &options, Text /*value*/) {
  options.operations = parse_operations("allreduce,broadcast,reduce,allgather,reduce_scatter,alltoall,barrier");
  options.sizes = parse_sizes("8,512,8K,128K,2M,32M");
}

void use_demo(Options &options, Text /*value*/) {
  options.operations = parse_operations("allreduce,broadcast,alltoall,barrier");
  options.sizes = parse_sizes("8,8K,2M");
  options.format = Format::brief;
}

void use_patterns(Options &options, Text /*value*/) {
  options.operations.clear();
  for (const Operation &operation : pattern_operations()) options.operations.push_back(&operation);
}

void use_tuning(Options &options, Text path) {
  options.tuning_file = path.empty() ? "cohort-tuning.txt" : path;
  options.operations =
      parse_operations("barrier,broadcast,reduce,allreduce,gather,scatter,allgather,alltoall,reduce_scatter");
  options.sizes = parse_sizes("8:8M:4");
}

void use_memory(Options &options, Text value) {
  const std::string name = normalized(value);
  if (name != "host" && name != "device") throw Refusal(concat(in_quotes(value), " is not one of host, device."));
  options.memory = name == "host" ? COHORT_MEMORY_HOST : COHORT_MEMORY_DEVICE;
}

struct Option {
  Text name;
  Text short_name;
  Text value_name;  // empty for a switch
  Text initial;
  Text help;
  void (*apply)(Options &, Text value);
};

// Options take effect in this order, so the presets come first and anything else overrides them.
constexpr Option table[] = {
    {"--grid", "", "", "", "six collectives from 8 B to 32 MiB, and barrier", use_grid},
    {"--demo", "", "", "", "a short run with few columns", use_demo},
    {"--patterns", "", "", "", "halo3d, faces, ghosts, transpose and migration", use_patterns},
    // Open MPI 4's launcher reads the word after "--tune" as a file of its own, wherever that stands.
    {"--tune", "", "[=FILE]", "", "time all algorithms, and write the best as rules", use_tuning},
    {"--exact", "", "", "", "time the exact sums beside a plain loop", [](Options &o, Text) { o.exact = true; }},
    {"--collective", "-c", "LIST", "allreduce",
     "collectives or all, sendrecv, pingpong, halo, overlap, pending, batch, plan, replicate, or patterns by name",
     [](Options &o, Text value) { o.operations = parse_operations(value); }},
    {"--type", "-d", "LIST", "float64", "element types, or all",
     [](Options &o, Text value) { o.types = parse_types(value); }},
    {"--op", "-o", "LIST", "sum", "operators, or all",
     [](Options &o, Text value) { o.operators = parse_operators(value); }},
    {"--size", "-s", "LIST", "8:32M:4", "bytes in a block: SIZE or FIRST:LAST[:FACTOR]",
     [](Options &o, Text value) { o.sizes = parse_sizes(value); }},
    {"--extent", "", "LIST", "", "of patterns: the edge of a cube, or the ghosts or particles of a rank",
     [](Options &o, Text value) { o.extents = parse_extents(value); }},
    {"--scale", "", "FACTOR", "", "multiply the extents of patterns",
     [](Options &o, Text value) { o.scale = parse_scale(value); }},
    {"--only", "", "LIST", "", "the cells of patterns that have all the words of an item",
     [](Options &o, Text value) { o.filters = parse_filters(value); }},
    {"--memory", "-m", "KIND", "host", "where the buffers lie: host or device", use_memory},
    {"--in-place", "", "", "", "send and receive in one buffer", [](Options &o, Text) { o.in_place = true; }},
    {"--request", "", "", "", "start each call with a request, then wait", [](Options &o, Text) { o.request = true; }},
    {"--drop-in", "", "", "", "time a preloaded libcohort-pmpi in place of the MPI",
     [](Options &o, Text) { o.drop_in = true; }},
    {"--seconds", "-t", "TIME", "0.15", "time to spend on each row",
     [](Options &o, Text value) { o.seconds = parse_seconds(value); }},
    {"--calls", "", "NUMBER", "", "most calls between two readings of the clock",
     [](Options &o, Text value) { o.most_calls = parse_whole_number(value, 1, Options().most_calls); }},
    {"--csv", "", "", "", "print comma-separated values", [](Options &o, Text) { o.format = Format::csv; }},
    {"--help", "-h", "", "", "print this text", [](Options &o, Text) { o.help = true; }},
    {"--version", "", "", "", "print the version", [](Options &o, Text) { o.version = true; }},
};

const Option &find_option(Text name) {
  std::vector<Text> names;
  for (const Option &option : table) {
    if (name == option.name || (!name.empty() && name == option.short_name)) return option;
    names.push_back(option.name);
  }
  if (!name.starts_with("--")) throw Refusal(concat(in_quotes(name), " is not an option. See --help."));
  throw Refusal(concat(in_quotes(name), " is not an option. Did you mean ", nearest(name, names), "?"));
}

struct Given {
  const Option *option;
  Text value;
};

std::vector<Given> read_words(std::span<const Text> words) {
  std::vector<Given> given;
  for (size_t i = 0; i < words.size(); ++i) {
    const size_t equals = words[i].find('=');
    const Option &option = find_option(words[i].substr(0, equals));
    if (option.value_name.empty()) {
      if (equals != Text::npos) throw Refusal(concat(option.name, " takes no value."));
      given.push_back({&option, ""});
    } else if (equals != Text::npos) {
      given.push_back({&option, words[i].substr(equals + 1)});
    } else if (option.value_name.starts_with('[')) {
      given.push_back({&option, ""});
    } else {
      if (++i == words.size()) throw Refusal(concat(option.name, " needs a value: ", option.help, "."));
      given.push_back({&option, words[i]});
    }
  }
  return given;
}

// Patterns have a table of their own, and other options than the rest.
void require_one_kind(const Options &options, std::span<const Given> given) {
  const bool patterns = options.times_patterns();
  for (const Operation *operation : options.operations) {
    if ((operation->family != nullptr) == patterns) continue;
    throw Refusal(concat(options.operations.front()->name, " and ", operation->name, " need separate runs."));
  }
  const auto is_among = [](Text name, std::initializer_list<Text> names) {
    return std::find(names.begin(), names.end(), name) != names.end();
  };
  for (const Given &word : given) {
    const Text name = word.option->name;
    if (patterns && is_among(name, {"--tune", "--exact", "--type", "--op", "--size"})) {
      throw Refusal(concat(name, " doesn't apply to patterns. Choose their cells with --extent, --scale and --only."));
    }
    if (!patterns && is_among(name, {"--extent", "--scale", "--only"})) {
      throw Refusal(concat(name, " applies to patterns only. Add --patterns."));
    }
  }
}

}  // namespace

Options parse_options(std::span<const Text> words) {
  const std::vector<Given> given = read_words(words);
  Options options;
  for (const Option &option : table) {
    if (!option.initial.empty()) option.apply(options, option.initial);
  }
  for (const Option &option : table) {
    try {
      for (const Given &word : given) {
        if (word.option == &option) option.apply(options, word.value);
      }
    } catch (const Refusal &refusal) {
      throw Refusal(concat(option.name, ": ", refusal.what()));
    }
  }
  require_one_kind(options, given);
  if ((options.exact || options.drop_in) && options.memory == COHORT_MEMORY_DEVICE)
    throw Refusal(concat(options.exact ? "--exact" : "--drop-in", " times host memory only."));
  const bool is_plain = options.types.size() == 1 && options.operators.size() == 1 && !options.exact &&
                        !options.drop_in && options.memory == COHORT_MEMORY_HOST && options.format == Format::table;
  if (!options.tuning_file.empty() && !is_plain) {
    throw Refusal(
        "--tune takes one type and one operator, and none of --exact, --drop-in, --memory, --demo and --csv.");
  }
  return options;
}

std::string usage() {
  constexpr size_t help_column = 25;
  std::string text =
      "Usage: mpiexec -n RANKS cohort-bench [OPTION...]\n"
      "Times Cohort beside the MPI, and checks the results. See cohort-bench(1).\n\n";
  for (const Option &option : table) {
    std::string line = concat("  ", option.short_name, option.short_name.empty() ? "    " : ", ", option.name,
                              option.value_name.starts_with('[') ? "" : " ", option.value_name);
    line.resize(std::max(line.size(), help_column), ' ');
    text += concat(line, option.help, option.initial.empty() ? "" : concat(" (", option.initial, ")"), "\n");
  }
  return text;
}

}  // namespace cohort::bench
