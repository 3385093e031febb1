#include "rtc/image/image_data.hpp"
#include "rtc/signature/probe.hpp"
#include "rtc/signature/signature.hpp"
#include "rtc/signature/type_name.hpp"
#include "src/support/access.hpp"
#include "tests/integration/conformance/suite/fixture.hpp"

// The host's own declarations of types that the kernels have too.
#if !KILN_HAS_CUDA
struct alignas(16) float4 {
  float x, y, z, w;
};
#else
#include <vector_types.h>
#endif
struct __half;

namespace checks {
namespace {
struct Hidden {
  int value;
};
} // namespace
} // namespace checks

// With the names of the kernels' types, as when the host was built from an older header.
namespace {
namespace stale {
struct Longer {
  float y, z;
  int row, sector;
};
struct Looser {
  double values[4];
};
} // namespace stale
} // namespace

namespace kiln::testing {
namespace {

using checks::Hit, checks::Mixed, checks::Mode, checks::Opaque, checks::Wide;

rtc::Signature real_signature(const Image& image, std::string_view name) {
  const detail::BinaryData& binary = detail::Access::impl(image).binaries.at(image.kernel(name).binary);
  for (std::size_t i = 0; i < binary.kernels.size(); ++i)
    if (params::resolve(image.settings()).kernels[binary.kernels[i]].name == name)
      return rtc::read_probe(binary.compiled.symbols.kernels[i].probe_symbol).value();
  throw Error("its binary lacks the kernel");
}

template <class... Host> rtc::Signature asked_for() {
  return rtc::host_signature(std::vector<detail::ArgumentType>{detail::argument_type<Host>()...});
}

/// Empty if they match.
template <class... Host> std::string objection(const Image& image, std::string_view kernel) {
  return rtc::mismatch(asked_for<Host...>(), real_signature(image, kernel)).value_or("");
}

template <class HitPointer, class WideValue = Wide> rtc::Signature mixed_with() {
  return asked_for<signed char, double, short, WideValue, bool, HitPointer, unsigned long, Mixed*>();
}

TEST_P(Compiled, TheImageSpellsEachKernelsSignature) {
  EXPECT_EQ(image().kernel("plain_c").signature, "void(float*, float)");
  EXPECT_EQ(image().kernel("local").signature, "void(int*)");
  EXPECT_EQ(image().kernel("typed").signature, "void(long long*, long long)");
  EXPECT_EQ(image().kernel("mixed").signature, "void(signed char, double, short, checks::Wide, bool, "
                                               "const checks::Hit*, unsigned long long, checks::Mixed*)");
}

TEST_P(Compiled, AWrongTypeOrCountIsRefused) {
  EXPECT_EQ((objection<float*, float>(image(), "plain_c")), "");
  EXPECT_EQ((objection<float*, double>(image(), "plain_c")),
            "argument 2 is 'double' on the host, but 'float' in the kernel");
  EXPECT_THAT((objection<float*, int>(image(), "plain_c")), StartsWith("argument 2 is 'int'"));
  EXPECT_THAT((objection<int*, float>(image(), "plain_c")), StartsWith("argument 1 is 'int*'"));
  EXPECT_THAT((objection<std::uintptr_t, float>(image(), "plain_c")), StartsWith("argument 1"));
  EXPECT_EQ(objection<float*>(image(), "plain_c"), "the host passes 1 argument, but the kernel takes 2");
}

TEST_P(Compiled, IntegersMatchBySizeAndSign) {
  EXPECT_EQ((objection<long*, long>(image(), "typed")), "");
  EXPECT_THAT((objection<long*, unsigned long>(image(), "typed")), StartsWith("argument 2"));
  EXPECT_THAT((objection<long*, int>(image(), "typed")), StartsWith("argument 2"));
}

TEST_P(Compiled, APointerMayGainConstButNotLoseIt) {
  EXPECT_EQ(rtc::mismatch(mixed_with<Hit*>(), real_signature(image(), "mixed")), std::nullopt);
  EXPECT_THAT(objection<const int*>(image(), "local"), HasSubstr("may write through it"));
  EXPECT_THAT(objection<const void*>(image(), "local"), HasSubstr("may write through it"));
}

TEST_P(Compiled, AVoidPointerMatchesAnyPointerAndNothingElse) {
  EXPECT_EQ((objection<void*, void*, void*, void*, checks::Hidden, Mode, void*, const void*>(image(), "exotic")), "");
  EXPECT_THAT((objection<long*, void*>(image(), "typed")), StartsWith("argument 2"));
}

TEST_P(Compiled, IncompleteVectorHalfAndAnonymousTypesMatchTheirNamesakes) {
  EXPECT_EQ((objection<Opaque*, Hit*, float4*, __half*, checks::Hidden, Mode, float**, int(*)[4]>(image(), "exotic")),
            "");
  EXPECT_THAT((objection<Opaque*, void*, Wide*, void*, checks::Hidden, Mode, void*, void*>(image(), "exotic")),
              HasSubstr("'const float4*' in the kernel"));
  EXPECT_THAT((objection<void*, void*, void*, void*, checks::Hidden, unsigned char, void*, void*>(image(), "exotic")),
              StartsWith("argument 6"));
}

TEST_P(Compiled, AStructOfAnotherSizeOrAlignmentIsRefused) {
  rtc::Signature longer = mixed_with<const stale::Longer*>();
  longer[5].spelling = "checks::Hit const*";
  EXPECT_EQ(rtc::mismatch(longer, real_signature(image(), "mixed")),
            "argument 6 ('const checks::Hit*') points to a type with a size of 16 bytes on the host, but 12 in the "
            "kernel");
  rtc::Signature looser = mixed_with<const Hit*, stale::Looser>();
  looser[3].spelling = "checks::Wide";
  EXPECT_EQ(rtc::mismatch(looser, real_signature(image(), "mixed")),
            "argument 4 ('checks::Wide') has an alignment of 8 bytes on the host, but 16 in the kernel");
}

TEST_P(Running, AWrongSignatureShowsBothAndTheArgument) {
  const auto error = thrown<InputError>([&] { return module().kernel<void(float*, double)>("plain_c"); });
  EXPECT_THAT(error.what(), AllOf(HasSubstr("wrong signature for plain_c: argument 2"), HasSubstr("conformance.json:"),
                                  HasSubstr("void(float*, double)"), HasSubstr("void(float*, float)")));
  EXPECT_THAT(error.diagnostic().kernels, ElementsAre("plain_c"));
}

TEST(TypeNames, VendorsSpellingsOfOneTypeAreTheSame) {
  EXPECT_TRUE(rtc::same_type("uchar4*", "HIP_vector_type<unsigned char, 4u> const*"));
  EXPECT_TRUE(rtc::same_type("Pair<longlong2>", "Pair<HIP_vector_type<long long, 2u> >"));
  EXPECT_TRUE(rtc::same_type("std::array<long, 3ul>", "cuda::std::__4::array<long long, 3ull>"));
  EXPECT_TRUE(rtc::same_type("char*", std::is_signed_v<char> ? "signed char*" : "unsigned char*"));
  EXPECT_TRUE(rtc::same_type("__nv_bfloat16", "__hip_bfloat16"));
  EXPECT_FALSE(rtc::same_type("float4", "HIP_vector_type<int, 4u>"));
  EXPECT_FALSE(rtc::same_type("__half", "__nv_bfloat16"));
  EXPECT_FALSE(rtc::same_type("a::Hit", "b::Hit"));
  EXPECT_FALSE(rtc::same_type("std::array<int, 3ul>", "std::array<int, 4ul>"));
}

TEST(TypeNames, AnInnerPointerGainsConstOnlyWhereCppAllowsIt) {
  EXPECT_TRUE(rtc::same_type("float**", "float const* const*"));
  EXPECT_FALSE(rtc::same_type("float**", "float const**"));
  EXPECT_FALSE(rtc::same_type("float const**", "float* const*"));
  EXPECT_FALSE(rtc::same_type("float**", "float*"));
}

TEST(Probe, ASignatureTooLongToDemangleIsComparedByLayout) {
  const std::string symbol =
      "_Z10kiln_probeI13kiln_digest_014kiln_signatureIFvP3000" + std::string(3000, 'x') + "iEJLy3081ELy1032EEEEvv";
  const rtc::Signature real = rtc::read_probe(symbol).value();
  ASSERT_THAT(real, SizeIs(2));
  EXPECT_EQ(real[0].size, sizeof(Hit));
  EXPECT_NE(rtc::mismatch(asked_for<Wide*, int>(), real), std::nullopt);
  EXPECT_NE(rtc::mismatch(asked_for<void*, double>(), real), std::nullopt);
  EXPECT_EQ(rtc::mismatch(asked_for<void*, int>(), real), std::nullopt);
}

TEST(Probe, AReferenceParameterMatchesNothing) {
  const auto real = rtc::read_probe("_Z10kiln_probeI13kiln_digest_014kiln_signatureIFvRiEJLy0EEEEvv");
  EXPECT_THAT(rtc::mismatch(asked_for<int*>(), real.value()).value(), HasSubstr("cannot take a reference"));
}

TEST(Probe, AnotherSymbolHasNoSignature) {
  for (const char* symbol : {"", "fill", "_Z4fillPii", "14kiln_signatureIEEEvv", "EEEvv14kiln_signatureI"})
    EXPECT_EQ(rtc::signature_text(symbol), "") << symbol;
}

} // namespace
} // namespace kiln::testing
