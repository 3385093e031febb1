#include "rtc/hip/compiler/comgr.hpp"

#include "rtc/hip/compiler/log.hpp"
#include "rtc/toolchain/elf.hpp"
#include "src/support/handle.hpp"
#include "src/support/text.hpp"

#include <kiln/error.hpp>

#include <elf.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>

namespace kiln::rtc::hip {
namespace {

constexpr std::string_view isa_prefix = "amdgcn-amd-amdhsa--";
constexpr int data_kind_log = 5;
constexpr int data_kind_bitcode = 6;
constexpr int data_kind_relocatable = 7;
constexpr int data_kind_executable = 8;

/// Each of comgr's handle types.
struct ComgrObject {
  std::uint64_t handle = 0;
};

// Each function returns amd_comgr_status_t, where 0 is success; the arguments' types make its prototype.
template <class... Arguments> void call_comgr(const Library& library, const char* function, Arguments... arguments) {
  if (const int status = library.get<int(Arguments...)>(function)(arguments...); status != 0)
    throw CompileError(fmt::format("{} failed with status {}", function, status));
}

template <class... Arguments>
Handle<ComgrObject> create_object(const Library& library, const char* create, const char* destroy,
                                  Arguments... arguments) {
  auto* const release = library.get<int(ComgrObject)>(destroy);
  ComgrObject object;
  call_comgr(library, create, arguments..., &object);
  return {object, release};
}

Handle<ComgrObject> create_set(const Library& library) {
  return create_object(library, "amd_comgr_create_data_set", "amd_comgr_destroy_data_set");
}

/// Of the first of its kind in a set; empty if there is none.
std::string bytes_in(const Library& library, ComgrObject set, int kind) {
  std::size_t size = 0;
  call_comgr(library, "amd_comgr_action_data_count", set, kind, &size);
  if (size == 0) return "";
  const auto data =
      create_object(library, "amd_comgr_action_data_get_data", "amd_comgr_release_data", set, kind, std::size_t{0});
  call_comgr(library, "amd_comgr_get_data", data.get(), &size, static_cast<char*>(nullptr));
  std::string bytes(size, '\0');
  call_comgr(library, "amd_comgr_get_data", data.get(), &size, bytes.data());
  return bytes;
}

/// Gives the source position of an address.
class Symbolizer {
public:
  Symbolizer(const Library& library, std::string_view code)
      : library_(library),
        data_(create_object(library, "amd_comgr_create_data", "amd_comgr_release_data", data_kind_executable)) {
    call_comgr(library, "amd_comgr_set_data", data_.get(), code.size(), code.data());
    info_ = create_object(library, "amd_comgr_create_symbolizer_info", "amd_comgr_destroy_symbolizer_info", data_.get(),
                          &receive);
  }

  /// "FILE:LINE @ CALLER_FILE:LINE".
  [[nodiscard]] std::string position(std::uint64_t address) const {
    std::string frames;
    call_comgr(library_, "amd_comgr_symbolize", info_.get(), address, true, static_cast<void*>(&frames));
    std::vector<std::string> places;
    // A line is "FUNCTION at FILE:LINE:COLUMN".
    for (const std::string_view frame : split(frames, '\n')) {
      const std::size_t at = frame.find(" at ");
      if (at != std::string_view::npos) places.emplace_back(frame.substr(at + 4, frame.rfind(':') - at - 4));
    }
    return without_temporary_folders(join(places, " @ "));
  }

private:
  static void receive(const char* text, void* frames) { static_cast<std::string*>(frames)->append(text); }

  const Library& library_;
  Handle<ComgrObject> data_;
  Handle<ComgrObject> info_;
};

class Disassembler {
public:
  Disassembler(const Library& library, const std::string& isa, const ElfFile::Section& text)
      : text_(text),
        next_(library.get<int(ComgrObject, std::uint64_t, void*, std::uint64_t*)>("amd_comgr_disassemble_instruction")),
        info_(create_object(library, "amd_comgr_create_disassembly_info", "amd_comgr_destroy_disassembly_info",
                            isa.c_str(), &read, &receive, &ignore_branch_target)) {}

  /// The instruction at `address`, which moves past it.
  [[nodiscard]] std::string next(std::uint64_t& address) {
    std::uint64_t size = 0;
    if (next_(info_.get(), address, this, &size) != 0 || size == 0) {
      instruction_ = "<unknown>";
      size = 4;
    }
    address += size;
    return instruction_;
  }

private:
  static std::uint64_t read(std::uint64_t from, char* to, std::uint64_t size, void* self) {
    const ElfFile::Section& text = static_cast<Disassembler*>(self)->text_;
    return from - text.address < text.bytes.size() ? text.bytes.copy(to, size, from - text.address) : 0;
  }
  static void receive(const char* text, void* self) { static_cast<Disassembler*>(self)->instruction_ = trim(text); }
  static void ignore_branch_target(std::uint64_t /*address*/, void* /*self*/) {}

  const ElfFile::Section& text_;
  int (*next_)(ComgrObject, std::uint64_t, void*, std::uint64_t*);
  Handle<ComgrObject> info_;
  std::string instruction_;
};

/// Code takes a function's address by reading the program counter and then adding a literal to it.
class CalleeFinder {
public:
  explicit CalleeFinder(const ElfFile& file) : file_(file) {}

