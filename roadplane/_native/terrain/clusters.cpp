#include "terrain/clusters.hpp"

namespace roadplane::terrain {
namespace {

// Voxels that share a key are two million apart.
std::uint64_t key_of(std::int64_t x, std::int64_t y, std::int64_t z) {
    return (std::uint64_t(x) << 42) + (std::uint64_t(y) << 21) + std::uint64_t(z);
}

}  // namespace

Voxels::Slot& Voxels::slot_for(std::uint64_t key) {
    // Voxels over each other get slots side by side, and so share cache lines.
    for (size_t at = scramble(key >> 21, 0) + key;; ++at)
        if (Slot& slot = slots[at & (slots.size() - 1)]; slot.voxel == NONE || slot.key == key) return slot;
}

Index Voxels::add(const Point& p) {
    if (2 * keys.size() > slots.size()) {
        slots.assign(2 * slots.size(), {});
        for (size_t i = 0; i < keys.size(); ++i) slot_for(keys[i]) = {keys[i], Index(i)};
    }
    const std::uint64_t key = key_of(round_down(p.x / size.x), round_down(p.y / size.y), round_down(p.z / size.z));
    Slot& slot = slot_for(key);
    if (slot.voxel == NONE)
        slot = {key, Index(keys.size())}, keys.push_back(key), voxels.push_back({p.x, p.y, p.z, 0, 0});
    ++voxels[slot.voxel].count;
    return slot.voxel;
}

void Voxels::join() {
    std::vector<Index> parents(keys.size());
    std::iota(parents.begin(), parents.end(), 0);
    for (Index i = 0; i < Index(keys.size()); ++i)
        for (int k = 0; k < 13; ++k)
            if (const Index other = slot_for(keys[i] + key_of(k / 9 - 1, k / 3 % 3 - 1, k % 3 - 1)).voxel;
                other != NONE)
                join_sets(parents.data(), i, other);
    for (Index i = 0; i < Index(keys.size()); ++i) voxels[i].cluster = root_of(parents.data(), i);
}

}  // namespace roadplane::terrain
