#include "src/json/encoding.hpp"
#include "src/support/text.hpp"
#include "tests/unit/src/params/fixture.hpp"

namespace kiln::testing {
namespace {

TEST(Defaults, ResolveToWhatTheFileSays) {
  const Settings settings = sample();
  const params::Resolved& resolved = params::resolve(settings);
  EXPECT_EQ(settings.program().name(), "demo");
  EXPECT_THAT(settings.program().kernels(), ElementsAre("find", "decode", "gather", "blur"));
  EXPECT_THAT(settings.program().selftest_targets(), ElementsAre(Target("sm_90"), Target("gfx906")));
  ASSERT_THAT(resolved.constants, SizeIs(9));
  EXPECT_EQ(resolved.constants[4].value, Value(std::vector{85.2F, 86.0F}));
  EXPECT_THAT(resolved.constants[6].enumerators, ElementsAre("scan", "sorted"));

  const params::Kernel& find = resolved.kernels[0];
  EXPECT_EQ(find.entry, "demo::find<float, 2>");
  EXPECT_EQ(find.source_declared.text(), "demo.json:16:17");
  EXPECT_THAT(find.threads, ElementsAre(256, 1, 1));
  EXPECT_EQ(find.min_blocks, 2);
  EXPECT_EQ(find.waves_per_simd, 0);
  EXPECT_EQ(find.constants[1].key, "find.tile");
  EXPECT_EQ(find.constants[1].value, Value(1024));
  EXPECT_EQ(resolved.kernels[1].entry, "decode");
  EXPECT_EQ(resolved.kernels[2].source, "");
  EXPECT_THAT(resolved.kernels[3].items_per_thread, ElementsAre(4, 1, 1));
  EXPECT_FALSE(params::resolve(sample("cpu")).kernels[3].on_backend);
  EXPECT_EQ(&params::resolve(settings), &resolved) << "a state is resolved once";
}

TEST(Defaults, AKernelInheritsMathBudgetOptionsAndDefines) {
  Settings settings = settings_with(R"("math": "fast", "defines": true, "budget": {"registers": 40, "fp64": true},
    "options": {"cuda": ["-a"], "hip": "-h"},
    "kernels": {"a": {"source": "a.cu", "backends": "hip"},
                "b": {"math": "strict", "defines": false, "budget": {"registers": 64}, "options": {"cuda": ["-b"]}}},
    "targets": {"sm_80": {"b.budget.registers": 96, "budget": {"spill_bytes": 0}}})");
  const std::vector<params::Kernel> kernels = params::resolve(settings).kernels;
  EXPECT_EQ(kernels[0].math, params::Math::fast);
  EXPECT_EQ(kernels[1].math, params::Math::strict);
  EXPECT_TRUE(kernels[0].defines && !kernels[1].defines);
  EXPECT_THAT(kernels[1].options, ElementsAre("-a", "-b"));
  EXPECT_EQ(kernels[0].budget.registers, 40);
  EXPECT_EQ(kernels[1].budget.registers, 64);
  EXPECT_EQ(kernels[1].budget.fp64, true);
  EXPECT_EQ(kernels[1].budget.spill_bytes, std::nullopt);
  const params::Budget on_ampere = params::resolve(settings.for_target(Target("sm_80"))).kernels[1].budget;
  EXPECT_EQ(on_ampere.registers, 96);
  EXPECT_EQ(on_ampere.spill_bytes, 0);
  const std::vector<params::SourceUse> uses = params::source_uses(settings.program());
  ASSERT_THAT(uses, SizeIs(1));
  EXPECT_THAT(uses[0].options, ElementsAre("-h"));

  settings.set("math", "default");
  EXPECT_EQ(settings.value("a.math"), Value("default"));
  EXPECT_EQ(settings.value("b.math"), Value("strict"));
}

TEST(Defaults, AKernelsMathObeysTheProgramsRules) {
  const auto with = [](const std::string& rule) {
    return settings_with(R"("kernels": {"k": {}}, "math": {"default": "strict", )" + rule + "}");
  };
  EXPECT_THROW(with(R"("fixed": true)").set("k.math", "fast"), InputError);
  EXPECT_THROW(with(R"("values": ["strict", "default"])").set("k.math", "fast"), InputError);
  EXPECT_FALSE(with(R"("tune": true)").set("k.math", "fast").parameter("k.math").tune);
}

TEST(Defaults, AssertsAreEmittedOnlyOverBakedValues) {
  const Settings settings = settings_with(R"("constants": {"late": {"type": "int"}},
    "kernels": {"j": {}, "k": {"blocks": "sm_count", "asserts": ["threads.x % 32 == 0 && threads"]}},
    "asserts": ["late > 0", {"that": "k.blocks > 8", "message": "too few blocks"}])");
  const std::vector<params::Assert>& asserts = params::resolve(settings).asserts;
  ASSERT_THAT(asserts, SizeIs(1));
  EXPECT_EQ(asserts[0].condition,
            "((static_cast<long long>(k::threads_x) % 32LL) == 0LL) && (static_cast<long long>(k::threads) != 0LL)");
  EXPECT_THAT(asserts[0].kernels, ElementsAre(1));
  EXPECT_EQ(params::blocks_for(settings, 1, 9), 9);
  EXPECT_THAT(refusal([&] { return params::blocks_for(settings, 1, 8); }), HasSubstr("too few blocks"));
  EXPECT_THAT(objection(Settings(settings).set("late", 0)), HasSubstr("assert failed: late > 0"));
}

TEST(Defaults, AConstantWithNoDefaultWaitsToBeSet) {
  Settings settings = constants(R"("late": {"type": "int"}, "twice": "2 * late")");
  EXPECT_EQ(params::resolve(settings).constants[1].value, std::nullopt);
  EXPECT_THAT(refusal([&] { return settings.value("twice"); }), HasSubstr("late has no default"));
  EXPECT_EQ(settings.set("late", 4).value<int>("twice"), 8);
  EXPECT_THAT(objection(kernel(R"("threads": "n", "constants": {"n": {"type": "int"}})")),
              HasSubstr("k.threads needs it"));
}

TEST(Defaults, BadOnesGetOneErrorWithPlaceAndKey) {
  struct Case {
    std::string members;
    std::string key;
    std::string message;
  };
  const auto constant = [](const std::string& json) { return R"("constants": {"x": )" + json + "}"; };
  const auto in_kernel = [](const std::string& json) { return R"("kernels": {"k": {)" + json + "}}"; };
  const Case cases[] = {
      {R"("kernals": {})", "kernals", "did you mean 'kernels'?"},
      {R"("format": 2)", "format", "needs a newer kiln"},
      {R"("set": {})", "set", "belongs in an override file"},
      {R"("kernels": [])", "kernels", "takes an object, not a list"},
      {R"("math": "fats")", "math", "did you mean 'fast'?"},
      {R"("options": ["-O3"])", "options", "for each back end"},
      {R"("selftest": {"targets": ["sm90"]})", "selftest.targets", "did you mean 'sm_90'?"},
      {R"("asserts": [{"message": "m"}])", "asserts", "needs its condition"},
      {R"("asserts": [{"that": "nope > 1"}])", "asserts", "unknown parameter 'nope'"},
      {R"("targets": {"gfx906": {"nope": 1}})", "nope", "unknown parameter"},
      {R"("constants": {"x": 1, "x": 1})", "x", "duplicate key"},
      {constant("null"), "x", "cannot be null"},
      {constant("{}"), "x", R"(needs a "type")"},
      {constant("[]"), "x", "an empty list"},
      {constant(R"({"defualt": 1})"), "defualt", "did you mean 'default'?"},
      {constant(R"({"type": "flaot"})"), "x", "did you mean 'float'?"},
      {constant(R"({"type": "enum", "default": "a"})"), "x", R"(needs "values")"},
      {constant(R"({"type": "enum", "values": ["a", "a"]})"), "x", "listed twice"},
      {constant(R"({"type": "float", "default": "1 + 1"})"), "x", "only integers and bools take expressions"},
      {constant(R"({"default": 9, "max": 8})"), "x", "x = 9, but its maximum is 8"},
      {constant(R"({"default": [1, 9], "max": 8})"), "x", "its maximum is 8"},
      {constant(R"({"default": "nan", "min": 0})"), "x", "its minimum is 0.0"},
      {constant(R"({"default": 4, "min": 1, "step": 2})"), "x", "steps of 2 from 1"},
      {constant(R"({"default": 4, "step": 0})"), "x", "at least 1"},
      {constant(R"({"type": "int", "min": 2, "max": 1})"), "x", "above its 'max'"},
      {constant(R"({"default": true, "min": 0})"), "x", "takes no 'min'"},
      {constant(R"({"default": 1, "values": []})"), "x", "empty list"},
      {constant(R"({"default": 1, "tune": true, "fixed": true})"), "x", "both fixed and tuned"},
      {constant(R"("x + 1")"), "x", "cycle x -> x"},
      {in_kernel(R"("thread": 1)"), "thread", "did you mean 'threads'?"},
      {in_kernel(R"("threads": 0)"), "k.threads", "at least 1"},
      {in_kernel(R"("threads": [8, -1])"), "k.threads.y", "at least 1"},
      {in_kernel(R"("threads": [1, 1, 1, 1])"), "k.threads", "one to three ints"},
      {in_kernel(R"("threads": {"default": [8, 8], "max": 256, "tune": true})"), "k.threads", "tune each extent"},
      {in_kernel(R"("min_blocks": -1)"), "k.min_blocks", "at least 0"},
      {in_kernel(R"("min_blocks": {"type": "float"})"), "k.min_blocks", "always an int"},
      {in_kernel(R"("backends": ["metal"])"), "backends", "cuda, hip or cpu"},
      {in_kernel(R"("source": "")"), "k.source", "a path"},
      {in_kernel(R"("budget": {"register": 1})"), "register", "did you mean 'registers'?"},
  };
  for (const Case& one : cases) {
    const auto error = thrown<InputError>([&] { return settings_with(one.members); });
    EXPECT_THAT(error.diagnostics(), SizeIs(1));
    EXPECT_THAT(error.what(), AllOf(StartsWith("p.json:1:"), HasSubstr(one.message))) << one.members;
    EXPECT_EQ(error.diagnostic().key, one.key) << one.members;
  }
  EXPECT_THAT(refusal([] { return Program::from_text("{}", "p.json"); }), HasSubstr(R"(needs a "name")"));
  EXPECT_THAT(refusal([] { return Program::from_file("/no/such.json"); }),
              StartsWith("/no/such.json: error: cannot read"));
}

TEST(Defaults, NamesNeverBecomeCode) {
  for (const std::string name :
       {"a b", "1a", "a;int b", "a.b", "", "\u00e9", "int", "kiln_x", "__x", "NULL", "a\\n#error"}) {
    EXPECT_THAT(refusal([&] { return constants('"' + name + "\": 1"); }), HasSubstr("cannot name a constant"));
    EXPECT_THAT(refusal([&] { return program_with(R"("kernels": {")" + name + "\": {}}"); }),
                HasSubstr("cannot name a kernel"));
    EXPECT_THROW((void)Program::from_text(R"({"name": ")" + name + "\"}", "p.json"), InputError);
    EXPECT_THROW(constants(R"("x": {"type": "enum", "values": [")" + name + "\"]}"), InputError);
  }
  for (const std::string code :
       {"a; int b", "a{}",   "a\\n#error", "a//",   "a/**/",  "a<'x'>", "a<b", "a>b<",  "a, b",  "a()()", "a(;)",
        "a({})",    "a(b)c", "(a)",        "a = 1", "a<(b>)", "a::",    "a<%", "a<:b>", "a\\\\", ""}) {
    EXPECT_THAT(refusal([&] { return kernel(R"("entry": ")" + code + '"'); }), HasSubstr("not a C++ name"));
    EXPECT_THROW(constants(R"("x": {"type": "type", "values": [")" + code + "\"]}"), InputError) << code;
  }
  EXPECT_NO_THROW(kernel(R"("entry": "::a::b<c<unsigned int, -2>, const float*, (p::params::n + 1)>")"));
}

TEST(Defaults, NamesThatWouldClashInTheWrapperAreRefused) {
  for (const std::string name :
       {"threads", "threads_x", "items_per_thread_z", "blocks", "math", "budget", "warp_size", "k"})
    EXPECT_THAT(refusal([&] { return kernel(R"("constants": {")" + name + "\": 1}"); }), HasSubstr("cannot name"));
  for (const char* members :
       {R"("constants": {"warp_size": 32})", R"("constants": {"k": 1}, "kernels": {"k": {}})",
        R"("constants": {"m": {"type": "enum", "values": ["a"]}, "m_t": 1})", R"("kernels": {"threads": {}})"})
    EXPECT_THAT(refusal([&] { return program_with(members); }), HasSubstr("cannot name"));
}

