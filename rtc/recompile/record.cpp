#include "rtc/recompile/record.hpp"

#include "rtc/application/compression.hpp"
#include "rtc/image/checks.hpp"
#include "src/support/text.hpp"
#include "src/support/wire.hpp"

namespace kiln::rtc::application {
void fields(auto& io, Shape& s) { io(s.symbol, s.is_kernel, s.sizes); }
} // namespace kiln::rtc::application

namespace kiln::rtc::recompile {

void fields(auto& io, Record::File& f) { io(f.path, f.real, f.text); }
void fields(auto& io, Record::Version& v) { io(v.target, v.values, v.ir, v.registered); }
void fields(auto& io, Record& r) {
  io(r.defaults_name, r.defaults, r.command, r.generated, r.architectures, r.include_folders, r.files, r.reads,
     r.versions, r.path_hash, r.host_code);
}

namespace {

// Applications store these, so another layout takes another mark.
constexpr std::string_view text_mark = "KILNTXT1";
constexpr std::string_view record_mark = "KILNREC1";

struct Piece {
  Digest digest{};
  std::uint64_t size = 0;
  std::string_view frame{};

  /// Takes the one that `rest` starts with, after its mark.
  explicit Piece(std::string_view& rest) {
    wire::Reader reader(rest.substr(text_mark.size()));
    reader(digest, size, frame);
    rest = reader.rest();
  }

  [[nodiscard]] std::string plain() const {
    std::string bytes = application::from_zstd(frame, size);
    if (Digest::of(bytes) != digest) throw Error("the sources that it holds are damaged");
    return bytes;
  }
};

std::string marked(std::string_view mark, std::string_view plain) {
  return std::string(mark) + wire::pack(Digest::of(plain), std::uint64_t{plain.size()}, application::to_zstd(plain));
}

} // namespace

bool Record::Version::may_run_on(const Target& gpu) const {
  const Target own(target);
  if (ir == Digest{} || own.backend() != gpu.backend()) return false;
  const auto number = [](const Target& of) { return leading_number(of.architecture().substr(3)); };
  const bool is_portable = gpu.backend() == Backend::cuda && own.name() == own.architecture();
  return runs_code(gpu, own) || (is_portable && number(own) <= number(gpu));
}

std::string piece_of(const Record& record) { return marked(record_mark, wire::pack(record)); }
std::string piece_of(std::string_view text) { return marked(text_mark, text); }
Digest digest_of(const Record& record) { return Digest::of(wire::pack(record)); }

std::vector<Record> Pieces::add(std::string_view section) {
  std::vector<Record> records;
  for (std::size_t zeros = 0; (zeros = section.find_first_not_of('\0')) != section.npos;) {
    const std::string_view start = section = section.substr(zeros);
    if (!start.starts_with(text_mark) && !start.starts_with(record_mark))
      throw Error("the sources that it holds are damaged, or from a newer kiln");
    const Piece piece(section);
    if (start.starts_with(text_mark)) {
      texts_[piece.digest] = start;
      continue;
    }
    const Record& record = records.emplace_back(wire::unpack<Record>(piece.plain()));
    const auto is_whole = [&](const Record::Version& version) { return version.values.size() == record.reads.size(); };
    if (record.versions.empty() || !std::ranges::all_of(record.versions, is_whole))
      throw Error("the sources that it holds are damaged");
  }
  return records;
}

std::string Pieces::text(const Digest& digest) const {
  const auto found = texts_.find(digest);
  if (found == texts_.end()) throw Error("the application lacks a file of the sources that it holds");
  std::string_view rest = found->second;
  return Piece(rest).plain();
}

} // namespace kiln::rtc::recompile
