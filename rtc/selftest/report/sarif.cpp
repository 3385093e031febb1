#include "rtc/selftest/findings/findings.hpp"
#include "rtc/selftest/report/formats.hpp"
#include "src/support/text.hpp"

#include <kiln/version.hpp>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

namespace kiln::selftest {
namespace {

using Sarif = nlohmann::ordered_json;

std::string uri_of(std::string_view path) {
  std::string uri = path.starts_with('/') ? "file://" : "";
  for (const char c : path) {
    if (continues_identifier(c) || c == '/' || c == '.' || c == '-' || c == '~')
      uri += c;
    else
      uri += fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return uri;
}

/// In a message, `[text](1)` is a link unless its brackets are escaped, and `{0}` an argument unless they are doubled.
Sarif sarif_message(std::string text) {
  text = replace_all(replace_all(std::move(text), "{", "{{"), "}", "}}");
  if (text.find("](") != std::string::npos)
    for (const std::string sign : {"\\", "[", "]"}) text = replace_all(std::move(text), sign, "\\" + sign);
  return {{"text", text}};
}

Sarif sarif_location(const Location& where) {
  Sarif physical{{"artifactLocation", {{"uri", uri_of(where.file)}}}};
  if (where.line > 0) physical["region"]["startLine"] = where.line;
  if (where.line > 0 && where.column > 0) physical["region"]["startColumn"] = where.column;
  return {{"physicalLocation", physical}};
}

Sarif sarif_result(const Report& report, const Finding& finding) {
  // Code scanning drops a result that has no location.
  const Location where = finding.where.file.empty() ? Location{report.file, 1} : finding.where;
  Sarif result{{"ruleId", finding.rule},
               {"level", finding.level == Level::notice ? "note" : level_name(finding.level)},
               {"message", sarif_message(details_of(finding))},
               {"locations", Sarif::array({sarif_location(where)})},
               {"properties", {{"targets", finding.targets}, {"kernels", finding.kernels}}}};
  for (const Note& note : finding.notes) {
    if (note.where.file.empty()) continue;
    Sarif related = sarif_location(note.where);
    related["id"] = result["relatedLocations"].size();
    related["message"] = sarif_message(note.message);
    result["relatedLocations"].push_back(std::move(related));
  }
  return result;
}

} // namespace

std::string to_sarif(const Report& report) {
  Sarif driver{{"name", "kiln"}, {"version", kiln::version()}};
  for (const Rule& rule : rules::all)
    driver["rules"].push_back({{"id", rule.id}, {"shortDescription", {{"text", rule.summary}}}});
  Sarif results = Sarif::array();
  for (const Finding& finding : report.findings) results.push_back(sarif_result(report, finding));
  const Sarif run{{"tool", {{"driver", driver}}},
                  {"automationDetails", {{"id", "kiln/" + report.program + "/"}}},
                  {"columnKind", "unicodeCodePoints"},
                  {"results", results}};
  const Sarif log{{"$schema", "https://json.schemastore.org/sarif-2.1.0.json"},
                  {"version", "2.1.0"},
                  {"runs", Sarif::array({run})}};
  return log.dump(2, ' ', false, Sarif::error_handler_t::replace) + "\n";
}

} // namespace kiln::selftest
