#pragma once

#include "tools/bench/harness/session.hpp"

#include <nlohmann/json.hpp>

// For the two files that write reports.
namespace kiln::bench {

using Json = nlohmann::ordered_json;

inline Json json_of(const NamedValues& values) {
  Json object = Json::object();
  for (const auto& [name, value] : values)
    object[name] = std::visit([](const auto& held) { return Json(held); }, value.data());
  return object;
}

inline std::string json_text(const Json& json) {
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

} // namespace kiln::bench
