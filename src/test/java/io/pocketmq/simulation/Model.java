package io.pocketmq.simulation;

import io.pocketmq.admin.TopicInfo;
import io.pocketmq.filter.TagFilter;
import io.pocketmq.internal.engine.Engine;
import io.pocketmq.message.Message;
import io.pocketmq.message.MessageContent;
import io.pocketmq.message.MessageId;
import io.pocketmq.message.MessageQueue;
import io.pocketmq.message.StoredMessage;
import io.pocketmq.store.ReadResult;
import io.pocketmq.store.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.LongStream;
import java.util.stream.Stream;

/**
 * The reference model: lists of what was sent and of where it has been seen. It reads the queues after every action, so
 * it sees each message before retention can take it. It knows nothing of files or records.
 */
final class Model {
    final Fact.Clock clock = new Fact.Clock();
    final List<SentBatch> batches = new ArrayList<>();
    final List<Sent> sent = new ArrayList<>();
    final SortedMap<String, TopicModel> topics = new TreeMap<>();

    /** The topics of a {@link FrozenStore}, which checks them itself. */
    final Set<String> foreignTopics = new HashSet<>();

    /** Whether the topics must be listed again. In {@code SYNC} that forces the log, which would hide faults. */
    boolean topicsInDoubt;

    private final SimulationPlan plan;
    private final Drive drive;
    private final WallClock wall;
    private final Map<MessageId, Sent> byId = new HashMap<>();
    private List<TopicInfo> listed = List.of();
    private long scans;

    Model(SimulationPlan plan, Drive drive, WallClock wall) {
        this.wall = wall;
        this.drive = drive;
        this.plan = plan;
    }

    /** Fails the seed unless the condition holds. The parts of the message are joined only then. */
    static void require(boolean condition, Object... message) {
        if (!condition) {
            throw new AssertionError(
                    String.join(" ", Arrays.stream(message).map(String::valueOf).toList()));
        }
    }

    /** Returns the present life of a topic, which may not have been created. */
    TopicModel topic(String name) {
        return topics.computeIfAbsent(name, absent -> new TopicModel(name, clock));
    }

    void forget(TopicModel topic) {
        topic.deleted.confirm(true);
        topics.remove(topic.name);
    }

    List<TopicInfo> topicsOf(Engine engine) {
        return engine.admin().topics().stream()
                .filter(info -> !foreignTopics.contains(info.name()))
                .toList();
    }

    SentBatch newBatch() {
        SentBatch batch = new SentBatch(clock, wall.now());
        batches.add(batch);
        return batch;
    }

    Sent add(SentBatch batch, Message.Builder builder) {
        Message message =
                builder.property(Sent.SERIAL, Integer.toString(sent.size())).build();
        Sent added = new Sent(sent.size(), message, batch, topic(message.topic()), clock);
        sent.add(added);
        batch.members.add(added);
        if (message.deduplicationId() != null) {
            added.topic
                    .claims
                    .computeIfAbsent(message.deduplicationId(), id -> new ArrayList<>())
                    .add(added);
        }
        return added;
    }

    /** Returns whether a message's time may have come. A delay counts time that passes, and an instant the wall clock. */
    boolean mayBeDue(Sent message) {
        if (!wall.hasLeaptSince(message.batch.released)) {
            return message.earliestMillis() <= wall.latestMillis();
        }
        return wall.millisSince(message.batch.released) >= message.delayMillis();
    }

    /** Returns the most that a message's age can be. */
    private long ageAtMost(Sent message) {
        long age = wall.millisSince(message.batch.released) - message.delayMillis();
        return wall.hasLeaptSince(message.batch.released)
                ? age
                : Math.min(age, wall.latestMillis() - message.storedAtMillis);
    }

    /** Returns the times to live that a message may have, of which none is {@link Long#MAX_VALUE}. */
    private static LongStream timesToLive(Sent message) {
        long own = message.message.timeToLive() == null
                ? Long.MAX_VALUE
                : message.message.timeToLive().toMillis();
        return message.topic.retentions.stream()
                .mapToLong(retention -> Math.min(
                        own,
                        retention
                                .flatMap(Retention::timeToLive)
                                .map(Duration::toMillis)
                                .orElse(Long.MAX_VALUE)));
    }

    boolean mayHaveRunOut(Sent message) {
        if (plan.terms().expires() && !message.mayHaveRunOut && message.queued.isConfirmed()) {
            message.mayHaveRunOut =
                    ageAtMost(message) >= timesToLive(message).min().orElseThrow();
        }
        return message.mayHaveRunOut;
    }

    boolean hasRunOut(Sent message) {
        return !wall.hasLeaptSince(message.batch.released)
                && wall.now().wallMillis() - message.storedAtMillis
                        >= timesToLive(message).max().orElseThrow();
    }

    /** Returns whether retention may take finished messages before their age. */
    boolean isShortOfSpace() {
        return plan.hasBudget() || drive.hasRunOutOfSpace();
    }

    /** Checks that a message keeps one id, and that no id names two messages, even if the first was lost. */
    void identify(Sent message, MessageId id) {
        require(message.id == null || message.id.equals(id), message, "changed its id from", message.id, "to", id);
        Sent earlier = byId.putIfAbsent(id, message);
        require(earlier == null || earlier == message, message, "has the id of", earlier);
        message.id = id;
    }

