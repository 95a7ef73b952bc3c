from tercel.ort._binding import IOBinding, OrtValue
from tercel.ort._session import InferenceSession

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
