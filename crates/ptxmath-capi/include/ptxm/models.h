/* The interface of bcarlet/ptx-math, served by ptxmath: link with -lptxmath instead of -lptxm.
 *
 * ptxm_OP_ARCH(x) is OP.approx.f32 on that architecture. As in that library, sqrt_sm5x is the
 * result of sm_50 alone: sm_52 and sm_53 give that of sqrt_sm6x. */

#ifndef PTXMATH_PTXM_MODELS_H
#define PTXMATH_PTXM_MODELS_H

#ifdef __cplusplus
extern "C" {
#endif

float ptxm_rcp_sm5x(float x);
float ptxm_sqrt_sm5x(float x);
float ptxm_rsqrt_sm5x(float x);
float ptxm_sin_sm5x(float x);
float ptxm_cos_sm5x(float x);
float ptxm_lg2_sm5x(float x);
float ptxm_ex2_sm5x(float x);

float ptxm_rcp_sm6x(float x);
float ptxm_sqrt_sm6x(float x);
float ptxm_rsqrt_sm6x(float x);
float ptxm_sin_sm6x(float x);
float ptxm_cos_sm6x(float x);
float ptxm_lg2_sm6x(float x);
float ptxm_ex2_sm6x(float x);

float ptxm_rcp_sm70(float x);
float ptxm_sqrt_sm70(float x);
float ptxm_rsqrt_sm70(float x);
float ptxm_sin_sm70(float x);
float ptxm_cos_sm70(float x);
float ptxm_lg2_sm70(float x);
float ptxm_ex2_sm70(float x);

float ptxm_rcp_sm75(float x);
float ptxm_sqrt_sm75(float x);
float ptxm_rsqrt_sm75(float x);
float ptxm_sin_sm75(float x);
float ptxm_cos_sm75(float x);
float ptxm_lg2_sm75(float x);
float ptxm_ex2_sm75(float x);

#ifdef __cplusplus
}
#endif

#endif
