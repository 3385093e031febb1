#include "src/report/html.hpp"

#include "src/report/printable.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kiln::html {
namespace {

constexpr std::string_view style_sheet = R"(
:root { color-scheme: light dark; --page: #fff; --panel: #f5f6f8; --ink: #1c2026; --muted: #5c6672; --rule: #d7dbe0;
  --good: #1a7338; --warn: #8a5a00; --bad: #c0262d;
  --s1: #2166c4; --s2: #cf6410; --s3: #1d8a5b; --s4: #9450b8; --s5: #c23a62; --s6: #6b7480; }
@media (prefers-color-scheme: dark) { :root { --page: #14171b; --panel: #1e2329; --ink: #e3e7ec; --muted: #9aa4b0;
  --rule: #38404a; --good: #5cc983; --warn: #e3b341; --bad: #ff8078;
  --s1: #64a5ff; --s2: #f5a054; --s3: #4fc793; --s4: #c592e3; --s5: #f27ca0; --s6: #9aa4b0; } }
body { background: var(--page); color: var(--ink); font: 15px/1.45 system-ui, sans-serif; margin: 0 auto;
  max-width: 90rem; padding: 1.5rem; }
h1 { font-size: 1.5rem; margin: 0 0 .5rem; overflow-wrap: anywhere; }
h2 { font-size: 1.15rem; margin: 2rem 0 .6rem; }
a { color: var(--s1); }
code, pre { font: 13px/1.4 ui-monospace, monospace; }
pre { margin: .4rem 0 0; overflow-x: auto; }
summary { color: var(--muted); cursor: pointer; }
table { border-collapse: collapse; font-variant-numeric: tabular-nums; }
th, td { border-bottom: 1px solid var(--rule); padding: .35rem .7rem; text-align: left; vertical-align: top; }
thead th { background: var(--panel); }
small { font-size: 12px; font-weight: normal; }
.num { text-align: right; white-space: nowrap; }
.scroll { overflow-x: auto; }
.good { color: var(--good); } .warn { color: var(--warn); } .bad { color: var(--bad); } .muted { color: var(--muted); }
.badge { border: 1px solid; border-radius: 1em; font-size: 12px; font-weight: 600; padding: 0 .6em; white-space: nowrap; }
.card { background: var(--panel); border-radius: 6px; margin: .5rem 0; overflow-wrap: anywhere; padding: .6rem .9rem; }
.card p { margin: .15rem 0; }
.bar { background: var(--rule); border-radius: 3px; display: block; height: 7px; margin: .3rem 0; min-width: 6rem;
  overflow: hidden; }
.bar > span { background: var(--s1); display: block; height: 100%; }
svg { height: auto; max-width: 100%; }
svg text { fill: var(--ink); font-size: 12px; stroke: none; }
svg text.muted { fill: var(--muted); }
svg .axis { stroke: var(--muted); } svg .grid { stroke: var(--rule); }
svg .ink { stroke: var(--ink); } svg .dashed { stroke-dasharray: 5 4; }
svg .s1 { color: var(--s1); } svg .s2 { color: var(--s2); } svg .s3 { color: var(--s3); }
svg .s4 { color: var(--s4); } svg .s5 { color: var(--s5); } svg .s6 { color: var(--s6); }
svg :is(.s1, .s2, .s3, .s4, .s5, .s6, .good, .warn, .bad) { fill: currentColor; stroke: currentColor; }
svg text[class] { stroke: none; }
svg .line { fill: none; stroke-width: 2; }
)";

} // namespace

std::string escape(std::string_view text) {
  std::string escaped;
  for (const char c : printable(text)) {
    switch (c) {
    case '&': escaped += "&amp;"; break;
    case '<': escaped += "&lt;"; break;
    case '>': escaped += "&gt;"; break;
    case '"': escaped += "&quot;"; break;
    case '\'': escaped += "&#39;"; break;
    default: escaped += c;
    }
  }
  return escaped;
}

std::string bar(double fraction) {
  return fmt::format(R"(<span class="bar"><span style="width:{:.1f}%"></span></span>)",
                     fraction > 0 ? 100 * std::min(fraction, 1.0) : 0.0);
}

std::string table(std::string_view head, std::string_view rows) {
  return fmt::format("<div class=\"scroll\"><table><thead><tr>{}</tr></thead><tbody>\n{}</tbody></table></div>\n", head,
                     rows);
}

std::string page(std::string_view title, std::string_view body) {
  return fmt::format(R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>{0}</title>
<style>{1}</style>
</head>
<body>
<h1>{0}</h1>
{2}
</body>
</html>
)",
                     escape(title), style_sheet, body);
}

} // namespace kiln::html
