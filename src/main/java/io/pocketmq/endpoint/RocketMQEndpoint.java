package io.pocketmq.endpoint;

import io.pocketmq.PocketMQ;
import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.acl.Account;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.endpoint.Endpoint;
import io.pocketmq.internal.endpoint.EndpointSettings;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.Message;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Plays RocketMQ's name server and broker for a store, so that remoting clients 4.9 and 5.x run against it unchanged. It is for tests and
 * local development, and listens on 127.0.0.1 only. Every local user can reach that port, so give it an account on a shared machine.
 *
 * <p>Its threads are daemons. Closing the store closes it too. Thread-safe.
 */
public final class RocketMQEndpoint implements AutoCloseable {
    /** An accessor on the store would be public API for good. */
    private static final VarHandle ENGINE = findEngine();

    private final PocketMQ mq;
    private final Endpoint endpoint;

    private RocketMQEndpoint(PocketMQ mq, Endpoint endpoint) {
        this.mq = mq;
        this.endpoint = endpoint;
    }

    private static VarHandle findEngine() {
        try {
            return MethodHandles.privateLookupIn(PocketMQ.class, MethodHandles.lookup())
                    .findVarHandle(PocketMQ.class, "engine", Engine.class);
        } catch (ReflectiveOperationException e) {
            throw new LinkageError("The endpoint cannot reach PocketMQ.engine", e);
        }
    }

    /** Starts an endpoint on a free port with the default settings, as {@link Builder#start} does. */
    public static RocketMQEndpoint start(PocketMQ mq) {
        return builder().start(mq);
    }

    /** Starts to describe an endpoint. */
    public static Builder builder() {
        return new Builder();
    }

    /** Returns what a client takes as its name server address: {@code 127.0.0.1:port}. */
    public String address() {
        return endpoint.address();
    }

    /** Returns the port. */
    public int port() {
        return endpoint.port();
    }

    /** Returns the store that it serves. */
    public PocketMQ mq() {
        return mq;
    }

    /**
     * Gives up the port, drops the clients and ends its threads, waiting up to five seconds for requests that are running. The store
     * stays open. It can be repeated.
     */
    @Override
    public void close() {
        endpoint.close();
    }

    @Override
    public String toString() {
        return "RocketMQEndpoint[" + address() + "]";
    }

    /** The settings of an endpoint. Not thread-safe. A bad value is an {@link IllegalArgumentException} at once. */
    public static final class Builder {
        private static final int USUAL_LEVELS = 18;
        private static final Duration STALL_TIME = Duration.ofSeconds(30);

        private final Map<String, String> secrets = new HashMap<>();
        private int port;
        private boolean strict;
        private List<Duration> delayLevels = usualLevels();
        private @Nullable Duration retryDelay;
        private Duration checkBackAfter = Duration.ofSeconds(6);

        private Builder() {}

        private static List<Duration> usualLevels() {
            List<Duration> levels = new ArrayList<>();
            for (int level = 1; level <= USUAL_LEVELS; level++) {
                levels.add(Objects.requireNonNull(
                        Message.builder("any").delayLevel(level).build().delay()));
            }
            return levels;
        }

        /** Sets the port. The default, 0, takes a free one. */
        public Builder port(int port) {
            this.port = (int) Checks.between("port", port, 0, 65_535);
            return this;
        }

        /**
         * Refuses two mistakes that are otherwise let through: a topic that does not exist, and a consumer whose subscription differs
         * from that of its group's other members.
         */
        public Builder strict() {
            strict = true;
            return this;
        }

        /**
         * Sets the delays of the levels from 1 up, which also time retries from level 3 on. A level above the last means the last, so one
         * delay sets them all. The default is RocketMQ's 18 levels, from a second to two hours.
         */
        public Builder delayLevels(Duration... delays) {
            Checks.between("number of delay levels", Checks.present("list of delays", delays).length, 1, 1024);
            for (Duration delay : delays) {
                Checks.delayMillis("delay of a level", delay);
            }
            delayLevels = List.of(delays);
            return this;
        }

        /** Sets the wait before every retry of a concurrent consumer, whatever its level. By default the first comes after ten seconds. */
        public Builder retryDelay(Duration delay) {
            Checks.delayMillis("retry delay", delay);
            retryDelay = delay;
            return this;
        }

        /**
         * Sets how long a producer's local transaction may run before it is checked back. The default is six seconds. Later checks come
         * each second, or at this interval if it is shorter.
         */
        public Builder checkBackAfter(Duration time) {
            checkBackAfter = Duration.ofMillis(Checks.positiveMillis("time before a check-back", time));
            return this;
        }

        /**
         * Adds an account that may do everything, so that every client needs a key. It is not stored, and {@code mqadmin} neither shows
         * nor changes it.
         */
        public Builder account(String accessKey, String secretKey) {
            secrets.put(Account.of(accessKey, true).accessKey(), Account.checkSecret(secretKey));
            return this;
        }

        /**
         * Starts to serve a store.
         *
         * @throws PocketMQException if the port cannot be had
         * @throws IllegalArgumentException if the store is a {@code TestMQ}'s, since the clients run in real time
         * @throws IllegalStateException if the store is closed
         */
        public RocketMQEndpoint start(PocketMQ mq) {
            Engine engine = (Engine) ENGINE.get(Checks.present("store", mq));
            EndpointSettings settings = new EndpointSettings(
                    port, strict, delayLevels, retryDelay, checkBackAfter, Map.copyOf(secrets), STALL_TIME);
            return new RocketMQEndpoint(mq, Endpoint.start(engine, settings));
        }
    }
}
