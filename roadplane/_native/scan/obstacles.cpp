#include "scan/obstacles.hpp"

#include "buffers.hpp"
#include "scan/marks.hpp"

namespace roadplane {
namespace {

enum Side : std::uint8_t { OVER = 1, UNDER = 2, RIDGE = 4 };

// Without a branch, which would go either way.
template <typename Test>
void keep(std::vector<std::uint32_t>& cells, Test test) {
    size_t count = 0;
    for (const std::uint32_t cell : cells) cells[count] = cell, count += test(cell);
    cells.resize(count);
}

// Finds patches of joined cells that all stand out from the stiff surface, and are too short to be a kerb or a bank.
class Outliner {
public:
    std::vector<std::uint32_t> members;
    Buffer<std::uint8_t> sides;

    Outliner(const Cells& cells, const ObstacleOptions& given)
        : sides(cells.count(), 0), grid(cells.grid), spans(cells.spans), options(given), waiting(cells.count(), 0) {
        members.reserve(cells.count() / 8);
    }

    // rise(cell) is how far a cell stands out on that side.
    template <typename Rise>
    void outline(Rise rise, Side side) {
        std::vector<std::uint32_t> seeds = cells_over(rise, options.outlines[0] * options.clearance), too_long;
        // A thing that touches a kerb or long grass is outlined again, further from the surface.
        for (size_t next = 1; !seeds.empty(); ++next) {
            for (const std::uint32_t seed : seeds)
                if (waiting[seed]) gather(seed, side, too_long);
            if (next == options.outlines.size()) break;
            seeds.clear();
            for (const std::uint32_t cell : too_long)
                if (rise(cell) > options.outlines[next] * options.clearance) seeds.push_back(cell), waiting[cell] = 1;
            too_long.clear();
        }
        // A kerb stands out by half its height. What stands out further, however long, is a beam or a log.
        if (side == OVER)
            for (const std::uint32_t cell : too_long) members.push_back(cell), sides[cell] |= RIDGE;
    }

private:
    const Grid grid;
    const Spans& spans;
    const ObstacleOptions& options;
    Buffer<std::uint8_t> waiting;

    // Also sets them waiting. The outermost cells, where no point falls, are left out.
    template <typename Rise>
    std::vector<std::uint32_t> cells_over(const Rise rise, float threshold) {
        const size_t side = grid.side, count = side * side;
        std::uint8_t* flags = waiting;
        spans.for_each_row([=](size_t at, size_t size) {
            alignas(64) std::uint8_t row[Grid::MOST_SIDE];
            for (size_t i = 0; i < size; ++i) row[i] = rise(at + i) > threshold;
            std::memcpy(flags + at, row, size);
        });
        std::fill_n(flags, side, 0), std::fill_n(flags + count - side, side, 0);
        for (size_t row = 1; row < side; ++row) flags[row * side - 1] = flags[row * side] = 0;
        std::vector<std::uint32_t> cells;
        cells.reserve(count / 8);
        for_each_marked(flags, count, [&](size_t cell) { cells.push_back(std::uint32_t(cell)); });
        return cells;
    }

