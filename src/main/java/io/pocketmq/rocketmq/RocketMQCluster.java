package io.pocketmq.rocketmq;

import io.pocketmq.Broker;
import io.pocketmq.consumer.ConsumerBuilder;
import io.pocketmq.consumer.PushConsumer;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.forward.Addresses;
import io.pocketmq.internal.forward.Forwarder;
import java.time.Duration;
import java.util.concurrent.TimeUnit;
import java.util.function.UnaryOperator;
import org.apache.rocketmq.remoting.RPCHook;

/**
 * Says how to reach an Apache RocketMQ 5 cluster, to run producers and consumers on it or to forward topics to it.
 * Immutable.
 *
 * <pre>{@code
 * Broker broker = RocketMQCluster.at("namesrv-1:9876").connect();   // was PocketMQ.open(directory)
 * }</pre>
 */
public final class RocketMQCluster {
    private static final int TIMEOUT_MILLIS = 10_000;

    private final ClientSettings settings;

    private RocketMQCluster(ClientSettings settings) {
        this.settings = settings;
    }

    /**
     * Names a cluster by its name servers: one or more {@code host:port}, separated by semicolons, commas or spaces.
     * There is no default, because RocketMQ's client would ask an outside host for one. Nothing connects yet.
     *
     * @throws IllegalArgumentException if the text is not such a list
     * @throws IllegalStateException if {@code rocketmq-client} is older than 5.3.2
     */
    public static RocketMQCluster at(String nameServers) {
        ClientVersion.check();
        return new RocketMQCluster(new ClientSettings(
                String.join(";", Addresses.parse("name server address", nameServers)), null, TIMEOUT_MILLIS));
    }

    /** Returns a copy whose every request passes through a hook, which is how RocketMQ's client signs them. */
    public RocketMQCluster withRpcHook(RPCHook hook) {
        return new RocketMQCluster(
                new ClientSettings(settings.nameServers(), Checks.present("hook", hook), settings.timeoutMillis()));
    }

    /**
     * Returns a copy that waits this long for the answer to a send or another request. The default is 10 seconds.
     *
     * @throws IllegalArgumentException unless it is from a millisecond to 24 days
     */
    public RocketMQCluster withTimeout(Duration timeout) {
        long millis = Checks.between(
                "timeout in milliseconds", Checks.delayMillis("timeout", timeout), 1, TimeUnit.DAYS.toMillis(24));
        return new RocketMQCluster(new ClientSettings(settings.nameServers(), settings.hook(), (int) millis));
    }

    /**
     * Returns a broker whose producer and consumers run on the cluster. It connects when first used; a call that cannot
     * reach the cluster throws {@link io.pocketmq.error.StorageException}.
     *
     * <p>What RocketMQ cannot honour is refused with the reason. These are an {@link IllegalArgumentException}:
     *
     * <ul>
     *   <li>a name with a dot, a body over 4 MiB, an empty key or property value, or a property name that RocketMQ uses;
     *   <li>a delayed message whose body is over 4,064 KiB even when compressed;
     *   <li>a {@code sendAll} that has a delay or spans queues, and a transaction with a delay or several messages;
     *   <li>cancelling a message that another {@code Broker} sent;
     *   <li>{@code Ordering.KEY}, and an allocation other than {@code range()};
     *   <li>a retry limit in {@code Ordering.QUEUE} without {@code continueAfterDeadLetter()}.
     * </ul>
     *
     * <p>{@code pull()} and {@code Delivery.send} are an {@link IllegalStateException}, as is sending to a broker
     * older than 5.0 or consuming from one. The page {@code
     * docs/scaling-out.md} has the whole table.
     */
    public Broker connect() {
        return new RocketBroker(settings);
    }

    /** Forwards to topics of the same names, as {@link #forward(ConsumerBuilder, UnaryOperator)} describes. */
    public PushConsumer forward(ConsumerBuilder source) {
        return forward(source, UnaryOperator.identity());
    }

    /**
     * Starts a member of a group that sends its topics to this cluster in batches, and commits each batch once RocketMQ
     * has acknowledged it. The key, tag, properties and body carry over, and the id becomes RocketMQ's message id.
     * Delivery is at least once, and each key's messages first arrive in order.
     *
     * <p>The cluster need not be up: an outage is waited out without limit. A message that RocketMQ will never accept, for
     * its size, its content or its topic's name, becomes a dead letter of the group. Close the result to release the
     * client; closing the store does not.
     *
     * @param source the group, topics and filters; its ordering and retry policy are replaced
     * @param topicNames gives the RocketMQ topic for each local topic
     */
    public PushConsumer forward(ConsumerBuilder source, UnaryOperator<String> topicNames) {
        Checks.present("topic name mapping", topicNames);
        return Forwarder.start(source, new RocketUpstream(new RocketConnection(settings), topicNames));
    }

    @Override
    public String toString() {
        return "RocketMQ at " + settings.nameServers();
    }
}
