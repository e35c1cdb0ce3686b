// Following the ground from cell to cell, up and down slopes that the smooth surface does not reach.
#include "buffers.hpp"
#include "scan/surface.hpp"

namespace roadplane {
namespace {

// Cells. Two bridges the gap between a sparse sensor's rings on a slope.
constexpr int REACH = 2, WINDOW = 2 * REACH + 1;

enum State : std::uint8_t { OTHER, QUEUED, WAITING, CLIMBED };

struct Terrain {
    Grid grid;
    const float *level, *weight, *surface;
    float* bare;
    std::uint8_t* state;

    template <typename Visit>
    void for_each_around(size_t cell, Visit visit) const {
        const size_t corner = cell - REACH * grid.side - REACH;
        for (int row = 0; row < WINDOW; ++row)
            for (int column = 0; column < WINDOW; ++column)
                visit(corner + size_t(row) * grid.side + size_t(column), row * WINDOW + column);
    }
};

// The distances from a cell to those around it, which stretch along the line of sight.
std::array<float, WINDOW * WINDOW> distances_around(const Grid& grid, size_t cell) {
    const auto [x, y] = grid.centre_of(cell);
    const float out = std::sqrt(x * x + y * y), width = grid.width_at(out), stretch = width / grid.cell;
    const float lengthening = (stretch * stretch - 1) / (out * out);
    std::array<float, WINDOW * WINDOW> distances;
    for (int k = 0; k < WINDOW * WINDOW; ++k) {
        const float dx = float(k % WINDOW - REACH), dy = float(k / WINDOW - REACH), along = dx * x + dy * y;
        distances[k] = width * std::sqrt(dx * dx + dy * dy + lengthening * along * along);
    }
    return distances;
}

// Marks as bare the flat cells near the surface, and returns the other flat cells, those on the rim aside.
std::vector<size_t> seed(const Terrain terrain, float near) {
    const size_t side = terrain.grid.side;
    float* __restrict bare = terrain.bare;
    std::uint8_t* __restrict state = terrain.state;
    for (size_t i = 0; i < side * side; ++i) {
        const bool flat = terrain.weight[i] == 1, close = std::abs(terrain.level[i] - terrain.surface[i]) < near;
        bare[i] = float(flat & close);
        state[i] = flat & !close;
    }
    std::vector<size_t> queue;
    for (size_t row = 0; row < side; ++row) {
        std::uint8_t *first = state + row * side, *last = first + side;
        if (row < REACH || row >= side - REACH) std::fill(first, last, OTHER);
        std::fill_n(first, REACH, OTHER), std::fill_n(last - REACH, REACH, OTHER);
        while ((first = static_cast<std::uint8_t*>(std::memchr(first, QUEUED, size_t(last - first)))))
            queue.push_back(size_t(first++ - state));
    }
    return queue;
}

// CLIMBED if a gentle step joins the cell to bare ground, OTHER if it tops a cliff, and else WAITING.
State judge(const Terrain& terrain, size_t cell, const SurfaceOptions& options) {
    std::uint32_t any_bare = 0;
    terrain.for_each_around(cell, [&](size_t other, int) {
        std::uint32_t bits;
        std::memcpy(&bits, terrain.bare + other, sizeof bits);
        any_bare |= bits;
    });
    if (!any_bare) return WAITING;

    constexpr int COUNT = WINDOW * WINDOW;
    float level[COUNT], bare[COUNT], weight[COUNT], surface[COUNT];
    terrain.for_each_around(cell, [&](size_t other, int k) {
        level[k] = terrain.level[other], bare[k] = terrain.bare[other];
        weight[k] = terrain.weight[other], surface[k] = terrain.surface[other];
    });
    const auto distance = distances_around(terrain.grid, cell);
    // Ground above the sensor shows only where it rises outwards. Anything else up there is a ceiling.
    const auto [x, y] = terrain.grid.centre_of(cell);
    const float inwards = level[COUNT / 2] > options.eye ? 0 : INFINITE;
    std::int32_t joined = 0, cliff = 0;
    for (int k = 0; k < COUNT; ++k) {
        const float rise = level[COUNT / 2] - level[k];
        const bool in_sight = float(k % WINDOW - REACH) * x + float(k / WINDOW - REACH) * y < inwards;
        joined |=
            (bare[k] > 0) & in_sight & (std::abs(rise) < lesser(options.steepest * distance[k], options.most_rise));
        cliff |= (weight[k] > 0) & (level[k] - surface[k] > -options.depth) &
                 (rise > options.cliff_slope * distance[k] + options.cliff_step);
    }
    return cliff ? OTHER : joined ? CLIMBED : WAITING;
}

std::vector<size_t> climb(const Terrain& terrain, std::vector<size_t> queue, const SurfaceOptions& options) {
    std::vector<size_t> climbed;
    while (!queue.empty()) {
        const size_t cell = queue.back();
        queue.pop_back();
        if ((terrain.state[cell] = judge(terrain, cell, options)) != CLIMBED) continue;
        terrain.bare[cell] = 1;
        climbed.push_back(cell);
        terrain.for_each_around(cell, [&](size_t other, int) {
            if (terrain.state[other] == WAITING) terrain.state[other] = QUEUED, queue.push_back(other);
        });
    }
    return climbed;
}

void drop_small_patches(const Terrain& terrain, const std::vector<size_t>& climbed, size_t least) {
    std::vector<size_t> patch;
    const auto take = [&](size_t cell, int) {
        if (terrain.state[cell] == CLIMBED) terrain.state[cell] = OTHER, patch.push_back(cell);
    };
    for (const size_t start : climbed) {
        patch.clear();
        take(start, 0);
        for (size_t i = 0; i < patch.size(); ++i) terrain.for_each_around(patch[i], take);
        if (patch.size() < least)
            for (const size_t cell : patch) terrain.bare[cell] = 0;
    }
}

}  // namespace

void follow_slopes(const Grid& grid, const float* levels, const float* weights, const float* surface,
                   const SurfaceOptions& options, float* bare) {
    const Buffer<std::uint8_t> states(grid.side * grid.side);
    const Terrain terrain{grid, levels, weights, surface, bare, states};
    const std::vector<size_t> flat = seed(terrain, options.near);
    std::vector<size_t> reached = climb(terrain, flat, options);
    for (const size_t cell : flat)
        if (states[cell] == WAITING && levels[cell] < surface[cell] - options.lower_land)
            states[cell] = CLIMBED, bare[cell] = 1, reached.push_back(cell);
    drop_small_patches(terrain, reached, options.least_patch);
}

}  // namespace roadplane
