#include "runtime/opencl/image_format.h"

#include "sim/ptx/instructions/floating.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>

namespace parapet::opencl {
namespace {

using sim::ptx::TextureDescriptor;
using Channel = TextureDescriptor::Channel;

struct ChannelType {
  cl_channel_type name;
  Channel channel;
  uint8_t bytes;
  bool normalised;
};

constexpr ChannelType channelTypes[] = {
    {CL_UNORM_INT8, Channel::Unsigned, 1, true},      {CL_UNORM_INT16, Channel::Unsigned, 2, true},
    {CL_SNORM_INT8, Channel::Signed, 1, true},        {CL_SNORM_INT16, Channel::Signed, 2, true},
    {CL_UNSIGNED_INT8, Channel::Unsigned, 1, false},  {CL_UNSIGNED_INT16, Channel::Unsigned, 2, false},
    {CL_UNSIGNED_INT32, Channel::Unsigned, 4, false}, {CL_SIGNED_INT8, Channel::Signed, 1, false},
    {CL_SIGNED_INT16, Channel::Signed, 2, false},     {CL_SIGNED_INT32, Channel::Signed, 4, false},
    {CL_HALF_FLOAT, Channel::Float, 2, false},        {CL_FLOAT, Channel::Float, 4, false}};

struct ChannelOrder {
  cl_channel_order name;
  uint8_t channels;
  std::array<uint8_t, 4> swizzle; ///< As in TextureDescriptor.
  bool opaqueBorder;
};

constexpr ChannelOrder channelOrders[] = {
    {CL_R, 1, {0, 1, 2, 3}, true},          {CL_A, 1, {1, 1, 1, 0}, false},
    {CL_INTENSITY, 1, {0, 0, 0, 0}, false}, {CL_LUMINANCE, 1, {0, 0, 0, 3}, true},
    {CL_RG, 2, {0, 1, 2, 3}, true},         {CL_RA, 2, {0, 2, 2, 1}, false},
    {CL_RGBA, 4, {0, 1, 2, 3}, false},      {CL_BGRA, 4, {2, 1, 0, 3}, false},
    {CL_ARGB, 4, {1, 2, 3, 0}, false}};

bool readsAsFloat(const ChannelType &type) { return type.normalised || type.channel == Channel::Float; }

bool goTogether(const ChannelOrder &order, const ChannelType &type) {
  if (order.name == CL_INTENSITY || order.name == CL_LUMINANCE) return readsAsFloat(type);
  return (order.name != CL_BGRA && order.name != CL_ARGB) || type.bytes == 1;
}

/// OpenCL 1.2 has these formats too, and lets a device leave them out.
bool isOptional(const cl_image_format &format) {
  const cl_channel_order order = format.image_channel_order;
  const cl_channel_type type = format.image_channel_data_type;
  if (type == CL_UNORM_SHORT_565 || type == CL_UNORM_SHORT_555 || type == CL_UNORM_INT_101010)
    return order == CL_RGB || order == CL_RGBx;
  return (order == CL_Rx || order == CL_RGx) &&
         std::ranges::count(channelTypes, type, &ChannelType::name) != 0;
}

std::pair<ChannelOrder, ChannelType> partsOf(const cl_image_format &format) {
  require(!isOptional(format), CL_IMAGE_FORMAT_NOT_SUPPORTED);
  const auto *order = std::ranges::find(channelOrders, format.image_channel_order, &ChannelOrder::name);
  const auto *type = std::ranges::find(channelTypes, format.image_channel_data_type, &ChannelType::name);
  require(order != std::end(channelOrders) && type != std::end(channelTypes) && goTogether(*order, *type),
          CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);
  return {*order, *type};
}

/// The channel is the low bytes of the result.
uint32_t storedValue(const ChannelType &type, uint32_t component) {
  const auto real = std::bit_cast<float>(component);
  if (type.bytes == 4) return component;
  if (type.channel == Channel::Float) return sim::ptx::narrowed<sim::ptx::halfFormat>(real);

  const bool withSign = type.channel == Channel::Signed;
  const int highest = (1 << (8 * type.bytes - withSign)) - 1;
  double value = withSign ? double(int32_t(component)) : double(component);
  if (type.normalised) value = std::isnan(real) ? 0 : std::rint(real * float(highest));
  return int32_t(std::clamp<double>(value, withSign ? -highest - 1 : 0, highest));
}

} // namespace

std::vector<cl_image_format> supportedImageFormats() {
  std::vector<cl_image_format> formats;
  for (const ChannelOrder &order : channelOrders)
    for (const ChannelType &type : channelTypes)
      if (goTogether(order, type)) formats.push_back({order.name, type.name});
  return formats;
}

TextureDescriptor describeFormat(const cl_image_format &format) {
  const auto [order, type] = partsOf(format);

  TextureDescriptor texture;
  texture.channel = type.channel;
  texture.channels = order.channels;
  texture.channelBytes = type.bytes;
  texture.normalisedValues = type.normalised;
  texture.swizzle = order.swizzle;
  if (order.opaqueBorder) texture.border[3] = readsAsFloat(type) ? 1 : std::bit_cast<float>(1);
  return texture;
}

std::vector<std::byte> texelOf(const cl_image_format &format, const void *colour) {
  const auto [order, type] = partsOf(format);
  std::array<uint32_t, 4> components{};
  std::memcpy(components.data(), colour, sizeof components);

  std::vector<std::byte> texel(order.channels * type.bytes);
  for (uint8_t channel = 0; channel < order.channels; ++channel) {
    const size_t component = std::ranges::find(order.swizzle, channel) - order.swizzle.begin();
    const uint32_t value = storedValue(type, components[component]);
    std::memcpy(&texel[channel * type.bytes], &value, type.bytes);
  }
  return texel;
}

} // namespace parapet::opencl
