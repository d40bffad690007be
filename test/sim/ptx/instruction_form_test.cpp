// The defaults are those of the PTX manual.
#include "sim/ptx/build/decoder.h"

#include <gmock/gmock.h>

namespace parapet::sim::ptx {
namespace {

std::pair<Ordering, Scope> semanticsOf(std::string_view mnemonic) {
  const InstructionForm form(mnemonic);
  return {form.ordering, form.scope};
}

TEST(InstructionForm, KeepsOrderingAndScope) {
  EXPECT_EQ(semanticsOf("ld.global.u32"), std::pair(Ordering::Weak, Scope::None));
  EXPECT_EQ(semanticsOf("ld.acquire.cta.shared.u32"), std::pair(Ordering::Acquire, Scope::Block));
  EXPECT_EQ(semanticsOf("st.global.release.sys.u32"), std::pair(Ordering::Release, Scope::System));
  EXPECT_EQ(semanticsOf("ld.volatile.u32"), std::pair(Ordering::Volatile, Scope::System));
  EXPECT_EQ(semanticsOf("fence.sc.cluster"), std::pair(Ordering::SequentiallyConsistent, Scope::Cluster));
}

TEST(InstructionForm, FillsInTheDefaults) {
  EXPECT_EQ(semanticsOf("atom.global.add.u32"), std::pair(Ordering::Relaxed, Scope::Device));
  EXPECT_EQ(semanticsOf("red.cta.add.u32"), std::pair(Ordering::Relaxed, Scope::Block));
  EXPECT_EQ(semanticsOf("fence.gpu"), std::pair(Ordering::AcquireRelease, Scope::Device));
  EXPECT_EQ(semanticsOf("membar.gl"), std::pair(Ordering::SequentiallyConsistent, Scope::Device));
}

TEST(InstructionForm, KeepsTypesSpacesAndShapes) {
  const InstructionForm conversion("cvt.rzi.s64.f32");
  EXPECT_TRUE(conversion.is(Opcode::Cvt));
  EXPECT_THAT(std::vector(conversion.types().begin(), conversion.types().end()),
              testing::ElementsAre(Type::S64, Type::F32));
  EXPECT_FALSE(conversion.hasIntegerType(32) || conversion.hasOnly(Modifier::Lo));

  const InstructionForm load("ld.shared::cta.v4.b32");
  EXPECT_EQ(load.space, Space::Shared);
  EXPECT_EQ(load.vectorLength, 4);
  EXPECT_TRUE(load.hasIntegerType(32) && load.hasOnly());

  const InstructionForm matrix("wmma.load.b.sync.col.m8n8k32.s4");
  EXPECT_TRUE(matrix.has(Modifier::MatrixB) && matrix.has(Modifier::ColumnMajor));
  EXPECT_EQ(matrix.shape.k, 32);
  EXPECT_EQ(matrix.elementBits, 4);
}

TEST(InstructionForm, EveryOpcodeHasADecoder) {
#define EXPECT_DECODER(name) EXPECT_TRUE(Instruction::all().contains(Opcode::name)) << #name;
  PARAPET_OPCODES(EXPECT_DECODER)
#undef EXPECT_DECODER
  EXPECT_EQ(opcodeNamed("Ld"), Opcode::Unknown);
}

} // namespace
} // namespace parapet::sim::ptx
