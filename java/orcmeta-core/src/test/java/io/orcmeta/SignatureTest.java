package io.orcmeta;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.lang.invoke.MethodType;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** The JVM links native methods by name alone, so only this test compares their types. */
class SignatureTest {
  private static final Path JAVA = Path.of(System.getProperty("orcmeta.root"), "java");

  /** The compiler derives these from the very types of the exported functions. */
  private static final List<String> IN_RUST =
      new String(Native.signatures(), UTF_8).lines().toList();

  private static String signatureOf(Method method) {
    boolean isStatic = Modifier.isStatic(method.getModifiers());
    String owner = (isStatic ? "static " : "") + method.getDeclaringClass().getSimpleName() + ".";
    return (isStatic && Modifier.isNative(method.getModifiers()) ? "" : owner)
        + method.getName()
        + MethodType.methodType(method.getReturnType(), method.getParameterTypes())
            .toMethodDescriptorString();
  }

  @Test
  void rustAndJavaAgreeOnEveryMethodThatEitherCalls() {
    List<String> inJava =
        Stream.of(Native.class, Native.Callback.class)
            .flatMap(type -> Stream.of(type.getDeclaredMethods()))
            .filter(method -> !method.isSynthetic())
            .map(SignatureTest::signatureOf)
            .toList();
    List<String> differences = new ArrayList<>();
    inJava.stream()
        .filter(it -> !IN_RUST.contains(it))
        .forEach(it -> differences.add("Java " + it));
    IN_RUST.stream()
        .filter(it -> !inJava.contains(it))
        .forEach(it -> differences.add("Rust " + it));
    assertEquals(List.of(), differences, "only one side has these; see also signature.rs");
  }

  /** A lookup of any other class, constructor, method or field must join {@code signature.rs}. */
  @Test
  void nothingCrossesThatTheComparisonDoesNotSee() throws IOException {
    assertEquals(
        List.of("jvm.rs: GetMethodID", "jvm.rs: GetStaticMethodID"),
        find("native/src", "FindClass|RegisterNatives|Get(Static)?(Method|Field)ID"));
    assertEquals(List.of("boundary.rs: \"Java_"), find("native/src", "\"Java_|fn Java_"));
    assertEquals(
        List.of("Native.java"),
        find("orcmeta-core/src/main", "(?m)^ +(\\w+ )*native \\S+ \\w+\\(").stream()
            .map(found -> found.split(":")[0])
            .distinct()
            .toList());
  }

  /** Every match of {@code pattern} in the sources under {@code folder}, after its file's name. */
  private static List<String> find(String folder, String pattern) throws IOException {
    List<String> found = new ArrayList<>();
    try (Stream<Path> files = Files.walk(JAVA.resolve(folder))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        Pattern.compile(pattern)
            .matcher(Files.readString(file))
            .results()
            .forEach(match -> found.add(file.getFileName() + ": " + match.group()));
      }
    }
    return found.stream().sorted().toList();
  }
}
