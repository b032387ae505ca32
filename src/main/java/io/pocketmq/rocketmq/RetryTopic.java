package io.pocketmq.rocketmq;

import io.pocketmq.error.PocketMQException;
import io.pocketmq.internal.run.LazyLogger;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.rocketmq.client.producer.SendResult;
import org.apache.rocketmq.common.MixAll;
import org.apache.rocketmq.common.message.MessageConst;
import org.apache.rocketmq.common.message.MessageExt;
import org.apache.rocketmq.common.message.MessageQueue;

/**
 * Stores one member's retries and dead letters, which both go to the group's retry topic.
 *
 * <p>While any queue of the group is locked, as it is for a minute after an ordered member dies, a broker files every
 * retry as a dead letter and answers as usual. No request lists the locks, so each retry is read back. Thread-safe.
 */
final class RetryTopic {
    private static final LazyLogger LOG = new LazyLogger(RetryTopic.class);
    private static final Duration LOCK_LIFETIME = Duration.ofSeconds(60);

    private final RocketConnection connection;
    private final String group;
    private final Map<String, Long> lockedUntilNanos = new ConcurrentHashMap<>();
    private final AtomicBoolean warnedOfUnreadable = new AtomicBoolean();

    RetryTopic(RocketConnection connection, String group) {
        this.connection = connection;
        this.group = group;
    }

    void storeDeadLetter(MessageExt failed, String broker, int attempts, String cause) {
        store(RocketMessages.deadLetter(failed, group, attempts, cause), broker);
    }

    /** Returns whether a broker could ever hold this message back for this long. */
    boolean canHold(MessageExt failed, Duration delay) {
        return delay.isZero() || connection.fitsTimer(failed);
    }

    /** Returns whether the broker will bring the message back after the delay. If not, the caller must keep it. */
    boolean tryStoreRetry(MessageExt failed, String broker, RocketMessages.History history, Duration delay) {
        Long lockedUntil = lockedUntilNanos.get(broker);
        if (lockedUntil != null && lockedUntil - System.nanoTime() > 0) {
            return false;
        }
        MessageExt copy = RocketMessages.retry(failed, group, history, delay);
        if (!becameDeadLetter(store(copy, broker), broker)) {
            return true;
        }
        lockedUntilNanos.put(broker, System.nanoTime() + LOCK_LIFETIME.toNanos());
        LOG.warn(
                "Broker {} filed a retry of message {} in {}, because an ordered member of the group still has a lock."
                        + " Ignore that copy: this member retries the message itself, as it will others for {} s",
                broker,
                RocketMessages.id(failed),
                MixAll.getDLQTopic(group),
                LOCK_LIFETIME.toSeconds());
        return false;
    }

    private SendResult store(MessageExt copy, String broker) {
        return connection.send(copy, new MessageQueue(copy.getTopic(), broker, 0));
    }

    private boolean becameDeadLetter(SendResult sent, String broker) {
        try {
            MessageExt stored = connection.readBack(sent);
            String deadLetters = MixAll.getDLQTopic(group);
            // A delayed copy waits in the timer's topic, and names the one that it will go to.
            return deadLetters.equals(stored.getTopic())
                    || deadLetters.equals(stored.getProperty(MessageConst.PROPERTY_REAL_TOPIC));
        } catch (PocketMQException e) {
            if (!warnedOfUnreadable.getAndSet(true)) {
                LOG.warn(
                        "Group {} cannot read its retries back from broker {}. If an ordered member of the group died"
                                + " in the last minute, look for them in {}",
                        group,
                        broker,
                        MixAll.getDLQTopic(group),
                        e);
            }
            return false;
        }
    }
}
