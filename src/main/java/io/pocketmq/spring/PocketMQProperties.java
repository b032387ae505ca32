package io.pocketmq.spring;

import io.pocketmq.store.Durability;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.springframework.boot.context.properties.ConfigurationProperties;
import org.springframework.boot.context.properties.bind.DefaultValue;
import org.springframework.boot.context.properties.source.InvalidConfigurationPropertyValueException;
import org.springframework.util.unit.DataSize;

/**
 * The properties. One that is not set leaves the builder's default.
 *
 * @param directory The store's directory, which is created if need be.
 * @param inMemory Whether to keep the store in memory, so that nothing outlives the process. It overrides the directory.
 * @param durability When a send returns. ASYNC, the default, can lose the last 500 ms in a power cut. SYNC waits for the disk.
 * @param segmentBytes The size of new log files, from 4KB to 1GB. The default is 64MB.
 * @param maxBodyBytes The largest body, up to 64MB. The default is 4MB.
 * @param maxHeldMessages The cap on scheduled, prepared, retrying, parked and dead messages together. The default is 5 million.
 * @param deduplicationWindow How long a de-duplication id is remembered. The default is 10 minutes.
 * @param maxDeduplicationIds The cap on remembered de-duplication ids. The default is 10 million, or less in a small heap.
 * @param waitForRoom How long a send to a full store waits before it fails. By default it does not wait.
 * @param autoCreateTopics Whether a first send creates its topic, with 4 queues. By default it does.
 * @param closeTimeout How long stopping waits for running listeners. The default is two thirds of spring.lifecycle.timeout-per-shutdown-phase.
 * @param adminSocket Whether mqadmin may change the store while it runs, through a Unix domain socket in its directory.
 * @param clock The name of the bean that is the store's wall clock. By default it is the system's.
 * @param threadFactory The name of the bean that makes the store's threads. By default they are daemon threads.
 * @param topics Topics to create at the start, by name, each with its queues and its retention.
 * @param groups Settings that override those of the listeners' annotations, by consumer group.
 */
@ConfigurationProperties(PocketMQProperties.PREFIX)
record PocketMQProperties(
        @Nullable String directory,
        @DefaultValue("false") boolean inMemory,
        @DefaultValue Cluster rocketmq,
        @DefaultValue Endpoint endpoint,
        @Nullable Durability durability,
        @Nullable DataSize segmentBytes,
        @Nullable StoreRetention retention,
        @Nullable DataSize maxBodyBytes,
        @Nullable Integer maxHeldMessages,
        @Nullable Duration deduplicationWindow,
        @Nullable Integer maxDeduplicationIds,
        @Nullable Duration waitForRoom,
        @Nullable Boolean autoCreateTopics,
        @Nullable Duration closeTimeout,
        @DefaultValue("false") boolean adminSocket,
        @Nullable String clock,
        @Nullable String threadFactory,
        @DefaultValue Map<String, DeclaredTopic> topics,
        @DefaultValue Map<String, GroupOverrides> groups) {
    static final String PREFIX = "pocketmq";

    /**
     * A RocketMQ cluster.
     *
     * @param nameServers The name servers, as host:port, of a RocketMQ cluster to run on. It overrides the directory and memory.
     * @param timeout How long to wait for the cluster's answer. The default is 10 seconds.
     */
    record Cluster(
            @DefaultValue List<String> nameServers,
            @Nullable Duration timeout) {}

    /**
     * The endpoint for RocketMQ's own clients.
     *
     * @param enabled Whether to serve RocketMQ's own clients on 127.0.0.1, and set rocketmq.name-server to that. With no directory, the store is in memory.
     * @param port The port. The default, 0, takes a free one.
     * @param strict Whether to refuse topics that do not exist, and consumers whose subscription differs from their group's.
     * @param delayLevels The delays of the levels from 1 up. One delay sets them all. The default is RocketMQ's 18.
     * @param retryDelay The wait before every retry. By default it follows the levels, from ten seconds up.
     * @param checkBackAfter How long a local transaction may run before it is checked back. The default is six seconds.
     * @param accessKey The access key of an account that may do everything. With one, every client needs a key.
     * @param secretKey That account's secret key.
     */
    record Endpoint(
            @DefaultValue("false") boolean enabled,
            @DefaultValue("0") int port,
            @DefaultValue("false") boolean strict,
            @Nullable List<Duration> delayLevels,
            @Nullable Duration retryDelay,
            @Nullable Duration checkBackAfter,
            @Nullable String accessKey,
            @Nullable String secretKey) {
        @Override
        public String toString() {
            return "Endpoint[enabled=" + enabled + ", port=" + port + "]";
        }
    }

    /**
     * The store's retention.
     *
     * @param age How long a message that every group has finished is kept.
     * @param maxBytes The budget for all of the store's files, from 8MB. By default there is none.
     * @param whenFull What happens at the budget.
     */
    record StoreRetention(
            @DefaultValue("72h") Duration age,
            @Nullable DataSize maxBytes,
            @DefaultValue("reject") Retention.WhenFull whenFull) {}

    /**
     * A topic.
     *
     * @param queues How many queues it has. By default a new topic has 4, and one that exists keeps its own.
     */
    record DeclaredTopic(@Nullable Integer queues, @Nullable TopicLimits retention) {}

    /**
     * A topic's own retention.
     *
     * @param age How long a message that every group has finished is kept. The default is the store's age.
     * @param maxBytes The topic's quota, from 8MB.
     * @param whenFull What happens at the quota.
     * @param timeToLive The age at which a message goes even if it is unread.
     */
    record TopicLimits(
            @Nullable Duration age,
            @Nullable DataSize maxBytes,
            @DefaultValue("reject") Retention.WhenFull whenFull,
            @Nullable Duration timeToLive) {}

    /**
     * A group's listeners.
     *
     * @param concurrency How many calls of each listener may run at once.
     * @param retries How often a failed message is tried again before it becomes a dead letter.
     */
    record GroupOverrides(
            @Nullable Integer concurrency, @Nullable Integer retries) {}

    /** Uses a property's value if it has one, and names the property if the value is refused. */
    static <T> void apply(String name, @Nullable T value, Consumer<T> use) {
        try {
            if (value != null) {
                use.accept(value);
            }
        } catch (IllegalArgumentException e) {
            throw new InvalidConfigurationPropertyValueException(PREFIX + "." + name, value, e.getMessage());
        }
    }

    static Retention retention(Duration age, @Nullable DataSize maxBytes, Retention.WhenFull whenFull) {
        Retention retention = Retention.ofAge(age).withWhenFull(whenFull);
        return maxBytes == null ? retention : retention.withMaxBytes(maxBytes.toBytes());
    }
}
