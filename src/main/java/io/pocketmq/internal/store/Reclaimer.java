package io.pocketmq.internal.store;

import io.pocketmq.error.StoreFullException;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.space.MeteredDisk;
import io.pocketmq.internal.space.Space;
import io.pocketmq.internal.space.WriteKind;
import io.pocketmq.internal.state.QueueState;
import io.pocketmq.internal.state.State;
import io.pocketmq.internal.state.Topic;
import java.time.Duration;
import java.util.HashSet;
import java.util.List;
import java.util.Objects;
import java.util.Set;

/**
 * Retention. A round plans new first offsets with a {@link Trimmer}, counts what that leaves live in the {@link Census},
 * chooses files with a {@link PackPlan}, logs the offsets and has the {@link Sweeper} free the files. A store stays in
 * format 1 for as long as each round frees only whole segments from the start of the log. Used under the maintenance lock.
 */
final class Reclaimer {
    /** How much copying a round may do to gain space. */
    enum Effort {
        /** A segment is packed if at least half of it is dead. */
        EASY,
        /**
         * A write has been refused, so a segment is packed if a sixteenth of it is dead. The active segment may be
         * sealed early so that it can be packed.
         */
        HARD,
        /** The last resort: a segment is packed for almost any gain. */
        UTMOST
    }

    /**
     * What a round should free besides what has expired.
     *
     * @param diskIsFull whether packing has only the reserve file's space to work in
     */
    record Goal(long bytes, Trimmer.Reach reach, Effort effort, boolean diskIsFull) {
        static final Goal NONE = new Goal(0, Trimmer.Reach.FINISHED, Effort.EASY, false);
    }

    /**
     * A round with no goal stops packing once it has freed about this many segments' worth, so that others can have the
     * maintenance lock.
     */
    private static final int ROUTINE_SEGMENTS = 8;

    /**
     * If any topic has its own retention, a round runs this often while the store is active, because only a round can
     * find out what has expired in such a topic.
     */
    private static final long TOPICS_MILLIS = 1000;

    private static final int ENOUGH_TO_END_A_SEGMENT = 1 << 20;

    /**
     * Replaces {@link #ENOUGH_TO_END_A_SEGMENT} on a full disk, where the whole reserve file may be smaller than that.
     */
    private static final int SMALL_BYTES = 128 << 10;

    /**
     * A round takes time in proportion to the number of holds and queues. From this many on, routine rounds are spaced
     * out by {@link #REST_NANOS_FOR_EACH} for each.
     */
    private static final int LARGE_STATE = 10_000;

    private static final long REST_NANOS_FOR_EACH = 10_000;

    private final Store store;
    private final State state;
    private final Census census;
    private final Sweeper sweeper;

    /**
     * The log position from which segments have not been searched for dead <em>bookkeeping</em>: records other than new
     * messages, such as acknowledgements. They are searched once enough of those has been written.
     */
    private long unseenFrom;

    private long bookkeepingSeen;
    private int deletedTopicsSeen;
    private boolean hasMoreToDo;
    private long restUntilNanos = Long.MIN_VALUE;
    private long nextMillis = Long.MAX_VALUE;
    private long rollMillis = Long.MAX_VALUE;
    private boolean leftUnsettled;

    /** The position of the last message that a quota has dropped since the last round, or -1. */
    private long shrunkUpTo = -1;

    private final Set<Duration> agesAtOpen = new HashSet<>();
    private final long lastTimeAtOpen;
    private long stepSeen;
    private int retentionChangesSeen;
    private long roundMillis;

    Reclaimer(Store store, Census census, Sweeper sweeper) {
        this.store = store;
        this.state = store.state();
        this.census = census;
        this.sweeper = sweeper;
        this.unseenFrom = store.log().end();
        this.deletedTopicsSeen = state.deletedTopics();
        this.lastTimeAtOpen = state.lastTime();
        this.retentionChangesSeen = state.retentionChanges();
        this.stepSeen = state.timeline().lastPosition();
        state.topicsWithRetention()
                .forEach(topic ->
                        agesAtOpen.add(Objects.requireNonNull(topic.retention()).shortestAge()));
    }

    /**
     * Returns when the passing of time alone may next give a round something to do, as the last round worked it out.
     */
    long nextMillis() {
        return Math.min(nextMillis, rollMillis);
    }

    /** Returns whether a segment was left alone because a group was working through it, since the last call. */
    boolean takeUnsettled() {
        boolean any = leftUnsettled;
        leftUnsettled = false;
        return any;
    }

    /** Returns whether a quota has dropped messages that no round has looked at. */
    boolean hasShrunk() {
        return shrunkUpTo >= 0;
    }

    /** Returns whether the last round left something for the next. */
    boolean hasMoreToDo() {
        return hasMoreToDo;
    }

