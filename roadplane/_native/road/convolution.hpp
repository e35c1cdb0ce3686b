// One layer of a network in 8-bit integers, whose sums are exact, so that every processor gives the same bits.
#pragma once

#include "buffers.hpp"

namespace roadplane {

// Activations have 7 bits, so that two products with 8-bit weights fit the 16 bits that AVX2 adds them in.
constexpr int MOST_ACTIVATION = 127;
// Pixels and output channels that are computed together. Sides and channel counts are multiples of these.
constexpr int RUN = 9, GROUP = 16;

// Square, with a pixel's channels together, and a border of one pixel.
struct Image {
    std::uint8_t* values;
    int side, channels;

    static size_t bytes(int side, int channels) { return size_t(side + 2) * (side + 2) * channels; }
    int pitch() const { return (side + 2) * channels; }
    std::uint8_t* at(int row, int column) const { return values + (row + 1) * pitch() + (column + 1) * channels; }
    void fill_border(std::uint8_t value) const;
};

// An output is (the sum of weights times inputs) * gain + bias, rounded down and clipped to an activation.
class Convolution {
public:
    const int outputs, size, inputs;

    // The weights are (outputs, size, size, inputs).
    Convolution(int outputs, int size, int inputs, const std::int8_t* weights, const float* gains, const float* biases);

    // An even size halves the image.
    int stride() const { return 2 - size % 2; }

    // Writes `to`, all but its border.
    void apply(const Image& from, const Image& to) const;

private:
    template <typename Add>
    void apply_with(Image from, Image to, Add add) const;

    struct Group {
        std::vector<int> steps;            // the first of each four terms, in the order in which they are taken
        std::vector<std::int8_t> weights;  // (steps, GROUP, 4)
    };

    std::vector<Group> groups;
    std::vector<float> gains, biases;
};

}  // namespace roadplane
