#include "scan/obstacles.hpp"

#include "buffers.hpp"

namespace roadplane {
namespace {

enum Side : std::uint8_t { OVER = 1, UNDER = 2 };

// Finds patches of joined cells that all stand out from the stiff surface, and are too short to be a kerb or a bank.
class Outliner {
public:
    std::vector<std::uint32_t> members;
    Buffer<std::uint8_t> sides;

    Outliner(const Grid& cells, const ObstacleOptions& given)
        : sides(cells.side * cells.side, 0), grid(cells), options(given), waiting(grid.side * grid.side + 8) {}

    void outline(const float* rises, Side side) {
        std::vector<std::uint32_t> seeds = cells_over(rises, options.outlines[0] * options.clearance), too_long;
        // A thing that touches a kerb or long grass is outlined again, further from the surface.
        for (size_t next = 1; !seeds.empty(); ++next) {
            for (const std::uint32_t seed : seeds)
                if (waiting[seed]) gather(seed, side, too_long);
            if (next == options.outlines.size()) break;
            seeds.clear();
            for (const std::uint32_t cell : too_long)
                if (rises[cell] > options.outlines[next] * options.clearance) seeds.push_back(cell), waiting[cell] = 1;
            too_long.clear();
        }
    }

private:
    const Grid grid;
    const ObstacleOptions& options;
    Buffer<std::uint8_t> waiting;

    // Also sets them waiting. The outermost cells, where no point falls, are left out.
    std::vector<std::uint32_t> cells_over(const float* rises, float threshold) {
        const size_t side = grid.side, count = side * side;
        std::uint8_t* __restrict flags = waiting;
        for (size_t i = 0; i < count; ++i) flags[i] = rises[i] > threshold;
        std::fill_n(flags, side, 0), std::fill_n(flags + count - side, side + 8, 0);
        for (size_t row = 1; row < side; ++row) flags[row * side - 1] = flags[row * side] = 0;
        std::vector<std::uint32_t> cells;
        for (std::uint32_t i = 0; i < count; i += 8) {
            std::uint64_t eight;
            std::memcpy(&eight, flags + i, 8);
            if (!eight) continue;
            std::uint32_t found[9], size = 0;
            for (std::uint32_t k = i; k < i + 8; ++k) found[size] = k, size += flags[k];
            cells.insert(cells.end(), found, found + size);
        }
        return cells;
    }

    void gather(std::uint32_t seed, Side side, std::vector<std::uint32_t>& too_long) {
        const size_t first = members.size();
        const auto width = std::uint32_t(grid.side);
        members.push_back(seed), waiting[seed] = 0;
        for (size_t next = first; next < members.size(); ++next) {
            std::uint32_t found[10], count = 0;
            for (std::uint32_t row = 0, corner = members[next] - width - 1; row < 3; ++row)
                for (std::uint32_t cell = corner + row * width; cell < corner + row * width + 3; ++cell)
                    found[count] = cell, count += waiting[cell], waiting[cell] = 0;
            members.insert(members.end(), found, found + count);
        }
        if (length(first) < options.longest) {
            for (size_t k = first; k < members.size(); ++k) sides[members[k]] |= side;
        } else {
            too_long.insert(too_long.end(), members.begin() + std::ptrdiff_t(first), members.end());
            members.resize(first);
        }
    }

    // Of a bar whose cells would spread as the last members' do.
    float length(size_t first) const {
        const auto count = float(members.size() - first);
        if (count == 1) return 0;
        float x = 0, y = 0, squares = 0;
        for (size_t k = first; k < members.size(); ++k) {
            const auto [u, v] = grid.centre_of(members[k]);
            const float width = grid.width_at(std::sqrt(u * u + v * v));
            x += u * width, y += v * width, squares += (u * u + v * v) * width * width;
        }
        return std::sqrt(12 * greater(0.0f, squares / count - (x * x + y * y) / (count * count)));
    }
};

// A cell that holds something taller than a low thing needs no outline, and would only join others.
void measure_rises(const Cells cells, const float* bare, const float* smooth, const float* stiff, float tallest,
                   float* __restrict up, float* __restrict down) {
    for (size_t i = 0; i < cells.count(); ++i) {
        const float low = cells.lowest[i], top = cells.tops[i], over = top - stiff[i];
        const bool is_low = (bare[i] > 0) | ((top - smooth[i] < tallest) & (smooth[i] - low < tallest));
        up[i] = is_low ? over : 0.0f, down[i] = stiff[i] - low;
    }
}

// How far each cell's points stray from the ground, and how much that says of the ground.
void measure_roughness(const Cells cells, const float* bare, const float* ground, const ObstacleOptions& given,
                       float* __restrict roughness, float* __restrict weights) {
    const float tallest = given.tallest, wall = given.wall_roughness, widest = given.widest;
    for (size_t i = 0; i < cells.count(); ++i) {
        const float over = cells.tops[i] - ground[i], under = ground[i] - cells.lowest[i];
        const bool is_low = (bare[i] > 0) | (over < tallest), is_wall = !is_low & (under > -tallest);
        roughness[i] = is_low ? lesser(greater(over, under), widest) : wall;
        weights[i] = is_low ? 1.0f : is_wall ? 0.5f : 0.0f;
    }
}

}  // namespace

std::vector<Obstacle> find_obstacles(const Cells& cells, const float* levels, const float* bare, const float* smooth,
                                     const float* stiff, const ObstacleOptions& options) {
    require(!options.outlines.empty(), "a patch needs an outline");
    const size_t count = cells.count(), side = cells.grid.side;
    const Buffer<float> first(count), second(count), ground(count), surroundings(count);
    Outliner outliner(cells.grid, options);
    measure_rises(cells, bare, smooth, stiff, options.tallest, first, second);
    outliner.outline(first, OVER), outliner.outline(second, UNDER);
    if (outliner.members.empty()) return {};

    std::copy_n(bare, count, first.data());
    for (const std::uint32_t cell : outliner.members) first[cell] = 0;
    roadplane::smooth(side, levels, first, stiff, options.filling, second, ground);

    measure_roughness(cells, bare, ground, options, first, second);
    // Many patches make rough ground, but a tall one must not hide itself.
    for (const std::uint32_t cell : outliner.members) first[cell] = lesser(first[cell], options.clearance);
    roadplane::smooth(side, first, second, nullptr, options.surroundings, surroundings);

    std::vector<Obstacle> obstacles;
    for (const std::uint32_t cell : outliner.members) {
        const float excess = greater(0.0f, surroundings[cell] - options.smooth);
        const float limit = lesser(options.widest, options.clearance + options.roughness_gain * excess);
        const bool stands = (outliner.sides[cell] & OVER) && cells.tops[cell] - ground[cell] > limit;
        const bool sinks = (outliner.sides[cell] & UNDER) && ground[cell] - cells.lowest[cell] > limit;
        if (stands || sinks)
            obstacles.push_back({cell, ground[cell], stands ? limit : INFINITE, sinks ? limit : INFINITE});
    }
    return obstacles;
}

}  // namespace roadplane