TEST(Defaults, ReadTheSameHoweverTheyAreSaved) {
  const std::string plain(sample_defaults);
  const std::string windows = replace_all(plain, "\n", " // note\r\n");
  const Scratch scratch;
  for (const std::string& bytes :
       {"\xEF\xBB\xBF" + plain, windows, encode_text(windows, {Encoding::Form::utf16_little, true}),
        replace_all(plain, "Kept", "Gard\u00e9"), replace_all(replace_all(plain, "}", ",}"), "]", ",]"),
        replace_all(plain, ": 960", ": 960.0"), replace_all(plain, ": 960", R"(: "960")"),
        replace_all(plain, "gfx906", "GFX906"),
        replace_all(plain, R"("format": 1)", R"("$schema": "defaults.schema.json")")}) {
    const Program program =
        Program::from_file(scratch.write("mes donn\u00e9es/p 1.json", replace_all(bytes, "float[,]", "float[]")));
    EXPECT_EQ(values_of({program, Target("gfx906")}), values_of(sample("gfx906")));
  }
  EXPECT_EQ(params::resolve(kernel(R"("source": "..\\my kernels\\k.cu")")).kernels[0].source, "../my kernels/k.cu");
}

std::string repeated(std::size_t count, const std::string& pattern) {
  std::string text;
  for (std::size_t i = 0; i < count; ++i)
    text += replace_all(replace_all(pattern, "#", std::to_string(i)), "@", std::to_string(i + 1));
  return text;
}

