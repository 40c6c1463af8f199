// Follows the steps in its arguments, and prints a number for each. The test puts the header and the arrays above.
#include <atomic>
#include <cstdio>
#include <cstring>
#include <string>
#include <thread>

struct Layer {
    alignas(128) char packed[DENSE_PACKED_BYTES + 128] = {};
    alignas(128) char scratch[DENSE_SCRATCH_BYTES + 1] = {};
    int skew = 0;

    int pack() { return dense_pack(w, bias, multiplier, shift, packed + skew); }

    // The library's status, or -1 for a wrong result.
    int call() {
        int8_t out[sizeof expected] = {};
        if (int status = dense(x, packed + skew, out, scratch)) return status;
        return std::memcmp(out, expected, sizeof out) ? -1 : 0;
    }
};

static int race() {
    std::atomic<int> waiting{8}, failures{0};
    std::thread threads[8];
    for (auto &thread : threads)
        thread = std::thread([&] {
            Layer own;
            for (--waiting; waiting;) std::this_thread::yield();
            failures += own.pack() || own.call();
        });
    for (auto &thread : threads) thread.join();
    return failures;
}

int main(int, char **arguments) {
    static Layer layer;
    auto number = [&] { return std::stoull(*++arguments); };
    while (*++arguments) {
        std::string step = *arguments;
        int answer = 0;
        if (step == "pack") answer = layer.pack();
        if (step == "call") answer = layer.call();
        if (step == "path") answer = dense_path();
        if (step == "threads") answer = race();
        if (step == "skew") layer.skew = 16;
        if (step == "tag") std::memcpy(&answer, layer.packed, sizeof answer);
        if (step == "select") answer = dense_select(number(), nullptr);
        if (step == "given") {
            unsigned paths = number();
            const uint64_t record[8] = {number(), number()};
            answer = dense_select(paths, record);
        }
        if (step == "forge") {
            int tag = number();
            std::memcpy(layer.packed, &tag, sizeof tag);
        }
        std::printf("%d ", answer);
    }
}
