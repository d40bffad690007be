// The registration calls that Clang and nvcc emit, and the loading of what they register.
#include "runtime/cuda/module.h"

#include "abi/fat_binary.h"
#include "driver-shim/fat_binary.h"
#include "sim/core/text.h"

#include <algorithm>
#include <cstring>
#include <deque>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace parapet::cuda {
namespace {

using sim::ptx::Module;

struct Symbol {
  Binary *binary;
  std::string name;
  void **managedPointer = nullptr; ///< Through which host code reaches a `__managed__` variable.
  const sim::MemoryObject *managed = nullptr;
};

/// Binaries and kernels stay, since queued launches may outlive their registration.
struct Registry {
  std::deque<Binary> binaries;
  std::deque<Kernel> kernels;
  std::vector<Binary *> live; ///< In the order of registration, which decides between weak definitions.
  std::unordered_map<const void *, const Kernel *> functions;
  std::map<const void *, Symbol> symbols;
  std::vector<Symbol> managed; ///< In the order of registration, so that their addresses repeat.
};

Registry &registry() {
  static Registry &registry = *new Registry;
  return registry;
}

Binary &addBinary(Binary binary) {
  return *registry().live.emplace_back(&registry().binaries.emplace_back(std::move(binary)));
}

const Kernel &addKernel(Binary &binary, const char *name) {
  const Kernel &kernel = registry().kernels.emplace_back(Kernel{&binary, name});
  registry().functions[&kernel] = &kernel;
  return kernel;
}

std::string fileHolding(const void *address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname ? info.dli_fname : "the program";
}

/// A fat binary in memory has only its own word for its length.
std::span<const std::byte> mappedFatBinary(const void *start) {
  const std::span<const std::byte> bytes = driver::fatBinaryAt(start);
  const uintptr_t offset = reinterpret_cast<uintptr_t>(start) % getpagesize();
  if (bytes.size() > PTRDIFF_MAX || msync(const_cast<char *>(static_cast<const char *>(start) - offset),
                                          offset + bytes.size(), MS_ASYNC) != 0)
    throw sim::Unsupported("the fat binary is corrupt: it is cut short");
  return bytes;
}

void parse(Binary &binary) {
  for (const void *fatBinary : std::exchange(binary.fatBinaries, {})) {
    if (binary.name.empty()) binary.name = fileHolding(fatBinary);
    try {
      auto text =
          driver::extractPtx(mappedFatBinary(fatBinary), Session::current().limits().computeCapability);
      if (text) binary.modules.push_back(std::make_shared<Module>(binary.name, std::move(*text)));
    } catch (const sim::Unsupported &error) {
      throw sim::Unsupported("cannot load the device code of " + binary.name + ": " + error.what());
    }
  }
}

/// Whether it was compiled separately, and uses what another file defines.
bool needsOthers(const Module &module) {
  static const std::set<std::string_view> builtIn = {"vprintf", "malloc", "free", "__assertfail"};
  const auto undefinedFunction = [](const auto &entry) {
    return entry.second.bodyText.empty() && !builtIn.contains(entry.first);
  };
  const auto undefinedVariable = [](const auto &entry) {
    return entry.second.external && entry.second.space != sim::ptx::Space::Shared;
  };
  return std::ranges::any_of(module.functions, undefinedFunction) ||
         std::ranges::any_of(module.variables, undefinedVariable);
}

void addToImage(Device &device, Binary &binary) {
  if (!device.binaries.insert(&binary).second) return;
  parse(binary);
  for (const auto &module : binary.modules) device.context.image().add(module);
  if (!std::ranges::any_of(binary.modules, [](const auto &module) { return needsOthers(*module); })) return;
  for (Binary *other : registry().live)
    if (other->linksWithOthers) addToImage(device, *other);
}

[[noreturn]] void stopWithoutPtx(const Binary &binary, const std::string &what) {
  throw sim::Unsupported(
      what + " in " + binary.name +
      " has no PTX, and Parapet cannot run machine code. Rebuild it with parapet-cc, or with "
      "nvcc -cudart shared -gencode arch=compute_75,code=compute_75");
}

/// Asks each of the binary's modules in turn. Null if none has an answer.
template <class Find> auto search(Device &device, Binary &binary, Find find) {
  addToImage(device, binary);
  decltype(find(std::declval<const Module &>())) found = nullptr;
  for (const auto &module : binary.modules)
    if (!found) found = find(*module);
  return found;
}

const sim::ptx::Program *findKernel(Device &device, Binary &binary, std::string_view name) {
  return search(device, binary,
                [&](const Module &module) { return device.context.image().kernel(module, name); });
}

const sim::MemoryObject *findVariable(Device &device, Binary &binary, std::string_view name) {
  const auto *object = search(
      device, binary, [&](const Module &module) { return device.context.image().variable(module, name); });
  if (binary.modules.empty()) stopWithoutPtx(binary, "variable " + sim::readableName(std::string(name)));
  return object;
}

void bindManaged(Symbol &symbol) {
  if (symbol.managed && symbol.managed->live) return;
  symbol.managed = findVariable(deviceAt(thisThread().device), *symbol.binary, symbol.name);
  require(symbol.managed, cudaErrorInvalidSymbol);
  *symbol.managedPointer = pointerTo(symbol.managed->base);
}

const sim::MemoryObject *managedAt(const void *address) {
  for (const Symbol &symbol : registry().managed)
    if (symbol.managed && symbol.managed->base == addressOf(address)) return symbol.managed;
  return nullptr;
}

} // namespace

