// Following the ground from cell to cell, up and down slopes that the smooth surface does not reach.
#include "ground/sight.hpp"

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
    float eye, most_rise, steepest, cliff_slope, cliff_step, reflection_depth;

    // Gives a new state to the cells in the window that have the old, and lists them.
    void change_around(size_t cell, State old, State changed, List& list) const {
        constexpr std::uint64_t ONES = 0x0101010101;
        static_assert(WINDOW == 5 && CLIMBED < 4);
        const size_t corner = cell - REACH * grid.side - REACH;
        std::uint64_t found = 0;
        for (size_t row = 0; row < WINDOW; ++row) {
            const std::uint64_t differing = load_as<std::uint64_t>(state + corner + row * grid.side) ^ ONES * old;
            found |= (~(differing | differing >> 1) & ONES) << row;
        }
        for (; found; found &= found - 1) {
            const size_t bit = lowest_bit(found), other = corner + bit % 8 * grid.side + bit / 8;
            state[other] = changed, list.push_back(std::uint32_t(other));
        }
    }
};

// Marks as bare the flat cells near the surface, and returns the others that a first step can reach, the rim aside.
// Most are on trees and walls, and wait for a neighbour.
List seed(const Terrain terrain, const Spans& spans, float near, float highest) {
    const size_t side = terrain.grid.side;
    Marks reachable(side * side);
    spans.for_each_vector([&, terrain](size_t at) {
        const Floats rise = load(terrain.level + at) - load(terrain.surface + at);
        const Ints flat = load(terrain.bare + at) == 1, close = magnitude(rise) < near;
        store(terrain.bare + at, flat & close ? all(1) : 0);
        store(terrain.state + at, convert<Bytes>(flat & ~close & std::int32_t(WAITING)));
        // The surface lags further behind the last ring of a higher hill.
        reachable.set(at, flat & ~close & (rise < highest + greater(Floats{}, load(terrain.surface + at))));
    });
    for (size_t row = 0; row < side; ++row) {
        std::uint8_t *first = terrain.state + row * side, *last = first + side;
        if (row < REACH || row >= side - REACH) std::fill(first, last, OTHER);
        std::fill_n(first, REACH, OTHER), std::fill_n(last - REACH, REACH, OTHER);
    }
    List queue = reachable.list();
    keep(queue, [&](size_t cell) { return terrain.state[cell] == WAITING; });
    return queue;
}

// Cells stretch along the line of sight.
struct Shape {
    float x, y;  // cells from the grid's middle
    float width, lengthening;
};

// A window is taken as each row's first four cells and its last four, over again until the last vector is full.
constexpr size_t FOURS = WIDTH / 4, VECTORS = (2 * WINDOW + FOURS - 1) / FOURS;

constexpr size_t row_of(size_t four) {
    return four / 2 % WINDOW;
}

struct WindowOffsets {
    float x[VECTORS * WIDTH] = {}, y[VECTORS * WIDTH] = {};

    constexpr WindowOffsets() {
        for (size_t k = 0; k < VECTORS * WIDTH; ++k)
            x[k] = float(k % 4 + k / 4 % 2) - REACH, y[k] = float(row_of(k / 4)) - REACH;
    }
};

// CLIMBED if a gentle step joins the cell to bare ground, OTHER if it tops a cliff, and else WAITING.
ALWAYS_INLINE State judge(const Terrain& terrain, size_t cell, const Shape shape) {
    static constexpr WindowOffsets OFFSETS;
    const size_t side = terrain.grid.side, corner = cell - REACH * side - REACH;
    const float own = terrain.level[cell];
    // Ground above the sensor shows only where it rises outwards. Anything else up there is a ceiling.
    const float inwards = own > terrain.eye ? 0 : INFINITE;
    std::uint32_t within_a_step = 0, joined = 0, cliff = 0;
    for (size_t k = 0; k < VECTORS; ++k) {
        const auto window = [=](const float* field) {
            return load_fours(
                [=](size_t j) { return field + corner + row_of(k * FOURS + j) * side + (k * FOURS + j) % 2; });
        };
        const Floats dx = load(OFFSETS.x + k * WIDTH), dy = load(OFFSETS.y + k * WIDTH),
                     along = dx * shape.x + dy * shape.y;
        const Floats distance = shape.width * square_root(dx * dx + dy * dy + shape.lengthening * along * along);
        const Floats level = window(terrain.level), rise = own - level;
        const Ints step = (window(terrain.bare) > 0) & (magnitude(rise) < terrain.most_rise);
        within_a_step |= bits_where(step);
        joined |= bits_where(step & (along < inwards) & (magnitude(rise) < terrain.steepest * distance));
        cliff |= bits_where((window(terrain.lowest) < INFINITE) &
                            (level - window(terrain.surface) > -terrain.reflection_depth) &
                            (rise > terrain.cliff_slope * distance + terrain.cliff_step));
    }
    const bool tops_a_cliff = (within_a_step != 0) & (cliff != 0);
    return State(!tops_a_cliff * (WAITING + (joined != 0)));
}

