package io.orcmeta;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.WeakReference;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Each test starts a JVM of its own, since a library is loaded once. */
@Timeout(300)
class LoaderTest {
  private static final Path LIBRARY =
      Fixtures.ROOT.resolve(
          "target/java/native/linux-"
              + System.getProperty("os.arch").replace("amd64", "x86_64")
              + "/liborcmeta_jni.so");

  @TempDir Path folder;

  @Test
  void itLoadsInSeveralClassLoadersAndAgainAfterTheyAreGoneLeavingNoFiles() throws Exception {
    assertEquals("400 400 collected 400", guest("-Djava.io.tmpdir=" + folder));
    try (Stream<Path> left = Files.list(folder)) {
      assertEquals(List.of(), left.toList());
    }
  }

  @Test
  void anInterruptedThreadCanBeTheFirstToLoadIt() throws Exception {
    assertEquals("400 400 collected 400", guest("-Dinterrupted=true"));
  }

  @Test
  void anInstalledLibraryServesSeveralClassLoadersToo() throws Exception {
    assertEquals("400 400 collected 400", guest("-Dorcmeta.native.path=" + LIBRARY));
  }

  @Test
  void aFolderThatCannotBeUsedNamesTheWaysOut() throws Exception {
    String error = guest("-Dorcmeta.native.folder=" + folder.resolve("absent"));
    for (String part :
        List.of("absent", "noexec", "orcmeta.native.folder", "orcmeta.native.path")) {
      assertTrue(error.contains(part), error);
    }
  }

  @Test
  void aWrongPathIsNamed() throws Exception {
    String error = guest("-Dorcmeta.native.path=" + folder.resolve("absent.so"));
    assertTrue(error.contains("absent.so") && error.contains("orcmeta.native.path"), error);
  }

  @Test
  void aLibraryOfAnotherVersionIsRefused() {
    String error =
        assertThrows(UnsatisfiedLinkError.class, () -> NativeLoader.checkVersion("0.9.0"))
            .getMessage();
    assertTrue(error.contains("0.9.0") && error.contains(OrcMeta.VERSION), error);
  }

  @Test
  void theLibraryExportsItsNativeMethodsAndNothingElse() throws Exception {
    String symbols =
        Fixtures.run(
            List.of("nm", "-D", "--defined-only", "--format=just-symbols", LIBRARY.toString()));
    Stream<String> declared =
        Stream.of(Native.class.getDeclaredMethods())
            .filter(method -> java.lang.reflect.Modifier.isNative(method.getModifiers()))
            .map(method -> "Java_io_orcmeta_Native_" + method.getName());
    assertEquals(declared.sorted().toList(), symbols.lines().sorted().toList());
    assertTrue(
        Fixtures.run(List.of("readelf", "-d", LIBRARY.toString())).contains("[liborcmeta_jni.so]"));
  }

  private static String guest(String property) throws Exception {
    String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
    return Fixtures.run(
        List.of(
            java,
            "-Xcheck:jni",
            "-XX:TieredStopAtLevel=1",
            property,
            "-cp",
            Path.of(classes(Guest.class).toURI()).toString(),
            Guest.class.getName(),
            classes(Tail.class).toString(),
            Fixtures.file("block_padding").toString()));
  }

  private static URL classes(Class<?> type) {
    return type.getProtectionDomain().getCodeSource().getLocation();
  }

  /** Uses the library as an application server would, with none of it on its own class path. */
  static final class Guest {
    private Guest() {}

    public static void main(String[] arguments) throws Exception {
      URL[] library = {URI.create(arguments[0]).toURL()};
      Path file = Path.of(arguments[1]);
      try {
        WeakReference<ClassLoader> discarded = useTwoAtOnce(library, file);
        while (discarded.get() != null) {
          System.gc();
          Thread.sleep(20);
        }
        System.out.print("collected " + rows(new URLClassLoader(library, null), file));
      } catch (java.lang.reflect.InvocationTargetException e) {
        System.out.print(e.getCause());
      }
    }

    private static WeakReference<ClassLoader> useTwoAtOnce(URL[] library, Path file)
        throws Exception {
      try (URLClassLoader first = new URLClassLoader(library, null);
          URLClassLoader second = new URLClassLoader(library, null)) {
        System.out.print(rows(first, file) + " " + rows(second, file) + " ");
        return new WeakReference<>(first);
      }
    }

    private static Object rows(ClassLoader loader, Path file) throws Exception {
      Class<?> type = loader.loadClass("io.orcmeta.Tail");
      if (Boolean.getBoolean("interrupted")) {
        Thread.currentThread().interrupt();
      }
      try (AutoCloseable tail =
          (AutoCloseable) type.getMethod("open", Path.class).invoke(null, file)) {
        Thread.interrupted();
        return type.getMethod("countRows").invoke(tail);
      }
    }
  }
}