const Kernel &kernelOf(const void *function) {
  const auto found = registry().functions.find(function);
  require(found != registry().functions.end(), cudaErrorInvalidDeviceFunction);
  return *found->second;
}

LoadedKernel &load(Device &device, const Kernel &kernel) {
  LoadedKernel &loaded = device.kernels[&kernel];
  if (loaded.program) return loaded;
  loaded.program = findKernel(device, *kernel.binary, kernel.name);
  if (!loaded.program) stopWithoutPtx(*kernel.binary, "kernel " + sim::readableName(kernel.name));
  const uint64_t perBlock = Session::current().limits().sharedBytesPerBlock;
  loaded.maxDynamicSharedBytes = perBlock - std::min<uint64_t>(perBlock, loaded.program->dynamicSharedStart);
  return loaded;
}

const sim::MemoryObject &variableOf(const void *shadow) {
  Device &device = currentDevice();
  if (const auto found = registry().symbols.find(shadow); found != registry().symbols.end())
    if (const auto *object = findVariable(device, *found->second.binary, found->second.name)) return *object;
  // The name of a `__managed__` variable stands for the variable itself.
  if (const auto *object = managedAt(shadow)) return *object;
  throw Failure{cudaErrorInvalidSymbol};
}

void rebindManagedVariables() {
  for (Symbol &symbol : registry().managed)
    if (symbol.managed) bindManaged(symbol);
}

Binary &loadImage(const void *image, std::string name) {
  require(image);
  const auto *text = static_cast<const char *>(image);
  const uint32_t wrapperMagic = abi::fatBinaryWrapperMagic;
  if (std::strncmp(text, reinterpret_cast<const char *>(&wrapperMagic), sizeof wrapperMagic) == 0)
    return loadImage(static_cast<const abi::FatBinaryWrapper *>(image)->data, std::move(name));

  Binary binary{.name = std::move(name), .linksWithOthers = false};
  if (!driver::fatBinaryAt(image).empty())
    binary.fatBinaries = {image};
  else if (std::strncmp(text, "\177ELF", 4) != 0)
    binary.modules.push_back(std::make_shared<Module>(binary.name, text));
  parse(binary);
  if (binary.modules.empty()) stopWithoutPtx(binary, "the device code");
  return addBinary(std::move(binary));
}

