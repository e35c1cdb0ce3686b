#include "road/network.hpp"

namespace roadplane {
namespace {

void add_doubled(const Image& small, const Image& to) {
    const int channels = to.channels, side = to.side;
    for (int row = 0; row < side; ++row) {
        const std::uint8_t* from = small.at(row / 2, 0);
        std::uint8_t* sum = to.at(row, 0);
        for (int column = 0; column < side; ++column)
            for (int first = 0; first < channels; first += GROUP) {
                std::uint8_t own[GROUP], more[GROUP];
                std::memcpy(own, sum + column * channels + first, GROUP);
                std::memcpy(more, from + column / 2 * channels + first, GROUP);
                for (int k = 0; k < GROUP; ++k) own[k] = lesser<std::uint8_t>(own[k] + more[k], MOST_ACTIVATION);
                std::memcpy(sum + column * channels + first, own, GROUP);
            }
    }
}

}  // namespace

Network::Network(std::vector<Convolution> given) : layers(std::move(given)) {
    const char* const misfit = "the layers do not fit together";
    require(layers.size() >= 2 && layers.back().size == 1 && layers.back().outputs == HALF_CELLS, misfit);
    int side = WINDOW, channels = CHANNELS;
    std::vector<int> waiting;
    for (const Convolution& layer : layers) {
        require(layer.inputs == channels && (layer.size == 4) == (&layer == &layers.front()), misfit);
        require(side % (RUN * layer.stride()) == 0, misfit);
        if (layer.size == 2) waiting.push_back(channels), kept += Image::bytes(side, channels);
        side /= layer.stride(), channels = layer.outputs;
        largest = greater(largest, Image::bytes(side, channels));
        if (layer.size == 1 && &layer != &layers.back()) {
            require(!waiting.empty() && waiting.back() == channels, misfit);
            waiting.pop_back(), side *= 2;
        }
    }
    require(waiting.empty(), misfit);
}

void Network::run(const std::int8_t* inputs, std::uint8_t* answers) const {
    const size_t room = greater(largest, Image::bytes(WINDOW, CHANNELS));
    const Buffer<std::uint8_t> memory(room + largest + kept);
    std::uint8_t *const turns[] = {memory, memory + room}, *free = memory + room + largest;
    Image image{turns[0], WINDOW, CHANNELS};
    image.fill_border(MOST_INPUT + 1);
    for (int row = 0; row < WINDOW; ++row) {
        const std::int8_t* from = inputs + row * WINDOW * CHANNELS;
        std::uint8_t* __restrict to = image.at(row, 0);
        for (int i = 0; i < WINDOW * CHANNELS; ++i) to[i] = std::uint8_t(from[i] + MOST_INPUT + 1) & MOST_ACTIVATION;
    }
    std::vector<Image> waiting;
    for (const Convolution& layer : layers) {
        if (layer.size == 2) {
            waiting.push_back({free, image.side, image.channels});
            free = std::copy_n(image.values, Image::bytes(image.side, image.channels), free);
        }
        const Image next{turns[image.values == turns[0]], image.side / layer.stride(), layer.outputs};
        next.fill_border(0);
        layer.apply(image, next);
        image = next;
        if (layer.size == 1 && !waiting.empty()) {
            image = waiting.back(), waiting.pop_back();
            add_doubled(next, image);
        }
    }
    for (int row = 0; row < SQUARES; ++row)
        std::copy_n(image.at(row, 0), SQUARES * HALF_CELLS, answers + row * SQUARES * HALF_CELLS);
}

}  // namespace roadplane
