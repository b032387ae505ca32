package io.pocketmq.internal.store;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Batch;
import io.pocketmq.internal.log.LogRecord;
import io.pocketmq.internal.log.RecordKind;
import io.pocketmq.internal.state.Topic;
import io.pocketmq.internal.state.TopicRetention;
import io.pocketmq.store.Retention;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import org.agrona.collections.Long2LongHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Keeps topics within their quotas. Each append adds to its topic's byte count, but retention does not subtract from
 * it, so the count can be too high. When the count says that a batch does not fit, the topic is measured, and then
 * trimmed as its policy allows.
 *
 * <p>There are two exceptions. A held message enters its queue whatever the quota, since there is no caller to tell of
 * a refusal. And when handlers wait for room in each other's topics in a cycle, they are lent room, since only their
 * own progress can free any.
 */
final class Quotas {
    /**
     * A trim frees an extra sixteenth of the quota, so that the next sends need no trim. A loan is at least that size
     * too.
     */
    private static final int PART = 16;

    private final Store store;
    private final Reclaimer reclaimer;
    private final RoomMaker room;
    private final TopicSizes sizes;

    /** What the batch adds, by topic id. Guarded by the append lock. */
    private final Long2LongHashMap adding = new Long2LongHashMap(0);

    private final Consumer<LogRecord> count = this::count;

    /** The sum of each topic's first offsets when it was last measured. Guarded by the maintenance lock. */
    private final Map<TopicRetention, Long> measuredAt = new WeakHashMap<>();

    Quotas(Store store, Reclaimer reclaimer, RoomMaker room) {
        this.store = store;
        this.reclaimer = reclaimer;
        this.room = room;
        this.sizes = new TopicSizes(store);
    }

    TopicSizes sizes() {
        return sizes;
    }

    /** Refuses a producer's or a handler's batch that would take a topic past its quota. It needs the append lock. */
    void check(Batch batch) {
        adding.clear();
        batch.forEach(count);
        for (Long2LongHashMap.KeyIterator ids = adding.keySet().iterator(); ids.hasNext(); ) {
            long id = ids.nextValue();
            Topic topic = Objects.requireNonNull(store.state().topic((int) id));
            TopicRetention own = topic.retention();
            boolean isHandlers = batch.sourceTopic() != 0;
            if (own != null && own.quota() > 0 && !fits(own, adding.get(id), isHandlers)) {
                boolean reschedules = topic.id == batch.sourceTopic() && batch.onlyReschedulesSource();
                if (reschedules && mayReschedule(topic, own)) {
                    continue;
                }
                if (!isHandlers) {
                    Checks.bytes(
                            "write to topic " + topic.name + ", which must fit its quota,",
                            adding.get(id),
                            own.quota());
                }
                throw new NoRoom(
                        new Shortage(topic, own, adding.get(id), store.state().topic(batch.sourceTopic()), reschedules),
                        batch.length(),
                        List.of(topic));
            }
        }
    }

    private void count(LogRecord record) {
        if (record.is(RecordKind.MESSAGE)
                || (record.is(RecordKind.HELD) && !record.hold().state().isGroups())) {
            adding.put(record.topicId(), adding.get(record.topicId()) + record.length());
        }
    }

    /**
     * A handler's write of any size fits an empty topic. Otherwise one that is larger than the quota would wait for
     * ever.
     */
    private static boolean fits(TopicRetention own, long bytes, boolean isHandlers) {
        return isHandlers
                ? own.usedBytes() + bytes <= own.quota() + own.lentBytes() || own.usedBytes() == 0
                : own.usedBytes() + bytes <= own.quota();
    }

    /**
     * Returns whether a handler may replace its messages by timers, in a topic that timers have taken beyond the reach of a loan. That shrinks the topic, unless another group is behind too.
     */
    private boolean mayReschedule(Topic topic, TopicRetention own) {
        return !own.canLend()
                && store.state().groups().stream()
                                .filter(group -> group.progress(topic).stream()
                                        .anyMatch(progress ->
                                                progress.isFollowing() && progress.committed() < progress.queue.end()))
                                .count()
                        <= 1;
    }

    /** Trims the topics that are over their quotas, because a quota was lowered or held messages were released. */
    void apply() {
        for (Topic topic : store.state().topicsWithRetention()) {
            TopicRetention own = topic.retention();
            if (own != null && own.quota() > 0) {
                new Shortage(topic, own, 0, null, false).provide();
            }
        }
    }

    /** What one batch lacks in one topic. */
    private final class Shortage implements Cap {
        private final Topic topic;
        private final TopicRetention own;
        private final long bytes;

        /** The topic whose handler wrote the batch, or null if a producer did. */
        private final @Nullable Topic source;

        private final boolean reschedules;

        Shortage(Topic topic, TopicRetention own, long bytes, @Nullable Topic source, boolean reschedules) {
            this.reschedules = reschedules;
            this.topic = topic;
            this.own = own;
            this.bytes = bytes;
            this.source = source;
        }

        @Override
        public boolean provide() {
            return topic.retention() != own
                    || isMet()
                    || frees(Trimmer.Reach.FINISHED)
                    || (store.config().inMemory() && frees(Trimmer.Reach.UNCONSUMED))
                    || (own.retention().whenFull() == Retention.WhenFull.DROP_OLDEST && frees(Trimmer.Reach.UNFINISHED))
                    || (isInACircle() && store.locked(() -> own.lend(Math.max(bytes, own.quota() / PART))))
                    || (reschedules && store.locked(() -> mayReschedule(topic, own)));
        }

        private boolean isMet() {
            return store.locked(() -> fits(own, bytes, source != null));
        }

        /**
         * Trims the topic as far as a reach allows, and returns whether the batch is worth trying again. It is if
         * enough was freed, even if other senders have already taken that room.
         */
        private boolean frees(Trimmer.Reach reach) {
            if (reach == Trimmer.Reach.UNFINISHED) {
                store.forceIfSync();
            }
            measure();
            if (isMet()) {
                return true;
            }
            if (!Trimmer.canShrink(store.state(), topic, reach)) {
                return false;
            }
            long excess = store.locked(own::usedBytes) + bytes - own.quota();
            long freed = reclaimer.shrink(topic, reach, excess + own.quota() / PART, own.quota() / PART / 4);
            measure();
            return freed >= excess || isMet();
        }

        private void measure() {
            long firsts = IntStream.range(0, topic.queueCount())
                    .mapToLong(id -> topic.queue(id).min())
                    .sum();
            if (measuredAt.getOrDefault(own, -1L) != firsts) {
                long[] counted = new long[1];
                long measured = sizes.upTo(topic, store.locked(() -> {
                    counted[0] = own.usedBytes();
                    return topic.ends();
                }));
                store.locked(() -> own.correct(measured - counted[0]));
                measuredAt.put(own, firsts);
            }
        }

        /**
         * Returns whether waiting would deadlock: this topic's handlers wait, directly or through other topics, for
         * room in the source topic.
         */
        private boolean isInACircle() {
            Set<Topic> awaited = new HashSet<>(Set.of(topic));
            List<Cap> caps = room.awaitedCaps();
            for (boolean grew = source != null; grew; ) {
                grew = false;
                for (Cap cap : caps) {
                    grew |= cap instanceof Shortage other && awaited.contains(other.source) && awaited.add(other.topic);
                }
            }
            return awaited.contains(source);
        }

        @Override
        public String explain() {
            return "Topic " + topic.name + " is at its quota of " + own.quota() + " bytes. "
                    + Holders.describe(store, topic)
                    + " A larger quota can be set with Admin.setRetention(topic, retention).";
        }
    }
}
