package_name = "onnxruntime"
# The release whose Python interface this follows. Programs compare it with the oldest that they accept.
__version__ = "1.32.0"
