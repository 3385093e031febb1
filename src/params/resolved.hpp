#pragma once

#include "src/params/application.hpp"
#include "src/params/modes.hpp"
#include "src/support/digest.hpp"

#include <kiln/settings.hpp>

#include <array>
#include <map>
#include <optional>
#include <set>
#include <span>

// What the rest of kiln needs of a program and its settings, as plain data.
namespace kiln::params {

using BackendOptions = std::array<std::vector<std::string>, 3>; ///< By `Backend`.

struct LinkedSource {
  std::string path{}; ///< As written, relative to the defaults file.
  Location declared{};
  std::optional<BackendOptions> own_options{}; ///< They replace the kernel's own.
  std::vector<std::string> options{};          ///< In a `Kernel`: all that it is compiled with.
};

struct Constant {
  std::string name{};           ///< As a kernel spells it: `items`.
  std::string key{};            ///< As a file spells it: `find.items`.
  std::string type{};           ///< `int`, `float[]`, `enum`, `type`...
  std::optional<Value> value{}; ///< Holds exactly `type`. Empty: it has no default and nobody set it.
  std::vector<std::string> enumerators{};
  Location declared{};
};

struct Budget {
  std::optional<int> registers{};
  std::optional<int> spill_bytes{};
  std::optional<int> stack_bytes{};
  std::optional<int> shared_bytes{};
  std::optional<bool> fp64{};
};

/// An entry with `"instances"` is a pattern, which is never built itself. The file lists some of its instances, and the
/// application may ask for others.
enum class Form { plain, pattern, listed, asked };

struct Kernel {
  std::string name{};    ///< For an instance, with its arguments: `reduce<float, 4>`.
  std::string key{};     ///< Of its entry in the file, which names its parameters and its struct.
  std::size_t owner = 0; ///< That entry, in `Resolved::kernels`.
  Form form = Form::plain;
  std::string entry{};
  std::string source{}; ///< As written, relative to the defaults file. Empty: it has none.
  Location declared{};
  Location source_declared{};
  bool on_backend = true; ///< Its `backends` include the target's. If not, its bounds were not checked.
  std::array<int, 3> threads{1, 1, 1};
  std::array<int, 3> items_per_thread{1, 1, 1};
  int min_blocks = 0;
  int waves_per_simd = 0; ///< On HIP the value set, else the conversion of `min_blocks`; elsewhere 0.
  int shared_bytes = 0;
  std::array<int, 3> cluster{1, 1, 1};
  int cooperative = 0;
  int carveout = -1;
  int max_registers = 0; ///< A thread's, counted as `Resources::registers` is. 0 is no limit, as always on the CPU.
  std::vector<std::string_view> given{}; ///< Those of the optional launch settings that it has.
  bool threads_at_launch = false;
  bool launch_must_give_threads = false;
  Math math = Math::standard;
  bool defines = false;
  bool has_settings = true; ///< Its sources can read its launch settings.
  std::string
      written_source{}; ///< `source` as the defaults that an application holds have it. kiln does not build that.

  /// In a program with `threads_at_launch`: the entries whose `threads` follow from its own, or the other way round.
  std::vector<std::size_t> same_threads{};
  CompilerKind compiler = CompilerKind::rtc;
  bool late_bounds = false;    ///< The source cannot read them.
  bool bounded_in_ptx = false; ///< They are late, and the target is NVIDIA's.
  /// The program's and then its own. An empty list still asks for the link stage.
  std::optional<std::vector<LinkedSource>> link{};
  std::vector<std::string> options{}; ///< The program's and then its own, for the target's back end.
  std::vector<Constant> constants{};
  Budget budget{};
  std::size_t in_application = 0;     ///< Its index there, if it is built.
  std::optional<BuiltKernel> built{}; ///< In an application that has code of it for the target.
  /// Those of its bounds that a file sets to something else than the application was built with. If the application
  /// holds them as defaults, those that an override decides.
  std::vector<std::string_view> changed{};
  std::vector<Variant> variants{}; ///< The first that matches a launch serves it.
  Location variants_set{};

