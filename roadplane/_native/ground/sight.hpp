// Walking from a cell along its line of sight, or across it, to see whether the ground carries on into it.
#pragma once

#include "ground/steps.hpp"

namespace roadplane {

class LineOfSight {
public:
    LineOfSight(const Cells& cells, size_t cell) : cells(cells), side(int(cells.grid.side)), cell(cell) {
        x = float(cell % side) + 0.5f - cells.grid.middle, y = float(cell / side) + 0.5f - cells.grid.middle;
        out = std::sqrt(x * x + y * y), per_cell = 1 / out;
    }

    float range_at(int inwards) const { return (out - float(inwards)) * cells.grid.width_at(out - float(inwards)); }

    // Whether the flat cell lies on the slope of the ground that two earlier rings show, with gaps between them.
    bool tops_a_ramp(const float* surface, float tolerance, float gentlest, float steepest) const {
        float ranges[3] = {range_at(0)}, levels[3] = {middle_of(cell)};
        int found = 1;
        for (int steps = 2; steps < greater(9.0f, 0.6f * out) && steps < out && found < 3; ++steps) {
            const size_t other = at(steps, 0);
            if (!(cells.lowest[other] < INFINITE)) continue;
            if (cells.tops[other] - lesser(surface[other] + tolerance, cells.lowest[other]) > tolerance) return false;
            ranges[found] = range_at(steps++), levels[found++] = middle_of(other);
        }
        if (found < 3) return false;
        const float slope = (levels[1] - levels[2]) / (ranges[1] - ranges[2]), gap = ranges[0] - ranges[1];
        const float miss = std::abs(levels[0] - levels[1] - slope * gap);
        return slope > gentlest && slope < steepest && miss < tolerance * (1 + gap / 2.5f);
    }

    // Whether steps end the cell's level, the near one above all, and on no side does it go on to ground that is not
    // `sunk`, as a kerb's foot does. Something tall is no rim, and counts against one: a gutter shows between cars.
    bool has_a_rim(const float* surface, float sunk, float step, float tallest) const {
        int rims = 0;
        for (const auto& [inwards, across] : {std::pair(1, 0), {0, 1}, {0, -1}}) {
            float last = cells.lowest[cell];
            for (int steps = 1; steps < 12 && steps < out; ++steps) {
                const size_t other = at(steps * inwards, float(steps * across));
                const float low = cells.lowest[other];
                if (!(low < INFINITE)) continue;
                if (std::abs(low - std::exchange(last, low)) > step) {
                    rims += cells.tops[other] - surface[other] < tallest ? 1 + 2 * inwards : -1;
                    break;
                }
                if (surface[other] - low < sunk) return false;
            }
        }
        return rims > 0;
    }

    // Whether the cell is at, or flush beside, a step across the line of sight that nearer rings have in proportion.
    bool is_on_a_seam(float tolerance, float steepest) const {
        const float top = cells.tops[cell], low = cells.lowest[cell], slack = 1.2f * tolerance;
        const float most = steepest * range_at(0), least = 1.6f * tolerance;
        const auto is_seam = [&](float off, float step) {
            return std::abs(step) > least && std::abs(step) < most && is_shared(off, step / range_at(0));
        };
        if (top - low > most + 2 * slack) return false;
        const float left = beside(0, 1, 3), right = beside(0, -1, 3);
        if (top < greater(left, right) + slack && low > lesser(left, right) - slack && is_seam(0, left - right))
            return true;
        for (const float way : {1, -1}) {
            float near = beside(0, 0, 0), middle = way > 0 ? left : right;
            for (float off = 1; off < 4 && greater(top - near, near - low) < slack + tolerance * off / 3; ++off) {
                const float far = beside(0, way * (off + 1), 3);
                if (is_seam(way * off, way * (far - near))) return true;
                near = std::exchange(middle, far);
            }
        }
        return false;
    }

private:
    // Whether most rings, in to half of the range, have a step of this angle on the bearing so many cells across.
    bool is_shared(float off, float angle) const {
        int alike = 0, unlike = 0, nearest = 0;
        for (int steps = 2; steps < out / 2 && unlike < alike + 4; steps += 2) {
            const float across = off * (1 - float(steps) / out);
            const float share =
                (beside(steps, across + 1, 1) - beside(steps, across - 1, 1)) / (angle * range_at(steps));
            if (share > 0.55f && share < 2) ++alike, nearest = steps;
            unlike += share <= 0.55f;
        }
        return alike >= 3 && alike > unlike && float(nearest) > out / 3;
    }

    float middle_of(size_t one) const { return (cells.lowest[one] + cells.tops[one]) / 2; }

    // The height of the nearest ring, within so many cells in or out; NaN if there is none, or it is not flat.
    float beside(int inwards, float across, int reach) const {
        for (int k = 0; k <= 2 * reach; ++k)
            if (const size_t other = at(inwards + (k % 2 ? k / 2 + 1 : -k / 2), across); cells.lowest[other] < INFINITE)
                return cells.tops[other] - cells.lowest[other] < 0.08f ? middle_of(other) : NOTHING;
        return NOTHING;
    }

    size_t at(int inwards, float across) const {
        const auto index = [this](float from_middle) {
            return std::clamp(int(from_middle + cells.grid.middle), 0, side - 1);
        };
        const float kept = 1 - float(inwards) * per_cell, turned = across * per_cell;
        return size_t(index(y * kept + x * turned) * side + index(x * kept - y * turned));
    }

    const Cells& cells;
    int side;
    size_t cell;
    float x, y, out, per_cell;
};

}  // namespace roadplane
