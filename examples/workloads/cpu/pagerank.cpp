// Two iterations of PageRank, between two vectors that swap roles. A node's list holds those that link to it.
#include "graph.h"

constexpr float damping = 0.85F;

static float rankOf(size_t node, const Array<int> &starts, const Array<int> &sources,
                    const Array<float> &shares, const Array<float> &ranks) {
  float sum = 0;
  for (int edge = starts[node]; edge < starts[node + 1]; ++edge) sum += shares[edge] * ranks[sources[edge]];
  return 1 - damping + damping * sum;
}

int main(int argc, char **argv) {
  const size_t nodes = sizeFrom(argc, argv, 1 << 20);
  Array<int> starts(nodes + 1);
  Array<int> sources(nodes * averageDegree);
  Array<float> shares(sources.count);
  Array<float> even(nodes), odd(nodes);
  makeGraph(starts, sources);
  const Reading rows(starts), edges(sources);

  // Each edge carries an equal share of its source's rank.
  std::vector<int> links(nodes);
  for (size_t edge = 0; edge < sources.count; ++edge) ++links[sources[edge]];
  {
    const Writing first(shares), second(even);
    for (size_t edge = 0; edge < sources.count; ++edge) shares[edge] = 1.0F / float(links[sources[edge]]);
    for (size_t node = 0; node < nodes; ++node) even[node] = 1;
  }
  const Reading weights(shares);

  Array<float> *from = &even;
  Array<float> *to = &odd;
  Parapet_BeginRegion();
  for (int iteration = 0; iteration < 2; ++iteration, std::swap(from, to)) {
    const Reading before(*from);
    const Writing pass(*to);
    for (size_t node = 0; node < nodes; ++node) (*to)[node] = rankOf(node, starts, sources, shares, *from);
  }
  Parapet_EndRegion();

  // All rank is passed on, except that of nodes with no links.
  const Reading last(*from), before(*to);
  double total = 0, expected = 0;
  for (size_t node = 0; node < nodes; ++node) {
    total += (*from)[node];
    expected += 1 - damping + (links[node] != 0 ? damping * (*to)[node] : 0);
  }
  return verdict(near(total, expected));
}