// No cell's answer waits for another's, so the processor works on several at once.
void judge_all(const Terrain terrain, const List& cells) {
    for (size_t first = 0; first < cells.size(); first += WIDTH) {
        const auto [x, y] = terrain.grid.centres_of(load_some(cells, first));
        const Floats out = square_root(x * x + y * y), width = terrain.grid.width_at(out);
        const Floats stretch = width / terrain.grid.cell, lengthening = (stretch * stretch - 1) / (out * out);
        for (size_t k = 0; k < lesser(WIDTH, cells.size() - first); ++k)
            terrain.state[cells[first + k]] = judge(terrain, cells[first + k], {x[k], y[k], width[k], lengthening[k]});
    }
}

List climb(const Terrain& terrain, List queue) {
    List climbed;
    for (size_t done = 0; !queue.empty(); done = climbed.size()) {
        judge_all(terrain, queue);
        keep(queue, [&](size_t cell) { return terrain.state[cell] == CLIMBED; });
        climbed.insert(climbed.end(), queue.begin(), queue.end());
        queue.clear();
        for (size_t i = done; i < climbed.size(); ++i)
            terrain.bare[climbed[i]] = 1, terrain.change_around(climbed[i], WAITING, QUEUED, queue);
    }
    return climbed;
}

void drop_small_patches(const Terrain& terrain, const List& climbed, double least) {
    List patch;
    for (const size_t start : climbed) {
        if (terrain.state[start] != CLIMBED) continue;
        patch.clear();
        terrain.change_around(start, CLIMBED, OTHER, patch);
        for (size_t i = 0; i < patch.size(); ++i) terrain.change_around(patch[i], CLIMBED, OTHER, patch);
        if (double(patch.size()) < least)
            for (const size_t cell : patch) terrain.bare[cell] = 0;
    }
}

}  // namespace

void climb_slopes(const Cells& cells, const float* surface, float eye, const Options& options) {
    // A window's rows are read eight cells at a time.
    const Buffer<std::uint8_t> states(cells.count() + 8, OTHER);
    const Terrain terrain{cells.grid,
                          cells.levels,
                          cells.lowest,
                          surface,
                          cells.bare,
                          states,
                          eye,
                          float(options["most_rise"]),
                          float(options["steepest_bank"]),
                          float(options["cliff_slope"]),
                          float(options["cliff_step"]),
                          float(options["reflection_depth"])};
    const List flat = seed(terrain, cells.spans, options["near"], 1.5f * terrain.most_rise);
    List reached = climb(terrain, flat);
    const float lower_land = options["lower_land"];
    for (const std::uint32_t cell : flat)
        if (states[cell] == WAITING && cells.levels[cell] < surface[cell] - lower_land)
            states[cell] = CLIMBED, cells.bare[cell] = 1, reached.push_back(cell);
    drop_small_patches(terrain, reached, options["least_patch"]);
    const float flush = options["flush"], gentlest = options["gentlest_ramp"], steepest = options["steepest_ramp"];
    for (const std::uint32_t cell : flat)
        if (cells.bare[cell] == 0 && LineOfSight(cells, cell).tops_a_ramp(surface, flush, gentlest, steepest))
            cells.bare[cell] = 1;
}

}  // namespace roadplane
