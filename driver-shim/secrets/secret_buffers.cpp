#include "driver-shim/secrets/secret_buffers.h"

#include "sim/ptx/image.h"

#include <cstring>

namespace parapet::driver {

using abi::SecretInput;

const sim::MemoryObject *SecretBuffers::pointeeAt(const sim::ptx::Launch &launch, uint64_t offset) const {
  uint64_t value = 0;
  if (offset + sizeof value <= launch.parameters.size())
    std::memcpy(&value, &launch.parameters[offset], sizeof value);
  const sim::MemoryObject *object = memory_.owner({value});
  return object && object->live ? object : nullptr;
}

std::vector<sim::ObjectId> SecretBuffers::objectsOf(const SecretInput &input,
                                                    const sim::ptx::Launch &launch) const {
  const sim::ptx::Program &program = *launch.program;
  std::vector<sim::ObjectId> objects;
  if (input.kind == SecretInput::Variable) {
    std::string name = input.variable; // As the back end spells it.
    for (size_t dot = 0; (dot = name.find('.')) != std::string::npos;) name.replace(dot, 1, "_$_");
    if (const sim::MemoryObject *variable = program.image->variable(*program.entry().module, name))
      objects.push_back(variable->id);
  } else if (input.kind == SecretInput::Argument && input.argument < program.parameters.size()) {
    const sim::ptx::Program::Parameter &parameter = program.parameters[input.argument];
    for (uint32_t offset = 0; offset + sizeof(void *) <= parameter.bytes; offset += sizeof(void *))
      if (const sim::MemoryObject *object = pointeeAt(launch, parameter.offset + offset))
        objects.push_back(object->id);
  }
  return objects;
}

SecretBuffers::Resolved SecretBuffers::launching(const sim::ptx::Launch &launch) {
  const sim::ptx::Program &program = *launch.program;
  const abi::KernelSecrets *summary = program.entry().module->boundsTable.secretsOf(program.kernel().name);
  Resolved resolved;
  if (!summary) return resolved;
  for (const auto &[argument, start, bytes] : summary->bytes)
    for (uint64_t i = start; argument < program.parameters.size() &&
                             i < std::min<uint64_t>(start + bytes, program.parameters[argument].bytes);
         ++i)
      if (const uint64_t offset = program.parameters[argument].offset + i; !pointeeAt(launch, offset / 8 * 8))
        resolved.parameterBytes.insert(offset);

  std::vector<std::vector<sim::ObjectId>> objects;
  for (const SecretInput &input : summary->inputs)
    for (const sim::ObjectId object : objects.emplace_back(objectsOf(input, launch))) {
      if (input.marked) resolved.marked.insert(object), secret_.insert(object);
      if (secret_.contains(object)) resolved.inputs.insert(object);
    }
  // Inputs may be one buffer, so what the kernel writes through one it may read through another.
  for (std::pair<size_t, abi::SecretCondition> before;
       before != std::pair(secret_.size(), resolved.condition);) {
    before = {secret_.size(), resolved.condition};
    for (size_t i = 0; i < objects.size(); ++i) {
      const SecretInput &input = summary->inputs[i];
      const bool anywhere = input.kind == SecretInput::Elsewhere,
                 written = (input.written & resolved.condition) != 0;
      if (written) secret_.insert(objects[i].begin(), objects[i].end());
      if (written && anywhere)
        for (const auto &[base, object] : memory_.liveObjects()) secret_.insert(object->id);
      if (anywhere ? !secret_.empty()
                   : std::ranges::any_of(objects[i], [&](sim::ObjectId id) { return secret_.contains(id); }))
        resolved.condition |= input.bit;
    }
  }
  resolved.hasSecret = resolved.condition != abi::alwaysSecret || !summary->bytes.empty() ||
                       std::ranges::any_of(summary->inputs, &SecretInput::marked) ||
                       std::ranges::any_of(summary->marks, [](const abi::SecretMark &mark) {
                         return ((mark.address | mark.value) & abi::alwaysSecret) != 0;
                       });
  return resolved;
}

void SecretBuffers::written(sim::VirtualAddress start, uint64_t bytes, sim::VirtualAddress source) {
  const sim::MemoryObject *to = secret_.empty() ? nullptr : memory_.find(start), *from = memory_.find(source);
  if (to && from && secret_.contains(from->id))
    secret_.insert(to->id);
  else if (to && bytes == to->size)
    secret_.erase(to->id);
}

} // namespace parapet::driver
