#include "sim/ptx/exec/texture.h"
#include "test/support/ptx_harness.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <numeric>

namespace parapet::test {
namespace {

using sim::ptx::TextureDescriptor;
using testing::ElementsAre;
using enum TextureDescriptor::Addressing;
using Channel = TextureDescriptor::Channel;

class Texture : public testing::Test {
protected:
  template <class T> void setTexels(const std::vector<T> &texels) {
    image.data = {gpu.upload(texels)};
    image.channelBytes = sizeof(T);
    image.rowBytes = texels.size() * sizeof(T) / image.height / image.depth;
  }

  /// Texels of one float, which counts from zero.
  void setCounting(uint32_t width, uint32_t height = 1, uint32_t depth = 1) {
    image = {.width = width, .height = height, .depth = depth};
    std::vector<float> texels(width * height * depth);
    std::iota(texels.begin(), texels.end(), 0.0F);
    setTexels(texels);
  }

  /// Runs code that has the handle in %a0, and returns %r0 to %r3.
  template <class T = float> std::vector<T> run(const std::string &code) {
    const uint64_t out = gpu.upload(std::vector<T>(4));
    fault = gpu.run(code + "st.global.v4.b32 [%a1], {%r0, %r1, %r2, %r3};",
                    {gpu.upload(std::vector{image}), out}, 1)
                .fault;
    return gpu.download<T>(out, 4);
  }

  template <class T = float>
  std::vector<T> fetch(const std::string &mnemonic, const std::string &coordinates) {
    const std::vector<T> texel = run<T>(mnemonic + " {%r0, %r1, %r2, %r3}, [%a0, {" + coordinates + "}];");
    EXPECT_FALSE(fault) << fault->message;
    return texel;
  }

  float sample(const std::string &geometry, const std::string &coordinates) {
    return fetch("tex." + geometry + ".v4.f32.f32", coordinates)[0];
  }

  /// Of a row of four texels, with normalised coordinates: the middles of texels -3 to 6.
  std::vector<float> sweep(TextureDescriptor::Addressing addressing) {
    setCounting(4);
    image.normalisedCoordinates = true;
    image.addressing[0] = addressing;
    image.border[0] = 9;
    std::vector<float> values;
    for (int x = -3; x <= 6; ++x) values.push_back(sample("1d", fmt::format("{:f}", (x + 0.5) / 4)));
    return values;
  }