  /// The function whose address this instruction computes, if any. `end` is the address that follows it.
  [[nodiscard]] std::string_view after(std::string_view instruction, std::uint64_t end) {
    if (instruction.starts_with("s_getpc")) counter_ = end;
    const std::size_t literal = instruction.rfind(" 0x");
    if (counter_ == 0 || !instruction.starts_with("s_add") || literal == std::string_view::npos) return "";
    std::uint32_t offset = 0;
    std::from_chars(instruction.data() + literal + 3, instruction.data() + instruction.size(), offset, 16);
    const std::uint64_t target = std::exchange(counter_, 0) + static_cast<std::int32_t>(offset);
    for (const ElfFile::Symbol& symbol : file_.symbols)
      if (symbol.type == STT_FUNC && symbol.value == target) return symbol.name;
    return "";
  }

private:
  const ElfFile& file_;
  std::uint64_t counter_ = 0;
};

} // namespace

bool Comgr::knows(const std::string& target_id) const {
  const std::string isa = std::string(isa_prefix) + target_id;
  ComgrObject metadata;
  if (library_.get<int(const char*, ComgrObject*)>("amd_comgr_get_isa_metadata")(isa.c_str(), &metadata) != 0)
    return false;
  call_comgr(library_, "amd_comgr_destroy_metadata", metadata);
  return true;
}

std::vector<std::string> Comgr::architectures() const {
  std::size_t count = 0;
  call_comgr(library_, "amd_comgr_get_isa_count", &count);
  std::vector<std::string> names;
  for (std::size_t i = 0; i < count; ++i) {
    const char* isa = nullptr;
    call_comgr(library_, "amd_comgr_get_isa_name", i, &isa);
    if (!std::string_view(isa).ends_with("-generic")) names.push_back(replace_all(isa, isa_prefix, ""));
  }
  return names;
}

std::optional<std::string> Comgr::act(Action action, const std::vector<std::string_view>& inputs,
                                      const std::string& target_id, const std::vector<std::string>& flags,
                                      std::string& log) const {
  struct Step {
    int number_in_2; ///< Version 3 numbers the actions anew.
    int number_in_3;
    int input;
    int output;
  };
  constexpr std::array steps{Step{4, 3, data_kind_bitcode, data_kind_bitcode},
                             Step{6, 4, data_kind_bitcode, data_kind_relocatable},
                             Step{9, 7, data_kind_relocatable, data_kind_executable}};
  const Step& step = steps.at(static_cast<std::size_t>(action));
  std::size_t major = 0;
  std::size_t minor = 0;
  library_.get<void(std::size_t*, std::size_t*)>("amd_comgr_get_version")(&major, &minor);

  const auto given = create_set(library_);
  for (std::size_t at = 0; at < inputs.size(); ++at) {
    const auto data = create_object(library_, "amd_comgr_create_data", "amd_comgr_release_data", step.input);
    const std::string name = fmt::format("kiln_{}.{}", at, step.input == data_kind_bitcode ? "bc" : "o");
    call_comgr(library_, "amd_comgr_set_data", data.get(), inputs[at].size(), inputs[at].data());
    call_comgr(library_, "amd_comgr_set_data_name", data.get(), name.c_str());
    call_comgr(library_, "amd_comgr_data_set_add", given.get(), data.get());
  }
  const auto info = create_object(library_, "amd_comgr_create_action_info", "amd_comgr_destroy_action_info");
  std::vector<const char*> options(flags.size());
  std::ranges::transform(flags, options.begin(), &std::string::c_str);
  call_comgr(library_, "amd_comgr_action_info_set_isa_name", info.get(), (std::string(isa_prefix) + target_id).c_str());
  call_comgr(library_, "amd_comgr_action_info_set_option_list", info.get(), options.data(), options.size());
  call_comgr(library_, "amd_comgr_action_info_set_logging", info.get(), true);

  const auto made = create_set(library_);
  const int status = library_.get<int(int, ComgrObject, ComgrObject, ComgrObject)>("amd_comgr_do_action")(
      major < 3 ? step.number_in_2 : step.number_in_3, info.get(), given.get(), made.get());
  log += bytes_in(library_, made.get(), data_kind_log);
  return status == 0 ? std::optional(bytes_in(library_, made.get(), step.output)) : std::nullopt;
}

std::optional<std::string> Comgr::generate(const std::vector<std::string_view>& bitcode, const std::string& target_id,
                                           const std::vector<std::string>& flags, std::string& log) const {
  if (bitcode.size() == 1) return act(Action::generate_code, bitcode, target_id, flags, log);
  const std::optional<std::string> linked = act(Action::link_bitcode, bitcode, target_id, {}, log);
  return linked ? act(Action::generate_code, {*linked}, target_id, flags, log) : std::nullopt;
}

std::optional<std::string> Comgr::link(std::string_view object, const std::string& target_id, std::string& log) const {
  return act(Action::link_executable, {object}, target_id, {}, log);
}

std::string Comgr::disassemble(std::string_view code, const std::string& target_id) const {
  ElfFile file(code);
  const ElfFile::Section* text = file.section(".text");
  if (text == nullptr) return "";
  const Symbolizer symbolizer(library_, code);
  Disassembler disassembler(library_, std::string(isa_prefix) + target_id, *text);
  std::ranges::sort(file.symbols, {}, &ElfFile::Symbol::value);
  CalleeFinder callees(file);
  std::string listing;
  for (const ElfFile::Symbol& function : file.symbols) {
    if (function.type != STT_FUNC) continue;
    listing += fmt::format("{}:\n", function.name);
    std::string last_position;
    for (std::uint64_t address = function.value; address < function.value + function.size;) {
      if (std::string position = symbolizer.position(address); position != last_position) {
        listing += fmt::format("; {}\n", position);
        last_position = std::move(position);
      }
      const std::string instruction = disassembler.next(address);
      const std::string_view callee = callees.after(instruction, address);
      listing += fmt::format("\t{}{}{}\n", instruction, callee.empty() ? "" : " ; ", callee);
    }
  }
  return listing;
}

} // namespace kiln::rtc::hip