    void gather(std::uint32_t seed, Side side, std::vector<std::uint32_t>& too_long) {
        const size_t first = members.size();
        const auto width = std::uint32_t(grid.side);
        members.push_back(seed), waiting[seed] = 0;
        for (size_t next = first; next < members.size(); ++next) {
            std::uint32_t around = 0;
            const std::uint32_t corner = members[next] - width - 1;
            for (std::uint32_t k = 0; k < 9; ++k) around |= std::uint32_t(waiting[corner + k / 3 * width + k % 3]) << k;
            for (; around; around &= around - 1) {
                const auto k = std::uint32_t(lowest_bit(around)), cell = corner + k / 3 * width + k % 3;
                members.push_back(cell), waiting[cell] = 0;
            }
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

// How far each cell's points stray from the ground, and how much that says of the ground.
void measure_roughness(size_t count, const float* lowest, const float* tops, const float* bare, const float* ground,
                       const ObstacleOptions& given, float* __restrict roughness, float* __restrict weights) {
    const float tallest = given.tallest, wall = given.wall_roughness, widest = given.widest;
    for (size_t i = 0; i < count; ++i) {  // vectorised
        const float over = tops[i] - ground[i], under = ground[i] - lowest[i];
        const bool is_low = (bare[i] > 0) | (over < tallest), is_wall = !is_low & (under > -tallest);
        roughness[i] = is_low ? lesser(greater(over, under), widest) : wall;
        weights[i] = is_low ? 1.0f : is_wall ? 0.5f : 0.0f;
    }
}

// How far the surface falls across a cell.
float fall_at(const Grid& grid, size_t cell, const float* surface) {
    const auto change = [=](size_t step) { return std::abs(surface[cell + step] - surface[cell - step]) / 2; };
    return change(1) + change(grid.side);
}

// How far over the ground, and under it, a cell must reach to hold an obstacle.
std::pair<float, float> limits_at(const Grid& grid, size_t cell, float fall, float roughness,
                                  const ObstacleOptions& options) {
    const float on_bank = options.bank_gain * greater(0.0f, fall - options.bank);
    const auto limit_beyond = [&](float smooth) {
        const float excess = greater(0.0f, roughness - smooth);
        return lesser(options.widest, options.clearance + options.roughness_gain * excess) + on_bank;
    };
    const auto [x, y] = grid.centre_of(cell);
    const float widening = grid.width_at(std::sqrt(x * x + y * y)) / grid.cell - 1;
    // A far gutter is as low as a hole, so only what stands has the benefit of the distance.
    return {limit_beyond(options.smooth * (1 + options.smooth_growth * widening)), limit_beyond(options.smooth)};
}

}  // namespace

std::vector<Obstacle> find_obstacles(const Cells& cells, const Followed& followed, const ObstacleOptions& options) {
    require(!options.outlines.empty(), "a patch needs an outline");
    const float *lowest = cells.lowest, *tops = cells.tops, *bare = followed.bare, *smooth = followed.smooth;
    float* ground = followed.stiff;
    Outliner outliner(cells, options);
    // A cell that holds something taller than a low thing needs no outline, and would only join others.
    const auto rise = [=, tallest = options.tallest](size_t i) {
        const float over = tops[i] - ground[i];
        const bool is_low = (bare[i] > 0) | ((tops[i] - smooth[i] < tallest) & (smooth[i] - lowest[i] < tallest));
        return (is_low & (lowest[i] < INFINITE)) ? over : 0.0f;
    };
    outliner.outline(rise, OVER);
    outliner.outline([=](size_t i) { return ground[i] - lowest[i]; }, UNDER);
    if (outliner.members.empty()) return {};

    const Spans& spans = cells.spans;
    const Buffer<float> weights(cells.count()), roughness(cells.count()), surroundings(cells.count());
    spans.for_each_row([&](size_t at, size_t count) { std::copy_n(bare + at, count, weights + at); });
    for (const std::uint32_t cell : outliner.members) weights[cell] = 0;
    roadplane::smooth({spans, followed.levels, weights}, options.filling, NOWHERE_BEYOND, ground);

    spans.for_each_row([&](size_t at, size_t count) {
        measure_roughness(count, lowest + at, tops + at, bare + at, ground + at, options, roughness + at, weights + at);
        std::fill_n(surroundings + at, count, 0.0f);
    });
    // Many patches make rough ground, but a tall one must not hide itself, nor a flat top.
    for (const std::uint32_t cell : outliner.members) {
        const auto is_level = [&](size_t other) {
            return std::abs(tops[other] - tops[cell]) < options.top_share * options.clearance;
        };
        const bool on_top =
            is_level(cell - 1) + is_level(cell + 1) + is_level(cell - spans.side) + is_level(cell + spans.side) > 2;
        roughness[cell] = on_top ? 0 : lesser(roughness[cell], options.clearance);
    }
    roadplane::smooth({spans, roughness, weights}, options.surroundings, NOWHERE_BEYOND, surroundings);

    keep(outliner.members, [&](size_t cell) {
        return greater(tops[cell] - ground[cell], ground[cell] - lowest[cell]) > options.clearance;
    });
    std::vector<Obstacle> obstacles;
    for (const std::uint32_t cell : outliner.members) {
        const float fall = fall_at(cells.grid, cell, ground);
        const auto [over, under] = limits_at(cells.grid, cell, fall, surroundings[cell], options);
        // A bank's crest is a ridge too.
        const bool is_beam =
            (outliner.sides[cell] & RIDGE) && over < options.ridge * options.clearance && fall < options.bank / 2;
        const bool stands = ((outliner.sides[cell] & OVER) || is_beam) && tops[cell] - ground[cell] > over;
        const bool sinks = (outliner.sides[cell] & UNDER) && ground[cell] - lowest[cell] > under;
        if (stands || sinks)
            obstacles.push_back({cell, ground[cell], stands ? over : INFINITE, sinks ? under : INFINITE});
    }
    return obstacles;
}

}  // namespace roadplane