    /** Returns how long to put off a round with no goal, since each takes time in proportion to the state. */
    long restNanos() {
        return restUntilNanos == Long.MIN_VALUE
                ? 0
                : Math.max(0, restUntilNanos - store.runner().nanos());
    }

    /**
     * Returns the expiry rules for the present time. The clock is read by beginning a batch, so that any large step of
     * the clock is logged before anything expires because of it.
     */
    private Expiry expiry() {
        return store.write(
                WriteKind.SYSTEM, batch -> Expiry.at(store.recordMillis(), store.config(), state.timeline()));
    }

    /**
     * Frees what has expired or is mostly dead, if there can be any. Returns whether it freed files.
     *
     * @param checkpointIsDue whether a checkpoint is about to be written anyway. Freeing files needs one, so only then
     *     is it worth looking for dead bookkeeping
     */
    boolean routine(boolean checkpointIsDue) {
        Expiry expiry = expiry();
        List<Segment> segments = store.log().segments();
        Segment active = segments.get(segments.size() - 1);
        long end = store.logEnd();
        recallScrubs(expiry, end);
        long rollTime = Math.min(
                census.scrubBy(active),
                expiry.isExact() ? expiry.rollTime(census.firstTime(active, end)) : Long.MAX_VALUE);
        boolean oversize = store.config().budget() != Space.UNLIMITED
                && active.limit() - end > 2L * store.config().segmentSize();
        boolean rolls = (rollTime <= expiry.now() || oversize) && tryRollEarly();
        long firstExpiry = firstExpiry(expiry, end);
        boolean garbage = checkpointIsDue
                && store.bookkeeping() - bookkeepingSeen >= store.config().segmentSize() / 2;
        boolean followsTopics = !state.topicsWithRetention().isEmpty()
                || segments.stream().anyMatch(segment -> census.scrubBy(segment) != Long.MAX_VALUE);
        boolean isWorthARound = firstExpiry <= expiry.now()
                || garbage
                || rolls
                || hasMoreToDo
                || shrunkUpTo >= 0
                || (followsTopics
                        && (expiry.now() >= nextMillis || Math.abs(expiry.now() - roundMillis) >= TOPICS_MILLIS))
                || retentionChangesSeen != state.retentionChanges()
                || deletedTopicsSeen != state.deletedTopics()
                || sweeper.hasStrays();
        nextMillis = isWorthARound
                ? Long.MAX_VALUE
                : Math.min(
                        firstExpiry,
                        followsTopics ? Math.min(nextMillis, roundMillis + TOPICS_MILLIS) : Long.MAX_VALUE);
        rollMillis = rolls ? Long.MAX_VALUE : rollTime > expiry.now() ? rollTime : expiry.coalesce(rollTime);
        return isWorthARound && round(Goal.NONE, garbage || rolls);
    }

    /**
     * Keeps the segments' scrub times valid. After a step of the clock, pending ones become due now. They are not
     * stored, so after an open they are set again for the segments in which a topic's messages may have expired shortly
     * before the close.
     */
    private void recallScrubs(Expiry expiry, long logEnd) {
        if (stepSeen != expiry.timeline().lastPosition()) {
            stepSeen = expiry.timeline().lastPosition();
            census.scrubNoLaterThan(expiry.now());
        }
        for (Duration age : agesAtOpen) {
            Expiry own = expiry.withAge(age);
            for (Segment segment : store.log().segments()) {
                if (Expiry.plus(own.of(segment), own.graceMillis()) >= lastTimeAtOpen
                        && own.of(census.firstTime(segment, logEnd)) <= lastTimeAtOpen) {
                    census.scrubBy(segment, Expiry.plus(lastTimeAtOpen, own.graceMillis() / 2));
                }
            }
        }
        agesAtOpen.clear();
    }

    /**
     * Drops about {@code bytes} of a topic's oldest messages, overshooting by at most {@code slack}, and returns their
     * size. The files are freed by a later round.
     */
    long shrink(Topic topic, Trimmer.Reach reach, long bytes, long slack) {
        while (true) {
            Trimmer trimmer = new Trimmer(store, LiveRecords.of(store), census);
            long freed = trimmer.shrink(topic, reach, bytes, slack);
            shrunkUpTo = Math.max(shrunkUpTo, trimmer.lastPosition());
            if (trimmer.write(state.logStart())) {
                return freed;
            }
        }
    }

    private boolean tryRollEarly() {
        try {
            store.rollEarly();
            return true;
        } catch (StoreFullException e) {
            // There is no room for a new segment now, but the rest of the round may free some.
            return false;
        }
    }

