package io.pocketmq.internal.produce;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.access.ApiAccess;
import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.HeldState;
import io.pocketmq.internal.log.Hold;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.payload.Payload;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.HeldTable;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.Records;
import io.pocketmq.internal.state.Timeline;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.store.Store;
import io.pocketmq.internal.store.StoreConfig;
import io.pocketmq.message.Message;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.producer.QueueSelector;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.BiFunction;
import org.jspecify.annotations.Nullable;

/** Checks messages, and works out where and when they go. Every path that sends uses it. Thread-safe. */
public final class MessageStager {
    private static final int MAX_MESSAGES = 1 << 20;

    /** Room in the held messages' share of the budget for the key, tag and properties of a largest message. */
    private static final int ENVELOPE_BYTES = 256 << 10;

    /**
     * A message, and how it chooses its queue.
     *
     * @param count how many queues a pinned one was chosen from
     */
    record Routed(Message message, int route, int pinned, int count) {}

    private final Store store;
    private final Topics topics;
    private final Deduplicator ids;
    private final TimerSearch search;

    public MessageStager(Store store, Topics topics, Deduplicator ids) {
        this.store = store;
        this.topics = topics;
        this.ids = ids;
        this.search = new TimerSearch(store);
    }

    Deduplicator ids() {
        return ids;
    }

    TimerSearch search() {
        return search;
    }

    /** Does the part of a cancellation by key that must not happen in a batch, and returns about how many it will cancel. */
    public int prepareToCancel(TimerKey key) {
        search.prepare();
        return store.locked(() -> search.candidates(key).length);
    }

    public long logEnd() {
        return store.logEnd();
    }

    /** Asks a selector for the queue of a message that has been checked. Without one, its key chooses. */
    Routed route(Message message, @Nullable QueueSelector selector) {
        if (selector == null) {
            return new Routed(message, Route.MURMUR2, 0, 0);
        }
        int route = Route.of(selector);
        int count = topics.queuesForSend(message.topic());
        int queue = selector.select(message, count);
        Topics.checkQueue(message.topic(), queue, count);
        return new Routed(message, route, route == Route.PINNED ? queue : 0, count);
    }

    /** Writes checked messages in one batch. The selector is asked again if a topic changes meanwhile. */
    <T> T write(
            WriteKind kind,
            List<Message> messages,
            @Nullable QueueSelector selector,
            BiFunction<Batch, List<Routed>, T> change) {
        while (true) {
            List<Routed> routed =
                    messages.stream().map(message -> route(message, selector)).toList();
            createTopics(messages, kind.isForward() ? WriteKind.HOLD : kind);
            T result = store.<@Nullable T>write(
                    kind, batch -> routed.stream().allMatch(this::isCurrent) ? change.apply(batch, routed) : null);
            if (result != null) {
                return result;
            }
        }
    }

    private boolean isCurrent(Routed routed) {
        Topic topic = store.state().topic(routed.message().topic());
        return topic != null && Route.holds(topic, routed.route(), routed.count());
    }

    void checkBody(int length) {
        if (length > store.limits().largestBody()) {
            StoreConfig config = store.config();
            Checks.bytes("body", length, config.maxBodyBytes());
            Checks.bytes("body, which may take an eighth of the byte budget,", length, config.shareOfBudget());
        }
    }

    /** Refuses a message that cannot be sent as things stand. It writes nothing, and returns its topic if that exists. */
    public @Nullable Topic check(Message message) {
        store.checkOpen();
        checkBody(Checks.present("message", message).bodyLength());
        Instant at = message.deliverAt();
        if (at != null && Checks.epochMillis(at) - store.runner().millis() > Checks.DELAY_MILLIS) {
            throw new IllegalArgumentException("The delivery time is " + at + ", over the limit of 10 years from now");
        }
        return topics.checkSend(message.topic());
    }

    /** Returns what a message counts towards the size of a batch. */
    public static int weight(Message message) {
        return ApiAccess.payload(message).length() - Payload.HEADER_BYTES;
    }

    /** Refuses a batch that is too large. One message is always a valid batch. */
    public void checkBatch(int count, long weight) {
        Checks.between("number of messages in the batch", count, 0, MAX_MESSAGES);
        if (count > 1) {
            Checks.bytes("batch", weight, Checks.BATCH_BYTES);
            Checks.bytes(
                    "batch, which may take an eighth of the byte budget,",
                    weight,
                    store.config().shareOfBudget());
        }
    }

