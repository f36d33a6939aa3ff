package io.orcmeta.testing;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Supplier;

/** A process that a test starts, talks to in lines, and kills. */
public final class Child implements AutoCloseable {
  /** Only a test that is failing waits this long. */
  private static final Duration PATIENCE = Duration.ofMinutes(5);

  private final List<String> lines = new CopyOnWriteArrayList<>();
  private final Process process;
  private final Thread reader;

  public Child(List<String> command) throws IOException {
    process = new ProcessBuilder(command).redirectErrorStream(true).start();
    reader = new Thread(this::read);
    reader.setDaemon(true);
    reader.start();
  }

  /** Runs a class of the tests' class path, with the JVM options of {@code child.options}. */
  public static Child java(String mainClass, String... arguments) throws IOException {
    return javaOn(System.getProperty("java.class.path"), mainClass, arguments);
  }

  /** As {@link #java}, on another class path. */
  public static Child javaOn(String classPath, String mainClass, String... arguments)
      throws IOException {
    List<String> command = jvm(classPath);
    command.addAll(List.of(Child.class.getName(), mainClass));
    command.addAll(List.of(arguments));
    return new Child(command);
  }

  /** The start of a command that runs a JVM, to which the caller adds a class or a source file. */
  public static List<String> jvm(String classPath) {
    List<String> command = new ArrayList<>();
    command.add(Path.of(System.getProperty("java.home"), "bin", "java").toString());
    String options = "-XX:+UseSerialGC -XX:TieredStopAtLevel=1";
    command.addAll(List.of(System.getProperty("child.options", options).split(" ")));
    command.addAll(List.of("-Xmx1g", "-cp", classPath));
    return command;
  }

  /** Runs the class named first, and makes sure that it does not outlive the tests. */
  public static void main(String[] arguments) throws ReflectiveOperationException {
    ProcessHandle parent = ProcessHandle.current().parent().orElseThrow();
    parent.onExit().thenRun(() -> Runtime.getRuntime().halt(1));
    Object rest = Arrays.copyOfRange(arguments, 1, arguments.length);
    Class.forName(arguments[0]).getMethod("main", String[].class).invoke(null, rest);
  }

  /** Tries {@code condition} until it holds. */
  public static void await(Supplier<String> what, Callable<Boolean> condition) throws Exception {
    for (Instant end = Instant.now().plus(PATIENCE); !condition.call(); Thread.sleep(10)) {
      if (Instant.now().isAfter(end)) {
        throw new AssertionError("gave up waiting for " + what.get());
      }
    }
  }

  /** What follows {@code prefix} in each line so far that starts with it. */
  public List<String> lines(String prefix) {
    return lines.stream()
        .filter(line -> line.startsWith(prefix))
        .map(line -> line.substring(prefix.length()))
        .toList();
  }

  /** The first line that contains {@code text}. */
  public String awaitLine(String text) throws Exception {
    await(
        () -> text + " in " + lines,
        () -> !reader.isAlive() || lines.stream().anyMatch(line -> line.contains(text)));
    return lines.stream()
        .filter(line -> line.contains(text))
        .findFirst()
        .orElseThrow(() -> new AssertionError("ended without " + text + ": " + lines));
  }

  public void tell(String line) throws IOException {
    process.outputWriter().append(line).append('\n').flush();
  }

  /** Sends it a signal, such as {@code STOP} or {@code CONT}. */
  public void signal(String name) throws Exception {
    new Child(List.of("sh", "-c", "kill -s " + name + " " + process.pid())).finish();
  }

  public boolean isAlive() {
    return process.isAlive();
  }

  /** Ends its input, waits for it to succeed, and gives all that it printed. */
  public List<String> finish() throws Exception {
    process.getOutputStream().close();
    await(() -> "the end after " + lines, () -> !reader.isAlive());
    if (process.waitFor() != 0) {
      throw new AssertionError("exit " + process.exitValue() + " after " + lines);
    }
    return lines;
  }

  /** Sends SIGKILL, and waits until it is gone. */
  @Override
  public void close() {
    process.toHandle().destroyForcibly();
    process.onExit().join();
  }

  private void read() {
    try (var output = process.inputReader()) {
      output.lines().forEach(lines::add);
    } catch (IOException | UncheckedIOException e) {
      lines.add(e.toString());
    }
  }
}