    /** Returns the message that the store has shown, which must be exactly one that it may have. */
    Sent recognise(MessageContent content, MessageId id) {
        Sent message = sent.get(Integer.parseInt(content.properties().get(Sent.SERIAL)));
        Message original = message.message;
        require(
                original.topic().equals(content.topic())
                        && Objects.equals(original.key(), content.key())
                        && Objects.equals(original.tag(), content.tag())
                        && Objects.equals(original.deduplicationId(), content.deduplicationId())
                        && Objects.equals(original.timeToLive(), content.timeToLive())
                        && original.properties().equals(content.properties())
                        && Arrays.equals(original.body(), content.body()),
                message,
                "was changed into",
                content);
        require(message.batch.stored.isPossible(), message, "appeared, but it was refused, abandoned or lost");
        require(!message.topic.deleted.isConfirmed(), message, "outlived its topic");
        require(!message.cancelled.isConfirmed(), message, "appeared after it was cancelled");
        identify(message, id);
        return message;
    }

    /** Reads what is new in every queue, and checks what retention has taken. */
    void scan(Engine engine) {
        scans++;
        List<Runnable> published = new ArrayList<>();
        if (topicsInDoubt) {
            listed = topicsOf(engine);
            topicsInDoubt = false;
        }
        for (TopicInfo info : listed) {
            TopicModel topic = topic(info.name());
            require(topic.created.isPossible(), "The topic", topic.name, "exists, but was not created");
            if (!topic.created.isConfirmed()) {
                topic.created.confirm(false);
                topic.writeQueues = info.queues();
            }
            for (int id = 0; id < info.readableQueues(); id++) {
                scan(engine, topic, id, published);
            }
        }
        published.forEach(Runnable::run);
    }

    private void scan(Engine engine, TopicModel topic, int id, List<Runnable> published) {
        MessageQueue name = new MessageQueue(topic.name, id);
        TopicModel.Queue queue = topic.queue(id);
        long max = engine.store().maxOffset(name);
        require(max >= queue.messages.size(), name, "shrank to", max, "from", queue.messages.size());
        while (queue.messages.size() < max) {
            ReadResult read = engine.store().read(name, queue.messages.size(), 64, TagFilter.all());
            require(read.expired() == 0, name, "expired messages as soon as they were written");
            require(!read.messages().isEmpty(), name, "ends at", max, "but has nothing at", queue.messages.size());
            for (StoredMessage stored : read.messages()) {
                place(stored, queue, published);
            }
        }
        expire(queue, engine.store().minOffset(name));
    }

    private void place(StoredMessage stored, TopicModel.Queue queue, List<Runnable> published) {
        Sent message = recognise(stored, stored.id());
        SentBatch batch = message.batch;
        require(!message.queued.isConfirmed(), message, "entered a queue again, as", stored);
        require(batch.mayBeReleased(), message, "entered a queue although", batch, "was not committed");
        require(stored.offset() == queue.messages.size(), stored, "should have offset", queue.messages.size());
        require(!message.wasCancelledBefore(scans), message, "entered a queue after a handler had cancelled it");
        require(message.pinned < 0 || message.pinned == stored.queue().id(), stored, "is not in queue", message.pinned);
        batch.settled = batch.settled == null ? wall.now() : batch.settled;
        message.queue = stored.queue().id();
        message.offset = stored.offset();
        message.storedAtMillis = stored.storedAt().toEpochMilli();
        message.scan = scans;
        checkTime(message, queue);
        queue.messages.add(message);
        batch.stored.confirm(plan.sync());
        message.queued.confirm(plan.sync());
        if (batch.onPublished != null && batch.members.get(0) == message) {
            published.add(batch.onPublished);
        }
    }

    private void checkTime(Sent message, TopicModel.Queue queue) {
        Instant stamp = Instant.ofEpochMilli(message.storedAtMillis);
        boolean leapt = wall.hasLeaptSince(message.batch.released);
        boolean byWallClock = !leapt || message.message.deliverAt() != null;
        require(
                mayBeDue(message) && (!byWallClock || message.storedAtMillis >= message.earliestMillis()),
                message,
                "came early, at",
                stamp);
        if (!leapt) {
            require(message.storedAtMillis <= wall.latestMillis(), message, "is stamped in the future, at", stamp);
            wall.witness(message.queued);
        }
        if (!queue.messages.isEmpty()) {
            Sent before = queue.messages.get(queue.messages.size() - 1);
            require(
                    before.storedAtMillis <= message.storedAtMillis || wall.hasLeaptSince(before.batch.released),
                    message,
                    "is stamped earlier than",
                    before);
        }
    }

    private void expire(TopicModel.Queue queue, long min) {
        require(min >= queue.min && min <= queue.messages.size(), "A first offset went from", queue.min, "to", min);
        if (min == queue.min) {
            return;
        }
        Sent newest = queue.messages.get((int) min - 1);
        boolean isUnread = newest.topic.name.equals(Producers.UNREAD) && queue.commits.isEmpty();
        if (isUnread ? !plan.dropsOldest() : !isShortOfSpace() && !plan.hasQuota(newest.topic)) {
            queue.messages.subList((int) queue.min, (int) min).forEach(this::checkAge);
        }
        boolean pinned = false;
        for (TopicModel.Commit commit : queue.commits) {
            pinned = commit.offset() < min && (pinned || commit.stored().isConfirmed());
        }
        require(
                plan.dropsOldest(newest.topic) || mayHaveRunOut(newest) || !pinned,
                newest,
                "expired although an OffsetStore group had not reached it");
        queue.min = min;
    }

    private void checkAge(Sent expired) {
        long least = expired.topic.retentions.stream()
                .map(own -> own.orElse(plan.retention()))
                .flatMap(retention -> Stream.concat(Stream.of(retention.age()), retention.timeToLive().stream()))
                .mapToLong(Duration::toMillis)
                .min()
                .orElseThrow();
        require(ageAtMost(expired) >= least, expired, "expired after", ageAtMost(expired), "ms");
    }
}
