#include "scan/labels.hpp"

namespace roadplane {

void label(const Binned& points, const std::int32_t* bands, float* heights, std::uint8_t* labels) {
    points.for_each_block([=](size_t start, size_t size, const std::uint32_t* cell) {
        alignas(32) std::int32_t own[BLOCK];
        for (size_t i = 0; i < size; ++i) own[i] = bands[cell[i]];
        float* __restrict height = heights + start;
        std::uint8_t* __restrict label = labels + start;
        for (size_t i = 0; i < size; ++i) {
            const float above = height[i] - Band::surface(own[i]);
            const std::int32_t ground = (above > -Band::under(own[i])) & (above < Band::over(own[i]));
            const std::int32_t invalid = above != above;
            label[i] = std::uint8_t(ground | -invalid);
            height[i] = above;
        }
    });
}

}  // namespace roadplane
