#include "drive/lines.hpp"

namespace roadplane {
namespace {

constexpr double MOST_VERTICES = 1e8;

Line resample(const Line& line, const LineOptions& options) {
    std::vector<double> along(line.size(), 0.0);
    const auto length = [](double x, double y) { return std::sqrt(x * x + y * y); };
    for (size_t i = 1; i < line.size(); ++i) {
        const double step = options.step * (1 + length(line[i][0], line[i][1]) / options.doubling_range);
        along[i] = along[i - 1] + length(line[i][0] - line[i - 1][0], line[i][1] - line[i - 1][1]) / step;
    }
    require(along.back() >= 0 && along.back() < MOST_VERTICES, "a line must be finite, and its step positive");
    const size_t steps = greater<size_t>(size_t(std::ceil(along.back())), 1);
    Line even(steps + 1, line.back());
    for (size_t i = 0, next = 1; i < steps; ++i) {
        const double wanted = along.back() * double(i) / double(steps);
        while (next + 1 < line.size() && along[next] < wanted) ++next;
        const double share = (wanted - along[next - 1]) / greater(along[next] - along[next - 1], 1e-12);
        for (size_t k = 0; k < 3; ++k) even[i][k] = line[next - 1][k] + share * (line[next][k] - line[next - 1][k]);
    }
    return even;
}

}  // namespace

Line smooth_line(const Line& line, const LineOptions& options) {
    require(line.size() >= 2, "a line needs two vertices");
    Line from = resample(line, options), to = from;
    const size_t last = from.size() - 1;
    const bool closed = line.front()[0] == line.back()[0] && line.front()[1] == line.back()[1];
    for (size_t pass = 0; pass < options.passes; ++pass, std::swap(from, to)) {
        for (size_t i = !closed; i < last; ++i)
            for (size_t k = 0; k < 3; ++k)
                to[i][k] = (from[(i ? i : last) - 1][k] + 2 * from[i][k] + from[i + 1][k]) / 4;
        if (closed) to[last] = to[0];
    }
    return from;
}

}  // namespace roadplane