    /** Returns a time before which nothing in the log expires. */
    private long firstExpiry(Expiry expiry, long logEnd) {
        long first = Long.MAX_VALUE;
        for (Segment segment : store.log().segments()) {
            long firstMessage =
                    expiry.isExactIn(segment) ? expiry.of(census.firstTime(segment, logEnd)) : expiry.of(segment);
            first = Math.min(first, Math.min(firstMessage, expiry.of(segment)));
            if (firstMessage != Long.MAX_VALUE) {
                break;
            }
        }
        return first;
    }

    /** Frees what has expired, and then up to a goal. Returns whether it freed files. */
    boolean reclaim(Goal goal) {
        return round(goal, true);
    }

    private boolean round(Goal goal, boolean looksAtNew) {
        boolean done = false;
        try {
            Round round = new Round(goal, looksAtNew);
            boolean freed = round.run();
            freed |= round.endsActiveSegment() && new Round(goal, true).run();
            done = true;
            return freed;
        } finally {
            if (!done) {
                // The counts may assume first offsets that were planned but never logged.
                census.doubtAll();
                hasMoreToDo = true;
            }
        }
    }

    /** One pass, on the store as it was when it began. */
    private final class Round {
        private final Expiry expiry;
        private final Goal goal;
        private final LiveRecords live;
        private final Trimmer trimmer;
        private final List<Segment> sealed;
        private final long countFrom;
        private final long countUpTo = shrunkUpTo;
        private long gain;

        Round(Goal goal, boolean looksAtNew) {
            this.goal = goal;
            int deletedTopics = state.deletedTopics();
            long bookkeeping = store.bookkeeping();
            this.live = LiveRecords.of(store);
            // Read the clock after the snapshot. If the clock is briefly far ahead, that reading then cannot expire
            // messages that were written after it was corrected.
            this.expiry = expiry();
            retentionChangesSeen = state.retentionChanges();
            roundMillis = expiry.now();
            this.trimmer = new Trimmer(store, live, census);
            this.sealed = live.segments().subList(0, live.segments().size() - 1);
            boolean topicDied = deletedTopics != deletedTopicsSeen;
            if (topicDied) {
                census.doubtAll();
            }
            this.countFrom = goal.bytes() > 0 || topicDied ? 0 : looksAtNew ? unseenFrom : Long.MAX_VALUE;
            deletedTopicsSeen = deletedTopics;
            shrunkUpTo = -1;
            if (looksAtNew) {
                bookkeepingSeen = bookkeeping;
                unseenFrom = live.logEnd();
            }
        }

        boolean run() {
            census.startRound(live);
            nextMillis = trimmer.expire(expiry);
            if (goal.bytes() > 0) {
                dropIndexesOfEmptyQueues();
                trimmer.giveUp(goal.reach(), () -> plan().gain() + indexGain() >= goal.bytes());
            }
            PackPlan plan = plan();
            gain = plan.gain() + indexGain();
            List<Segment> dead = plan.dead();
            List<List<Segment>> groups = plan.groups(store.config().segmentSize() / 2);
            sweeper.checkDead(dead, live);
            long logStart = state.logStart();
            Segment firstKept = live.segments().get(dead.size());
            boolean isPrefix = dead.isEmpty() || dead.get(dead.size() - 1) == sealed.get(dead.size() - 1);
            if (store.mark().format() == 1
                    && groups.isEmpty()
                    && isPrefix
                    && trimmer.lastPosition() < firstKept.base()) {
                logStart = dead.isEmpty() ? logStart : firstKept.base();
            } else {
                store.upgrade();
            }
            hasMoreToDo = goal.bytes() > 0 ? hasMoreToDo : plan.leftSomeOut();
            if (!trimmer.write(logStart)) {
                census.doubtAll();
                hasMoreToDo = true;
                nextMillis = expiry.now();
                gain = Long.MAX_VALUE;
                return false;
            }
            boolean freed = free(dead, groups);
            long size = (long) live.queues().size() + store.locked(state.held::count);
            restUntilNanos = size < LARGE_STATE || hasMoreToDo
                    ? Long.MIN_VALUE
                    : store.runner().nanos() + size * REST_NANOS_FOR_EACH;
            return freed;
        }

        private long indexGain() {
            return trimmer.indexBytes() + store.indexes().droppedBytes();
        }

        private void dropIndexesOfEmptyQueues() {
            for (QueueState queue : live.queues()) {
                if (queue.min() == live.end(queue) && queue.index.hasFiles()) {
                    store.locked(() -> {
                        if (queue.min() == queue.end()) {
                            queue.index.dropAll(queue.end());
                        }
                        return true;
                    });
                    store.giveWay();
                }
            }
            store.maintenance().checkpoints().deleteUnusedIndexes();
        }

