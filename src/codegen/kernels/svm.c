// A support vector machine's decision for each pair of classes. A regressor has one pair.
#ifndef TERCEL_SVM_C
#define TERCEL_SVM_C

#include <math.h>
#include <stdint.h>

#include "class_pair.c"
#include "sum.c"
#include "tanh_of.c"

enum { TERCEL_SVM_POLYNOMIAL, TERCEL_SVM_RADIAL, TERCEL_SVM_SIGMOID };

typedef struct {
  // Class by class, each support vector, and then its coefficient against each other class.
  const float* vectors;
  const int32_t* vectors_of_class;
  const float* intercepts;
  int32_t rows, features, classes, stride, degree;
  float gamma, offset;
} tercel_svm_layer;

TERCEL_INLINE float tercel_similarity(const tercel_svm_layer* layer, const float* x, const float* vector,
                                      int kind) {
  tercel_sum sum = 0.0f;
  float power = 1.0f;
  for (int32_t i = 0; i < layer->features; ++i) {
    const float v = tercel_flash_float(vector + i), difference = x[i] - v;
    sum = kind == TERCEL_SVM_RADIAL ? TERCEL_ADD_PRODUCT(sum, difference, difference)
                                    : TERCEL_ADD_PRODUCT(sum, x[i], v);
  }
  if (kind == TERCEL_SVM_RADIAL) return tercel_exp_of(-layer->gamma * sum);
  float base = layer->gamma * sum + layer->offset;
  if (kind == TERCEL_SVM_SIGMOID) return tercel_tanh_of(base);
  for (int32_t degree = layer->degree; degree > 0; degree >>= 1, base *= base) {
    if (degree & 1) power *= base;
  }
  return power;
}

static void tercel_svm(const tercel_svm_layer* layer, const float* x, float* y, int kind) {
  const int32_t classes = layer->classes;
  for (int32_t row = 0; row < layer->rows; ++row, x += layer->features, y += layer->stride) {
    const float* w = layer->vectors;
    for (int32_t i = 0; i < classes * (classes - 1) / 2; ++i)
      y[i] = tercel_flash_float(layer->intercepts + i);
    for (int32_t own = 0; own < classes; ++own) {
      for (int32_t left = tercel_flash_int(layer->vectors_of_class + own); left > 0; --left) {
        const float similarity = tercel_similarity(layer, x, w, kind);
        w += layer->features;
        for (int32_t other = 0; other < classes; ++other) {
          if (other == own) continue;
          float* const decision = y + (own < other ? tercel_class_pair(own, other, classes)
                                                   : tercel_class_pair(other, own, classes));
          *decision = TERCEL_FMA(similarity, tercel_flash_float(w++), *decision);
        }
      }
    }
  }
}

#endif
