// Building, instantiating and launching graphs.
#include "runtime/cuda/copy.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/stream.h"

#include <algorithm>
#include <span>

using namespace parapet;
using namespace parapet::cuda;

namespace {

/// The work that `call` would put into a stream, with all of its checks made.
template <class Call> driver::Work workOf(Call call) {
  Device &device = currentDevice();
  const auto capture = std::make_shared<Capture>();
  const cudaStream_t stream = state().streams.add(
      {.device = device.index, .queue = driver::Queue(device.context), .capture = capture});
  const cudaError_t result = api([&] { return call(stream); });
  state().streams.remove(stream);
  require(result == cudaSuccess, result);
  return capture->graph.nodes.empty() ? driver::Marker{} : std::move(capture->graph.nodes.front().work);
}

driver::Work workFor(const cudaKernelNodeParams &kernel) {
  if (kernel.extra) refuse("a kernel node with packed arguments");
  return workOf([&](cudaStream_t stream) {
    return cudaLaunchKernel(kernel.func, kernel.gridDim, kernel.blockDim, kernel.kernelParams,
                            kernel.sharedMemBytes, stream);
  });
}

driver::Work workFor(const cudaMemcpy3DParms &box) {
  return workOf([&](cudaStream_t stream) { return cudaMemcpy3DAsync(&box, stream); });
}

driver::Work workFor(const cudaMemsetParams &set) {
  require(set.elementSize == 1 || set.elementSize == 2 || set.elementSize == 4);
  const auto *value = reinterpret_cast<const std::byte *>(&set.value);
  const driver::Extent extent{product({set.width, set.elementSize}, cudaErrorInvalidValue), set.height};
  require(set.height <= 1 || extent.rowBytes <= set.pitch);
  return workOf([&](cudaStream_t stream) {
    fill({set.dst, set.pitch}, extent, {value, value + set.elementSize}, stream);
  });
}

driver::Work workFor(const cudaHostNodeParams &host) {
  return workOf([&](cudaStream_t stream) { return cudaLaunchHostFunc(stream, host.fn, host.userData); });
}

size_t indexIn(cudaGraph_t graph, cudaGraphNode_t node) {
  require(state().nodes[node].graph == graph);
  return state().nodes[node].index;
}

cudaGraphNode_t handleOf(cudaGraph_t graph, size_t index) {
  cudaGraphNode_t &handle = state().graphs[graph].nodes[index].handle;
  if (!handle) handle = state().nodes.add({state().graphs[graph].device, graph, index});
  return handle;
}

void requireOwnDevice(int device) {
  if (device != thisThread().device) refuse("a graph that spans devices");
}

void addNode(cudaGraphNode_t *handle, cudaGraph_t graph, const cudaGraphNode_t *after, size_t count,
             driver::Work work) {
  require(handle && (after || count == 0));
  requireOwnDevice(state().graphs[graph].device);
  Node node{std::move(work)};
  for (const cudaGraphNode_t earlier : std::span(after, count)) node.after.insert(indexIn(graph, earlier));
  std::vector<Node> &nodes = state().graphs[graph].nodes;
  nodes.push_back(std::move(node));
  *handle = handleOf(graph, nodes.size() - 1);
}

void replace(Node &node, driver::Work work) {
  require(node.work.index() == work.index());
  node.work = std::move(work);
}

template <class Parameters> cudaError_t setParameters(cudaGraphNode_t handle, const Parameters *parameters) {
  return api([&] {
    const NodeReference node = state().nodes[handle];
    requireOwnDevice(node.device);
    replace(state().graphs[node.graph].nodes[node.index], workFor(at(parameters)));
  });
}

template <class Parameters>
cudaError_t setParameters(cudaGraphExec_t handle, cudaGraphNode_t node, const Parameters *parameters) {
  return api([&] {
    ExecutableGraph &graph = state().executableGraphs[handle];
    requireOwnDevice(graph.device);
    const size_t index = indexIn(graph.source, node);
    require(index < graph.nodes.size());
    replace(graph.nodes[index], workFor(at(parameters)));
  });
}

/// A launch holds its results, so each run needs its own.
driver::Work freshCopy(const driver::Work &work) {
  const auto *run = std::get_if<driver::KernelRun>(&work);
  return run ? driver::KernelRun{std::make_shared<sim::ptx::Launch>(*run->launch)} : work;
}

} // namespace

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned flags) {
  return api([&] {
    require(graph && flags == 0);
    *graph = state().graphs.add({currentDevice().index});
  });
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t original) {
  return api([&] {
    require(clone);
    Graph graph = state().graphs[original];
    for (Node &node : graph.nodes) node.handle = nullptr;
    *clone = state().graphs.add(std::move(graph));
  });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return api([&] {
    for (const Node &node : state().graphs[graph].nodes)
      if (node.handle) state().nodes.remove(node.handle);
    state().graphs.remove(graph);
  });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
  return api([&] {
    const size_t size = state().graphs[graph].nodes.size(), room = at(count);
    *count = nodes ? std::min(size, room) : size;
    for (size_t i = 0; nodes && i < room; ++i) nodes[i] = i < size ? handleOf(graph, i) : nullptr;
  });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t handle, cudaGraphNodeType *type) {
  return api([&] {
    const NodeReference node = state().nodes[handle];
    const driver::Work &work = state().graphs[node.graph].nodes[node.index].work;
    at(type) = holds_alternative<driver::KernelRun>(work)  ? cudaGraphNodeTypeKernel
               : holds_alternative<driver::Copy>(work)     ? cudaGraphNodeTypeMemcpy
               : holds_alternative<driver::Fill>(work)     ? cudaGraphNodeTypeMemset
               : holds_alternative<driver::HostCall>(work) ? cudaGraphNodeTypeHost
                                                           : cudaGraphNodeTypeEmpty;
  });
}

cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                  size_t count) {
  return api([&] { addNode(node, graph, after, count, driver::Marker{}); });
}

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                                     size_t count, void *to, const void *from, size_t bytes,
                                     cudaMemcpyKind kind) {
  return api([&] {
    addNode(node, graph, after, count,
            workOf([&](cudaStream_t stream) { copy({to}, {from}, {bytes}, kind, stream); }));
  });
}

// Each kind of node has the same three entry points.
#define NODE_ENTRY_POINTS(Kind, Parameters)                                                                  \
  cudaError_t cudaGraphAdd##Kind##Node(cudaGraphNode_t *node, cudaGraph_t graph,                             \
                                       const cudaGraphNode_t *after, size_t count,                           \
                                       const Parameters *parameters) {                                       \
    return api([&] { addNode(node, graph, after, count, workFor(at(parameters))); });                        \
  }                                                                                                          \
  cudaError_t cudaGraph##Kind##NodeSetParams(cudaGraphNode_t node, const Parameters *parameters) {           \
    return setParameters(node, parameters);                                                                  \
  }                                                                                                          \
  cudaError_t cudaGraphExec##Kind##NodeSetParams(cudaGraphExec_t graph, cudaGraphNode_t node,                \
                                                 const Parameters *parameters) {                             \
    return setParameters(graph, node, parameters);                                                           \
  }
NODE_ENTRY_POINTS(Kernel, cudaKernelNodeParams)
NODE_ENTRY_POINTS(Memcpy, cudaMemcpy3DParms)
NODE_ENTRY_POINTS(Memset, cudaMemsetParams)
NODE_ENTRY_POINTS(Host, cudaHostNodeParams)

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *executable, cudaGraph_t handle, unsigned long long flags) {
  return api([&] {
    if (flags & cudaGraphInstantiateFlagDeviceLaunch) refuse("launching graphs from a kernel");
    const Graph &graph = state().graphs[handle];
    require(executable);
    *executable = state().executableGraphs.add({graph.device, handle, graph.nodes});
  });
}

cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t *executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t handle, cudaGraph_t source,
                                cudaGraphExecUpdateResultInfo *info) {
  return api([&] {
    ExecutableGraph &executable = state().executableGraphs[handle];
    const Graph &graph = state().graphs[source];
    const bool sameShape =
        graph.device == executable.device &&
        std::ranges::equal(graph.nodes, executable.nodes, [](const Node &one, const Node &other) {
          return one.after == other.after && one.work.index() == other.work.index();
        });
    at(info) = {sameShape ? cudaGraphExecUpdateSuccess : cudaGraphExecUpdateErrorTopologyChanged};
    require(sameShape, cudaErrorGraphExecUpdateFailure);
    executable.nodes = graph.nodes;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t graph) {
  return api([&] { state().executableGraphs.remove(graph); });
}

/// A launch needs no preparation.
cudaError_t cudaGraphUpload(cudaGraphExec_t graph, cudaStream_t stream) {
  return api([&] {
    streamOf(stream);
    require(state().executableGraphs.contains(graph));
  });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t handle, cudaStream_t streamHandle) {
  return api([&] {
    ExecutableGraph &graph = state().executableGraphs[handle];
    driver::Context &context = deviceAt(graph.device).context;
    for (const Node &node : graph.nodes)
      if (context.fault && holds_alternative<driver::KernelRun>(node.work))
        Session::current().launchDropped();

    Stream &stream = streamOf(streamHandle);
    forbidCapture(stream);
    const driver::Event start = submit(stream, driver::Marker{}, {graph.lastRun});
    // Each node has a queue to itself, so that branches overlap.
    std::vector<driver::Event> events;
    for (const Node &node : graph.nodes) {
      std::vector<driver::Event> after{start};
      for (const size_t earlier : node.after) after.push_back(events[earlier]);
      events.push_back(driver::Queue(context).enqueue(freshCopy(node.work), after));
    }
    graph.lastRun = submit(stream, driver::Marker{}, std::move(events));
  });
}
