// The probability of each class, from a decision for each pair of classes.
#ifndef TERCEL_SVM_PROBABILITIES_C
#define TERCEL_SVM_PROBABILITIES_C

#include <math.h>
#include <stdint.h>

#include "float_math.c"
#include "sigmoid_of.c"

static float tercel_inner_product(const float* a, const float* b, int32_t count) {
  float sum = 0.0f;
  for (int32_t i = 0; i < count; ++i) sum = TERCEL_FMA(a[i], b[i], sum);
  return sum;
}

static void tercel_coupling_matrix(const float* decisions, const float* sigmoids, float* q, int32_t classes) {
  for (int32_t i = 0; i < classes; ++i) q[i * classes + i] = 0.0f;
  for (int32_t i = 0; i < classes; ++i) {
    for (int32_t j = i + 1; j < classes; ++j, sigmoids += 2) {
      const float against = *decisions++ * tercel_flash_float(sigmoids) + tercel_flash_float(sigmoids + 1);
      float wins = tercel_sigmoid_of(-against), loses = tercel_sigmoid_of(against);
      if (wins < 1e-7f) wins = 1e-7f;
      if (loses < 1e-7f) loses = 1e-7f;
      q[i * classes + i] += loses * loses;
      q[j * classes + j] += wins * wins;
      q[i * classes + j] = q[j * classes + i] = -wins * loses;
    }
  }
}

// Finds the distribution p that minimises p'Qp, and stops as early as LIBSVM does.
static void tercel_couple(const float* q, float* p, float* gradient, int32_t classes) {
  for (int32_t i = 0; i < classes; ++i) p[i] = 1.0f / (float)classes;
  for (int32_t i = 0; i < classes; ++i) gradient[i] = tercel_inner_product(p, q + i * classes, classes);
  for (int sweep = 0; sweep < 100; ++sweep) {
    const float level = tercel_inner_product(p, gradient, classes);
    int is_settled = 1;
    for (int32_t i = 0; i < classes; ++i) is_settled &= fabsf(gradient[i] - level) < 0.005f / (float)classes;
    if (is_settled) return;
    for (int32_t i = 0; i < classes; ++i) {
      const float step = (tercel_inner_product(p, gradient, classes) - gradient[i]) / q[i * classes + i];
      p[i] += step;
      for (int32_t j = 0; j < classes; ++j) {
        p[j] /= 1.0f + step;
        gradient[j] = (gradient[j] + step * q[i * classes + j]) / (1.0f + step);
      }
    }
  }
}

// The constant `sigmoids` has a slope and an offset for each pair. `work` has classes + 1 rows of classes.
static void tercel_svm_probabilities(const float* decisions, const float* sigmoids, float* y, float* work,
                                     int32_t rows, int32_t classes) {
  for (; rows > 0; --rows, decisions += classes * (classes - 1) / 2, y += classes) {
    tercel_coupling_matrix(decisions, sigmoids, work + classes, classes);
    tercel_couple(work + classes, y, work, classes);
  }
}

#endif
