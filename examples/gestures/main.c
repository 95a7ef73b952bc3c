// Firmware that classifies raw readings. The host's files stand in for an accelerometer.
#include <stdio.h>

#include "gestures.h"

static int read_window(FILE* sensor, float* window) {
  for (int i = 0; i < GESTURES_INPUT_SIZE; ++i) {
    if (fscanf(sensor, "%f,", &window[i]) != 1) return 0;
  }
  return 1;
}

int main(void) {
  for (int gesture = 0; gesture < GESTURES_CLASSES; ++gesture) {
    char path[64];
    snprintf(path, sizeof path, "test/%s.txt", gestures_labels[gesture]);
    FILE* const sensor = fopen(path, "r");
    if (!sensor) {
      perror(path);
      return 1;
    }
    float window[GESTURES_INPUT_SIZE];
    int right = 0, all = 0;
    for (; read_window(sensor, window); ++all) right += gestures_classify(window) == gesture;
    fclose(sensor);
    printf("%-8s %d of %d recognised\n", gestures_labels[gesture], right, all);
  }
  return 0;
}
