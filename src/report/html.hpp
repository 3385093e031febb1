#pragma once

#include <string>
#include <string_view>

namespace kiln::html {

/// `text` as the content of an element or of a quoted attribute, in HTML, SVG and XML alike.
/// What XML cannot hold (most control characters, bytes that are not UTF-8) becomes U+FFFD.
[[nodiscard]] std::string escape(std::string_view text);

/// A bar filled to `fraction`, which is held within 0 and 1.
[[nodiscard]] std::string bar(double fraction);

/// A table that scrolls if it is wide, from the markup of its `<th>` cells and of its rows.
[[nodiscard]] std::string table(std::string_view head, std::string_view rows);

/// A whole page that loads nothing, headed by `title` (text), around `body` (markup). It follows the reader's
/// light or dark theme. The style knows these classes:
///   anywhere  good, warn, bad, muted, badge, card; scroll, on a div around a wide table
///   cells     num (aligned right)
///   in SVG    axis, grid, ink, dashed (lines); s1 to s6 (a series' fill and stroke); line (no fill)
[[nodiscard]] std::string page(std::string_view title, std::string_view body);

} // namespace kiln::html
