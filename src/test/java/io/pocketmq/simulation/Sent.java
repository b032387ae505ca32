package io.pocketmq.simulation;

import io.pocketmq.message.Message;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import java.util.ArrayList;
import java.util.List;

/** What the model knows of one message. The serial travels in a property, so the message is known without its id. */
final class Sent {
    static final String SERIAL = "serial";

    final int serial;
    final Message message;
    final SentBatch batch;
    final TopicModel topic;
    final Fact queued;
    final Fact cancelled;

    /** The outputs of the handler calls that cancel it by its key. */
    final List<SentBatch> cancelledWith = new ArrayList<>();

    /** Whether its time to live may have run out, under any retention that its topic has had. */
    boolean mayHaveRunOut;

    /** The queue that a selector chose for it, or -1. */
    int pinned = -1;

    MessageId id;
    int queue;
    long offset;
    long storedAtMillis;
    /** Which scan found it in its queue. A message that an earlier scan found is earlier in the log. */
    long scan;

    Sent(int serial, Message message, SentBatch batch, TopicModel topic, Fact.Clock clock) {
        this.serial = serial;
        this.message = message;
        this.batch = batch;
        this.topic = topic;
        this.queued = new Fact(clock);
        this.cancelled = new Fact(clock);
    }

    MessageQueue queueName() {
        return new MessageQueue(topic.name, queue);
    }

    boolean isDelayed() {
        return message.delay() != null || message.deliverAt() != null;
    }

    long delayMillis() {
        return message.delay() == null ? 0 : message.delay().toMillis();
    }

    /** Returns when it may enter its queue, by the wall clock of the era in which it was released. */
    long earliestMillis() {
        return message.deliverAt() != null
                ? message.deliverAt().toEpochMilli()
                : batch.released.wallMillis() + delayMillis();
    }

    /** Returns whether a handler's cancellation of it was seen to be written, before a scan. */
    boolean wasCancelledBefore(long laterScan) {
        return cancelledWith.stream()
                .map(output -> output.members.get(0))
                .anyMatch(first -> first.queued.isConfirmed() && first.scan < laterScan);
    }

    /** Returns whether retention has deleted it. */
    boolean isExpired() {
        return queued.isConfirmed() && offset < topic.queue(queue).min;
    }

    @Override
    public String toString() {
        return "#" + serial + (message.key() == null ? "" : "/" + message.key())
                + (message.deliverAt() != null
                        ? " at " + message.deliverAt()
                        : isDelayed() ? "+" + delayMillis() + "ms" : "")
                + (message.timeToLive() == null
                        ? ""
                        : " for " + message.timeToLive().toMillis() + "ms")
                + (message.deduplicationId() == null ? "" : " as " + message.deduplicationId())
                + "(" + topic.name
                + (queued.isConfirmed() ? ":" + queue + "@" + offset : "") + ")";
    }
}
