#include "frame/descent.hpp"

namespace roadplane {
namespace {

using Lifted = std::array<double, 4>;

double dot(const Lifted& u, const Lifted& v) {
    return u[0] * v[0] + u[1] * v[1] + u[2] * v[2] + u[3] * v[3];
}

// A sum in MOST_WIDTH lanes, whatever the build's width.
struct Sum {
    Floats parts[MOST_WIDTH / WIDTH] = {};

    float total() {
        for (size_t apart = MOST_WIDTH / WIDTH / 2; apart > 0; apart /= 2)
            for (size_t k = 0; k < apart; ++k) parts[k] += parts[k + apart];
        return folded(parts[0], [](Floats a, Floats b) { return a + b; });
    }
};

struct Step {
    Lifted normal, subgradient;  // along the sphere
    double objective;
};

Step step_at(Lifted normal, const float* rows, size_t count, size_t stride) {
    const double length = std::sqrt(dot(normal, normal));
    for (double& value : normal) value /= length;
    Sum sums[4];
    for (size_t first = 0; first < stride; first += MOST_WIDTH)
        for (size_t part = 0; part < MOST_WIDTH / WIDTH; ++part) {
            const auto row = [=](size_t k) { return load(rows + k * stride + first + part * WIDTH); };
            const auto term = [&](size_t k) { return float(normal[k]) * row(k); };
            const Floats residual = (term(0) + term(1)) + (term(2) + term(3));
            const Floats sign = residual > 0 ? all(1) : residual < 0 ? all(-1) : 0;
            for (size_t k = 0; k < 4; ++k) sums[k].parts[part] += sign * row(k);
        }
    Step step = {normal, {}, 0};
    for (size_t k = 0; k < 4; ++k) step.subgradient[k] = double(sums[k].total()) / double(count);
    step.objective = dot(step.subgradient, normal);
    for (size_t k = 0; k < 4; ++k) step.subgradient[k] -= step.objective * normal[k];
    return step;
}

}  // namespace

Lifted descend(const float* rows, size_t count, size_t stride, double first_step, size_t steps) {
    constexpr double SUFFICIENT_DECREASE = 1e-3;
    Step best = step_at({0, 0, 1, 0}, rows, count, stride);
    for (double size = first_step; steps > 0; --steps) {
        Lifted moved;
        for (size_t k = 0; k < 4; ++k) moved[k] = best.normal[k] - size * best.subgradient[k];
        const Step tried = step_at(moved, rows, count, stride);
        if (tried.objective > best.objective - SUFFICIENT_DECREASE * size * dot(best.subgradient, best.subgradient))
            size /= 2;
        else
            best = tried;
    }
    return best.normal;
}

}  // namespace roadplane