  [[nodiscard]] int block_size() const { return threads[0] * threads[1] * threads[2]; }
  [[nodiscard]] bool is_built() const { return built || (!source.empty() && on_backend && form != Form::pattern); }
  [[nodiscard]] bool is_overridden() const { return !changed.empty() || !variants.empty(); }
  [[nodiscard]] bool hides_threads() const { return late_bounds || threads_at_launch; }
  /// For C++ and for a file's name.
  [[nodiscard]] std::string identifier() const;
};

struct Assert {
  /// The condition as C++ inside the wrapper's namespace, with every operand a `long long`:
  /// `static_cast<long long>(find::threads_x)`, `kiln_min(a, b)`, `kiln_max(a, b)`, `kiln_ceil_div(a, b)`.
  std::string condition{};
  std::string message{};
  Location declared{};
  std::vector<std::size_t> kernels{}; ///< Those whose values it reads.
};

/// A value that an override has changed, though the defaults do not say that the code follows it.
struct Change {
  enum class Kind { threads, items_per_thread, shared_bytes, length, macro };
  Kind kind = Kind::threads;
  std::string key{};
  std::optional<std::size_t> kernel{};  ///< Its entry; none for a constant of the program.
  std::array<int, 3> before{};          ///< The defaults' extents, bytes or length.
  bool is_in_entry = false;             ///< The defaults give that, and not kiln.
  bool has_range = false;               ///< They offer other sizes, so only a new axis is suspect.
  bool has_less_shared = false;         ///< A larger block has no more dynamic shared memory to match.
  std::array<std::string, 3> written{}; ///< `before` as JSON, with the defaults' expressions.
  Location declared{};
};

struct Resolved {
  std::vector<Constant> constants{};
  bool defines = false;          ///< The program's own key.
  std::vector<Kernel> kernels{}; ///< The file's entries in their order, and then the instances.
  std::size_t entry_count = 0;
  /// Without those that read a value that is not baked or not set, or a launch setting that may be late.
  std::vector<Assert> asserts{};
  std::vector<Change> changes{};

  [[nodiscard]] std::span<const Kernel> entries() const { return std::span(kernels).first(entry_count); }
  [[nodiscard]] bool lists_instances(const Kernel& pattern) const;
};

/// Evaluated and checked as by `Settings::check()`, once for each state. Lives as long as that state.
[[nodiscard]] const Resolved& resolve(const Settings& settings);

/// Of all that they were made from: the defaults file, where it lies, the target and each override.
[[nodiscard]] Digest input_digest(const Settings& settings);

/// The names of `Resolved::kernels`, which are the same for every target.
[[nodiscard]] std::vector<std::string> kernel_names(const Program& program);

/// The same values, with one more instance of the pattern `owner` as the last kernel. Throws InputError.
[[nodiscard]] Settings with_instance(const Settings& settings, std::size_t owner, const std::string& arguments);

/// A kernel's `blocks` on a device of `sm_count` multiprocessors; 0 if it is unset. Throws InputError.
[[nodiscard]] std::int64_t blocks_for(const Settings& settings, std::size_t kernel, int sm_count);

/// A note "NAME = VALUE, set here" for each key, and for all that they are computed from, each once.
[[nodiscard]] std::vector<Note> value_notes(const Settings& settings, const std::vector<std::string>& keys);

/// What the tuner noted beside the values that it wrote. A member that the file lacks is empty.
struct TunedRecord {
  Location where{};
  std::string device{};
  std::string compiler{};
  std::string source{};
};

/// Those in the layers whose selector matches the target.
[[nodiscard]] std::vector<TunedRecord> tuned_records(const Settings& settings);

/// Every selector that the defaults or a layer name, each once; in lower case but for a device's pattern.
[[nodiscard]] std::vector<std::string> selectors(const Settings& settings);
/// What follows `device:` in those: "NVIDIA H100*". As a device name, a pattern matches itself.
[[nodiscard]] std::vector<std::string> device_selectors(const Settings& settings);

/// The keys of the parameters that an expression, a range or an assert reads, under any selector of any layer.
[[nodiscard]] std::vector<std::string> keys_read(const Settings& settings);

/// The keys of the parameters whose defaults may differ between targets.
[[nodiscard]] std::set<std::string> keys_by_target(const Settings& defaults);

/// A value of a parameter as an override file spells it.
[[nodiscard]] std::string json_text(const Value& value);

/// Where a program's files are.
struct Sources {
  std::filesystem::path defaults{}; ///< As the user named it: for messages.
  /// Of the defaults file; absolute, so that a later chdir changes nothing. If embedded, where it lay at build time.
  std::filesystem::path folder{};
  std::vector<std::string> include_dirs{};
  std::vector<std::string> system_include_dirs{};
  std::string uses{};    ///< The lines of `apply_uses` that are among those.
  bool embedded = false; ///< If so, `files` are all that there is.
  std::span<const detail::EmbeddedFile> files{};
  std::string_view bundle{};
  std::string text{};                               ///< Of the defaults file, as UTF-8.
  std::map<std::string, std::string> in_memory{};   ///< By absolute, normal path. They hide those on disk.
  std::shared_ptr<const Application> application{}; ///< If so, it has the kernels, in the program's order.

  /// `system_include_dirs`, absolute.
  [[nodiscard]] std::vector<std::string> system_folders() const;
};

[[nodiscard]] const Sources& sources_of(const Program& program);

/// A type that the host and the kernels have to lay out alike.
struct SharedType {
  std::string name{};
  Location declared{};
};

[[nodiscard]] const std::vector<SharedType>& shared_types_of(const Program& program);

/// A kernel's source and flags, whatever the target: what embedding has to follow.
struct SourceUse {
  std::string source{};
  Location declared{};
  std::vector<std::string> options{};
};

/// One for each kernel's source and each source that it links, on each of its back ends.
[[nodiscard]] std::vector<SourceUse> source_uses(const Program& program);

} // namespace kiln::params