    /** Checks a caller's list, and returns a copy that cannot change. */
    List<Message> checkAll(List<Message> messages) {
        List<Message> copy = new ArrayList<>(Checks.present("list of messages", messages));
        store.checkOpen();
        copy.forEach(this::check);
        checkBatch(copy.size(), copy.stream().mapToLong(MessageStager::weight).sum());
        return copy;
    }

    /** Creates the topics that the messages need, outside the append lock. */
    public void createTopics(List<Message> messages, WriteKind kind) {
        for (Message message : messages) {
            topics.ensure(message.topic(), kind);
        }
    }

    /** Returns when a message is due in epoch milliseconds, or minus its delay, or 0 if it has neither. */
    static long timing(Message message) {
        Instant at = message.deliverAt();
        Duration delay = message.delay();
        if (at != null) {
            return Math.max(1, roundUp(at));
        }
        return delay == null ? 0 : -Checks.delayMillis("delay", delay);
    }

    private static long roundUp(Instant time) {
        return Checks.epochMillis(time) + (Checks.nanosPastMilli(time) == 0 ? 0 : 1);
    }

    /** Returns the time that {@link #dueOrNow} needs, which is read outside the append lock. */
    public Instant now() {
        return store.runner().now();
    }

    /** Returns when a message with a {@link #timing} must be released, or 0 if it can enter its queue in this batch. */
    long dueOrNow(long timing, Instant now) {
        if (timing == 0) {
            return 0;
        }
        // If the clock has stepped since "now" was read, the batch is logged after the step, so use the batch's time.
        boolean stepped = Math.abs(Checks.epochMillis(now) - store.batchMillis()) > Timeline.LARGE_STEP_MILLIS / 2;
        if (timing < 0) {
            return (stepped ? store.batchMillis() + 1 : roundUp(now)) - timing;
        }
        long time = stepped ? store.batchMillis() : Checks.epochMillis(now);
        // A message that is already due is still scheduled if a timer that is due no later has not been released yet,
        // so that it cannot overtake that timer.
        return timing > time || store.state().held.nextTimer() <= timing ? timing : 0;
    }

    /**
     * Returns the hold of a scheduled message. For a relative delay it records when the delay began, so that the due
     * time can be corrected after a step of the clock.
     */
    static Hold scheduled(long id, int route, long timing, long due) {
        return new Hold(
                id, HeldState.SCHEDULED, 0, route, false, 0, due, timing < 0 ? Math.max(1, due + timing) : 0, "");
    }

    /** Starts the sends of a batch. */
    public StagedSends begin(Batch batch, Instant now) {
        return new StagedSends(store, topics, this, batch, now);
    }

    /** Returns a builder for a copy of a held message, including its de-duplication id and its time to live. */
    static Message.Builder like(StoredMessage stored) {
        return Message.builder(stored.topic())
                .content(stored)
                .deduplicationId(stored.deduplicationId())
                .timeToLive(stored.timeToLive());
    }

    /** Adds the records that move a scheduled or prepared message into a queue, and returns that queue. */
    QueueState release(Batch batch, LogRecord held, Hold hold) {
        Payload payload = held.payload();
        Topic topic = Objects.requireNonNull(store.state().topic(held.topicId()));
        QueueState queue = Route.choose(topic, hold.route(), held.queue(), payload);
        store.stage(queue, held.hops(), held.origin(), payload);
        Records.retire(batch, hold.id());
        return queue;
    }

    /** Returns whether a message would be held if it were sent now. */
    public boolean isDelayed(Message message) {
        long timing = timing(message);
        return timing < 0 || timing > store.runner().millis();
    }

    /** Refuses a handler's delayed sends that the cap on the number of held messages has no room for. */
    public void checkHandlersTimers(long adding) {
        store.limits().heldCap().checkCount(adding, true);
    }

    /** Refuses a producer's batch that would take the held messages past their cap. */
    void checkHeldRoom(Batch batch, long adding) {
        HeldTable held = store.state().held;
        StoreConfig config = store.config();
        store.limits().heldCap().checkCount(adding, false);
        if (adding > 0
                && (held.bytes() >= config.shareOfBudget()
                        || batch.length() - ENVELOPE_BYTES > config.shareOfBudget())) {
            throw new StoreFullException("The store holds " + held.bytes()
                    + " bytes of messages outside its queues, so " + batch.length() + " more would pass the cap of "
                    + config.shareOfBudget() + ", an eighth of the byte budget");
        }
    }
}
