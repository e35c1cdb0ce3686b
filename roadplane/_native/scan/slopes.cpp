// Following the ground from cell to cell, up and down slopes that the smooth surface does not reach.
#include "buffers.hpp"
#include "scan/marks.hpp"
#include "scan/surface.hpp"

namespace roadplane {
namespace {

// Cells. Two bridges the gap between a sparse sensor's rings on a slope.
constexpr int REACH = 2, WINDOW = 2 * REACH + 1;
static_assert(REACH <= Spans::MARGIN);

enum State : std::uint8_t { OTHER, QUEUED, WAITING, CLIMBED };

struct Terrain {
    Grid grid;
    const float *level, *lowest, *surface;
    float* bare;
    std::uint8_t* state;

    // Gives a new state to the cells in the window that have the old, and lists them.
    void change_around(size_t cell, State old, State changed, std::vector<size_t>& list) const {
        constexpr std::uint64_t ONES = 0x0101010101;
        static_assert(WINDOW == 5 && CLIMBED < 4);
        const size_t corner = cell - REACH * grid.side - REACH;
        std::uint64_t found = 0;
        for (size_t row = 0; row < WINDOW; ++row) {
            std::uint64_t states;
            std::memcpy(&states, state + corner + row * grid.side, sizeof states);
            const std::uint64_t differing = states ^ ONES * old;
            found |= (~(differing | differing >> 1) & ONES) << row;
        }
        for (; found; found &= found - 1) {
            const size_t bit = lowest_bit(found), other = corner + bit % 8 * grid.side + bit / 8;
            state[other] = changed, list.push_back(other);
        }
    }
};

// Marks as bare the flat cells near the surface, and returns the others that a first step can reach, the rim aside.
// Most are on trees and walls, and wait for a neighbour.
std::vector<size_t> seed(const Terrain terrain, const Spans& spans, float near, float highest) {
    const size_t side = terrain.grid.side;
    std::uint8_t* state = terrain.state;
    spans.for_each_row([&](size_t at, size_t count) {
        const float *level = terrain.level + at, *surface = terrain.surface + at, *lowest = terrain.lowest + at;
        float* __restrict bare = terrain.bare + at;
        std::uint8_t* __restrict waiting = state + at;
        for (size_t i = 0; i < count; ++i) {  // vectorised
            const bool flat = (bare[i] == 1) & (lowest[i] < INFINITE), close = std::abs(level[i] - surface[i]) < near;
            bare[i] = float(flat & close);
            waiting[i] = std::uint8_t((flat & !close) * (level[i] - surface[i] < highest ? QUEUED : WAITING));
        }
    });
    std::vector<size_t> queue;
    queue.reserve(side * side / 8);
    for (size_t row = 0; row < side; ++row) {
        std::uint8_t *first = state + row * side, *last = first + side;
        if (row < REACH || row >= side - REACH) std::fill(first, last, OTHER);
        std::fill_n(first, REACH, OTHER), std::fill_n(last - REACH, REACH, OTHER);
    }
    for_each_marked(state, side * side, [&](size_t cell) { queue.push_back(cell); });
    return queue;
}

// CLIMBED if a gentle step joins the cell to bare ground, OTHER if it tops a cliff, and else WAITING.
State judge(const Terrain& terrain, size_t cell, const SurfaceOptions& options) {
    // Each row of the window is one vector, of its first four cells and its last four.
    constexpr int LANES = 8, COUNT = WINDOW * LANES;
    static constexpr auto COLUMNS = [] {
        std::array<float, COUNT> columns = {};
        for (int k = 0; k < COUNT; ++k) columns[k] = float(k % LANES - REACH - (k % LANES < 4 ? 0 : 3));
        return columns;
    }();
    static constexpr auto ROWS = [] {
        std::array<float, COUNT> rows = {};
        for (int k = 0; k < COUNT; ++k) rows[k] = float(k / LANES - REACH);
        return rows;
    }();
    const size_t side = terrain.grid.side, corner = cell - REACH * side - REACH;
    const auto window = [=](const float* field, float* out) {
        for (size_t k = 0; k < 2 * WINDOW; ++k) std::memcpy(out + 4 * k, field + corner + k / 2 * side + k % 2, 16);
    };
    alignas(64) float level[COUNT], bare[COUNT], lowest[COUNT], surface[COUNT];
    window(terrain.bare, bare), window(terrain.level, level);
    const float own = terrain.level[cell], most_rise = options.most_rise;
    std::int32_t within_a_step = 0;
    for (int k = 0; k < COUNT; ++k) within_a_step |= (bare[k] > 0) & (std::abs(own - level[k]) < most_rise);
    if (!within_a_step) return WAITING;

    window(terrain.lowest, lowest), window(terrain.surface, surface);
    // Cells stretch along the line of sight.
    const auto [x, y] = terrain.grid.centre_of(cell);
    const float out = std::sqrt(x * x + y * y), width = terrain.grid.width_at(out), stretch = width / terrain.grid.cell;
    const float lengthening = (stretch * stretch - 1) / (out * out);
    // Ground above the sensor shows only where it rises outwards. Anything else up there is a ceiling.
    const float inwards = own > options.eye ? 0 : INFINITE;
    std::int32_t joined = 0, cliff = 0;
    for (int k = 0; k < COUNT; ++k) {
        const float dx = COLUMNS[k], dy = ROWS[k], along = dx * x + dy * y, rise = own - level[k];
        const float distance = width * std::sqrt(dx * dx + dy * dy + lengthening * along * along);
        joined |= (bare[k] > 0) & (along < inwards) & (std::abs(rise) < lesser(options.steepest * distance, most_rise));
        cliff |= (lowest[k] < INFINITE) & (level[k] - surface[k] > -options.depth) &
                 (rise > options.cliff_slope * distance + options.cliff_step);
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
        terrain.change_around(cell, WAITING, QUEUED, queue);
    }
    return climbed;
}

void drop_small_patches(const Terrain& terrain, const std::vector<size_t>& climbed, size_t least) {
    std::vector<size_t> patch;
    for (const size_t start : climbed) {
        if (terrain.state[start] != CLIMBED) continue;
        patch.clear();
        terrain.change_around(start, CLIMBED, OTHER, patch);
        for (size_t i = 0; i < patch.size(); ++i) terrain.change_around(patch[i], CLIMBED, OTHER, patch);
        if (patch.size() < least)
            for (const size_t cell : patch) terrain.bare[cell] = 0;
    }
}

}  // namespace

void follow_slopes(const Cells& cells, const float* levels, const float* surface, const SurfaceOptions& options,
                   float* bare) {
    // A window's rows are read eight cells at a time.
    const Buffer<std::uint8_t> states(cells.count() + 8, OTHER);
    const Terrain terrain{cells.grid, levels, cells.lowest, surface, bare, states};
    const std::vector<size_t> flat = seed(terrain, cells.spans, options.near, 1.5f * options.most_rise);
    std::vector<size_t> reached = climb(terrain, flat, options);
    for (const size_t cell : flat)
        if (states[cell] == WAITING && levels[cell] < surface[cell] - options.lower_land)
            states[cell] = CLIMBED, bare[cell] = 1, reached.push_back(cell);
    drop_small_patches(terrain, reached, options.least_patch);
}

}  // namespace roadplane
