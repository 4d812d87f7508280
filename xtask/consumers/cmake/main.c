#include <ptxm/models.h>
#include <ptxmath.h>

/* A GPU's 4.6875 / 0.9375 is one ulp above 5. */
int main(void) {
    int right = ptxmath_div_full(4.6875f, 0.9375f) == 0x1.400002p2f;
    return right && ptxm_ex2_sm75(0.3f) == ptxmath_ex2(0.3f) ? 0 : 1;
}
