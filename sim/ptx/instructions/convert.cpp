// cvt: vector code for the everyday conversions, and one exact routine for all the others.
#include "sim/ptx/instructions/floating.h"

namespace parapet::sim::ptx {
namespace {

/// A type as cvt sees it. It knows some that no other instruction does.
struct Numeric {
  Type type;            ///< Of the operand.
  FloatFormat format{}; ///< No bits for an integer.
  bool packed = false;

  bool floating() const { return format.exponentBits != 0; }
};

struct ConvertForm {
  FloatFormat from, to;
  uint8_t fromBits, toBits; ///< Of one element.
  Rounding rounding;
  bool fromSigned : 1, toSigned : 1;
  bool integral : 1; ///< It rounds to a whole number.
  bool flushes : 1;
  bool saturates : 1;
  bool rectifies : 1;
  bool staysFinite : 1;
};

template <class T> PARAPET_INLINE T wholeNumber(T value, Rounding rounding) {
  switch (rounding) {
  case Rounding::TowardZero: return std::trunc(value);
  case Rounding::Down: return std::floor(value);
  case Rounding::Up: return std::ceil(value);
  default: return std::rint(value);
  }
}

/// A NaN becomes zero, unless either type has 64 bits.
template <class T> PARAPET_INLINE T integerForNan(unsigned fromBits, unsigned toBits) {
  return fromBits == 64 || toBits == 64 ? T(uint64_t{1} << (toBits - 1)) : 0;
}

// The general case.

uint64_t finishFloat(ConvertForm form, uint64_t bits) {
  const FloatFormat to = form.to;
  // The largest finite number is encoded just below infinity.
  if (form.staysFinite && (bits & to.nan()) == to.infinity()) --bits;
  if (form.flushes && to == singleFormat) bits = to.flushed(bits);
  if (form.saturates) bits = encodeFloat(saturated(decodeFloat(bits, to)), to);
  if (form.rectifies && (bits & to.sign())) bits = 0;
  return bits << (form.toBits - to.bits());
}

uint64_t fromInteger(ConvertForm form, uint64_t bits) {
  bits = extended(bits, form.fromBits, form.fromSigned);
  const bool negative = form.fromSigned && int64_t(bits) < 0;
  if (form.to.exponentBits != 0)
    return finishFloat(form, encodeFloat(negative, negative ? -bits : bits, 0, form.to, form.rounding));
  return uint64_t(clampedTo(negative ? __int128{int64_t(bits)} : __int128{bits}, form.toBits, form.toSigned));
}

uint64_t fromFloat(ConvertForm form, uint64_t bits) {
  double value =
      decodeFloat(form.flushes && form.from == singleFormat ? form.from.flushed(bits) : bits, form.from);
  if (form.integral) value = wholeNumber(value, form.rounding);

  if (form.to.exponentBits != 0) {
    if (std::isnan(value) && !form.saturates)
      return form.to == doubleFormat ? toCell(value) : form.to.nan() << (form.toBits - form.to.bits());
    return finishFloat(form, encodeFloat(value, form.to, form.rounding));
  }

  if (std::isnan(value))
    return extended(integerForNan<uint64_t>(form.fromBits, form.toBits), form.toBits, form.toSigned);
  return uint64_t(
      clampedTo(__int128(std::fmax(-0x1p64, std::fmin(value, 0x1p64))), form.toBits, form.toSigned));
}

template <class To, class From> To convert(ConvertForm form, From bits) {
  return To(form.from.exponentBits != 0 ? fromFloat(form, bits) : fromInteger(form, bits));
}

uint32_t convertTwo(ConvertForm form, uint32_t upper, uint32_t lower) {
  return fromFloat(form, upper) << form.toBits | fromFloat(form, lower);
}

uint32_t convertPacked(ConvertForm form, uint32_t both) {
  return convertTwo(form, both >> form.fromBits, both);
}

// The everyday cases.

template <class To, class From> PARAPET_INLINE To cast(From value) {
  if constexpr (std::is_floating_point_v<From>)
    return canonical(To(value));
  else
    return To(value);
}

template <class To, class From> PARAPET_INLINE To resize(ConvertForm form, From value) {
  return extended(
      extended(To(value), form.fromBits < widthOf<To> ? form.fromBits : widthOf<To>, form.fromSigned),
      form.toBits, form.toSigned);
}

template <class T, Rounding R> PARAPET_INLINE T rounded(T value) { return canonical(wholeNumber(value, R)); }

template <class To, class From, Rounding R> PARAPET_INLINE To toInteger(From value) {
  using Limits = std::numeric_limits<To>;
  constexpr From lowest = From(Limits::min());
  constexpr From beyond = From(To{1} << (Limits::digits - 1)) * 2;

  const From whole = R == Rounding::TowardZero ? value : wholeNumber(value, R);
  const From above = whole > lowest ? whole : lowest;
  const To result = above < beyond ? To(above) : Limits::max();
  return std::isnan(value) ? integerForNan<To>(widthOf<From>, widthOf<To>) : result;
}

PARAPET_INLINE float fromHalf(uint32_t bits) { return canonical(widened<halfFormat>(bits)); }
template <FloatFormat Format> PARAPET_INLINE uint32_t narrowedTwo(float upper, float lower) {
  return narrowed<Format>(upper) << 16 | narrowed<Format>(lower);
}
PARAPET_INLINE double flushedToDouble(float value) { return flushed(value); }
PARAPET_INLINE float flushedToSingle(double value) { return canonical(flushed(float(value))); }
PARAPET_INLINE float unchanged(float value) { return value; }

template <class Pick> Handler byCells(Type to, Type from, Pick pick) {
  if (bytesOf(to) == 8)
    return bytesOf(from) == 8 ? pick(uint64_t{}, uint64_t{}) : pick(uint64_t{}, uint32_t{});
  return bytesOf(from) == 8 ? pick(uint32_t{}, uint64_t{}) : pick(uint32_t{}, uint32_t{});
}

template <class Pick> Handler byRounding(Rounding rounding, Pick pick) {
  switch (rounding) {
  case Rounding::TowardZero: return pick.template operator()<Rounding::TowardZero>();
  case Rounding::Down: return pick.template operator()<Rounding::Down>();
  case Rounding::Up: return pick.template operator()<Rounding::Up>();
  default: return pick.template operator()<Rounding::NearestEven>();
  }
}

Handler betweenIntegers(Type to, Type from) {
  if (bytesOf(to) == 8 && bytesOf(from) == 4)
    return isSigned(from) ? fast<cast<uint64_t, int32_t>>() : fast<cast<uint64_t, uint32_t>>();
  if (bytesOf(to) == 4 && bytesOf(from) == 8) return fast<cast<uint32_t, uint64_t>>();
  return byCells(to, from, []<class To, class From>(To, From) {
    return vectorised<lanewiseWithForm<resize<To, From>>>();
  });
}

/// Null if the conversion from T is not an everyday one.
template <class T> Handler everydayFrom(Type to, ConvertForm form) {
  if (!form.integral) {
    if (form.rounding != Rounding::NearestEven) return nullptr;
    if constexpr (std::is_same_v<T, float>) {
      if (to == Type::F16) return fast<narrowed<halfFormat>>();
      if (to == Type::BF16) return fast<narrowed<bfloatFormat>>();
      if (to == Type::F16x2) return fast<narrowedTwo<halfFormat>>();
      if (to == Type::BF16x2) return fast<narrowedTwo<bfloatFormat>>();
    }
    if (to == Type::F32) return fast<cast<float, T>>();
    if (to == Type::F64) return fast<cast<double, T>>();
    return nullptr;
  }

  if constexpr (std::is_floating_point_v<T>) {
    if (form.to == form.from)
      return byRounding(form.rounding, []<Rounding R> { return fast<rounded<T, R>>(); });
    if (to == Type::S32)
      return byRounding(form.rounding, []<Rounding R> { return fast<toInteger<int32_t, T, R>>(); });
    if (form.rounding != Rounding::TowardZero) return nullptr;
    if (to == Type::U32) return fast<toInteger<uint32_t, T, Rounding::TowardZero>>();
    if (to == Type::S64) return lanewise<toInteger<int64_t, T, Rounding::TowardZero>>;
  }
  return nullptr;
}

/// With ties away from zero. A carry into the exponent is right, even if it makes an infinity.
PARAPET_INLINE uint32_t toTf32(float value) {
  constexpr unsigned droppedBits = 32 - tf32Format.bits();
  const uint32_t rounded = (toCell(value) + (1U << (droppedBits - 1))) >> droppedBits;
  return (std::isnan(value) ? uint32_t(tf32Format.nan()) : rounded) << droppedBits;
}

Handler everyday(Type to, Type from, ConvertForm form) {
  if (form.saturates || form.rectifies || form.staysFinite) return nullptr;

  // Subnormals round to zero anyway, unless the rounding is up or down.
  const bool subnormalsVanish =
      form.integral && (form.rounding == Rounding::NearestEven || form.rounding == Rounding::TowardZero);
  if (form.flushes && isFloat(from) && from != Type::F16 && !subnormalsVanish) {
    if (form.integral || form.rounding != Rounding::NearestEven) return nullptr;
    if (to == Type::F32 && from == Type::F64) return fast<flushedToSingle>();
    return to == Type::F64 && from == Type::F32 ? fast<flushedToDouble>() : nullptr;
  }

  if (form.to == tf32Format && from == Type::F32 && form.rounding == Rounding::NearestAway)
    return fast<toTf32>();
  if (form.to.exponentBits == 0 && !isFloat(from)) return betweenIntegers(to, from);
  switch (from) {
  case Type::S16: return everydayFrom<int16_t>(to, form);
  case Type::U16: return everydayFrom<uint16_t>(to, form);
  case Type::S32: return everydayFrom<int32_t>(to, form);
  case Type::U32: return everydayFrom<uint32_t>(to, form);
  case Type::S64: return everydayFrom<int64_t>(to, form);
  case Type::U64: return everydayFrom<uint64_t>(to, form);
  case Type::F32: return everydayFrom<float>(to, form);
  case Type::F64: return everydayFrom<double>(to, form);
  case Type::F16: return to == Type::F32 && !form.integral ? fast<fromHalf>() : nullptr;
  case Type::BF16: return to == Type::F32 && !form.integral ? fast<widened<bfloatFormat>>() : nullptr;
  default: return nullptr;
  }
}

// Decoding.

/// The two types may be spelt alike, so they are taken in their order.
Numeric takeNumeric(Decoder &d) {
  const auto index = d.takeOneOf({"u8", "u16", "u32", "u64", "s8", "s16", "s32", "s64", "f16", "f16x2",
                                  "bf16", "bf16x2", "f32", "f64", "tf32", "e4m3x2", "e5m2x2"});
  if (!index) refuseType(d);

  constexpr unsigned ordinary = unsigned(Type::F64) - unsigned(Type::U8) + 1;
  static constexpr Numeric others[] = {
      {Type::B32, tf32Format}, {Type::B16, e4m3Format, true}, {Type::B16, e5m2Format, true}};
  if (*index >= ordinary) return others[*index - ordinary];
  const auto type = Type(unsigned(Type::U8) + *index);
  return isFloat(type) ? Numeric{type, formatOf(type), isPacked(type)} : Numeric{type};
}

ConvertForm takeForm(Decoder &d, Numeric to, Numeric from) {
  const auto integral = from.floating() ? d.takeOneOf({"rni", "rzi", "rmi", "rpi"}) : std::nullopt;
  if (from.floating() && !to.floating() && !integral) d.refuse("it needs .rni, .rzi, .rmi or .rpi");
  const auto rounding = integral ? integral : d.takeOneOf({"rn", "rz", "rm", "rp", "rna"});

  const auto elementBits = [](Numeric numeric) { return uint8_t(bitsOf(numeric.type) >> numeric.packed); };
  return {.from = from.format,
          .to = to.format,
          .fromBits = elementBits(from),
          .toBits = elementBits(to),
          .rounding = Rounding(rounding.value_or(0)),
          .fromSigned = isSigned(from.type),
          .toSigned = isSigned(to.type),
          .integral = integral.has_value(),
          .flushes = d.take("ftz"),
          .saturates = d.take("sat"),
          .rectifies = d.take("relu"),
          .staysFinite = d.take("satfinite")};
}

struct PackForm {
  uint8_t bits;
  bool withSign;
};

uint32_t packSaturated(PackForm form, int32_t upper, int32_t lower, uint32_t rest) {
  const auto field = [&](int64_t value) {
    return extended<uint64_t>(clampedTo(value, form.bits, form.withSign), form.bits, false);
  };
  return (uint64_t{rest} << form.bits | field(upper)) << form.bits | field(lower);
}

void decodePack(Decoder &d) {
  const auto index = d.takeOneOf({"u2", "s2", "u4", "s4", "u8", "s8", "u16", "s16"});
  if (!index || !d.take("sat") || !d.take("s32")) refuseType(d);

  d.destination(0, Type::B32).source(1, Type::S32).source(2, Type::S32);
  if (d.take("b32"))
    d.source(3, Type::B32);
  else
    d.constant(0, Type::B32);

  // The types come in pairs, unsigned and signed, and each pair is twice as wide as the one before.
  const PackForm form{.bits = uint8_t(2 << (*index / 2)), .withSign = *index % 2 == 1};
  setForm(d, form).emit(laneByLane<packSaturated>, Unit::Integer);
}

void decodeCvt(Decoder &d) {
  if (d.take("pack")) {
    decodePack(d);
    return;
  }

  const Numeric to = takeNumeric(d);
  const Numeric from = takeNumeric(d);
  const ConvertForm form = takeForm(d, to, from);
  const Unit unit = to.floating() || from.floating() ? Unit::Special : Unit::Integer;

  d.destination(0, to.type).source(1, from.type);
  if (to.type == Type::F32 && from.type == Type::F32 && !form.integral) {
    setForm(d, SingleForm{form.flushes ? std::numeric_limits<float>::min() : 0, form.saturates});
    d.emit(adjustable<unchanged>(), Unit::Float);
    return;
  }

  setForm(d, form);
  if (to.packed && from.packed) {
    d.emit(laneByLane<convertPacked>, unit);
    return;
  }

  const bool two = to.packed && from.type == Type::F32;
  if (two)
    d.source(2, from.type);
  else if (to.packed || from.packed || from.format == tf32Format)
    refuseType(d);

  if (const Handler handler = everyday(to.type, from.type, form)) {
    d.emit(handler, unit);
    return;
  }
  if (two) {
    d.emit(laneByLane<convertTwo>, unit);
    return;
  }
  d.emit(byCells(to.type, from.type,
                 []<class To, class From>(To, From) { return laneByLane<convert<To, From>>; }),
         unit);
}

void writeResize(native::OpWriter &w) {
  using namespace native;
  const auto form = formOf<ConvertForm>(w.op());
  IrValue value = w.source(1, Kind::I32);
  for (const auto &[bits, withSign] :
       {std::pair(form.fromBits, form.fromSigned), {form.toBits, form.toSigned}}) {
    const IrValue spare = w.integer(Kind::I32, 32 - bits);
    value = w.binary(withSign ? "ashr" : "lshr", w.binary("shl", value, spare), spare);
  }
  w.result(0, value);
}

void writeTruncation(native::OpWriter &w) {
  using namespace native;
  const IrValue value = w.source(1, Kind::F32);
  const IrValue limit{"2147483648.0", Kind::F32, true};
  w.interpretIf(w.compare("fcmp uge", w.intrinsic("fabs", {value}), limit));
  // It is poison in lanes that are not running and hold too much.
  const IrValue whole = w.cast("fptosi", value, Kind::I32);
  w.result(0, {w.emit("freeze " + whole.typed()), Kind::I32, whole.isUniform});
}

const native::FormRegistration convertForms([](native::Forms &forms) {
  using namespace native;
  using enum Kind;
  const auto betweenFloats = [](const char *instruction, Kind to, Kind from) {
    return Form{[=](OpWriter &w) { writeCanonical(w, w.cast(instruction, w.source(1, from), to)); }};
  };

  forms.emplace_back(fast<cast<uint64_t, int32_t>>(), castForm("sext", I64, I32));
  forms.emplace_back(fast<cast<uint64_t, uint32_t>>(), castForm("zext", I64, I32));
  forms.emplace_back(fast<cast<uint32_t, uint64_t>>(), castForm("trunc", I32, I64));
  forms.emplace_back(vectorised<lanewiseWithForm<resize<uint32_t, uint32_t>>>(), Form{writeResize});
  forms.emplace_back(fast<cast<float, int32_t>>(), castForm("sitofp", F32, I32));
  forms.emplace_back(fast<cast<float, uint32_t>>(), castForm("uitofp", F32, I32));
  forms.emplace_back(fast<cast<double, int32_t>>(), castForm("sitofp", F64, I32));
  forms.emplace_back(fast<cast<double, float>>(), betweenFloats("fpext", F64, F32));
  forms.emplace_back(fast<cast<float, double>>(), betweenFloats("fptrunc", F32, F64));
  forms.emplace_back(fast<toInteger<int32_t, float, Rounding::TowardZero>>(), Form{writeTruncation});
});

const Instruction cvt("cvt", decodeCvt);

} // namespace
} // namespace parapet::sim::ptx
