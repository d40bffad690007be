#include "sim/machines/machine.h"

#include "sim/core/error.h"
#include "sim/core/files.h"
#include "sim/core/text.h"

#include <cstring>
#include <filesystem>
#include <fmt/format.h>
#include <set>
#include <toml++/toml.h>

namespace parapet::sim {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view machineFormat = "1";
/// Every option fits a few times over. The parser recurses for each dot in a key.
constexpr size_t mostFileBytes = 1 << 16;
constexpr size_t mostDotsInLine = 200;

const std::map<std::string, std::string_view> builtIn{
#include "built_in_machines.inc"
};

[[noreturn]] void fail(const std::string &file, const toml::source_region &where, std::string_view message) {
  throw ConfigurationError(fmt::format("{}:{}: {}", file, where.begin.line, message));
}

toml::table parse(const std::string &file, std::string_view text) {
  size_t line = 1;
  size_t dots = 0;
  for (const char each : text) {
    if (each == '\n') {
      ++line;
      dots = 0;
    }
    if (each == '.') ++dots;
    if (dots > mostDotsInLine)
      throw ConfigurationError(fmt::format("{}:{}: it is nested too deeply", file, line));
  }

  try {
    return toml::parse(text);
  } catch (const toml::parse_error &error) {
    fail(file, error.source(), error.description());
  }
}

std::string textOf(const toml::node &node) {
  if (const auto *text = node.as_string()) return text->get();
  if (const auto *whole = node.as_integer()) return fmt::format("{}", whole->get());
  if (const auto *real = node.as_floating_point()) return fmt::format("{}", real->get());
  if (const auto *flag = node.as_boolean()) return fmt::format("{}", flag->get());
  throw ConfigurationError("an option's value must be a number, a string or a boolean");
}

void applyTable(const std::string &file, const toml::table &table, Configuration &result,
                const std::string &prefix, std::set<std::string> &seen) {
  for (const auto &[key, node] : table) {
    const std::string name = prefix + normalised(key.str());
    if (const toml::table *inner = node.as_table()) {
      applyTable(file, *inner, result, name + ".", seen);
    } else if (!seen.insert(name).second) {
      fail(file, node.source(), name + " is given twice");
    } else if (name != "format" && name != "extends" && name != "description") {
      try {
        const std::string text = textOf(node);
        const bool isRelativeToFile = name == "host" && isMachineFile(text);
        result.set(name, isRelativeToFile ? (fs::path(file).parent_path() / text).string() : text);
      } catch (const ConfigurationError &error) {
        fail(file, node.source(), error.what());
      }
    }
  }
}

void applyTable(const std::string &file, const toml::table &table, Configuration &result) {
  std::set<std::string> seen;
  applyTable(file, table, result, "", seen);
}

const toml::node *heading(const toml::table &table, std::string_view name) {
  for (const auto &[key, node] : table)
    if (normalised(key.str()) == name) return &node;
  return nullptr;
}

/// `chain` holds the files that extend this one.
void applyMachine(const std::string &nameOrPath, std::vector<fs::path> chain, Configuration &result) {
  if (const auto found = builtIn.find(normalised(nameOrPath)); found != builtIn.end()) {
    applyTable(found->first, parse(found->first, found->second), result);
    return;
  }

  const fs::path path = chain.empty() ? fs::path(nameOrPath) : chain.back().parent_path() / nameOrPath;
  std::error_code error;
  const std::optional<std::string> contents = readFile(path, mostFileBytes);
  const char *problem = errno == EFBIG ? "it is longer than 64 KiB" : std::strerror(errno);
  if (!contents) {
    if (isMachineFile(nameOrPath))
      throw ConfigurationError(fmt::format("cannot read the machine file '{}': {}", path.string(), problem));
    std::vector<std::string> names;
    names.reserve(builtIn.size());
    for (const auto &[name, text] : builtIn) names.push_back(name);
    throw ConfigurationError(unknownName("machine", nameOrPath, names));
  }

  for (const fs::path &earlier : chain)
    if (fs::equivalent(earlier, path, error)) throw ConfigurationError(path.string() + " extends itself");
  chain.push_back(path);

  const toml::table table = parse(path, *contents);
  const toml::node *format = heading(table, "format");
  if (format && (!format->is_value() || textOf(*format) != machineFormat))
    fail(path, format->source(), "this Parapet reads machine files of format 1 only");

  const toml::node *base = heading(table, "extends");
  if (!base || !base->is_string())
    throw ConfigurationError(path.string() +
                             " must say which machine it changes, as in: extends = \"titanx\"");
  applyMachine(textOf(*base), chain, result);
  applyTable(path, table, result);
}

} // namespace

std::map<std::string, std::string> builtInMachines() {
  std::map<std::string, std::string> descriptions;
  for (const auto &[name, text] : builtIn) descriptions[name] = parse(name, text)["description"].value_or("");
  return descriptions;
}

Configuration loadMachine(const std::string &nameOrPath) {
  Configuration result;
  applyMachine(nameOrPath, {}, result);
  result.machine = builtIn.contains(normalised(nameOrPath)) ? normalised(nameOrPath) : nameOrPath;
  return result;
}

} // namespace parapet::sim
