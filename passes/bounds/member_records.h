// Carries what is known of member arrays through the optimiser, without changing what that does.
//
// The optimiser forgets the types of structures at once. So, before it starts, each use of a pointer into a member
// gets a debug record with that pointer and the member's address. LLVM keeps such records up to date as it inlines,
// unrolls and rewrites, and never lets them affect the code. Afterwards an access finds its record by its source
// location, its pointer and its size. If any of them has been lost, the access is just not confined.
#pragma once

#include "passes/bounds/accesses.h"
#include "passes/bounds/linear_form.h"
#include "passes/support/required_pass.h"

#include <llvm/IR/DebugInfoMetadata.h>

#include <map>

namespace parapet::passes {

/// It must run before any optimisation. Code without source locations gets no records, unless code with them
/// passes it a member.
struct RecordMembersPass : RequiredPass<RecordMembersPass> {
  llvm::PreservedAnalyses run(llvm::Module &module, llvm::ModuleAnalysisManager &);
};

/// Has that pass record the arrays that end their structures too.
void requestLastArrays(llvm::Module &module);

/// The optimiser rewrites constant addresses, and then deletes the old ones though records still use them. This
/// gives each such address as a variable and an offset. It must run after each step that can make one constant.
struct KeepMemberRecordsPass : RequiredPass<KeepMemberRecordsPass> {
  llvm::PreservedAnalyses run(llvm::Function &function, llvm::FunctionAnalysisManager &);
};

/// A member array to which a pointer is confined; or the parameter that it comes from, if that was not inlined.
struct Confinement {
  bool isParameter() const { return bytes == 0; }

  LinearForm start;
  // These five are as in MemberPath.
  uint64_t bytes = 0;
  uint64_t structureBytes = 0;
  bool isFirst = false;
  bool isLast = false;
  uint64_t viewBytes = 0;
  llvm::StringRef name;
};

/// The records of a function, as they are now.
class MemberRecords {
public:
  explicit MemberRecords(llvm::Function &function);

  bool empty() const { return byPlace_.empty(); }
  /// For a pointer of an access, or an argument of a call. Outer members come first.
  llvm::SmallVector<Confinement, 1> confinementsOf(llvm::Use &pointer, bool withLastArrays = false) const;

  static void erase(llvm::Function &function);

private:
  struct Record {
    const llvm::DILocation *location;
    const llvm::BasicBlock *block;
    unsigned operand;   ///< Of its instruction.
    unsigned parameter; ///< If it confines the pointer to one, which that was before any inlining.
    LinearForm pointer, size;
    Confinement confinement;
  };
  /// Inlining makes copies of a call's location, so places are compared by their contents.
  using Place = std::tuple<unsigned, unsigned, const llvm::DIScope *, const llvm::DILocation *>;

  static Place placeOf(const llvm::DILocation &location);
  std::vector<const Record *> recordsAt(const llvm::DILocation &location) const;
  std::vector<const Record *> recordsOfHoisted(const llvm::Instruction &access,
                                               const LinearForm &pointer) const;
  void follow(const Record &record, uint64_t viewBytes, llvm::SmallVectorImpl<Confinement> &found) const;

  const llvm::DataLayout &layout_;
  std::multimap<Place, Record> byPlace_;
  std::multimap<const llvm::Value *, const Record *> byRoot_;
};

/// The addresses of an access, or the arguments that may be addresses in a call to a function that the module defines.
llvm::SmallVector<llvm::Use *, 2> confinablePointers(llvm::Instruction &instruction);

} // namespace parapet::passes
