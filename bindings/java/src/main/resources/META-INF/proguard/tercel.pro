# What the native library and a field updater find by name. R8 reads this file from the jar by itself.
-keep,includedescriptorclasses class tercel.Native {
  *;
}
-keep class tercel.Tensor {
  int typeCode;
  int[] shape;
  byte[] array;
  java.nio.ByteBuffer bytes;
}
-keepclassmembers class tercel.NativeHandle {
  volatile int state;
}
