package io.pocketmq;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.pocketmq.codec.Codec;
import io.pocketmq.codec.TypedTopic;
import io.pocketmq.filter.SqlFilter;
import io.pocketmq.message.Message;
import io.pocketmq.producer.TransactionState;
import io.pocketmq.testing.Recorder;
import java.io.File;
import java.net.URI;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.agrona.BitUtil;
import org.jspecify.annotations.NullMarked;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.Logger;

class CoreDependenciesTest {
    /** Runs inside the bare class loader, so it touches nothing but the JDK and the core. */
    public static final class Application implements Function<Path, String> {
        public static void main(String[] args) {
            System.out.print(new Application().apply(Path.of("data")));
        }

        @Override
        public String apply(Path directory) {
            TypedTopic<String> orders = TypedTopic.of("orders", Codec.utf8());
            try (PocketMQ mq = PocketMQ.open(directory)) {
                var order = orders.message("tea").property("total", "7").delay(Duration.ofMillis(1));
                mq.producer().sendInTransaction("shop", "tx", List.of(order.build()), ids -> TransactionState.COMMIT);
            }
            try (TestMQ test = TestMQ.create()) {
                test.advance(Duration.ofMinutes(1));
            }
            try (PocketMQ mq = PocketMQ.open(directory)) {
                mq.consumer("billing")
                        .subscribe("orders", SqlFilter.of("total > 5"))
                        .start(orders.handler((item, delivery) -> delivery.send(Message.builder("invoices")
                                .body("invoice for " + item)
                                .build())));
                String invoice = Recorder.of(mq, "invoices")
                        .await(1, Duration.ofMinutes(1))
                        .get(0)
                        .bodyAsString();
                return invoice + mq.admin().verify().problems();
            }
        }
    }

    @Test
    void theCoreRunsWithOnlyItsThreeRequiredLibraries(@TempDir Path directory) throws Exception {
        URL[] path = bareClassPath().toArray(URL[]::new);
        try (URLClassLoader bare = new URLClassLoader(path, ClassLoader.getPlatformClassLoader())) {
            Class<?> application = bare.loadClass(Application.class.getName());

            Object result = application
                    .getMethod("apply", Path.class)
                    .invoke(application.getConstructor().newInstance(), directory);

            assertThat(result).isEqualTo("invoice for tea[]");
            assertThat(bare.loadClass(PocketMQ.class.getName())).isNotEqualTo(PocketMQ.class);
            assertThatThrownBy(() -> bare.loadClass(Test.class.getName())).isInstanceOf(ClassNotFoundException.class);
        }
    }

    @Test
    void aHostWithNoLoggingProviderHearsNothing(@TempDir Path directory) throws Exception {
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        String classPath = bareClassPath()
                .map(url -> Path.of(URI.create(url.toString())).toString())
                .collect(Collectors.joining(File.pathSeparator));
        Path output = directory.resolve("output");
        ProcessBuilder command = new ProcessBuilder(java, "-cp", classPath, Application.class.getName());
        command.directory(directory.toFile()).redirectErrorStream(true).redirectOutput(output.toFile());
        command.environment().clear();

        Process host = command.start();
        try {
            assertThat(host.waitFor(2, TimeUnit.MINUTES)).isTrue();
            assertThat(output).hasContent("invoice for tea[]");
        } finally {
            host.destroyForcibly();
        }
    }

    private static Stream<URL> bareClassPath() {
        return Stream.of(PocketMQ.class, Application.class, BitUtil.class, Logger.class, NullMarked.class)
                .map(type -> type.getProtectionDomain().getCodeSource().getLocation());
    }
}
