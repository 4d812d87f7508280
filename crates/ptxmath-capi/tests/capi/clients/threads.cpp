#include <ptxm/models.h>
#include <ptxmath.h>

#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "check.h"

int main() {
    ptxmath_evaluator *decoded;
    CHECK(ptxmath_evaluator_new("cos.approx.f32", "sm_61", &decoded) == PTXMATH_OK);
    std::shared_ptr<ptxmath_evaluator> shared(decoded, ptxmath_evaluator_free);

    std::vector<std::thread> threads;
    for (int index = 0; index < 4; index++) {
        threads.emplace_back([=] {
            const std::string name = "mistake" + std::to_string(index);
            ptxmath_evaluator *missing = shared.get();
            CHECK(ptxmath_evaluator_new(name.c_str(), nullptr, &missing) != PTXMATH_OK && !missing);
            for (float x = index; x < 2000; x += 1.25f) {
                const void *operands[] = {&x};
                float y;
                CHECK(ptxmath_evaluator_run(shared.get(), operands, &y, 1) == PTXMATH_OK);
                CHECK(to_bits(y) == to_bits(ptxm_cos_sm6x(x)));
            }
            CHECK(strstr(ptxmath_last_error(), name.c_str()));
        });
    }
    for (auto &thread : threads) thread.join();
}
