"""A replacement for the script keras_lite_convertor.py, and for the boards' module keras_lite."""

from tercel.keras_lite._model import Model, save
from tercel.keras_lite._reader import Data_reader

__all__ = ["Data_reader", "Model", "save"]
