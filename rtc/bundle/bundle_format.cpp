#include "rtc/bundle/bundle_format.hpp"

#include "src/json/limits.hpp"
#include "src/support/wire.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace kiln::rtc::cache {
namespace {

using nlohmann::json;

constexpr std::array<std::pair<const char*, int Resources::*>, 9> resource_keys{{
    {"registers", &Resources::registers},
    {"scalar_registers", &Resources::scalar_registers},
    {"spill_bytes", &Resources::spill_bytes},
    {"stack_bytes", &Resources::stack_bytes},
    {"shared_bytes", &Resources::shared_bytes},
    {"max_threads", &Resources::max_threads},
    {"min_blocks", &Resources::min_blocks},
    {"waves_per_simd", &Resources::waves_per_simd},
    {"warp_size", &Resources::warp_size},
}};

/// Each is written only if it is true.
constexpr std::array<std::pair<const char*, bool KernelSymbol::*>, 5> flag_keys{{
    {"fixes_threads", &KernelSymbol::fixes_threads},
    {"syncs_grid", &KernelSymbol::syncs_grid},
    {"counts_clusters", &KernelSymbol::counts_clusters},
    {"needs_cluster", &KernelSymbol::needs_cluster},
    {"has_static_shared", &KernelSymbol::has_static_shared},
}};

InputError bad_bundle(const std::string& bundle, const std::string& message) {
  return InputError(Diagnostic{.where = {.file = bundle}, .message = message});
}

InputError damaged_bundle(const std::string& bundle) {
  return bad_bundle(bundle, "this bundle is damaged or cut short; copy or build it again");
}

/// A compiler's log may quote a source that is not UTF-8.
std::string text_of(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

json origin_to_json(const Origin& origin) {
  json fields = json::array();
  for (const auto& [name, value] : origin.fields) fields.push_back(json::array({name, value}));
  return {{"program", origin.program}, {"target", origin.target}, {"kernels", origin.kernels}, {"ingredients", fields}};
}

json payload_to_json(const Payload& payload) {
  const Symbols& symbols = payload.binary.symbols;
  const Provenance& made = payload.binary.provenance;
  json kernels = json::array();
  for (const KernelSymbol& kernel : symbols.kernels) {
    json& item = kernels.emplace_back(json{{"symbol", kernel.symbol}, {"probe_symbol", kernel.probe_symbol}});
    for (const auto& [key, member] : resource_keys) item[key] = kernel.resources.*member;
    if (kernel.cluster[0] != 0) item["cluster"] = kernel.cluster;
    if (kernel.block[0] != 0) item["block"] = kernel.block;
    if (kernel.max_cluster != 0) item["max_cluster"] = kernel.max_cluster;
    for (const auto& [key, member] : flag_keys)
      if (kernel.*member) item[key] = true;
    if (!kernel.reads.empty()) item["reads"] = kernel.reads;
    if (!kernel.variables.empty()) item["variables"] = kernel.variables;
  }
  json variables = json::array();
  for (const VariableSymbol& v : symbols.variables) {
    variables.push_back({{"name", v.name}, {"symbol", v.symbol}, {"bytes", v.bytes}, {"constant", v.constant}});
    if (v.is_inline) variables.back()["inline"] = true;
  }
  json object{{"compiler", made.compiler},
              {"extension", payload.binary.extension},
              {"log", made.log},
              {"notices", made.notices},
              {"kernels", kernels},
              {"variables", variables},
              {"processor", payload.processor}};
  for (const source::Discovered& discovered : made.discovered) {
    json computed = json::array();
    for (const source::ComputedInclude& include : discovered.computed)
      computed.push_back({{"file", include.file}, {"header", include.header}, {"name", include.flat_name}});
    object["fetched"].push_back({{"source", discovered.source}, {"pieced", computed}, {"asked", discovered.asked}});
    for (const source::LibraryHeader& header : discovered.libraries)
      object["fetched"].back()["libraries"][header.name] = header.digest;
  }
  if (!symbols.stateful_sources.empty()) object["state"] = symbols.stateful_sources;
  object["uses"] = json::array();
  for (const Use& use : symbols.uses)
    object["uses"].push_back({{"name", use.name},
                              {"function", use.is_function},
                              {"written", use.needs_one_copy},
                              {"escapes", false},
                              {"const", false}});
  return object;
}

} // namespace

Binary stored_form(const Ir& ptx) {
  return {.extension = ".ptx", .code = ptx.modules.at(0), .symbols = ptx.symbols, .provenance = ptx.provenance};
}

Ir from_stored_form(Binary ptx) { return {{std::move(ptx.code)}, std::move(ptx.symbols), std::move(ptx.provenance)}; }

Origin BundleRecord::origin(const std::string& bundle) const {
  kiln::json::check_limits(origin_json, bundle);
  try {
    const json object = json::parse(origin_json);
    Origin origin{object.at("program"), object.at("target"), object.at("kernels")};
    for (const json& pair : object.at("ingredients")) origin.fields.push_back({pair.at(0), pair.at(1)});
    return origin;
  } catch (const json::exception&) {
    throw damaged_bundle(bundle);
  }
}

Payload BundleRecord::payload(const std::string& bundle) const {
  kiln::json::check_limits(output_json, bundle);
  try {
    const json object = json::parse(output_json);
    Binary binary{
        .extension = object.at("extension"),
        .code = std::string(code),
        .provenance = {.compiler = object.at("compiler"), .log = object.at("log"), .notices = object.at("notices")}};
    Symbols& symbols = binary.symbols;
    for (const json& item : object.at("kernels")) {
      KernelSymbol kernel{.symbol = item.at("symbol"), .probe_symbol = item.at("probe_symbol")};
      for (const auto& [key, member] : resource_keys) kernel.resources.*member = item.value(key, 0);
      kernel.cluster = item.value("cluster", kernel.cluster);
      kernel.block = item.value("block", kernel.block);
      kernel.max_cluster = item.value("max_cluster", 0);
      for (const auto& [key, member] : flag_keys) kernel.*member = item.value(key, false);
      // Release 1.1 did not record it. Only __block_size__ fixes both.
      if (!item.contains("block")) kernel.counts_clusters = kernel.fixes_threads && kernel.cluster[0] != 0;
      kernel.reads = item.value("reads", kernel.reads);
      kernel.variables = item.value("variables", kernel.variables);
      symbols.kernels.push_back(std::move(kernel));
    }
    for (const json& item : object.at("variables"))
      symbols.variables.push_back({.name = item.at("name"),
                                   .symbol = item.at("symbol"),
                                   .bytes = item.at("bytes"),
                                   .constant = item.at("constant"),
                                   .is_inline = item.value("inline", false)});
    for (const json& item : object.value("fetched", json::array())) {
      source::Discovered& discovered = binary.provenance.discovered.emplace_back(
          source::Discovered{.source = item.at("source"), .asked = item.at("asked")});
      for (const json& include : item.at("pieced"))
        discovered.computed.push_back({include.at("file"), include.at("header"), include.at("name")});
      for (const auto& [name, hash] : item.value("libraries", std::map<std::string, std::string>()))
        discovered.libraries.push_back({name, hash});
    }
    symbols.stateful_sources = object.value("state", std::vector<std::string>());
    for (const json& use : object.value("uses", json::array()))
      symbols.uses.push_back(
          {use.at("name"), use.at("function"), use.at("written") || (use.at("escapes") && !use.at("const"))});
    // Release 1.0 did not record them.
    if (!object.contains("uses"))
      for (const VariableSymbol& variable : symbols.variables)
        symbols.uses.push_back({.name = variable.name, .needs_one_copy = false});
    return {std::move(binary), object.at("processor")};
  } catch (const json::exception&) {
    throw damaged_bundle(bundle);
  }
}

std::string encode_record(const Digest& digest, const Origin& origin, const Payload& payload) {
  return wire::pack(digest.hex(), text_of(origin_to_json(origin)), text_of(payload_to_json(payload)),
                    payload.binary.code);
}

std::string encode_bundle(std::vector<std::string> records) {
  std::ranges::sort(records);
  const auto copies = std::ranges::unique(records, {}, wire::unpack<std::string_view>);
  records.erase(copies.begin(), copies.end());
  std::string content;
  for (const std::string& record : records) content += record;
  return bundle_header.prepend_to(content);
}

std::vector<BundleRecord> decode_bundle(std::string_view bytes, const std::string& bundle) {
  const FileHeader::Opened opened = bundle_header.open(bytes);
  if (opened.state == FileHeader::State::foreign)
    throw bad_bundle(bundle, "this is not a kiln bundle; `kiln build --bundle` makes one");
  if (opened.state == FileHeader::State::damaged) throw damaged_bundle(bundle);
  if (opened.state == FileHeader::State::other_format)
    throw bad_bundle(bundle, "this bundle has format " + std::to_string(opened.format) +
                                 ", and this kiln reads format " + std::to_string(bundle_header.format) +
                                 "; it needs a newer kiln");
  std::vector<BundleRecord> records;
  try {
    for (wire::Reader reader(opened.content); !reader.rest().empty();) {
      BundleRecord& record = records.emplace_back();
      reader(record.digest, record.origin_json, record.output_json, record.code);
    }
  } catch (const Error&) {
    throw damaged_bundle(bundle);
  }
  return records;
}

} // namespace kiln::rtc::cache