TEST(Defaults, AreRefusedPastTheStatedLimits) {
  const auto value = [](const std::string& text) { return R"("constants": {"x": )" + text + "}"; };
  const std::string long_string = '"' + std::string(90000, 'x') + "\",";
  const std::pair<std::string, const char*> too_much[] = {
      {std::string(largest_text_file, ' '), "16 MiB"},
      {value(std::string(100000, '[')), "64"},
      {value("[" + repeated(1000, repeated(1000, "0,")) + "]"), "1000000 values"},
      {R"("doc": ")" + std::string(100001, 'x') + '"', "100000 bytes"},
      {value("[" + repeated(23, long_string) + "]"), "2000000 bytes"},
      {value('"' + std::string(100000, '(') + '"'), "64"},
      {value('"' + std::string(100000, '~') + '"'), "64"},
      {value("\"1" + repeated(1000, "+1") + '"'), "2000 operands"},
      {R"("constants": {")" + std::string(201, 'x') + "\": 1}", "200"},
      {R"("kernels": {"k": {"entry": ")" + std::string(2001, 'x') + "\"}}", "2000"},
      {R"("constants": {)" + repeated(100001, R"("c#": 1,)") + "}", "100000 constants"},
      {R"("kernels": {)" + repeated(10001, R"("k#": {},)") + "}", "10000 kernels"},
      {R"("asserts": "1", "kernels": {"k": {"asserts": [)" + repeated(100000, "1,") + "]}}", "100000 asserts"},
      {R"("targets": {)" + repeated(10001, R"("device:#": {},)") + "}", "10000 selectors"},
      {value(R"({"default": 1, "values": [)" + repeated(10001, "#,") + "]}"), "10000 entries in 'values'"},
      {R"("include_dirs": [)" + repeated(1001, R"("#",)") + "]", "1000 entries in 'include_dirs'"},
      {R"("options": {"hip": [)" + repeated(2, long_string) + "]}", "100000 bytes of flags"},
  };
  for (const auto& one : too_much) {
    const std::string message = refusal([&] { return program_with(one.first); });
    EXPECT_THAT(message, HasSubstr(std::string("than the limit of ") + one.second));
    EXPECT_LT(message.size(), 400U);
  }
}

TEST(Defaults, AFixedExtentKeepsItsDefaultOnEveryTarget) {
  EXPECT_THAT(refusal([] { return kernel(R"("threads": [32, {"fixed": true}])"); }), HasSubstr(R"(needs a "default")"));
  Settings settings = settings_with(R"("kernels": {"k": {"threads": [32, {"default": 2, "fixed": true}]}},
                                       "targets": {"hip": {"k.threads.y": 4}})");
  EXPECT_THAT(refusal([&] { return settings.apply_assignment("k.threads=64,2"); }), HasSubstr("k.threads.y is fixed"));
}

TEST(Defaults, ALongChainNeedsNoDeepStack) {
  Settings settings = constants(repeated(30000, R"("c#": "c@ + 1",)") + R"("c30000": 0)");
  EXPECT_EQ(settings.value<int>("c0"), 30000);
  EXPECT_THAT(refusal([&] { return settings.set("c30000", "c0"); }), HasSubstr("cycle c30000 -> c0 -> c1"));
}

} // namespace
} // namespace kiln::testing