Binary &binaryOf(const void *handle) {
  // Registration asks for the newest.
  const auto found = std::find(registry().live.rbegin(), registry().live.rend(), handle);
  require(found != registry().live.rend(), cudaErrorInvalidResourceHandle);
  return **found;
}

void unload(Binary &binary) {
  std::erase(registry().live, &binary);
  std::erase_if(registry().functions, [&](const auto &entry) { return entry.second->binary == &binary; });
  std::erase_if(registry().symbols, [&](const auto &entry) { return entry.second.binary == &binary; });
  std::erase_if(registry().managed, [&](const Symbol &symbol) { return symbol.binary == &binary; });
}

const Kernel &kernelNamed(Binary &binary, const char *name) {
  require(name);
  require(findKernel(currentDevice(), binary, name), cudaErrorSymbolNotFound);
  for (const Kernel &kernel : registry().kernels)
    if (kernel.binary == &binary && kernel.name == name) return kernel;
  return addKernel(binary, name);
}

const sim::MemoryObject &variableNamed(Binary &binary, const char *name) {
  require(name);
  const sim::MemoryObject *object = findVariable(currentDevice(), binary, name);
  require(object, cudaErrorSymbolNotFound);
  return *object;
}

} // namespace parapet::cuda

using namespace parapet;
using namespace parapet::cuda;

extern "C" {

void **__cudaRegisterFatBinary(const parapet::abi::FatBinaryWrapper *wrapper) {
  const driver::Lock lock;
  Binary binary;
  // The result of a device link is machine code. The PTX is in the objects that went into it.
  if (wrapper->version == 2 && wrapper->prelinked)
    for (const auto *linked = static_cast<const void *const *>(wrapper->prelinked); *linked; ++linked)
      binary.fatBinaries.push_back(*linked);
  if (binary.fatBinaries.empty()) binary.fatBinaries.push_back(wrapper->data);
  return reinterpret_cast<void **>(&addBinary(std::move(binary)));
}

void __cudaRegisterFatBinaryEnd(void **) {}

void __cudaUnregisterFatBinary(void **handle) {
  api([&] { unload(binaryOf(handle)); });
}

void __cudaRegisterFunction(void **handle, const void *stub, char *, const char *name, int, uint3 *, uint3 *,
                            dim3 *, dim3 *, int *) {
  api([&] {
    const Kernel &kernel = addKernel(binaryOf(handle), name);
    registry().functions.try_emplace(stub, &kernel);
  });
}

void __cudaRegisterVar(void **handle, const void *shadow, char *, const char *name, int external, size_t, int,
                       int) {
  api([&] {
    const Symbol symbol{&binaryOf(handle), name};
    if (!registry().symbols.try_emplace(shadow, symbol).second && !external)
      registry().symbols[shadow] = symbol;
  });
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *, const char *name, int, size_t, int,
                              int) {
  api([&] { registry().managed.push_back({&binaryOf(handle), name, pointer}); });
}

/// Host code calls this before it first touches a `__managed__` variable.
char __cudaInitModule(void **) {
  return char(cudaSuccess == api([] {
                for (Symbol &symbol : registry().managed) bindManaged(symbol);
              }));
}

/// For parapet-cc's headers: the shadow of the one variable with this name, or null.
const void *__cudaParapetSymbolNamed(const char *name, size_t capacity) {
  const driver::Lock lock;
  if (registry().symbols.contains(name) || managedAt(name)) return nullptr;
  const std::string_view wanted(name, strnlen(name, capacity));
  std::vector<const void *> matches;
  for (const auto &[shadow, symbol] : registry().symbols)
    if (sim::readableName(symbol.name) == wanted) matches.push_back(shadow);
  return matches.size() == 1 ? matches.front() : nullptr;
}

} // extern "C"
