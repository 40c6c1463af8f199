// Runs one int8 layer in XNNPACK or ruy, on one thread, with weights packed beforehand.
//
//   driver LIBRARY KERNEL HEIGHT WIDTH CHANNELS FILTERS INPUT_ZERO OUTPUT_ZERO < operands > output
//
// A dense layer has one row of WIDTH samples. The others have a 3x3 window with "same" padding.

#include <ruy/ruy.h>
#include <xnnpack.h>

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <functional>
#include <string>
#include <vector>

// The trace is cut where this runs.
extern "C" __attribute__((noinline)) void trace_marker() { asm volatile(""); }

template <typename T>
std::vector<T> read_values(size_t count) {
    std::vector<T> values(count + XNN_EXTRA_BYTES);
    if (std::fread(values.data(), sizeof(T), count, stdin) != count) std::abort();
    return values;
}

struct Layer {
    std::string kernel;
    int height, width, channels, filters, input_zero, output_zero;
    std::vector<int8_t> input = read_values<int8_t>(height * width * channels);
    std::vector<int8_t> weights =
        read_values<int8_t>(filters * (kernel == "dense" ? channels : kernel == "conv2d" ? 9 * channels : 9));
    std::vector<int32_t> bias = read_values<int32_t>(filters);
    std::vector<int32_t> multiplier = read_values<int32_t>(filters);
    std::vector<int32_t> shift = read_values<int32_t>(filters);
    std::vector<int8_t> output = std::vector<int8_t>(height * width * filters);
};

void require(xnn_status status) {
    if (status != xnn_status_success) std::abort();
}

std::function<void()> with_xnnpack(Layer &l) {
    std::vector<float> scales;
    for (int f = 0; f < l.filters; f++) scales.push_back(std::ldexp(double(l.multiplier[f]), l.shift[f] - 31));
    xnn_operator_t op;
    require(xnn_initialize(nullptr));
    if (l.kernel == "dense") {
        require(xnn_create_fully_connected_nc_qs8_qc8w(l.channels, l.filters, l.channels, l.filters, l.input_zero, 1,
                                                       scales.data(), l.weights.data(), l.bias.data(), l.output_zero,
                                                       1, -128, 127, 0, nullptr, nullptr, &op));
        require(xnn_reshape_fully_connected_nc_qs8_qc8w(op, l.width, nullptr));
        require(xnn_setup_fully_connected_nc_qs8_qc8w(op, l.input.data(), l.output.data()));
    } else {
        const bool depthwise = l.kernel != "conv2d";
        const int groups = depthwise ? l.channels : 1;
        require(xnn_create_convolution2d_nhwc_qs8_qc8w(
            1, 1, 1, 1, 3, 3, 1, 1, 1, 1, groups, l.channels / groups, l.filters / groups, l.channels, l.filters,
            l.input_zero, 1, scales.data(), l.weights.data(), l.bias.data(), l.output_zero, 1, -128, 127,
            depthwise ? XNN_FLAG_DEPTHWISE_CONVOLUTION : 0, nullptr, nullptr, &op));
        size_t size, alignment;
        require(xnn_reshape_convolution2d_nhwc_qs8_qc8w(op, 1, l.height, l.width, &size, &alignment, nullptr, nullptr,
                                                        nullptr));
        require(xnn_setup_convolution2d_nhwc_qs8_qc8w(op, std::aligned_alloc(128, size + 128), l.input.data(),
                                                      l.output.data()));
    }
    return [op] { require(xnn_run_operator(op, nullptr)); };
}

std::function<void()> with_ruy(Layer &l) {
    ruy::Matrix<int8_t> weights, input, output;
    ruy::MakeSimpleLayout(l.filters, l.channels, ruy::Order::kRowMajor, weights.mutable_layout());
    ruy::MakeSimpleLayout(l.channels, l.width, ruy::Order::kColMajor, input.mutable_layout());
    ruy::MakeSimpleLayout(l.filters, l.width, ruy::Order::kColMajor, output.mutable_layout());
    weights.set_data(l.weights.data());
    weights.set_cache_policy(ruy::CachePolicy::kAlwaysCache);
    input.set_data(l.input.data());
    input.set_zero_point(l.input_zero);
    output.set_data(l.output.data());
    output.set_zero_point(l.output_zero);
    ruy::MulParams<int32_t, int8_t> params;
    params.set_bias(l.bias.data());
    params.set_multiplier_fixedpoint_perchannel(l.multiplier.data());
    params.set_multiplier_exponent_perchannel(l.shift.data());
    return [=, context = new ruy::Context]() mutable { ruy::Mul(weights, input, params, context, &output); };
}

int main(int, char **argv) {
    const auto number = [&](int position) { return std::atoi(argv[position]); };
    Layer layer{argv[2], number(3), number(4), number(5), number(6), number(7), number(8)};
    const auto run = std::string(argv[1]) == "ruy" ? with_ruy(layer) : with_xnnpack(layer);
    run();  // The first call resolves symbols and fills ruy's caches.
    std::fill(layer.output.begin(), layer.output.end(), 0);
    trace_marker();
    run();
    trace_marker();
    std::fwrite(layer.output.data(), 1, layer.output.size(), stdout);
}
