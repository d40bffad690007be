// Written here, so that `parapet leak` needs no Python.
#include "tools/parapet/leak/plot.h"

#include "tools/parapet/numbers.h"

#include <algorithm>
#include <cmath>
#include <fmt/core.h>
#include <nlohmann/json.hpp>

namespace parapet::tools {
namespace {

constexpr unsigned panelHeight = 220, chartWidth = 680, chartHeight = 130;

std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text)
    result += letter == '<' || letter == '>' || letter == '&' ? fmt::format("&#{};", int(letter))
                                                              : std::string(1, letter);
  return result;
}

/// Each bin has a bar for the share of each class's samples.
std::string drawPanel(const nlohmann::json &kernel) {
  const std::vector<uint64_t> fixed = kernel["samples"]["fixed"], random = kernel["samples"]["random"];
  const uint64_t least = std::min(std::ranges::min(fixed), std::ranges::min(random));
  const uint64_t most = std::max(std::ranges::max(fixed), std::ranges::max(random));
  const uint64_t cyclesPerBin = (most - least) / 40 + 1, bins = (most - least) / cyclesPerBin + 1;
  const double barWidth = chartWidth / 2.0 / double(bins);

  std::string svg =
      fmt::format(R"(<text y="-12" font-weight="bold">{}: {}</text>)",
                  escaped(kernel["kernel"].get<std::string>()), kernel["verdict"].get<std::string>());
  for (const bool isRandom : {false, true}) {
    const std::vector<uint64_t> &samples = isRandom ? random : fixed;
    std::vector<unsigned> counts(bins);
    for (const uint64_t cycles : samples) ++counts[(cycles - least) / cyclesPerBin];

    for (uint64_t bin = 0; bin < bins; ++bin) {
      const double height = chartHeight * double(counts[bin]) / double(samples.size());
      if (counts[bin] != 0)
        svg += fmt::format(R"(<rect class="{}" x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}"/>)",
                           isRandom ? "random" : "fixed", double(2 * bin + isRandom) * barWidth,
                           chartHeight - height, barWidth, height);
    }
  }

  return svg +
         fmt::format(R"(<path d="M0 0v{0}h{1}" fill="none" stroke="#555"/>)"
                     R"(<g text-anchor="end"><text x="-6" y="10">100%</text><text x="-6" y="{0}">0</text>)"
                     R"(<text x="{1}" y="{2}">{4}</text></g><text y="{2}">{3}</text>)"
                     R"(<text x="{5}" y="{2}" text-anchor="middle">cycles</text>)",
                     chartHeight, chartWidth, chartHeight + 18, grouped(least),
                     grouped(least + bins * cyclesPerBin - 1), chartWidth / 2);
}

} // namespace

std::string drawTimes(const nlohmann::json &kernels) {
  constexpr unsigned top = 70;
  std::string panels;
  unsigned y = top;
  for (const nlohmann::json &kernel : kernels) {
    if (!kernel.contains("samples") || kernel["samples"]["fixed"].empty() ||
        kernel["samples"]["random"].empty())
      continue;
    panels += fmt::format(R"svg(<g transform="translate(60,{})">{}</g>)svg", y, drawPanel(kernel)) + "\n";
    y += panelHeight;
  }

  return fmt::format(
             R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 780 {0}" font-family="sans-serif" font-size="13">)"
             R"(<style>.fixed{{fill:#47a}}.random{{fill:#d62}}</style><rect width="780" height="{0}" fill="white"/>)"
             R"(<text x="20" y="24">The share of repeats that took each time, with <tspan class="fixed">the secret )"
             R"(fixed</tspan> and with <tspan class="random">random secrets</tspan></text>{1}</svg>)",
             y, panels) +
         "\n";
}

std::string drawCorrelations(const Correlations &correlations, const std::array<uint8_t, 16> &key,
                             uint64_t samples) {
  double limit = 1e-9;
  for (const auto &guesses : correlations)
    for (const double each : guesses) limit = std::max(limit, std::abs(each));
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 1160 640" font-family="sans-serif" font-size="13">)"
      R"(<rect width="1160" height="640" fill="white"/><text x="20" y="24">Correlation of time with the requests that each guess )"
      R"((0 to 255) predicts, over {} samples. The true byte is red. Each panel spans -{:.4f} to {:.4f}.</text>)",
      samples, limit, limit);
  for (unsigned position = 0; position < key.size(); ++position) {
    svg += fmt::format(
        R"svg(<g transform="translate({},{})"><text y="-66">key byte {}</text><rect x="-5" y="-61" width="266" height="122" )svg"
        R"(fill="none" stroke="#999"/><path d="M-5 0h266" stroke="#ddd"/>)",
        25 + position % 4 * 285, 116 + position / 4 * 148, position);
    const auto dot = [&](unsigned guess, double radius, const char *colour) {
      svg += fmt::format(R"(<circle cx="{}" cy="{:.1f}" r="{}" fill="{}"/>)", guess,
                         -56 * correlations[position][guess] / limit, radius, colour);
    };
    for (unsigned guess = 0; guess < 256; ++guess) dot(guess, 1.2, "#47a");
    dot(key[position], 3.5, "#d22");
    svg += "</g>\n";
  }
  return svg + "</svg>\n";
}

} // namespace parapet::tools