  PtxHarness gpu;
  TextureDescriptor image;
  std::optional<sim::ptx::Fault> fault;
};

TEST_F(Texture, HasFourAddressingModes) {
  EXPECT_THAT(sweep(Clamp), ElementsAre(0, 0, 0, 0, 1, 2, 3, 3, 3, 3));
  EXPECT_THAT(sweep(Wrap), ElementsAre(1, 2, 3, 0, 1, 2, 3, 0, 1, 2));
  EXPECT_THAT(sweep(Mirror), ElementsAre(2, 1, 0, 0, 1, 2, 3, 3, 2, 1));
  EXPECT_THAT(sweep(Border), ElementsAre(9, 9, 9, 0, 1, 2, 3, 9, 9, 9));
}

TEST_F(Texture, HasAnIntegerBorderAsItsBits) {
  image = {.channel = Channel::Signed, .addressing = {Border}, .border = {std::bit_cast<float>(-42)}};
  setTexels(std::vector{7});
  EXPECT_THAT(fetch<int>("tex.1d.v4.s32.s32", "-1"), ElementsAre(-42, 0, 0, 0));
}

TEST_F(Texture, WrapsOnlyWithNormalisedCoordinates) {
  setCounting(4);
  image.addressing[0] = Wrap;
  EXPECT_EQ(sample("1d", "5.5"), 3);
}

TEST_F(Texture, LinearMemoryReadsZeroOutOfRange) {
  image = {.width = 2, .channel = Channel::Signed, .channels = 2, .linearMemory = true};
  setTexels<int16_t>({1, 2, -3, 4});
  EXPECT_THAT(fetch<int>("tex.1d.v4.s32.s32", "1"), ElementsAre(-3, 4, 0, 1));
  EXPECT_THAT(fetch<int>("tex.1d.v4.s32.s32", "2"), ElementsAre(0, 0, 0, 0));
  EXPECT_THAT(fetch<int>("tex.1d.v4.s32.s32", "-1"), ElementsAre(0, 0, 0, 0));
}

TEST_F(Texture, ConvertsNarrowChannelsToFloats) {
  image = {.channel = Channel::Signed, .channels = 4, .normalisedValues = true};
  setTexels<int8_t>({127, -128, -127, 0});
  EXPECT_THAT(fetch("tex.1d.v4.f32.f32", "0.0"), ElementsAre(1, -1, -1, 0));
  image.channel = Channel::Unsigned;
  EXPECT_EQ(sample("1d", "0.0"), 127 / 255.0F);
  image = {};
  setTexels<uint16_t>({0xC100});
  EXPECT_EQ(sample("1d", "0.0"), -2.5);
}

TEST_F(Texture, FiltersWithEightBitFractions) {
  setCounting(4, 4, 4);
  image.linearFilter = true;
  EXPECT_EQ(sample("1d", "1.8"), 1 + 77 / 256.0);
  EXPECT_EQ(sample("1d", "0.1"), 0);
  EXPECT_EQ(sample("2d", "1.0, 2.25"), 0.5 + 4 * 1.75);
  EXPECT_EQ(sample("3d", "1.0, 2.25, 3.0, 0.0"), 0.5 + 4 * 1.75 + 16 * 2.5);
}

TEST_F(Texture, LayersAreChosenAndNeverBlended) {
  setCounting(4, 2, 3);
  image.linearFilter = true;
  EXPECT_EQ(sample("a2d", "1, 1.0, 1.5, 0.0"), 8 + 4 + 0.5);
  EXPECT_EQ(sample("a2d", "7, 0.5, 0.5, 0.0"), 16);
}

TEST_F(Texture, ADirectionPicksACubeFace) {
  setCounting(2, 2, 12);
  // Each points at the second texel of its face's first row.
  const char *directions[] = {"2.0, 1.0, -1.0", "-2.0, 1.0, 1.0", "1.0, 2.0, -1.0",
                              "1.0, -2.0, 1.0", "1.0, 1.0, 2.0",  "-1.0, 1.0, -2.0"};
  for (int face = 0; face < 6; ++face) {
    EXPECT_EQ(sample("cube", std::string(directions[face]) + ", 0.0"), 4 * face + 1);
    EXPECT_EQ(sample("acube", std::string("1, ") + directions[face]), 24 + 4 * face + 1);
  }
}

TEST_F(Texture, GathersTheFourTexelsAroundAPoint) {
  setCounting(4, 4);
  EXPECT_THAT(fetch("tld4.r.2d.v4.f32.f32", "2.0, 1.0"), ElementsAre(5, 6, 2, 1));
}

TEST_F(Texture, TakesALevelAndOffsets) {
  setCounting(4, 4);
  EXPECT_EQ(run("tex.level.2d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%a0, {1.5, 1.5}], 0.0, {1, -1};")[0], 2);
}

TEST_F(Texture, ADamagedDescriptorFaults) {
  for (const auto [channels, channelBytes] : {std::pair(0, 4), {5, 4}, {1, 3}, {1, 9}}) {
    setCounting(4);
    image.channels = channels;
    image.channelBytes = channelBytes;
    run("tex.1d.v4.f32.f32 {%r0, %r1, %r2, %r3}, [%a0, {0.0}];");
    ASSERT_TRUE(fault) << channels << " channels of " << channelBytes;
    EXPECT_THAT(fault->message, testing::HasSubstr("not valid"));
  }
}

TEST_F(Texture, TellsItsSize) {
  setCounting(4, 3, 2);
  EXPECT_THAT(
      run<int>(
          "txq.width.b32 %r0, [%a0]; suq.height.b32 %r1, [%a0]; txq.depth.b32 %r2, [%a0]; mov.b32 %r3, 0;"),
      ElementsAre(4, 3, 2, 0));
}

TEST_F(Texture, AnInvalidHandleIsAFault) {
  run("tex.1d.v4.f32.s32 {%r0, %r1, %r2, %r3}, [%a1, {0}];");
  ASSERT_TRUE(fault);
  EXPECT_THAT(fault->message, testing::HasSubstr("not valid"));
}

using Surface = Texture;

TEST_F(Surface, CountsXInBytes) {
  setCounting(4, 2, 2);
  EXPECT_THAT(
      run("suld.b.2d.v2.b32.trap {%r0, %r1}, [%a0, {8, 1}]; sust.b.a2d.b32.trap [%a0, {1, 4, 0, 0}], {%r1};"
          "suld.b.3d.v2.b32.trap {%r2, %r3}, [%a0, {0, 0, 1, 0}];"),
      ElementsAre(6, 7, 8, 7));
}

TEST_F(Surface, OutOfRangeClampsIsDroppedOrTraps) {
  setCounting(4, 2);
  EXPECT_THAT(run("sust.b.2d.b32.zero [%a0, {16, 0}], {99}; suld.b.2d.b32.trap {%r0}, [%a0, {0, 1}];"
                  "suld.b.2d.b32.clamp {%r1}, [%a0, {400, 9}]; suld.b.2d.b32.zero {%r2}, [%a0, {4, 2}];"
                  "suld.b.2d.b32.clamp {%r3}, [%a0, {4, -1}];"),
              ElementsAre(4, 7, 0, 1));
  run("suld.b.2d.b32.trap {%r0}, [%a0, {16, 0}];");
  ASSERT_TRUE(fault);
  EXPECT_THAT(fault->message, testing::HasSubstr("outside the surface"));
}

} // namespace
} // namespace parapet::test
