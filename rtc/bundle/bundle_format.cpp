#include "rtc/bundle/bundle_format.hpp"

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

InputError bad_bundle(const std::string& bundle, const std::string& message) {
  return InputError(Diagnostic{.where = {.file = bundle}, .message = message});
}

InputError damaged_bundle(const std::string& bundle) {
  return bad_bundle(bundle, "this bundle is damaged or cut short; copy or build it again");
}

/// A compiler's log may quote a source that is not UTF-8.
std::string text_of(const json& value) { return value.dump(-1, ' ', false, json::error_handler_t::replace); }

json origin_to_json(const Origin& origin) {
  json ingredients = json::array();
  for (const auto& [name, value] : origin.ingredients) ingredients.push_back(json::array({name, value}));
  return {{"program", origin.program},
          {"target", origin.target},
          {"kernels", origin.kernels},
          {"ingredients", ingredients}};
}

json payload_to_json(const Payload& payload) {
  const Output& output = payload.output;
  json kernels = json::array();
  for (const OutputKernel& kernel : output.kernels) {
    json& item = kernels.emplace_back(json{{"symbol", kernel.symbol}, {"probe_symbol", kernel.probe_symbol}});
    for (const auto& [key, member] : resource_keys) item[key] = kernel.resources.*member;
    if (kernel.cluster[0] != 0) item["cluster"] = kernel.cluster;
  }
  json variables = json::array();
  for (const OutputVariable& v : output.variables)
    variables.push_back({{"name", v.name}, {"symbol", v.symbol}, {"bytes", v.bytes}, {"constant", v.constant}});
  json object{{"compiler", output.compiler},
              {"extension", output.extension},
              {"log", output.log},
              {"notices", output.notices},
              {"kernels", kernels},
              {"variables", variables},
              {"processor", payload.processor}};
  for (const source::Fetched& fetched : output.fetched) {
    json pieced = json::array();
    for (const source::PiecedInclude& include : fetched.pieced)
      pieced.push_back({{"file", include.file}, {"header", include.header}, {"name", include.job_name}});
    object["fetched"].push_back({{"source", fetched.source}, {"pieced", pieced}, {"asked", fetched.asked}});
  }
  if (!output.state.empty()) object["state"] = output.state;
  if (output.has_uses) object["uses"] = json::array();
  for (const Use& use : output.uses)
    object["uses"].push_back({{"name", use.name},
                              {"function", use.is_function},
                              {"written", use.is_written},
                              {"escapes", use.escapes},
                              {"const", use.is_const}});
  return object;
}

} // namespace

Origin BundleRecord::origin(const std::string& bundle) const {
  try {
    const json object = json::parse(origin_json);
    Origin origin{object.at("program"), object.at("target"), object.at("kernels")};
    for (const json& pair : object.at("ingredients")) origin.ingredients.push_back({pair.at(0), pair.at(1)});
    return origin;
  } catch (const json::exception&) {
    throw damaged_bundle(bundle);
  }
}

Payload BundleRecord::payload(const std::string& bundle) const {
  try {
    const json object = json::parse(output_json);
    Output output{.ok = true,
                  .log = object.at("log"),
                  .compiler = object.at("compiler"),
                  .extension = object.at("extension"),
                  .code = std::string(code),
                  .notices = object.at("notices")};
    for (const json& item : object.at("kernels")) {
      OutputKernel kernel{.symbol = item.at("symbol"), .probe_symbol = item.at("probe_symbol")};
      for (const auto& [key, member] : resource_keys) kernel.resources.*member = item.value(key, 0);
      kernel.cluster = item.value("cluster", kernel.cluster);
      output.kernels.push_back(std::move(kernel));
    }
    for (const json& item : object.at("variables"))
      output.variables.push_back({.name = item.at("name"),
                                  .symbol = item.at("symbol"),
                                  .bytes = item.at("bytes"),
                                  .constant = item.at("constant")});
    for (const json& item : object.value("fetched", json::array())) {
      source::Fetched& fetched =
          output.fetched.emplace_back(source::Fetched{.source = item.at("source"), .asked = item.at("asked")});
      for (const json& include : item.at("pieced"))
        fetched.pieced.push_back({include.at("file"), include.at("header"), include.at("name")});
    }
    output.state = object.value("state", std::vector<std::string>());
    for (const json& use : object.value("uses", json::array()))
      output.uses.push_back(
          {use.at("name"), use.at("function"), use.at("written"), use.at("escapes"), use.at("const")});
    output.has_uses = object.contains("uses");
    return {std::move(output), object.at("processor")};
  } catch (const json::exception&) {
    throw damaged_bundle(bundle);
  }
}

std::string encode_record(const Digest& digest, const Origin& origin, const Payload& payload) {
  return wire::pack(digest.hex(), text_of(origin_to_json(origin)), text_of(payload_to_json(payload)),
                    payload.output.code);
}

std::string encode_bundle(std::vector<std::string> records) {
  std::ranges::sort(records);
  const auto copies = std::ranges::unique(records, {}, wire::unpack<std::string_view>);
  records.erase(copies.begin(), copies.end());
  std::string content;
  for (const std::string& record : records) content += record;
  return bundle_envelope.seal(content);
}

std::vector<BundleRecord> decode_bundle(std::string_view bytes, const std::string& bundle) {
  const Envelope::Opened opened = bundle_envelope.open(bytes);
  if (opened.state == Envelope::State::foreign)
    throw bad_bundle(bundle, "this is not a kiln bundle; `kiln build --bundle` makes one");
  if (opened.state == Envelope::State::damaged) throw damaged_bundle(bundle);
  if (opened.state == Envelope::State::other_format)
    throw bad_bundle(bundle, "this bundle has format " + std::to_string(opened.format) +
                                 ", and this kiln reads format " + std::to_string(bundle_envelope.format) +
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
