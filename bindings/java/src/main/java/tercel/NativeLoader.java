package tercel;

import java.io.BufferedReader;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.Locale;
import java.util.UUID;

/** Finds and loads the native library, when the first session is made. */
final class NativeLoader {
  static final String VERSION = "0.1.0";

  private static final String LIBRARY = "tercel_jni";
  private static final String FILE_PROPERTY = "tercel.library";
  private static final String FOLDER_PROPERTY = "tercel.tmpdir";

  private static boolean isLoaded;
  private static boolean isReady;

  private NativeLoader() {}

  static synchronized void load() {
    if (isReady) return;
    if (!isLoaded) loadLibrary();
    isLoaded = true;
    String version = Native.version();
    if (!version.equals(VERSION)) {
      throw new UnsatisfiedLinkError("Tercel's jar is version " + VERSION + ", but its native library is "
                                     + version + "; take both from one build");
    }
    Native.initialize();
    isReady = true;
  }

  private static void loadLibrary() {
    String fileName = System.mapLibraryName(LIBRARY);
    String chosen = System.getProperty(FILE_PROPERTY);
    String advice = "";
    try {
      if ("Dalvik".equals(System.getProperty("java.vm.name"))) {
        advice = "Put " + fileName + " for this device's ABI into the app's jniLibs.";
        System.loadLibrary(LIBRARY);
      } else if (chosen != null) {
        advice = "The property " + FILE_PROPERTY + " must name the file " + fileName + ".";
        System.load(new File(chosen).getAbsolutePath());
      } else if (NativeLoader.class.getResource(resource("libraries.txt")) != null) {
        advice = "If the temporary folder is full or may not hold programs, name another with -D"
            + FOLDER_PROPERTY
            + "=FOLDER. If this system is older than the one that built the jar, build it here.";
        loadFromJar(fileName);
      } else {
        advice = "The jar has none for " + platform() + ". Build " + fileName
            + " with TERCEL_BUILD_JAVA=ON, and name it with -D" + FILE_PROPERTY + "=FILE.";
        System.loadLibrary(LIBRARY);
      }
    } catch (IOException | UnsatisfiedLinkError cause) {
      UnsatisfiedLinkError error = new UnsatisfiedLinkError(
          "cannot load Tercel's native library: " + cause.getMessage() + ". " + advice);
      error.initCause(cause);
      throw error;
    }
  }

  /** As CMakeLists.txt names it. */
  private static String platform() {
    String system = System.getProperty("os.name").toLowerCase(Locale.ROOT);
    String processor = System.getProperty("os.arch");
    return (system.startsWith("mac") ? "darwin" : system) + "-"
        + (processor.equals("amd64") ? "x86_64" : processor);
  }

  private static String resource(String name) { return "/tercel/native/" + platform() + "/" + name; }

  private static InputStream open(String name) throws IOException {
    InputStream stream = NativeLoader.class.getResourceAsStream(resource(name));
    if (stream == null) throw new IOException("the jar lacks " + resource(name));
    return stream;
  }

  private static void loadFromJar(String fileName) throws IOException {
    File folder = makePrivateFolder();
    try (BufferedReader names =
             new BufferedReader(new InputStreamReader(open("libraries.txt"), StandardCharsets.UTF_8))) {
      for (String name = names.readLine(); name != null; name = names.readLine()) extract(name, folder);
      System.load(new File(folder, fileName).getPath());
    } finally {
      // A library that has been loaded needs no name, so nothing is left behind even by a crash.
      File[] files = folder.listFiles();
      for (File file : files != null ? files : new File[0]) file.delete();
      folder.delete();
    }
  }

  /** New, and closed to other users, so that none can swap a file in it. API 24 has no java.nio.file. */
  private static File makePrivateFolder() throws IOException {
    String parent = System.getProperty(FOLDER_PROPERTY, System.getProperty("java.io.tmpdir"));
    File folder = new File(parent, "tercel-" + UUID.randomUUID()).getAbsoluteFile();
    if (!folder.mkdir()) throw new IOException("cannot make a folder in " + parent);
    boolean isPrivate = folder.setWritable(false, false) && folder.setExecutable(false, false)
        && folder.setWritable(true, true) && folder.setExecutable(true, true);
    String[] entries = folder.list();
    if (!isPrivate || entries == null || entries.length > 0) {
      folder.delete();
      throw new IOException("cannot keep other users out of " + folder);
    }
    return folder;
  }

  private static void extract(String name, File folder) throws IOException {
    try (InputStream in = open(name); OutputStream out = new FileOutputStream(new File(folder, name))) {
      byte[] block = new byte[1 << 16];
      for (int count = in.read(block); count >= 0; count = in.read(block)) out.write(block, 0, count);
    }
  }
}
