// The registration calls that Clang and nvcc emit, and the loading of what they register.
#include "runtime/cuda/module.h"

#include "abi/builtins.h"
#include "abi/fat_binary.h"
#include "sim/core/text.h"

#include <algorithm>
#include <cstring>
#include <deque>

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
  Binary &added = registry().binaries.emplace_back(std::move(binary));
  registry().live.push_back(&added);
  return added;
}

const Kernel &addKernel(Binary &binary, const char *name) {
  const Kernel &kernel = registry().kernels.emplace_back(Kernel{&binary, name});
  registry().functions[&kernel] = &kernel;
  return kernel;
}

/// Whether it was compiled separately, and uses what another file defines.
bool needsOthers(const Module &module) {
  const auto undefinedFunction = [](const auto &entry) {
    return entry.second.bodyText.empty() && !abi::isDeviceBuiltin(entry.first);
  };
  const auto undefinedVariable = [](const auto &entry) {
    return entry.second.external && entry.second.space != sim::ptx::Space::Shared;
  };
  return std::ranges::any_of(module.functions, undefinedFunction) ||
         std::ranges::any_of(module.variables, undefinedVariable);
}

sim::ptx::Image &imageOf(Device &device, const Binary &binary) {
  return device.image(binary.linksWithOthers ? nullptr : &binary);
}

void addToImage(Device &device, Binary &binary) {
  if (!device.binaries.insert(&binary).second) return;

  parse(binary);
  for (const auto &module : binary.modules) {
    // Several modules come from nvcc's device link.
    const bool relocatable =
        binary.modules.size() > 1 || module->text.find(abi::relocatableMark) != std::string::npos;
    imageOf(device, binary).add(module, relocatable);
  }

  // A separately compiled file may use a definition from any of the others.
  if (!binary.linksWithOthers ||
      !std::ranges::any_of(binary.modules, [](const auto &module) { return needsOthers(*module); }))
    return;
  for (Binary *other : registry().live)
    if (other->linksWithOthers) addToImage(device, *other);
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
                [&](const Module &module) { return imageOf(device, binary).kernel(module, name); });
}

const sim::MemoryObject *findVariable(Device &device, Binary &binary, std::string_view name) {
  const auto *object = search(
      device, binary, [&](const Module &module) { return imageOf(device, binary).variable(module, name); });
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

const void *functionOf(const Device &device, const sim::ptx::Program &program) {
  const auto loaded =
      std::ranges::find(device.kernels, &program, [](const auto &entry) { return entry.second.program; });
  require(loaded != device.kernels.end(), cudaErrorInvalidDeviceFunction);

  const Kernel *handle = loaded->first;
  for (const auto &[function, kernel] : registry().functions)
    if (kernel == handle && function != handle) return function;
  return handle;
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
  const auto found = registry().symbols.find(shadow);
  if (found != registry().symbols.end()) {
    if (const auto *object = findVariable(device, *found->second.binary, found->second.name)) return *object;
  }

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
  return addBinary(readImage(image, std::move(name)));
}

Binary &binaryOf(const void *handle) {
  // Registration asks for the newest.
  const auto found = std::find(registry().live.rbegin(), registry().live.rend(), handle);
  require(found != registry().live.rend(), cudaErrorInvalidResourceHandle);
  return **found;
}

void unload(Binary &binary) {
  // Registered code goes at exit, and its queued kernels still run after that.
  for (const std::unique_ptr<Device> &device : state().devices) {
    if (!device || !device->images.contains(&binary)) continue;
    driver::drain(device->context);
    device->image(&binary).releaseVariables();
  }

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

    // A definition takes the place of an earlier declaration.
    const bool isNew = registry().symbols.try_emplace(shadow, symbol).second;
    if (!isNew && !external) registry().symbols[shadow] = symbol;
  });
}

void __cudaRegisterManagedVar(void **handle, void **pointer, char *, const char *name, int, size_t, int,
                              int) {
  api([&] { registry().managed.push_back({&binaryOf(handle), name, pointer}); });
}

/// Host code calls this before it first touches a `__managed__` variable.
char __cudaInitModule(void **) {
  const cudaError_t result = api([] {
    for (Symbol &symbol : registry().managed) bindManaged(symbol);
  });
  return char(result == cudaSuccess);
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
