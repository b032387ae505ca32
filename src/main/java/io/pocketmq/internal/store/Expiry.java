package io.pocketmq.internal.store;

import io.pocketmq.internal.arguments.Checks;
import io.pocketmq.internal.log.Segment;
import io.pocketmq.internal.state.Timeline;
import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Computes when messages and segments expire under a retention age, as of one moment.
 *
 * <p>With the default age, messages expire a whole segment at a time, so a quiet store keeps its last segment. An age
 * that somebody has set is <em>exact</em>: it applies to each message, and the message's bytes leave the disk within
 * twice the age. To that end the active segment is sealed when its first message is half the age old, so all of it has
 * expired after one and a half times the age. If a live record still keeps the segment then, it is <em>scrubbed</em>:
 * packed, to erase the dead messages.
 *
 * <p>A topic's own age is also exact. A segment in which such a message expires is scrubbed after
 * {@link #graceMillis()}.
 */
record Expiry(long now, long age, boolean isExact, Timeline timeline) {
    private static final long SHORTEST_PERIOD_MILLIS = 1000;
    private static final long LONGEST_TICK_MILLIS = 60_000;

    /**
     * Limits how often a segment is scrubbed, in bytes a millisecond: after packing, it is left alone for its live
     * bytes divided by this.
     */
    private static final long SCRUB_RATE = 1024;

    static Expiry at(long now, StoreConfig config, Timeline timeline) {
        return new Expiry(now, millis(config.retention().age()), config.ageIsSet(), timeline);
    }

    private static long millis(Duration age) {
        return TimeUnit.NANOSECONDS.toMillis(Checks.timeoutNanos("retention age", age));
    }

    /** Returns what a topic's own age or time to live means at the same moment. */
    Expiry withAge(Duration own) {
        return new Expiry(now, millis(own), true, timeline);
    }

    /**
     * Returns how long the bytes of a topic's expired message may stay on disk. Erasing them rewrites a segment that
     * other topics share, so this is at least a minute.
     */
    long graceMillis() {
        return Math.max(LONGEST_TICK_MILLIS, age / 2);
    }

    static long plus(long time, long millis) {
        return time > Long.MAX_VALUE - millis ? Long.MAX_VALUE : time + millis;
    }

    /** Returns the expiry time of something whose age counts from {@code time}. */
    long of(long time) {
        return plus(time, age);
    }

    /** Returns when the last record of a segment expires. The active one never does. */
    long of(Segment segment) {
        return segment.isSealed() ? of(timeline.effectiveTime(segment.end() - 1, segment.lastTime())) : Long.MAX_VALUE;
    }

    /** Returns whether a segment's messages expire one by one. */
    boolean isExactIn(Segment segment) {
        return isExact || segment.isPacked();
    }

    /**
     * Returns {@code time}, postponed if necessary to a minimum wait from now, so that messages which expire one by one
     * are trimmed in batches.
     */
    long coalesce(long time) {
        return Math.max(time, now + Math.min(LONGEST_TICK_MILLIS, Math.max(SHORTEST_PERIOD_MILLIS / 10, age / 16)));
    }

    long halfAge() {
        return Math.max(SHORTEST_PERIOD_MILLIS, age / 2);
    }

    /** Returns when to seal the active segment, given the time of its first message. */
    long rollTime(long firstTime) {
        return isExact ? plus(firstTime, halfAge()) : Long.MAX_VALUE;
    }

    /** Returns when a sealed segment must be packed, if it has the bytes of a dead message. */
    long scrubTime(long firstTime, long packedAt, long liveBytes) {
        return isExact
                ? Math.max(plus(of(firstTime), halfAge()), packedAt + Math.max(halfAge(), liveBytes / SCRUB_RATE))
                : Long.MAX_VALUE;
    }

    /**
     * Returns {@code time}, postponed if the segment was packed so recently that packing it again would exceed
     * {@link #SCRUB_RATE}.
     */
    static long paced(long time, long packedAt, long liveBytes) {
        return Math.max(time, packedAt + liveBytes / SCRUB_RATE);
    }
}
