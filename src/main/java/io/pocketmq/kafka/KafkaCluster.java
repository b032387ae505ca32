package io.pocketmq.kafka;

import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.forward.Addresses;
import io.pocketmq.internal.forward.Forwarder;
import io.pocketmq.internal.forward.Terms;
import java.util.HashMap;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/**
 * Says how to reach an Apache Kafka cluster, and forwards topics to it. Immutable.
 *
 * <pre>{@code
 * PushConsumer uplink = KafkaCluster.at("kafka-1:9092").forward(mq.consumer("uplink").subscribe("readings"));
 * }</pre>
 */
public final class KafkaCluster {
    /** The header that holds a forwarded message's id as UTF-8 text. A duplicate has the same one. */
    public static final String ID_HEADER = "pocketmq.id";

    /** The header that holds a forwarded message's tag as UTF-8 text. It is absent if there is no tag. */
    public static final String TAG_HEADER = "pocketmq.tag";

    /** The header that holds a forwarded message's de-duplication id as UTF-8 text, if it has one. */
    public static final String DEDUPLICATION_ID_HEADER = Terms.DEDUPLICATION_ID;

    /** The header that says when a forwarded message's own time to live ends, if it has one: epoch milliseconds as text. */
    public static final String EXPIRES_AT_HEADER = Terms.EXPIRES_AT;

    /** What losing nothing and keeping key order rest on. */
    private static final Map<String, String> FIXED = Map.of(
            ProducerConfig.ACKS_CONFIG, "all",
            ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, "true",
            ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, "1",
            ProducerConfig.PARTITIONER_IGNORE_KEYS_CONFIG, "false",
            ProducerConfig.KEY_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class.getName(),
            ProducerConfig.VALUE_SERIALIZER_CLASS_CONFIG, ByteArraySerializer.class.getName());

    private final Map<String, Object> settings;

    private KafkaCluster(Map<String, Object> settings) {
        this.settings = Map.copyOf(settings);
    }

    /**
     * Names a cluster by one or more {@code host:port}, separated by commas, semicolons or spaces. Nothing connects yet.
     *
     * @throws IllegalArgumentException if the text is not such a list
     * @throws IllegalStateException if {@code kafka-clients} is older than 2.8
     */
    public static KafkaCluster at(String bootstrapServers) {
        ProducerSettings.checkClientVersion(ProducerSettings.clientVersion());
        Map<String, Object> settings = new HashMap<>(FIXED);
        settings.put(
                ProducerConfig.BOOTSTRAP_SERVERS_CONFIG,
                String.join(",", Addresses.parse("bootstrap server address", bootstrapServers)));
        settings.put(ProducerConfig.CLIENT_ID_CONFIG, "pocketmq");
        return new KafkaCluster(settings);
    }

    /**
     * Returns a copy with one of Kafka's producer settings, such as {@code security.protocol} or {@code
     * compression.type}.
     *
     * @throws IllegalArgumentException if it would change {@code acks}, {@code enable.idempotence}, {@code
     *     max.in.flight.requests.per.connection}, {@code partitioner.ignore.keys} or a serializer, or is {@code
     *     transactional.id} or {@code partitioner.class}
     */
    public KafkaCluster with(String name, Object value) {
        String fixed = FIXED.get(Checks.present("setting's name", name));
        Checks.present("value of " + name, value);
        if (fixed != null && !fixed.equalsIgnoreCase(value.toString().strip())) {
            throw new IllegalArgumentException("The setting " + name + " must stay " + fixed
                    + ": forwarding relies on it to lose nothing and keep each key in order");
        }
        if (name.equals(ProducerConfig.TRANSACTIONAL_ID_CONFIG)) {
            throw new IllegalArgumentException("The setting " + name + " cannot be used: forwarding is at least once,"
                    + " and readers drop duplicates by the header " + ID_HEADER);
        }
        if (name.equals(ProducerConfig.PARTITIONER_CLASS_CONFIG)) {
            throw new IllegalArgumentException("The setting " + name + " cannot be used: leave it out, since forwarding"
                    + " relies on Kafka's own partitioner to keep each key in one partition, and so in order");
        }
        Map<String, Object> changed = new HashMap<>(settings);
        changed.put(name, fixed != null ? fixed : value);
        return new KafkaCluster(changed);
    }

    /** Forwards to topics of the same names, as {@link #forward(ConsumerBuilder, UnaryOperator)} describes. */
    public PushConsumer forward(ConsumerBuilder source) {
        return forward(source, UnaryOperator.identity());
    }

    /**
     * Starts a member of a group that sends its topics to this cluster in batches, and commits each batch once Kafka has
     * acknowledged it. The key and body become the record's, and each property becomes a header. Delivery is at least
     * once, and each key's messages first arrive in order.
     *
     * <p>The cluster need not be up: an outage is waited out without limit. A message that Kafka will never accept, for
     * its size, its content or its topic's name, becomes a dead letter of the group. Close the result to release the
     * client; closing the store does not.
     *
     * @param source the group, topics and filters; its ordering and retry policy are replaced
     * @param topicNames gives the Kafka topic for each local topic
     * @throws IllegalArgumentException if Kafka's client refuses a setting, or nothing could be sent with it
     */
    public PushConsumer forward(ConsumerBuilder source, UnaryOperator<String> topicNames) {
        Checks.present("topic name mapping", topicNames);
        ProducerSettings checked = new ProducerSettings(settings);
        Checks.present("source", source);
        return Forwarder.start(source, KafkaUpstream.open(checked, topicNames));
    }

    /** Shows the servers alone, since other settings may be secret. */
    @Override
    public String toString() {
        return "Kafka at " + settings.get(ProducerConfig.BOOTSTRAP_SERVERS_CONFIG);
    }
}
