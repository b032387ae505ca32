package io.pocketmq.store;

import io.pocketmq.internal.arguments.Checks;
import java.time.Duration;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** How long the messages of a store or of one topic are kept, and in how much space. Immutable. */
public final class Retention {
    private static final long MIN_BYTES = 8 << 20;

    /** What to do when the byte budget is spent and no finished message is left to delete. */
    public enum WhenFull {
        /** Refuse sends until consumers catch up. Nothing is lost. */
        REJECT,
        /** Delete the oldest messages, and count what each group lost. Held messages are still kept. */
        DROP_OLDEST
    }

    private final Duration age;
    private final OptionalLong maxBytes;
    private final WhenFull whenFull;
    private final Optional<Duration> timeToLive;

    private Retention(Duration age, OptionalLong maxBytes, WhenFull whenFull, Optional<Duration> timeToLive) {
        this.age = age;
        this.maxBytes = maxBytes;
        this.whenFull = whenFull;
        this.timeToLive = timeToLive;
    }

    /**
     * Keeps a message until it is this old and every durable group has finished it. It is then unreadable within a minute, and its
     * bytes are gone within twice the age, or a few seconds if that is longer. A store that is given no retention keeps
     * messages for three days and then frees them a whole segment at a time, so a quiet one keeps them longer.
     *
     * @throws IllegalArgumentException if the age is negative
     */
    public static Retention ofAge(Duration age) {
        Checks.timeoutNanos("retention age", age);
        return new Retention(age, OptionalLong.empty(), WhenFull.REJECT, Optional.empty());
    }

    /**
     * Keeps all of the store's files within a budget, by deleting finished messages before they reach the age.
     *
     * <p>Part of the budget is kept so that a full store can drain. Of 64 MiB, producers can fill about 73%, headers
     * and indexes included: bodies of 1 KiB get about two thirds of the budget, and bodies of 100 bytes two fifths.
     *
     * <p>For one topic it is a quota: the most that the messages in its queues may take, with a header of 53 bytes each.
     *
     * @throws IllegalArgumentException if the budget is under 8 MiB
     */
    public Retention withMaxBytes(long maxBytes) {
        return new Retention(
                age,
                OptionalLong.of(Checks.between("byte budget or quota", maxBytes, MIN_BYTES, Long.MAX_VALUE)),
                whenFull,
                timeToLive);
    }

    /** Chooses what happens at the budget. The default is {@link WhenFull#REJECT}. */
    public Retention withWhenFull(WhenFull policy) {
        return new Retention(age, maxBytes, Checks.present("policy", policy), timeToLive);
    }

    /**
     * Gives every message of a topic a time to live, counted from when it enters its queue. At that age no group is given it,
     * and it is deleted even if it is unread. A message's own time to live counts if it is shorter. Only a topic's retention
     * can have one: a store refuses it.
     *
     * @throws IllegalArgumentException unless the time is positive, and at most 10 years
     */
    public Retention withTimeToLive(Duration time) {
        return new Retention(
                age, maxBytes, whenFull, Optional.of(Duration.ofMillis(Checks.positiveMillis("time to live", time))));
    }

    /** Returns the time to live, if there is one. */
    public Optional<Duration> timeToLive() {
        return timeToLive;
    }

    /** Returns the age. */
    public Duration age() {
        return age;
    }

    /** Returns the byte budget, if there is one. */
    public OptionalLong maxBytes() {
        return maxBytes;
    }

    /** Returns what happens at the budget. */
    public WhenFull whenFull() {
        return whenFull;
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof Retention r
                && age.equals(r.age)
                && maxBytes.equals(r.maxBytes)
                && whenFull == r.whenFull
                && timeToLive.equals(r.timeToLive);
    }

    @Override
    public int hashCode() {
        return Objects.hash(age, maxBytes, whenFull, timeToLive);
    }

    @Override
    public String toString() {
        return age
                + (maxBytes.isPresent() ? ", at most " + maxBytes.getAsLong() + " bytes, then " + whenFull : "")
                + timeToLive.map(time -> ", time to live " + time).orElse("");
    }
}
