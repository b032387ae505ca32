package io.pocketmq.junit;

import io.pocketmq.PocketMQ;
import io.pocketmq.endpoint.RocketMQEndpoint;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import org.agrona.CloseHelper;
import org.junit.jupiter.api.extension.ExtensionContext;

/**
 * The endpoint of one test class, with its store. That is in a temporary directory: in memory, the groups of finished tests would keep
 * every later message until it was full.
 *
 * <p>JUnit before 5.13 closes only a {@code CloseableResource}, and later versions want an {@link AutoCloseable}.
 */
@SuppressWarnings("deprecation")
final class TestEndpoint implements AutoCloseable, ExtensionContext.Store.CloseableResource {
    private final Path directory;
    private final RocketMQEndpoint endpoint;

    TestEndpoint(Consumer<RocketMQEndpoint.Builder> settings) {
        RocketMQEndpoint.Builder builder = RocketMQEndpoint.builder();
        settings.accept(builder);
        try {
            directory = Files.createTempDirectory("pocketmq-test-");
        } catch (IOException e) {
            throw new UncheckedIOException("The endpoint's store needs a temporary directory", e);
        }
        PocketMQ mq = null;
        try {
            mq = PocketMQ.open(directory);
            endpoint = builder.start(mq);
        } catch (RuntimeException e) {
            CloseHelper.quietClose(mq);
            TemporaryFolders.delete(directory);
            throw e;
        }
        ClientProperties.add(endpoint.address());
    }

    RocketMQEndpoint endpoint() {
        return endpoint;
    }

    @Override
    public void close() {
        ClientProperties.remove(endpoint.address());
        try {
            endpoint.mq().close();
        } finally {
            TemporaryFolders.delete(directory);
        }
    }
}
