#include "rtc/hip/compiler/dialect.hpp"

#include "src/source/lexer.hpp"
#include "src/source/scan.hpp"

#include <deque>
#include <map>
#include <set>

namespace kiln::rtc::hip {
namespace {

class KernelHeads {
public:
  /// What to insert, by offset.
  using Marks = std::map<std::size_t, std::string_view>;

  /// A macro whose text ends inside a head is one more way to spell `__global__`.
  void learn_macros(const source::Scan& scan) {
    for (const source::Directive& directive : scan.directives()) {
      const source::Tokens tokens = body_of(scan, directive);
      for (std::size_t at = 0; at < tokens.size(); ++at)
        if (tokens[at] == "__global__" && end_of_head(tokens, at) == tokens.size())
          spellings_.emplace(directive.macro());
    }
  }

  [[nodiscard]] Marks find(const source::Scan& scan) {
    Marks marks;
    mark(scan, source::tokenize(scan.code(), true), marks);
    for (const source::Directive& directive : scan.directives()) mark(scan, body_of(scan, directive), marks);
    return marks;
  }

  [[nodiscard]] bool may_redeclare() const { return may_redeclare_; }

private:
  static source::Tokens body_of(const source::Scan& scan, const source::Directive& directive) {
    if (directive.keyword != "define") return {};
    const std::size_t name = scan.code().find(directive.macro(), scan.code().find("define", directive.begin) + 6);
    const std::size_t begin = std::min(name + directive.macro().size(), directive.end);
    return source::tokenize(scan.code().substr(begin, directive.end - begin));
  }

  static std::size_t end_of_head(const source::Tokens& tokens, std::size_t at) {
    for (; at < tokens.size() && !source::is_any(tokens[at], {";", "{"}); ++at)
      if (tokens[at] == "(") at = source::closing(tokens, at);
    return std::min(at, tokens.size());
  }

  void mark(const source::Scan& scan, const source::Tokens& tokens, Marks& marks) {
    const auto offset = [&](std::size_t at) {
      return static_cast<std::size_t>(tokens[at].data() - scan.code().data());
    };
    for (std::size_t at = 0; at < tokens.size(); ++at) {
      if (!spellings_.contains(tokens[at])) continue;
      const std::size_t end = end_of_head(tokens, at);
      if (end == tokens.size()) return;
      const bool specialises = at >= 2 && tokens[at - 2] == "<" && tokens[at - 1] == ">";
      may_redeclare_ = may_redeclare_ || tokens[end] == ";" || specialises;
      // One head may end where the next begins, and the two marks then cancel.
      if (marks.erase(offset(at)) == 0) marks[offset(at)] = " KILN_HEAD ";
      marks[offset(end) + 1] = " KILN_HEAD_END ";
      at = end;
    }
  }

  std::set<std::string, std::less<>> spellings_{"__global__"};
  bool may_redeclare_ = false;
};

} // namespace

std::vector<SourceFile> with_plain_kernels(std::vector<SourceFile> files) {
  KernelHeads heads;
  std::deque<source::Scan> scans;
  for (const SourceFile& file : files) heads.learn_macros(scans.emplace_back(file.text));
  std::vector<KernelHeads::Marks> marks;
  marks.reserve(scans.size());
  for (const source::Scan& scan : scans) marks.push_back(heads.find(scan));
  if (!heads.may_redeclare()) return files;
  for (std::size_t i = 0; i < files.size(); ++i) {
    std::string text;
    std::size_t copied = 0;
    for (const auto& [offset, mark] : marks[i]) {
      text.append(files[i].text, copied, offset - copied).append(mark);
      copied = offset;
    }
    files[i].text = text.append(files[i].text, copied);
  }
  return files;
}

} // namespace kiln::rtc::hip