        private PackPlan plan() {
            census.count(
                    live,
                    segment -> segment.end() > countFrom
                            || census.wasCounted(segment)
                            || segment.base() <= Math.max(countUpTo, trimmer.lastPosition())
                            || expiry.of(segment) <= expiry.now()
                            || scrubTime(segment) <= expiry.now());
            long wanted = goal.bytes() > 0
                    ? goal.bytes() - indexGain()
                    : (long) ROUTINE_SEGMENTS * store.config().segmentSize();
            return new PackPlan(sealed, census, this::isWorthPacking, wanted);
        }

        private long scrubTime(Segment segment) {
            long packedAt = census.packedAt(segment);
            long bytes = census.liveBytes(segment);
            long ofStore = expiry.isExact()
                    ? expiry.scrubTime(census.firstTime(segment, live.logEnd()), packedAt, bytes)
                    : Long.MAX_VALUE;
            return Math.min(ofStore, Expiry.paced(census.scrubBy(segment), packedAt, bytes));
        }

        private long roomToPack() {
            return goal.diskIsFull() ? store.files().disk().knownLength(Space.RESERVE_FILE) / 2 : Long.MAX_VALUE;
        }

        private boolean isWorthPacking(Segment segment) {
            long bytes = census.liveBytes(segment);
            long gained = PackPlan.gain(segment.length(), bytes);
            if (bytes > roomToPack()) {
                return false;
            } else if (scrubTime(segment) <= expiry.now() && census.hasDeadPayload(segment)) {
                return true;
            } else if (gained <= 0
                    || (gained < segment.length() / 64 && bytes > store.config().segmentSize())) {
                return false;
            } else if (goal.effort() == Effort.UTMOST
                    || segment.unusedBytes() > 2L * store.config().segmentSize()) {
                return goal.bytes() > 0 || store.config().budget() != Space.UNLIMITED || bytes < segment.length() / 64;
            } else if (!census.isSettled(segment)
                    && bytes > segment.length() / 8
                    && segment.unusedBytes() < segment.length() / 16) {
                leftUnsettled = true;
                return false;
            } else if (goal.bytes() > 0) {
                return gained >= (goal.effort() == Effort.HARD ? segment.length() / 16 : bytes);
            }
            // No write needs room, so a file's unwritten end does not count as a gain unless the segment is almost
            // wholly dead. A segment whose messages are expiring one by one is not packed, since it will soon be
            // deleted whole.
            boolean isExpiring = expiry.isExactIn(segment)
                    && expiry.of(segment) > expiry.now()
                    && expiry.of(census.firstTime(segment, live.logEnd())) <= expiry.now();
            return !isExpiring && (gained - segment.unusedBytes() >= bytes || bytes < segment.length() / 64);
        }

        private boolean free(List<Segment> dead, List<List<Segment>> groups) {
            boolean freed = !dead.isEmpty()
                    || sweeper.hasStrays()
                    || (goal.bytes() > 0 && store.indexes().droppedBytes() >= Math.min(goal.bytes(), smallestGain()));
            if (freed || !groups.isEmpty()) {
                sweeper.delete(dead);
            }
            for (List<Segment> group : groups) {
                boolean packed = sweeper.pack(group, live, expiry.now(), goal.diskIsFull());
                freed |= packed;
                hasMoreToDo &= packed;
            }
            for (Segment segment : store.log().segments()) {
                long time = segment.isSealed() ? scrubTime(segment) : census.scrubBy(segment);
                nextMillis = time > expiry.now() ? Math.min(nextMillis, time) : nextMillis;
            }
            return freed;
        }

        private long smallestGain() {
            return goal.effort() == Effort.UTMOST
                    ? MeteredDisk.BLOCK_BYTES
                    : Math.max(
                            MeteredDisk.BLOCK_BYTES,
                            Math.min(
                                    goal.diskIsFull() ? SMALL_BYTES : ENOUGH_TO_END_A_SEGMENT,
                                    store.config().segmentSize() / 16));
        }

        /**
         * Seals the active segment, so that it can be packed, if the goal was missed and enough of the segment is dead.
         * Returns whether another round should follow for that.
         */
        boolean endsActiveSegment() {
            if (gain >= goal.bytes() || goal.effort() == Effort.EASY) {
                return false;
            }
            long bytes = census.liveBytesOfActive(live);
            Segment active = live.segments().get(sealed.size());
            if (bytes > roomToPack()) {
                // The disk is full, and this segment has too much live data to pack. Start a new one, so that writes
                // which use the reserve go to a file that can be packed. Otherwise that space would never be recovered.
                if (!active.isSealed() && bytes > SMALL_BYTES && store.log().securedBytes() < ENOUGH_TO_END_A_SEGMENT) {
                    tryRollEarly();
                }
                return false;
            } else if (PackPlan.gain(live.logEnd() - active.base(), bytes) <= smallestGain()) {
                return false;
            }
            if (!active.isSealed()) {
                store.rollEarly();
            }
            return true;
        }
    }
}
