// Points joined into clusters through voxels that touch, at a face, an edge or a corner.
#pragma once

#include "terrain/tin.hpp"

namespace roadplane::terrain {

class Voxels {
public:
    struct Voxel {
        double x, y, z;  // of its first point
        double count, cluster;
    };

    explicit Voxels(const Point& size) : size(size) {}
    // Returns the number of the point's voxel.
    Index add(const Point& p);
    // Sets each voxel's cluster to the number of that cluster's first voxel.
    void join();

    std::vector<Voxel> voxels;

private:
    struct Slot {
        std::uint64_t key;
        Index voxel = NONE;
    };
    Slot& slot_for(std::uint64_t key);

    Point size;
    std::vector<Slot> slots{1024};
    std::vector<std::uint64_t> keys;
};

}  // namespace roadplane::terrain
