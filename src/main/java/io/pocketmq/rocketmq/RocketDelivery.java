package io.pocketmq.rocketmq;

import com.google.errorprone.annotations.concurrent.GuardedBy;
import io.pocketmq.consumer.DeadLetter;
import io.pocketmq.consumer.Delivery;
import io.pocketmq.consumer.Ordering;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.delivery.Outcome;
import io.pocketmq.internal.delivery.RetryRules;
import io.pocketmq.internal.delivery.Verdict;
import io.pocketmq.internal.spec.MemberSpec;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.Transaction;
import java.time.Duration;
import java.util.List;
import org.apache.rocketmq.common.message.MessageExt;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at one message from RocketMQ. It notes what the handler asks for, and refuses what RocketMQ cannot do.
 * Thread-safe, since a timeout ends it while the handler may still be using it.
 */
final class RocketDelivery implements Delivery {
    static final String CANNOT_PARK =
            "RocketMQ cannot park a key's later messages behind a dead letter: call continueAfterDeadLetter()";

    /** The default of the broker's {@code timerMaxDelaySec}. */
    private static final Duration LONGEST_TIMER = Duration.ofDays(3);

    private final MemberSpec spec;
    private final MessageExt wire;
    private final RocketMessages.History history;
    private final StoredMessage message;

    @GuardedBy("this")
    private final Verdict verdict = new Verdict();

    @GuardedBy("this")
    private boolean over;

    /** A dead letter that the broker has stored. */
    record Dead(StoredMessage message, int attempts, String cause) implements DeadLetter {}

    RocketDelivery(MemberSpec spec, MessageExt wire, RocketMessages.History history) {
        this.spec = spec;
        this.wire = wire;
        this.history = history.after(RetryRules.attemptAfter(history.attempts()));
        this.message = RocketMessages.decode(wire, history);
    }

    static void checkTimerDelay(Duration delay) {
        if (delay.compareTo(LONGEST_TIMER) > 0) {
            throw new IllegalArgumentException(
                    "The retry delay is " + delay + ", but RocketMQ holds a message back for at most 3 days");
        }
    }

    @Override
    public StoredMessage message() {
        return message;
    }

    @Override
    public String group() {
        return spec.group();
    }

    @Override
    public int attempt() {
        return history.attempts();
    }

    @Override
    public void send(Message next) {
        throw new IllegalStateException("RocketMQ cannot publish in one atomic step with an acknowledgement: send"
                + " through the producer, and let the receiver drop duplicates");
    }

    @Override
    public Transaction prepare(String group, String transactionId, List<Message> messages) {
        throw new IllegalStateException(
                "RocketMQ counts no hops, and keeps no room for handlers: prepare through the producer");
    }

    @Override
    public void cancelByKey(String topic, String key) {
        throw RocketProducer.cannotCancelByKey();
    }

    @Override
    public synchronized void retryAfter(Duration delay) {
        ensureRunning();
        if (spec.ordering() == Ordering.NONE) {
            checkTimerDelay(Checks.present("retry delay", delay));
        }
        verdict.retryAfter(delay);
    }

    @Override
    public synchronized void deadLetter(String cause) {
        ensureRunning();
        Checks.present("cause", cause);
        if (spec.ordering() == Ordering.QUEUE && !spec.continueAfterDeadLetter() && message.key() != null) {
            throw new IllegalStateException(CANNOT_PARK);
        }
        verdict.deadLetter(cause);
    }

    @GuardedBy("this")
    private void ensureRunning() {
        if (over) {
            throw new IllegalStateException(
                    "The handler of message " + message.id() + " has already returned, or has been abandoned");
        }
    }

    /** Refuses whatever the handler asks for from now on. */
    synchronized void end() {
        over = true;
    }

    /** Returns the outcome of a call that has ended: by returning, or else with a failure that has this cause. */
    synchronized Outcome outcome(@Nullable String failure) {
        return failure == null ? verdict.afterReturn() : verdict.afterThrow(failure);
    }

    MessageExt wire() {
        return wire;
    }

    /** Returns the message's history, with this attempt counted. */
    RocketMessages.History history() {
        return history;
    }
}
