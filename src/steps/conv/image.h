// Channels-last images, as the fused convolutions see them. A 1-D signal is an image of one line.
#pragma once

#include <vector>

#include "ops/conv/conv_shape.h"
#include "steps/fused.h"

namespace tercel {

struct ImageWindow {
  int64_t images = 0;
  WindowAxis vertical;
  WindowAxis horizontal;

  ImageWindow(int64_t batch, const WindowAxes& axes)
      : images(batch), vertical(axes.size() == 2 ? axes[0] : WindowAxis()), horizontal(axes.back()) {}

  int64_t taps() const { return vertical.kernel * horizontal.kernel; }
  int64_t output_pixels() const { return images * vertical.output * horizontal.output; }
  int64_t padded_height() const { return vertical.pad_begin + vertical.input + vertical.pad_end; }
  int64_t padded_width() const { return horizontal.pad_begin + horizontal.input + horizontal.pad_end; }
  bool is_padded() const { return padded_height() != vertical.input || padded_width() != horizontal.input; }
};

/// The distances in an input, in elements. Channels first, each channel is a plane; otherwise there is one.
struct ImageLayout {
  ImageLayout(const ImageWindow& window, int64_t channels, bool channels_first = false)
      : planes(channels_first ? channels : 1),
        pixel(channels / planes),
        line(window.horizontal.input * pixel),
        plane(window.vertical.input * line) {}

  int64_t image() const { return planes * plane; }

  int64_t planes;
  int64_t pixel;
  int64_t line;
  int64_t plane;
};

/// Consecutive outputs of one signal, with a window over the inputs that they read.
struct SignalPart {
  ImageWindow window;
  int64_t first_input;
  int64_t first_output;
};

/// True for images of one line, nearly all of whose outputs read no padding.
bool is_long_padded_signal(const ImageWindow& window);
/// For such a signal: those outputs, and the ones before and after them, if there are any.
std::vector<SignalPart> split_signal(const ImageWindow& window);

/// [batch, spatial..., channels] to [batch, channels, spatial...], and back.
Dims channels_first(Dims shape);
Dims channels_last(Dims shape);

/// The shape of input 0, channels first. If its rank is unknown, it is taken to be that of the weights.
Dims channels_first_input(const InferContext& context);

/// A padded line has that line of each plane in turn.
int64_t padded_line_elements(const ImageWindow& window, const ImageLayout& layout);

/// Input 0 with its padding written out, in scratch memory, or the input itself if it needs no copy.
const void* padded_image(RunContext& context, const ImageWindow& window, const ImageLayout& layout,
                         const InputElements& elements);
/// The same for the lines that a band reads.
const void* padded_band(const Band& band, const ImageWindow& window, const ImageLayout& layout,
                        const InputElements& elements);

}  // namespace tercel
